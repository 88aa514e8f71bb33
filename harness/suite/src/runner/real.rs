//! The real [`Runner`]: worker processes, the fixtures and compilers.

use callconv_abi::{Answers, Dialect};
use callconv_cases::{Case, Direction, Scenario, Scope};
use callconv_compile::Compiler;
use callconv_findings::Verdict;
use callconv_protocol::{Compiled, Job};

use super::phase::{self, Phase};
use super::session::WorkerSession;
use super::{Compilers, Exploration, Kind, Observation, Partner, Runner, Session, Workers};
use crate::Error;

impl Runner for Workers<'_> {
    fn kind(&self) -> Kind {
        self.kind
    }

    fn phases(&self, scopes: &[Scope]) -> Result<Vec<Phase>, Error> {
        let mut compilers = Compilers::named_in(self.suite);
        let dialect = scopes[0].rules.dialects()[0];
        if compilers.is_none() && !dialect.is_c() {
            let caller = Compiler::reference(dialect)?;
            compilers = Some(Compilers { caller, callee: None, level: self.suite.options.level });
        }
        phase::plan(self.kind(), compilers, scopes, &self.suite.options)
    }

    fn explore(&self, exploration: &Exploration<'_>) -> Result<Vec<Observation>, Error> {
        self.explore_in_worker(exploration)
    }

    fn prepare(&self, phase: &Phase, numbers: &[u64]) {
        if let Partner::Compilers(compilers) = &phase.partner
            && !self.cache.has_rejected()
            && self.suite.control.check().is_ok()
        {
            // Any error comes again when they are explored.
            let _ = self.compile(compilers, phase, numbers, &[]);
        }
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
        let built =
            if let Partner::Compilers(compilers) = partner { self.build(compilers, cases)? } else { Vec::new() };
        let (recorders, compiler): (Vec<(Compiled, u64)>, String) = match partner {
            Partner::Probe | Partner::Fixtures(_) => return Ok(vec![false; cases.len()]),
            Partner::Fixture(dialect, number) => {
                let name = callconv_fixtures::compiler(*dialect).unwrap_or_default().to_owned();
                (vec![(self.fixture(*dialect, *number), *number); cases.len()], name)
            }
            Partner::Compilers(compilers) => {
                (built.iter().map(|it| (it.batch.compiled.clone(), it.number)).collect(), compilers.name())
            }
        };
        let mut core = self.suite.start_core()?;
        let check = |(case, recorder): (&Case, (Compiled, u64))| {
            for direction in Direction::ALL {
                let (prototype, case) =
                    (case.signature.prototype(), Case { direction, scenario: Scenario::Plain, ..case.clone() });
                let job: Job = Job::Try { case, compiled: Some(recorder.clone()), answers: Answers::empty() };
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
        cases.iter().zip(recorders).map(check).collect()
    }
}
