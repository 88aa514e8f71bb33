//! What the project promises, at the default settings.

use callconv_abi::{Dialect, Platform, Rule, RuleSet};
use callconv_cases::Feature;
use callconv_suite::report::Conformance;
use rstest::rstest;

use crate::sandbox::{Sandbox, assert_runs_all_but_the_compilers_types, sandbox};

fn rules_of(dialects: impl Iterator<Item = Dialect> + Clone) -> RuleSet {
    RuleSet::all().iter().filter(|rule| dialects.clone().any(|dialect| dialect.has(*rule))).collect()
}

#[rstest]
#[cfg_attr(not(has_gcc_and_clang), ignore = "it needs fixtures by MinGW and by clang")]
fn the_default_run_passes_thousands_of_signatures_both_ways(sandbox: Sandbox) {
    let report = sandbox.json("run").exits(0).report();
    assert!(report.signatures >= 4000, "{report}");
    assert!(report.callback_calls >= 100_000 && report.calls - report.callback_calls >= 100_000, "{report}");
    assert_eq!(
        report.rules.iter().filter(|rule| rule.result == Conformance::Kept).count(),
        rules_of(Dialect::of_c_on(Platform::Windows)).len()
    );
}

#[rstest]
#[cfg_attr(not(has_gcc_and_clang), ignore = "it needs fixtures by MinGW and by clang")]
fn selftest_catches_everything(sandbox: Sandbox) {
    let document = sandbox.json("selftest").exits(0).document();
    let faults = document["faults"].as_array().unwrap();
    assert!(faults.iter().all(|fault| fault["caught"] == true));
    assert!(faults.iter().filter(|fault| fault["kind"] == "ffi").count() >= 30);
    let is_broken = |rule: Rule| faults.iter().any(|fault| fault["rule"] == rule.name());
    // Only `ci/setup` installs Free Pascal.
    let dialects = Dialect::all_on(Platform::Windows).filter(|dialect| dialect.is_c() || cfg!(unix));
    assert!(rules_of(dialects).iter().all(is_broken));
}

#[rstest]
#[cfg_attr(not(has_gcc_and_clang), ignore = "it needs fixtures by MinGW and by clang")]
fn the_core_conforms_through_the_c_header(sandbox: Sandbox, #[values("gnu", "msvc")] dialect: &str) {
    sandbox.run("fixtures .").exits(0);
    let report = sandbox.json(&format!("run --ffi callconv_core.dll --dialect {dialect}")).exits(0).report();
    assert_eq!(report.matrix.len(), 3, "{report}");
    assert_runs_all_but_the_compilers_types(&report);
    for rule in &report.rules {
        let is_in_reach = Feature::of_signature(&rule.name.example_signature()).is_disjoint(Feature::OF_COMPILERS);
        assert_eq!(rule.result == Conformance::Kept, is_in_reach, "{}\n{report}", rule.name);
    }
}

#[rstest]
fn the_default_run_passes_with_whatever_compilers_there_are(sandbox: Sandbox) {
    assert!(sandbox.json("run").exits(0).report().signatures >= 1700);
}
