//! Turns a failing case into a finding: shrinks it, finds its condition, and has a compiler confirm it.

use callconv_abi::Check;
use callconv_cases::{Case, Condition, Dice, Scope};
use callconv_engine::wire::{Failure, Verdict};

use crate::{Error, Finding, Suite};

mod confirm;
mod generalise;
mod history;
mod lab;

pub(crate) use lab::{Lab, Partner};

/// A fault that is already accounted for. A failure belongs to it if it has both its check and its condition.
#[derive(Clone, Debug)]
pub(crate) struct Cause {
    pub(crate) check: Check,
    pub(crate) condition: Condition,
    /// Whether its cases end or ruin a worker. Later ones are then skipped, and counted as that.
    pub(crate) deadly: bool,
    /// How many cases belong to it.
    pub(crate) cases: u64,
}

impl Cause {
    pub(crate) fn covers(&self, case: &Case, check: Check) -> bool {
        self.condition.covers(self.check, case, check)
    }
}

/// The work on one failure.
pub(crate) struct Inquiry<'a, 'b> {
    suite: &'a Suite<'a>,
    scope: &'b Scope,
    causes: &'b [Cause],
    lab: Lab<'a>,
    check: Check,
}

impl<'a, 'b> Inquiry<'a, 'b> {
    /// Tries `case` alone against each partner in turn, and opens an inquiry with the first against which it fails.
    /// With a `victim`, the failure that is looked for is the victim's, after `case`.
    pub(crate) fn open(
        suite: &'a Suite<'a>,
        scope: &'b Scope,
        causes: &'b [Cause],
        partners: impl IntoIterator<Item = Partner>,
        (case, victim): (&Case, Option<&Case>),
        expected: Option<Check>,
    ) -> Result<Result<(Self, Failure), Verdict>, Error> {
        let mut last = Verdict::Passed;
        for partner in partners {
            let mut lab = Lab::new(suite, partner);
            (lab.victim, lab.hasty) = (victim.cloned(), expected == Some(Check::Hang));
            match lab.try_all(std::slice::from_ref(case))?.remove(0) {
                Verdict::Failed(failure) => {
                    let check = failure.fault.check;
                    lab.hasty = check == Check::Hang;
                    return Ok(Ok((Self { suite, scope, causes, lab, check }, *failure)));
                }
                other => last = other,
            }
        }
        Ok(Err(last))
    }

    /// Whether the case that was tried last ended or ruined its worker.
    pub(crate) fn is_deadly(&self) -> bool {
        self.lab.died || matches!(self.check, Check::Crash | Check::Hang | Check::Damage | Check::Compile)
    }

    /// Whether the case may be tried, and a failure of it would be news. So a new fault never shrinks into an old one.
    fn is_open(&self, case: &Case) -> bool {
        self.scope.admits(case)
            && !self
                .causes
                .iter()
                .any(|cause| cause.covers(case, self.check) || cause.deadly && cause.condition.matches(case))
    }

    /// The check that the case fails with other values, if that puts it under a known cause. A misplaced `bool` or
    /// `char` is often right by chance, and the case then goes on to fail a later check.
    pub(crate) fn usual_check(&mut self, case: &Case) -> Result<Option<Check>, Error> {
        const REDRAWS: u64 = 8;
        // A hang takes long to repeat, and owes nothing to the values.
        if self.check == Check::Hang || !self.causes.iter().any(|cause| cause.condition.matches(case)) {
            return Ok(None);
        }
        let Case { dialect, direction, scenario, signature, noise, .. } = case;
        let redraw =
            |number| Dice::new((*noise).into(), number).case(*dialect, *direction, *scenario, signature.clone());
        let causes = self.causes;
        let usual = |verdict: &Verdict| {
            let check = verdict.failure()?.fault.check;
            causes.iter().any(|cause| cause.covers(case, check)).then_some(check)
        };
        let redrawn: Vec<Case> = (0..REDRAWS).map(redraw).collect();
        Ok(self.lab.try_until(&redrawn, |verdict| usual(verdict).is_some())?.last().and_then(usual))
    }

    fn shrink(&mut self, mut case: Case, mut failure: Failure) -> Result<(Case, Failure), Error> {
        loop {
            let steps: Vec<Case> = case.simpler().into_iter().filter(|step| self.is_open(step)).collect();
            match self.lab.first_failing(&steps, self.check)? {
                Some(simpler) => (case, failure) = simpler,
                None => return Ok((case, failure)),
            }
        }
    }

    /// The shrunk witness, its failure in a new worker, and the conventions in which it fails.
    fn minimise(&mut self, case: &Case, failure: &Failure) -> Result<Option<(Case, Failure, Vec<Case>)>, Error> {
        let (mut witness, failure) = self.shrink(case.clone(), failure.clone())?;
        let variants = self.across_conventions(&witness, &failure)?;
        if let Some(simplest) = variants.first().filter(|simplest| **simplest != witness) {
            witness = self.shrink(simplest.clone(), failure)?.0;
        }
        Ok(match self.lab.try_alone(&witness)? {
            Verdict::Failed(failure) if failure.fault.check == self.check => Some((witness, *failure, variants)),
            _ => None,
        })
    }

    /// The finding for a case that has just failed; none if it does not fail again.
    pub(crate) fn conclude(&mut self, case: &Case, failure: &Failure) -> Result<Option<Finding>, Error> {
        if matches!(self.lab.partner, Partner::BuiltIn(..)) {
            return self.as_it_is(case, failure.clone(), Condition::around(case)).map(Some);
        }
        let mut minimised = self.minimise(case, failure)?;
        if minimised.is_none() {
            // One trial must have spoilt the worker for the next, or a slow one was taken for a hang.
            self.lab.be_strict();
            minimised = self.minimise(case, failure)?;
        }
        let Some((witness, failure, variants)) = minimised else {
            // Its simpler forms fail only by chance, as when they follow a pointer that is stack garbage.
            let Verdict::Failed(failure) = self.lab.try_alone(case)? else { return Ok(None) };
            return self.as_it_is(case, *failure, Condition::around(case)).map(Some);
        };
        let died = self.lab.died;
        let mut condition = self.generalise(&witness, &failure)?;
        if !variants.is_empty() {
            condition.conventions = variants.iter().map(|case| case.signature.convention).collect();
        }
        let finding = self.as_it_is(&witness, failure, condition);
        self.lab.died = died;
        finding.map(Some)
    }

    /// The finding for a witness whose condition is known.
    pub(crate) fn as_it_is(
        &mut self,
        witness: &Case,
        mut failure: Failure,
        condition: Condition,
    ) -> Result<Finding, Error> {
        let confirmed_by = self.confirm(witness, &mut failure.hints)?;
        Ok(Finding::new(witness, self.lab.victim.as_ref(), failure, condition, confirmed_by))
    }
}
