//! What is known of libffi and LuaJIT is found at the default settings.

use callconv_abi::Rule::{self, *};
use callconv_abi::{Dialect, RuleSet};
use callconv_cases::{Case, Direction};
use rstest::rstest;

use crate::sandbox::{Sandbox, sandbox};

type LiveFault = (Direction, &'static str);

const FASTCALL_POP: LiveFault = (Direction::Callback, "int __fastcall f(int, double, int)");
const THISCALL_POP: LiveFault =
    (Direction::Callback, "struct S { int a; }; int __thiscall f(void *, struct S, int, int)");
const FASTCALL_STRUCT: LiveFault = (Direction::Call, "struct S { int a; }; int __fastcall f(struct S, int, int)");
const FLOAT_RESULT: LiveFault = (Direction::Call, "struct S { float a; }; struct S __cdecl f(int, int)");
const FASTCALL_RESULT: LiveFault = (Direction::Call, "struct S { int a, b, c; }; struct S __fastcall f(int, int)");
const ODD_RESULT: LiveFault = (Direction::Call, "struct S { char a, b, c; }; struct S __cdecl f(int, int)");

#[rstest]
#[case::libffi_gnu("libffi", Dialect::Gnu, &[FASTCALL_POP, THISCALL_POP, FASTCALL_STRUCT, FLOAT_RESULT], &[CleanupRegisterConventions, FastcallStruct, ResultFloatStruct, ResultOddMember])]
#[case::libffi_msvc("libffi", Dialect::Msvc, &[FASTCALL_POP, THISCALL_POP, FASTCALL_STRUCT, FASTCALL_RESULT], &[CleanupRegisterConventions, FastcallStruct, FastcallInt64, FastcallHiddenPointer])]
#[cfg_attr(has_linux, case::libffi_sysv("libffi", Dialect::Sysv, &[THISCALL_POP, FASTCALL_STRUCT], &[CleanupRegisterConventions, FastcallStruct]))]
#[cfg_attr(has_linux, case::luajit_sysv("luajit", Dialect::Sysv, &[FASTCALL_STRUCT], &[FastcallStruct, ResultAlignedRoom, LayoutBitfields]))]
#[case::luajit_gnu("luajit", Dialect::Gnu, &[ODD_RESULT, FASTCALL_STRUCT], &[FastcallStruct, FastcallInt64, FastcallHiddenPointer, ThiscallFreeResult, ResultFloatStruct, ResultOddSize, ResultOddMember, ResultAlignedRoom, NameStdcall, LayoutBitfields])]
#[case::luajit_msvc("luajit", Dialect::Msvc, &[ODD_RESULT, FASTCALL_STRUCT], &[FastcallStruct, ArgumentOverAligned, ResultOddSize, ResultAlignedRoom, LayoutBitfields, LayoutUnionBitfield])]
fn the_live_faults_of_real_ffis_are_found_shrunk_and_confirmed(
    sandbox: Sandbox,
    #[case] ffi: &str,
    #[case] dialect: Dialect,
    #[case] faults: &[LiveFault],
    #[case] rules: &[Rule],
) {
    let report = sandbox.validate(&format!("{ffi} --dialect {dialect}")).exits(1).report();
    let named: RuleSet = report.causes.iter().filter_map(|cause| cause.rule).collect();
    assert!(named.is_superset(rules.iter().collect()) && report.causes.len() <= rules.len() * 5 / 4, "{report}");
    let is_found = |(direction, prototype): &&LiveFault| {
        let case = Case::plain(dialect, *direction, callconv_abi::parse(prototype).unwrap().signature);
        report.findings.iter().any(|finding| {
            finding.confirmed_by.is_some()
                && finding.when.as_ref().is_some_and(|when| when.matches(&case))
                && finding.witness.as_ref().is_some_and(|witness| witness.0.signature.arguments.len() <= 4)
        })
    };
    let missed: Vec<_> = faults.iter().filter(|fault| !is_found(fault)).collect();
    assert!(missed.is_empty(), "{missed:?} missed in {report}");
}

#[rstest]
#[case::windows("common", 2)]
#[cfg_attr(has_linux, case::where_one_fault_hides_another_in_fastcall("sysv", 3))]
fn luajit_blessed_once_is_green_on_another_seed(sandbox: Sandbox, #[case] dialect: &str, #[case] seed: u32) {
    sandbox.validate(&format!("luajit --dialect {dialect} --expect known.toml --bless")).exits(0);
    sandbox.validate(&format!("luajit --expect known.toml --seed {seed}")).exits(0);
}
