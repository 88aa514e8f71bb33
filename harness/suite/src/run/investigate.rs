//! Gives every symptom of a failing case a claim, and reports the claims that are new.

use callconv_abi::Check;
use callconv_cases::{Case, Condition};
use callconv_findings::{Stage, Symptom, Verdict};

use super::Run;
use crate::runner::Partner;
use crate::store::Before;
use crate::triage::{Decision, Investigation, Owner, Proof, Trials};
use crate::{Error, Finding};

/// A misplaced `bool` or `char` is often right by chance, so one set of values does not tell what a signature does.
const REDRAWS: u64 = 6;
/// A witness may lose what it shared with the case. The case then shrinks again, away from that finding.
const MOST_SHRINKS: usize = 3;

impl<'a> Run<'a> {
    /// Counts the case under the claim of each symptom, if every symptom has one.
    pub(super) fn account(&mut self, case: &Case, symptoms: &[Symptom], before: &Before) -> bool {
        let mut claims = Vec::new();
        for symptom in symptoms {
            match self.claims.decide(case, symptoms, before, *symptom) {
                Decision::Accounted(claim) => claims.push(claim),
                _ => return false,
            }
        }
        let mut owners: Vec<Owner> = Vec::new();
        for (claim, symptom) in claims.into_iter().zip(symptoms) {
            let claim = &mut self.claims.list[claim];
            if let Owner::Finding(finding) = claim.owner {
                self.samples.offer(finding, case, *symptom);
            }
            claim.proof = Proof::Shown;
            owners.extend((!owners.contains(&claim.owner)).then_some(claim.owner));
        }
        owners.into_iter().for_each(|owner| self.count_under(owner));
        true
    }

    /// Tries the case alone against each partner in turn, and finds claims for what it shows there.
    /// Gives whether that accounts for all of `symptoms`, or ends the run.
    pub(super) fn investigate(
        &mut self,
        case: &Case,
        symptoms: &[Symptom],
        before: &Before,
        partners: Vec<Partner>,
    ) -> Result<bool, Error> {
        let mut partners = partners.into_iter();
        while !self.account(case, symptoms, before) && !self.has_had_enough() {
            let Some(partner) = partners.next() else { return Ok(false) };
            let mut trials = self.tester.trials(partner);
            let variants = variants(case, symptoms.iter().any(|symptom| symptom.check == Check::Hang));
            if self.claims.list_first_checks_only && self.is_known_with_other_values(&mut trials, &variants[1..])? {
                break;
            }
            // What is pinned is pinned for its own values.
            let variants =
                if matches!(before, Before::Ran(_)) && self.baseline.is_none() { &variants[..1] } else { &variants };
            let is_open =
                |case: &Case, verdict: &Verdict| self.claims.first_open(case, &verdict.symptoms(), before).is_some();
            if let Some((case, verdict)) = trials.find(variants, is_open)? {
                self.find_claims(&mut trials, &case, &verdict, before)?;
            }
        }
        Ok(true)
    }

    /// A file of format 1 knows only the check that a case fails first, and by chance that may be another.
    fn is_known_with_other_values(&mut self, trials: &mut Trials<'_>, variants: &[Case]) -> Result<bool, Error> {
        let is_known = |case: &Case, verdict: &Verdict| {
            let symptoms = verdict.symptoms();
            let decision = symptoms.first().map(|first| self.claims.decide(case, &symptoms, &Before::Unknown, *first));
            matches!(decision, Some(Decision::Accounted(claim)) if matches!(self.claims.list[claim].owner, Owner::Known(_)))
        };
        let found = trials.find(variants, is_known)?;
        Ok(found.is_some_and(|(case, verdict)| self.account(&case, &verdict.symptoms(), &Before::Unknown)))
    }

    /// Finds the claim by which `culprit` breaks `victim`. Gives whether there is one.
    pub(super) fn investigate_damage(&mut self, culprit: &Case, victim: &Case) -> Result<bool, Error> {
        let mut trials = self.tester.trials(Partner::Probe).with_victim(Some(victim))?;
        let verdict = trials.try_one(culprit)?;
        if verdict.failure(Check::Damage).is_none() {
            return Ok(false);
        }
        let before = match self.baseline.filter(|_| self.was_in_scope(culprit) && self.was_in_scope(victim)) {
            Some(old) => {
                Before::Ran(old.trials(Partner::Probe).with_victim(Some(victim))?.try_one(culprit)?.symptoms())
            }
            None => Before::Unknown,
        };
        self.find_claims(&mut trials, culprit, &verdict, &before)?;
        Ok(self.claims.list.iter().any(|claim| claim.covers(culprit, Check::Damage)))
    }

