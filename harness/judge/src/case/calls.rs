//! The FFI as the caller. It always calls the probe, which plays the [callee](super::callee).

use std::sync::Mutex;

use callconv_abi::{Check, Convention, Fault, Scalar, Signature};
use callconv_cases::{Case, Feature, Scenario};
use callconv_thunk::raw::{Entry, Probe, drain_x87};
use callconv_thunk::system::set_last_error;

use super::callee::Callee;
use super::diagnosis::Evidence;
use super::hidden_pointer::{Delivery, HiddenPointer, moves_an_argument, room_shown};
use super::trial::Trial;
use super::{Judge, Observer, Partner};
use crate::ffi::{Call, Refusal};
use crate::memory::Buffers;
use crate::threads::lock;

/// Well past the 56 iterations after which LuaJIT compiles a loop.
const REPEATS: u32 = 150;
/// A JIT moves ESP once, when it takes over. Moving the same way this many times running is a drift.
const DRIFT_RUN: u32 = 12;
/// Memory from an allocator is often aligned by chance.
const ALIGNMENT_TRIES: u32 = 12;
/// The detail of an argument that the callee could change in the caller's own memory.
const NOT_COPIED: i32 = -1;
/// The detail of a callee that was entered too often or too seldom.
const MISCOUNTED: i32 = 1;

/// What else happens inside the callee: once before it looks at its arguments, and again once its result is pending.
pub(super) type During<'a> = &'a (dyn Fn() + Sync);

/// Has the FFI make the trial's call.
pub(super) fn call(judge: &Judge<'_>, trial: &Trial<'_>, during: During<'_>) -> Result<(), Refusal> {
    call_in_turn(judge, std::slice::from_ref(trial), during)
}

/// Has the FFI prepare one call, and make it with the values of each trial in turn.
pub(super) fn call_in_turn(judge: &Judge<'_>, trials: &[Trial<'_>], during: During<'_>) -> Result<(), Refusal> {
    let (first, case, observer) = (&trials[0], trials[0].case, trials[0].observer);
    let Some(room) = attempt(judge, trials, during, HiddenPointer::Doubtful)? else { return Ok(()) };
    let is_shown = !observer.has_failed_at(Check::Argument) && moves_an_argument(first);
    let is_passed = room > 0 && (is_shown || passes_hidden_pointer(judge, first)?);
    if !is_passed || attempt(judge, trials, during, HiddenPointer::Proven { room })?.is_some() {
        let expected = format!("the result must go {}", first.plan.placement().result);
        first.fail(Fault::new(Check::Result, expected, "the FFI did not take it from there"), &Evidence::default());
    } else if case.signature.result.as_ref().is_some_and(|ty| ty.layout(case.dialect).required_align > 4) {
        for _ in (0..ALIGNMENT_TRIES).take_while(|_| !observer.has_failed_at(Check::Alignment)) {
            attempt(judge, trials, &|| {}, HiddenPointer::Proven { room })?;
        }
    }
    Ok(())
}

/// Whether three ints arrive in a call with the same convention and result. Without the pointer, they would move.
fn passes_hidden_pointer(judge: &Judge<'_>, trial: &Trial<'_>) -> Result<bool, Refusal> {
    let (case, probe) = (trial.case, Partner::probe(trial.partner.answers));
    let mut arguments = case.signature.arguments[..case.has_this().into()].to_vec();
    arguments.extend([Scalar::I32; 3].map(Into::into));
    let simpler =
        Case::plain(case.dialect, case.direction, Signature { arguments, fixed: None, ..case.signature.clone() });
    let observer = Observer::quiet();
    match attempt(judge, &[Trial::new(&simpler, probe, &observer)?], &|| {}, HiddenPointer::Doubtful) {
        Err(crash @ Refusal::Broke(_)) => Err(crash),
        _ => Ok(!observer.has_failed_at(Check::Argument)),
    }
}

