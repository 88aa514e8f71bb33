//! What goes on around a call: nesting, threads, exceptions and large frames.

use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use callconv_abi::{Check, Fault, Scalar, Signature};
use callconv_cases::{Case, Dice, Direction, Scenario};
use callconv_thunk::Address;
use callconv_thunk::raw::guard_closure;

use super::diagnosis::Evidence;
use super::trial::Trial;
use super::{Bench, Observer, Recorder, callbacks, calls};
use crate::adapter::Refusal;

const THREADS: usize = 3;
/// An FFI may let only one thread in at a time, so nobody waits for the others for long.
const RENDEZVOUS: Duration = Duration::from_millis(10);

type Partner<'a> = Option<&'a Recorder<'a>>;

/// The FFI as the caller.
pub(super) fn call(
    bench: &Bench<'_>,
    case: &Case,
    recorder: Partner<'_>,
    observer: &Observer<'_>,
) -> Result<(), Refusal> {
    let trial = Trial::new(case, recorder, observer)?;
    match case.scenario {
        Scenario::Exception => calls::call(bench, &trial, &|| _ = (bench.handles_its_own_exception)()),
        Scenario::LargeFrame => calls::call(bench, &trial, &|| _ = (bench.uses_stack)(64)),
        Scenario::Threads => {
            let siblings: Vec<Case> = (0..THREADS).map(|number| sibling(case, number)).collect();
            let meeting = Meeting::default();
            on_threads(bench, recorder, &|number| {
                calls::call(bench, &Trial::new(&siblings[number], recorder, observer)?, &|| meeting.attend())
            })
        }
        // A call, a callback from inside it, and from inside that the same call with other values.
        Scenario::Nested => {
            let (bridge, inner) = (bridge(bench, case, Direction::Callback), sibling(case, 1));
            let (bridge, inner) = (Trial::new(&bridge, None, observer)?, Trial::new(&inner, recorder, observer)?);
            let refused = OnceLock::new();
            let in_callback = || keep_refusal(&refused, calls::call(bench, &inner, &|| {}));
            with_callback(bench, &|| &bridge, &in_callback, &mut |callback| {
                keep_refusal(
                    &refused,
                    calls::call(bench, &trial, &|| callbacks::enter(&bridge, callback, [0].into_iter())),
                );
            })?;
            refused.into_inner().map_or(Ok(()), Err)
        }
        _ => calls::call(bench, &trial, &|| {}),
    }
}

/// The FFI as the callee.
pub(super) fn callback(
    bench: &Bench<'_>,
    case: &Case,
    recorder: Partner<'_>,
    observer: &Observer<'_>,
) -> Result<(), Refusal> {
    let trial = Trial::new(case, recorder, observer)?;
    let refused = OnceLock::new();
    match case.scenario {
        Scenario::Threads => {
            thread_local!(static NUMBER: Cell<usize> = const { Cell::new(0) });
            let siblings: Vec<Case> = (0..THREADS).map(|number| sibling(case, number)).collect();
            let trials =
                siblings.iter().map(|case| Trial::new(case, recorder, observer)).collect::<Result<Vec<_>, _>>()?;
            let meeting = Meeting::default();
            with_callback(bench, &|| &trials[NUMBER.get()], &|| meeting.attend(), &mut |callback| {
                let run = |number: usize| {
                    NUMBER.set(number);
                    callbacks::enter_at_each_alignment(&trials[number], callback);
                    Ok(())
                };
                keep_refusal(&refused, on_threads(bench, recorder, &run));
            })?;
        }
        // A callback, a call from inside it, and from inside that the same callback with other values.
        Scenario::Nested => {
            let (bridge, inner) = (bridge(bench, case, Direction::Call), sibling(case, 1));
            let trials = [&trial, &Trial::new(&inner, recorder, observer)?];
            let bridge = Trial::new(&bridge, None, observer)?;
            let (depth, address) = (AtomicUsize::new(0), AtomicUsize::new(0));
            let in_callback = || {
                if depth.swap(1, SeqCst) == 0 {
                    let again = || callbacks::enter(trials[1], address.load(SeqCst), [0].into_iter());
                    keep_refusal(&refused, calls::call(bench, &bridge, &again));
                    depth.store(0, SeqCst);
                }
            };
            with_callback(bench, &|| trials[depth.load(SeqCst)], &in_callback, &mut |callback| {
                address.store(callback, SeqCst);
                bench.ffi.on_callback_thread(&mut || callbacks::enter_at_each_alignment(&trial, callback));
            })?;
        }
        _ => with_callback(bench, &|| &trial, &|| {}, &mut |callback| {
            bench.ffi.on_callback_thread(&mut || callbacks::enter_at_each_alignment(&trial, callback));
        })?,
    }
    refused.into_inner().map_or(Ok(()), Err)
}

