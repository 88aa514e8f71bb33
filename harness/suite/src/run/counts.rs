//! Adds up what cases did. A task in which nothing failed does so on its own thread.

use callconv_abi::Check;
use callconv_cases::Direction;
use callconv_findings::Reason;
use callconv_protocol::Outcome;

use super::Run;
use crate::report::{RuleCounts, Tally};
use crate::runner::Observation;

/// What some of a phase's cases add to the report.
#[derive(Default)]
pub(super) struct Counts {
    tally: Tally,
    rules: RuleCounts,
    cases: u64,
    skipped: u64,
    calls: u64,
    callback_calls: u64,
    /// The hash of each signature that was called.
    signatures: Vec<u64>,
    /// The reason for each case that was declined or not run.
    reasons: Vec<Reason>,
    /// The numbers of the cases that were left to an isolated worker. They count when they have run there.
    pub(super) avoided: Vec<u64>,
}

impl Counts {
    /// `excused` has those of its failed checks that are no finding.
    pub(super) fn add(&mut self, Observation { number, record, reason, .. }: &Observation, excused: &[Check]) {
        if record.outcome == Outcome::Avoided {
            return self.avoided.push(*number);
        }
        let cell = self.tally.cell(record.convention, record.direction);
        self.cases += 1;
        self.calls += u64::from(record.calls);
        self.callback_calls += if record.direction == Direction::Callback { u64::from(record.calls) } else { 0 };
        self.signatures.extend((record.calls > 0).then_some(record.signature));
        match (reason, record.symptoms.is_empty()) {
            (Some(reason), _) => {
                cell.unsupported += 1;
                return self.reasons.push(reason.clone());
            }
            (None, true) => cell.passed += 1,
            (None, false) => cell.count_failure(&record.symptoms, excused),
        }
        self.rules.count(record.rules, record.symptoms.is_empty());
    }

    pub(super) fn add_skipped(&mut self, Observation { record, .. }: &Observation) {
        self.tally.cell(record.convention, record.direction).skipped += 1;
        (self.cases, self.skipped) = (self.cases + 1, self.skipped + 1);
    }
}

impl Run<'_> {
    /// `against` names the phase.
    pub(super) fn add_counts(&mut self, against: &str, counts: Counts) {
        let report = &mut self.report;
        report.cases += counts.cases;
        report.skipped += counts.skipped;
        report.calls += counts.calls;
        report.callback_calls += counts.callback_calls;
        report.add_tally(against, counts.tally);
        counts.reasons.iter().for_each(|reason| report.decline(reason));
        counts.signatures.into_iter().for_each(|hash| self.distinct.insert(hash));
        self.rule_counts.absorb(&counts.rules);
    }
}
