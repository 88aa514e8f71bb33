//! The sysv dialect, through each command. No test here can find Wine or MinGW.

use std::process::Command;

use callconv_abi::{Check, Platform, Rule};
use callconv_compile::Compiler;
use callconv_suite::Rules;
use rstest::{fixture, rstest};

use crate::sandbox::{
    DOUBLE_FAULT, Ran, Runnable, Sandbox, assert_holds, assert_runs_all_but_the_compilers_types, sandbox, source,
};

struct Linux(Sandbox);

/// Programs that fail stand in front of the tools for Windows.
#[fixture]
fn linux(sandbox: Sandbox) -> Linux {
    for tool in ["wine", "wineserver", "i686-w64-mingw32-gcc"] {
        sandbox.write_script(tool, "touch used-windows; exit 1");
    }
    Linux(sandbox)
}

impl Linux {
    fn command(&self, arguments: &str) -> Command {
        let mut command = self.0.command(arguments);
        command.env("PATH", format!("{}:{}", self.0.path("").display(), std::env::var("PATH").unwrap()));
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        let ran = self.command(arguments).ran();
        assert!(!self.0.path("used-windows").exists());
        ran
    }

    fn json(&self, arguments: &str) -> Ran {
        self.run(&format!("--format json {arguments}"))
    }

    /// Builds `adapters/portable.c`.
    fn compile(&self, flags: &str) {
        let gcc = Compiler::from_spec("gcc", Platform::Linux).unwrap();
        let mut command = gcc.command();
        command
            .current_dir(self.0.path(""))
            .args(["-m32", "-fPIC", "-Wall", "-Wextra", "-I"])
            .arg(source("harness/include"));
        command.args(option_env!("CALLCONV_DENY_WARNINGS").map(|_| "-Werror"));
        gcc.run(command.arg(source("tests/command/adapters/portable.c")).args(flags.split(' '))).unwrap();
    }
}

#[rstest]
#[case::the_core("run --dialect sysv")]
#[case::a_shared_object("run --ffi callconv_core.so")]
#[case::new_code("run --cc gcc --dialect sysv --opt 0 --cases 300")]
#[case::two_compilers("compare --caller gcc-sysv --callee gcc --cases 50")]
fn what_is_right_conforms(linux: Linux, #[case] arguments: &str) {
    linux.run("fixtures .").exits(0);
    let report = linux.json(arguments).exits(0).report();
    assert!(report.dialects == [Rules::Sysv] && report.signatures >= 40, "{report}");
    assert_runs_all_but_the_compilers_types(&report);
}

#[rstest]
#[case::a_shared_object("-shared")]
#[case::a_program("-pie")]
#[case::a_program_at_a_fixed_address("-no-pie")]
fn an_elf_adapter_implies_the_dialect_whatever_its_name(linux: Linux, #[case] flag: &str) {
    linux.compile(&format!("{flag} -o adapter"));
    let report = linux.json("run --ffi adapter --cases 1500").exits(0).report();
    assert!(report.dialects == [Rules::Sysv] && report.calls > 0, "{report}");
}

#[rstest]
fn errno_is_the_last_error(linux: Linux) {
    linux.compile("-shared -DLOSES_ERRNO -o adapter.so");
    assert_eq!(linux.json("run --ffi adapter.so --cases 3000").exits(1).report().findings[0].check, Check::LastError);
}

#[rstest]
fn the_gate_lets_a_known_fault_through_and_no_other(linux: Linux) {
    let run = |more: &str| linux.run(&format!("run --cases 3000 --expect known.toml --sabotage {DOUBLE_FAULT}{more}"));
    run(" --dialect sysv --bless").exits(0);
    run(" --seed 2").exits(0);
    assert_holds(&run(",regparm-registers-swapped").exits(1).stdout, "regparm.registers");
}

