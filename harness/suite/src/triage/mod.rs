//! Decides what a failure means, and turns a new one into a finding: shrinks it, finds its condition and its
//! cause, and has a compiler confirm it. All of it is pure, over a [`Runner`](crate::runner::Runner).

use callconv_abi::{Answer, Check, Rule, Topic};
use callconv_cases::{Case, Condition, Scope};
use callconv_findings::{Failure, Verdict};
use callconv_protocol::Outcome;

use crate::runner::{Exploration, Observation, Partner};
use crate::{Error, Finding};

mod answers;
mod attribute;
mod claims;
mod confirm;
mod diagnose;
mod generalise;
mod history;
mod leaps;
mod related;
#[cfg(test)]
mod tests;
mod trials;
mod trigger;

pub(crate) use answers::{Effect, Question, shows};
pub(crate) use claims::{Claim, Claims, Decision, Owner, Proof};
pub(crate) use diagnose::Diagnosis;
pub(crate) use trials::{Tester, Trials};

impl Tester<'_> {
    /// Explores, and gives a declined case its symptom if it has one.
    pub(crate) fn explore(self, exploration: &Exploration<'_>) -> Result<Vec<Observation>, Error> {
        let mut observations = self.runner.explore(exploration)?;
        for record in observations.iter_mut().map(|observation| &mut observation.record) {
            if self.declines_fail && matches!(record.outcome, Outcome::Declined(_)) {
                record.symptoms.push(Check::Capability.into());
            }
        }
        Ok(observations)
    }
}

/// The work on one check that one case fails.
pub(crate) struct Investigation<'a, 'b> {
    pub(crate) scope: &'b Scope,
    pub(crate) claims: &'b Claims,
    pub(crate) trials: &'b mut Trials<'a>,
    pub(crate) check: Check,
    /// Whether the finding is to be diagnosed and confirmed. Those of a baseline are only ever compared.
    pub(crate) confirms: bool,
    /// Whether another answer to a disputed rule is let through.
    pub(crate) excuses_disputes: bool,
    /// The findings so far, whose causes this one may share.
    pub(crate) earlier: &'b [Finding],
    /// The answer that a compiler has been seen to give in the witness. The model then says which other cases that
    /// moves. Compiled code would say it slowly, and wrongly where a value happens to lie in the right register too.
    pub(crate) answer: Option<Answer>,
}

impl Investigation<'_, '_> {
    fn is_open(&self, case: &Case) -> bool {
        self.scope.admits(case) && self.claims.leave_open(case, self.check)
    }

    fn shrink(&mut self, case: Case, verdict: Verdict) -> Result<(Case, Verdict), Error> {
        let Self { scope, claims, check, .. } = *self;
        let is_open = |step: &Case| scope.admits(step) && claims.leave_open(step, check);
        self.trials.suspected = self.known_answers();
        self.trials.shrink(case, verdict, is_open, |_, verdict| verdict.failure(check).is_some())
    }

    fn failure(&self, verdict: &Verdict) -> Failure {
        verdict.failure(self.check).expect("only verdicts that fail the check are kept").clone()
    }

    /// A compiler's fault usually shows in both directions. The other's witness is compiled already, and so is all that
    /// will be tried from there.
    fn earlier_witness_like(&mut self, case: &Case) -> Result<Option<(Case, Verdict)>, Error> {
        let is_compiled = matches!(self.trials.partner, Partner::Compilers(_));
        let witnesses = self.earlier.iter().filter(|_| is_compiled).filter_map(|finding| finding.witness.as_ref());
        let mut witnesses: Vec<Case> =
            witnesses.map(|witness| Case { direction: case.direction, ..witness.0.clone() }).collect();
        witnesses.retain(|it| {
            self.is_open(it) && case.rules().is_superset(it.rules()) && it.complexity() < case.complexity()
        });
        let check = self.check;
        self.trials.find(&witnesses, |_, verdict| verdict.failure(check).is_some())
    }

    /// The shrunk witness, its verdict in a new worker, and the conventions in which it fails.
    fn minimise(&mut self, case: &Case, verdict: &Verdict) -> Result<Option<(Case, Verdict, Vec<Case>)>, Error> {
        let (case, verdict) = self.earlier_witness_like(case)?.unwrap_or_else(|| (case.clone(), verdict.clone()));
        let (mut witness, verdict) = self.shrink(case, verdict)?;
        self.answer = self.compilers_answer(Question {
            case: &witness,
            verdict: &verdict,
            symptom: self.failure(&verdict).symptom(),
        })?;
        let variants = self.across_conventions(&witness, &self.failure(&verdict))?;
        if let Some(simplest) = variants.first().filter(|simplest| **simplest != witness) {
            let verdict = self.trials.try_one(simplest)?;
            if verdict.failure(self.check).is_some() {
                witness = self.shrink(simplest.clone(), verdict)?.0;
            }
        }
        let verdict = self.trials.try_alone(&witness)?;
        Ok(verdict.failure(self.check).is_some().then_some((witness, verdict, variants)))
    }

