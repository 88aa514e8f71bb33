//! What goes on around a call: reuse, nesting, threads, exceptions and large frames.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Condvar, Mutex, OnceLock};
use std::time::Duration;

use callconv_abi::{Check, Convention, Scalar, Signature};
use callconv_cases::{Case, Direction, Feature, Scenario};

use super::callbacks::with_callback;
use super::trial::Trial;
use super::{Judge, Observer, Partner, callbacks, calls, many_callbacks};
use crate::ffi::Refusal;
use crate::threads::{Running, lock};

const THREADS: usize = 3;
/// How many sets of values a prepared call is made with.
const REUSES: usize = 3;
/// An FFI may let only one thread in at a time, so nobody waits for the others for long.
const LONGEST_WAIT: Duration = Duration::from_millis(10);

/// The FFI as the caller.
pub(super) fn call(
    judge: &Judge<'_>,
    case: &Case,
    partner: Partner<'_>,
    observer: &Observer<'_>,
) -> Result<(), Refusal> {
    let trial = Trial::new(case, partner, observer)?;
    match case.scenario {
        Scenario::Exception => calls::call(judge, &trial, &|| _ = (judge.handles_its_own_exception)()),
        Scenario::LargeFrame => calls::call(judge, &trial, &|| _ = (judge.uses_stack)(64)),
        Scenario::Reused => calls::call_in_turn(judge, &trials(&siblings(case, REUSES), partner, observer)?, &|| {}),
        // A JIT trusts the callee's pop. If it disagrees on where the arguments go, a loop would wreck its stack, with
        // any outcome. So single calls go first; a narrow value needs several, as it may be right by chance.
        Scenario::Repeated if case.signature.convention != Convention::Cdecl || trial.plan.placement().popped > 0 => {
            let has_narrow_values = case.values.iter().any(|value| value.len() < 4);
            let single = Case { scenario: Scenario::Plain, ..case.clone() };
            for trial in trials(&siblings(&single, if has_narrow_values { REUSES } else { 1 }), partner, observer)? {
                calls::call(judge, &trial, &|| {})?;
            }
            if observer.has_failed_at(Check::Argument) { Ok(()) } else { calls::call(judge, &trial, &|| {}) }
        }
        Scenario::Threads => {
            let (siblings, barrier) = (siblings(case, THREADS), Barrier::default());
            let trials = trials(&siblings, partner, observer)?;
            on_threads(judge, partner, &|number| calls::call(judge, &trials[number], &|| barrier.wait()))
        }
        // A call, a callback from inside it, and from inside that the same call with other values.
        Scenario::Nested => {
            let (bridge, inner) = (simplest(judge, case, Direction::Callback), case.redrawn(1));
            let (bridge, inner) = (
                Trial::new(&bridge, Partner::probe(partner.answers), observer)?,
                Trial::new(&inner, partner, observer)?,
            );
            let refused = OnceLock::new();
            let in_callback = || keep_refusal(&refused, calls::call(judge, &inner, &|| {}));
            with_callback(judge, &|| &bridge, &in_callback, &mut |callback| {
                keep_refusal(&refused, calls::call(judge, &trial, &|| callbacks::enter_once(&bridge, callback)));
            })?;
            refused.into_inner().map_or(Ok(()), Err)
        }
        _ => calls::call(judge, &trial, &|| {}),
    }
}

