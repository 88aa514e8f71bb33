//! The faults that are accounted for, and the decision that the gate rests on: what one symptom of one case means.

use callconv_abi::{Check, Rule, Scalar, Signature, Type};
use callconv_cases::{Case, Class, Condition, Direction};
use callconv_findings::{STACK_ALIGNMENT, Symptom};

use crate::store::Before;

/// A fault's claim to the failures of one check, in the cases where it may show. Those are its reach.
#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub(crate) check: Check,
    pub(crate) condition: Condition,
    pub(crate) owner: Owner,
    pub(crate) proof: Proof,
    /// Whether some case that failed this way when it was blessed no longer does.
    pub(crate) is_repaired: bool,
}

/// Where a claim's fault is in the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    Known(usize),
    Finding(usize),
    Uncovered(usize),
    /// Another answer to this disputed rule. It reaches only the cases that depend on the rule.
    Disputed(Rule),
}

/// Whether the fault is still there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Proof {
    /// A case has shown it in this run.
    Shown,
    /// Its witness passes, but a pinned case may yet fail as it did.
    Awaited,
    /// Nothing shows it, so it excuses nothing.
    Gone,
}

/// What a symptom means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decision {
    /// It belongs to the claim with this index.
    Accounted(usize),
    /// It is a fault that nothing accounts for.
    New,
    /// The known claim with this index reaches the case, but the case did not behave so before.
    Changed(usize),
    /// The case behaved so before, though no claim says so.
    Unlisted,
    /// It is a fault that could not be seen before, because the case ended its worker.
    Uncovered,
}

impl Claim {
    pub(crate) fn covers(&self, case: &Case, check: Check) -> bool {
        self.check == check && self.reaches(case)
    }

    pub(crate) fn reaches(&self, case: &Case) -> bool {
        let is_beside_the_point = || matches!(self.owner, Owner::Disputed(rule) if !case.rules().contains(rule));
        self.proof != Proof::Gone && self.condition.matches(case) && !is_beside_the_point()
    }

    /// Whether no case can follow one of its own in a worker, or be compiled with it.
    pub(crate) fn kills_worker(&self) -> bool {
        Symptom::from(self.check).ends_worker() || self.corrupts_worker()
    }

    /// Whether it does so without the case itself ending the worker.
    pub(crate) fn corrupts_worker(&self) -> bool {
        matches!(self.check, Check::Damage | Check::Compile)
    }

    fn is_known(&self) -> bool {
        matches!(self.owner, Owner::Known(_))
    }
}

/// Every claim of a run.
#[derive(Debug, Default)]
pub(crate) struct Claims {
    pub(crate) list: Vec<Claim>,
    /// Whether the known ones come from a file of format 1, which lists only the first check that a case failed.
    pub(crate) list_first_checks_only: bool,
}

impl Claims {
    pub(crate) fn add(&mut self, claim: Claim) {
        // A compiler builds both ends of a signature at once.
        let directions = if claim.check == Check::Compile { &Direction::ALL[..] } else { &[claim.condition.direction] };
        for direction in directions {
            self.list
                .push(Claim { condition: Condition { direction: *direction, ..claim.condition.clone() }, ..claim });
        }
    }

    /// What `symptom` means, where `case` has all of `symptoms` now and behaved as `before` then.
    pub(crate) fn decide(&self, case: &Case, symptoms: &[Symptom], before: &Before, symptom: Symptom) -> Decision {
        let decision = self.decide_by_known(case, symptoms, before, symptom);
        let may_be_uncovered = decision == Decision::Uncovered || *before == Before::Unknown;
        let is_reported = |claim: &Claim| match claim.owner {
            Owner::Finding(_) | Owner::Disputed(_) => true,
            Owner::Uncovered(_) => may_be_uncovered,
            Owner::Known(_) => false,
        };
        match decision {
            Decision::Accounted(_) => decision,
            _ => self
                .find(|claim| is_reported(claim) && claim.covers(case, symptom.check))
                .map_or(decision, Decision::Accounted),
        }
    }

    /// Whether the case is cheap to try, and its failing `check` would be news. So a new fault never shrinks into an
    /// old one.
    pub(crate) fn leave_open(&self, case: &Case, check: Check) -> bool {
        let is_costly = |claim: &Claim| claim.check == Check::Hang || claim.corrupts_worker();
        !self.list.iter().any(|claim| (claim.check == check || is_costly(claim)) && claim.reaches(case))
    }

    /// The first symptom that is not accounted for.
    pub(crate) fn first_open(&self, case: &Case, symptoms: &[Symptom], before: &Before) -> Option<(Symptom, Decision)> {
        let mut decisions = symptoms.iter().map(|symptom| (*symptom, self.decide(case, symptoms, before, *symptom)));
        decisions.find(|(_, decision)| !matches!(decision, Decision::Accounted(_)))
    }

    /// The checks in which every symptom is accounted for, and by no finding.
    pub(crate) fn excused(&self, case: &Case, symptoms: &[Symptom], before: &Before) -> Vec<Check> {
        let is_excused = |symptom: &Symptom| match self.decide(case, symptoms, before, *symptom) {
            Decision::Accounted(claim) => !matches!(self.list[claim].owner, Owner::Finding(_)),
            _ => false,
        };
        let (excused, others): (Vec<&Symptom>, Vec<&Symptom>) = symptoms.iter().partition(|it| is_excused(it));
        excused.into_iter().map(|it| it.check).filter(|check| others.iter().all(|it| it.check != *check)).collect()
    }

