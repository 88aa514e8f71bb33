//! Runs a list of cases in a worker of its own, so that what a case meets never depends on scheduling.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use callconv_abi::Check;
use callconv_cases::Condition;
use callconv_findings::Symptom;
use callconv_fixtures::SIGNATURES_PER_DLL;
use callconv_protocol::{Job, Outcome, Record, Reply};

use super::cache::Built;
use super::{Compilers, Exploration, Observation, Partner, Phase, Terms, Workers};
use crate::Error;
use crate::worker::Response;

impl Workers<'_> {
    pub(super) fn explore_in_worker(&self, exploration: &Exploration<'_>) -> Result<Vec<Observation>, Error> {
        let Exploration { phase, numbers, avoid, stop, terms: Terms { timeout, answers } } = *exploration;
        let sequence = &phase.sequence;
        let built = match &phase.partner {
            Partner::Compilers(compilers) => self.compile(compilers, phase, numbers, avoid)?,
            _ => Vec::new(),
        };
        let compiled = match phase.partner {
            Partner::Fixtures(dialect) => {
                let first_of_its_dll =
                    |number: &u64| sequence.signature_number(*number) / SIGNATURES_PER_DLL * SIGNATURES_PER_DLL;
                let firsts: BTreeSet<u64> = numbers.iter().map(first_of_its_dll).collect();
                firsts.into_iter().map(|first| (first, self.fixture(dialect, first))).collect()
            }
            _ => {
                let runs = built.chunk_by(|a, b| Arc::ptr_eq(&a.batch, &b.batch));
                runs.map(|run| (run[0].number, run[0].batch.compiled.clone())).collect()
            }
        };
        let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len() as u64).collect();
        let job: Job =
            Job::Explore { sequence: sequence.clone(), numbers: runs, compiled, avoid: avoid.to_vec(), stop, answers };
        let mut worker = self.new_worker()?;
        let (reply, death) = match worker.ask_until_not_killed(job, timeout)? {
            Response::Reply(reply) => (Some(reply), None),
            Response::Died { fault, draft } => (draft, Some(fault)),
        };
        let mut records = worker.shared.records();
        records.truncate(numbers.len());
        if let Some(death) = death.as_ref().map(Symptom::from).or(records.is_empty().then_some(Check::Crash.into())) {
            // Between two cases the worker was already preparing the next, so that one is the first suspect.
            let is_between =
                records.last().is_none_or(|last| last.outcome != Outcome::Running && last.symptoms.is_empty());
            records.extend(
                numbers.get(records.len()).filter(|_| is_between).map(|next| Record::of(&sequence.case(*next))),
            );
            if let Some(last) = records.last_mut().filter(|last| !last.symptoms.iter().any(|it| it.ends_worker())) {
                last.symptoms.push(death);
            }
            records.last_mut().into_iter().for_each(|last| last.outcome = Outcome::Judged);
        }

        let reasons = if let Some(Reply::Reasons(reasons)) = reply { reasons } else { Vec::new() };
        let observe = |(mut record, number): (Record, &u64)| {
            let own = built
                .binary_search_by_key(&sequence.signature_number(*number), |it| it.number)
                .ok()
                .map(|at| &built[at]);
            let is_rejected = own.is_some_and(|own| own.batch.rejected.contains_key(&own.number));
            let is_misnamed = own.is_some_and(|own| own.batch.misnamed.contains_key(&own.number));
            let reason = match record.outcome {
                Outcome::NotRun(_) if is_rejected => {
                    (record.outcome, record.symptoms) = (Outcome::Judged, vec![Check::Compile.into()]);
                    None
                }
                Outcome::NotRun(_) | Outcome::Judged if is_misnamed => {
                    record.outcome = Outcome::Judged;
                    record.symptoms.push(Check::Lookup.into());
                    None
                }
                Outcome::Declined(position) | Outcome::NotRun(position) => {
                    Some(reasons.get(usize::from(position)).cloned().unwrap_or("the reason was lost".into()))
                }
                // Only a wild write into the shared file leaves a case so.
                Outcome::Running => {
                    (record.outcome, record.symptoms) = (Outcome::Judged, vec![Check::Memory.into()]);
                    None
                }
                Outcome::Judged | Outcome::Avoided => None,
            };
            Observation { reason, ..Observation::new(*number, record) }
        };
        let mut observations: Vec<Observation> = records.into_iter().zip(numbers).map(observe).collect();
        observations.last_mut().zip(death).into_iter().for_each(|(last, fault)| last.death = Some(fault.observed));
        Ok(observations)
    }

    /// The recorders for the cases, in the order of their numbers. Those that are avoided now will be run later, so
    /// they are compiled too, unless it may be for breaking the compiler that they are avoided.
    pub(super) fn compile(
        &self,
        compilers: &Compilers,
        phase: &Phase,
        numbers: &[u64],
        avoid: &[Condition],
    ) -> Result<Vec<Built>, Error> {
        let (sequence, mut signatures, mut last) = (&phase.sequence, BTreeMap::new(), None);
        let avoid = if self.cache.has_rejected() { avoid } else { &[] };
        for number in numbers {
            let case = sequence.case_reusing(*number, &mut last);
            if !avoid.iter().any(|condition| condition.matches(&case)) {
                signatures.insert(sequence.signature_number(*number), case.signature);
            }
        }
        self.cache.numbered(compilers, &Vec::from_iter(signatures), self.suite)
    }
}
