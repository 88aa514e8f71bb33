//! Toolchains as files, what a compiler lacks, each language, and the names of callees.

use callconv_abi::{Check, Rule};
use callconv_suite::Report;
use rstest::rstest;

use crate::sandbox::{Sandbox, assert_holds, sandbox, source};

/// The text of the manual's code block that holds `part`.
fn from_the_manual(part: &str) -> String {
    let manual = std::fs::read_to_string(source("docs/toolchains.md")).unwrap();
    let block = manual.split("```").skip(1).step_by(2).find(|block| block.contains(part)).unwrap();
    block.split_once('\n').unwrap().1.to_owned()
}

/// A toolchain for a script that does `first`, and then runs gcc for Linux.
fn write_wrapper(sandbox: &Sandbox, first: &str) {
    sandbox.write_script("wrapper", &format!("{first}\nexec i686-linux-gnu-gcc \"$@\""));
    sandbox.write("my cc.toml", "name = 'wrapped'\nextends = 'gcc-sysv'\nprograms = ['./wrapper']\n");
}

const REFUSES_BITFIELDS: &str = "if grep -sq ':[0-9]' ./*.c; then echo 'error: no bitfields here'; exit 1; fi";

fn notes(report: &Report) -> String {
    report.notes.join("\n")
}

#[rstest]
#[case::c("--dialect sysv --caller gcc --callee 'gcc -freg-struct-return' --without class", "struct S1 ")]
#[case::cpp(
    "--caller gcc --callee clang-sysv --dialect sysv --without fastcall,thiscall,regparm1,regparm2,regparm3,m64,m128,m128i,m128d",
    "{ }"
)]
#[case::rust("--caller 'gcc -fpcc-struct-return' --callee rustc-gnu", "struct S1 ")]
#[case::zig("--caller zig --callee 'gcc -mregparm=1'", "f(int a)")]
#[case::pascal(
    "--caller gcc --callee fpc --without packed,cdecl,float",
    "struct S1 { int a; int b; }; struct S1 __stdcall"
)]
fn compare_finds_a_difference_in_each_language(sandbox: Sandbox, #[case] compilers: &str, #[case] witness: &str) {
    let report =
        sandbox.json(&format!("compare {compilers} --cases 600 --fail-fast --reproducers bugs")).exits(1).report();
    let finding = &report.findings[0];
    assert_holds(&finding.prototype, witness);
    assert!(finding.confirmed_by.is_some() && !matches!(finding.check, Check::Compile | Check::Lookup), "{report}");
    assert!(sandbox.list("bugs").iter().any(|name| name.contains(&finding.id)));
}

#[rstest]
fn a_compiler_of_each_language_agrees_with_itself(
    sandbox: Sandbox,
    #[values("rustc-gnu", "zig", "fpc")] compiler: &str,
) {
    let arguments = format!("compare --caller {compiler} --callee {compiler} --cases 100 --without struct,union,m128");
    let report = sandbox.json(&arguments).exits(0).report();
    assert!(report.signatures >= 90, "{report}");
    assert_holds(&notes(&report), "left out by option: m128 struct union");
}

#[rstest]
fn the_manuals_file_for_tcc_works_however_it_is_saved(sandbox: Sandbox, #[values("\n", "\r\n\r\n")] ending: &str) {
    sandbox.write("tcc.toml", format!("\u{feff}{}", from_the_manual("i386-tcc").replace('\n', ending)));
    let report = sandbox.json("run --cc tcc.toml --cases 300 --fail-fast").exits(1).report();
    assert!(report.findings.iter().all(|it| it.check != Check::Compile), "{report}");
    assert!(report.findings[0].confirmed_by.as_ref().unwrap().starts_with("tcc 0.9"), "{report}");
    assert_holds(&notes(&report), " lacks method (");
}

#[rstest]
fn the_manuals_generator_for_d_works(sandbox: Sandbox) {
    sandbox.write("write_d.py", from_the_manual("import json"));
    sandbox.write("ldc.toml", from_the_manual("write_d.py"));
    assert!(sandbox.json("run --cc ldc.toml --cases 60 --without struct").exits(0).report().signatures >= 50);
    let report =
        sandbox.json("compare --caller 'gcc -mrtd' --callee ldc.toml --without struct --fail-fast").exits(1).report();
    assert_eq!(report.findings[0].check, Check::Stack, "{report}");
}

#[rstest]
fn what_a_compiler_lacks_is_counted_and_is_no_finding(sandbox: Sandbox) {
    write_wrapper(&sandbox, REFUSES_BITFIELDS);
    let report = sandbox.json("run --cc 'my cc.toml' --opt 0 --cases 300").exits(0).report();
    assert_holds(&notes(&report), "lacks bitfield (error: no bitfields here)");
    assert!(report.unsupported > 0 && report.matrix[0].against.starts_with("wrapped "), "{report}");
}

#[rstest]
fn a_crash_on_a_whole_feature_is_a_finding(sandbox: Sandbox) {
    write_wrapper(&sandbox, "if grep -sq '_Complex' ./*.c; then kill -SEGV $$; fi");
    let report = sandbox.json("run --cc 'my cc.toml' --opt 0 --cases 100 --fail-fast").exits(1).report();
    assert_eq!(report.findings[0].check, Check::Compile, "{report}");
    assert_holds(&report.findings[0].prototype, "_Complex");
}

