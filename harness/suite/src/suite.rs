//! A subject and its options, with what it takes to start workers for them.

use std::path::PathBuf;

use callconv_abi::{Dialect, Platform};
use callconv_protocol::{Adapter, Setup};

use crate::worker::{Launcher, Starting, Worker};
use crate::{Control, Error, Options, Subject};

/// A run that is ready to start.
#[derive(Clone, Debug)]
pub struct Suite<'a> {
    /// The system that the subject runs on.
    pub platform: Platform,
    /// Starts a worker that has the thunk core.
    pub launcher: &'a Launcher,
    /// The folder of the fixture DLLs.
    pub fixtures: PathBuf,
    /// What is tested.
    pub subject: Subject,
    /// How.
    pub options: Options,
    /// Its progress, and its stop switch.
    pub control: &'a Control,
}

impl<'a> Suite<'a> {
    /// Starts a new worker for the subject, and does not wait for it.
    pub(crate) fn launch_worker(&self) -> Result<Starting<'a>, Error> {
        match &self.subject {
            Subject::Ffi { launcher, adapter, sabotage } => self.launch(launcher, adapter.clone(), sabotage.clone()),
            Subject::Core | Subject::Callee(_) => self.launch(self.launcher, Adapter::Core, None),
        }
    }

    /// A new worker for the thunk core, whatever the subject is.
    pub fn start_core(&self) -> Result<Worker<'a>, Error> {
        self.launch(self.launcher, Adapter::Core, None)?.ready()
    }

    fn launch(&self, launcher: &Launcher, adapter: Adapter, sabotage: Option<String>) -> Result<Starting<'a>, Error> {
        Starting::launch(
            launcher,
            Setup { adapter, sabotage, fixtures: launcher.layer.path(&self.fixtures) },
            self.control,
        )
    }

    /// A note for each of the platform's dialects whose fixtures were not built.
    pub fn missing_fixtures(&self) -> impl Iterator<Item = Error> + use<> {
        Dialect::of_c_on(self.platform).filter(|it| callconv_fixtures::compiler(*it).is_none()).map(Error::NotBuilt)
    }

    /// Runs `work` where rayon has [`Options::jobs`] threads.
    pub fn in_parallel<T: Send>(&self, work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.options.jobs.get()).build();
        pool.map_err(|error| Error::Usage(format!("cannot start {} jobs: {error}", self.options.jobs)))?.install(work)
    }
}
