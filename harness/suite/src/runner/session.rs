//! Single cases in real workers.

use callconv_abi::Check;
use callconv_cases::Case;
use callconv_findings::Verdict;
use callconv_protocol::{Job, Repeated, Reply};

use super::cache::Built;
use super::{Partner, Session, Terms, Workers};
use crate::Error;
use crate::worker::{Judged, Response, Worker};

pub(super) struct WorkerSession<'w, 'a> {
    workers: &'w Workers<'a>,
    partner: Partner,
    /// The recorders for the loaded cases.
    loaded: Vec<Built>,
    /// With how many cases it has run.
    worker: Option<(Worker<'a>, usize)>,
}

impl<'w, 'a> WorkerSession<'w, 'a> {
    pub(super) fn new(workers: &'w Workers<'a>, partner: Partner) -> Self {
        Self { workers, partner, loaded: Vec::new(), worker: None }
    }

    fn take_worker(&mut self) -> Result<(Worker<'a>, usize), Error> {
        self.worker.take().map_or_else(|| Ok((self.workers.new_worker()?, 0)), Ok)
    }
}

impl Session for WorkerSession<'_, '_> {
    fn load(&mut self, cases: &[Case]) -> Result<(), Error> {
        if let Partner::Compilers(compilers) = &self.partner {
            self.loaded = self.workers.build(compilers, cases)?;
        }
        Ok(())
    }

    fn run(
        &mut self,
        case: &Case,
        position: Option<usize>,
        Terms { timeout, answers }: Terms,
    ) -> Result<Verdict, Error> {
        let built = position.and_then(|position| self.loaded.get(position)).cloned();
        let compiled = match (position, &self.partner, &built) {
            (Some(_), Partner::Fixture(dialect, number), _) => Some((self.workers.fixture(*dialect, *number), *number)),
            (_, _, Some(Built { batch, number })) => match batch.rejected.get(number) {
                Some(fault) => return Ok(fault.clone().into()),
                None => Some((batch.compiled.clone(), *number)),
            },
            _ => None,
        };
        let (mut worker, uses) = self.take_worker()?;
        let Judged { verdict, survived } =
            worker.judge::<()>(Job::Try { case: case.clone(), compiled, answers }, timeout)?;
        // Failing cases take a runtime more declarations than most.
        if survived && uses < self.workers.kind.cases_a_worker() / 2 {
            self.worker = Some((worker, uses + 1));
        }
        Ok(match built.and_then(|Built { batch, number }| batch.misnamed.get(&number).cloned()) {
            Some(fault) => Verdict::Failed([verdict.failures(), &[fault.into()]].concat()),
            None => verdict,
        })
    }

    fn repeat(
        &mut self,
        cases: &[Case],
        times: u64,
        tolerated: &[Check],
        Terms { timeout, answers }: Terms,
    ) -> Result<Repeated, Error> {
        let (mut worker, uses) = self.take_worker()?;
        match worker.ask_until_not_killed::<()>(
            Job::Repeat { cases: cases.to_vec(), times, tolerated: tolerated.to_vec(), answers },
            timeout,
        )? {
            Response::Reply(Reply::Repeated(outcome)) => {
                self.worker = matches!(outcome, Repeated::Done { .. }).then_some((worker, uses));
                Ok(outcome)
            }
            Response::Reply(other) => Err(worker.unexpected(&other)),
            Response::Died { fault, .. } => Ok(Repeated::Stopped { position: None, verdict: fault.into() }),
        }
    }

    fn has_worker(&self) -> bool {
        self.worker.is_some()
    }

    fn replace_worker(&mut self) {
        self.worker = None;
    }
}