#[rstest]
fn a_finding_is_confirmed_replayed_and_reproduced(linux: Linux) {
    let run =
        "run --dialect sysv --sabotage cdecl-leaves-hidden-pointer --fail-fast --reproducers . --regressions saved";
    let report = linux.json(run).exits(1).report();
    let finding = &report.findings[0];
    assert!(finding.rule == Some(Rule::CleanupHiddenPointer) && finding.confirmed_by.is_some(), "{report}");
    linux.run(&format!("replay saved/{}.toml --sabotage cdecl-leaves-hidden-pointer", finding.id)).exits(1);
    let text = linux.0.read(&format!("finding_{}.c", finding.id));
    let build = text.lines().skip_while(|line| *line != "// Build:").skip(1);
    for line in build.map_while(|line| line.strip_prefix("//   ")) {
        linux.0.program("sh").args(["-c", line]).ran().exits(0);
    }
    assert_holds(&linux.0.program(linux.0.path(&format!("finding_{}", finding.id))).ran().exits(0).stdout, "0 wrong");
}

#[rstest]
fn compare_finds_that_clang_has_the_hidden_pointer_of_fastcall_elsewhere(linux: Linux) {
    let report = linux.json("compare --caller clang-sysv --callee gcc --opt 0 --cases 100").exits(1).report();
    assert!(report.causes.iter().any(|cause| cause.rule == Some(Rule::FastcallHiddenPointer)), "{report}");
}

#[rstest]
fn selftest_catches_every_fault(linux: Linux) {
    let document = linux.json("selftest --dialect sysv").exits(0).document();
    assert!(document["faults"].as_array().unwrap().len() > 200 && document["not_run"] == serde_json::json!([]));
}

#[rstest]
#[case::a_struct("libc.so.6 'struct D { int q, r; }; struct D div(int, int)' 47 5", 0, "popped      4 bytes")]
#[case::errno("libc.so.6 'int close(int)' -1", 0, "last error  9")]
#[case::wide_text("libc.so.6 'wchar_t *wcschr(const wchar_t *, wchar_t)' a\u{1F600}b 0x1F600", 0, "\"\u{1F600}b\"")]
#[case::a_wrong_pop("libc.so.6 'int __stdcall abs(int)' 1", 1, "looks like cdecl")]
#[case::a_crash("libc.so.6 'int atoi(void *)' 16", 1, "SIGSEGV")]
fn a_call_goes_into_a_shared_object(linux: Linux, #[case] call: &str, #[case] status: i32, #[case] said: &str) {
    assert_holds(&linux.run(&format!("call {call}")).exits(status).stdout, said);
}

#[rstest]
fn explain_knows_regparm(linux: Linux) {
    let ran = linux.run("explain --dialect sysv 'void __attribute__((regparm(3))) f(long long a, int b)'").exits(0);
    assert_holds(&ran.stdout, "EAX+EDX | long long a");
}

#[rstest]
#[case::inspect("inspect callconv_core.so", "takes only Windows DLLs")]
#[case::magic("magic \"CallDLL('callconv_core.so.f', '4')\"", "takes only Windows DLLs")]
#[case::another_dialect("run --ffi callconv_core.so --dialect msvc", "the msvc dialect belongs to Windows")]
#[case::another_compiler("run --ffi callconv_core.so --cc clang-msvc", "builds for Windows")]
#[case::another_baseline("run --ffi callconv_core.so --baseline callconv_core.dll", "is for Windows")]
#[case::a_64_bit_file("run --ffi /bin/sh", "not built for 32-bit x86")]
#[case::no_adapter("run --ffi hand_sysv.so", "callconv_describe")]
#[case::a_missing_file("run --ffi absent.so", "cannot read absent.so")]
#[case::a_script("run --ffi callconv.h --dialect sysv", "give its 32-bit runtime")]
#[case::a_folder("run --ffi . --dialect sysv", "not a regular file")]
#[case::cut_short("run --ffi short.so", "is damaged")]
#[case::a_dll_as_sysv("call --dialect sysv hand_gnu.dll 'int f(void)'", "not an ELF file")]
#[case::a_missing_export("call libc.so.6 'int Abs(int)' 1", "the nearest exports are: abs")]
fn what_belongs_elsewhere_is_refused(linux: Linux, #[case] arguments: &str, #[case] cause: &str) {
    linux.run("fixtures .").exits(0);
    linux.0.write("short.so", &std::fs::read(linux.0.path("hand_sysv.so")).unwrap()[..500]);
    linux.run(arguments).refuses(cause);
}
