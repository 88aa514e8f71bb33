//! The matrix of declared against actual convention, on compiled callees.

use callconv_abi::{Convention, Dialect};
use callconv_cases::{Case, Direction, fixtures};
use callconv_findings::Verdict;
use callconv_fixtures::mismatch_signatures;
use callconv_protocol::Job;
use callconv_suite::worker::Judged;
use callconv_suite::{Error, Suite};

use super::{Injected, Selftest};
use crate::Task;

pub(super) fn run(suite: &Suite<'_>, dialect: Dialect) -> Result<Selftest, Error> {
    let (mut selftest, mut worker) = (Selftest::default(), suite.start_core()?);
    let dll = suite.launcher.layer.path(&suite.fixtures.join(fixtures::library("mismatch", dialect)));
    for (number, signature) in mismatch_signatures(dialect) {
        let (actual, case) = (signature.convention, Case::plain(dialect, Direction::Call, signature.clone()));
        let is_possible = |declared: &Convention| {
            *declared != actual && signature.with_convention(*declared).unpromised(dialect).is_none()
        };
        for declared in Convention::ALL.into_iter().filter(is_possible) {
            let name = format!("{dialect} {} declared {declared}", signature.prototype());
            let job = Job::Task(Task::CallAs { declared, case: case.clone(), dll: dll.clone(), number });
            let Judged { verdict, survived } = worker.judge(job, suite.options.timeout)?;
            if !survived {
                worker = suite.start_core()?;
            }
            let is_same = signature.place(dialect) == signature.with_convention(declared).place(dialect);
            match verdict {
                Verdict::Passed if is_same => selftest.indistinguishable.push(name),
                Verdict::NotRun(reason) => selftest.not_run.push(format!("{name}: {reason}")),
                verdict => {
                    let diagnosis = verdict
                        .failures()
                        .first()
                        .map_or("nothing was noticed".into(), |failure| failure.fault.observed.clone());
                    let caught = !is_same
                        && diagnosis.split_once("looks like").is_some_and(|(_, names)| names.contains(actual.name()));
                    selftest.faults.push(Injected {
                        kind: "mismatch",
                        name,
                        caught,
                        diagnosis,
                        rule: None,
                        survived: None,
                    });
                }
            }
        }
    }
    Ok(selftest)
}
