//! One case in progress, and the comparisons of what arrived with what was sent.

use std::borrow::Cow;

use callconv_abi::{Check, Fault, Location};
use callconv_cases::{Case, Room, value};
use callconv_thunk::Plan;
use callconv_thunk::raw::Image;

use super::diagnosis::{self, Evidence};
use super::recorder::Recording;
use super::{Observer, Partner};
use crate::ffi::Refusal;
use crate::memory::{Buffers, is_readable};

/// The details of faults name the arguments up to this one. All later ones count as it.
const LAST_NAMED_ARGUMENT: usize = 15;

pub(super) struct Trial<'a> {
    pub(super) case: &'a Case,
    /// The case as the callee sees it.
    pub(super) received: Cow<'a, Case>,
    pub(super) plan: Plan,
    pub(super) partner: Partner<'a>,
    pub(super) observer: &'a Observer<'a>,
}

pub(super) fn detail_of_argument(index: usize) -> i32 {
    index.min(LAST_NAMED_ARGUMENT) as i32
}

impl<'a> Trial<'a> {
    pub(super) fn new(case: &'a Case, partner: Partner<'a>, observer: &'a Observer<'a>) -> Result<Self, Refusal> {
        let plan = Plan::under(&case.signature, case.dialect.abi().with(partner.answers))
            .map_err(|error| Refusal::Declined(error.to_string()))?;
        Ok(Self { case, received: case.received(), plan, partner, observer })
    }

    /// Fails the case, with a picture of whatever was seen.
    pub(super) fn fail(&self, fault: Fault, evidence: &Evidence<'_>) {
        self.observer.fail_with(fault, |failure| diagnosis::explain(self, evidence, failure));
    }

    /// Compares each argument, field by field, with the bytes at `argument(index)`, which gives none for a bad pointer.
    /// `image` is the call as it was made. Gives whether all arrived.
    ///
    /// # Safety
    /// Each pointer that is given can be read, for as many bytes as its argument has.
    pub(super) unsafe fn check_arguments(
        &self,
        argument: impl Fn(usize) -> Option<*const u8>,
        image: impl FnOnce() -> Option<Image>,
    ) -> bool {
        let Case { signature, values, dialect, .. } = &*self.received;
        let indices = 0..signature.arguments.len();
        // SAFETY: the caller vouches for the pointers.
        let seen =
            |index: usize| argument(index).map(|it| unsafe { std::slice::from_raw_parts(it, values[index].len()) });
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

    /// The pointer, if argument `index` can be read there.
    pub(super) fn if_readable(&self, index: usize, pointer: *const u8) -> Option<*const u8> {
        is_readable(pointer, self.received.values[index].len()).then_some(pointer)
    }

    /// Compares the arguments with what a compiled callee saw.
    pub(super) fn check_recording(&self, recording: &Recording, image: &Image) -> bool {
        let arguments = recording.arguments(&self.received);
        // SAFETY: there is a value of each argument's size.
        unsafe { self.check_arguments(|index| Some(arguments[index].as_ptr()), || Some(image.clone())) }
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
        for access in buffers.stray_accesses() {
            let (position, is_result) = (access.position, access.position == signature.arguments.len());
            let (name, size) = (self.name_of(position), buffers.value(position).len());
            let deed = if access.wrote { "wrote" } else { "read" };
            let side = if access.is_past_the_end { "past its end" } else { "before its start" };
            let expected = format!("only the {size}-byte memory of {name} may be used");
            let fault = Fault::new(Check::Memory, expected, format!("it {deed} {side}"));
            let wider = match room.filter(|_| is_result && access.is_past_the_end) {
                Some(Room::Exact) if (1..4).contains(&size) => {
                    Some("at least 4 bytes for a result, add the line `room word`")
                }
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

    /// Whether `pointer` is really the start of an argument, or leads to one that goes by pointer. Nothing may then be
    /// written through it.
    pub(super) fn is_an_argument(&self, pointer: *mut u8) -> bool {
        let leads_to = |value: &[u8]| {
            // SAFETY: it is called only when the bytes are readable.
            let pointee = || unsafe { std::slice::from_raw_parts(pointer, value.len()) };
            is_readable(pointer, value.len()) && pointee() == value
        };
        self.plan.placement().arguments.iter().zip(&self.received.values).any(|(location, value)| {
            value.starts_with(&(pointer as usize).to_le_bytes())
                || matches!(location, Location::Pointer(_)) && leads_to(value)
        })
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
