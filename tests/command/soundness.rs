//! Ways in which a gate could be green though the FFI has a fault that it does not list.

use callconv_abi::Check;
use callconv_suite::Report;
use callconv_suite::report::Standing;
use rstest::rstest;

use crate::sandbox::{DOUBLE_FAULT, Ran, Runnable, SHORT_FAULT, Sandbox, assert_holds, sandbox};

const HANG: &str = "hangs-on-a-bool-before-a-double";

fn checks(report: &Report) -> Vec<Check> {
    report.findings.iter().map(|finding| finding.check).collect()
}

fn gate(sandbox: &Sandbox, faults: &str, more: &str) -> Ran {
    sandbox.json(&format!("run --sabotage {faults} --dialect msvc --cases 30000 --expect known.toml {more}"))
}

/// A gate on `adapter.dll`, which makes these calls and no callbacks.
fn gate_calls(sandbox: &Sandbox, calls: &str, more: &str) -> Ran {
    let mut command =
        sandbox.command(&format!("run --ffi adapter.dll --cases 1000 --expect known.toml --format json {more}"));
    command.env("DESCRIPTION", format!("callconv 1\ndialect msvc\ncalls {calls}")).ran()
}

/// `ci/pairs` tries any number of other pairs.
#[rstest]
#[case("int64-aligned-to-8", "int64-halves-swapped", Check::Argument)]
#[case("int64-halves-swapped", "int64-aligned-to-8", Check::Argument)]
#[case("negative-zero-loses-its-sign", "three-doubles-ruin-later-calls", Check::Damage)]
#[case("negative-zero-loses-its-sign", "plus-infinity-clamped", Check::Argument)]
#[case("callback-overwrites-ebx", "callback-overwrites-esi-for-a-float-result", Check::Register)]
#[case("callback-overwrites-ebx", "callback-reads-a-bool-as-32-bits", Check::Argument)]
#[case("callback-pops-its-padding", DOUBLE_FAULT, Check::Stack)]
#[case("callback-overwrites-ebx", "callback-memory-never-freed", Check::Leak)]
#[case("last-error-overwritten", "struct-cut-at-1024-bytes", Check::Argument)]
#[case("exits-on-a-union-result", "bool-result-read-as-all-of-eax", Check::Result)]
fn a_second_fault_is_red_and_its_repair_green(
    sandbox: Sandbox,
    #[case] known: &str,
    #[case] new: &str,
    #[case] check: Check,
) {
    gate(&sandbox, known, "--bless").exits(0);
    let report = gate(&sandbox, &format!("{known},{new}"), "--seed 2 --fail-fast").exits(1).report();
    assert_eq!(checks(&report), [check], "{report}");
    gate(&sandbox, known, "--seed 2").exits(0);
}

#[rstest]
fn mending_one_of_two_faults_that_add_up_is_green(sandbox: Sandbox) {
    gate(&sandbox, &format!("{DOUBLE_FAULT},{SHORT_FAULT}"), "--bless").exits(0);
    for left in [DOUBLE_FAULT, SHORT_FAULT] {
        let known = gate(&sandbox, left, "--seed 2").exits(0).report().known;
        assert!(known.iter().any(|known| known.standing == Standing::Gone));
    }
}

#[rstest]
fn a_fault_that_a_repair_uncovers_is_reported_as_that(sandbox: Sandbox) {
    gate(&sandbox, "callback-assumes-an-aligned-stack", "--bless").exits(0);
    let ran = sandbox.run(&format!("run --sabotage {DOUBLE_FAULT} --cases 2000 --expect known.toml")).exits(0);
    assert_holds(&ran.stdout, "UNCOVERED stack imbalance in a stdcall callback");
}

#[rstest]
fn a_wider_condition_hides_nothing_more(sandbox: Sandbox) {
    gate(&sandbox, DOUBLE_FAULT, "--bless").exits(0);
    sandbox.write("known.toml", sandbox.read("known.toml").replace("arguments = [\"double\"]", ""));
    gate(&sandbox, DOUBLE_FAULT, "").exits(0);
    gate(&sandbox, &format!("{DOUBLE_FAULT},{SHORT_FAULT}"), "").exits(1);
}

#[rstest]
#[case::undeclared_feature("f(double a)", "f(double a, __m128 b)", Standing::Refused)]
#[case::outside_its_when("[\"double\"]", "[\"double\", \"short\"]", Standing::Refused)]
#[case::another_check("check = \"stack\"", "check = \"argument\"", Standing::Gone)]
fn an_entry_without_proof_hides_nothing(
    sandbox: Sandbox,
    #[case] old: &str,
    #[case] new: &str,
    #[case] standing: Standing,
) {
    sandbox.build_adapter("none");
    sandbox.copy_stored("known-format-1.toml", "known.toml");
    let text = sandbox.read("known.toml").replace(old, new).replace("values = ", "# ");
    sandbox.write("known.toml", &text[text.find("[[known]]").unwrap()..]);
    let run = format!("run --ffi adapter.dll --sabotage {DOUBLE_FAULT} --cases 1000 --expect known.toml");
    let report = sandbox.json(&run).exits(1).report();
    assert_eq!((report.known[0].standing, report.known[0].hid), (standing, 0));
    assert!(checks(&report).contains(&Check::Stack), "{report}");
    sandbox.run(&format!("{run} --bless")).exits(0);
    sandbox.run(&run).exits(0);
}

