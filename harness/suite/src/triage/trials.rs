//! Tries single cases, for shrinking and for experiments.

use std::time::Duration;

use callconv_abi::{Answers, Check, Fault};
use callconv_cases::Case;
use callconv_findings::Verdict;

use super::leaps::many_steps_at_once;
use crate::Error;
use crate::runner::{Kind, Partner, Runner, Session, Terms};

/// How many cases are compiled at once while looking for the first that fails. So many take about as long as starting a
/// compiler and a linker does.
const PAGE: usize = 48;

/// A runner, with the settings that every trial of a run has in common.
#[derive(Clone, Copy)]
pub(crate) struct Tester<'a> {
    pub(crate) runner: &'a dyn Runner,
    pub(crate) timeout: Duration,
    /// Whether declining a case fails the capability check. It does in a gate, where each decline must be known.
    pub(crate) declines_fail: bool,
    /// The FFI's own answers to disputed rules, which the probe takes over.
    pub(crate) answers: Answers,
}

impl<'a> Tester<'a> {
    pub(crate) fn trials(self, partner: Partner) -> Trials<'a> {
        let session = self.runner.session(&partner);
        Trials {
            tester: self,
            session,
            partner,
            answers: self.answers,
            suspected: Answers::empty(),
            victim: None,
            are_strict: false,
            expect_hangs: false,
            health_check: None,
        }
    }

    pub(crate) fn terms(self) -> Terms {
        Terms { timeout: self.timeout, answers: self.answers }
    }

    /// Long enough for nearly any call, where many are expected to hang. A case that outlasts it is not yet a hang.
    pub(crate) fn short_terms(self) -> Terms {
        Terms { timeout: self.timeout / if self.runner.kind() == Kind::Program { 20 } else { 80 }, ..self.terms() }
    }
}

pub(crate) struct Trials<'a> {
    pub(super) tester: Tester<'a>,
    session: Box<dyn Session + 'a>,
    pub(crate) partner: Partner,
    /// What the other end of each call follows.
    pub(super) answers: Answers,
    /// Other answers that the implementation is known to give, from which shrinking may guess.
    pub(super) suspected: Answers,
    victim: Option<Victim>,
    /// Whether every case gets a new worker and the full timeout.
    pub(super) are_strict: bool,
    pub(crate) expect_hangs: bool,
    /// Where many trials crash, a worker that has caught the crash is kept for as long as it still passes this case.
    health_check: Option<Case>,
}

/// A case that is run after each other, which does damage if this one then fails a check that it passes alone.
struct Victim {
    case: Case,
    alone: Verdict,
}

impl Trials<'_> {
    pub(crate) fn with_victim(mut self, victim: Option<&Case>) -> Result<Self, Error> {
        if let Some(case) = victim.cloned() {
            self.victim = Some(Victim { alone: self.session.run(&case, None, self.tester.terms())?, case });
            self.session.replace_worker();
        }
        Ok(self)
    }

    /// Goes back to sharing a worker, with the full timeout.
    pub(crate) fn relax(&mut self) {
        (self.are_strict, self.expect_hangs, self.health_check) = (false, false, None);
    }

    pub(super) fn expect_crashes(&mut self, health_check: Option<Case>) {
        self.health_check = health_check;
    }

    /// A crash may have left a lock held or the heap in ruins.
    fn recover(&mut self) -> Result<(), Error> {
        let health_check = self.health_check.as_ref().filter(|_| !self.are_strict && self.session.has_worker());
        let verdict = health_check.map(|case| self.session.run(case, None, self.tester.short_terms())).transpose()?;
        if verdict != Some(Verdict::Passed) {
            self.session.replace_worker();
        }
        Ok(())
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

    /// Does `work` while the other end of each call follows these answers too.
    pub(crate) fn assuming<T>(&mut self, answers: Answers, work: impl FnOnce(&mut Self) -> T) -> T {
        let own = self.answers;
        self.answers |= answers;
        let outcome = work(self);
        self.answers = own;
        outcome
    }

    /// Tries a case while the other end follows just these answers. They are a guess, so the call may well hang.
    pub(crate) fn try_under(&mut self, answers: Answers, case: &Case) -> Result<Verdict, Error> {
        let own = (self.answers, self.expect_hangs, self.are_strict);
        (self.answers, self.expect_hangs, self.are_strict) = (answers, true, false);
        let verdict = self.try_one(case);
        (self.answers, self.expect_hangs, self.are_strict) = own;
        verdict
    }

    /// Takes the first step that `is_allowed` and still `fails`, for as long as there is one.
    pub(crate) fn shrink(
        &mut self,
        mut case: Case,
        mut verdict: Verdict,
        is_allowed: impl Fn(&Case) -> bool,
        fails: impl Fn(&Case, &Verdict) -> bool,
    ) -> Result<(Case, Verdict), Error> {
        let mut may_leap = true;
        loop {
            let steps: Vec<Case> = match self.partner {
                Partner::Compilers(_) => {
                    many_steps_at_once(&case, std::mem::take(&mut may_leap), self.suspected, &is_allowed)
                }
                _ => case.simpler().into_iter().filter(&is_allowed).collect(),
            };
            match self.find(&steps, &fails)? {
                Some(simpler) => (case, verdict) = simpler,
                None => return Ok((case, verdict)),
            }
        }
    }

    /// Has these cases compiled together, since trying them one by one would compile each by itself.
    pub(crate) fn prepare(&mut self, cases: impl FnOnce() -> Vec<Case>) -> Result<(), Error> {
        if matches!(self.partner, Partner::Compilers(_)) { self.session.load(&cases()) } else { Ok(()) }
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
        let terms = if self.expect_hangs && !self.are_strict { self.tester.short_terms() } else { self.tester.terms() };
        let terms = Terms { answers: self.answers, ..terms };
        let verdict = match self.session.run(case, Some(position), terms)? {
            Verdict::Declined(reason) if self.tester.declines_fail => {
                let observed = format!("it declined: {reason}");
                return Ok(Fault::new(Check::Capability, "the FFI must take the case", observed).into());
            }
            verdict => verdict,
        };
        if verdict.ends_worker() {
            return self.recover().map(|()| verdict);
        }
        let Some(victim) = &self.victim else { return Ok(verdict) };
        let afterwards = self.session.run(&victim.case, None, terms)?;
        let harm = afterwards.failures().iter().find(|failure| victim.alone.failure(failure.fault.check).is_none());
        let Some(fault) = harm.map(|failure| &failure.fault) else { return Ok(verdict) };
        let observed = format!("`{}` then fails its {} check: {fault}", victim.case.signature.prototype(), fault.check);
        let damage = Fault::new(Check::Damage, "later calls must work as before", observed);
        Ok(Verdict::Failed([damage.into()].into_iter().chain(verdict.failures().iter().cloned()).collect()))
    }
}
