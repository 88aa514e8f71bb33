//! The callee of an FFI's call: the model, or a relay to compiled code.

use callconv_abi::{Check, Fault, Location, Return, Signature, Slot};
use callconv_cases::Room;
use callconv_thunk::raw::{Entry, Exit, Frame, Image, guard_closure};

use super::diagnosis::Evidence;
use super::trial::{Trial, detail_of_argument, is_readable};
use super::{Buffers, Recorder};

/// Stack beyond the arguments that is shown, since a misplaced argument often lands there.
const MARGIN: u32 = 16;
/// What a callee leaves in the memory that is its own to change.
const SCRIBBLE: u8 = 0xDD;
/// The detail of a misaligned stack.
const ESP: i32 = -1;

/// What is known of whether the FFI passes a hidden pointer where it belongs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HiddenPointer {
    /// Nothing yet.
    Doubtful,
    /// It does.
    Proven,
    /// This call is made to find out, and needs no result.
    Unused,
}

pub(super) struct Callee<'a> {
    pub(super) trial: &'a Trial<'a>,
    /// Where the FFI was told to store the result.
    pub(super) own_result: *mut u8,
    pub(super) hidden_pointer: HiddenPointer,
}

/// Whether a value could not turn up in the right place by chance, as 0 or a `bool` can.
fn is_distinctive(value: &[u8]) -> bool {
    matches!(*value, [a, b, c, d, ..] if a != b && b != c && c != d)
}

