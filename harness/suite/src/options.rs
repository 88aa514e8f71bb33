//! What to test, and how.

use std::num::NonZeroUsize;
use std::time::Duration;

use callconv_cases::{Features, Rules};
use callconv_compile::Compiler;
use callconv_protocol::Adapter;

use crate::Shard;
use crate::store::{Entry, Expectations};
use crate::worker::Launcher;

/// The implementation under test.
#[derive(Clone, Debug)]
pub enum Subject {
    /// The thunk core. It shares the probe's model, so only compiled code can judge it.
    Core,
    /// Someone's FFI.
    Ffi {
        /// Starts a worker that can reach it.
        launcher: Launcher,
        /// How that worker reaches it.
        adapter: Adapter,
        /// Deliberate faults to lay on top of it, with commas between them.
        sabotage: Option<String>,
    },
    /// The callees of this compiler, called by those of [`Options::compiler`].
    Callee(Compiler),
}

/// The settings of a run. The defaults are those of `callconv run`.
#[derive(Clone, Debug)]
pub struct Options {
    /// Fixes every case.
    pub seed: u64,
    /// How many signatures to draw. The default depends on how costly they are.
    pub cases: Option<u64>,
    /// Explores for this long, in place of a number of cases.
    pub time: Option<Duration>,
    /// How many workers run at once. It never changes the verdict.
    pub jobs: NonZeroUsize,
    /// The rules, in place of those that the FFI declares.
    pub rules: Option<Rules>,
    /// Compiles new signatures, in place of the probe and the built-in fixtures.
    pub compiler: Option<Compiler>,
    /// The features and conventions to leave out.
    pub without: Features,
    /// The optimisation level of whatever is compiled.
    pub level: u32,
    /// This machine's part.
    pub shard: Shard,
    /// The processor time after which a case counts as hung.
    pub timeout: Duration,
    /// The known failures.
    pub expectations: Option<Expectations>,
    /// Whether the run is to be [blessed](Expectations::bless). It then also reports what is declined, and pins what
    /// the catalogue's cases do.
    pub bless: bool,
    /// An earlier build, in place of known failures. What fails in the same way there is excused.
    pub baseline: Option<Subject>,
    /// Saved findings, which run first.
    pub regressions: Vec<Entry>,
    /// The run stops once it has this many findings.
    pub most_findings: usize,
}

impl Options {
    /// The default seed.
    pub const SEED: u64 = 1;
}

impl Default for Options {
    fn default() -> Self {
        Self {
            seed: Self::SEED,
            cases: None,
            time: None,
            jobs: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            rules: None,
            compiler: None,
            without: Features::empty(),
            level: 2,
            shard: Shard::WHOLE,
            timeout: Duration::from_secs(2),
            expectations: None,
            bless: false,
            baseline: None,
            regressions: Vec::new(),
            most_findings: 60,
        }
    }
}
