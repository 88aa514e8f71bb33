//! One long-lived worker for each direction. It does the same few jobs over and over, so whatever the FFI caches is
//! soon complete, and memory that goes on growing is a leak.

use callconv_abi::{Check, Fault};
use callconv_cases::{Case, Catalogue, Condition, Direction, Feature, Scenario};
use callconv_findings::{Failure, Symptom, Verdict};
use callconv_protocol::Repeated;
use rayon::prelude::*;

use super::Run;
use crate::report::{Standing, count};
use crate::runner::{Kind, Partner};
use crate::store::{Before, Entry};
use crate::triage::Claim;
use crate::{Error, Finding, Options};

/// With fewer jobs in each direction, no leak could be told from an allocator's first steps.
const LEAST_JOBS: u64 = 1000;
/// The lengths of the stages, in quarters of the jobs. The first is a warm-up, and those after the third are run only
/// while memory grows.
const STAGES: [u64; 6] = [1, 1, 2, 4, 8, 16];
const STAGES_ALWAYS_RUN: usize = 3;
/// The step in which heaps take memory.
const LEAST_GROWTH: u64 = 64 << 10;
/// No cache of a few signatures takes this much.
const SURE_GROWTH: u64 = 256 << 20;

/// How a long life ended.
enum Endurance {
    Sound,
    /// Memory grew by so many bytes a job, to the end.
    Leaks(u64),
    /// A case failed this check, after at least so many jobs.
    WoreOut {
        position: Option<usize>,
        check: Check,
        jobs: u64,
    },
}

/// What came of one direction.
struct Watched {
    /// The cases that were repeated.
    cases: Vec<Case>,
    /// Those that failed at once, and so were not.
    failing: Vec<(Case, Vec<Symptom>)>,
    endurance: Endurance,
    jobs: u64,
}

