//! The names that compilers and linkers give a function.

use callconv_abi::Dialect::{Gnu, Msvc};
use rstest::rstest;

use super::signature;

#[rstest]
#[case::cdecl_gets_an_underscore("int f(int, int)", "_f", "_f")]
#[case::thiscall_gets_an_underscore("int __thiscall f(void *, int)", "_f", "_f")]
#[case::stdcall_counts_its_bytes("int __stdcall f(int, int)", "_f@8", "_f@8")]
#[case::fastcall_counts_its_registers("int __fastcall f(int, int)", "@f@8", "@f@8")]
#[case::narrow_arguments_count_as_words("void __stdcall f(char, short)", "_f@8", "_f@8")]
#[case::the_hidden_pointer_does_not_count("S12 __stdcall f(void *, int, int)", "_f@12", "_f@12")]
#[case::an_argument_by_pointer_counts_in_full("void __stdcall f(int, A16, int)", "_f@24", "_f@24")]
#[case::padding_on_the_stack_does_not_count("void __stdcall f(int, SV, int)", "_f@24", "_f@24")]
#[case::a_vector_in_a_register_counts("void __stdcall f(int, __m128, int)", "_f@24", "_f@24")]
#[case::long_double_counts_as_12_or_8("void __stdcall f(int, long double, int)", "_f@20", "_f@16")]
#[case::variadic_stdcall_is_named_as_cdecl("void __stdcall f(void *, int, ...)", "_f", "_f")]
fn in_an_object_file(#[case] declarations: &str, #[case] gnu: &str, #[case] msvc: &str) {
    assert_eq!([Gnu, Msvc].map(|dialect| signature(declarations).symbol("f", dialect)), [gnu, msvc]);
}

#[rstest]
#[case::cdecl_is_plain("int f(int, int)", "f", "f")]
#[case::thiscall_is_plain("int __thiscall f(void *, int)", "f", "f")]
#[case::gnu_ld_drops_the_underscore_of_stdcall("int __stdcall f(int, int)", "f@8", "_f@8")]
#[case::fastcall_keeps_its_symbol("int __fastcall f(int, int)", "@f@8", "@f@8")]
fn in_an_export_table(#[case] declarations: &str, #[case] gnu: &str, #[case] msvc: &str) {
    assert_eq!([Gnu, Msvc].map(|dialect| signature(declarations).export_name("f", dialect)), [gnu, msvc]);
}

#[test]
fn vectorcall_has_two_at_signs() {
    let function = signature("int __vectorcall f(int, int)");
    assert_eq!([function.symbol("f", Msvc), function.export_name("f", Msvc)], ["f@@8"; 2]);
}
