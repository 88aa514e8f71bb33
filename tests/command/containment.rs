//! Whatever an FFI does to its process, the run ends, and the finding says what there was to see.

use callconv_abi::Check;
use rstest::rstest;

use crate::sandbox::{Runnable, Sandbox, assert_holds, sandbox};

fn hints_of_the_crash(sandbox: &Sandbox, behaviour: &str) -> String {
    sandbox.build_adapter(behaviour);
    let mut command = sandbox.command("run --ffi adapter.dll --cases 20 --format json");
    let report = command.env("DESCRIPTION", "callconv 1\ndialect msvc\ncalls cdecl").ran().exits(1).report();
    let [finding] = &report.findings[..] else { panic!("{report}") };
    assert_eq!(finding.check, Check::Crash, "{report}");
    finding.hints.join("\n")
}

#[rstest]
fn an_ffi_may_peek_at_read_and_close_its_standard_streams(sandbox: Sandbox) {
    sandbox.build_adapter("use_the_standard_streams");
    sandbox.run("run --ffi adapter.dll --cases 300").exits(0);
}

#[rstest]
fn a_program_may_read_standard_input_before_it_speaks(sandbox: Sandbox) {
    sandbox.compile("program", "-o program.exe");
    sandbox.run("run --ffi program.exe --ffi-arg read-input --cases 1500").exits(0);
}

/// Under Wine, Node wants a file and Python a pipe.
#[rstest]
fn a_program_gets_the_kind_of_output_that_it_can_start_with(sandbox: Sandbox, #[values("file", "pipe")] kind: &str) {
    sandbox.compile("program", "-o program.exe");
    sandbox.run(&format!("run --ffi program.exe --ffi-arg want-{kind} --cases 1500")).exits(0);
}

#[rstest]
fn a_worker_starts_with_dialogs_turned_off(sandbox: Sandbox) {
    sandbox.build_adapter("want_no_dialogs");
    sandbox.run("run --ffi adapter.dll --cases 20").exits(0);
}

#[rstest]
#[case::under_the_guard("crash")]
#[case::on_a_thread_of_its_own("crash_on_another_thread")]
fn a_crash_has_its_module_and_offset(sandbox: Sandbox, #[case] behaviour: &str) {
    assert_holds(&hints_of_the_crash(&sandbox, behaviour), "it crashed at adapter.dll+0x1");
}

#[rstest]
fn a_crash_has_the_start_and_the_end_of_what_was_printed(sandbox: Sandbox) {
    let hints = hints_of_the_crash(&sandbox, "panic");
    assert_holds(&hints, "it printed \"panic: bad frame\"");
    assert_holds(&hints, "it printed \"frame 99\"");
    assert!(!hints.contains("frame 50"));
}

#[rstest]
fn an_abort_that_asks_no_handler_is_a_crash_and_no_hang(sandbox: Sandbox) {
    hints_of_the_crash(&sandbox, "fail_fast");
}

/// `signals` has the same for Linux.
#[cfg(windows)]
#[rstest]
fn a_killed_command_takes_even_a_stuck_program_with_it(sandbox: Sandbox) {
    use crate::processes::{Background, wait_until};

    sandbox.compile("program", "-o program.exe");
    let run = Background::start_held(&sandbox, "run --ffi program.exe --ffi-arg stall");
    assert!(std::fs::remove_file(sandbox.path("held")).is_err(), "the program holds it open");
    drop(run);
    wait_until("the program has ended", || std::fs::remove_file(sandbox.path("held")).is_ok());
}

#[rstest]
fn the_worker_needs_no_redistributable(sandbox: Sandbox) {
    sandbox.run("fixtures .").exits(0);
    let imports = callconv_inspect::outline(&sandbox.path("callconv_core.dll")).unwrap().imports;
    assert!(!imports.is_empty() && imports.iter().all(|dll| !dll.name.to_lowercase().starts_with("vcruntime")));
}
