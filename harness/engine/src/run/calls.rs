//! The FFI as the caller. It always calls the probe, which plays the callee itself or relays to a compiled one.

use std::sync::{Mutex, PoisonError};

use callconv_abi::{Check, Convention, Fault, Location, Return};
use callconv_cases::{Feature, Scenario};
use callconv_thunk::raw::{Entry, Exit, Frame, Image, Probe, drain_x87, guard_closure, set_last_error};

use super::diagnosis::Evidence;
use super::trial::Trial;
use super::{Bench, Buffers, Recorder};
use crate::adapter::{Call, Refusal};

/// Well past the 56 iterations after which LuaJIT compiles a loop.
const REPEATS: u32 = 150;
/// A JIT moves ESP once, when it takes over. Moving the same way this many times running is a drift.
const DRIFT_RUN: u32 = 12;
/// Stack beyond the arguments that is shown, since a misplaced argument often lands there.
const MARGIN: u32 = 16;

/// Has the FFI make the trial's call. `during` runs inside the callee, before it looks at its arguments.
pub(super) fn call(bench: &Bench<'_>, trial: &Trial<'_>, during: &(dyn Fn() + Sync)) -> Result<(), Refusal> {
    let case = trial.case;
    let last_error = case.noise % 0xFFFF + 1;
    let entries = Mutex::new(Entries::default());
    let probe = Probe::new(|mut entry: Entry<'_>| {
        trial.observer.count_call();
        let x87_depth = drain_x87();
        if x87_depth > 0 {
            trial.fail(Fault::x87_depth(0, x87_depth), &Evidence::default());
        }
        if let Some(fault) = entries.lock().unwrap_or_else(PoisonError::into_inner).note(entry.esp()) {
            trial.fail(fault, &Evidence::default());
        }
        during();
        *entry.exit() = match trial.recorder {
            Some(recorder) => relay(trial, recorder, &entry),
            None => play_callee(trial, &entry),
        };
        if case.scenario == Scenario::WrongCleanup {
            let cdecl = case.signature.convention == Convention::Cdecl;
            entry.exit().popped = if cdecl { trial.plan.placement().stack_bytes as i32 } else { 0 };
        }
        set_last_error(last_error);
    });
    let probe = probe.map_err(|error| Refusal::Nonsense(format!("no memory for the probe: {error}")))?;

    let buffers = Buffers::of_case(case);
    let loops = matches!(case.scenario, Scenario::Repeated | Scenario::WrongCleanup)
        && bench.abilities.calls.contains(Feature::Repeat);
    let mut call = Call {
        signature: &case.signature,
        dialect: case.dialect,
        target: probe.address(),
        arguments: &buffers.arguments(),
        result: buffers.result(),
        repeat: if loops { REPEATS } else { 1 },
        last_error: 0,
    };
    // SAFETY: the probe acts as this signature, and the buffers are this case's.
    let outcome = bench.enter(|ffi| unsafe { ffi.call(&mut call) });
    let entered = entries.lock().unwrap_or_else(PoisonError::into_inner).count;
    // A result that is left on the x87 stack is first of all a wrong result.
    let leaked = matches!(&outcome, Err(Refusal::Broke(fault)) if fault.check == Check::X87);
    if outcome.is_ok() && entered != call.repeat {
        let fault = Fault::new(
            Check::Error,
            format!("the callee must be entered {} times", call.repeat),
            format!("it was entered {entered} times"),
        );
        trial.fail(fault, &Evidence::default());
    }
    if outcome.is_ok() || leaked {
        trial.check_result(buffers.result_bytes(), Evidence { x87_leak: leaked, ..Evidence::default() });
    }
    if let Err(Refusal::Broke(fault)) = &outcome {
        trial.fail(fault.clone(), &Evidence::default());
    }
    outcome?;
    if let Some(index) = (0..call.arguments.len()).find(|index| buffers.value(*index) != case.values[*index]) {
        let expected = format!("the callee must get a copy of {}", case.signature.argument_name(index));
        trial.fail(
            Fault::new(Check::Argument, expected, "it could change the caller's own value"),
            &Evidence::default(),
        );
    }
    if bench.abilities.calls.contains(Feature::LastError) && call.last_error != last_error {
        let fault = Fault::new(
            Check::LastError,
            format!("the last error must be {last_error}"),
            format!("the FFI reported {}", call.last_error),
        );
        trial.fail(fault, &Evidence::default());
    }
    Ok(())
}

