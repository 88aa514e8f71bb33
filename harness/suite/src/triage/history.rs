//! A case failed among others but passes alone. This finds the earlier case that is to blame.

use callconv_cases::Condition;
use callconv_engine::ledger::Outcome;

use crate::legs::Leg;
use crate::{Error, Suite};

impl Suite<'_> {
    /// The last case from `first` on without which case `victim` passes; none if it passes after all of them too.
    /// That is `victim` itself if its failure hangs on something as slight as the garbage on the stack.
    pub(crate) fn find_culprit(
        &self,
        leg: &Leg,
        first: u64,
        victim: u64,
        skip: &[Condition],
    ) -> Result<Option<u64>, Error> {
        let recurs_from = |start: u64| {
            let explored = self.explore(leg, start..victim + 1, skip)?;
            let outcome = explored.records.get((victim - start) as usize).map(|record| record.outcome);
            Ok::<_, Error>(matches!(outcome, Some(Outcome::Failed(_))))
        };
        if !recurs_from(first)? {
            return Ok(None);
        }
        let (mut recurs, mut passes) = (first, victim + 1);
        while passes - recurs > 1 {
            let middle = recurs.midpoint(passes);
            *if recurs_from(middle)? { &mut recurs } else { &mut passes } = middle;
        }
        Ok(Some(recurs))
    }
}