impl Run<'_> {
    pub(super) fn watch_memory(&mut self) -> Result<(), Error> {
        if self.tester.runner.kind() == Kind::Model || self.options.shard.index != 1 || self.has_had_enough() {
            return Ok(());
        }
        let jobs = self.jobs_in_a_life(self.options);
        if let Some(reason) = self.why_no_long_life(jobs) {
            self.report.notes.push(format!("memory was not watched in a long-lived worker: {reason}"));
            return Ok(());
        }
        let live = |direction| self.watch_cases(self.cases_to_repeat(direction), jobs);
        let watches: Vec<Watched> = Direction::ALL.into_par_iter().map(live).collect::<Result<_, Error>>()?;
        for (direction, _) in Direction::ALL.into_iter().zip(&watches).filter(|(_, lived)| lived.cases.is_empty()) {
            let is_declared = self.scopes[0].conventions(direction, Scenario::Plain).next().is_some();
            let note = format!("memory was not watched for {direction}s, since none of the usual ones can be repeated");
            self.report.notes.extend(is_declared.then_some(note));
        }
        watches.into_iter().try_for_each(|lived| self.report_endurance(lived, jobs))
    }

    /// Runs the witness of a saved leak, for as long as a default run would.
    pub(super) fn replay_leak(&mut self, witness: &Case) -> Result<(), Error> {
        let jobs = self.jobs_in_a_life(&Options::default());
        if let Some(reason) = self.why_no_long_life(jobs) {
            self.count_stored(witness, &Verdict::NotRun(reason.into()));
            return Ok(());
        }
        self.count_stored(witness, &Verdict::Passed);
        let lived = self.watch_cases(vec![Case { scenario: Scenario::Plain, ..witness.clone() }], jobs)?;
        self.report_endurance(lived, jobs)
    }

    fn jobs_in_a_life(&self, options: &Options) -> u64 {
        let kind = self.tester.runner.kind();
        // Past the default, more cases are a wider search and not a longer life.
        let cases = crate::runner::cases_for(kind, options).min(crate::runner::cases_for(kind, &Options::default()));
        // For a library, that is more than a 16-bit counter holds.
        cases / if kind == Kind::Program { 8 } else { 3 }
    }

    fn why_no_long_life(&self, jobs: u64) -> Option<&'static str> {
        let abilities = &self.scopes[0].abilities;
        if self.tester.runner.kind() == Kind::Program
            && !(abilities.calls | abilities.callbacks).contains(Feature::Reuse)
        {
            Some("a program must declare `reuse` for that")
        } else {
            (jobs < LEAST_JOBS).then_some("that takes more --cases")
        }
    }

    /// Catalogue cases from every convention, the same for every seed. They are cases that no fault reaches, or if
    /// there are none, cases that no fault ends.
    fn cases_to_repeat(&self, direction: Direction) -> Vec<Case> {
        let (scope, catalogues) = (&self.scopes[0], Catalogue::plain_ones(&self.scopes[0], direction).into_iter());
        let all = catalogues.flat_map(|catalogue| (0..Catalogue::short_length()).map(move |item| (catalogue, item)));
        let clear_of = |is_avoided: fn(&Claim) -> bool| {
            let is_fit = |(catalogue, item): &(Catalogue, u64)| {
                let case = catalogue.shape(*item);
                let is_reached = self.claims.list.iter().any(|claim| is_avoided(claim) && claim.reaches(&case));
                case.signature.arguments.len() <= 12 && !is_reached && scope.admits(&case)
            };
            all.clone().filter(is_fit).collect::<Vec<_>>()
        };
        let fit =
            Some(clear_of(|_| true)).filter(|fit| !fit.is_empty()).unwrap_or_else(|| clear_of(Claim::kills_worker));
        let wanted = if self.tester.runner.kind() == Kind::Program { 32 } else { 128 };
        let chosen = fit.iter().step_by(fit.len().div_ceil(wanted).max(1));
        chosen.map(|(catalogue, item)| catalogue.case(catalogue.numbers(*item).start)).collect()
    }

    fn watch_cases(&self, candidates: Vec<Case>, jobs: u64) -> Result<Watched, Error> {
        let verdicts = self.tester.trials(Partner::Probe).try_all(&candidates)?;
        let is_known = |case: &Case, verdict: &Verdict| {
            self.claims.first_open(case, &verdict.symptoms(), &Before::Unknown).is_none()
        };
        let (mut cases, mut failing) = (Vec::new(), Vec::new());
        for (case, verdict) in candidates.into_iter().zip(verdicts) {
            match verdict {
                Verdict::Passed => cases.push(case),
                Verdict::Failed(_) if verdict.failure(Check::Capability).is_some() && is_known(&case, &verdict) => {}
                Verdict::Failed(_) if is_known(&case, &verdict) => cases.push(case),
                Verdict::Failed(_) => failing.push((case, verdict.symptoms())),
                Verdict::Declined(_) | Verdict::NotRun(_) => {}
            }
        }
        let (endurance, jobs) =
            if cases.is_empty() { (Endurance::Sound, 0) } else { self.watch(&cases, jobs, &STAGES)? };
        Ok(Watched { cases, failing, endurance, jobs })
    }

    /// Repeats the cases in a new worker. With how that ended comes the number of jobs that were done.
    fn watch(&self, cases: &[Case], jobs: u64, stages: &[u64]) -> Result<(Endurance, u64), Error> {
        let mut session = self.tester.runner.session(&Partner::Probe);
        let reaching = self.claims.list.iter().filter(|claim| cases.iter().any(|case| claim.reaches(case)));
        let tolerated: Vec<Check> = reaching.map(|claim| claim.check).collect();
        let (mut done, mut last_bytes, mut endurance) = (0, None, Endurance::Sound);
        for (stage, quarters) in stages.iter().enumerate() {
            let times = (quarters * jobs / 4).div_ceil(cases.len() as u64);
            let bytes = match session.repeat(cases, times, &tolerated, self.tester.terms())? {
                Repeated::Done { committed_bytes } => committed_bytes,
                Repeated::Stopped { .. } if matches!(endurance, Endurance::Leaks(_)) => break,
                Repeated::Stopped { position, verdict } => {
                    let check = verdict.failures().first().map_or(Check::Capability, |failure| failure.fault.check);
                    return Ok((Endurance::WoreOut { position, check, jobs: done }, done));
                }
            };
            let jobs = times * cases.len() as u64;
            let growth = last_bytes.replace(bytes).map_or(0, |last| bytes.saturating_sub(last));
            endurance = if growth >= LEAST_GROWTH.max(jobs / 4) {
                Endurance::Leaks(growth.div_ceil(jobs))
            } else {
                Endurance::Sound
            };
            done += jobs;
            if growth >= SURE_GROWTH || stage + 1 >= STAGES_ALWAYS_RUN && matches!(endurance, Endurance::Sound) {
                break;
            }
        }
        Ok((endurance, done))
    }

    fn report_endurance(
        &mut self,
        Watched { cases, failing, endurance, jobs: done }: Watched,
        jobs: u64,
    ) -> Result<(), Error> {
        for (case, symptoms) in failing {
            self.investigate_single(&case, &symptoms)?;
        }
        let Some(direction) = cases.first().map(|case| case.direction) else { return Ok(()) };
        self.report.long_life_jobs += done;
        let rate = match endurance {
            Endurance::Sound => 0,
            Endurance::Leaks(rate) => rate,
            Endurance::WoreOut { position, check, jobs } => {
                self.add_unrepeatable(&cases[position.unwrap_or(0)], check, jobs, "");
                return Ok(());
            }
        };
        let mut is_excused = rate == 0;
        let entries = self.expectations.map_or(&[][..], |expectations| &expectations.known);
        for (entry, known) in entries.iter().zip(&mut self.report.known) {
            if entry.check == Check::Leak && entry.when.direction == direction && known.standing != Standing::Refused {
                let is_same = rate > 0 && is_no_worse(rate, entry);
                known.standing =
                    if is_same || rate > 0 && !self.options.bless { Standing::Failing } else { Standing::Gone };
                is_excused |= is_same;
            }
        }
        if !is_excused {
            let finding = self.describe_leak(&cases, rate, jobs)?;
            self.add_finding(finding);
        }
        Ok(())
    }

    /// Halves the cases until one is left that leaks by itself.
    fn describe_leak(&self, mut cases: &[Case], rate: u64, jobs: u64) -> Result<Finding, Error> {
        let leaks = |cases: &[Case]| {
            Ok::<_, Error>(!matches!(self.watch(cases, jobs, &STAGES[..STAGES_ALWAYS_RUN])?.0, Endurance::Sound))
        };
        if cases.len() > 1 && !leaks(&cases[..1])? {
            while cases.len() > 1 {
                let (first, second) = cases.split_at(cases.len() / 2);
                cases = if leaks(first)? { first } else { second };
            }
        }
        let witness = Case { scenario: Scenario::LongLife, ..cases[0].clone() };
        let conventions = self.scopes[0].conventions(witness.direction, Scenario::Plain).collect();
        let when =
            Condition { conventions, arguments: Vec::new(), result: Default::default(), ..Condition::around(&witness) };
        let expected =
            format!("memory must stop growing when the same {}s are made again and again", witness.direction);
        let fault = Fault::new(Check::Leak, expected, format!("it grows by about {} for each", count(rate, "byte")));
        Ok(Finding { leaked_bytes: Some(rate), ..Finding::new(&witness, Failure::from(fault), when) })
    }
}

/// The rate is measured in the heap's own steps, so it varies a little.
fn is_no_worse(rate: u64, entry: &Entry) -> bool {
    entry.leaked_bytes.is_some_and(|blessed| rate <= blessed.saturating_add(blessed / 2 + 2))
}
