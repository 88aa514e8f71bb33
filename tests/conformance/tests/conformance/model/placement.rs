//! Where arguments and results go. `sN` is `[esp+4+N]` at entry, `&X` is a pointer in X to a copy, `mem(X)` is a
//! hidden result pointer in X, and `ret N` is what the callee pops.

use callconv_abi::{Dialect, Location, Return, Slot};
use callconv_cases::Rules;
use rstest::rstest;

use super::signature;

fn slot(slot: Slot) -> String {
    if let Slot::Stack(offset) = slot { format!("s{offset}") } else { slot.to_string() }
}

fn placed(declarations: &str, dialect: Dialect) -> String {
    let placement = signature(declarations).place(dialect);
    let arguments = placement.arguments.iter().map(|location| match *location {
        Location::Value(at) => slot(at),
        Location::Pointer(at) => format!("&{}", slot(at)),
        Location::Xmm { .. } | Location::Registers { .. } | Location::Mmx(_) => location.to_string(),
    });
    let result = match placement.result {
        Return::Void => String::new(),
        Return::Memory(at) => format!(" -> mem({})", slot(at)),
        registers => format!(" -> {registers}"),
    };
    format!("{}{result}; ret {}", arguments.collect::<Vec<_>>().join(", "), placement.popped)
}

#[rstest]
#[case::stack_arguments_go_in_source_order("void f(int, double, int)", "s0, s4, s12; ret 0")]
#[case::narrow_arguments_take_a_whole_word("void __stdcall f(char, short, bool)", "s0, s4, s8; ret 12")]
#[case::a_struct_with_a_double_is_only_4_aligned(
    "struct T { char a; double b; }; void f(int, T, int)",
    "s0, s4, s20; ret 0"
)]
#[case::cdecl_does_not_pop_the_hidden_pointer("S12 f(int)", "s4 -> mem(s0); ret 0")]
#[case::stdcall_pops_the_hidden_pointer("S12 __stdcall f(void *, int, int)", "s4, s8, s12 -> mem(s0); ret 16")]
#[case::fastcall_uses_ecx_then_edx("void __fastcall f(void *, int, int)", "ECX, EDX, s0; ret 4")]
#[case::fastcall_leaves_the_registers_after_a_double("void __fastcall f(double, int, int)", "s0, ECX, EDX; ret 8")]
#[case::fastcall_leaves_the_registers_after_a_float("void __fastcall f(float, int, int)", "s0, ECX, EDX; ret 4")]
#[case::fastcall_leaves_the_registers_after_a_struct_of_one_float(
    "void __fastcall f(SF, int, int)",
    "s0, ECX, EDX; ret 4"
)]
#[case::thiscall_uses_only_ecx("void __thiscall f(void *, int, int)", "ECX, s0, s4; ret 8")]
#[case::thiscall_leaves_ecx_after_a_double("void __thiscall f(double, int)", "s0, ECX; ret 8")]
#[case::variadic_stdcall_is_cdecl("void __stdcall f(void *, int, ...)", "s0, s4; ret 0")]
#[case::variadic_fastcall_is_cdecl("void __fastcall f(void *, int, ...)", "s0, s4; ret 0")]
#[case::a_vector_goes_in_xmm0("void __stdcall f(int, __m128, int)", "s0, XMM0, s4; ret 8")]
fn in_both_dialects(#[case] declarations: &str, #[case] expected: &str) {
    assert_eq!([Dialect::Gnu, Dialect::Msvc].map(|dialect| placed(declarations, dialect)), [expected; 2]);
}

