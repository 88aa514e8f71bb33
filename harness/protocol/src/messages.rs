//! The messages between the suite and a worker.

use std::ops::Range;
use std::time::Duration;

use callconv_abi::{Answers, Check};
use callconv_cases::{Abilities, Case, Condition};
use callconv_findings::{Reason, Verdict};
use serde::{Deserialize, Serialize};

use crate::Sequence;

/// The environment variable that makes a process a worker. It holds the path of its [shared file](crate::SharedFile).
pub const SHARED_FILE_VARIABLE: &str = "CALLCONV_SHARED_FILE";

/// The variable with the address of the pipe on which a worker gets its requests.
pub const REQUESTS_VARIABLE: &str = "CALLCONV_REQUESTS";

/// The variable with the address of the pipe on which a worker tells that its answer is in the shared file.
pub const DONE_VARIABLE: &str = "CALLCONV_DONE";

/// What the thunk core calls itself.
pub const CORE: &str = "the thunk core";

/// What a worker is to test.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Adapter {
    /// The thunk core.
    Core,
    /// The DLL or shared object at this path, which exports the C header's functions.
    Dll(String),
    /// Whatever started the worker: a program that speaks the protocol, or a test with its own trait object.
    Host,
}

/// How to set a worker up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    /// What it tests.
    pub adapter: Adapter,
    /// A deliberate fault to lay on top of that.
    pub sabotage: Option<String>,
    /// The folder of the fixture DLLs.
    pub fixtures: String,
}

/// The compiled functions to try a case against, in place of the probe.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compiled {
    /// A DLL of recorders.
    pub dll: String,
    /// With another compiler's DLL here, the first one's callers call this one's callees, and no FFI takes part.
    pub callees: Option<String>,
}

/// A job for a worker.
///
/// The probe follows a job's `answers` in place of the dialect's own. Compiled code cannot, so a case that they
/// change is not run against it. But where the thunk core meets compiled code, it is the core that follows them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Job<T = ()> {
    /// Always the first. Answered by [`Reply::Ready`].
    Start(Setup),
    /// Runs the cases with these numbers, except those that meet one of `avoid`, and writes each outcome in the
    /// shared file. Answered by [`Reply::Reasons`].
    Explore {
        sequence: Sequence,
        numbers: Vec<Range<u64>>,
        /// Each from the signature with this number on.
        compiled: Vec<(u64, Compiled)>,
        avoid: Vec<Condition>,
        stop: Stop,
        answers: Answers,
    },
    /// Runs the cases against the probe, so many `times` over. They may fail the `tolerated` checks.
    /// Answered by [`Reply::Repeated`].
    Repeat { cases: Vec<Case>, times: u64, tolerated: Vec<Check>, answers: Answers },
    /// Runs one case, against the probe or against recorder number `compiled.1`. Answered by [`Reply::Verdict`].
    Try { case: Case, compiled: Option<(Compiled, u64)>, answers: Answers },
    /// Work that is no part of a run, and that only some workers understand.
    Task(T),
}

/// After which case an exploration ends early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stop {
    /// One that crashes. It may have left a lock held, so what follows would say nothing.
    AtCrash,
    /// One that fails at all.
    AtFailure,
    /// One that fails or is declined.
    AtFailureOrDecline,
}

/// How [`Job::Repeat`] went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Repeated {
    /// They all ran to the end, and the process now holds this much memory.
    Done { committed_bytes: u64 },
    /// The case at this position did not pass. The position is lost if the process died.
    Stopped { position: Option<usize>, verdict: Verdict },
}

/// A job, and how much processor time one step of it may be offered before it counts as hung.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the comment covers the fields")]
pub struct Request<T> {
    pub job: Job<T>,
    pub timeout: Duration,
}

/// A worker's answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Reply<T = ()> {
    /// It is set up.
    Ready(Abilities),
    /// The reasons for declining that the shared file's records refer to.
    Reasons(Vec<Reason>),
    /// How one case went.
    Verdict(Verdict),
    /// How the repeated cases went.
    Repeated(Repeated),
    /// The outcome of a [`Job::Task`].
    Task(T),
    /// The adapter or a fixture is unusable, for this reason. No verdict can be had.
    Unusable(String),
}