/// Has the FFI make a callback, and gives its address to `with`. Each time it is entered it runs `during`, and
/// then checks the arguments and gives the result of the `current` trial.
fn with_callback<'t>(
    bench: &Bench<'_>,
    current: &(dyn Fn() -> &'t Trial<'t> + Sync),
    during: &(dyn Fn() + Sync),
    with: &mut dyn FnMut(Address),
) -> Result<(), Refusal> {
    let first = current();
    let entered = AtomicUsize::new(0);
    let handler = |arguments: &[*const u8], result: *mut u8| {
        let trial = current();
        entered.fetch_add(1, SeqCst);
        during();
        let right = trial.case.result();
        // SAFETY: the pointers are the FFI's and may be anything, so they are followed under the guard.
        let served = unsafe {
            guard_closure(|| {
                if trial.check_arguments(|index| arguments[index], || Some(trial.model_call().1)) {
                    result.copy_from(right.as_ptr(), right.len());
                }
            })
        };
        if served.is_err() {
            let fault = Fault::new(
                Check::Argument,
                "the callback's body must get its arguments and room for its result",
                "the FFI gave it a bad pointer",
            );
            trial.fail(fault, &Evidence::default());
        }
    };
    let received = &first.received;
    let mut was_used = false;
    let mut with = |callback| {
        was_used = true;
        with(callback);
    };
    bench.enter(|ffi| ffi.callback(&received.signature, received.dialect, &handler, &mut with))?;
    if !was_used {
        return Err(Refusal::Nonsense("its callback job succeeded without handing over a callback".into()));
    }
    if entered.into_inner() == 0 && first.observer.calls() > 0 {
        first.fail(Fault::new(Check::Error, "the callback's body must run", "it never did"), &Evidence::default());
    }
    Ok(())
}

/// The case itself for number 0, and otherwise the same signature with other values.
fn sibling(case: &Case, number: usize) -> Case {
    let drawn = || {
        Dice::new(case.noise.into(), number as u64).case(
            case.dialect,
            case.direction,
            Scenario::Plain,
            case.signature.clone(),
        )
    };
    if number == 0 { case.clone() } else { drawn() }
}

/// The simplest case that the FFI supports in this direction.
fn bridge(bench: &Bench<'_>, case: &Case, direction: Direction) -> Case {
    let features = if direction == Direction::Call { bench.abilities.calls } else { bench.abilities.callbacks };
    let mut conventions = callconv_abi::Convention::ALL.into_iter();
    let convention =
        conventions.find(|convention| features.contains((*convention).into())).unwrap_or(case.signature.convention);
    Case::plain(case.dialect, direction, Signature::new(convention, Scalar::I32, [Scalar::Pointer]))
}

fn keep_refusal(first: &OnceLock<Refusal>, outcome: Result<(), Refusal>) {
    if let Err(refusal) = outcome {
        first.get_or_init(|| refusal);
    }
}

fn on_threads(
    bench: &Bench<'_>,
    recorder: Partner<'_>,
    work: &(dyn Fn(usize) -> Result<(), Refusal> + Sync),
) -> Result<(), Refusal> {
    let outcome = Mutex::new(Ok(()));
    let run = |number| {
        recorder.inspect(|_| bench.commit_stack());
        if let (Err(refusal), Ok(mut outcome)) = (work(number), outcome.lock()) {
            *outcome = Err(refusal);
        }
    };
    std::thread::scope(|scope| {
        (1..THREADS).for_each(|number| drop(scope.spawn(move || run(number))));
        run(0);
    });
    outcome.into_inner().unwrap_or(Ok(()))
}

/// Holds threads until all are inside the FFI at once, so that shared state shows without any luck.
#[derive(Default)]
struct Meeting {
    arrived: Mutex<usize>,
    changed: Condvar,
}

impl Meeting {
    fn attend(&self) {
        let mut arrived = self.arrived.lock().unwrap_or_else(PoisonError::into_inner);
        *arrived += 1;
        if *arrived == THREADS {
            self.changed.notify_all();
        }
        drop(self.changed.wait_timeout_while(arrived, RENDEZVOUS, |arrived| *arrived < THREADS));
    }
}
