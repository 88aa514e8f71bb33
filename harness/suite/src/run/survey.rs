//! Finds an FFI's common faults in one go, once it is known to have any.
//!
//! A clean worker stops at its first failure, so exploring finds one fault for each worker that it starts. Here one
//! worker runs on past failures. Its cases are not counted and decide nothing: all are run again by the rounds.

use callconv_protocol::{Source, Stop};

use super::Run;
use crate::Error;
use crate::runner::{Exploration, Partner, Phase};
use crate::store::Before;

const CASES: usize = 4096;
/// Each crash takes one.
const MOST_WORKERS: usize = 6;

impl Run<'_> {
    pub(super) fn has_repeatable_finding(&self) -> bool {
        self.report.findings.iter().any(|finding| finding.when.is_some())
    }

    /// A gate has its known failures already, and each new one must be compared with what was there before.
    pub(super) fn may_survey(&self, phase: &Phase) -> bool {
        matches!(phase.sequence.source, Source::Drawn) && self.expectations.is_none()
    }

    /// `numbers` are cases of the phase that have yet to be run.
    pub(super) fn survey(&mut self, phase: &Phase, numbers: impl Iterator<Item = u64>) -> Result<(), Error> {
        let mut numbers: Vec<u64> = numbers.take(CASES).collect();
        let mut trials = self.tester.trials(Partner::Probe);
        for _ in 0..MOST_WORKERS {
            let page = &numbers[..numbers.len().min(self.tester.runner.kind().cases_a_worker())];
            if page.is_empty() || self.has_had_enough_findings() {
                break;
            }
            let (avoid, terms) = (self.claims.reaches(), self.tester.terms());
            let observations = self.tester.explore(&Exploration {
                phase,
                numbers: page,
                avoid: &avoid,
                stop: Stop::AtCrash,
                terms,
            })?;
            numbers.drain(..observations.len());
            for observation in observations.iter().filter(|it| !it.record.symptoms.is_empty()) {
                let (case, symptoms) = (phase.sequence.case(observation.number), &observation.record.symptoms);
                let is_open = |run: &Self| run.claims.first_open(&case, symptoms, &Before::Unknown).is_some();
                if self.has_had_enough_findings() || !is_open(self) {
                    continue;
                }
                trials.relax();
                let verdict = trials.try_one(&case)?;
                self.find_claims(&mut trials, &case, &verdict, &Before::Unknown)?;
                // What does not recur may be the work of an earlier case, and only the rounds can tell.
                if verdict.failures().is_empty()
                    || self.claims.first_open(&case, &verdict.symptoms(), &Before::Unknown).is_some()
                {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}
