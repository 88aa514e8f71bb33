//! `--cc`, `compare` and `--reproducers`.

use rstest::rstest;

#[cfg(unix)]
use crate::sandbox::{DOUBLE_FAULT, Runnable, assert_holds, source};
use crate::sandbox::{Sandbox, sandbox};

#[rstest]
#[cfg_attr(not(has_gcc_and_clang), ignore = "it needs fixtures by MinGW and by clang")]
fn a_compiler_agrees_with_itself(sandbox: Sandbox, #[values("gcc", "clang-msvc")] compiler: &str) {
    let report = sandbox.json(&format!("compare --caller {compiler} --callee {compiler} --cases 50")).exits(0).report();
    assert!(report.signatures >= 40, "{report}");
}

#[cfg(unix)]
#[rstest]
fn a_compiler_that_fails_on_one_shape_is_narrowed_down_to_it(sandbox: Sandbox) {
    let wrapper = r#"
if grep -sqE '^EXPORT .*__fastcall [^(]*\((.*, )?double ' ./*.c ./*.cpp; then
    echo 'internal compiler error: fastcall' >&2
    exit 4
fi
exec i686-w64-mingw32-gcc "$@"
"#;
    sandbox.write_script("fragile", wrapper);
    let report = sandbox.json("run --cc gcc=./fragile --opt 0 --cases 80").exits(1).report();
    let findings: Vec<_> = report.findings.iter().map(|finding| (finding.check, finding.prototype.as_str())).collect();
    assert_eq!(findings, [(callconv_abi::Check::Compile, "void __fastcall f(double a)")], "{report}");
    assert_holds(&report.findings[0].observed, "internal compiler error");
    assert_eq!(report.ending, callconv_suite::report::Ending::Complete);
    assert!(report.signatures >= 60, "{report}");
}

#[rstest]
#[case::unknown("run --cc tcc", "`tcc` names no compiler")]
#[case::missing_file("run --cc 'my tools/absent.toml'", "my tools/absent.toml: it cannot be read")]
#[case::missing("run --cc gcc=./absent", "cannot serve as gcc")]
#[cfg_attr(unix, case::not_installed("run --cc cl", "install it with"))]
#[case::bad_flag("run --cc 'gcc -fno-such-flag'", "-fno-such-flag")]
#[case::bad_flag_of_the_callee("compare --caller gcc --callee 'gcc -fno-such-flag'", "-fno-such-flag")]
#[case::other_dialect("run --cc gcc --dialect msvc", "does not follow the msvc dialect")]
#[cfg_attr(not(has_gcc_and_clang), ignore = "it needs fixtures by MinGW and by clang")]
fn a_compiler_that_cannot_be_used_gives_no_verdict(sandbox: Sandbox, #[case] arguments: &str, #[case] cause: &str) {
    sandbox.run(&format!("{arguments} --cases 5")).refuses(cause);
}

#[rstest]
#[cfg_attr(not(has_gcc_and_clang), ignore = "it needs fixtures by MinGW and by clang")]
fn an_ffi_is_not_blamed_for_a_compiler_that_breaks_the_dialect(sandbox: Sandbox) {
    sandbox.run("fixtures .").exits(0);
    sandbox.run("run --ffi callconv_core.dll --cc 'gcc -fpcc-struct-return' --cases 50").refuses("model disagrees");
}

#[cfg(unix)]
#[rstest]
#[case::callback(DOUBLE_FAULT, "msvc")]
#[case::call("int64-halves-swapped", "gnu")]
fn a_reproducer_builds_by_its_own_commands_and_runs(sandbox: Sandbox, #[case] fault: &str, #[case] dialect: &str) {
    let run = format!("run --sabotage {fault} --dialect {dialect} --cases 300 --reproducers .");
    let name = format!("finding_{}", sandbox.json(&run).exits(1).report().findings[0].id);
    let text = sandbox.read(&format!("{name}.c"));
    let build = text.lines().skip_while(|line| *line != "// Build:").skip(1);
    for line in build.map_while(|line| line.strip_prefix("//   ")) {
        sandbox.program("sh").args(["-c", line]).ran().exits(0);
    }
    let declaration = text.lines().find(|line| line.contains(" f(")).unwrap().trim_start_matches(['/', ' ']);
    sandbox.run(&format!("call ./{name}.dll '{declaration}' 1")).exits(0);
    assert_holds(&sandbox.program(source("ci/wine")).arg(format!("{name}.exe")).ran().exits(0).stdout, "0 wrong");
}

#[cfg(unix)]
#[rstest]
fn a_compilers_path_may_have_blanks_without_quotes(sandbox: Sandbox) {
    sandbox.write_script("my gcc", r#"exec i686-w64-mingw32-gcc "$@""#);
    sandbox.run("run --cc 'gcc=./my gcc' --opt 0 --cases 5").exits(0);
}