#[rstest]
#[case::an_int_is_in_eax("int", "EAX")]
#[case::a_long_long_is_in_edx_and_eax("long long", "EDX:EAX")]
#[case::a_float_is_in_st0("float", "ST0")]
#[case::a_double_is_in_st0("double", "ST0")]
#[case::a_vector_is_in_xmm0("__m128", "XMM0")]
#[case::one_byte_is_in_eax("struct { char a; }", "EAX")]
#[case::two_bytes_are_in_eax("struct { char a, b; }", "EAX")]
#[case::an_array_of_four_bytes_is_in_eax("struct { char a[4]; }", "EAX")]
#[case::a_union_of_int_and_float_is_in_eax("union { int a; float b; }", "EAX")]
#[case::bitfields_are_in_eax("struct { int a : 3, b : 5; }", "EAX")]
#[case::an_array_of_eight_bytes_is_in_edx_and_eax("struct { char a[8]; }", "EDX:EAX")]
#[case::two_floats_are_in_edx_and_eax("struct { float a, b; }", "EDX:EAX")]
#[case::nested_members_are_in_edx_and_eax("struct { struct { short a, b; } a; int b; }", "EDX:EAX")]
#[case::three_bytes_go_through_memory("struct { char a[3]; }", "mem(s0)")]
#[case::five_bytes_go_through_memory("struct { char a[5]; }", "mem(s0)")]
#[case::six_bytes_go_through_memory("struct { char a[6]; }", "mem(s0)")]
#[case::twelve_bytes_go_through_memory("struct { char a[12]; }", "mem(s0)")]
#[case::sixteen_bytes_go_through_memory("struct { char a[16]; }", "mem(s0)")]
#[case::an_odd_array_sends_four_bytes_through_memory("struct { char a[3]; char b; }", "mem(s0)")]
#[case::an_odd_array_sends_eight_bytes_through_memory("struct { short a[3]; short b; }", "mem(s0)")]
#[case::an_odd_inner_struct_sends_four_bytes_through_memory(
    "struct { struct { char a, b, c; } a; char b; }",
    "mem(s0)"
)]
#[case::an_odd_union_member_sends_four_bytes_through_memory("union { char a[3]; int b; }", "mem(s0)")]
#[case::a_union_of_one_float_is_in_eax("union { float a; }", "EAX")]
fn as_a_result(#[case] ty: &str, #[case] expected: &str) {
    let declarations = format!("typedef {ty} T; T f(void)");
    let expected = format!(" -> {expected}; ret 0");
    assert_eq!([Dialect::Gnu, Dialect::Msvc].map(|dialect| placed(&declarations, dialect)), [expected.as_str(); 2]);
}

