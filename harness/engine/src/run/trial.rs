//! One case in progress, and the comparisons of what arrived with what was sent.

use std::borrow::Cow;

use callconv_abi::{Check, Fault, Location};
use callconv_cases::{Case, Room, value};
use callconv_thunk::Plan;
use callconv_thunk::raw::{Image, guard_closure};

use super::diagnosis::{self, Evidence};
use super::{Buffers, Observer, Recorder};
use crate::adapter::Refusal;

/// The details of faults name the arguments up to this one. All later ones count as it.
const LAST_NAMED_ARGUMENT: usize = 15;

pub(super) struct Trial<'a> {
    pub(super) case: &'a Case,
    /// The case as the callee sees it.
    pub(super) received: Cow<'a, Case>,
    pub(super) plan: Plan,
    /// The FFI's partner, unless that is the probe.
    pub(super) recorder: Option<&'a Recorder<'a>>,
    pub(super) observer: &'a Observer<'a>,
}

/// Whether `size` bytes can be read at the address that `pointer` gives. Getting it may crash too.
pub(super) fn is_readable(pointer: impl Fn() -> *const u8, size: usize) -> bool {
    // SAFETY: the guard catches a bad read, and nothing needs dropping.
    unsafe { guard_closure(|| touch(pointer(), size)) }.is_ok()
}

unsafe fn touch(pointer: *const u8, size: usize) {
    // SAFETY: this runs under the guard.
    (0..size).step_by(4096).chain(size.checked_sub(1)).for_each(|offset| unsafe {
        pointer.wrapping_add(offset).read_volatile();
    });
}

pub(super) fn detail_of_argument(index: usize) -> i32 {
    index.min(LAST_NAMED_ARGUMENT) as i32
}

impl<'a> Trial<'a> {
    pub(super) fn new(
        case: &'a Case,
        recorder: Option<&'a Recorder<'a>>,
        observer: &'a Observer<'a>,
    ) -> Result<Self, Refusal> {
        let plan = Plan::new(&case.signature, case.dialect).map_err(|error| Refusal::Declined(error.to_string()))?;
        Ok(Self { case, received: case.received(), plan, recorder, observer })
    }

    /// Fails the case, with a picture of whatever was seen.
    pub(super) fn fail(&self, fault: Fault, evidence: &Evidence<'_>) {
        self.observer.fail_with(fault, |failure| diagnosis::explain(self, evidence, failure));
    }

    /// Compares each argument, field by field, with the bytes at `argument(index)`, which may be any address.
    /// `image` is the call as it was made. Gives whether all arrived.
    pub(super) fn check_arguments(
        &self,
        argument: impl Fn(usize) -> *const u8,
        image: impl FnOnce() -> Option<Image>,
    ) -> bool {
        let Case { signature, values, dialect, .. } = &*self.received;
        let indices = 0..signature.arguments.len();
        // SAFETY: the guard catches a bad read, and nothing needs dropping.
        let are_all_readable =
            unsafe { guard_closure(|| indices.clone().for_each(|index| touch(argument(index), values[index].len()))) };
        let seen = |index: usize| {
            let size = values[index].len();
            // SAFETY: the bytes have just been read.
            (are_all_readable.is_ok() || is_readable(|| argument(index), size))
                .then(|| unsafe { std::slice::from_raw_parts(argument(index), size) })
        };
        let has_arrived = |index: usize| {
            seen(index).is_some_and(|seen| value::same(&signature.arguments[index], *dialect, &values[index], seen))
        };
        let wrong: Vec<usize> = indices.clone().filter(|index| !has_arrived(*index)).collect();
        let Some(first) = wrong.first() else { return true };
        let copy = |index: usize| seen(index).map_or_else(|| vec![0; values[index].len()], <[u8]>::to_vec);
        let (arguments, image) =
            if self.observer.detailed { (Some(indices.map(copy).collect()), image()) } else { (None, None) };
        let evidence =
            Evidence { arguments, image: image.as_ref(), wrong_argument: Some(*first), ..Evidence::default() };
        for index in wrong.iter().copied() {
            let fault = match seen(index) {
                Some(seen) => self.mismatch(Check::Argument, index, seen),
                None => self.bad_pointer(index),
            };
            self.fail(fault.with_detail(detail_of_argument(index)), &evidence);
        }
        false
    }

