//! Explores in rounds. The tasks of a round run at once; what came of them is then gone through in order.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use callconv_cases::Condition;
use callconv_protocol::Outcome;
use rayon::prelude::*;

use super::Run;
use super::blame::{Blame, Suspect};
use super::counts::Counts;
use super::isolation::{Isolation, Log, run_clean};
use crate::Error;
use crate::report::{Ending, Report};
use crate::runner::{Kind, Observation, Phase};
use crate::store::Before;

const MOST_CHUNKS: usize = 64;
/// Past this many failures that do not recur, going on would only take long.
const MOST_UNREPEATABLE: usize = 20;
const MOST_UNCOVERED: usize = 60;
/// How many workers a group of cases may end while what each does is being recorded or compared.
const THOROUGH_SAMPLES: u32 = 40;

/// Cases of the phase with this index.
pub(super) struct Task {
    pub(super) phase: usize,
    pub(super) numbers: Vec<u64>,
    pub(super) is_isolated: bool,
}

/// A task that has been run.
pub(super) struct Done {
    pub(super) task: Task,
    pub(super) log: Log,
    /// What its failing cases did on the baseline.
    on_baseline: HashMap<u64, Before>,
    /// What its cases come to, if none failed. The log then no longer has them.
    counted: Option<Counts>,
}

/// The cases that the next round must run, for each phase.
struct Backlog {
    clean: Vec<Task>,
    isolated: Vec<Vec<u64>>,
}

