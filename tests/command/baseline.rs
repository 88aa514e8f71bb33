//! `--baseline`.

use callconv_abi::Check;
use rstest::rstest;

use crate::sandbox::{DOUBLE_FAULT, Ran, SHORT_FAULT, Sandbox, assert_holds, sandbox};

fn compare(sandbox: &Sandbox, old: &str, new: &str) -> Ran {
    let faults = format!("--baseline-sabotage {old} --sabotage {new}");
    sandbox.json(&format!("run --ffi adapter.dll --baseline adapter.dll --cases 3000 {faults}"))
}

#[rstest]
fn only_what_got_worse_is_red(sandbox: Sandbox) {
    sandbox.build_adapter("none");
    let both = format!("{DOUBLE_FAULT},{SHORT_FAULT}");
    assert!(compare(&sandbox, DOUBLE_FAULT, DOUBLE_FAULT).exits(0).report().known[0].hid > 0);
    compare(&sandbox, &both, DOUBLE_FAULT).exits(0);
    compare(&sandbox, DOUBLE_FAULT, &both).exits(1);
    assert_eq!(sandbox.list("."), ["adapter.dll"]);
}

#[rstest]
fn a_change_inside_a_known_fault_is_shrunk(sandbox: Sandbox) {
    sandbox.build_adapter("none");
    let report = compare(&sandbox, "int64-aligned-to-8", "int64-aligned-to-8,int64-halves-swapped").exits(1).report();
    assert_eq!(report.findings[0].prototype, "void __cdecl f(long long a)");
    assert_holds(&report.findings[0].hints.concat(), "on the baseline the case passed");
}

#[rstest]
fn a_program_has_a_baseline_too(sandbox: Sandbox) {
    sandbox.compile("program", "-o program.exe");
    let run = "run --ffi program.exe --ffi-arg quiet --baseline program.exe --cases 1500";
    sandbox.run(run).exits(0);
    let report = sandbox.json(&format!("{run} --sabotage stack-misaligned-by-2")).exits(1).report();
    assert_eq!(report.findings[0].check, Check::Alignment);
    sandbox.run(&format!("{run} --baseline-arg die")).refuses("no module named");
}

#[rstest]
fn a_baseline_that_cannot_be_used_gives_no_verdict(sandbox: Sandbox) {
    sandbox.build_adapter("none");
    sandbox.run("run --ffi adapter.dll --baseline absent.dll").refuses("absent.dll");
}
