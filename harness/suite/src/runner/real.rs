//! The real [`Runner`]: worker processes, the fixtures and compilers.

use std::sync::Arc;

use callconv_abi::{Answers, Dialect};
use callconv_cases::{Case, Direction, Scenario, Scope};
use callconv_compile::Compiler;
use callconv_findings::Verdict;
use callconv_protocol::Job;

use super::phase::{self, Phase};
use super::session::WorkerSession;
use super::{Compilers, Exploration, Kind, Observation, Partner, Runner, Session, Workers};
use crate::Error;

impl Runner for Workers<'_> {
    fn kind(&self) -> Kind {
        self.kind
    }

    fn phases(&self, scopes: &[Scope]) -> Result<Vec<Phase>, Error> {
        phase::plan(self.kind(), Compilers::named_in(self.suite), scopes, &self.suite.options)
    }

    fn explore(&self, exploration: &Exploration<'_>) -> Result<Vec<Observation>, Error> {
        self.explore_in_worker(exploration)
    }

    fn session(&self, partner: &Partner) -> Box<dyn Session + '_> {
        Box::new(WorkerSession::new(self, partner.clone()))
    }

    fn compilers(&self, dialect: Dialect) -> Result<Compilers, String> {
        if let Some(named) = Compilers::named_in(self.suite) {
            return Ok(named);
        }
        let find = || Compiler::reference(dialect).map_err(|error| error.to_string());
        let caller = self.references[dialect as usize].get_or_init(find).clone()?;
        Ok(Compilers { caller, callee: None, level: self.suite.options.level })
    }

    fn check_model(&self, partner: &Partner, cases: &[Case]) -> Result<Vec<bool>, Error> {
        let (_batch, compiled, first, compiler) = match partner {
            Partner::Probe | Partner::Fixtures(_) => return Ok(vec![false; cases.len()]),
            Partner::Fixture(dialect, number) => {
                let name = callconv_fixtures::compiler(*dialect).unwrap_or_default().to_owned();
                (None, self.fixture(*dialect, *number), *number, name)
            }
            Partner::Compilers(compilers) => {
                let batch = self.build(compilers, cases)?;
                (Some(Arc::clone(&batch)), batch.compiled.clone(), 0, compilers.name())
            }
        };
        let mut core = self.suite.start_core()?;
        let check = |(case, number): (&Case, u64)| {
            for direction in Direction::ALL {
                let (prototype, case) =
                    (case.signature.prototype(), Case { direction, scenario: Scenario::Plain, ..case.clone() });
                let job: Job = Job::Try { case, compiled: Some((compiled.clone(), number)), answers: Answers::empty() };
                match core.judge(job, self.suite.options.timeout)?.verdict {
                    Verdict::Passed => {}
                    Verdict::Failed(mut failures) => {
                        return Err(Error::Model {
                            compiler: compiler.clone(),
                            prototype,
                            fault: failures.swap_remove(0).fault,
                        });
                    }
                    Verdict::Declined(_) | Verdict::NotRun(_) => return Ok(false),
                }
            }
            Ok(true)
        };
        cases.iter().zip(first..).map(check).collect()
    }
}
