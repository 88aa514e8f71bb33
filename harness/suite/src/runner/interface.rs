//! The traits through which cases are run, and what goes in and out of them.

use std::time::Duration;

use callconv_abi::{Answers, Check, Dialect};
use callconv_cases::{Case, Condition, Scope};
use callconv_findings::{Reason, Verdict};
use callconv_protocol::{Record, Repeated, Stop};

use super::batch::Compilers;
use super::partner::{Kind, Partner};
use super::phase::Phase;
use crate::Error;

/// Cases for one new worker to run in order.
pub(crate) struct Exploration<'a> {
    pub(crate) phase: &'a Phase,
    pub(crate) numbers: &'a [u64],
    /// A case that meets one of these is left out.
    pub(crate) avoid: &'a [Condition],
    pub(crate) stop: Stop,
    pub(crate) terms: Terms,
}

/// How cases are run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Terms {
    /// The processor time after which one counts as hung.
    pub(crate) timeout: Duration,
    /// What the other end of each call follows, in place of the dialect's own answers.
    pub(crate) answers: Answers,
}

/// What came of one explored case. If its worker died, that is its last symptom.
#[derive(Clone, Debug)]
pub(crate) struct Observation {
    pub(crate) number: u64,
    pub(crate) record: Record,
    /// Why it was declined or not run.
    pub(crate) reason: Option<Reason>,
    /// How its worker died, if it did.
    pub(crate) death: Option<String>,
}

impl Observation {
    pub(crate) fn new(number: u64, record: Record) -> Self {
        Self { number, record, reason: None, death: None }
    }

    pub(crate) fn ends_worker(&self) -> bool {
        self.record.symptoms.iter().any(|symptom| symptom.ends_worker())
    }
}

/// Runs cases on the implementation under test.
pub(crate) trait Runner: Sync {
    fn kind(&self) -> Kind;

    /// The phases in which the cases of these scopes are explored.
    fn phases(&self, scopes: &[Scope]) -> Result<Vec<Phase>, Error>;

    /// What came of the first of the cases, and of as many more as the worker got to.
    fn explore(&self, exploration: &Exploration<'_>) -> Result<Vec<Observation>, Error>;

    /// Gets ready for cases that will be explored soon, if there is anything to get ready. It changes no outcome.
    fn prepare(&self, _phase: &Phase, _numbers: &[u64]) {}

    /// A way to try single cases.
    fn session(&self, partner: &Partner) -> Box<dyn Session + '_>;

    /// The compilers that can build any case of this dialect, or why there are none.
    fn compilers(&self, dialect: Dialect) -> Result<Compilers, String>;

    /// Whether the thunk core could be tried against the compilers' code for each case.
    /// If it was and failed, the fault is callconv's, and that is an error.
    fn check_model(&self, partner: &Partner, cases: &[Case]) -> Result<Vec<bool>, Error>;
}

/// Tries single cases. They share a worker until it dies or is replaced.
pub(crate) trait Session {
    /// Gets the partner ready for these cases.
    fn load(&mut self, cases: &[Case]) -> Result<(), Error>;

    /// Runs the loaded case at `position`. With no position, it runs any case against the probe.
    fn run(&mut self, case: &Case, position: Option<usize>, terms: Terms) -> Result<Verdict, Error>;

    /// Runs the cases against the probe, `times` times over. They may fail the `tolerated` checks.
    fn repeat(&mut self, cases: &[Case], times: u64, tolerated: &[Check], terms: Terms) -> Result<Repeated, Error>;

    /// Whether the last case left its worker alive, as a crash under the guard does.
    fn has_worker(&self) -> bool;

    /// Gives the next case a new worker.
    fn replace_worker(&mut self);
}
