//! Keeps the first thing that goes wrong in a case, from whichever thread or depth it is seen.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU16};

use callconv_abi::{Check, Fault};

use crate::wire::{Failure, Verdict};

pub(crate) struct Observer<'a> {
    /// Whether a failure needs its hints and its picture. While exploring, the check is enough.
    pub(super) detailed: bool,
    /// Hears of the failure at once, since the process may not live to the end of the case.
    on_failure: &'a (dyn Fn(&Failure) + Sync),
    failure: OnceLock<Failure>,
    crashed: AtomicBool,
    calls: AtomicU16,
}

impl<'a> Observer<'a> {
    pub(crate) fn new(detailed: bool, on_failure: &'a (dyn Fn(&Failure) + Sync)) -> Self {
        Self { detailed, on_failure, failure: OnceLock::new(), crashed: false.into(), calls: 0.into() }
    }

    pub(super) fn fail(&self, fault: Fault) {
        self.fail_with(fault, |_| {});
    }

    /// `explain` runs only for the first failure of a detailed run.
    pub(super) fn fail_with(&self, fault: Fault, explain: impl FnOnce(&mut Failure)) {
        self.crashed.fetch_or(fault.check == Check::Crash, Relaxed);
        self.failure.get_or_init(|| {
            let mut failure = Failure { fault, mark: String::new(), hints: Vec::new(), picture: Vec::new() };
            if self.detailed {
                explain(&mut failure);
            }
            (self.on_failure)(&failure);
            failure
        });
    }

    pub(super) fn count_call(&self) {
        self.calls.fetch_add(1, Relaxed);
    }

    pub(crate) fn calls(&self) -> u16 {
        self.calls.load(Relaxed)
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    pub(crate) fn has_crashed(&self) -> bool {
        self.crashed.load(Relaxed)
    }

    pub(super) fn verdict(&self) -> Verdict {
        self.failure.get().map_or(Verdict::Passed, |failure| Verdict::Failed(failure.clone().into()))
    }
}
