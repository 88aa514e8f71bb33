//! One worker process, from the outside.

use std::io::{Read, Write};
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel, sync_channel};
use std::time::Duration;

use callconv_abi::{Check, Fault};
use callconv_cases::Abilities;
use callconv_findings::{Verdict, printable};
pub use callconv_host::Launcher;
use callconv_host::{Offer, Output, Pipe, Process, Reader, Writer, allocate};
use callconv_protocol::{
    DONE_VARIABLE, Death, Job, REQUESTS_VARIABLE, Reply, Request, SHARED_FILE_VARIABLE, Setup, SharedFile,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::{NamedTempFile, TempPath};

use crate::{Control, Error};

/// How often a silent worker is looked at.
const POLL: Duration = Duration::from_millis(20);
/// A runtime may be slow to start. The wait is counted in polls, so a suspended machine uses none of it.
const START_POLLS: u32 = 1000;
/// A worker whose watchdog is silent for this long has lost it, as one does that hangs on its way out.
const SILENT_POLLS: u32 = 250;
/// A case that has its worker killed more often than this brings it about, as by using up the memory.
const MOST_RESTARTS: u32 = 2;

/// How a job ended.
#[derive(Debug)]
pub enum Response<T = ()> {
    /// The worker replied.
    Reply(Reply<T>),
    /// It died.
    Died {
        /// How.
        fault: Fault,
        /// What it had drafted by then.
        draft: Option<Reply<T>>,
    },
}

/// How a job that ends in a verdict went.
#[derive(Debug)]
pub struct Judged {
    /// The verdict.
    pub verdict: Verdict,
    /// Whether the worker lived through it.
    pub survived: bool,
}

/// A running worker. It is killed when this is dropped.
#[derive(Debug)]
pub struct Worker<'a> {
    launcher: Launcher,
    setup: Setup,
    /// When this closes the worker ends, even one that a launcher started as a further process.
    requests: Sender<String>,
    process: Process,
    pub(crate) shared: SharedFile,
    /// Gets a message when the worker has answered.
    done: Receiver<()>,
    output: Output,
    control: &'a Control,
    /// What its FFI supports.
    pub abilities: Abilities,
    /// The worker's ends of the pipes, until it has them.
    offers: Vec<Offer>,
    shared_path: Option<TempPath>,
}

/// A worker that has not yet been given a case.
#[derive(Debug)]
pub(crate) enum Starting<'a> {
    /// It has yet to say what it supports.
    Launched(Worker<'a>),
    Ready(Worker<'a>),
}

impl<'a> Starting<'a> {
    pub(crate) fn launch(launcher: &Launcher, setup: Setup, control: &'a Control) -> Result<Self, Error> {
        Worker::launch(launcher, setup, control).map(Self::Launched)
    }

    /// Waits until it is set up.
    pub(crate) fn ready(self) -> Result<Worker<'a>, Error> {
        let mut worker = match self {
            Self::Ready(worker) => return Ok(worker),
            Self::Launched(worker) => worker,
        };
        // Something else may kill a worker just as it starts; an adapter that cannot start fails every time.
        let mut printed_before = Vec::new();
        for restarts in 0.. {
            match worker.await_answer::<()>(Some(START_POLLS))? {
                Response::Reply(Reply::Ready(abilities)) => {
                    worker.abilities = abilities;
                    break;
                }
                Response::Reply(other) => return Err(worker.unexpected(&other)),
                Response::Died { fault, .. } if restarts == MOST_RESTARTS => {
                    let mut reason = format!("{} before it said what it supports", fault.observed);
                    if !printed_before.is_empty() && printed_before != worker.printed() {
                        reason += &format!(
                            "\nWith another kind of standard output, it printed:\n{}",
                            printed_before.join("\n")
                        );
                    }
                    return Err(worker.unusable(reason));
                }
                Response::Died { .. } => {
                    if !worker.was_killed() {
                        printed_before = worker.printed();
                        worker.launcher.prints_to_a_pipe.store(!worker.output.is_piped, Relaxed);
                    }
                    worker = Worker::launch(&worker.launcher, worker.setup.clone(), worker.control)?;
                }
            }
        }
        // Unix lets a mapped file go at once, so none is left if this process is killed.
        worker.shared_path.take_if(|_| cfg!(unix));
        worker.offers.clear();
        Ok(worker)
    }
}

