//! A worker's main loop.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use callconv_abi::Answers;
use callconv_cases::Case;
use callconv_findings::{Failure, Verdict};
use callconv_protocol::{
    Adapter, Compiled, DONE_VARIABLE, Job, REQUESTS_VARIABLE, Reply, Request, SHARED_FILE_VARIABLE, Setup, SharedFile,
};
use callconv_thunk::system::open_pipe;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::adapter::{Core, CoreUnder, LibraryFfi};
use crate::case::{Judge, Observer, Partner, Recorders, Unusable};
use crate::explore::{Limits, explore};
use crate::ffi::Ffi;
use crate::process::{self, give_up};
use crate::repeat::repeat;

/// Whether the suite started this process as a worker.
pub fn is_worker() -> bool {
    std::env::var_os(SHARED_FILE_VARIABLE).is_some()
}

/// What a worker can do beyond running cases.
pub trait Extension {
    /// What a [`Job::Task`] holds.
    type Task: DeserializeOwned + Send + 'static;
    /// What a [`Reply::Task`] holds.
    type Outcome: Serialize;

    /// Does a task. `fixtures` is their folder.
    fn perform(task: Self::Task, fixtures: &Path) -> Result<Reply<Self::Outcome>, Unusable>;

    /// The FFI with the deliberate faults that have these names.
    fn sabotage<'a>(ffi: &'a dyn Ffi, names: &str) -> Result<&'a dyn Ffi, Unusable>;
}

/// For a worker that only runs cases.
#[derive(Debug)]
pub struct NoExtension;

impl Extension for NoExtension {
    type Task = ();
    type Outcome = ();

    fn perform((): (), _: &Path) -> Result<Reply, Unusable> {
        Err(Unusable("this worker only runs cases".into()))
    }

    fn sabotage<'a>(_: &'a dyn Ffi, _: &str) -> Result<&'a dyn Ffi, Unusable> {
        Err(Unusable("this worker has no deliberate faults".into()))
    }
}

/// Does the suite's jobs until it closes their pipe, and then ends the process.
/// `host` is the FFI that [`Adapter::Host`] stands for.
pub fn serve<E: Extension>(host: Result<&dyn Ffi, String>) -> ! {
    let Some((shared, request_pipe, mut done_pipe)) = connect() else {
        eprintln!("This is a part of callconv and does not run by itself. Use `callconv run`.");
        std::process::exit(2)
    };
    let shared: &'static SharedFile = Box::leak(Box::new(shared));
    process::start(shared);
    let mut judge = None;
    for Request { job, timeout } in requests(request_pipe) {
        process::set_timeout(timeout);
        let reply = match (job, &judge) {
            (Job::Start(setup), _) => {
                start::<E>(setup, host.clone()).map(|ready| Reply::Ready(judge.insert(ready).abilities.clone()))
            }
            (_, None) => Err(Unusable("the worker was not set up".into())),
            (Job::Task(task), Some(judge)) => E::perform(task, &judge.fixtures),
            (Job::Explore { sequence, numbers, compiled, avoid, stop, answers }, Some(judge)) => {
                let (numbers, limits) = (numbers.into_iter().flatten(), Limits { avoid: &avoid, stop });
                explore(judge, shared, &sequence, numbers, compiled, limits, answers).map(Reply::Reasons)
            }
            (Job::Repeat { cases, times, tolerated, answers }, Some(judge)) => {
                repeat(judge, &cases, times, &tolerated, answers).map(Reply::Repeated)
            }
            (Job::Try { case, compiled, answers }, Some(judge)) => {
                try_case(judge, shared, &case, compiled, answers).map(Reply::Verdict)
            }
        };
        process::set_timeout(Duration::ZERO);
        shared.answer(&reply.unwrap_or_else(|Unusable(reason)| Reply::Unusable(reason)));
        // The suite also looks at the shared file by itself, only later.
        let _ = done_pipe.write_all(b"\0");
    }
    process::die(None)
}

/// The shared file and the two pipes that the environment names.
fn connect() -> Option<(SharedFile, File, File)> {
    let file = File::options().read(true).write(true).open(std::env::var_os(SHARED_FILE_VARIABLE)?).ok()?;
    let requests = open_pipe(&std::env::var(REQUESTS_VARIABLE).ok()?, File::options().read(true))?;
    let done = open_pipe(&std::env::var(DONE_VARIABLE).ok()?, File::options().write(true))?;
    Some((SharedFile::map(&file).ok()?, requests, done))
}

/// Reads on a thread of its own, so that the worker ends with the suite even while a case hangs.
fn requests<T: DeserializeOwned + Send + 'static>(pipe: File) -> mpsc::Receiver<Request<T>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        for line in BufReader::new(pipe).lines().map_while(Result::ok) {
            let request =
                serde_json::from_str(&line).unwrap_or_else(|error| give_up(format!("a request was garbled: {error}")));
            let _ = sender.send(request);
        }
        process::die(None)
    });
    receiver
}

fn start<E: Extension>(setup: Setup, host: Result<&dyn Ffi, String>) -> Result<Judge<'_>, Unusable> {
    let mut ffi: &dyn Ffi = match &setup.adapter {
        Adapter::Core => &Core,
        Adapter::Dll(path) => Box::leak(Box::new(LibraryFfi::open(path).map_err(Unusable)?)),
        Adapter::Host => host.map_err(Unusable)?,
    };
    if let Some(names) = &setup.sabotage {
        ffi = E::sabotage(ffi, names)?;
    }
    let is_the_core = setup.adapter == Adapter::Core && setup.sabotage.is_none();
    Judge::new(ffi, is_the_core, setup.fixtures.into())
}

fn try_case(
    judge: &Judge<'_>,
    shared: &SharedFile,
    case: &Case,
    compiled: Option<(Compiled, u64)>,
    answers: Answers,
) -> Result<Verdict, Unusable> {
    let on_failure = |failures: &[Failure]| shared.draft::<()>(&Reply::Verdict(Verdict::Failed(failures.to_vec())));
    let observer = Observer::new(true, &on_failure);
    match compiled {
        Some((compiled, number)) if judge.is_the_core && !answers.is_empty() => {
            let core = CoreUnder(answers);
            let judge = Judge::new(&core, true, judge.fixtures.clone())?;
            judge.run_compiled(case, (&Recorders::open(&compiled)?, number), answers, &observer)
        }
        Some((compiled, number)) => {
            judge.run_compiled(case, (&Recorders::open(&compiled)?, number), answers, &observer)
        }
        None => judge.run(case, Partner::probe(answers), &observer),
    }
}
