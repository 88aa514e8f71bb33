//! Broken FFIs, run through the ordinary suite with its default settings.

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::Relaxed;

use callconv_abi::{Check, Dialect, Rule, RuleSet};
use callconv_compile::Compiler;
use callconv_protocol::{Adapter, Job, Reply};
use callconv_suite::worker::{Launcher, Response};
use callconv_suite::{Control, Error, Finding, Options, Subject, Suite};

use super::{Injected, Part, Selftest};
use crate::{SabotageInfo, Task};

/// Two faults with the same convention, direction and check.
const TWO_FAULTS: &str = "callback-pops-half-a-slot-for-a-short,callback-pops-4-more-for-a-double";

/// Such a run has no finding to end it.
const CASES_FOR_A_DISPUTE: u64 = 2500;

pub(super) fn parts<'a>(suite: &'a Suite<'a>, drifting: &Launcher) -> Result<Vec<(String, Part<'a>)>, Error> {
    let Response::Reply(Reply::Task(sabotages)) =
        suite.start_core()?.ask::<_, Vec<SabotageInfo>>(Job::Task(Task::ListSabotages), suite.options.timeout)?
    else {
        return Err(Error::Usage("the worker did not list its faults".into()));
    };
    let on_core = |sabotage: &str| Subject::Ffi {
        launcher: suite.launcher.clone(),
        adapter: Adapter::Core,
        sabotage: Some(sabotage.into()),
    };
    let part = |fault: SabotageInfo, subject: Subject| -> (String, Part<'a>) {
        (format!("ffi {}", fault.name), Box::new(move || run(suite, &fault, subject.clone())))
    };
    let dialect =
        callconv_fixtures::dialects(suite.platform).last().expect("a platform is built with at least one dialect");
    let of_the_stack =
        |name: &str, rule| SabotageInfo { name: name.into(), dialect, checks: vec![Check::Stack], rule: Some(rule) };
    let broken: RuleSet = sabotages.iter().filter_map(|sabotage| sabotage.rule).collect();
    let mut parts: Vec<_> = sabotages.iter().map(|it| part(it.clone(), on_core(&it.name))).collect();
    let program = Subject::Ffi { launcher: drifting.clone(), adapter: Adapter::Host, sabotage: None };
    parts.push(part(of_the_stack("program-whose-esp-drifts", Rule::CleanupCdecl), program));
    parts.push(part(of_the_stack("two-faults-in-one-convention", Rule::StackWide), on_core(TWO_FAULTS)));
    let is_of_the_platform =
        |rule: &Rule| Dialect::all_on(suite.platform).any(|dialect| rule.ruling(dialect).is_some());
    for rule in (!broken).iter().filter(is_of_the_platform) {
        let diagnosis = "no deliberate fault breaks this rule".into();
        let fault = Injected {
            kind: "ffi",
            name: rule.to_string(),
            caught: false,
            diagnosis,
            rule: Some(rule),
            survived: None,
        };
        parts.push((format!("ffi {rule}"), Box::new(move || Ok(fault.clone().into()))));
    }
    Ok(parts)
}

/// An FFI with one fault is stopped at its first finding. One with more runs to the end, and must get just so many
/// causes. One that differs on a disputed rule must be shown, and must pass.
fn run(outer: &Suite<'_>, fault: &SabotageInfo, subject: Subject) -> Result<Selftest, Error> {
    let SabotageInfo { name, dialect, checks, rule } = fault.clone();
    let lack = match dialect.is_c() {
        true => callconv_fixtures::compiler(dialect).is_none().then(|| format!("it needs the {dialect} fixtures")),
        false => Compiler::reference(dialect).err().map(|error| error.to_string()),
    };
    if let Some(lack) = lack {
        return Ok(Selftest { not_run: vec![format!("{name}: {lack}")], ..Selftest::default() });
    }
    outer.control.check()?;
    let defaults = Options::default();
    let faults = match &subject {
        Subject::Ffi { sabotage: Some(names), .. } => names.split(',').count(),
        _ => 1,
    };
    let most_findings = if faults == 1 { 1 } else { defaults.most_findings };
    let is_disputed = rule.is_some_and(|rule| rule.is_disputed(dialect));
    let options = Options {
        seed: outer.options.seed,
        jobs: NonZeroUsize::MIN,
        rules: Some(dialect.into()),
        most_findings,
        cases: is_disputed.then_some(CASES_FOR_A_DISPUTE),
        ..defaults
    };
    let control = Control::default();
    let report = Suite { subject, options, control: &control, ..outer.clone() }.run()?;
    let is_right = |finding: &Finding| checks.contains(&finding.check) && finding.when.is_some();
    let named: Vec<Option<Rule>> = match is_disputed {
        true => report.disputed.iter().map(|disputed| Some(disputed.rule)).collect(),
        false => report.causes.iter().map(|cause| cause.rule).collect(),
    };
    let is_caught = named.len() == faults && named.contains(&rule) && report.conforms() == is_disputed;
    let title = |finding: &Finding| {
        format!("{}{}", finding.rule.map(|rule| format!("{rule}: ")).unwrap_or_default(), finding.title())
    };
    let disputes = report.disputed.iter().map(|disputed| format!("{}: disputed", disputed.rule));
    let titles: Vec<String> = report.findings.iter().map(title).chain(disputes).collect();
    let fault = Injected {
        kind: "ffi",
        name,
        caught: is_caught && report.findings.iter().all(is_right),
        diagnosis: if titles.is_empty() { "nothing was noticed".into() } else { titles.join("; ") },
        rule,
        survived: Some(control.first_finding_at.load(Relaxed)).filter(|_| !report.conforms()).or(Some(report.cases)),
    };
    Ok(fault.into())
}
