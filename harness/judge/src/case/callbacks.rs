//! The FFI as the callee, called by the thunk core or by a compiled caller. One compiler calling another is the
//! same arrangement with a recorder in the FFI's place.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use callconv_abi::{Answer, Answers, Check, Fault, Location, Return, Rule, Slot};
use callconv_cases::{Case, Room};
use callconv_findings::{FAILED_HRESULT, NOT_IN_EAX};
use callconv_thunk::raw::{Entry, Exit, Image, Probe, guard_closure};
use callconv_thunk::{Address, Crash, Guarded};

use super::calls::During;
use super::diagnosis::{self, Evidence};
use super::trial::Trial;
use super::{Judge, Observer, Partner, Recorder, Unusable};
use crate::ffi::Refusal;
use crate::memory::{Buffers, is_readable};

/// The detail of a callback that returns without running its body.
const BODY_NEVER_RAN: i32 = 2;

/// Has the FFI make a callback, and gives its address to `with`. Each time that it is entered, it checks the
/// arguments and gives the result of the `current` trial.
pub(super) fn with_callback<'t>(
    judge: &Judge<'_>,
    current: &(dyn Fn() -> &'t Trial<'t> + Sync),
    during: During<'_>,
    with: &mut dyn FnMut(Address),
) -> Result<(), Refusal> {
    let first = current();
    let entered = AtomicUsize::new(0);
    let handler = |arguments: &[*const u8], result: *mut u8| {
        let trial = current();
        entered.fetch_add(1, SeqCst);
        during();
        let has_list = is_readable(arguments.as_ptr().cast(), size_of_val(arguments));
        let argument = |index: usize| has_list.then(|| trial.if_readable(index, arguments[index])).flatten();
        // SAFETY: only pointers that can be read are given.
        let have_arrived = unsafe { trial.check_arguments(argument, || Some(trial.model_call().1)) };
        let right = trial.case.result();
        // SAFETY: the pointer is the FFI's and may be anything, so it is followed under the guard.
        let is_delivered = (have_arrived || right.is_empty() || !trial.is_an_argument(result))
            && unsafe { guard_closure(|| result.copy_from(right.as_ptr(), right.len())) }.is_ok();
        if !is_delivered {
            let expected = "the callback's body must get room for its result";
            trial.fail(Fault::new(Check::Result, expected, "the FFI gave it a bad pointer"), &Evidence::default());
        }
        during();
    };
    let received = &first.received;
    let mut was_called = None;
    let mut with = |callback| {
        let before = first.observer.calls();
        with(callback);
        was_called = Some(first.observer.calls() != before);
    };
    judge.enter(|ffi| ffi.callback(&received.signature, received.dialect, &handler, &mut with))?;
    match was_called {
        None => return Err(Refusal::Nonsense("its callback job succeeded without handing over a callback".into())),
        Some(true) if entered.into_inner() == 0 => {
            let fault = Fault::new(Check::Error, "the callback's body must run", "it never did");
            first.fail(fault.with_detail(BODY_NEVER_RAN), &Evidence::default());
        }
        Some(_) => {}
    }
    Ok(())
}

/// Makes the trial's call to `callback` at each 4-byte alignment that the ABI allows.
pub(super) fn enter_at_each_alignment(trial: &Trial<'_>, callback: Address) {
    let is_aligned = trial.partner.answers.contains(Answer::StackAlignedTo16);
    let step = if is_aligned { 16 } else { trial.plan.placement().stack_align as usize };
    enter(trial, callback, (0..16).step_by(step));
}

/// Makes the trial's call to `callback` on an aligned stack.
pub(super) fn enter_once(trial: &Trial<'_>, callback: Address) {
    enter(trial, callback, [0].into_iter());
}

