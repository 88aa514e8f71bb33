//! The convention that code shows.

use callconv_inspect::Candidates::{self, One};
use callconv_inspect::Convention::*;
use callconv_inspect::Reading;
use rstest::rstest;

use crate::build::{Compiler, assembled, compiled};

pub const SOURCE: &str = "
    struct triple { int a, b, c; };
    volatile int sink;
    API int variable = 1;
    API int none(void) { return sink; }
    API int plain(int a, int b) { return a + b; }
    API int __stdcall standard(int a, long long b) { return a + (int)b; }
    API int __fastcall fast(int a, int b, int c) { return a * b + c; }
    API int __thiscall member(int *self, int a) { return *self + a; }
    API struct triple __stdcall hidden(int a) { struct triple t = {a, a, a}; return t; }
    API int __stdcall choose(int a, int b) {
        switch (a) {
        case 0: return sink + b; case 1: return sink * b; case 2: return sink - b;
        case 3: return sink ^ b; case 4: return sink | b; case 5: return sink & b;
        default: __builtin_unreachable();
        }
    }";

#[rstest]
fn code_alone_gives_the_convention_and_the_bytes_popped(
    #[values(Compiler::Gcc, Compiler::ClangMsvc)] compiler: Compiler,
    #[values("-O0", "-O2", "-Os")] level: &str,
) {
    let inspection = compiled(compiler, "lib.c", SOURCE, level);
    for (name, convention, popped) in [
        ("none", Candidates::CDECL_OR_STDCALL, 0),
        ("plain", One(Cdecl), 0),
        ("standard", One(Stdcall), 12),
        ("fast", One(Fastcall), 4),
        ("member", Candidates::THISCALL_OR_FASTCALL, 4),
        ("hidden", One(Stdcall), 8),
        ("choose", One(Stdcall), 8),
    ] {
        let export = inspection.exports.iter().find(|export| export.label().contains(name)).unwrap();
        assert_eq!(export.from_code, Reading { convention: Some(convention), popped: Some(popped) }, "{export}");
    }
}

#[rstest]
#[case::zeroing("xor ecx, ecx; sub edx, edx; ret 4", Some(One(Stdcall)))]
#[case::all_ones("or ecx, -1; or edx, ecx; ret 4", Some(One(Stdcall)))]
#[case::borrow_mask("sbb ecx, ecx; and edx, 0; ret 4", Some(One(Stdcall)))]
#[case::padding("lea ecx, [ecx]; mov edx, edx; ret 4", Some(One(Stdcall)))]
#[case::room_for_a_local("push ecx; mov dword ptr [esp], 1; mov eax, [esp]; pop ecx; ret 4", Some(One(Stdcall)))]
#[case::eax_read_by_a_callee("call g; mov eax, edx; ret 4; g: cdq; ret", None)]
#[case::written_by_a_callee("call g; mov eax, edx; ret 4; g: mov edx, 1; ret", Some(One(Stdcall)))]
#[case::kept_by_a_callee("call g; mov eax, [ecx]; ret 4; g: ret", Some(Candidates::THISCALL_OR_FASTCALL))]
#[case::read_by_a_callee("call g; ret 4; g: mov eax, [edx]; ret", Some(One(Fastcall)))]
#[case::spilled_and_loaded("push ecx; mov eax, [esp]; pop ecx; ret 4", Some(Candidates::THISCALL_OR_FASTCALL))]
#[case::pushed_for_a_callee_that_pops("push ecx; call g; ret 4; g: ret 4", Some(Candidates::THISCALL_OR_FASTCALL))]
#[case::argument_or_padding("push ecx; call [ebx]; add esp, 4; ret 4", None)]
#[case::on_one_path_only(
    "test ebx, ebx; jz 1f; xor ecx, ecx; jmp 1f; 1: mov eax, ecx; ret 4",
    Some(Candidates::THISCALL_OR_FASTCALL)
)]
#[case::argument_in_eax("add eax, edx; ret 4", None)]
#[case::argument_in_xmm0("addsd xmm0, xmm1; ret 4", None)]
#[case::merge_into_xmm0("cvtsi2sd xmm0, dword ptr [esp + 4]; ret 4", Some(One(Stdcall)))]
fn a_register_is_an_argument_only_if_its_value_is_used(#[case] body: &str, #[case] expected: Option<Candidates>) {
    let export = assembled(body);
    assert_eq!((export.convention, export.popped), (expected, Some(4)), "{export}");
}

#[test]
fn with_no_stack_arguments_it_says_that_cdecl_and_stdcall_are_the_same() {
    assert!(assembled("ret").to_string().contains("cdecl and stdcall are the same"));
}
