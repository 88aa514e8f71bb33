//! Looks for faults that lie behind the findings. A finding's condition is wide, so a second fault that fails the
//! same check may have all of its cases counted under the first.
//!
//! Each rule's example is tried, and a sample of the cases that were so counted. The other end of the call follows the
//! answers that the findings have shown, so whatever still fails is shrunk and diagnosed afresh.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use callconv_abi::{Answers, Check, RuleSet};
use callconv_cases::{Case, Class, Condition, Direction};
use callconv_findings::{Symptom, Verdict};

use super::Run;
use crate::runner::Partner;
use crate::store::Before;
use crate::triage::{Claim, Diagnosis, Investigation, Owner, Question, Trials, shows};
use crate::{Error, Finding};

/// Two faults that look alike, such as two wrong values, are both likely to be among so many cases.
const SAMPLES_OF_A_SHAPE: usize = 8;
const SHAPES_OF_A_FINDING: usize = 12;
/// Larger cases take long to shrink, if their size is what matters.
const MOST_VALUES: usize = 10;
const MOST_BYTES: usize = 160;

/// A symptom, in terms that stay the same while its case shrinks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Shape {
    check: Check,
    /// The family of the value that is wrong, or else the symptom's detail.
    what: i32,
}

impl Shape {
    fn of(case: &Case, Symptom { check, detail }: Symptom) -> Self {
        let family = |ty| Class::of(ty, case.dialect).family().iter().next().map_or(0, |class| class as i32);
        let what = match (check, usize::try_from(detail)) {
            (Check::Argument, Ok(index)) => family(case.signature.arguments.get(index)),
            (Check::Result, Ok(_)) => family(case.signature.result.as_ref()),
            _ => detail,
        };
        Self { check, what }
    }

    fn symptom_in(self, case: &Case, verdict: &Verdict) -> Option<Symptom> {
        verdict.symptoms().into_iter().find(|symptom| Self::of(case, *symptom) == self)
    }
}

/// Some of the cases that were counted under each finding.
#[derive(Default)]
pub(super) struct Samples(BTreeMap<usize, BTreeMap<Shape, Vec<Case>>>);

impl Samples {
    pub(super) fn offer(&mut self, finding: usize, case: &Case, symptom: Symptom) {
        let bytes: usize = case.values.iter().map(Vec::len).sum();
        // In any other scenario it may be another call than the case's own that fails.
        if !case.scenario.is_plain() || case.values.len() > MOST_VALUES || bytes > MOST_BYTES {
            return;
        }
        let (shapes, shape) = (self.0.entry(finding).or_default(), Shape::of(case, symptom));
        if shapes.len() < SHAPES_OF_A_FINDING || shapes.contains_key(&shape) {
            let cases = shapes.entry(shape).or_default();
            cases.extend((cases.len() < SAMPLES_OF_A_SHAPE && cases.last() != Some(case)).then(|| case.clone()));
        }
    }
}

impl<'a> Run<'a> {
    /// It can only add to findings that there already are, so it never decides a gate.
    pub(super) fn look_behind_findings(&mut self) -> Result<(), Error> {
        let Some(first) = self.report.findings.iter().find_map(|it| it.witness.as_ref().filter(|_| it.when.is_some()))
        else {
            return Ok(());
        };
        if !self.confirms || self.has_had_enough_findings() {
            return Ok(());
        }
        let scope = self.scope_of(&first.0).clone();
        let mut trials = self.tester.trials(self.first_partner(&first.0)?);
        let is_cheap = matches!(trials.partner, Partner::Probe);
        let unbroken = RuleSet::all() - self.report.findings.iter().filter_map(|it| it.rule).collect::<RuleSet>();
        let rules = if is_cheap { RuleSet::all() } else { unbroken };
        let mut examples: Vec<Case> = rules.iter().flat_map(|rule| scope.examples(rule)).collect();
        examples.retain(|case| case.dialect == first.0.dialect && self.is_behind_a_finding(case));

        let mut suspects: Vec<(Case, Shape)> = Vec::new();
        for (case, verdict) in examples.iter().zip(trials.try_all(&examples)?) {
            let shapes: BTreeSet<Shape> = verdict.symptoms().iter().map(|it| Shape::of(case, *it)).collect();
            suspects.extend(shapes.into_iter().map(|shape| (case.clone(), shape)));
        }
        for (index, shapes) in std::mem::take(&mut self.samples).0.into_iter().filter(|_| is_cheap) {
            if Diagnosis::may_hide_another(&self.report.findings[index]) {
                suspects
                    .extend(shapes.into_iter().flat_map(|(shape, cases)| cases.into_iter().map(move |it| (it, shape))));
            }
        }
        let witnesses = self.report.findings.iter().filter_map(|it| Some((it.witness.clone()?.0, it.check)));
        let mut diagnosed: HashSet<(Case, Check)> = witnesses.collect();
        for (case, shape) in suspects {
            if !self.has_had_enough() && self.may_try(&case, shape.check) {
                self.look_into(&mut trials, case, shape, &mut diagnosed)?;
            }
        }
        Ok(())
    }

    fn is_behind_a_finding(&self, case: &Case) -> bool {
        let reaching = || self.claims.list.iter().filter(|claim| claim.reaches(case));
        reaching().any(|claim| matches!(claim.owner, Owner::Finding(_))) && !reaching().any(Claim::kills_worker)
    }