/// How often the callee was entered, and how ESP moved in between.
#[derive(Default)]
struct Entries {
    count: u32,
    last_esp: usize,
    last_step: isize,
    run: u32,
}

impl Entries {
    fn note(&mut self, esp: usize) -> Option<Fault> {
        let step = esp.wrapping_sub(self.last_esp) as isize;
        self.run = if step != 0 && step.signum() == self.last_step.signum() { self.run + 1 } else { 0 };
        (self.count, self.last_esp, self.last_step) = (self.count + 1, esp, step);
        let drift = || {
            Fault::new(
                Check::Stack,
                "the caller's ESP must be the same for each call in a loop",
                format!("it drifts by {step:+} bytes a call"),
            )
        };
        (self.run == DRIFT_RUN).then(drift)
    }
}

/// Acts as the model says a callee does, and takes every liberty that a callee may take.
fn play_callee(trial: &Trial<'_>, entry: &Entry<'_>) -> Exit {
    let (case, placement) = (trial.case, trial.plan.placement());
    let mut exit = Exit::filled_with(case.noise);
    let as_entered = trial.observer.detailed.then(|| Image::of_entry(entry, placement.stack_bytes + MARGIN));
    let evidence = Evidence { image: as_entered.as_ref(), ..Evidence::default() };
    let mut arguments_arrived = false;
    // SAFETY: the frame is live. A pointer in it may be anything, so it is followed only under the guard.
    let served = unsafe {
        guard_closure(|| {
            trial.plan.serve(entry.frame(), &mut exit, |call| {
                arguments_arrived = trial.check_arguments(|index| call.argument(index), || as_entered.clone());
                // With the arguments out of place, a hidden pointer is probably one of them.
                if arguments_arrived {
                    call.result().copy_from(case.result().as_ptr(), case.result().len());
                    let by_pointer =
                        placement.arguments.iter().enumerate().filter(|(_, at)| matches!(at, Location::Pointer(_)));
                    by_pointer.for_each(|(index, _)| {
                        call.argument(index).cast_mut().write_bytes(0xDD, case.values[index].len())
                    });
                    entry.frame().byte_add(Frame::STACK).cast::<u8>().write_bytes(0xDD, placement.stack_bytes as usize);
                }
            });
        })
    };
    if served.is_err() {
        let fault = match arguments_arrived {
            true => Fault::new(
                Check::Result,
                format!("the result must go {}", placement.result),
                "no valid pointer was there",
            ),
            false => {
                Fault::new(Check::Argument, "an over-aligned argument must go by pointer", "no valid pointer was there")
            }
        };
        trial.fail(fault, &evidence);
    }
    exit
}

/// Passes the call on to the compiled callee as it came, and its return back with noise in the unspecified bits.
fn relay(trial: &Trial<'_>, recorder: &Recorder<'_>, entry: &Entry<'_>) -> Exit {
    let (case, placement) = (trial.case, trial.plan.placement());
    let image = Image::of_entry(entry, placement.stack_bytes + MARGIN);
    let recording = recorder.answer(&trial.received, &image, placement.stack_bytes, true);
    let noise = Exit::filled_with(case.noise);
    let (mut exit, guarded) = match recording.outcome {
        Ok(returned) => returned,
        Err(crash) => {
            trial.fail(crash.fault(), &Evidence { image: Some(&image), ..Evidence::default() });
            return Exit { popped: placement.popped as i32, ..noise };
        }
    };
    let arguments = recording.arguments(&trial.received);
    // SAFETY: the buffers hold a value of each type.
    unsafe { trial.check_arguments(|index| arguments.value(index).as_ptr(), || Some(image.clone())) };
    if let Some(fault) = guarded.faults(placement).into_iter().next() {
        trial.fail(fault, &Evidence { image: Some(&image), popped: Some(guarded.popped), ..Evidence::default() });
    }
    let kept_in_eax = match placement.result {
        Return::Eax => u32::MAX >> (32 - 8 * case.result().len()),
        Return::EdxEax | Return::Memory(_) => u32::MAX,
        _ => 0,
    };
    exit.eax = exit.eax & kept_in_eax | noise.eax & !kept_in_eax;
    if placement.result != Return::EdxEax {
        exit.edx = noise.edx;
    }
    exit
}
