//! Tries single cases, for shrinking and for experiments.

use std::time::Duration;

use callconv_abi::Check;
use callconv_cases::Case;
use callconv_engine::wire::{Compiled, Failure, Job, Verdict};

use crate::batch::Compilers;
use crate::legs::PROGRAM_LIFETIME;
use crate::worker::Worker;
use crate::{Error, Suite};

/// How many cases are compiled at once while looking for the first that fails.
const PAGE: usize = 40;

/// The other end of the calls.
#[derive(Clone, Debug)]
pub(crate) enum Partner {
    Probe,
    Compilers(Compilers),
    /// One built-in recorder, where its compiler is not installed. Only its own signature can be tried.
    BuiltIn(Compiled, u64),
}

pub(crate) struct Lab<'a> {
    suite: &'a Suite<'a>,
    pub(super) partner: Partner,
    /// With this, a case fails if it passes itself and this one then fails in the same process.
    pub(super) victim: Option<Case>,
    /// Whether every case gets a new worker and the full patience.
    strict: bool,
    /// Whether a hang is what is being looked for, so that waiting long for each would be a waste.
    pub(super) hasty: bool,
    /// Whether the last case ended its worker.
    pub(super) died: bool,
    worker: Option<(Worker<'a>, u64)>,
}

impl<'a> Lab<'a> {
    pub(crate) fn new(suite: &'a Suite<'a>, partner: Partner) -> Self {
        Self { suite, partner, victim: None, strict: false, hasty: false, died: false, worker: None }
    }

    pub(super) fn be_strict(&mut self) {
        self.strict = true;
    }

    /// Tries a case in a new worker, with the full patience.
    pub(crate) fn try_alone(&mut self, case: &Case) -> Result<Verdict, Error> {
        let strict = std::mem::replace(&mut self.strict, true);
        let verdicts = self.try_all(std::slice::from_ref(case));
        self.strict = strict;
        Ok(verdicts?.remove(0))
    }

    pub(super) fn try_all(&mut self, cases: &[Case]) -> Result<Vec<Verdict>, Error> {
        self.try_until(cases, |_| false)
    }

    /// The first of `cases` that fails this check.
    pub(super) fn first_failing(&mut self, cases: &[Case], check: Check) -> Result<Option<(Case, Failure)>, Error> {
        let is_wanted = |verdict: &Verdict| verdict.failure().is_some_and(|failure| failure.fault.check == check);
        for page in cases.chunks(PAGE) {
            let mut verdicts = self.try_until(page, is_wanted)?;
            if let Some(Verdict::Failed(failure)) = verdicts.pop().filter(is_wanted) {
                return Ok(Some((page[verdicts.len()].clone(), *failure)));
            }
        }
        Ok(None)
    }

    /// The verdicts up to the first for which `is_last` holds.
    pub(super) fn try_until(
        &mut self,
        cases: &[Case],
        is_last: impl Fn(&Verdict) -> bool,
    ) -> Result<Vec<Verdict>, Error> {
        let batch = match &self.partner {
            Partner::Compilers(compilers) if !cases.is_empty() => Some(
                compilers
                    .build((0..).zip(cases.iter().map(|case| case.signature.clone())).collect(), self.suite.control)?,
            ),
            _ => None,
        };
        let mut verdicts = Vec::new();
        for (number, case) in (0..).zip(cases) {
            let compiled = match &self.partner {
                Partner::BuiltIn(compiled, number) => Some((compiled.clone(), *number)),
                _ => batch.as_ref().map(|batch| (batch.compiled.clone(), number)),
            };
            let verdict = match batch.as_ref().and_then(|batch| batch.rejected.get(&number)) {
                Some(fault) => fault.clone().into(),
                None => self.try_one(case, compiled)?,
            };
            let stop = is_last(&verdict);
            verdicts.push(verdict);
            if stop {
                break;
            }
        }
        Ok(verdicts)
    }

    fn try_one(&mut self, case: &Case, compiled: Option<(Compiled, u64)>) -> Result<Verdict, Error> {
        if self.strict || self.victim.is_some() {
            self.worker = None;
        }
        let verdict = self.judge(case, compiled)?;
        let Some(victim) = self.victim.clone().filter(|_| verdict == Verdict::Passed) else { return Ok(verdict) };
        Ok(match self.judge(&victim, None)?.failure() {
            None => Verdict::Passed,
            Some(failure) => {
                let observed = format!(
                    "`{}` then fails its {} check: {}",
                    victim.signature.prototype(),
                    failure.fault.check,
                    failure.fault
                );
                callconv_abi::Fault::new(Check::Damage, "later calls must work as before", observed).into()
            }
        })
    }

    fn judge(&mut self, case: &Case, compiled: Option<(Compiled, u64)>) -> Result<Verdict, Error> {
        let (mut worker, uses) = match self.worker.take() {
            Some(running) => running,
            None => (self.suite.start_worker()?, 0),
        };
        let (verdict, died) = worker.judge(Job::Try { case: case.clone(), compiled }, self.patience())?;
        self.died = died;
        let crashed = verdict.failure().is_some_and(|failure| failure.fault.check == Check::Crash);
        if !(died || crashed || uses >= PROGRAM_LIFETIME) {
            self.worker = Some((worker, uses + 1));
        }
        Ok(verdict)
    }

    fn patience(&self) -> Duration {
        let divisor = match (self.hasty && !self.strict, self.suite.is_program()) {
            (false, _) => 1,
            (true, true) => 20,
            (true, false) => 80,
        };
        self.suite.options.patience / divisor
    }
}
