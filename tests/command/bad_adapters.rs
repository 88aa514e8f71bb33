//! An adapter that cannot be used gets exit status 2 and the cause, never a verdict.

use rstest::rstest;

use crate::sandbox::{Runnable, Sandbox, assert_holds, sandbox};

#[rstest]
fn a_missing_file_is_named_in_json_too(sandbox: Sandbox) {
    let ran = sandbox.json("run --ffi absent.dll").refuses("absent.dll");
    assert_holds(ran.document()["error"].as_str().unwrap(), "absent.dll");
}

#[rstest]
fn a_script_is_told_to_name_its_runtime(sandbox: Sandbox) {
    sandbox.write("adapter.lua", "local ffi = require('ffi')\n".repeat(10));
    sandbox.run("run --ffi adapter.lua").refuses("--ffi-arg adapter.lua");
}

#[rstest]
fn a_missing_export_is_named(sandbox: Sandbox) {
    sandbox.compile("plain", "-shared -o plain.dll");
    sandbox.run("run --ffi plain.dll").refuses("callconv_describe");
}

#[cfg(unix)]
#[rstest]
fn a_64_bit_dll_is_called_that(sandbox: Sandbox) {
    sandbox.write("wide.c", "__declspec(dllexport) int callconv_describe(void) { return 0; }");
    let flags = "--target=x86_64-pc-windows-msvc -shared -nostdlib -fuse-ld=lld -Wl,/noentry wide.c -o wide.dll";
    sandbox.program("clang-19").args(flags.split(' ')).ran().exits(0);
    sandbox.run("run --ffi wide.dll").refuses("64-bit");

    // A copy on the search path must not pass for the one that an adapter needs.
    sandbox.compile("plain", "-shared -o plain.dll");
    sandbox.compile("dependent", "-shared plain.dll -o adapter.dll");
    std::fs::create_dir(sandbox.path("x64")).unwrap();
    std::fs::remove_file(sandbox.path("plain.dll")).unwrap();
    std::fs::rename(sandbox.path("wide.dll"), sandbox.path("x64/plain.dll")).unwrap();
    let ran = sandbox.command("run --ffi adapter.dll").env("WINEPATH", sandbox.path("x64")).ran();
    ran.refuses("needs plain.dll, but").refuses("put a 32-bit one");
}

#[rstest]
fn a_missing_dependent_dll_is_named(sandbox: Sandbox) {
    sandbox.compile("plain", "-shared -o plain.dll");
    sandbox.compile("dependent", "-shared plain.dll -o adapter.dll");
    std::fs::remove_file(sandbox.path("plain.dll")).unwrap();
    sandbox.run("run --ffi adapter.dll").refuses("plain.dll");
}

#[rstest]
#[case::wrong_version("callconv 2\ncalls cdecl", "it speaks version 2")]
#[case::no_version("calls cdecl", "must start with `callconv 1`")]
#[case::unknown_feature("callconv 1\ncalls cdecl strcut", "strcut")]
#[case::no_job("callconv 1", "nothing was checked")]
#[case::job_without_its_export("callconv 1\nlookup cdecl", "callconv_lookup")]
fn a_bad_description_is_explained(sandbox: Sandbox, #[case] description: &str, #[case] cause: &str) {
    sandbox.build_adapter("none");
    sandbox.command("run --ffi adapter.dll").env("DESCRIPTION", description).ran().refuses(cause);
}

#[rstest]
#[case::babble("babble", "77, which is no callconv_status")]
#[case::decline("decline", "every case was declined (out of behaviour)")]
fn a_dll_that_does_no_job_gets_no_verdict(sandbox: Sandbox, #[case] behaviour: &str, #[case] cause: &str) {
    sandbox.build_adapter(behaviour);
    sandbox.run("run --ffi adapter.dll --cases 15").refuses(cause);
}

#[rstest]
fn known_failures_do_not_turn_nothing_checked_into_a_pass(sandbox: Sandbox) {
    sandbox.build_adapter("decline");
    sandbox.copy_stored("known-format-1.toml", "known.toml");
    let text = sandbox.read("known.toml");
    sandbox.write("known.toml", &text[text.find("[[known]]").unwrap()..]);
    sandbox.run("run --ffi adapter.dll --cases 15 --expect known.toml").refuses("nothing was checked");
}

#[rstest]
fn declining_everything_cannot_be_blessed(sandbox: Sandbox) {
    sandbox.build_adapter("decline");
    sandbox.copy_stored("known-format-1.toml", "known.toml");
    let before = sandbox.read("known.toml");
    sandbox.run("run --ffi adapter.dll --cases 300 --expect known.toml --bless").refuses("nothing was checked");
    assert_eq!(sandbox.read("known.toml"), before);
}

#[rstest]
#[case::dies_at_start("die", "no module named")]
#[case::wrong_version("future", "it speaks version 99")]
#[case::answers_nonsense("babble", "fiddlesticks")]
#[case::declines_everything("decline", "every case was declined (not today)")]
fn a_bad_program_is_explained(sandbox: Sandbox, #[case] behaviour: &str, #[case] cause: &str) {
    sandbox.compile("program", "-o program.exe");
    // With colour on, the stream itself would let an escape sequence through.
    let mut command = sandbox.command(&format!("run --ffi program.exe --ffi-arg {behaviour} --cases 15"));
    let ran = command.env("CLICOLOR_FORCE", "1").ran().refuses(cause);
    assert!(!ran.stderr.contains('\x1b'), "{:?}", ran.stderr);
}

#[rstest]
fn a_programs_own_output_does_not_break_the_protocol(sandbox: Sandbox) {
    sandbox.compile("program", "-o program.exe");
    let run = |behaviour| {
        sandbox.json(&format!("run --ffi program.exe --ffi-arg {behaviour} --cases 1500")).exits(0).report()
    };
    let (chatter, quiet) = (run("chatter"), run("quiet"));
    assert_eq!(callconv_suite::Report { inputs: quiet.inputs.clone(), ..chatter }, quiet);
}

#[rstest]
fn a_program_can_call_the_target_by_name(sandbox: Sandbox) {
    sandbox.compile("program", "-o program.exe");
    assert!(sandbox.json("run --ffi program.exe --ffi-arg by-name --cases 1500").exits(0).report().calls > 0);
}

#[rstest]
fn declining_a_call_either_way_is_not_detecting_wrong_cleanup(sandbox: Sandbox) {
    sandbox.compile("program", "-o program.exe");
    assert_eq!(sandbox.json("run --ffi program.exe --ffi-arg quiet --cases 1500").exits(0).report().cleanup, []);
}
