//! Broken FFIs, run through the ordinary suite with its default settings.

use std::num::NonZeroUsize;
use std::sync::atomic::Ordering::Relaxed;

use callconv_abi::{Check, Dialect};
use callconv_engine::wire::{Adapter, Job, Reply};

use super::{Drill, Selftest, Task};
use crate::worker::{Answer, Launcher};
use crate::{Control, Error, Finding, Options, Subject, Suite};

/// Two faults with the same convention, direction and check.
const TWO_FAULTS: &str = "callback-pops-half-a-slot-for-a-short,callback-pops-4-more-for-a-double";

pub(super) fn tasks<'a>(suite: &'a Suite<'a>, drifting: &Launcher) -> Result<Vec<(String, Task<'a>)>, Error> {
    let Answer::Reply(Reply::Sabotages(sabotages)) =
        suite.start_core()?.ask(Job::ListSabotages, suite.options.patience)?
    else {
        return Err(Error::Usage("the worker did not list its faults".into()));
    };
    let on_core = |sabotage: &str| Subject::Ffi {
        launcher: suite.launcher.clone(),
        adapter: Adapter::Core,
        sabotage: Some(sabotage.into()),
    };
    let task = |name: &str, subject: Subject, dialect: Dialect, checks: Vec<Check>| -> (String, Task<'a>) {
        let own_name = name.to_owned();
        (format!("ffi {name}"), Box::new(move || run(suite, &own_name, subject.clone(), dialect, &checks)))
    };
    let program = Subject::Ffi { launcher: drifting.clone(), adapter: Adapter::Host, sabotage: None };
    let any_dialect = callconv_fixtures::dialects().last().unwrap_or(Dialect::Msvc);
    let mut tasks: Vec<_> =
        sabotages.iter().map(|it| task(&it.name, on_core(&it.name), it.dialect, it.checks.clone())).collect();
    tasks.push(task("program-whose-esp-drifts", program, any_dialect, vec![Check::Stack]));
    tasks.push(task("two-faults-in-one-convention", on_core(TWO_FAULTS), any_dialect, vec![Check::Stack]));
    Ok(tasks)
}

/// An FFI with one fault is stopped at its first finding. One with more runs to the end, and must get just so many.
fn run(outer: &Suite<'_>, name: &str, subject: Subject, dialect: Dialect, checks: &[Check]) -> Result<Selftest, Error> {
    if callconv_fixtures::compiler(dialect).is_none() {
        return Ok(Selftest {
            not_run: vec![format!("{name}: it needs the {dialect} fixtures")],
            ..Selftest::default()
        });
    }
    outer.control.check()?;
    let defaults = Options::default();
    let faults = match &subject {
        Subject::Ffi { sabotage: Some(names), .. } => names.split(',').count(),
        _ => 1,
    };
    let most_findings = if faults == 1 { 1 } else { defaults.most_findings };
    let options = Options {
        seed: outer.options.seed,
        jobs: NonZeroUsize::MIN,
        rules: Some(dialect.into()),
        most_findings,
        ..defaults
    };
    let control = Control::default();
    let report = Suite { subject, options, control: &control, ..outer.clone() }.run()?;
    let is_right = |finding: &Finding| checks.contains(&finding.check) && finding.when.is_some();
    let titles: Vec<String> = report.findings.iter().map(|finding| finding.title()).collect();
    let drill = Drill {
        kind: "ffi",
        name: name.to_owned(),
        caught: report.findings.len() == faults && report.findings.iter().all(is_right),
        diagnosis: if titles.is_empty() { "nothing was noticed".into() } else { titles.join("; ") },
        survived: Some(control.first_finding_at.load(Relaxed)).filter(|_| !report.conforms()).or(Some(report.cases)),
    };
    Ok(drill.into())
}