/// If the result was withheld, this gives the room that the FFI has shown for it.
fn attempt(
    judge: &Judge<'_>,
    trials: &[Trial<'_>],
    during: During<'_>,
    hidden_pointer: HiddenPointer,
) -> Result<Option<usize>, Refusal> {
    let (first, abilities) = (&trials[0], &judge.abilities);
    let (case, buffers) = (first.case, Buffers::of_case(first.case, abilities.room));
    let last_error = case.noise % 0xFFFF + 1;
    let (entries, delivery) = (Mutex::new(Entries::default()), Mutex::new(Delivery::Direct));
    let delivery = || lock(&delivery);
    let probe = Probe::with_mmx(first.plan.uses_mmx(), |mut entry: Entry<'_>| {
        first.observer.count_call();
        let x87_depth = drain_x87();
        let turn = lock(&entries).note(first, entry.esp()) as usize;
        let trial = &trials[turn.min(trials.len() - 1)];
        if (1..trials.len()).contains(&turn) && !matches!(*delivery(), Delivery::Withheld { .. }) {
            trials[turn - 1].check_result(buffers.result_bytes(), Evidence::default());
            buffers.spoil_result(trial.case.result());
        }
        if x87_depth > 0 {
            first.fail(Fault::x87_depth(0, x87_depth), &Evidence::default());
        }
        during();
        let (exit, delivered) = Callee { trial, buffers: &buffers, hidden_pointer }.answer(&entry);
        *delivery() = delivered;
        *entry.exit() = exit;
        if case.scenario == Scenario::WrongCleanup {
            let cdecl = case.signature.convention == Convention::Cdecl;
            entry.exit().popped = if cdecl { trial.plan.placement().stack_bytes as i32 } else { 0 };
        }
        during();
        trials.get(turn + 1).inspect(|next| buffers.set_arguments(next.case));
        set_last_error(last_error);
    });
    let probe = probe.map_err(|error| Refusal::Nonsense(format!("no memory for the probe: {error}")))?;

    let loops = matches!(case.scenario, Scenario::Repeated | Scenario::WrongCleanup)
        && abilities.calls.contains(Feature::Repeat);
    let mut call = Call {
        signature: &case.signature,
        dialect: case.dialect,
        target: probe.address(),
        arguments: &buffers.arguments(),
        result: buffers.result(),
        repeat: if loops { REPEATS } else { trials.len() as u32 },
        last_error: 0,
    };
    // SAFETY: the probe acts as this signature, and the buffers are this case's.
    let outcome = judge.enter(|ffi| unsafe { ffi.call(&mut call) });
    let entered = lock(&entries).count;
    let trial = &trials[(entered as usize).clamp(1, trials.len()) - 1];
    let room = match &*delivery() {
        Delivery::Withheld { marker } => Some(room_shown(marker, &buffers)),
        Delivery::Direct | Delivery::Indirect => None,
    };
    let (has_returned, broken) = match outcome {
        Ok(()) => (true, Vec::new()),
        Err(Refusal::Broke(faults)) if faults.iter().all(|fault| fault.check != Check::Crash) => (true, faults),
        // It may only be objecting to the garbage that it got for a result. The next attempt will tell.
        Err(Refusal::Error(_)) if room.is_some() && hidden_pointer == HiddenPointer::Doubtful => {
            return Ok(Some(usize::MAX));
        }
        Err(Refusal::Error(message)) if entered > 0 && case.scenario != Scenario::WrongCleanup => {
            (false, vec![super::reported_error(&message)])
        }
        Err(other) => return Err(other),
    };
    if has_returned && entered != call.repeat {
        let expected = format!("the callee must be entered {} times", call.repeat);
        let fault = Fault::new(Check::Error, expected, format!("it was entered {entered} times"));
        trial.fail(fault.with_detail(MISCOUNTED), &Evidence::default());
    }
    // A result that is left on the x87 stack is first of all a wrong result.
    if has_returned && room.is_none() {
        let x87_leak = broken.iter().any(|fault| fault.check == Check::X87);
        trial.check_result(buffers.result_bytes(), Evidence { x87_leak, ..Evidence::default() });
    }
    broken.into_iter().for_each(|fault| trial.fail(fault, &Evidence::default()));
    let expected = &trials[(entered as usize).min(trials.len() - 1)].case.values;
    if let Some(index) = (0..call.arguments.len()).find(|index| buffers.value(*index) != expected[*index]) {
        let expected = format!("the callee must get a copy of {}", case.signature.argument_name(index));
        let fault = Fault::new(Check::Argument, expected, "it could change the caller's own value");
        trial.fail(fault.with_detail(NOT_COPIED), &Evidence::default());
    }
    if has_returned && abilities.calls.contains(Feature::LastError) && call.last_error != last_error {
        let (expected, observed) =
            (format!("the last error must be {last_error}"), format!("the FFI reported {}", call.last_error));
        trial.fail(Fault::new(Check::LastError, expected, observed), &Evidence::default());
    }
    trial.check_surroundings(&buffers, Some(abilities.room));
    Ok(room)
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
    /// Gives how many entries came before this one.
    fn note(&mut self, trial: &Trial<'_>, esp: usize) -> u32 {
        let step = esp.wrapping_sub(self.last_esp) as isize;
        self.run = if step != 0 && step.signum() == self.last_step.signum() { self.run + 1 } else { 0 };
        (self.count, self.last_esp, self.last_step) = (self.count + 1, esp, step);
        if self.run == DRIFT_RUN {
            let expected = "the caller's ESP must be the same for each call in a loop";
            let fault = Fault::new(Check::Stack, expected, format!("it drifts by {step:+} bytes a call"));
            trial.fail(fault.with_detail(step as i32), &Evidence::default());
        }
        self.count - 1
    }
}