    fn bad_pointer(&self, index: usize) -> Fault {
        let name = self.case.signature.argument_name(index);
        let expected = match self.plan.placement().arguments[index] {
            Location::Pointer(slot) => format!("{name} must go by pointer in {slot}"),
            _ => format!("the callback's body must get a pointer to {name}"),
        };
        Fault::new(Check::Argument, expected, "no valid pointer was there")
    }

    /// Compares the result, field by field.
    pub(super) fn check_result(&self, seen: &[u8], evidence: Evidence<'_>) {
        let (Case { signature, dialect, .. }, right) = (self.case, self.case.result());
        let Some(ty) = signature.result.as_ref().filter(|ty| !value::same(ty, *dialect, right, seen)) else { return };
        let fault = self.mismatch(Check::Result, signature.arguments.len(), seen);
        let evidence = Evidence { result: Some(seen), ..evidence };
        if ty.as_scalar().is_some_and(|scalar| scalar.is_integer()) && right.len() == 8 {
            // Each half is a symptom of its own.
            let halves = right.chunks(4).zip(seen.chunks(4)).zip(0..).filter(|((right, seen), _)| right != seen);
            halves.for_each(|(_, half)| self.fail(fault.clone().with_detail(half), &evidence));
        } else {
            self.fail(fault, &evidence);
        }
    }

    /// Fails the case if memory next to a value was used. `room` is what the FFI asked for, if it made the call.
    pub(super) fn check_surroundings(&self, buffers: &Buffers, room: Option<Room>) {
        let signature = &self.case.signature;
        for trespass in buffers.trespasses() {
            let (position, is_result) = (trespass.position, trespass.position == signature.arguments.len());
            let (name, size) = (self.name_of(position), buffers.value(position).len());
            let deed = if trespass.wrote { "wrote" } else { "read" };
            let side = if trespass.is_past_the_end { "past its end" } else { "before its start" };
            let expected = format!("only the {size}-byte memory of {name} may be used");
            let fault = Fault::new(Check::Memory, expected, format!("it {deed} {side}"));
            let wider = match room.filter(|_| is_result && trespass.is_past_the_end) {
                Some(Room::Exact) if size < 4 => Some("at least 4 bytes for a result, add the line `room word`"),
                Some(Room::Exact | Room::Word) => Some("spare bytes after a result, add the line `room spare`"),
                Some(Room::Spare) | None => None,
            };
            let detail = if is_result { -1 } else { detail_of_argument(position) };
            self.observer.fail_with(fault.with_detail(detail), |failure| {
                let hint = |wider| format!("if the FFI's manual asks for {wider} to the adapter's description");
                failure.hints.extend(wider.map(hint));
            });
        }
    }

    /// Whether `pointer` is really the start of an argument. Nothing may then be written through it.
    pub(super) fn is_an_argument(&self, pointer: *mut u8) -> bool {
        let arguments = &self.received.values[..self.case.signature.arguments.len()];
        arguments.iter().any(|value| value.starts_with(&(pointer as usize).to_le_bytes()))
    }

    fn name_of(&self, position: usize) -> String {
        let signature = &self.case.signature;
        if position < signature.arguments.len() { signature.argument_name(position) } else { "the result".into() }
    }

    fn mismatch(&self, check: Check, position: usize, seen: &[u8]) -> Fault {
        let Case { signature, values, dialect, .. } = &*self.received;
        let ty = signature.types().nth(position).filter(|_| self.observer.detailed);
        let Some(difference) = ty.and_then(|ty| value::first_difference(ty, *dialect, &values[position], seen)) else {
            return Fault::new(check, "", "");
        };
        let mut name = self.name_of(position);
        if !difference.path.is_empty() {
            name = format!("{}{}", name.trim_start_matches("the "), difference.path);
        }
        Fault::new(check, format!("{name} must be {}", difference.expected), format!("it was {}", difference.observed))
    }
}