#[rstest]
fn a_failure_that_takes_two_signatures_costs_none_of_them(sandbox: Sandbox) {
    write_wrapper(&sandbox, "if grep -sq ' f44(' ./*.c && grep -sq ' f45(' ./*.c; then echo 'error: both'; exit 1; fi");
    let report = sandbox.json("run --cc 'my cc.toml' --opt 0 --cases 50 --without method,class").exits(0).report();
    assert_holds(&notes(&report), "on none of them alone (error: both)");
    assert_eq!(report.unsupported, 0, "{report}");
}

#[rstest]
fn a_gate_turns_red_when_its_compiler_loses_a_feature(sandbox: Sandbox) {
    let others = "cdecl,stdcall,thiscall,regparm1,regparm2,regparm3";
    let gate = format!("run --cc 'my cc.toml' --opt 0 --cases 20 --expect known.toml --without {others}");
    write_wrapper(&sandbox, "");
    sandbox.run(&format!("{gate} --bless")).exits(0);
    sandbox.run(&format!("{gate} --without bitfield")).refuses("bless them again with the same --without");
    write_wrapper(&sandbox, REFUSES_BITFIELDS);
    assert_eq!(sandbox.json(&gate).exits(1).report().findings[0].check, Check::Capability);
}

#[rstest]
fn a_saved_finding_is_not_replayed_without_its_toolchain(mut sandbox: Sandbox) {
    write_wrapper(&sandbox, r#"set -- "$@" -mrtd"#);
    let run = sandbox.json("run --cc 'my cc.toml' --opt 0 --fail-fast --regressions saved");
    let replay = format!("replay saved/{}.toml", run.exits(1).report().findings[0].id);
    sandbox.forget_findings("toolchain");
    sandbox.run(&replay).refuses("it was found with wrapped");
    sandbox.run(&format!("{replay} --cc 'my cc.toml'")).exits(1);
}

#[rstest]
#[case::no_decoration("run --cc 'gcc -Wl,--kill-at'", "gave it `f`")]
#[case::rustcs_symbol(
    "run --cc rustc-msvc --without cdecl,fastcall,thiscall,array,union,packed,float,int64",
    "gave it `_f@4`"
)]
fn a_wrong_name_is_a_finding(sandbox: Sandbox, #[case] arguments: &str, #[case] observed: &str) {
    let report = sandbox.json(&format!("{arguments} --opt 0 --cases 300")).exits(1).report();
    let finding = report.findings.iter().find(|finding| finding.check == Check::Lookup).unwrap();
    assert_holds(&finding.observed, observed);
    assert!(matches!(finding.rule, Some(Rule::NameDecoration | Rule::NameStdcall | Rule::NameByteCount)), "{report}");
}

#[rstest]
#[case::not_toml("name = ", "line 1")]
#[case::unknown_key("name = 'a'\nextends = 'gcc'\nflag = ''", "unknown field `flag`")]
#[case::missing_key("name = 'a'\ndialect = 'gnu'\nprograms = ['gcc']", "missing field `library`")]
#[case::no_name("extends = 'gcc'", "missing field `name`")]
#[case::built_in_name("name = 'gcc'\nextends = 'gcc'", "a name of its own")]
#[case::unknown_parent("name = 'a'\nextends = 'tcc'", "must name a built-in toolchain")]
#[case::unknown_feature("name = 'a'\nextends = 'gcc'\nlacks = 'floats'", "`floats` is not a feature")]
#[case::no_convention("name = 'a'\nextends = 'gcc'\nfeatures = 'float'", "has no convention")]
#[case::open_quote("name = 'a'\nextends = 'gcc'\nflags = '\"-O'", "missing closing quote")]
#[case::generator_alone("name = 'a'\nextends = 'gcc'\ngenerator = 'true'", "go together")]
#[case::missing_generator("name = 'a'\nextends = 'gcc'\ngenerator = './absent'\nsource = 'a.c'", "./absent")]
#[case::missing_program("name = 'a'\nextends = 'gcc'\nprograms = ['./absent']", "cannot serve as a")]
#[case::no_library("name = 'a'\nextends = 'gcc'\nlibrary = '-fsyntax-only -o {library}'", "cannot be read")]
#[case::misspelt_library("name = 'a'\nextends = 'gcc'\nlibrary = '-o {libary}'", "must hold `{library}`")]
#[case::another_machine(
    "name = 'a'\ndialect = 'sysv'\nprograms = ['gcc']\nlibrary = '-shared -fPIC -w -o {library}'\nfeatures = 'cdecl'",
    "not for 32-bit x86"
)]
fn a_file_that_cannot_be_used_gives_no_verdict(sandbox: Sandbox, #[case] text: &str, #[case] cause: &str) {
    sandbox.write("bad.toml", text);
    sandbox.run("run --cc bad.toml --cases 5").refuses(cause);
}

#[rstest]
fn an_endless_file_is_refused(sandbox: Sandbox) {
    std::os::unix::fs::symlink("/dev/zero", sandbox.path("zero.toml")).unwrap();
    sandbox.run("run --cc zero.toml").refuses("the limit is 1 MiB");
}