impl Run<'_> {
    /// Explores the cases that the seed gives.
    pub(super) fn explore(&mut self) -> Result<(), Error> {
        let mut phases = self.tester.runner.phases(&self.scopes)?;
        let (options, control) = (self.options, self.control);
        if options.time.is_none() || options.cases.is_some() {
            control
                .planned
                .store(phases.iter().map(|phase| phase.remaining.end - phase.remaining.start).sum(), Relaxed);
        }
        let judged_before = self.report.judged();
        let outcome = self.work_through(&mut phases, Vec::new());
        self.explored += self.report.judged() - judged_before;
        outcome
    }

    /// Does `tasks` and all that the phases hand out, unless the run ends first.
    pub(super) fn work_through(&mut self, phases: &mut [Phase], mut tasks: Vec<Task>) -> Result<(), Error> {
        let (kind, deadline) = (self.tester.runner.kind(), self.deadline.filter(|_| tasks.is_empty()));
        let is_time_up = |round: u32| round > 0 && deadline.is_some_and(|deadline| Instant::now() >= deadline);
        let mut is_calm = true;
        for round in 0.. {
            if is_time_up(round) {
                self.report.ending = self.report.ending.max(Ending::TimeUp);
                tasks.retain(|task| task.is_isolated);
            } else {
                self.top_up(&mut tasks, phases, round, is_calm);
            }
            if tasks.is_empty() || self.has_had_enough() {
                break;
            }
            let (avoid, claims_before, had_findings) =
                (self.claims.reaches(), self.claims.list.len(), self.has_repeatable_finding());
            // The groups that end workers are sampled once a round.
            let first_of_its_phase = |task: &Task| tasks.iter().position(|it| it.is_isolated && it.phase == task.phase);
            let sampling: Vec<bool> =
                (0..).zip(&tasks).map(|(at, task)| first_of_its_phase(task) == Some(at)).collect();
            let run = |(task, is_sampling): (Task, bool)| {
                let is_dropped = !task.is_isolated && is_time_up(round);
                (!is_dropped).then(|| self.run_task(&phases[task.phase], task, &avoid, is_sampling))
            };
            let outcomes: Vec<_> = tasks.into_par_iter().zip(sampling).with_max_len(1).filter_map(run).collect();
            self.note_repairs(phases, outcomes.iter().flatten());

            let mut backlog = Backlog { clean: Vec::new(), isolated: vec![Vec::new(); phases.len()] };
            // Studying a failure takes one core, so the others compile what the next rounds need.
            let has_failures = outcomes.iter().flatten().any(|done| done.counted.is_none());
            let goes_on = has_failures && self.options.most_findings > 1 && self.options.jobs.get() > 1;
            let ahead = phases
                .iter()
                .filter(|_| goes_on)
                .flat_map(|it| it.chunks_to_compile().into_iter().map(move |chunk| (it, chunk)));
            let (runner, ahead) = (self.tester.runner, ahead.collect::<Vec<_>>());
            let compile_ahead = || ahead.into_par_iter().for_each(|(phase, chunk)| runner.prepare(phase, &chunk));
            rayon::join(|| self.go_through_round(phases, outcomes, &avoid, &mut backlog), compile_ahead).0?;
            tasks = backlog.clean;
            is_calm = self.claims.list.len() == claims_before;
            if !had_findings && self.has_repeatable_finding() && self.may_survey(&phases[0]) {
                let left = tasks.iter().filter(|task| task.phase == 0).flat_map(|task| task.numbers.iter().copied());
                self.survey(&phases[0], left.chain(phases[0].remaining.clone()))?;
            }
            // A hunt usually ends by being stopped, and then nothing more can be run.
            if deadline.is_some() {
                self.confirm_findings()?;
            }
            for (phase, numbers) in backlog.isolated.iter().enumerate() {
                let lists = phases[phase].split(numbers, kind);
                tasks.extend(lists.into_iter().map(|numbers| Task { phase, numbers, is_isolated: true }));
            }
        }
        Ok(())
    }

    /// Adds new chunks to those left over. An FFI starts with the probe alone, where faults are cheapest to study. A
    /// new fault stops every worker that meets it, so while they keep coming, few are started.
    fn top_up(&self, tasks: &mut Vec<Task>, phases: &mut [Phase], round: u32, is_calm: bool) {
        let kind = self.tester.runner.kind();
        let is_foreign = kind != Kind::Model;
        let wanted = match (round, is_foreign, self.options.compiler.is_some()) {
            (_, false, false) => MOST_CHUNKS,
            (0, ..) => 2,
            (_, true, false) if is_calm => MOST_CHUNKS,
            _ => MOST_CHUNKS.min(2 << round.min(8)),
        };
        let probe_goes_first = is_foreign && round == 0 && phases.first().is_some_and(|it| !it.remaining.is_empty());
        let open = if probe_goes_first { 1 } else { phases.len() };
        while tasks.iter().filter(|task| !task.is_isolated).count() < wanted {
            let before = tasks.len();
            for (phase, source) in phases[..open].iter_mut().enumerate() {
                tasks.extend(source.next_chunk(round, kind).map(|numbers| Task { phase, numbers, is_isolated: false }));
            }
            if tasks.len() == before {
                break;
            }
        }
    }

    fn run_task(&self, phase: &Phase, task: Task, avoid: &[Condition], is_sampling: bool) -> Result<Done, Error> {
        let samples = if self.recording.is_some() { THOROUGH_SAMPLES } else { is_sampling.into() };
        let isolation = Isolation { tester: self.tester, claims: &self.claims, killers: &self.killers, samples };
        let mut log = match task.is_isolated {
            true => isolation.run(phase, &task.numbers, |number| self.pinned(phase, number))?,
            false => run_clean(self.tester, phase, &task.numbers, avoid)?,
        };
        let mut on_baseline = HashMap::new();
        if let Some(tester) = self.baseline.filter(|_| task.is_isolated && phase.catalogue().is_none()) {
            let failing = log.observations().filter(|it| !it.record.symptoms.is_empty()).map(|it| it.number);
            let numbers: Vec<u64> = failing.filter(|number| self.was_in_scope(&phase.sequence.case(*number))).collect();
            let isolation = Isolation { tester, samples: THOROUGH_SAMPLES, ..isolation };
            on_baseline.extend(isolation.run(phase, &numbers, |_| Before::Unknown)?.outcomes());
        }
        let run = log.observations().filter(|observation| observation.record.outcome != Outcome::Avoided).count();
        let done = if phase.catalogue().is_none() { run + log.skipped.len() } else { 0 };
        self.control.done.fetch_add(done as u64, Relaxed);
        let has_nothing_to_study = !task.is_isolated && log.observations().all(|it| it.record.symptoms.is_empty());
        let counted = has_nothing_to_study.then(|| {
            let mut counts = Counts::default();
            log.workers.drain(..).flatten().for_each(|observation| counts.add(&observation, &[]));
            counts
        });
        Ok(Done { task, log, on_baseline, counted })
    }

    pub(super) fn has_had_enough_findings(&self) -> bool {
        let Report { findings, uncovered, .. } = &self.report;
        findings.len() >= self.options.most_findings
            || uncovered.len() >= MOST_UNCOVERED
            || self.unrepeatable >= MOST_UNREPEATABLE
    }

    /// The same, for a step that is then left undone. The report says so.
    pub(super) fn has_had_enough(&mut self) -> bool {
        if self.has_had_enough_findings() {
            self.report.ending = Ending::TooManyFindings;
        }
        self.report.ending == Ending::TooManyFindings
    }

    fn go_through_round(
        &mut self,
        phases: &[Phase],
        outcomes: Vec<Result<Done, Error>>,
        avoid: &[Condition],
        backlog: &mut Backlog,
    ) -> Result<(), Error> {
        let mut stopped = Ok(());
        for outcome in outcomes {
            match outcome.and_then(|done| self.go_through(&phases[done.task.phase], done, avoid, backlog)) {
                // The other tasks are done, and belong in the report.
                Err(Error::Interrupted) => stopped = Err(Error::Interrupted),
                other => other?,
            }
        }
        stopped
    }

    /// Counts a task's cases and accounts for its failures.
    fn go_through(
        &mut self,
        phase: &Phase,
        mut done: Done,
        avoid: &[Condition],
        backlog: &mut Backlog,
    ) -> Result<(), Error> {
        let mut counts = done.counted.take().filter(|_| !self.has_had_enough()).unwrap_or_default();
        let mut again = Vec::new();
        let mut outcome = Ok(());
        for worker in &done.log.workers {
            outcome = outcome.and_then(|()| {
                let counted = self.go_through_worker(phase, &done, worker, avoid, &mut counts)?;
                again.extend(worker[counted..].iter().map(|observation| observation.number));
                Ok(())
            });
        }
        for (observation, group) in &done.log.skipped {
            counts.add_skipped(observation);
            self.count_under(self.claims.list[group.claim].owner);
            self.record(phase, observation.number, Before::Skipped);
        }
        backlog.isolated[done.task.phase].append(&mut counts.avoided);
        self.add_counts(&phase.name, counts);
        self.killers.extend(done.log.killers);
        again.extend(done.log.left);
        match done.task.is_isolated {
            true => backlog.isolated[done.task.phase].extend(again),
            false => backlog.clean.extend((!again.is_empty()).then_some(Task { numbers: again, ..done.task })),
        }
        outcome
    }

    /// Gives how many of the worker's cases have been dealt with. The rest have to be run again.
    fn go_through_worker(
        &mut self,
        phase: &Phase,
        done: &Done,
        worker: &[Observation],
        avoid: &[Condition],
        counts: &mut Counts,
    ) -> Result<usize, Error> {
        for (position, observation) in worker.iter().enumerate() {
            if self.has_had_enough() {
                return Ok(position);
            }
            if observation.record.symptoms.is_empty() {
                counts.add(observation, &[]);
                continue;
            }
            let on_baseline = done.on_baseline.get(&observation.number).cloned();
            let before = on_baseline.unwrap_or_else(|| self.pinned(phase, observation.number));
            let avoided = if done.task.is_isolated { &[] } else { avoid };
            let had_findings = !self.report.findings.is_empty();
            match self.blame(Suspect { phase, history: &worker[..=position], avoided, before })? {
                Blame::Own { excused } => counts.add(observation, &excused),
                // What came after a ruined case in that worker is worth nothing either.
                Blame::Elsewhere => return Ok(position),
            }
            if !had_findings {
                self.control.first_finding_at.store(self.report.cases + position as u64, Relaxed);
            }
            self.record(phase, observation.number, Before::Ran(observation.record.symptoms.clone()));
        }
        Ok(worker.len())
    }
}
