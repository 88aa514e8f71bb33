//! What the parser reads, and what it refuses.

use callconv_abi::Convention::{self, *};
use callconv_abi::Scalar::{self, *};
use callconv_abi::{Dialect, Member, Shape, Signature, Type, parse};
use rstest::rstest;

fn signature(text: &str) -> Signature {
    parse(text).unwrap_or_else(|error| panic!("{text}: {error}")).signature
}

#[rstest]
#[case("int f(int)", Cdecl)]
#[case("int WINAPI f(int);", Stdcall)]
#[case("int FAR PASCAL _export f(int);", Stdcall)]
#[case("int _stdcall f(int);", Stdcall)]
#[case("__fastcall int f(int);", Fastcall)]
#[case("int WINAPIV f(int);", Cdecl)]
#[case("int __attribute__((__fastcall__, nonnull(1))) f(int);", Fastcall)]
#[case("int f(int) __attribute__((stdcall));", Stdcall)]
#[case("[[gnu::stdcall]] int f(int);", Stdcall)]
#[case("extern \"C\" __declspec(dllexport) int __vectorcall f(int a) { return a; }", Vectorcall)]
#[case("#ifdef __cplusplus\nextern \"C\" {\n#endif\nint NTAPI f(int);\n#ifdef __cplusplus\n}\n#endif", Stdcall)]
#[case(
    "#if defined(_WIN32) && !defined _WIN64\n#define C __fastcall\n#else\n#define C\n#endif\nint C f(int)",
    Fastcall
)]
#[case("#define API(type) extern type \\\r\n __stdcall\r\nAPI(int) f(int);\r\n", Stdcall)]
#[case("\u{feff}int\u{a0}CALLBACK\u{a0}f(\u{200b}int /* n */); // done", Stdcall)]
#[case("WINBASEAPI _Success_(return != 0) BOOL WINAPI f(_In_range_(0, 9) int a);", Stdcall)]
#[case("BOOL f(\n  [in, optional] int a = 3\n);", Cdecl)]
#[case("MYLIB_API int f(IN __in_opt int a OPTIONAL);", Cdecl)]
#[case("#define CALL(kind) __##kind##call\nint CALL(fast) f(int);", Fastcall)]
#[case("#define DECLARE(name, ...) int __stdcall name(__VA_ARGS__)\nDECLARE(f, int a);", Stdcall)]
#[case("#define OLD(why) __declspec(deprecated(#why))\nOLD(use g) int f(int);", Cdecl)]
#[case("int __pascal f(int);", Stdcall)]
#[case("STDAPI_(int) f(int);", Stdcall)]
#[case("int (WINAPI f)(int);", Stdcall)]
#[case("typedef int WINAPI F(int); F f;", Stdcall)]
#[case("typedef int (__fastcall *f)(int);", Fastcall)]
#[case("void __clrcall g(UNKNOWN u); int __stdcall f(int); typedef void (*later)(void);", Stdcall)]
#[case("namespace n { int f(int); } int n::f(int a) noexcept;", Cdecl)]
#[case("class K { public: static int f(int); }; int K::f(int);", Cdecl)]
fn a_function_is_read_however_it_is_dressed(#[case] text: &str, #[case] convention: Convention) {
    assert_eq!(signature(text), Signature::new(convention, I32, [I32]));
    assert_eq!(parse(text).unwrap().name, "f");
}

#[rstest]
#[case("long unsigned int", U32)]
#[case("unsigned __int64", U64)]
#[case("char", I8)]
#[case("wchar_t", U16)]
#[case("double long", LongDouble)]
#[case("DWORD", U32)]
#[case("std::uint8_t", U8)]
#[case("BOOL", I32)]
#[case("LPCSTR", Pointer)]
#[case("LPSYSTEMTIME", Pointer)]
#[case("const UNKNOWN *const *", Pointer)]
#[case("const std::vector<std::pair<int, int>> &", Pointer)]
#[case("double rows[n][3]", Pointer)]
#[case("int (__stdcall *)(double, ...)", Pointer)]
#[case("int compare(double)", Pointer)]
#[case("enum { A = OTHER_HEADER | 1, B }", Enum)]
#[case("enum class Small : uint8_t { A }", U8)]
fn a_parameter_has_the_type_that_c_gives_it(#[case] parameter: &str, #[case] scalar: Scalar) {
    assert_eq!(signature(&format!("void f({parameter})")).arguments, [scalar.into()]);
}

