//! The callee of an FFI's call: the model, or a relay to compiled code.

use std::fmt::Display;

use callconv_abi::{Answer, Check, Fault, Location, Return, Rule, Slot, Type};
use callconv_cases::Room;
use callconv_findings::{RESULT_ALIGNMENT, STACK_ALIGNMENT};
use callconv_thunk::raw::{Entry, Exit, Frame, Image, guard_closure};

use super::Recorder;
use super::diagnosis::Evidence;
use super::hidden_pointer::{Delivery, HiddenPointer, is_distinctive};
use super::trial::{Trial, detail_of_argument};
use crate::memory::Buffers;

/// Stack beyond the arguments that is shown, since a misplaced argument often lands there.
const MARGIN: u32 = 16;
/// What a callee leaves in the memory that is its own to change.
const OVERWRITTEN: u8 = 0xDD;

pub(super) struct Callee<'a> {
    pub(super) trial: &'a Trial<'a>,
    /// The values as the FFI was given them.
    pub(super) buffers: &'a Buffers,
    pub(super) hidden_pointer: HiddenPointer,
}

impl Callee<'_> {
    /// How the call returns.
    pub(super) fn answer(&self, entry: &Entry<'_>) -> (Exit, Delivery) {
        let outcome = match self.trial.partner.recorder {
            Some(recorder) => self.relay(recorder, entry),
            None => self.play(entry),
        };
        let align = self.trial.plan.placement().stack_align as usize;
        let excess = (entry.esp() + 4) % align;
        if excess != 0 {
            let expected = format!("the stack arguments must start at a multiple of {align}");
            let fault = Fault::new(Check::Alignment, expected, format!("they were {excess} bytes past one"));
            self.trial.fail(fault.with_detail(STACK_ALIGNMENT), &Evidence::default());
        }
        outcome
    }

    fn deliver(&self, result: &[u8], pointer: *mut u8) -> Delivery {
        let delivery = self.hidden_pointer.deliver(self.trial, self.buffers, result, pointer);
        if let Some(ty) = self.trial.case.signature.result.as_ref().filter(|_| delivery == Delivery::Indirect) {
            self.check_alignment("the room for the result", ty, pointer, RESULT_ALIGNMENT);
        }
        delivery
    }

    /// Acts as the model says a callee does, and takes every liberty that a callee may take.
    fn play(&self, entry: &Entry<'_>) -> (Exit, Delivery) {
        let (trial, placement) = (self.trial, self.trial.plan.placement());
        let (mut exit, mut delivery, right) =
            (Exit::filled_with(trial.case.noise), Delivery::Direct, trial.case.result());
        let as_entered = || Some(Image::of_entry(entry, placement.stack_bytes + MARGIN));
        let as_entered = trial.observer.detailed.then(as_entered).flatten();
        // SAFETY: the frame is live. A pointer in it may be anything, so it is checked first.
        unsafe {
            trial.plan.serve(entry.frame(), &mut exit, |call| {
                let have_arrived = trial
                    .check_arguments(|index| trial.if_readable(index, call.argument(index)), || as_entered.clone());
                match placement.result {
                    Return::Memory(_) => delivery = self.deliver(right, call.result()),
                    _ => call.result().copy_from(right.as_ptr(), right.len()),
                }
                if have_arrived {
                    self.check_copies(|index| call.argument(index));
                    let _ = guard_closure(|| self.overwrite_arguments(entry.frame(), |index| call.argument(index)));
                }
            });
            let is_in_memory = matches!(placement.result, Return::Memory(_));
            if is_in_memory && !placement.has_hresult && !trial.case.dialect.has(Rule::ResultPointerInEax) {
                exit.eax = trial.case.noise;
            }
            if trial.partner.answers.contains(Answer::NarrowResultExtended) {
                trial.plan.extend_result(&raw mut exit.eax);
            }
        }
        (exit, delivery)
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
            let name = format_args!("the copy of {}", case.signature.argument_name(index));
            self.check_alignment(name, &case.signature.arguments[index], copy(index), detail_of_argument(index));
        }
    }

    /// Only an alignment that a type asks for is promised. Four plain doubles may lie anywhere.
    fn check_alignment(&self, name: impl Display, ty: &Type, pointer: *const u8, detail: i32) {
        let align = ty.layout(self.trial.case.dialect).required_align as usize;
        let excess = pointer as usize % align;
        if excess != 0 && align > 4 {
            let (expected, observed) =
                (format!("{name} must be at a multiple of {align}"), format!("it was {excess} bytes past one"));
            self.trial.fail(Fault::new(Check::Alignment, expected, observed).with_detail(detail), &Evidence::default());
        }
    }

    /// Overwrites the copies, and the stack as far as it surely holds arguments.
    unsafe fn overwrite_arguments(&self, frame: *mut Frame, copy: impl Fn(usize) -> *const u8) {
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
            for (index, _) in self.by_pointer().filter(|_| !case.dialect.has(Rule::BorlandLargeRecord)) {
                copy(index).cast_mut().write_bytes(OVERWRITTEN, case.values[index].len());
            }
            frame.byte_add(Frame::STACK).cast::<u8>().write_bytes(OVERWRITTEN, end.unwrap_or(0));
        }
    }

    /// Passes the call on to the compiled callee, and its return back with noise in the unspecified bits. Compiled
    /// code would follow any pointer, so doubtful ones lead to stand-ins.
    fn relay(&self, recorder: &Recorder<'_>, entry: &Entry<'_>) -> (Exit, Delivery) {
        let (trial, case, placement) = (self.trial, self.trial.case, self.trial.plan.placement());
        let as_entered = Image::of_entry(entry, placement.stack_bytes + MARGIN);
        let (mut image, stand_ins) = (as_entered.clone(), std::cell::OnceCell::new());
        let stand_ins = || stand_ins.get_or_init(|| Buffers::for_signature(&case.signature, case.dialect, Room::Spare));
        for (index, slot) in self.by_pointer() {
            if trial.if_readable(index, as_entered.word(slot) as *const u8).is_none() {
                image.set_word(slot, stand_ins().value(index).as_ptr() as u32);
            }
        }
        let diverted = match placement.result {
            Return::Memory(slot) if as_entered.word(slot) as *mut u8 != self.buffers.result() => Some(slot),
            _ => None,
        };
        diverted.inspect(|slot| image.set_word(*slot, stand_ins().result() as u32));

        let recording = recorder.answer(&trial.received, &image, placement.stack_bytes, true);
        let (noise, evidence) =
            (Exit::filled_with(case.noise), Evidence { image: Some(&as_entered), ..Evidence::default() });
        let (mut exit, guarded) = match recording.outcome {
            Ok(returned) => returned,
            Err(crash) => {
                trial.fail(crate::process::fault_of(&crash), &evidence);
                return (Exit { popped: placement.popped as i32, ..noise }, Delivery::Direct);
            }
        };
        if trial.check_recording(&recording, &as_entered) {
            self.check_copies(|index| match placement.arguments[index] {
                Location::Pointer(slot) => as_entered.word(slot) as *const u8,
                _ => std::ptr::null(),
            });
        }
        for fault in guarded.faults(placement) {
            trial.fail(fault, &Evidence { popped: Some(guarded.popped), ..evidence.clone() });
        }
        let kept_in_eax = match placement.result {
            _ if placement.has_hresult => u32::MAX,
            Return::Eax => u32::MAX >> (32 - 8 * case.result().len()),
            Return::EdxEax | Return::Memory(_) => u32::MAX,
            _ => 0,
        };
        let handed_back = diverted.filter(|_| case.dialect.has(Rule::ResultPointerInEax));
        exit.eax = handed_back.map_or(exit.eax & kept_in_eax | noise.eax & !kept_in_eax, |slot| as_entered.word(slot));
        if placement.result != Return::EdxEax {
            exit.edx = noise.edx;
        }
        let pass_on = |slot| self.deliver(stand_ins().result_bytes(), as_entered.word(slot) as *mut u8);
        (exit, diverted.map_or(Delivery::Direct, pass_on))
    }
}