impl<'a> Worker<'a> {
    fn launch(launcher: &Launcher, setup: Setup, control: &'a Control) -> Result<Self, Error> {
        let mut worker = Self::spawn(launcher, setup.clone(), control)?;
        worker.send::<()>(Job::Start(setup), Duration::ZERO)?;
        Ok(worker)
    }

    fn spawn(launcher: &Launcher, setup: Setup, control: &'a Control) -> Result<Self, Error> {
        let folder = std::env::temp_dir();
        let file = NamedTempFile::with_prefix("callconv-shared-").map_err(Error::io("write in", &folder))?;
        allocate(file.as_file(), SharedFile::BYTES).map_err(Error::io("write in", &folder))?;
        let shared = SharedFile::map(file.as_file()).map_err(Error::io("map", file.path()))?;

        let (output, [stdout, stderr]) =
            Output::new(launcher.prints_to_a_pipe.load(Relaxed)).map_err(Error::io("write in", &folder))?;
        let (request_pipe, request_offer) =
            Pipe::new().map_err(Error::io("write in", &folder))?.offer_reader(launcher.layer);
        let (done_pipe, done_offer) = Pipe::new().map_err(Error::io("write in", &folder))?.offer_writer(launcher.layer);

        let mut command = launcher.command();
        command.env(SHARED_FILE_VARIABLE, launcher.layer.path(file.path())).env("RUST_BACKTRACE", "0");
        command.env(REQUESTS_VARIABLE, &request_offer.address).env(DONE_VARIABLE, &done_offer.address);
        command.stdin(Stdio::null()).stdout(stdout).stderr(stderr);
        let process = Process::start(&mut command).map_err(Error::io("start", &launcher.program))?;
        Ok(Self {
            launcher: launcher.clone(),
            setup,
            requests: write_in_background(request_pipe),
            process,
            shared,
            done: listen_in_background(done_pipe),
            output,
            control,
            abilities: Abilities::default(),
            offers: vec![request_offer, done_offer],
            shared_path: Some(file.into_temp_path()),
        })
    }

    /// Gives the worker a job, and waits for its end. Each step of it may take `timeout`.
    pub fn ask<T: Serialize, U: DeserializeOwned>(
        &mut self,
        job: Job<T>,
        timeout: Duration,
    ) -> Result<Response<U>, Error> {
        self.send(job, timeout)?;
        self.await_answer(None)
    }

    /// Like [`Self::ask`], but if something outside kills the worker, a new one does the job again.
    pub(crate) fn ask_until_not_killed<T: Serialize + Clone>(
        &mut self,
        job: Job<T>,
        timeout: Duration,
    ) -> Result<Response, Error> {
        let mut answer = self.ask(job.clone(), timeout)?;
        for _ in 0..MOST_RESTARTS {
            if matches!(answer, Response::Died { .. }) && self.was_killed() {
                self.control.killed_workers.fetch_add(1, Relaxed);
                *self = Starting::launch(&self.launcher, self.setup.clone(), self.control)?.ready()?;
                answer = self.ask(job.clone(), timeout)?;
            }
        }
        Ok(answer)
    }

    /// Gives the worker a job that ends in a verdict.
    pub fn judge<T: Serialize + Clone>(&mut self, job: Job<T>, timeout: Duration) -> Result<Judged, Error> {
        let (mut verdict, died) = match self.ask_until_not_killed(job, timeout)? {
            Response::Reply(Reply::Verdict(verdict)) => (verdict, false),
            Response::Died { fault, draft: Some(Reply::Verdict(so_far)) } => {
                let death = (!so_far.ends_worker()).then(|| fault.into());
                (Verdict::Failed(so_far.failures().iter().cloned().chain(death).collect()), true)
            }
            Response::Died { fault, .. } => (fault.into(), true),
            Response::Reply(other) => return Err(self.unexpected(&other)),
        };
        if let Verdict::Failed(failures) = &mut verdict
            && let Some(fatal) = failures.iter_mut().find(|failure| failure.symptom().ends_worker())
        {
            fatal.hints.extend(self.shared.crash_site().map(|site| format!("it crashed {}", printable(&site))));
            fatal.hints.extend(self.printed().iter().map(|line| format!("it printed \"{line}\"")));
        }
        Ok(Judged { verdict, survived: !died })
    }

    pub(crate) fn unexpected(&self, reply: &Reply) -> Error {
        self.unusable(format!("it answered {reply:?}"))
    }

