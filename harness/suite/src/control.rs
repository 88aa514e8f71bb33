//! A run's progress, and its stop switch.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::Error;

/// Lets another thread watch a run, and end it.
#[derive(Debug, Default)]
pub struct Control {
    /// Set it, and the run ends with a report of what it has so far.
    pub stop: AtomicBool,
    /// The cases that are done.
    pub done: AtomicU64,
    /// The cases that are planned; 0 in a run by time.
    pub planned: AtomicU64,
    /// The findings so far.
    pub findings: AtomicU64,
    /// How many cases came before the first finding.
    pub first_finding_at: AtomicU64,
    /// The workers that were killed from outside.
    pub killed_workers: AtomicU64,
}

impl Control {
    /// Sets the progress back to nothing.
    pub(crate) fn start_afresh(&self) {
        [&self.done, &self.planned, &self.findings].into_iter().for_each(|counter| counter.store(0, Relaxed));
    }

    /// An error, once the run has been told to stop.
    pub fn check(&self) -> Result<(), Error> {
        if self.stop.load(Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}
