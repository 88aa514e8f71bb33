//! How structs are laid out.

use callconv_abi::Dialect;
use rstest::rstest;

use super::signature;

/// Each expected pair is the struct's size and the offset of its last member, for gnu and then for msvc.
#[rstest]
#[case::a_double_is_8_aligned("struct T { char a; double b; };", [(16, 8), (16, 8)])]
#[case::a_long_long_is_8_aligned("struct T { char a; long long b; };", [(16, 8), (16, 8)])]
#[case::long_double_is_4_aligned_only_for_gcc("struct T { char a; long double b; };", [(16, 4), (16, 8)])]
#[case::bitfields_of_different_types_share_no_unit("struct T { char a : 3; int b : 5; };", [(8, 4), (8, 4)])]
#[case::packing_keeps_the_units_of_bitfields(
    "#pragma pack(1)\nstruct T { char a : 3; int b : 5; };",
    [(5, 1), (5, 1)]
)]
#[case::asked_for_alignment_outranks_packing_only_for_msvc(
    "#pragma pack(1)\nstruct T { char a; struct A16 b; };",
    [(17, 1), (32, 16)]
)]
fn in_a_struct(#[case] definition: &str, #[case] expected: [(u32, u32); 2]) {
    let ty = signature(&format!("{definition} struct T f(void)")).result.unwrap();
    let last_offset = |dialect| *ty.as_record().unwrap().offsets(dialect).last().unwrap();
    assert_eq!([Dialect::Gnu, Dialect::Msvc].map(|dialect| (ty.size(dialect), last_offset(dialect))), expected);
}

#[rstest]
#[case::a_double_is_4_aligned("struct T { char a; double b; };", 12)]
#[case::a_long_long_is_4_aligned("struct T { char a; long long b; };", 12)]
#[case::bitfields_of_different_types_share_bytes("struct T { char a : 3; int b : 5; };", 4)]
#[case::packed_bitfields_take_only_their_bits("#pragma pack(1)\nstruct T { char a : 3; int b : 5; };", 1)]
fn in_a_sysv_struct(#[case] definition: &str, #[case] size: u32) {
    assert_eq!(signature(&format!("{definition} struct T f(void)")).result.unwrap().size(Dialect::Sysv), size);
}
