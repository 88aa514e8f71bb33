//! Explores in rounds. The chunks of a round run at once; what came of them is then gone through in order.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use callconv_cases::{Condition, Direction};
use callconv_engine::ledger::{Outcome, Record};
use rayon::prelude::*;

use super::Run;
use super::blame::{Blame, Suspect};
use crate::Error;
use crate::explore::Explored;
use crate::legs::Leg;
use crate::report::{Ending, Tally};

const MOST_CHUNKS: usize = 64;
/// Past this many failures that do not recur, going on would only take long.
const MOST_FLUKES: usize = 20;

/// Cases of the leg with this index.
type Chunk = (usize, Range<u64>);

/// The conditions whose cases are skipped in a round, and the index of each one's cause.
struct Skips {
    conditions: Vec<Condition>,
    causes: Vec<usize>,
}

impl Run<'_> {
    pub(super) fn explore(&mut self) -> Result<(), Error> {
        let (suite, mut legs) = (self.suite, self.suite.legs(&self.scopes)?);
        if suite.options.time.is_none() || suite.options.cases.is_some() {
            suite.control.planned.store(legs.iter().map(|leg| leg.remaining.end - leg.remaining.start).sum(), Relaxed);
        }
        let mut chunks: Vec<Chunk> = Vec::new();
        for round in 0.. {
            self.top_up(&mut chunks, &mut legs, round);
            if chunks.is_empty() {
                break;
            }
            let deadly = self.causes.iter().enumerate().filter(|(_, cause)| cause.deadly).take(u8::MAX.into());
            let (causes, conditions) = deadly.map(|(index, cause)| (index, cause.condition.clone())).unzip();
            let (skips, deadline) = (Skips { conditions, causes }, self.deadline);
            let explore = |(leg, range): &Chunk| {
                if round > 0 && deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                    return Ok(None);
                }
                let explored = suite.explore(&legs[*leg], range.clone(), &skips.conditions)?;
                suite.control.done.fetch_add(explored.records.len() as u64, Relaxed);
                Ok(Some(explored))
            };
            let outcomes: Vec<Result<Option<Explored>, Error>> =
                chunks.par_iter().with_max_len(1).map(explore).collect();
            let mut stopped = None;
            for ((leg, range), outcome) in std::mem::take(&mut chunks).into_iter().zip(outcomes) {
                match outcome.and_then(|explored| {
                    explored.map(|explored| self.go_through(&legs[leg], range.start, &explored, &skips)).transpose()
                }) {
                    Ok(Some(next)) => chunks.extend((next < range.end).then_some((leg, next..range.end))),
                    Ok(None) => {}
                    // The other chunks are done, and belong in the report.
                    Err(Error::Interrupted) => stopped = Some(Error::Interrupted),
                    Err(other) => return Err(other),
                }
                if self.has_had_enough() {
                    self.report.ending = Ending::TooManyFindings;
                    return Ok(());
                }
            }
            stopped.map_or(Ok(()), Err)?;
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                self.report.ending = Ending::TimeUp;
                break;
            }
        }
        Ok(())
    }

    /// Adds new chunks to those left over. An FFI starts with the probe alone, where faults are cheapest to study.
    fn top_up(&self, chunks: &mut Vec<Chunk>, legs: &mut [Leg], round: u32) {
        let (foreign, is_program) = (self.suite.is_foreign(), self.suite.is_program());
        let wanted = match (round, foreign, self.suite.options.compiler.is_some()) {
            (_, false, false) => MOST_CHUNKS,
            (0, true, _) => 1,
            (0, false, true) => 2,
            _ => MOST_CHUNKS.min(1 << round.min(8) << usize::from(!foreign)),
        };
        let open_legs = if foreign && round < 3 && !legs[0].remaining.is_empty() { 1 } else { legs.len() };
        while chunks.len() < wanted {
            let before = chunks.len();
            chunks.extend(
                legs[..open_legs]
                    .iter_mut()
                    .enumerate()
                    .filter_map(|(index, leg)| Some((index, leg.next_chunk(round, is_program)?))),
            );
            if chunks.len() == before {
                break;
            }
        }
    }

    fn has_had_enough(&self) -> bool {
        self.report.findings.len() >= self.suite.options.most_findings || self.flukes >= MOST_FLUKES
    }

    /// Counts a chunk's cases and accounts for its failures. Gives the first case that has to be run again.
    fn go_through(&mut self, leg: &Leg, first: u64, explored: &Explored, skips: &Skips) -> Result<u64, Error> {
        let end = first + explored.records.len() as u64;
        let mut tally = Tally::default();
        let (mut next, mut follows_failure) = (Ok(end), false);
        for (index, record) in (first..).zip(&explored.records) {
            if let Outcome::Failed(check) = record.outcome {
                let ended_worker = explored.ended_early && index + 1 == end;
                let vanished = ended_worker && explored.vanished && check == callconv_abi::Check::Crash;
                let suspect = Suspect {
                    leg,
                    first,
                    index,
                    check,
                    ended_worker,
                    vanished,
                    follows_failure,
                    skip: &skips.conditions,
                };
                match self.blame(&suspect) {
                    Ok(Blame::Own) => follows_failure = true,
                    // What came after it in that worker is worth nothing either.
                    Ok(Blame::Elsewhere) => next = Ok(index),
                    Ok(Blame::Fluke) => next = Ok(index + 1),
                    Err(error) => next = Err(error),
                }
                if next.as_ref().is_ok_and(|next| *next == index) {
                    break;
                }
            }
            self.count(record, explored, skips, &mut tally);
            if !next.as_ref().is_ok_and(|next| *next == end) || self.has_had_enough() {
                break;
            }
        }
        self.report.add_tally(&leg.name, tally);
        self.suite.control.done.fetch_sub(end - next.as_ref().map_or(end, |next| *next), Relaxed);
        next
    }

    fn count(&mut self, record: &Record, explored: &Explored, skips: &Skips, tally: &mut Tally) {
        let (report, cell) = (&mut self.report, tally.cell(record.convention, record.direction));
        report.cases += 1;
        report.calls += u64::from(record.calls);
        report.callback_calls += if record.direction == Direction::Callback { u64::from(record.calls) } else { 0 };
        if record.calls > 0 {
            self.distinct.insert(record.signature);
        }
        match record.outcome {
            Outcome::Passed => cell.passed += 1,
            Outcome::Failed(check) => *cell.failed.entry(check).or_default() += 1,
            Outcome::Skipped(position) => {
                (cell.skipped, report.skipped) = (cell.skipped + 1, report.skipped + 1);
                skips.causes.get(usize::from(position)).inspect(|cause| self.causes[**cause].cases += 1);
            }
            Outcome::Declined(position) => {
                cell.unsupported += 1;
                report
                    .decline(explored.reasons.get(usize::from(position)).map_or("the reason was lost", String::as_str));
            }
            Outcome::Running => {
                cell.unsupported += 1;
                report.decline("its record was overwritten");
            }
        }
    }
}