fn enter(trial: &Trial<'_>, callback: Address, misalignments: impl Iterator<Item = u32>) {
    let (case, plan) = (trial.case, &trial.plan);
    let (placement, misalignments) = (plan.placement(), misalignments.take_while(|_| !trial.observer.has_crashed()));
    if let Some(recorder) = trial.partner.recorder {
        return misalignments.for_each(|misalignment| {
            call_from(trial, recorder, placement.stack_bytes, &|image| {
                let mut image = image.clone();
                trial.add_noise(&mut image);
                // SAFETY: the callback has this signature, and the guard is around it.
                unsafe { image.call(callback, placement.stack_bytes, misalignment, 0) }
            });
        });
    }
    let (buffers, image) = trial.model_call();
    for misalignment in misalignments {
        trial.observer.count_call();
        buffers.spoil_result(case.result());
        let evidence = Evidence { image: Some(&image), ..Evidence::default() };
        // SAFETY: the callback has this signature, and the guard is around it.
        let (exit, guarded) =
            match unsafe { image.call(callback, placement.stack_bytes, misalignment, plan.st0_size()) } {
                Ok(returned) => returned,
                Err(crash) => return trial.fail(crate::process::fault_of(&crash), &evidence),
            };
        let evidence = Evidence { popped: Some(guarded.popped), x87_depth: Some(guarded.x87_depth), ..evidence };
        guarded.faults(placement).into_iter().for_each(|fault| trial.fail(fault, &evidence));
        // SAFETY: the buffer has the result's size.
        unsafe { plan.read_result(&raw const exit, buffers.result()) };
        trial.check_result(buffers.result_bytes(), evidence);
        if case.dialect.has(Rule::ResultPointerInEax) {
            check_hidden_pointer(trial, &image, &exit);
        }
        check_hresult(trial, &exit);
    }
    trial.check_surroundings(&buffers, None);
}

fn check_hidden_pointer(trial: &Trial<'_>, image: &Image, exit: &Exit) {
    if matches!(trial.plan.placement().result, Return::Memory(slot) if exit.eax != image.word(slot)) {
        let fault = Fault::new(Check::Result, "the hidden pointer must come back in EAX", "EAX held something else");
        trial.fail(fault.with_detail(NOT_IN_EAX), &Evidence::default());
    }
}

/// The callback's body has not failed, so its HRESULT must not say that it has.
fn check_hresult(trial: &Trial<'_>, exit: &Exit) {
    if trial.plan.placement().has_hresult && (exit.eax as i32) < 0 {
        let observed = format!("it held {:#010x}, which is a failure", exit.eax);
        let fault = Fault::new(Check::Result, "EAX must hold an HRESULT of success", observed);
        trial.fail(fault.with_detail(FAILED_HRESULT), &Evidence::default());
    }
}

type Callee<'a> = dyn Fn(&Image) -> Result<(Exit, Guarded), Crash> + Sync + 'a;

/// Has the compiled caller call `callee`, with the probe in between. How a callee must return is learnt from the
/// same compiler's own callee, not from the model.
fn call_from(trial: &Trial<'_>, recorder: &Recorder<'_>, stack_bytes: u32, callee: &Callee<'_>) {
    let has_returned = AtomicBool::new(false);
    let relay = |mut entry: Entry<'_>| {
        trial.observer.count_call();
        let mut image = Image::of_entry(&entry, stack_bytes);
        let (proper_exit, proper) = match recorder.answer(&trial.received, &image, stack_bytes, false).outcome {
            Ok(returned) => returned,
            Err(crash) => return trial.fail(crate::process::fault_of(&crash), &Evidence::default()),
        };
        // Whatever happens next, the caller gets a return that it can survive.
        *entry.exit() = proper_exit;
        let hidden_pointer = if let Return::Memory(slot) = trial.plan.placement().result { Some(slot) } else { None };
        let is_promised = trial.case.dialect.has(Rule::ResultPointerInEax);
        let hands_back = is_promised && hidden_pointer.is_some_and(|slot| proper_exit.eax == image.word(slot));
        // This compiler has the pointer elsewhere. A stale address in its place would let the result harm the worker.
        let callers_frame = entry.esp()..&raw const has_returned as usize;
        let is_stale = |word: usize| !callers_frame.contains(&word) && is_readable(word as *const u8, 1);
        if let Some(slot) = hidden_pointer.filter(|slot| !hands_back && is_stale(image.word(*slot) as usize)) {
            image.set_word(slot, trial.noise());
        }
        let seen = Evidence { image: Some(&image), ..Evidence::default() };
        let (exit, guarded) = match callee(&image) {
            Ok(returned) => returned,
            Err(crash) => return trial.fail(crate::process::fault_of(&crash), &seen),
        };
        let seen = Evidence { popped: Some(guarded.popped), proper_pop: Some(proper.popped), ..seen };
        let faults = guarded.faults_against(proper.popped as u32, proper.x87_depth > 0);
        faults.into_iter().for_each(|fault| trial.fail(fault, &seen));
        if hands_back && trial.partner.recorder.is_some() {
            check_hidden_pointer(trial, &image, &exit);
        }
        check_hresult(trial, &exit);
        let eax = if hands_back || trial.plan.placement().has_hresult { proper_exit.eax } else { exit.eax };
        *entry.exit() = Exit { eax, popped: proper_exit.popped, st0_size: proper_exit.st0_size, ..exit };
        has_returned.store(true, SeqCst);
    };
    let called = Probe::with_mmx(trial.plan.uses_mmx(), relay).map(|probe| recorder.call(trial.case, probe.address()));
    match called {
        Ok(Ok((result, guarded))) => {
            if has_returned.load(SeqCst) {
                trial.check_result(&result, Evidence::default());
            }
            guarded.faults_against(0, false).into_iter().for_each(|fault| trial.fail(fault, &Evidence::default()));
        }
        Ok(Err(crash)) => trial.fail(crate::process::fault_of(&crash), &Evidence::default()),
        Err(error) => crate::process::give_up(format!("no memory for the probe: {error}")),
    }
}

