//! Joins the reports of a run's shards.

use super::{Report, Standing, Tally};
use crate::{Error, Shard};

impl Report {
    /// One report for the whole run. Every shard must be there, once, or a lost one would pass for a clean one.
    pub fn merge(mut parts: Vec<Self>) -> Result<Self, Error> {
        parts.sort_by(|a, b| a.shards.cmp(&b.shards));
        let mut parts = parts.into_iter();
        let mut whole = parts.next().ok_or_else(|| Error::Usage("there are no reports to merge".into()))?;
        for part in parts {
            whole.absorb(part)?;
        }
        let count = whole.shards.first().map_or(1, |shard| shard.count);
        let is_there = |shard: &Shard| whole.shards.iter().filter(|own| *own == shard).count() == 1;
        match (1..=count).map(|index| Shard { index, count }).find(|shard| !is_there(shard)) {
            Some(Shard { index, .. }) => Err(Error::Usage(format!("shard {index}/{count} must be given exactly once"))),
            None if whole.shards.len() as u64 != count => Err(Error::Usage("the reports divide the run in different ways".into())),
            None => Ok(whole),
        }
    }

    fn absorb(&mut self, part: Self) -> Result<(), Error> {
        let run = |report: &Self| format!("{} with seed {} under {:?}", report.subject, report.seed, report.dialects);
        if run(self) != run(&part) {
            return Err(Error::Usage(format!("the reports are of different runs: {}, and {}", run(self), run(&part))));
        }
        self.shards.extend(part.shards);
        self.ending = self.ending.max(part.ending);
        self.signatures_estimated = true;
        for (sum, more) in [
            (&mut self.cases, part.cases),
            (&mut self.calls, part.calls),
            (&mut self.callback_calls, part.callback_calls),
            (&mut self.signatures, part.signatures),
            (&mut self.unsupported, part.unsupported),
            (&mut self.skipped, part.skipped),
            (&mut self.restarted_workers, part.restarted_workers),
        ] {
            *sum = sum.saturating_add(more);
        }
        part.unsupported_reasons.into_iter().for_each(|(reason, count)| *self.unsupported_reasons.entry(reason).or_default() += count);
        part.matrix.into_iter().for_each(|table| self.add_tally(&table.against, Tally(table.cells)));
        for finding in part.findings {
            let witness = finding.witness.as_ref().map(|witness| &witness.0);
            let is_same = |own: &&mut super::Finding| {
                own.id == finding.id || own.check == finding.check && own.when.as_ref().zip(witness).is_some_and(|(when, case)| when.matches(case))
            };
            match self.findings.iter_mut().find(is_same) {
                Some(own) => own.cases += finding.cases,
                None => self.findings.push(finding),
            }
        }
        for known in part.known {
            match self.known.iter_mut().find(|own| own.id == known.id) {
                Some(own) if known.standing == Standing::Failing => (own.hid, own.standing) = (own.hid + known.hid, Standing::Failing),
                Some(own) => own.hid += known.hid,
                None => self.known.push(known),
            }
        }
        let new_notes: Vec<String> = part.notes.into_iter().filter(|note| !self.notes.contains(note)).collect();
        self.notes.extend(new_notes);
        Ok(())
    }
}
