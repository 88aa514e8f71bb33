//! Shows that the suite can fail: faulty callees, mismatched conventions and broken FFIs must all be caught.

use std::sync::atomic::Ordering::Relaxed;

use callconv_suite::worker::Launcher;
use callconv_suite::{Error, Suite};
use rayon::prelude::*;

mod broken_ffis;
mod callees;
mod mismatches;
mod outcome;

pub use outcome::{Injected, Selftest};

type Part<'a> = Box<dyn Fn() -> Result<Selftest, Error> + Sync + 'a>;

/// Runs the parts whose names hold `filter`. `drifting` starts a program whose ESP drifts.
pub fn run(suite: &Suite<'_>, drifting: &Launcher, filter: &str) -> Result<Selftest, Error> {
    let mut parts: Vec<(String, Part<'_>)> = Vec::new();
    for dialect in callconv_fixtures::dialects(suite.platform) {
        parts.push((format!("callee {dialect}"), Box::new(move || callees::run(suite, dialect))));
        parts.push((format!("mismatch {dialect}"), Box::new(move || mismatches::run(suite, dialect))));
    }
    parts.extend(broken_ffis::parts(suite, drifting)?);
    parts.retain(|(name, _)| name.contains(filter));
    suite.control.planned.store(parts.len() as u64, Relaxed);
    let run_part = |(_, part): &(String, Part<'_>)| part().inspect(|_| _ = suite.control.done.fetch_add(1, Relaxed));
    let outcomes: Vec<Selftest> = suite.in_parallel(|| parts.par_iter().with_max_len(1).map(run_part).collect())?;

    let mut whole = Selftest { seed: suite.options.seed, ..Selftest::default() };
    for part in outcomes {
        whole.faults.extend(part.faults);
        whole.indistinguishable.extend(part.indistinguishable);
        whole.not_run.extend(part.not_run);
    }
    whole.not_run.extend(suite.missing_fixtures().map(|missing| missing.to_string()));
    whole.faults.sort_by_key(|fault| ["callee", "mismatch", "ffi"].iter().position(|kind| *kind == fault.kind));
    if whole.faults.is_empty() {
        Err(Error::NothingChecked(format!("no fault's name holds `{filter}`")))
    } else {
        Ok(whole)
    }
}
