//! Runs one chunk of cases in a worker of its own, so that what a case meets never depends on scheduling.

use std::ops::Range;

use callconv_abi::Check;
use callconv_cases::Condition;
use callconv_engine::ledger::{Outcome, Record};
use callconv_engine::wire::{Compiled, Job, Reply};

use crate::legs::{Leg, Witness};
use crate::worker::{Answer, worker_path};
use crate::{Error, Suite};

/// What came of a chunk. It may have ended early, at a crash or a hang.
#[derive(Debug)]
pub(crate) struct Explored {
    /// One for each case that was started, in order.
    pub(crate) records: Vec<Record>,
    pub(crate) reasons: Vec<String>,
    /// Whether the last case ended the worker.
    pub(crate) ended_early: bool,
    /// Whether the worker ended with no exception, as it does when something outside kills it.
    pub(crate) vanished: bool,
}

impl Suite<'_> {
    pub(crate) fn explore(&self, leg: &Leg, range: Range<u64>, skip: &[Condition]) -> Result<Explored, Error> {
        let course = &leg.course;
        let mut batch = None;
        let compiled = match (&leg.witness, course.compiled) {
            (Witness::BuiltIn(dialect), Some(compiled)) => {
                let dll = self.fixtures.join(callconv_fixtures::generated_dll(*dialect, compiled.number(range.start)));
                Some(Compiled { dll: worker_path(&dll), callees: None })
            }
            (Witness::NewlyCompiled(compilers), Some(compiled)) => {
                let numbers = compiled.number(range.start)..=compiled.number(range.end - 1);
                // What is known to break a compiler must stay out of its input.
                let cases = numbers.map(|number| (number, course.case(number * compiled.cases_each)));
                let cases = cases.filter(|(_, case)| {
                    !(self.keeps_from_compiler() && skip.iter().any(|condition| condition.matches(case)))
                });
                Some(
                    batch
                        .insert(
                            compilers
                                .build(cases.map(|(number, case)| (number, case.signature)).collect(), self.control)?,
                        )
                        .compiled
                        .clone(),
                )
            }
            _ => None,
        };
        let mut worker = self.start_worker()?;
        let job = Job::Explore { course: course.clone(), range: range.clone(), compiled, skip: skip.to_vec() };
        let (reply, death) = match worker.ask(job, self.options.patience)? {
            Answer::Reply(reply) => (Some(reply), None),
            Answer::Died { fault, draft } => (draft, Some(fault.check)),
        };
        let length = (range.end - range.start) as usize;
        let mut records: Vec<Record> =
            (0..worker.ledger.started().min(length)).map(|position| worker.ledger.read(position)).collect();
        // Between two cases the worker was already preparing the next, so that one is the first suspect.
        let is_between_cases =
            records.last().is_none_or(|last| !matches!(last.outcome, Outcome::Running | Outcome::Failed(_)));
        if death.is_some() && is_between_cases && records.len() < length {
            records.push(Record::of(&course.case(range.start + records.len() as u64)));
        }
        if let Some(last) = records.last_mut().filter(|last| last.outcome == Outcome::Running) {
            last.outcome = Outcome::Failed(death.unwrap_or(Check::Crash));
        }
        if let (Some(batch), Some(compiled)) = (&batch, course.compiled) {
            let first_cases = records.iter_mut().zip(range).filter(|(_, index)| index % compiled.cases_each == 0);
            for (record, _) in first_cases.filter(|(_, index)| batch.rejected.contains_key(&compiled.number(*index))) {
                record.outcome = Outcome::Failed(Check::Compile);
            }
        }
        let reasons = if let Some(Reply::Reasons(reasons)) = reply { reasons } else { Vec::new() };
        let vanished = death.is_some() && worker.ledger.death().is_none();
        Ok(Explored { vanished, ended_early: death.is_some() || records.len() < length, records, reasons })
    }

    /// An FFI's callbacks still need a signature whose calls are skipped.
    fn keeps_from_compiler(&self) -> bool {
        !self.is_foreign()
    }
}