    /// Whether something outside ended it, which says nothing about the job in hand. Only Unix can tell.
    pub fn was_killed(&mut self) -> bool {
        self.shared.death().is_none() && self.process.was_killed()
    }

    fn send<T: Serialize>(&mut self, job: Job<T>, timeout: Duration) -> Result<(), Error> {
        self.shared.clear();
        if self.offers.is_empty() {
            self.output.forget();
        }
        let line = serde_json::to_string(&Request { job, timeout }).map_err(|error| Error::Usage(error.to_string()))?;
        // If the write fails the worker is dead, which shows when its answer is awaited.
        let _ = self.requests.send(line + "\n");
        Ok(())
    }

    /// With a number of `polls`, the wait ends after so many.
    fn await_answer<T: DeserializeOwned>(&mut self, mut polls: Option<u32>) -> Result<Response<T>, Error> {
        let (mut heartbeat, mut silent_polls) = (self.shared.heartbeat(), 0);
        loop {
            self.control.check()?;
            let status = self.process.status().map_err(Error::io("wait for", Path::new(&self.launcher.name)))?;
            match (self.shared.is_answered().then(|| self.shared.reply()).flatten(), status) {
                (Some(Reply::Unusable(reason)), _) => return Err(self.unusable(reason)),
                (Some(reply), _) => return Ok(Response::Reply(reply)),
                (None, None) if self.shared.death().is_none() => {}
                (None, status) => {
                    return Ok(Response::Died { fault: self.cause_of_death(status), draft: self.shared.reply() });
                }
            }
            match self.done.recv_timeout(POLL) {
                Ok(()) => continue,
                // The worker is ending, or the FFI has closed the pipe.
                Err(RecvTimeoutError::Disconnected) => {
                    let waited =
                        (0..40).take_while(|_| !self.shared.is_answered() && matches!(self.process.status(), Ok(None)));
                    waited.for_each(|_| std::thread::sleep(POLL / 40));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            let is_silent = std::mem::replace(&mut heartbeat, self.shared.heartbeat()) == heartbeat;
            silent_polls =
                if is_silent && polls.is_none() && !self.process.is_stopped() { silent_polls + 1 } else { 0 };
            if silent_polls == SILENT_POLLS {
                self.shared.set_death(Death::Hang);
            }
            polls = polls.map(|left| left - 1);
            if polls == Some(0) {
                let seconds = (POLL * START_POLLS).as_secs();
                return Err(self.unusable(format!(
                    "it did not say what it supports within {seconds} s; a runtime needs --ffi-arg SCRIPT"
                )));
            }
        }
    }

    fn cause_of_death(&self, status: Option<ExitStatus>) -> Fault {
        const IS_AN_EXCEPTION: u32 = 0xC000_0000;
        match (self.shared.death(), status.and_then(|status| status.code()).map(i32::cast_unsigned)) {
            (Some(Death::Hang), _) => Fault::new(Check::Hang, "the call must return", "it never did"),
            // Windows ends a process for an abort or a ruined stack without asking any handler.
            (Some(Death::Exception(code)), _) | (None, Some(code @ IS_AN_EXCEPTION..0xD000_0000)) => Fault::crash(code),
            (None, _) => {
                let status = status.map(|status| status.to_string()).unwrap_or_default();
                Fault::new(Check::Crash, "the call must return", format!("the process ended ({status})"))
            }
        }
    }

    fn printed(&self) -> Vec<String> {
        self.output.lines().iter().map(|line| printable(line)).collect()
    }

    fn unusable(&self, reason: String) -> Error {
        let (mut lines, output): (Vec<String>, _) = (reason.lines().map(printable).collect(), self.printed());
        lines.extend((!output.is_empty()).then(|| "It printed:".into()).into_iter().chain(output));
        Error::Adapter { subject: self.launcher.name.clone(), reason: lines.join("\n") }
    }
}

/// A write to a frozen worker would never end.
fn write_in_background(mut pipe: Writer) -> Sender<String> {
    let (sender, lines) = channel::<String>();
    std::thread::spawn(move || lines.iter().try_for_each(|line| pipe.write_all(line.as_bytes())));
    sender
}

fn listen_in_background(mut pipe: Reader) -> Receiver<()> {
    let (sender, done) = sync_channel(1);
    std::thread::spawn(move || {
        while let Ok(1..) = pipe.read(&mut [0; 64]) {
            let _ = sender.try_send(());
        }
    });
    done
}