/// One compiler's caller against another's callee. The model only words the failure.
pub(super) fn compare(
    case: &Case,
    caller: &Recorder<'_>,
    callee: &Recorder<'_>,
    observer: &Observer<'_>,
) -> Result<(), Unusable> {
    let trial = Trial::new(case, Partner::probe(Answers::empty()), observer)
        .map_err(|refusal| Unusable(format!("{refusal:?}")))?;
    // As much stack as any compiler could take for these arguments, aligned however it likes.
    let room = |value: &Vec<u8>| value.len() as u32 + 32;
    let stack_bytes = trial.received.values.iter().map(room).sum::<u32>().next_multiple_of(4);
    call_from(&trial, caller, stack_bytes, &|image| {
        let recording = callee.answer(&trial.received, image, stack_bytes, true);
        if recording.outcome.is_ok() {
            trial.check_recording(&recording, image);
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
        let buffers = Buffers::of_case(self.case, Room::Exact);
        // SAFETY: the buffers are this signature's.
        let mut image = unsafe { Image::of_call(&self.plan, &buffers.arguments(), buffers.result(), self.noise()) };
        self.add_noise(&mut image);
        (buffers, image)
    }

    /// No byte of it extends a narrow value, and it is no valid address. So whatever leans on it fails every time.
    fn noise(&self) -> u32 {
        self.case.noise & 0x0F0F_0F0F | 0xA0A0_A0A0
    }

    /// Puts noise in unused registers, and above each value that does not fill its last word.
    fn add_noise(&self, image: &mut Image) {
        let placement = self.plan.placement();
        for slot in Slot::REGISTERS {
            let is_there = |at: &Location| at.registers().any(|own| own == slot);
            if !placement.arguments.iter().any(is_there) && placement.result != Return::Memory(slot) {
                image.set_word(slot, self.noise());
            }
        }
        if self.partner.answers.contains(Answer::NarrowArgumentExtended) {
            return;
        }
        for (location, ty) in placement.arguments.iter().zip(&self.received.signature.arguments) {
            let size = if ty.is_empty_class() { 0 } else { ty.size(self.case.dialect) };
            let last_word = match *location {
                _ if size.is_multiple_of(4) => continue,
                Location::Value(Slot::Stack(offset)) => Slot::Stack(offset + size / 4 * 4),
                Location::Pointer(_) | Location::Xmm { .. } | Location::Mmx(_) => continue,
                registers => registers.registers().last().expect("the other locations are above"),
            };
            let above = u32::MAX << (8 * (size % 4));
            image.set_word(last_word, image.word(last_word) & !above | self.noise() & above);
        }
    }
}
