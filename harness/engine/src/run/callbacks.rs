//! The FFI as the callee, called by the thunk core or by a compiled caller. One compiler calling another is the
//! same arrangement with a recorder in the FFI's place.

use callconv_abi::{Check, Fault, Return};
use callconv_cases::Case;
use callconv_thunk::raw::{Entry, Exit, Image, Probe};
use callconv_thunk::{Address, Crash, Guarded};

use super::diagnosis::{self, Evidence};
use super::trial::Trial;
use super::{Buffers, Observer, Recorder, Unusable};

/// Makes the trial's call to `callback` at each 4-byte alignment that the ABI allows.
pub(super) fn enter_at_each_alignment(trial: &Trial<'_>, callback: Address) {
    let step = trial.plan.placement().stack_align as usize;
    enter(trial, callback, (0..16).step_by(step));
}

/// Makes the trial's call to `callback`, once for each misalignment, until one fails.
pub(super) fn enter(trial: &Trial<'_>, callback: Address, misalignments: impl Iterator<Item = u32>) {
    let (case, plan) = (trial.case, &trial.plan);
    let (placement, misalignments) = (plan.placement(), misalignments.take_while(|_| !trial.observer.has_failed()));
    if let Some(recorder) = trial.recorder {
        return misalignments.for_each(|misalignment| {
            call_from(trial, recorder, placement.stack_bytes, misalignment, &|image| {
                // SAFETY: the callback has this signature, and the guard is around it.
                unsafe { image.call(callback, placement.stack_bytes, misalignment, 0) }
            });
        });
    }
    let (buffers, mut image) = trial.model_call();
    for misalignment in misalignments {
        trial.observer.count_call();
        buffers.spoil_result(case.result());
        let evidence = Evidence { misalignment, image: Some(&image), ..Evidence::default() };
        // SAFETY: the callback has this signature, and the guard is around it.
        let (exit, guarded) =
            match unsafe { image.call(callback, placement.stack_bytes, misalignment, plan.st0_size()) } {
                Ok(returned) => returned,
                Err(crash) => return trial.fail(crash.fault(), &evidence),
            };
        let evidence = Evidence { popped: Some(guarded.popped), x87_depth: Some(guarded.x87_depth), ..evidence };
        if let Some(fault) = guarded.faults(placement).into_iter().next() {
            return trial.fail(fault, &evidence);
        }
        // SAFETY: the buffer has the result's size.
        unsafe { plan.read_result(&raw const exit, buffers.result()) };
        trial.check_result(buffers.result_bytes(), evidence.clone());
        if buffers.result_is_overrun() {
            trial.fail(
                Fault::new(Check::Result, "only the result's own bytes may be written", "it wrote past them"),
                &evidence,
            );
        }
        check_hidden_pointer(trial, &mut image, &exit);
    }
}

fn check_hidden_pointer(trial: &Trial<'_>, image: &mut Image, exit: &Exit) {
    // SAFETY: the image holds this signature's stack arguments.
    let hidden = unsafe { trial.plan.hidden_pointer(image.frame()) };
    if matches!(trial.plan.placement().result, Return::Memory(_)) && exit.eax != hidden as u32 {
        trial.fail(
            Fault::new(Check::Result, "the hidden pointer must come back in EAX", "EAX held something else"),
            &Evidence::default(),
        );
    }
}

type Callee<'a> = dyn Fn(&Image) -> Result<(Exit, Guarded), Crash> + Sync + 'a;

/// Has the compiled caller call `callee`, with the probe in between. How a callee must return is learnt from the
/// same compiler's own callee, not from the model.
fn call_from(trial: &Trial<'_>, recorder: &Recorder<'_>, stack_bytes: u32, misalignment: u32, callee: &Callee<'_>) {
    let evidence = || Evidence { misalignment, ..Evidence::default() };
    let relay = |mut entry: Entry<'_>| {
        trial.observer.count_call();
        let mut image = Image::of_entry(&entry, stack_bytes);
        let (proper_exit, proper) = match recorder.answer(&trial.received, &image, stack_bytes, false).outcome {
            Ok(returned) => returned,
            Err(crash) => return trial.fail(crash.fault(), &evidence()),
        };
        // Whatever happens next, the caller gets a return that it can survive.
        *entry.exit() = proper_exit;
        let outcome = callee(&image);
        let seen = Evidence { image: Some(&image), ..evidence() };
        match outcome {
            Err(crash) => trial.fail(crash.fault(), &seen),
            Ok((exit, guarded)) => {
                match guarded.faults_against(proper.popped as u32, proper.x87_depth > 0).into_iter().next() {
                    Some(fault) => trial.fail(
                        fault,
                        &Evidence { popped: Some(guarded.popped), proper_pop: Some(proper.popped), ..seen },
                    ),
                    None => {
                        *entry.exit() = exit;
                        // SAFETY: the image holds at least the model's stack arguments.
                        if proper_exit.eax == unsafe { trial.plan.hidden_pointer(image.frame()) } as u32
                            && trial.recorder.is_some()
                        {
                            check_hidden_pointer(trial, &mut image, &exit);
                        }
                    }
                }
            }
        }
    };
    let called = Probe::new(relay).map(|probe| recorder.call(trial.case, probe.address()));
    match called {
        Ok(Ok((result, guarded))) => {
            trial.check_result(&result, evidence());
            guarded.faults_against(0, false).into_iter().for_each(|fault| trial.fail(fault, &evidence()));
        }
        Ok(Err(crash)) => trial.fail(crash.fault(), &evidence()),
        Err(error) => crate::serve::give_up(format!("no memory for the probe: {error}")),
    }
}

/// One compiler's caller against another's callee. The model only words the failure.
pub(super) fn compare(
    case: &Case,
    caller: &Recorder<'_>,
    callee: &Recorder<'_>,
    observer: &Observer<'_>,
) -> Result<(), Unusable> {
    let trial = Trial::new(case, None, observer).map_err(|refusal| Unusable(format!("{refusal:?}")))?;
    // As much stack as any compiler could take for these arguments, aligned however it likes.
    let room = |value: &Vec<u8>| value.len() as u32 + 32;
    let stack_bytes = trial.received.values.iter().map(room).sum::<u32>().next_multiple_of(4);
    call_from(&trial, caller, stack_bytes, 0, &|image| {
        let recording = callee.answer(&trial.received, image, stack_bytes, true);
        if recording.outcome.is_ok() {
            let arguments = recording.arguments(&trial.received);
            // SAFETY: the buffers hold a value of each type.
            unsafe { trial.check_arguments(|index| arguments.value(index).as_ptr(), || Some(image.clone())) };
        } else {
            // A callee that took an argument for a pointer has crashed, but the misplaced argument says more.
            diagnosis::blame_misplaced_argument(&trial, image);
        }
        recording.outcome
    });
    Ok(())
}

impl Trial<'_> {
    /// The call as the model makes it, and the buffers that it points into.
    pub(super) fn model_call(&self) -> (Buffers, Image) {
        let buffers = Buffers::of_case(self.case);
        // SAFETY: the buffers are this signature's.
        let image = unsafe { Image::of_call(&self.plan, &buffers.arguments(), buffers.result(), self.case.noise) };
        (buffers, image)
    }
}
