//! What an explanation says.

use callconv_abi::Dialect::{self, Fpc, Gnu, Msvc};
use callconv_abi::{Explanation, explain, parse_in};
use rstest::rstest;

fn explained(text: &str, dialect: Dialect) -> Explanation {
    explain(&parse_in(dialect, text).unwrap(), dialect)
}

#[test]
fn the_picture_shows_the_registers_and_the_stack() {
    let expected = "\
RECT __fastcall f(char a, double b, int, short d)
fastcall, msvc dialect

Registers at entry
           +------------------------------+
       ECX | char a                       |
           +------------------------------+
       EDX | int (argument 3)             |
           +------------------------------+

Stack at entry
           +------------------------------+
  [esp+16] | short d, 2 of 4 bytes        |
           +------------------------------+
   [esp+8] | double b, 8 bytes            |
           +------------------------------+
   [esp+4] | hidden pointer to the result |
           +------------------------------+
     [esp] | return address               |
           +------------------------------+

Result   RECT, through a hidden pointer in [esp+4], which comes back in EAX
Cleanup  the callee pops 16 bytes (ret 16)
Symbol   @f@20
Export   @f@20
Note     The gnu dialect differs: a EDX, b [esp+4], argument 3 [esp+12], the result through a hidden pointer in ECX.";
    let explanation = explained("RECT FASTCALL f(char a, double b, int, short d)", Msvc);
    assert_eq!(Explanation { rules: Vec::new(), ..explanation }.to_string(), expected);
}

#[rstest]
#[case("int WINAPI f(char *, ...)", Msvc, "A variadic function is cdecl, not stdcall")]
#[case("int f(char *, ... /* passing: float x */)", Msvc, "float x, promoted to double, 8 bytes")]
#[case("int f(int, int)", Gnu, "the caller pops 8 bytes")]
#[case("BOOL Beep(DWORD, DWORD)", Msvc, "No convention is written")]
#[case("int WINAPI f(int)", Gnu, "Symbol   _f@4\nExport   f@4")]
#[case("int K::f(int)", Msvc, "ECX | K *this")]
#[case("int __thiscall f(double, int)", Gnu, "This placement is a guess")]
#[case("RECT __thiscall f(void *)", Msvc, "thiscall.free-function is what clang does, and is disputed")]
#[case("void __fastcall f(long long, int)", Gnu, "fastcall.int64-uses-up-registers  A 64-bit integer uses up")]
#[case("int __vectorcall f(float)", Msvc, "The gnu dialect promises nothing here")]
#[case("void __cdecl f(long double)", Msvc, "a type has another size or layout")]
#[case("struct V { __m128 v; }; void f(int, V v)", Gnu, "padding, 12 bytes")]
#[case("struct V { __m128 v; }; void f(int, V v)", Msvc, "[esp+8] | pointer to a copy of V v")]
#[case("ZLIB_API int f(LPTHING)", Msvc, "LPTHING is not defined, and is taken to be a pointer")]
#[case("int __attribute__((frobnicate)) f(int)", Gnu, "The attribute `frobnicate` is not known")]
#[case("int __pascal f(int)", Msvc, "__pascal is taken for stdcall")]
#[case("int PASCAL f(int)", Fpc, "stdcall, fpc dialect")]
#[case("double __safecall f(int)", Fpc, "through a hidden pointer in [esp+8]; EAX holds an HRESULT")]
#[case("int __register f(int)", Msvc, "the dialect does not have this convention")]
fn an_explanation_says_what_is_unusual(#[case] text: &str, #[case] dialect: Dialect, #[case] expected: &str) {
    let explanation = explained(text, dialect).to_string();
    assert!(explanation.contains(expected), "{explanation}");
}

/// Each of these was once explained wrongly, or refused.
#[rstest]
#[case("void f(__m128 a, int b, ...)", &[Gnu, Msvc], "[esp+4], [esp+20] -> none; pops 0")]
#[case("struct S {int n; char d[0];}; struct S f(struct S a);", &[Gnu, Msvc], "[esp+4] -> EAX; pops 0")]
#[case("struct S {float f; int :0;}; struct S f(void);", &[Gnu], " -> ST0; pops 0")]
#[case("int f(double _Complex, int b)", &[Gnu, Msvc], "[esp+4], [esp+20] -> EAX; pops 0")]
#[case("struct S {int a, b, c;}; __attribute__((sysv_abi)) struct S f(void);", &[Gnu], " -> through a hidden pointer in [esp+4]; pops 4")]
#[case("struct S {int a; S();}; S f();", &[Msvc], " -> through a hidden pointer in [esp+4]; pops 0")]
#[case("struct E {}; struct K { void __stdcall m(E e, int x); };", &[Gnu], "[esp+4], [esp+8], [esp+12] -> none; pops 12")]
fn unusual_types_and_attributes_are_placed(#[case] text: &str, #[case] dialects: &[Dialect], #[case] expected: &str) {
    for dialect in dialects {
        let Explanation { arguments, result, popped, .. } = explained(text, *dialect);
        let places: Vec<String> = arguments.into_iter().map(|argument| argument.location).collect();
        assert_eq!(format!("{} -> {}; pops {popped}", places.join(", "), result.location), expected, "{dialect}");
    }
}

#[test]
fn a_call_that_the_dialects_agree_on_needs_no_note() {
    assert_eq!(explained("int WINAPI MulDiv(int, int, int)", Msvc).notes, [""; 0]);
}

#[cfg(feature = "serde")]
#[test]
fn the_json_has_the_pop_count_the_symbol_and_the_locations() {
    let json = serde_json::to_value(explained("int __fastcall f(int, double)", Msvc)).unwrap();
    assert_eq!(json["popped"], 8);
    assert_eq!(json["symbol"], "@f@12");
    assert_eq!([&json["arguments"][0]["location"], &json["arguments"][1]["location"]], ["ECX", "[esp+4]"]);
}