impl Callee<'_> {
    /// How the call returns, and whether the result was given.
    pub(super) fn answer(&self, entry: &Entry<'_>) -> (Exit, bool) {
        let outcome = match self.trial.recorder {
            Some(recorder) => self.relay(recorder, entry),
            None => self.play(entry),
        };
        let align = self.trial.plan.placement().stack_align as usize;
        let excess = (entry.esp() + 4) % align;
        if excess != 0 {
            let expected = format!("the stack arguments must start at a multiple of {align}");
            let fault = Fault::new(Check::Alignment, expected, format!("they were {excess} bytes past one"));
            self.trial.fail(fault.with_detail(ESP), &Evidence::default());
        }
        outcome
    }

    /// Whether the result may be written at `pointer`. `is_shown` tells whether the arguments prove it a pointer.
    fn trusts(&self, pointer: *mut u8, is_shown: impl FnOnce() -> bool) -> bool {
        match self.hidden_pointer {
            _ if !matches!(self.trial.plan.placement().result, Return::Memory(_)) => true,
            HiddenPointer::Unused => false,
            _ if pointer == self.own_result => true,
            _ if self.trial.is_an_argument(pointer) => false,
            HiddenPointer::Proven => true,
            HiddenPointer::Doubtful => is_shown(),
        }
    }

    /// Whether some argument with a distinctive value would be elsewhere, were there no hidden pointer.
    fn arguments_show_hidden_pointer(&self) -> bool {
        let case = &*self.trial.received;
        let without = Signature { result: None, ..case.signature.clone() }.place(case.dialect);
        let places = self.trial.plan.placement().arguments.iter().zip(&without.arguments);
        places.zip(&case.values).any(|((with, without), value)| with != without && is_distinctive(value))
    }

    /// Acts as the model says a callee does, and takes every liberty that a callee may take.
    fn play(&self, entry: &Entry<'_>) -> (Exit, bool) {
        let (trial, placement) = (self.trial, self.trial.plan.placement());
        let (mut exit, mut is_delivered, right) = (Exit::filled_with(trial.case.noise), false, trial.case.result());
        let as_entered = || Some(Image::of_entry(entry, placement.stack_bytes + MARGIN));
        let as_entered = trial.observer.detailed.then(as_entered).flatten();
        // SAFETY: the frame is live. A pointer in it may be anything, so it is followed only under the guard.
        unsafe {
            trial.plan.serve(entry.frame(), &mut exit, |call| {
                let have_arrived = trial.check_arguments(|index| call.argument(index), || as_entered.clone());
                is_delivered = self.trusts(call.result(), || have_arrived && self.arguments_show_hidden_pointer())
                    && guard_closure(|| call.result().copy_from(right.as_ptr(), right.len())).is_ok();
                if have_arrived {
                    self.check_copies(|index| call.argument(index));
                    let _ = guard_closure(|| self.scribble(entry.frame(), |index| call.argument(index)));
                }
            });
        }
        (exit, is_delivered)
    }

    fn by_pointer(&self) -> impl Iterator<Item = (usize, Slot)> {
        let slot = |(index, location): (usize, &Location)| match location {
            Location::Pointer(slot) => Some((index, *slot)),
            _ => None,
        };
        self.trial.plan.placement().arguments.iter().enumerate().filter_map(slot)
    }

    fn check_copies(&self, copy: impl Fn(usize) -> *const u8) {
        let case = self.trial.case;
        for (index, _) in self.by_pointer() {
            // Only an alignment that was asked for is promised. A copy of four doubles may lie anywhere.
            let align = case.signature.arguments[index].layout(case.dialect).required_align as usize;
            let excess = copy(index) as usize % align;
            if excess != 0 {
                let name = case.signature.argument_name(index);
                let expected = format!("the copy of {name} must be at a multiple of {align}");
                let fault = Fault::new(Check::Alignment, expected, format!("it was {excess} bytes past one"));
                self.trial.fail(fault.with_detail(detail_of_argument(index)), &Evidence::default());
            }
        }
    }

    /// Overwrites the copies, and the stack as far as it surely holds arguments.
    unsafe fn scribble(&self, frame: *mut Frame, copy: impl Fn(usize) -> *const u8) {
        let case = &*self.trial.received;
        let end_of = |(index, location): (usize, &Location)| match location {
            Location::Value(Slot::Stack(offset)) if is_distinctive(&case.values[index]) => {
                let is_scalar = case.signature.arguments[index].as_scalar().is_some();
                Some(*offset as usize + if is_scalar { case.values[index].len() } else { 4 })
            }
            _ => None,
        };
        let end = self.trial.plan.placement().arguments.iter().enumerate().rev().find_map(end_of);
        // SAFETY: the arguments were found there.
        unsafe {
            for (index, _) in self.by_pointer() {
                copy(index).cast_mut().write_bytes(SCRIBBLE, case.values[index].len());
            }
            frame.byte_add(Frame::STACK).cast::<u8>().write_bytes(SCRIBBLE, end.unwrap_or(0));
        }
    }

    /// Passes the call on to the compiled callee, and its return back with noise in the unspecified bits. Compiled
    /// code would follow any pointer, so doubtful ones lead to stand-ins.
    fn relay(&self, recorder: &Recorder<'_>, entry: &Entry<'_>) -> (Exit, bool) {
        let (trial, case, placement) = (self.trial, self.trial.case, self.trial.plan.placement());
        let as_entered = Image::of_entry(entry, placement.stack_bytes + MARGIN);
        let (mut image, stand_ins) = (as_entered.clone(), std::cell::OnceCell::new());
        let stand_ins = || stand_ins.get_or_init(|| Buffers::for_signature(&case.signature, case.dialect, Room::Spare));
        for (index, slot) in self.by_pointer() {
            if !is_readable(|| as_entered.word(slot) as *const u8, case.values[index].len()) {
                image.set_word(slot, stand_ins().value(index).as_ptr() as u32);
            }
        }
        let withheld = match placement.result {
            Return::Memory(slot) if !self.trusts(as_entered.word(slot) as *mut u8, || false) => Some(slot),
            _ => None,
        };
        withheld.inspect(|slot| image.set_word(*slot, stand_ins().result() as u32));

        let recording = recorder.answer(&trial.received, &image, placement.stack_bytes, true);
        let (noise, evidence) =
            (Exit::filled_with(case.noise), Evidence { image: Some(&as_entered), ..Evidence::default() });
        let (mut exit, guarded) = match recording.outcome {
            Ok(returned) => returned,
            Err(crash) => {
                trial.fail(crash.fault(), &evidence);
                return (Exit { popped: placement.popped as i32, ..noise }, true);
            }
        };
        let arguments = recording.arguments(&trial.received);
        if trial.check_arguments(|index| arguments[index].as_ptr(), || Some(as_entered.clone())) {
            self.check_copies(|index| match placement.arguments[index] {
                Location::Pointer(slot) => as_entered.word(slot) as *const u8,
                _ => std::ptr::null(),
            });
        }
        for fault in guarded.faults(placement) {
            trial.fail(fault, &Evidence { popped: Some(guarded.popped), ..evidence.clone() });
        }
        let kept_in_eax = match placement.result {
            Return::Eax => u32::MAX >> (32 - 8 * case.result().len()),
            Return::EdxEax | Return::Memory(_) => u32::MAX,
            _ => 0,
        };
        exit.eax = withheld.map_or(exit.eax & kept_in_eax | noise.eax & !kept_in_eax, |slot| as_entered.word(slot));
        if placement.result != Return::EdxEax {
            exit.edx = noise.edx;
        }
        (exit, withheld.is_none())
    }
}