#[rstest]
fn a_mended_hang_is_gone_though_the_first_call_is_slow(sandbox: Sandbox) {
    const CALLS: &str = "stdcall bool float";
    sandbox.build_adapter("none");
    gate_calls(&sandbox, CALLS, &format!("--sabotage {HANG} --timeout 1s --bless")).exits(0);
    sandbox.build_adapter("start_slowly");
    assert_eq!(gate_calls(&sandbox, CALLS, "").exits(0).report().known[0].standing, Standing::Gone);
}

#[rstest]
fn a_single_abort_is_a_crash(sandbox: Sandbox) {
    sandbox.build_adapter("abort_once");
    sandbox.write("abort", "");
    let report = sandbox.json("run --ffi adapter.dll --cases 20000").exits(1).report();
    assert_eq!(checks(&report), [Check::Crash], "{report}");
}

#[rstest]
fn a_decline_is_red_until_it_is_blessed(sandbox: Sandbox) {
    const CALLS: &str = "cdecl stdcall float";
    sandbox.build_adapter("none");
    gate_calls(&sandbox, CALLS, "--bless").exits(0);
    sandbox.build_adapter("decline_doubles");
    let findings = gate_calls(&sandbox, CALLS, "").exits(1).report().findings;
    assert_eq!((findings[0].check, findings[0].prototype.as_str()), (Check::Capability, "void __cdecl f(double a)"));
    gate_calls(&sandbox, CALLS, "--bless").exits(0);
    assert_holds(&sandbox.read("known.toml"), "out of behaviour");
    gate_calls(&sandbox, CALLS, "--seed 2").exits(0);
    sandbox.build_adapter("none");
    gate_calls(&sandbox, CALLS, "").exits(0);
}

#[rstest]
fn a_known_leak_excuses_no_greater_one(sandbox: Sandbox) {
    const LEAK: &str = "callback-memory-never-freed";
    let run = |faults: &str, more: &str| {
        sandbox.json(&format!("run --sabotage {faults} --cases 60000 --expect known.toml --regressions saved {more}"))
    };
    let id = run(LEAK, "--bless").exits(0).report().findings.remove(0).id;
    run(LEAK, "--seed 2").exits(0);
    assert_eq!(checks(&run(&[LEAK; 3].join(","), "").exits(1).report()), [Check::Leak]);
    sandbox.run(&format!("replay saved/{id}.toml --sabotage {LEAK}")).exits(1);
    sandbox.run(&format!("replay saved/{id}.toml --sabotage {SHORT_FAULT}")).exits(0);
}

#[rstest]
#[case::word("use_a_word", "word")]
#[case::spare("use_spare_bytes", "spare")]
fn an_adapter_that_needs_more_room_is_told_which_word_to_add(
    sandbox: Sandbox,
    #[case] behaviour: &str,
    #[case] word: &str,
) {
    sandbox.build_adapter(behaviour);
    let run = |more: &str| {
        let mut command = sandbox.command("run --ffi adapter.dll --cases 1000");
        command.env("DESCRIPTION", format!("callconv 1\ncalls cdecl\n{more}")).ran()
    };
    assert_holds(&run("").exits(1).stdout, &format!("add the line `room {word}`"));
    run(&format!("room {word}")).exits(0);
}

#[rstest]
fn a_gate_that_draws_no_case_gives_no_verdict(sandbox: Sandbox) {
    gate(&sandbox, DOUBLE_FAULT, "--bless").exits(0);
    sandbox.run(&format!("run --sabotage {DOUBLE_FAULT} --expect known.toml --cases 0")).refuses("nothing was checked");
}

#[rstest]
fn a_known_crash_that_once_ends_in_a_hang_is_still_known(sandbox: Sandbox) {
    sandbox.build_adapter("crash_or_hang_once");
    let gate = |more: &str| {
        let mut command = sandbox.command(&format!("run --ffi adapter.dll --cases 500 --timeout 300ms {more}"));
        command.env("DESCRIPTION", "callconv 1\ndialect msvc\ncalls cdecl stdcall").ran().exits(0)
    };
    gate("--expect known.toml --bless");
    sandbox.write("hang", "");
    gate("--expect known.toml");
    assert!(!sandbox.path("hang").exists());
}