#[rstest]
#[case("typedef POINT T;", 8)]
#[case("typedef GUID T;", 16)]
#[case("typedef VARIANT T;", 16)]
#[case("typedef struct _T T; struct _T { T *next; char c; };", 8)]
#[case("struct T { char a; union { short b; struct { char c, d, e; }; }; };", 6)]
#[case("enum { N = 2, M }; struct T { char a[N][M * sizeof(short) + (1 << 2) % 3]; };", 14)]
#[case("struct T { char a[(~0u >> 30) + (BYTE)0x101 + (1 < 2 ? 010 : 'a')]; };", 12)]
#[case("struct T { char a:3; int b:5, :0; };", 8)]
#[case("#pragma pack(2)\nstruct T { char a; int b; };\n#pragma pack()\n", 6)]
#[case("#pragma pack(push, x, 1)\n#pragma pack(push, 2)\n#pragma pack(pop, x)\nstruct T { char a; int b; };", 8)]
#[case("#include <pshpack1.h>\nstruct T { char a; int b; };\n#include <PopPack.h>\n", 5)]
#[case("typedef struct { char a; int b; } __attribute__((packed)) T;", 5)]
#[case("typedef __declspec(align(16)) struct { int a; } T;", 16)]
#[case("struct alignas(double) T { int a; };", 8)]
#[case("struct T { alignas(32) int a; int b; };", 32)]
#[case("struct T { static int s; int a; int get() const { return a; } };", 4)]
fn a_record_has_the_size_that_compilers_give_it(#[case] definition: &str, #[case] size: u32) {
    assert_eq!(signature(&format!("{definition} void f(T t)")).arguments[0].size(Dialect::Msvc), size);
}

#[rstest]
#[case("struct K { K(); virtual ~K(); int f(int) const; };", Thiscall)]
#[case("int K::f(int a)", Thiscall)]
#[case("struct K { int __fastcall f(int); }; int K::f(int a) { return a; }", Fastcall)]
#[case("interface K : public IUnknown { virtual HRESULT STDMETHODCALLTYPE f(int) = 0; };", Stdcall)]
#[case("DECLARE_INTERFACE(K) { STDMETHOD(f)(THIS_ int) PURE; };", Stdcall)]
fn a_member_function_takes_this_first(#[case] text: &str, #[case] convention: Convention) {
    assert_eq!(signature(text), Signature::new(convention, I32, [Pointer, I32]).as_method());
}

#[rstest]
#[case("void (__stdcall *f(int))(char)", Cdecl)]
#[case("void (__stdcall *__fastcall f(int))(char)", Fastcall)]
#[case("char *__stdcall f(int)", Stdcall)]
fn a_convention_belongs_to_the_nearest_function(#[case] text: &str, #[case] convention: Convention) {
    assert_eq!(signature(text), Signature::new(convention, Pointer, [I32]));
}

#[test]
fn the_passing_comment_gives_the_arguments_after_the_dots() {
    let arguments = [Pointer.into(), Float.into(), Type::structure([Member::array(I8, 3)])];
    let text = "struct S { char a[3]; }; void f(char *, ... /* passing: float b, struct S */)";
    assert_eq!(signature(text), Signature::new(Cdecl, None, arguments).variadic(1));
}

#[test]
fn names_spellings_and_targets_are_kept() {
    let prototype = parse("void (*f(_In_ const char *name, [out] LPRECT, int (CALLBACK *each)(int)))(int)").unwrap();
    let [name, rectangle, each] = &prototype.parameters[..] else { panic!("{prototype:?}") };
    assert_eq!((name.name.as_deref(), &*name.spelling), (Some("name"), "const char *"));
    assert_eq!(name.shape.pointee(), Some(&Shape::Character(I8)));
    let Some(Shape::Record(record)) = rectangle.shape.pointee() else { panic!("{rectangle:?}") };
    assert_eq!(record.fields[3].name.as_deref(), Some("bottom"));
    assert_eq!(each.spelling, "int (__stdcall *)(int)");
    let declaration = "void (*__stdcall f(const char *name, LPRECT, int (__stdcall *each)(int)))(int)";
    assert_eq!(prototype.declaration(Stdcall), declaration);
}