    /// The finding for a case that has just had this verdict; none if it does not fail so again.
    pub(crate) fn conclude(&mut self, case: &Case, verdict: &Verdict) -> Result<Option<Finding>, Error> {
        self.check_model(case)?;
        if matches!(self.trials.partner, Partner::Fixture(..)) {
            return self.as_it_is(case, verdict, Condition::around(case)).map(Some);
        }
        self.trials.relax();
        self.trials.expect_hangs = self.check == Check::Hang;
        self.trials.expect_crashes(self.scope.simplest_case(case.direction).filter(|_| self.check == Check::Crash));
        let mut minimised = self.minimise(case, verdict)?;
        if minimised.is_none() {
            // One trial must have spoilt the worker for the next, or a slow one was taken for a hang.
            self.trials.are_strict = true;
            minimised = self.minimise(case, verdict)?;
        }
        let Some((witness, verdict, variants)) = minimised else {
            // Its simpler forms fail only by chance.
            let verdict = self.trials.try_alone(case)?;
            let recurs = verdict.failure(self.check).is_some();
            return recurs.then(|| self.as_it_is(case, &verdict, Condition::around(case))).transpose();
        };
        let mut condition = self.generalise(&witness, &self.failure(&verdict))?;
        condition.add_conventions(variants.iter().map(|case| case.signature.convention));
        if !condition.matches(&witness) {
            condition = Condition::around(&witness);
        }
        self.as_it_is(&witness, &verdict, condition).map(Some)
    }

    /// The finding for a witness whose condition is known.
    pub(crate) fn as_it_is(
        &mut self,
        witness: &Case,
        verdict: &Verdict,
        mut condition: Condition,
    ) -> Result<Finding, Error> {
        let question = Question { case: witness, verdict, symptom: self.failure(verdict).symptom() };
        let diagnosis = self.diagnose(question, &condition)?;
        // A layout is the same in every convention, though in one of them another fault may have hidden this witness.
        if diagnosis.rule.is_some_and(|rule| rule.topic() == Topic::Layout) && condition.conventions.len() > 2 {
            condition.add_conventions(self.scope.conventions(witness.direction, witness.scenario));
        }
        let wider = related::reach_of_misplaced_arguments(self.earlier, &diagnosis.cause, self.check, &condition);
        self.describe(question, wider.cloned().unwrap_or(condition), diagnosis)
    }

    /// The finding for a diagnosed symptom. It takes along the other checks that the witness fails, unless some fault
    /// has claimed them already.
    pub(crate) fn describe(
        &mut self,
        question: Question<'_>,
        condition: Condition,
        diagnosis: Diagnosis,
    ) -> Result<Finding, Error> {
        let Question { case: witness, verdict, symptom } = question;
        let failure = verdict.failures().iter().find(|failure| failure.symptom() == symptom);
        let mut failure = failure.expect("the symptom is one of the verdict's").clone();
        let is_reported = self.confirms && !diagnosis.is_disputed;
        // The noise above a narrow argument is in its own place.
        let has_sighting = failure.sighting.is_some() && diagnosis.rule != Some(Rule::ArgumentNarrow);
        if is_reported && has_sighting && self.bears_out_sighting(witness, &failure)? {
            failure.hints.splice(0..0, failure.sighting.clone());
        }
        let mut finding = diagnosis.added_to(Finding::new(witness, failure, condition));
        if is_reported {
            self.confirm(witness, &mut finding)?;
        }
        finding.needs_compiler = !matches!(self.trials.partner, Partner::Probe);
        finding.then = self.trials.victim().cloned().map(crate::store::StoredCase);
        for Failure { fault, hints, .. } in verdict.failures() {
            let is_covered = self.claims.list.iter().any(|claim| claim.covers(witness, fault.check));
            if !is_covered && !finding.checks().any(|check| check == fault.check) {
                finding.also.push(fault.check);
                finding.hints.push(format!("also, {fault}"));
                finding.hints.extend(hints.iter().filter(|_| fault.check == Check::Crash).cloned());
            }
        }
        Ok(finding)
    }
}