/// The FFI as the callee.
pub(super) fn callback(
    judge: &Judge<'_>,
    case: &Case,
    partner: Partner<'_>,
    observer: &Observer<'_>,
) -> Result<(), Refusal> {
    let trial = Trial::new(case, partner, observer)?;
    let refused = OnceLock::new();
    match case.scenario {
        Scenario::ManyCallbacks => many_callbacks::run(judge, case, partner, observer)?,
        Scenario::Threads => {
            thread_local!(static NUMBER: Cell<usize> = const { Cell::new(0) });
            let (siblings, barrier) = (siblings(case, THREADS), Barrier::default());
            let trials = trials(&siblings, partner, observer)?;
            with_callback(judge, &|| &trials[NUMBER.get()], &|| barrier.wait(), &mut |callback| {
                let run = |number: usize| {
                    NUMBER.set(number);
                    callbacks::enter_at_each_alignment(&trials[number], callback);
                    Ok(())
                };
                keep_refusal(&refused, on_threads(judge, partner, &run));
            })?;
        }
        // A callback, a call from inside it, and from inside that the same callback with other values.
        Scenario::Nested => {
            let (bridge, inner) = (simplest(judge, case, Direction::Call), case.redrawn(1));
            let trials = [&trial, &Trial::new(&inner, partner, observer)?];
            let bridge = Trial::new(&bridge, Partner::probe(partner.answers), observer)?;
            let (depth, address) = (AtomicUsize::new(0), AtomicUsize::new(0));
            let in_callback = || {
                if depth.swap(1, SeqCst) == 0 {
                    let again = || callbacks::enter_once(trials[1], address.load(SeqCst));
                    keep_refusal(&refused, calls::call(judge, &bridge, &again));
                    depth.store(0, SeqCst);
                }
            };
            with_callback(judge, &|| trials[depth.load(SeqCst)], &in_callback, &mut |callback| {
                address.store(callback, SeqCst);
                judge.ffi.on_callback_thread(&mut || callbacks::enter_at_each_alignment(&trial, callback));
            })?;
        }
        _ => with_callback(judge, &|| &trial, &|| {}, &mut |callback| {
            judge.ffi.on_callback_thread(&mut || callbacks::enter_at_each_alignment(&trial, callback));
        })?,
    }
    refused.into_inner().map_or(Ok(()), Err)
}

/// The case itself, and then the same signature with other values.
fn siblings(case: &Case, count: usize) -> Vec<Case> {
    [case.clone()].into_iter().chain((1..count as u64).map(|number| case.redrawn(number))).collect()
}

fn trials<'a>(cases: &'a [Case], partner: Partner<'a>, observer: &'a Observer<'a>) -> Result<Vec<Trial<'a>>, Refusal> {
    cases.iter().map(|case| Trial::new(case, partner, observer)).collect()
}

/// The simplest case that the FFI supports in this direction.
pub(super) fn simplest(judge: &Judge<'_>, case: &Case, direction: Direction) -> Case {
    let features = if direction == Direction::Call { judge.abilities.calls } else { judge.abilities.callbacks };
    let mut conventions = Feature::conventions_in(features).filter(|convention| convention.is_in(case.dialect));
    let convention = conventions.next().unwrap_or(case.signature.convention);
    Case::plain(case.dialect, direction, Signature::new(convention, Scalar::I32, [Scalar::Pointer]))
}

pub(super) fn keep_refusal(first: &OnceLock<Refusal>, outcome: Result<(), Refusal>) {
    if let Err(refusal) = outcome {
        first.get_or_init(|| refusal);
    }
}

fn on_threads(
    judge: &Judge<'_>,
    partner: Partner<'_>,
    work: &(dyn Fn(usize) -> Result<(), Refusal> + Sync),
) -> Result<(), Refusal> {
    let refused = OnceLock::new();
    let run = |number| {
        partner.recorder.inspect(|_| judge.commit_stack());
        keep_refusal(&refused, work(number));
    };
    // SAFETY: they are dropped just below.
    let others: Vec<Running<'_>> = (1..THREADS).map(|number| unsafe { Running::start(move || run(number)) }).collect();
    run(0);
    drop(others);
    refused.into_inner().map_or(Ok(()), Err)
}

/// Holds threads until all are inside the FFI at once, so that shared state shows without any luck. They meet twice:
/// with their arguments unread, and with their results pending.
#[derive(Default)]
struct Barrier {
    arrivals: Mutex<usize>,
    changed: Condvar,
}

impl Barrier {
    fn wait(&self) {
        const ALL_ARRIVALS: usize = 2 * THREADS;
        let mut arrivals = lock(&self.arrivals);
        *arrivals += 1;
        let awaited = arrivals.next_multiple_of(THREADS).min(ALL_ARRIVALS);
        if *arrivals == awaited {
            self.changed.notify_all();
        }
        drop(self.changed.wait_timeout_while(arrivals, LONGEST_WAIT, |arrivals| *arrivals < awaited));
    }
}
