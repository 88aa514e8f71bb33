//! Decides whose fault a failure is. No case is blamed for what an earlier one did.

use callconv_abi::{Check, Fault};
use callconv_cases::{Case, Condition};
use callconv_engine::ledger::{CAPACITY, Outcome};
use callconv_engine::wire::{Compiled, Failure, Verdict};

use super::Run;
use crate::legs::{Leg, Witness};
use crate::triage::{Cause, Inquiry, Partner};
use crate::worker::worker_path;
use crate::{Error, Finding};

/// A worker can be killed from outside, but not this often.
const MOST_KILLED_WORKERS: u64 = 50;

/// A case that failed while exploring.
pub(super) struct Suspect<'a> {
    pub(super) leg: &'a Leg,
    /// The first case that its worker ran.
    pub(super) first: u64,
    pub(super) index: u64,
    pub(super) check: Check,
    pub(super) ended_worker: bool,
    /// Whether all that is known is that the process ended.
    pub(super) vanished: bool,
    /// Whether an earlier case failed in its worker.
    pub(super) follows_failure: bool,
    pub(super) skip: &'a [Condition],
}

pub(super) enum Blame {
    /// The case fails by itself.
    Own,
    /// It is innocent, and must be run again.
    Elsewhere,
    /// It failed, but does not do so again.
    Fluke,
}