    /// What is known or disputed stays excused, and a case that ends its worker costs too much.
    fn may_try(&self, case: &Case, check: Check) -> bool {
        let closes =
            |claim: &Claim| claim.kills_worker() || claim.check == check && !matches!(claim.owner, Owner::Finding(_));
        let is_about_one_call =
            !Symptom::from(check).ends_worker() && !matches!(check, Check::Capability | Check::Compile);
        is_about_one_call
            && self.scope_of(case).admits(case)
            && !self.claims.list.iter().any(|claim| closes(claim) && claim.reaches(case))
    }

    fn look_into(
        &mut self,
        trials: &mut Trials<'a>,
        case: Case,
        shape: Shape,
        diagnosed: &mut HashSet<(Case, Check)>,
    ) -> Result<(), Error> {
        if !matches!(trials.partner, Partner::Probe) {
            let verdict = trials.try_one(&case)?;
            let symptom = shape.symptom_in(&case, &verdict);
            return symptom.map_or(Ok(()), |it| self.report_if_new(trials, &case, it, Needs::AnAnswer).map(drop));
        }
        let (known, check) = (self.answers_shown(case.direction), shape.check);
        let may_try = |case: &Case| self.may_try(case, check);
        // First the very symptom is kept, which drops whatever the other fault needs and this one does not.
        let has_shape = |case: &Case, verdict: &Verdict| shape.symptom_in(case, verdict).is_some();
        let shrunk = trials.assuming(known, |trials| {
            let verdict = trials.try_one(&case)?;
            has_shape(&case, &verdict).then(|| trials.shrink(case, verdict, may_try, has_shape)).transpose()
        })?;
        let Some((case, verdict)) = shrunk.filter(|(case, _)| !diagnosed.contains(&(case.clone(), check))) else {
            return Ok(());
        };
        let fails = |_: &Case, verdict: &Verdict| verdict.failure(check).is_some();
        let (least, its_verdict) =
            trials.assuming(known, |it| it.shrink(case.clone(), verdict.clone(), may_try, fails))?;
        if least != case {
            diagnosed.insert((case.clone(), check));
            // It may be only a further symptom of the fault that it shrinks to. An answer or a register of its own
            // shows that it is not.
            let symptom = shape.symptom_in(&case, &verdict).expect("shrinking kept the shape");
            let is_apart = is_in_another_register(symptom, &verdict, &its_verdict);
            if self.report_if_new(trials, &case, symptom, if is_apart { Needs::Nothing } else { Needs::AnAnswer })? {
                return Ok(());
            }
        }
        if let Some(failure) = its_verdict.failure(check).filter(|_| diagnosed.insert((least.clone(), check))) {
            self.report_if_new(trials, &least, failure.symptom(), Needs::Nothing)?;
        }
        Ok(())
    }

    /// Gives whether the case became a finding.
    fn report_if_new(
        &mut self,
        trials: &mut Trials<'a>,
        case: &Case,
        symptom: Symptom,
        needs: Needs,
    ) -> Result<bool, Error> {
        let (verdict, condition) = (trials.try_one(case)?, Condition::around(case));
        let exact = verdict.symptoms().into_iter().find(|own| *own == symptom);
        let alike = verdict.failure(symptom.check).map(|failure| failure.symptom());
        let Some(symptom) = exact.or(alike).filter(|_| shows(&verdict, symptom)) else { return Ok(false) };
        let question = Question { case, verdict: &verdict, symptom };
        let diagnosis = self.investigation(trials, case, symptom.check).diagnose(question, &condition)?;
        // An answer in one direction says nothing of the other, so each gets its own example.
        let is_old = |it: &Finding| {
            it.cause == diagnosis.cause && (it.direction == case.direction || diagnosis.answer.is_none())
        };
        if diagnosis.is_disputed
            || needs == Needs::AnAnswer && diagnosis.answer.is_none()
            || self.report.findings.iter().any(is_old)
        {
            return Ok(false);
        }
        let before = self.on_baseline(case, std::slice::from_ref(&trials.partner))?;
        let is_inherited = matches!(&before, Before::Ran(then) if then.iter().any(|it| it.check == symptom.check));
        if is_inherited || !shows(&trials.try_alone(case)?, symptom) {
            return Ok(false);
        }
        let mut investigation: Investigation<'_, '_> = self.investigation(trials, case, symptom.check);
        let finding = investigation.describe(question, condition, diagnosis)?;
        self.add_finding(Finding { cases: 1, ..finding });
        Ok(true)
    }

    /// The answers that the findings in this direction have shown.
    fn answers_shown(&self, direction: Direction) -> Answers {
        let findings = self.report.findings.iter().filter(|finding| finding.direction == direction);
        findings.filter_map(|finding| finding.answer).collect()
    }
}

/// Whether the symptom, which is one of `verdict`, is about a register that a smaller case gets right.
fn is_in_another_register(symptom: Symptom, verdict: &Verdict, smaller: &Verdict) -> bool {
    let (own, of_smaller) = (verdict.symptoms(), smaller.symptoms());
    match symptom.check {
        Check::Register => !of_smaller.contains(&symptom),
        // A fault that spoils EAX may well spoil EDX too.
        Check::Result => !own.iter().any(|it| it.check == Check::Result && of_smaller.contains(it)),
        _ => false,
    }
}

/// What it takes for a diagnosis to count as a fault of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Needs {
    AnAnswer,
    Nothing,
}
