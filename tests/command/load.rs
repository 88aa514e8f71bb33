//! An adapter at its worst, or a busy machine, still gives a true report.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use callconv_abi::Check;
use callconv_suite::Direction;
use callconv_suite::report::Ending;
use rstest::rstest;

use crate::processes::Background;
use crate::sandbox::{DOUBLE_FAULT, DOUBLE_ID, Ran, Runnable, Sandbox, ids, sandbox};

#[rstest]
#[case::crash("crash", Check::Crash)]
#[case::exit("quit", Check::Crash)]
#[case::spin("spin", Check::Hang)]
#[case::block("block", Check::Hang)]
#[case::flood_for_ever("flood_for_ever", Check::Hang)]
fn failing_on_every_call_is_one_finding(sandbox: Sandbox, #[case] behaviour: &str, #[case] check: Check) {
    sandbox.build_adapter(behaviour);
    let mut command = sandbox.command("run --ffi adapter.dll --cases 3000 --timeout 200ms --format json");
    let report = command.env("DESCRIPTION", "callconv 1\ndialect msvc\ncalls cdecl stdcall").ran().exits(1).report();
    let findings: Vec<_> = report.findings.iter().map(|finding| (finding.check, finding.direction)).collect();
    assert_eq!(findings, [(check, Direction::Call)], "{report}");
    assert_eq!(report.ending, Ending::Complete);
    assert!(report.matrix.iter().flat_map(|table| &table.cells).all(|cell| cell.passed == 0), "{report}");
}

#[rstest]
fn a_flood_of_output_is_no_finding(sandbox: Sandbox) {
    sandbox.build_adapter("flood");
    let ran = sandbox.json("run --ffi adapter.dll --cases 1000").exits(0);
    assert!(ran.report().calls >= 1000);
    assert!(!ran.stderr.contains("noise"));
}

#[rstest]
fn memory_that_grows_for_ever_is_a_finding(sandbox: Sandbox) {
    sandbox.build_adapter("drip");
    let report = sandbox.json("run --ffi adapter.dll --cases 6000").exits(1).report();
    let findings: Vec<_> = report.findings.iter().map(|finding| (finding.check, finding.leaked_bytes)).collect();
    assert_eq!(findings, [(Check::Leak, Some(4096)); 2], "{report}");
}

#[rstest]
fn a_leak_that_uses_up_memory_is_not_blamed_on_a_signature(sandbox: Sandbox) {
    sandbox.build_adapter("gush");
    let report = sandbox.json("run --ffi adapter.dll --cases 3000").exits(1).report();
    let findings: Vec<_> = report.findings.iter().map(|finding| (finding.check, &finding.when)).collect();
    assert_eq!(findings, [(Check::Damage, &None)], "{report}");
}

#[rstest]
fn a_loaded_machine_is_no_hang(sandbox: Sandbox) {
    let is_over = AtomicBool::new(false);
    let mut command = sandbox.command("run --cases 400 --jobs 16 --timeout 200ms");
    let output = std::thread::scope(|scope| {
        for _ in 0..4 * std::thread::available_parallelism().unwrap().get() {
            scope.spawn(|| {
                while !is_over.load(Relaxed) {
                    std::hint::spin_loop()
                }
            });
        }
        let output = command.output();
        is_over.store(true, Relaxed);
        output
    });
    Ran::from(output.unwrap()).exits(0);
}

#[rstest]
fn two_runs_at_once_agree_and_leave_whole_files(mut sandbox: Sandbox) {
    sandbox.forget_findings("two at once");
    let run = format!("run --sabotage {DOUBLE_FAULT} --dialect msvc --cases 500");
    let both = format!("{run} --expect known.toml --bless --regressions saved --report report.json");
    let runs = [Background::start(&sandbox, &both), Background::start(&sandbox, &both)];
    for ran in runs.map(Background::finish) {
        let report = ran.exits(0).report();
        // The slower one may already have read what the other blessed.
        assert!(ids(&report) == [DOUBLE_ID] || report.known[0].id == DOUBLE_ID, "{report}");
    }
    assert_eq!(sandbox.list("."), ["known.toml", "report.json", "saved"]);
    assert_eq!(sandbox.list("saved"), [format!("{DOUBLE_ID}.toml")]);
    assert_ne!(sandbox.run("merge report.json").status, Some(2));
    assert_eq!(sandbox.json(&format!("{run} --expect known.toml")).exits(0).report().known.len(), 1);
}
