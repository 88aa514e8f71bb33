//! Keeps all that goes wrong in a case, from whichever thread or depth it is seen.

use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard};

use callconv_abi::{Check, Fault};
use callconv_findings::{Failure, Symptom, Verdict};

use crate::threads::lock;

pub(crate) struct Observer<'a> {
    /// Whether a failure needs its hints and its picture. While exploring, the symptom is enough.
    pub(super) detailed: bool,
    /// Hears of the failures so far after each, since the process may not live to the end of the case.
    on_failure: &'a (dyn Fn(&[Failure]) + Sync),
    failures: Mutex<Vec<Failure>>,
    calls: AtomicU16,
}

impl<'a> Observer<'a> {
    pub(crate) fn new(detailed: bool, on_failure: &'a (dyn Fn(&[Failure]) + Sync)) -> Self {
        Self { detailed, on_failure, failures: Mutex::default(), calls: 0.into() }
    }

    /// One that tells nobody.
    pub(crate) fn quiet() -> Self {
        Self::new(false, &|_| {})
    }

    fn failures(&self) -> MutexGuard<'_, Vec<Failure>> {
        lock(&self.failures)
    }

    pub(super) fn fail(&self, fault: Fault) {
        self.fail_with(fault, |_| {});
    }

    /// Each symptom counts once, and none after a crash. `explain` runs for the first of each check, if at all.
    pub(super) fn fail_with(&self, fault: Fault, explain: impl FnOnce(&mut Failure)) {
        let (symptom, mut failures) = (Symptom::from(&fault), self.failures());
        if failures.iter().any(|earlier| earlier.symptom() == symptom || earlier.fault.check == Check::Crash) {
            return;
        }
        let mut failure = Failure::from(fault);
        if self.detailed && !failures.iter().any(|earlier| earlier.fault.check == symptom.check) {
            explain(&mut failure);
        }
        failures.push(failure);
        (self.on_failure)(&failures);
    }

    pub(super) fn count_call(&self) {
        self.calls.fetch_add(1, Relaxed);
    }

    pub(crate) fn calls(&self) -> u16 {
        self.calls.load(Relaxed)
    }

    pub(super) fn has_failed(&self) -> bool {
        !self.failures().is_empty()
    }

    pub(super) fn has_failed_at(&self, check: Check) -> bool {
        self.failures().iter().any(|failure| failure.fault.check == check)
    }

    pub(crate) fn has_crashed(&self) -> bool {
        self.has_failed_at(Check::Crash)
    }

    pub(super) fn verdict(&self) -> Verdict {
        let failures = self.failures();
        if failures.is_empty() { Verdict::Passed } else { Verdict::Failed(failures.clone()) }
    }
}
