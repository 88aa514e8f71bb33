//! A case failed among others but passes alone. This looks for what in its worker's past is to blame.

use callconv_abi::Check;
use callconv_cases::Condition;
use callconv_protocol::{Source, Stop};

use super::Tester;
use crate::Error;
use crate::runner::{Exploration, Phase};

impl Tester<'_> {
    /// `history` is what a worker ran, up to the case that failed `check`. This gives the position of the last case
    /// without which it passes; none if it passes after all of them too. That is its own position if its failure
    /// hangs on something as slight as the garbage on the stack.
    pub(crate) fn find_culprit(self, phase: &Phase, history: &[u64], check: Check) -> Result<Option<usize>, Error> {
        let recurs_from = |start: usize| {
            let numbers = &history[start..];
            let exploration = Exploration { phase, numbers, avoid: &[], stop: Stop::AtCrash, terms: self.terms() };
            let observations = self.explore(&exploration)?;
            let symptoms = observations.get(numbers.len() - 1).map(|last| &last.record.symptoms[..]);
            Ok::<_, Error>(symptoms.unwrap_or_default().iter().any(|symptom| symptom.check == check))
        };
        if !recurs_from(0)? {
            return Ok(None);
        }
        let (mut recurs, mut passes) = (0, history.len());
        while passes - recurs > 1 {
            let middle = recurs.midpoint(passes);
            *if recurs_from(middle)? { &mut recurs } else { &mut passes } = middle;
        }
        Ok(Some(recurs))
    }

    /// Whether the same cases fail again at about the same point, and again in one that passes alone.
    /// A leak does that: just where the memory runs out differs from one process to the next.
    pub(crate) fn wears_out(self, phase: &Phase, history: &[u64], avoid: &[Condition]) -> Result<bool, Error> {
        // Only drawn cases go on beyond the end of any chunk.
        let (Source::Drawn, [first, .., last]) = (phase.sequence.source, history) else { return Ok(false) };
        let failure_in = |numbers: &[u64]| {
            let exploration = Exploration { phase, numbers, avoid, stop: Stop::AtFailure, terms: self.terms() };
            let mut observations = self.runner.explore(&exploration)?.into_iter();
            Ok::<_, Error>(observations.find(|it| !it.record.symptoms.is_empty()).map(|it| it.number))
        };
        let numbers: Vec<u64> =
            (*first..=last + (last - first) / 4).take(self.runner.kind().cases_a_worker()).collect();
        let Some(again) = failure_in(&numbers)? else { return Ok(false) };
        Ok(failure_in(&[again])?.is_none())
    }
}