#[rstest]
#[case::gcc_returns_a_struct_of_one_float_in_st0("SF f(int)", "s0 -> ST0; ret 0", "s0 -> EAX; ret 0")]
#[case::gcc_returns_a_struct_of_one_double_in_st0("SD f(int)", "s0 -> ST0; ret 0", "s0 -> EDX:EAX; ret 0")]
#[case::gcc_sees_through_an_array_of_one_float(
    "struct T { float a[1]; }; T f(int)",
    "s0 -> ST0; ret 0",
    "s0 -> EAX; ret 0"
)]
#[case::gcc_sees_through_a_nested_float("struct T { SF a; }; T f(int)", "s0 -> ST0; ret 0", "s0 -> EAX; ret 0")]
#[case::gcc_returns_a_struct_of_one_long_double_in_st0(
    "struct T { long double a; }; T f(int)",
    "s0 -> ST0; ret 0",
    "s0 -> EDX:EAX; ret 0"
)]
#[case::gcc_returns_a_struct_of_one_vector_in_xmm0("SV f(int)", "s0 -> XMM0; ret 0", "s4 -> mem(s0); ret 0")]
#[case::gcc_puts_the_hidden_pointer_of_fastcall_in_ecx(
    "S12 __fastcall f(void *, int, int)",
    "EDX, s0, s4 -> mem(ECX); ret 8",
    "ECX, EDX, s4 -> mem(s0); ret 8"
)]
#[case::gcc_puts_the_hidden_pointer_of_thiscall_in_ecx(
    "S12 __thiscall f(void *, int, int)",
    "s0, s4, s8 -> mem(ECX); ret 12",
    "ECX, s4, s8 -> mem(s0); ret 12"
)]
#[case::gcc_spends_both_registers_on_a_long_long(
    "void __fastcall f(long long, int, int)",
    "s0, s8, s12; ret 16",
    "s0, ECX, EDX; ret 8"
)]
#[case::gcc_spends_edx_on_a_second_long_long(
    "void __fastcall f(int, long long, int)",
    "ECX, s0, s8; ret 12",
    "ECX, s0, EDX; ret 8"
)]
#[case::gcc_spends_ecx_on_a_struct_of_one_word(
    "void __fastcall f(S4, int, int)",
    "s0, EDX, s4; ret 8",
    "s0, ECX, EDX; ret 4"
)]
#[case::gcc_spends_ecx_on_a_struct_of_one_byte(
    "void __fastcall f(S1, int, int)",
    "s0, EDX, s4; ret 8",
    "s0, ECX, EDX; ret 4"
)]
#[case::gcc_spends_both_registers_on_a_struct_of_two_words(
    "void __fastcall f(S8, int, int)",
    "s0, s8, s12; ret 16",
    "s0, ECX, EDX; ret 8"
)]
#[case::gcc_spends_ecx_on_a_union_of_one_float(
    "void __fastcall f(UF, int, int)",
    "s0, EDX, s4; ret 8",
    "s0, ECX, EDX; ret 4"
)]
#[case::msvc_passes_an_over_aligned_struct_by_pointer_in_ecx(
    "void __fastcall f(A8, int, int)",
    "s0, s8, s12; ret 16",
    "&ECX, EDX, s0; ret 4"
)]
#[case::msvc_passes_an_over_aligned_struct_by_pointer(
    "void __stdcall f(int, A16, int)",
    "s0, s4, s20; ret 24",
    "s0, &s4, s8; ret 12"
)]
#[case::msvc_sees_the_alignment_of_a_member(
    "void __stdcall f(int, NA16, int)",
    "s0, s4, s20; ret 24",
    "s0, &s4, s8; ret 12"
)]
#[case::gcc_aligns_a_struct_that_holds_a_vector(
    "void __stdcall f(int, SV, int)",
    "s0, s16, s32; ret 36",
    "s0, &s4, s8; ret 12"
)]
#[case::msvc_passes_a_fourth_vector_by_pointer(
    "void __stdcall f(__m128, __m128, __m128, __m128, int)",
    "XMM0, XMM1, XMM2, s0, s16; ret 20",
    "XMM0, XMM1, XMM2, &s0, s4; ret 8"
)]
#[case::long_double_takes_12_bytes_or_8(
    "void __stdcall f(int, long double, int)",
    "s0, s4, s16; ret 20",
    "s0, s4, s12; ret 16"
)]
#[case::msvc_methods_return_even_one_word_through_memory(
    "struct K { S4 f(int, int); }",
    "ECX, s0, s4 -> EAX; ret 8",
    "ECX, s4, s8 -> mem(s0); ret 12"
)]
#[case::gcc_methods_give_ecx_to_the_hidden_pointer(
    "struct K { S12 f(int, int); }",
    "s0, s4, s8 -> mem(ECX); ret 12",
    "ECX, s4, s8 -> mem(s0); ret 12"
)]
#[case::msvc_com_methods_return_two_words_through_memory(
    "struct K { S8 __stdcall f(int, int); }",
    "s0, s4, s8 -> EDX:EAX; ret 12",
    "s0, s8, s12 -> mem(s4); ret 16"
)]
#[case::msvc_com_methods_put_this_before_the_hidden_pointer(
    "struct K { S12 __stdcall f(int, int); }",
    "s4, s8, s12 -> mem(s0); ret 16",
    "s0, s8, s12 -> mem(s4); ret 16"
)]
#[case::msvc_fastcall_methods_give_edx_to_the_hidden_pointer(
    "struct K { S12 __fastcall f(int, int); }",
    "EDX, s0, s4 -> mem(ECX); ret 8",
    "ECX, s0, s4 -> mem(EDX); ret 8"
)]
#[case::msvc_variadic_methods_put_this_before_the_hidden_pointer(
    "struct K { S12 f(int, ...); }",
    "s4, s8 -> mem(s0); ret 0",
    "s0, s8 -> mem(s4); ret 0"
)]
fn the_dialects_differ(#[case] declarations: &str, #[case] gnu: &str, #[case] msvc: &str) {
    assert_eq!([placed(declarations, Dialect::Gnu), placed(declarations, Dialect::Msvc)], [gnu, msvc]);
    assert!(!Rules::Common.promise(&signature(declarations)));
}