    /// The checks of the symptoms that no known failure excuses, whether or not they have been reported.
    pub(crate) fn unexcused(&self, case: &Case, symptoms: &[Symptom], before: &Before) -> Vec<Check> {
        let is_open =
            |it: &&Symptom| !matches!(self.decide_by_known(case, symptoms, before, **it), Decision::Accounted(_));
        symptoms.iter().filter(is_open).map(|symptom| symptom.check).collect()
    }

    /// The known claims that end workers, or used to, and whose condition the case meets.
    pub(crate) fn known_killers(&self, case: &Case) -> impl Iterator<Item = &Claim> {
        self.list.iter().filter(|claim| claim.is_known() && claim.kills_worker() && claim.condition.matches(case))
    }

    fn find(&self, test: impl Fn(&Claim) -> bool) -> Option<usize> {
        self.list.iter().position(test)
    }

    fn known(&self, case: &Case, check: Check, proof: Proof) -> Option<usize> {
        self.find(|claim| claim.is_known() && claim.proof == proof && claim.covers(case, check))
    }

    fn decide_by_known(&self, case: &Case, symptoms: &[Symptom], before: &Before, symptom: Symptom) -> Decision {
        let shown = self.known(case, symptom.check, Proof::Shown);
        let known = || shown.or_else(|| self.known(case, symptom.check, Proof::Awaited));
        let excused_or = |otherwise: Decision| known().map_or(otherwise, Decision::Accounted);
        let killers = || self.known_killers(case);
        let survives = !symptoms.iter().any(|symptom| symptom.ends_worker());
        let then = match before {
            Before::Ran(then) => then,
            Before::Skipped => {
                // Such a case was never waited for, so once the hang is gone nothing shows that it used to hang.
                let explains = |claim: &Claim| claim.check != Check::Hang || claim.proof == Proof::Shown;
                let could_not_run = survives && killers().any(explains);
                return excused_or(if could_not_run { Decision::Uncovered } else { Decision::New });
            }
            Before::Unknown => {
                let could_not_run = |claim: &Claim| match self.list_first_checks_only {
                    true => claim.proof == Proof::Shown,
                    false => survives && claim.is_repaired && claim.check == Check::Crash,
                };
                let otherwise = || if killers().any(could_not_run) { Decision::Uncovered } else { Decision::New };
                return shown
                    .or_else(|| self.excuse_of_format_1(case, symptoms))
                    .map_or_else(otherwise, Decision::Accounted);
            }
        };
        let failed = |check: Check| then.iter().any(|earlier| earlier.check == check);
        // A pop that has come nearer to the right one is what mending one of two faults looks like.
        let was_further_off = |earlier: &Symptom| {
            let (then, now) = (earlier.detail, symptom.detail);
            [earlier.check, symptom.check] == [Check::Stack; 2]
                && then.signum() == now.signum()
                && then.abs() > now.abs()
        };
        // Two faults may add up or cancel out in a case that fails anyway. Mending one changes what the other shows.
        let may_have_added_up = || {
            let is_repaired =
                |claim: &Claim| claim.is_repaired && claim.check == symptom.check && claim.condition.matches(case);
            matches!(symptom.check, Check::Stack | Check::Argument)
                && !then.is_empty()
                && self.list.iter().any(is_repaired)
        };
        if then.contains(&symptom) || then.iter().any(was_further_off) {
            excused_or(Decision::Unlisted)
        } else if survives && !before.survived() {
            excused_or(Decision::Uncovered)
        } else if symptom.check == Check::Alignment && symptom.detail != STACK_ALIGNMENT {
            // Memory from an allocator may have been aligned by chance.
            excused_or(Decision::New)
        } else if failed(Check::Capability) || may_have_added_up() {
            excused_or(Decision::New)
        } else {
            known().map_or(Decision::New, Decision::Changed)
        }
    }

    /// Such a file knows nothing of what follows a case's first symptom. Nor does it where two sides disagree on how
    /// a struct comes back and no argument moves to show it: one then followed a stray pointer, with any outcome.
    fn excuse_of_format_1(&self, case: &Case, symptoms: &[Symptom]) -> Option<usize> {
        let first = symptoms.first().filter(|_| self.list_first_checks_only)?;
        let with_result = |result| Signature { result, ..case.signature.clone() }.place(case.dialect).arguments;
        let is_stray = |claim: &Claim| {
            Class::records().is_superset(claim.condition.result.classes)
                && with_result(None) == with_result(Some(Type::structure([Scalar::I32; 3])))
        };
        let is_shown = |claim: &Claim| claim.is_known() && claim.proof == Proof::Shown && claim.reaches(case);
        self.find(|claim| is_shown(claim) && (claim.check == first.check || is_stray(claim)))
    }

    /// The conditions whose cases must not share a worker with the others.
    pub(crate) fn reaches(&self) -> Vec<Condition> {
        let mut conditions: Vec<Condition> = Vec::new();
        for claim in self.list.iter().filter(|claim| claim.proof != Proof::Gone) {
            if !conditions.contains(&claim.condition) {
                conditions.push(claim.condition.clone());
            }
        }
        conditions
    }
}
