//! Runs a list of cases in a worker of its own, so that what a case meets never depends on scheduling.

use std::collections::{BTreeMap, BTreeSet};

use callconv_abi::Check;
use callconv_findings::Symptom;
use callconv_fixtures::SIGNATURES_PER_DLL;
use callconv_protocol::{Job, Outcome, Record, Reply};

use super::batch::Batch;
use super::{Compilers, Exploration, Observation, Partner, Terms, Workers};
use crate::Error;
use crate::worker::Response;

impl Workers<'_> {
    pub(super) fn explore_in_worker(&self, exploration: &Exploration<'_>) -> Result<Vec<Observation>, Error> {
        let Exploration { phase, numbers, avoid, stop, terms: Terms { timeout, answers } } = *exploration;
        let sequence = &phase.sequence;
        let batch = match &phase.partner {
            Partner::Compilers(compilers) => Some(self.compile(compilers, exploration)?),
            _ => None,
        };
        let compiled = match phase.partner {
            Partner::Fixtures(dialect) => {
                let first_of_its_dll =
                    |number: &u64| sequence.signature_number(*number) / SIGNATURES_PER_DLL * SIGNATURES_PER_DLL;
                let firsts: BTreeSet<u64> = numbers.iter().map(first_of_its_dll).collect();
                firsts.into_iter().map(|first| (first, self.fixture(dialect, first))).collect()
            }
            _ => batch.iter().map(|batch| (0, batch.compiled.clone())).collect(),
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
            let is_rejected =
                batch.as_ref().is_some_and(|it| it.rejected.contains_key(&sequence.signature_number(*number)));
            let reason = match record.outcome {
                Outcome::NotRun(_) if is_rejected => {
                    (record.outcome, record.symptoms) = (Outcome::Judged, vec![Check::Compile.into()]);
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

    /// What is known to break a compiler is avoided, and must stay out of its input.
    fn compile(&self, compilers: &Compilers, exploration: &Exploration<'_>) -> Result<Batch, Error> {
        let (sequence, mut signatures, mut last) = (&exploration.phase.sequence, BTreeMap::new(), None);
        for number in exploration.numbers {
            let case = sequence.case_reusing(*number, &mut last);
            if !exploration.avoid.iter().any(|condition| condition.matches(&case)) {
                signatures.insert(sequence.signature_number(*number), case.signature);
            }
        }
        compilers.build(signatures.into_iter().collect(), self.suite)
    }
}
