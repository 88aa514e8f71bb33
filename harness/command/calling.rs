//! `call` and `magic`: one call into a user's DLL, in a worker.

use std::path::Path;
use std::time::Duration;

use callconv_abi::{Fault, Platform};
use callconv_call::{CallReport, CallRequest, Error, Exercise, MagicReport, MagicRequest, Task};
use callconv_inspect::near_names;
use callconv_protocol::{Job, Reply};
use callconv_suite::report::count;
use callconv_suite::worker::Response;
use callconv_suite::{Direction, Finding, Options, Report, Rules, Subject, Suite};
use serde::de::DeserializeOwned;

use crate::Outcome;
use crate::arguments::{Call, Magic, TimeLimit};
use crate::installation::Installation;
use crate::libraries::{Format, platform_of, require_windows};
use crate::output::Printout;

/// A real function may do real work.
const TIMEOUT: Duration = Duration::from_secs(10);
const MAGIC_CASES: u32 = 500;

/// How a task ended.
enum Ending<T> {
    Returned(T),
    /// It ended or hung its worker.
    Died(Fault),
}

fn send<T: DeserializeOwned>(suite: &Suite<'_>, task: &Task, timeout: Duration) -> Outcome<Ending<T>> {
    let mut worker = suite.start_core()?;
    match worker.ask(Job::Task(task), timeout)? {
        Response::Reply(Reply::Task(outcome)) => Ok(Ending::Returned(outcome)),
        Response::Reply(_) => Err("the worker's answer was not to the task".into()),
        Response::Died { .. } if worker.was_killed() => Err("the worker was killed before the call returned".into()),
        Response::Died { fault, .. } => Ok(Ending::Died(fault)),
    }
}

fn send_alone<T: DeserializeOwned>(installation: &Installation, task: &Task, limit: &TimeLimit) -> Outcome<Ending<T>> {
    send(&installation.suite(Subject::Core, Options::default()), task, limit.timeout.unwrap_or(TIMEOUT))
}

/// Refuses what is no 32-bit library, and gives the names that it exports.
fn exports_of(format: &Format, path: &Path) -> Outcome<Vec<String>> {
    let binary = (format.read)(path)?;
    if binary.is_program {
        Err(format!("{} is a program, not a DLL", path.display()).into())
    } else {
        Ok(binary.exports)
    }
}

/// Adds what the file itself shows: a DLL that it needs, or the exports that resemble `wanted`.
fn with_advice(error: &Error, path: &Path, wanted: Option<&str>, exports: &[String]) -> String {
    let near = wanted
        .filter(|wanted| !exports.iter().any(|export| export == wanted))
        .map(|wanted| near_names(wanted, exports.iter().map(String::as_str)));
    let near = near.filter(|near| !near.is_empty()).map(|near| format!("the nearest exports are: {}", near.join(", ")));
    [Some(error.to_string()), (Format::of_file(path).missing_dependency)(path).or(near)]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn call(call: Call) -> Outcome<Printout> {
    let dialect =
        call.dialect.unwrap_or(Rules::default_on(platform_of(call.dll.as_ref()).unwrap_or_default()).dialects()[0]);
    let mut request = CallRequest::new(&call.dll, &call.prototype, call.arguments, dialect)?;
    call.export.into_iter().for_each(|export| request.set_export(export));
    let (installation, format) = (Installation::prepare(dialect.platform())?, Format::of(dialect.platform()));
    let path = (format.locate)(&call.dll);
    let exports = exports_of(&format, &path)?;
    request.set_dll((format.for_worker)(&path));
    let report: CallReport = match send_alone(&installation, &Task::Call(request.clone()), &call.time_limit)? {
        Ending::Returned(Ok(report)) => report,
        Ending::Returned(Err(error @ Error::Unavailable(_))) => {
            return Err(with_advice(&error, &path, Some(request.export()), &exports).into());
        }
        Ending::Returned(Err(error)) => return Err(error.into()),
        Ending::Died(fault) => request.ended_by(fault),
    };
    let has_findings = !report.findings.is_empty();
    Ok(Printout::new(report, has_findings))
}

pub fn magic(magic: &Magic) -> Outcome<Printout> {
    let mut request = MagicRequest::new(&magic.expression)?;
    require_windows("magic", request.dll().trim_end_matches(".dll").as_ref())?;
    let (installation, format) = (Installation::prepare(Platform::Windows)?, Format::of(Platform::Windows));
    let path = (format.locate)(request.dll());
    let exports = exports_of(&format, &path).map_err(|cause| request.load_error(cause.to_string()))?;
    request.set_dll((format.for_worker)(&path));
    let report: MagicReport = match send_alone(&installation, &Task::Magic(request.clone()), &magic.time_limit)? {
        Ending::Returned(Ok(report)) => report,
        Ending::Returned(Err(error)) => {
            let wanted = if let Error::NotFound { function, .. } = &error { Some(function.as_str()) } else { None };
            return Err(with_advice(&error, &path, wanted, &exports).into());
        }
        Ending::Died(fault) => request.ended_by(fault),
    };
    let has_findings = !report.findings.is_empty();
    Ok(Printout::new(report, has_findings))
}

/// Binds the mock Magic DLL, drives every form with random values, and adds what came of it to the report.
pub fn exercise_magic(suite: &Suite<'_>, report: &mut Report) -> Outcome<()> {
    if suite.platform != Platform::Windows {
        return Ok(());
    }
    let task = Task::Exercise { seed: suite.options.seed, cases: MAGIC_CASES };
    // A worker that was killed from outside says nothing about the mocks, so a death must recur.
    let exercise = || send::<Exercise>(suite, &task, TIMEOUT);
    let outcome = match exercise() {
        Ok(returned @ Ending::Returned(_)) => returned,
        _ => exercise()?,
    };
    let faults: Vec<(Fault, String)> = match outcome {
        Ending::Returned(Exercise { calls, findings }) => {
            report.calls += calls;
            report.notes.push(format!("{} went through Magic's forms to the mock DLLs", count(calls, "call")));
            findings.into_iter().map(|it| (Fault::new(it.check, it.expected, it.observed), it.prototype)).collect()
        }
        Ending::Died(fault) => vec![(fault, String::new())],
    };
    for (fault, prototype) in faults {
        let mut finding = Finding::without_witness(Direction::Call, fault);
        finding.prototype = prototype;
        report.add_finding(finding);
    }
    Ok(())
}
