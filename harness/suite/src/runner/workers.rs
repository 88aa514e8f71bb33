//! Where workers and compiled code come from. Both are costly, so a little of each is kept.

use std::sync::{Mutex, OnceLock, PoisonError};

use callconv_abi::Dialect;
use callconv_cases::{Abilities, Case};
use callconv_compile::Compiler;
use callconv_protocol::Compiled;

use super::cache::{Built, Cache};
use super::{Compilers, Kind};
use crate::worker::{Starting, Worker};
use crate::{Error, Subject, Suite};

pub(crate) struct Workers<'a> {
    pub(super) suite: &'a Suite<'a>,
    pub(super) kind: Kind,
    pub(super) references: [OnceLock<Result<Compiler, String>>; Dialect::ALL.len()],
    pub(super) cache: Cache,
    /// A worker that has run no case. It starts while others work, so that the next to be needed is ready sooner.
    spare: Mutex<Option<Starting<'a>>>,
}

impl<'a> Workers<'a> {
    pub(crate) fn new(suite: &'a Suite<'a>) -> Self {
        let kind = match &suite.subject {
            Subject::Ffi { launcher, .. } if launcher.speaks_protocol => Kind::Program,
            Subject::Ffi { .. } => Kind::Library,
            Subject::Core | Subject::Callee(_) => Kind::Model,
        };
        Self { suite, kind, references: Default::default(), cache: Cache::default(), spare: Mutex::new(None) }
    }

    /// What the subject says that it supports.
    pub(crate) fn abilities(&self) -> Result<Abilities, Error> {
        let worker = self.suite.launch_worker()?.ready()?;
        let abilities = worker.abilities.clone();
        *self.spare.lock().unwrap_or_else(PoisonError::into_inner) = Some(Starting::Ready(worker));
        Ok(abilities)
    }

    /// Whatever the report should say of the compilers that is no finding.
    pub(crate) fn note(&self) -> Option<String> {
        self.cache.oddity.get().cloned()
    }

    /// A worker that has run no case.
    pub(super) fn new_worker(&self) -> Result<Worker<'a>, Error> {
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let taken = spare().take();
        let starting = taken.map_or_else(|| self.suite.launch_worker(), Ok)?;
        if self.suite.options.jobs.get() > 1 {
            let mut spare = spare();
            if spare.is_none() {
                *spare = Some(self.suite.launch_worker()?);
            }
        }
        starting.ready()
    }

    /// The DLL of the built-in fixture with this number.
    pub(super) fn fixture(&self, dialect: Dialect, number: u64) -> Compiled {
        let dll = self.suite.fixtures.join(callconv_fixtures::generated_dll(dialect, number));
        Compiled { dll: self.suite.launcher.layer.path(&dll), callees: None }
    }

    /// The recorders for each case.
    pub(super) fn build(&self, compilers: &Compilers, cases: &[Case]) -> Result<Vec<Built>, Error> {
        self.cache.any(compilers, &cases.iter().map(|case| &case.signature).collect::<Vec<_>>(), self.suite)
    }
}