impl Run<'_> {
    pub(super) fn blame(&mut self, suspect: &Suspect<'_>) -> Result<Blame, Error> {
        let case = suspect.leg.course.case(suspect.index);
        // A death may have come from outside, so only a trial can show that it belongs to a cause that is not deadly.
        if let Some(cause) = self
            .causes
            .iter_mut()
            .find(|cause| cause.covers(&case, suspect.check) && (cause.deadly || !suspect.vanished))
        {
            (cause.cases, cause.deadly) = (cause.cases + 1, cause.deadly | suspect.ended_worker);
            return Ok(Blame::Own);
        }
        let mut partners = self.partners(&case);
        if let (Witness::BuiltIn(dialect), Some(compiled)) = (&suspect.leg.witness, suspect.leg.course.compiled) {
            let number = compiled.number(suspect.index);
            let dll = worker_path(&self.suite.fixtures.join(callconv_fixtures::generated_dll(*dialect, number)));
            partners.push(Partner::BuiltIn(Compiled { dll, callees: None }, number));
        } else if let Witness::Probe = suspect.leg.witness {
            partners.truncate(1);
        }
        // A worker that died between two cases points to the next, which may be one that it would have declined.
        let is_in_scope = suspect.leg.course.scope.admits(&case);
        if is_in_scope && self.account_for(&case, None, partners, Some(suspect.check))? {
            return Ok(Blame::Own);
        }

        let culprit = self.suite.find_culprit(suspect.leg, suspect.first, suspect.index, suspect.skip)?;
        let mut earlier = culprit.filter(|culprit| *culprit < suspect.index);
        if let Some(culprit) = earlier.map(|index| suspect.leg.course.case(index)) {
            let is_known = |cause: &&mut Cause| cause.condition.matches(&culprit);
            if let Some(cause) = self.causes.iter_mut().find(is_known) {
                cause.deadly = true;
                return Ok(Blame::Elsewhere);
            }
            if self.suite.is_foreign() && self.account_for(&culprit, Some(&case), vec![Partner::Probe], None)? {
                return Ok(Blame::Elsewhere);
            }
        } else if suspect.follows_failure && culprit.is_none() {
            // A failure that has been accounted for may have ruined the heap, in a way that does not repeat.
            self.report.restarted_workers += 1;
            return Ok(Blame::Elsewhere);
        } else if culprit.is_none() && self.wears_out(suspect)? {
            earlier = Some(suspect.first);
        } else if suspect.vanished && culprit.is_none() {
            self.note_killed_worker()?;
            return Ok(Blame::Elsewhere);
        }
        let (check, fault) = match earlier {
            Some(culprit) => {
                let observed = format!(
                    "this one fails its {} check, but only after {} others",
                    suspect.check,
                    suspect.index - culprit
                );
                (Check::Damage, Fault::new(Check::Damage, "calls go on working however many came before", observed))
            }
            None => (
                suspect.check,
                Fault::new(suspect.check, "every call conforms", "this one failed once, and did not do so again"),
            ),
        };
        self.flukes += 1;
        match self.report.findings.iter_mut().find(|finding| finding.when.is_none() && finding.check == check) {
            Some(earlier) => earlier.cases += 1,
            None => self.add_finding(Finding::unrepeatable(&case, fault), false),
        }
        Ok(Blame::Fluke)
    }

    /// Whether the same cases fail in the same way at about the same point, again in one that passes alone.
    /// A leak does that: just where the memory runs out differs from one process to the next.
    fn wears_out(&self, &Suspect { leg, first, index, check, skip, .. }: &Suspect<'_>) -> Result<bool, Error> {
        // Only the probe has cases beyond the end of any chunk.
        if !matches!(leg.witness, Witness::Probe) || index == first {
            return Ok(false);
        }
        let failure_in = |cases| {
            let records = self.suite.explore(leg, cases, skip)?.records;
            Ok::<_, Error>(records.iter().position(|record| record.outcome == Outcome::Failed(check)))
        };
        let length = ((index - first) * 5 / 4 + 1).min(CAPACITY as u64);
        let Some(again) = failure_in(first..first + length)?.map(|position| first + position as u64) else {
            return Ok(false);
        };
        Ok(failure_in(again..again + 1)?.is_none())
    }

    /// Tries the case alone. If it fails, it joins a cause or becomes a finding.
    fn account_for(
        &mut self,
        case: &Case,
        victim: Option<&Case>,
        partners: Vec<Partner>,
        expected: Option<Check>,
    ) -> Result<bool, Error> {
        // A witness may lose what it shared with the case, and then the case shrinks again, away from that finding.
        for _ in 0..3 {
            let opened = Inquiry::open(
                self.suite,
                self.scope_of(case),
                &self.causes,
                partners.clone(),
                (case, victim),
                expected,
            );
            let (mut inquiry, failure) = match opened {
                Ok(Ok(opened)) => opened,
                Ok(Err(_)) => return Ok(false),
                Err(error) => {
                    return Err(self.keep_unshrunk(
                        case,
                        expected.map(|check| Fault::new(check, "every call conforms", "this one did not")),
                        error,
                    ));
                }
            };
            let mut check = failure.fault.check;
            if !self.causes.iter().any(|cause| cause.covers(case, check)) {
                check = inquiry.usual_check(case)?.unwrap_or(check);
            }
            if !self.causes.iter().any(|cause| cause.covers(case, check)) {
                match inquiry.conclude(case, &failure).map(|finding| (finding, inquiry.is_deadly())) {
                    Ok((Some(finding), deadly)) => self.add_finding(finding, deadly),
                    Ok((None, _)) => return Ok(false),
                    Err(error) => return Err(self.keep_unshrunk(case, Some(failure.fault), error)),
                }
            }
            if let Some(cause) = self.causes.iter_mut().find(|cause| cause.covers(case, check)) {
                cause.cases += 1;
                break;
            }
            if self.report.findings.len() >= self.suite.options.most_findings {
                break;
            }
        }
        Ok(true)
    }

    /// An interrupted run still reports the failure that it was working on.
    fn keep_unshrunk(&mut self, case: &Case, fault: Option<Fault>, error: Error) -> Error {
        let is_first = !self.report.findings.iter().any(|finding| finding.hints.iter().any(|hint| hint == UNSHRUNK));
        if let (Error::Interrupted, Some(Verdict::Failed(failure)), true) = (&error, fault.map(Verdict::from), is_first)
        {
            let failure = Failure { hints: vec![UNSHRUNK.into()], ..*failure };
            self.add_finding(Finding::new(case, None, failure, Condition::around(case), None), false);
        }
        error
    }

    fn note_killed_worker(&mut self) -> Result<(), Error> {
        self.report.restarted_workers += 1;
        self.killed_workers += 1;
        if self.killed_workers < MOST_KILLED_WORKERS {
            return Ok(());
        }
        let reason =
            format!("its process ended {MOST_KILLED_WORKERS} times, and no case is to blame; is something killing it?");
        Err(Error::Adapter { subject: self.report.subject.clone(), reason })
    }
}

const UNSHRUNK: &str = "the run was stopped before this was shrunk or confirmed";