#[rstest]
#[case("", "1, column 1: no function is declared")]
#[case("int __clrcall f(int)", "1, column 5: __clrcall is managed-only")]
#[case("int __cdecl __stdcall f(int)", "1, column 13: this is declared both cdecl and stdcall")]
#[case("int f(int a,\r\n  const FOO b)", "2, column 9: the type `FOO` is not known")]
#[case("struct S { FOO a; }; int f(S s)", "1, column 28: the type `FOO` is not known")]
#[case("int MYCALL f(int)", "1, column 5: `MYCALL` is not known")]
#[case("MYSTERY int f(int)", "1, column 1: `MYSTERY` is not known")]
#[case("int f(int) MYCALL;", "1, column 12: `MYCALL` is not known")]
#[case("struct C { virtual void g(); int a; }; C f()", "1, column 40: `C` has a virtual function")]
#[case("struct A { int a; }; struct B {}; struct C : A, B {}; C f()", "several base classes")]
#[case("struct A { int a; }; struct C : virtual A {}; C f()", "a virtual base class")]
#[case("struct C { int a; C(const C &) = delete; }; C f()", "defaulted or deleted")]
#[case("struct C { int a[]; int b; }; C f()", "not its own last member")]
#[case("struct C { int :3; }; C f()", "no member of `C` has a value")]
#[case("int f(unsigned __int128, int b)", "cannot place `__int128`")]
#[case("int f(_Complex int)", "only a _Complex of float")]
#[case("typedef float V __attribute__((vector_size(32))); int f(V)", "only vectors like")]
#[case("extern “C” int f(int)", "1, column 8: this is a curly quote")]
#[case("struct S { int a; alignas(8) int b; }; S f()", "cannot align or pack one member")]
#[case("enum W { A = 1LL << 40 }; W f()", "size of this enumeration")]
#[case("struct __declspec(align(3)) S { int a; };", "1, column 25: an alignment must be a power of two")]
#[case("struct S { char a:9; };", "cannot hold a bitfield of 9 bits")]
#[case("struct S { char a[1 / 0]; };", "divides by zero")]
#[case("struct S { char a[-1]; };", "negative")]
#[case("struct S { char a[N]; };", "the constant `N` is not known")]
#[case("int f(int a, void)", "`void` has no values")]
#[case("int f(short long)", "`short long` is not a type")]
#[case("int f(int", "1, column 10: expected `,` or `)`, but the text ends")]
#[case("int f(int) /* ", "never closed")]
#[case("#if 1\nint f(int)", "add `#endif`")]
fn a_refusal_gives_the_cause_and_the_place(#[case] text: &str, #[case] message: &str) {
    let error = parse(text).unwrap_err().to_string();
    assert!(error.contains(message), "{error}");
}

/// `count` definitions, each of which is `link` with the numbers of itself and the one before.
fn chain(first: &str, link: &str, count: usize) -> String {
    let link = |index: usize| link.replace('@', &index.to_string()).replace('%', &(index - 1).to_string());
    first.to_owned() + &(1..=count).map(link).collect::<String>()
}

#[rstest]
#[case::text(" ".repeat(17 << 20))]
#[case::word("w".repeat(999))]
#[case::brackets(format!("int {}f", "(".repeat(100_000)))]
#[case::pointers(format!("int {}f()", "*".repeat(100_000)))]
#[case::parameters(format!("int f{}", "(int g".repeat(100_000)))]
#[case::records("struct {".repeat(100_000))]
#[case::expression(format!("int a[{}1];", "-(".repeat(100_000)))]
#[case::typedefs(chain("typedef int T0;", "typedef T% *T@;", 10_000))]
#[case::members(chain("union U0 { int a; };", "union U@ { U% a, b; };", 40))]
#[case::macros(chain("#define M0 ;\n", "#define M@ M% M%\n", 40) + "M40")]
#[case::pasting(chain("#define P(a) a##a\n#define M0(a) P(a)\n", "#define M@(a) M%(P(a))\n", 40) + "M40(w)")]
#[case::size("struct S { double a[4000000000][4000000000]; }; S f()".to_owned())]
#[case::total_size(chain("struct S {", "char a@[1000000];", 5000) + "}; S f()")]
#[case::argument_bytes("struct S { char a[600000]; }; void f(S, S)".to_owned())]
#[case::arguments(format!("int f({}int)", "int, ".repeat(2000)))]
fn text_past_a_limit_is_refused(#[case] text: String) {
    let error = parse(&text).unwrap_err().to_string();
    assert!(error.contains("limit of"), "{error}");
}