    /// Adds claims until each symptom in the verdict has one, or one of them does not recur.
    pub(super) fn find_claims(
        &mut self,
        trials: &mut Trials<'a>,
        case: &Case,
        verdict: &Verdict,
        before: &Before,
    ) -> Result<(), Error> {
        let (symptoms, mut shrunk) = (verdict.symptoms(), Vec::new());
        while let Some((Symptom { check, .. }, decision)) = self.claims.first_open(case, &symptoms, before) {
            shrunk.push(check);
            let is_worn_out = shrunk.iter().filter(|earlier| **earlier == check).count() > MOST_SHRINKS;
            let finding = match decision {
                Decision::Changed(claim) => Some(self.describe_change(trials, (case, verdict), before, claim)?),
                _ if is_worn_out => {
                    Some(self.investigation(trials, case, check).as_it_is(case, verdict, Condition::around(case))?)
                }
                _ => self.investigation(trials, case, check).conclude(case, verdict)?,
            };
            match (finding, decision) {
                (None, _) => break,
                (Some(finding), _) if finding.stage == Stage::Disputed => self.add_disputed(&finding),
                (Some(finding), Decision::Uncovered) => self.add_uncovered(finding),
                (Some(finding), Decision::Unlisted) if self.baseline.is_some() => self.add_inherited(&finding),
                (Some(mut finding), _) => {
                    let is_uncovered =
                        decision == Decision::New && self.claims.known_killers(case).any(|it| it.is_repaired);
                    let hint = "a known crash or hang in such cases is mended, which may have uncovered this";
                    finding.hints.extend(is_uncovered.then(|| hint.to_owned()));
                    self.add_finding(finding);
                }
            }
            if is_worn_out || self.has_had_enough() {
                break;
            }
        }
        Ok(())
    }

    pub(super) fn investigation<'b>(
        &'b self,
        trials: &'b mut Trials<'a>,
        case: &Case,
        check: Check,
    ) -> Investigation<'a, 'b> {
        Investigation {
            scope: self.scope_of(case),
            claims: &self.claims,
            trials,
            check,
            confirms: self.confirms,
            excuses_disputes: self.excuses_disputes(),
            earlier: &self.report.findings,
            answer: None,
        }
    }

    /// The finding for a case that a known claim reaches, but that did not behave so before. It can shrink only as
    /// far as there is a baseline to ask; a pinned case is small already.
    fn describe_change(
        &self,
        trials: &mut Trials<'a>,
        (case, verdict): (&Case, &Verdict),
        before: &Before,
        claim: usize,
    ) -> Result<Finding, Error> {
        let (mut case, mut verdict, mut before) = (case.clone(), verdict.clone(), before.clone());
        let (check, condition) = (self.claims.list[claim].check, self.claims.list[claim].condition.clone());
        let mut old =
            self.baseline.filter(|_| matches!(trials.partner, Partner::Probe)).map(|old| old.trials(Partner::Probe));
        let mut steps = case.simpler().into_iter();
        while let Some((old, step)) = old.as_mut().zip(steps.next()) {
            if !self.scope_of(&step).admits(&step) || !condition.matches(&step) {
                continue;
            }
            let now = trials.try_one(&step)?;
            let Some(symptom) = now.failure(check).map(|failure| failure.symptom()) else { continue };
            let then = behaviour(old, &step)?;
            if matches!(self.claims.decide(&step, &now.symptoms(), &then, symptom), Decision::Changed(_)) {
                (steps, case, verdict, before) = (step.simpler().into_iter(), step, now, then);
            }
        }
        let mut finding = self.investigation(trials, &case, check).as_it_is(&case, &verdict, condition)?;
        let when = if self.baseline.is_some() { "on the baseline" } else { "when it was blessed" };
        let then = match before {
            Before::Ran(then) if then.iter().any(|symptom| symptom.check == check) => {
                "failed this check in another way"
            }
            Before::Ran(then) if !then.is_empty() => "passed this check",
            _ => "passed",
        };
        finding.hints.push(format!("a known failure reaches this case, but {when} the case {then}"));
        Ok(finding)
    }

    /// What the case does on the baseline, against the first partner with which it fails there.
    pub(super) fn on_baseline(&self, case: &Case, partners: &[Partner]) -> Result<Before, Error> {
        let Some(tester) = self.baseline.filter(|_| self.was_in_scope(case)) else { return Ok(Before::Unknown) };
        let mut outcomes = partners.iter().map(|partner| behaviour(&mut tester.trials(partner.clone()), case));
        let passed = Before::Ran(Vec::new());
        outcomes.find(|outcome| outcome.as_ref().ok() != Some(&passed)).unwrap_or(Ok(passed))
    }
}

/// The case, and then its signature with other values. A hang takes long to repeat, and owes nothing to them.
fn variants(case: &Case, hangs: bool) -> Vec<Case> {
    [case.clone()].into_iter().chain((0..if hangs { 0 } else { REDRAWS }).map(|number| case.redrawn(number))).collect()
}

/// Every symptom that the case has with its own values. If it has any, those with other values join them.
fn behaviour(trials: &mut Trials<'_>, case: &Case) -> Result<Before, Error> {
    let own = trials.try_one(case)?;
    let has_narrow_values = case.values.iter().any(|value| value.len() < 4);
    let mut before = Before::Ran(own.symptoms());
    if !own.ends_worker() && (has_narrow_values || own != Verdict::Passed) {
        let others = trials.try_all(&variants(case, false)[1..])?;
        others.iter().filter(|other| !other.ends_worker()).for_each(|other| before.join(Before::Ran(other.symptoms())));
    }
    Ok(before)
}
