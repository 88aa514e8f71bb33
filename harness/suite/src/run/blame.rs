//! Decides whose fault a failure is. No case is blamed for what an earlier one did, and no failure is dismissed.

use callconv_abi::{Check, Fault};
use callconv_cases::{Case, Condition};
use callconv_findings::{Failure, Stage, Symptom};
use callconv_protocol::Outcome;

use super::Run;
use crate::runner::{Kind, Observation, Partner, Phase};
use crate::store::Before;
use crate::{Error, Finding};

/// A case that failed while exploring.
pub(super) struct Suspect<'a> {
    pub(super) phase: &'a Phase,
    /// What its worker did, with the case itself last.
    pub(super) history: &'a [Observation],
    /// The conditions that its worker kept clear of.
    pub(super) avoided: &'a [Condition],
    pub(super) before: Before,
}

pub(super) enum Blame {
    /// The failure is the case's own, as far as anyone can tell. It may fail some checks that are no finding.
    Own { excused: Vec<Check> },
    /// An earlier case did the harm, so this one must be run again.
    Elsewhere,
}

impl Run<'_> {
    pub(super) fn blame(
        &mut self,
        Suspect { phase, history, avoided, mut before }: Suspect<'_>,
    ) -> Result<Blame, Error> {
        let Observation { number, record, .. } = &history[history.len() - 1];
        let (case, symptoms) = (phase.sequence.case(*number), &record.symptoms);
        // A worker that died between two cases points to the next, which may be one that it would not have run.
        let was_run = !avoided.iter().any(|condition| condition.matches(&case));
        let is_compared = self.baseline.is_none() || before != Before::Unknown;
        if was_run && is_compared && self.account(&case, symptoms, &before) {
            return Ok(Blame::Own { excused: self.claims.excused(&case, symptoms, &before) });
        }
        if was_run && phase.sequence.scope.admits(&case) {
            let partners = self.partners_in(phase, *number, &case);
            if phase.catalogue().is_none() {
                before.join(self.on_baseline(&case, &partners)?);
            }
            let outcome = self.investigate(&case, symptoms, &before, partners);
            if outcome.map_err(|error| self.keep_unshrunk(&case, symptoms[0], error))? {
                return Ok(Blame::Own { excused: self.claims.excused(&case, symptoms, &before) });
            }
        }
        let open = self.claims.first_open(&case, symptoms, &before).map_or(symptoms[0], |(symptom, _)| symptom);
        // A runtime that a known crash is ending may get stuck on its way out.
        if was_run && open.check == Check::Hang && self.claims.known_killers(&case).any(|it| it.check == Check::Crash) {
            let mut excused = self.claims.excused(&case, symptoms, &before);
            excused.push(Check::Hang);
            return Ok(Blame::Own { excused });
        }
        self.blame_history(phase, history, avoided, &case, open.check)
    }

    /// For a case that does not fail `check` by itself.
    fn blame_history(
        &mut self,
        phase: &Phase,
        history: &[Observation],
        avoided: &[Condition],
        case: &Case,
        check: Check,
    ) -> Result<Blame, Error> {
        let was_run = |it: &&Observation| matches!(it.record.outcome, Outcome::Judged | Outcome::Declined(_));
        let numbers: Vec<u64> = history.iter().filter(was_run).map(|observation| observation.number).collect();
        let last = numbers.len() - 1;
        let culprit = self.tester.find_culprit(phase, &numbers, check)?;
        if let Some(position) = culprit.filter(|position| *position < last && self.tester.runner.kind() != Kind::Model)
            && self.investigate_damage(&phase.sequence.case(numbers[position]), case)?
        {
            return Ok(Blame::Elsewhere);
        }
        let has_failed = |it: &Observation| it.reason.is_none() && !it.record.symptoms.is_empty();
        let follows_failure = history[..history.len() - 1].iter().any(has_failed);
        let how = history[history.len() - 1].death.as_ref().map(|death| format!(" ({death})")).unwrap_or_default();
        let cases_before = match culprit {
            Some(position) => last - position,
            None if !follows_failure && self.tester.wears_out(phase, &numbers, avoided)? => last,
            None if follows_failure => {
                self.unrepeatable += 1;
                self.report.undecided.push(format!(
                    "the {} `{}` failed its {check} check once{how}, after other faults had shown in its worker, and never \
                     again; either they did the harm or it is a new fault",
                    case.direction,
                    case.signature.prototype()
                ));
                return Ok(Blame::Own { excused: Vec::new() });
            }
            None => 0,
        };
        self.add_unrepeatable(case, check, cases_before as u64, &how);
        Ok(Blame::Own { excused: Vec::new() })
    }

    /// Accounts for a case that failed against the probe, outside any exploration.
    pub(super) fn investigate_single(&mut self, case: &Case, symptoms: &[Symptom]) -> Result<(), Error> {
        let before = self.on_baseline(case, &[Partner::Probe])?;
        if !self.has_had_enough() && !self.investigate(case, symptoms, &before, vec![Partner::Probe])? {
            let open = self.claims.first_open(case, symptoms, &Before::Unknown);
            self.add_unrepeatable(case, open.map_or(symptoms[0].check, |(symptom, _)| symptom.check), 0, "");
        }
        Ok(())
    }

    /// Reports a case that failed `check` and passes alone. It may need so many `cases_before` it to fail.
    /// `how` is any more that is known, in brackets.
    pub(super) fn add_unrepeatable(&mut self, case: &Case, check: Check, cases_before: u64, how: &str) {
        let fault = if cases_before > 0 {
            let observed = format!("this one fails its {check} check{how}, and only after {cases_before} others");
            Fault::new(Check::Damage, "calls go on working however many came before", observed)
        } else {
            Fault::new(check, "every call conforms", format!("this one failed once{how}, and did not do so again"))
        };
        self.unrepeatable += 1;
        let is_alike = |it: &&mut Finding| it.when.is_none() && it.witness.is_some() && it.check == fault.check;
        match self.report.findings.iter_mut().find(is_alike) {
            Some(earlier) => earlier.cases += 1,
            None => self.add_finding(Finding::unrepeatable(case, fault)),
        }
    }

    /// What to try an explored case against, the cheapest first.
    fn partners_in(&self, phase: &Phase, number: u64, case: &Case) -> Vec<Partner> {
        let mut partners = self.partners(case);
        match phase.partner {
            Partner::Probe => partners.truncate(1),
            Partner::Fixtures(dialect) => {
                partners.push(Partner::Fixture(dialect, phase.sequence.signature_number(number)))
            }
            Partner::Compilers(_) | Partner::Fixture(..) => {}
        }
        partners
    }

    /// An interrupted run still reports the failure that it was working on.
    fn keep_unshrunk(&mut self, case: &Case, symptom: Symptom, error: Error) -> Error {
        let is_first = !self.report.findings.iter().any(|finding| finding.stage == Stage::Unshrunk);
        // With known failures, it may be one of those.
        if matches!(error, Error::Interrupted) && is_first && self.report.known.is_empty() {
            let fault = Fault::new(symptom.check, "every call conforms", "this one did not");
            let failure = Failure {
                hints: vec!["the run was stopped before this was shrunk or confirmed".into()],
                ..fault.into()
            };
            self.add_finding(Finding {
                stage: Stage::Unshrunk,
                ..Finding::new(case, failure, Condition::around(case))
            });
        }
        error
    }
}