#[rstest]
#[case::integers_and_floats_are_counted_apart(
    "void __vectorcall f(int, float, int, double, int)",
    "ECX, XMM0, EDX, XMM1, s0; ret 4"
)]
#[case::a_long_long_spends_no_register("void __vectorcall f(long long, int, int)", "s0, ECX, EDX; ret 8")]
#[case::the_hidden_pointer_spends_no_register("S12 __vectorcall f(void *, int, int)", "ECX, EDX, s4 -> mem(s0); ret 8")]
#[case::a_seventh_float_goes_by_value(
    "void __vectorcall f(float, float, float, float, float, float, float, int)",
    "XMM0, XMM1, XMM2, XMM3, XMM4, XMM5, s0, ECX; ret 4"
)]
#[case::a_seventh_vector_goes_by_pointer(
    "void __vectorcall f(__m128, __m128, __m128, __m128, __m128, __m128, __m128, int)",
    "XMM0, XMM1, XMM2, XMM3, XMM4, XMM5, &ECX, EDX; ret 0"
)]
#[case::scalars_are_served_before_structs("void __vectorcall f(H2D, float)", "XMM1+XMM2, XMM0; ret 0")]
#[case::a_struct_that_does_not_fit_goes_by_pointer(
    "void __vectorcall f(H4D, H4D, int)",
    "XMM0+XMM1+XMM2+XMM3, &ECX, EDX; ret 0"
)]
#[case::two_floats_come_back_in_two_registers(
    "struct T { float a, b; }; T __vectorcall f(int)",
    "ECX -> XMM0+XMM1; ret 0"
)]
#[case::a_struct_of_one_float_comes_back_in_xmm0("SF __vectorcall f(void *, int, int)", "ECX, EDX, s0 -> XMM0; ret 4")]
fn in_vectorcall(#[case] declarations: &str, #[case] expected: &str) {
    assert_eq!(placed(declarations, Dialect::Msvc), expected);
}

#[rstest]
#[case::thiscall_that_starts_with_a_long_long("void __thiscall f(long long, int)")]
#[case::thiscall_that_starts_with_a_struct("void __thiscall f(S4, int)")]
#[case::vectorcall_with_a_mixed_struct("struct T { int a; float b; }; void __vectorcall f(T, int, int)")]
fn nothing_is_promised_for(#[case] declarations: &str, #[values(Dialect::Gnu, Dialect::Msvc)] dialect: Dialect) {
    assert!(signature(declarations).unpromised(dialect).is_some());
}

#[rstest]
#[case::every_struct_comes_back_through_memory("S4 f(int)", "s4 -> mem(s0); ret 4")]
#[case::a_struct_of_one_float_does_too("SF f(void)", " -> mem(s0); ret 4")]
#[case::variadic_cdecl_pops_the_hidden_pointer("S12 f(int, ...)", "s4 -> mem(s0); ret 4")]
#[case::regparm_starts_with_eax("void __attribute__((regparm(3))) f(int, int, int, int)", "EAX, EDX, ECX, s0; ret 0")]
#[case::regparm_has_the_hidden_pointer_in_eax(
    "S12 __attribute__((regparm(2))) f(int, int)",
    "EDX, s0 -> mem(EAX); ret 0"
)]
#[case::regparm_passes_over_a_double("void __attribute__((regparm(1))) f(double, int)", "s0, EAX; ret 0")]
#[case::what_does_not_fit_uses_up_the_registers(
    "void __attribute__((regparm(2))) f(int, long long, int)",
    "EAX, s0, s8; ret 0"
)]
fn in_sysv(#[case] declarations: &str, #[case] expected: &str) {
    assert_eq!(placed(declarations, Dialect::Sysv), expected);
}

#[test]
fn sysv_promises_nothing_where_gcc_crashes_by_itself() {
    let packed = "__pragma(pack(push, 2)) struct P { __m128 a; }; __pragma(pack(pop))";
    let reason = |argument: &str| {
        let declarations = format!("{packed} struct __declspec(align(16)) T {{ P a; }}; void f(int, {argument})");
        signature(&declarations).unpromised(Dialect::Sysv)
    };
    assert_eq!(["T", "P", "SV", "A16"].map(|argument| reason(argument).is_some()), [true, false, false, false]);
}
