//! Tries single cases, for shrinking and for experiments.

use std::time::Duration;

use callconv_abi::{Check, Fault};
use callconv_cases::Case;
use callconv_engine::wire::Verdict;

use crate::Error;
use crate::runner::{Kind, Partner, Runner, Session};

/// How many cases are compiled at once while looking for the first that fails.
const PAGE: usize = 40;

/// A runner, with the settings that every trial of a run has in common.
#[derive(Clone, Copy)]
pub(crate) struct Tester<'a> {
    pub(crate) runner: &'a dyn Runner,
    pub(crate) timeout: Duration,
    /// Whether declining a case fails the capability check. It does in a gate, where each decline must be known.
    pub(crate) declines_fail: bool,
}

impl<'a> Tester<'a> {
    pub(crate) fn trials(self, partner: Partner) -> Trials<'a> {
        let session = self.runner.session(&partner);
        Trials { tester: self, session, partner, victim: None, are_strict: false, expect_hangs: false }
    }

    /// Long enough for nearly any call, where many are expected to hang. A case that outlasts it is not yet a hang.
    pub(crate) fn short_timeout(self) -> Duration {
        self.timeout / if self.runner.kind() == Kind::Program { 20 } else { 80 }
    }
}

pub(crate) struct Trials<'a> {
    pub(super) tester: Tester<'a>,
    session: Box<dyn Session + 'a>,
    pub(crate) partner: Partner,
    victim: Option<Victim>,
    /// Whether every case gets a new worker and the full timeout.
    pub(super) are_strict: bool,
    pub(super) expect_hangs: bool,
}

/// A case that is run after each other, which does damage if this one then fails a check that it passes alone.
struct Victim {
    case: Case,
    alone: Verdict,
}

impl Trials<'_> {
    pub(crate) fn with_victim(mut self, victim: Option<&Case>) -> Result<Self, Error> {
        if let Some(case) = victim.cloned() {
            self.victim = Some(Victim { alone: self.session.run(&case, None, self.tester.timeout)?, case });
        }
        Ok(self)
    }

    pub(super) fn victim(&self) -> Option<&Case> {
        self.victim.as_ref().map(|victim| &victim.case)
    }

    /// Tries a case in a new worker, with the full timeout.
    pub(crate) fn try_alone(&mut self, case: &Case) -> Result<Verdict, Error> {
        let were_strict = std::mem::replace(&mut self.are_strict, true);
        let verdict = self.try_one(case);
        self.are_strict = were_strict;
        verdict
    }

    pub(crate) fn try_one(&mut self, case: &Case) -> Result<Verdict, Error> {
        Ok(self.try_all(std::slice::from_ref(case))?.remove(0))
    }

    pub(crate) fn try_all(&mut self, cases: &[Case]) -> Result<Vec<Verdict>, Error> {
        self.try_until(cases, |_, _| false)
    }

    /// The first of `cases` whose verdict is wanted.
    pub(crate) fn find(
        &mut self,
        cases: &[Case],
        is_wanted: impl Fn(&Case, &Verdict) -> bool,
    ) -> Result<Option<(Case, Verdict)>, Error> {
        for page in cases.chunks(PAGE) {
            let last = page.iter().zip(self.try_until(page, &is_wanted)?).next_back();
            if let Some((case, verdict)) = last.filter(|(case, verdict)| is_wanted(case, verdict)) {
                return Ok(Some((case.clone(), verdict)));
            }
        }
        Ok(None)
    }

    /// The verdicts up to the first for which `is_last` holds.
    fn try_until(&mut self, cases: &[Case], is_last: impl Fn(&Case, &Verdict) -> bool) -> Result<Vec<Verdict>, Error> {
        if !cases.is_empty() {
            self.session.load(cases)?;
        }
        let mut verdicts = Vec::new();
        for (position, case) in cases.iter().enumerate() {
            verdicts.push(self.judge(case, position)?);
            if is_last(case, &verdicts[position]) {
                break;
            }
        }
        Ok(verdicts)
    }

    fn judge(&mut self, case: &Case, position: usize) -> Result<Verdict, Error> {
        if self.are_strict || self.victim.is_some() {
            self.session.replace_worker();
        }
        let timeout =
            if self.expect_hangs && !self.are_strict { self.tester.short_timeout() } else { self.tester.timeout };
        let verdict = match self.session.run(case, Some(position), timeout)? {
            Verdict::Declined(reason) if self.tester.declines_fail => {
                let observed = format!("it declined: {reason}");
                return Ok(Fault::new(Check::Capability, "the FFI must take the case", observed).into());
            }
            verdict => verdict,
        };
        let Some(victim) = self.victim.as_ref().filter(|_| !verdict.ends_worker()) else { return Ok(verdict) };
        let afterwards = self.session.run(&victim.case, None, timeout)?;
        let harm = afterwards.failures().iter().find(|failure| victim.alone.failure(failure.fault.check).is_none());
        let Some(fault) = harm.map(|failure| &failure.fault) else { return Ok(verdict) };
        let observed = format!("`{}` then fails its {} check: {fault}", victim.case.signature.prototype(), fault.check);
        let damage = Fault::new(Check::Damage, "later calls must work as before", observed);
        Ok(Verdict::Failed([damage.into()].into_iter().chain(verdict.failures().iter().cloned()).collect()))
    }
}
