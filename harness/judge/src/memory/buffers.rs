//! Memory for a call's values, which foreign code may read and write. Each value lies against a guard page, and has
//! canaries on its other side.

use callconv_abi::{Dialect, Signature};
use callconv_cases::{Case, Room};

use super::pages::{Few, Pages};

/// What every byte holds at first.
const UNTOUCHED: u8 = 0xEE;
const CANARIES: usize = 16;

/// Each argument and then the result, which is empty for `void`.
pub struct Buffers {
    pages: Few<Pages>,
    values: Few<Value>,
}

#[derive(Clone, Copy)]
struct Value {
    address: usize,
    size: usize,
    canaries: usize,
}

/// Which of a value's ends lies against the guard page.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Guarded {
    Start,
    End,
}

/// Memory next to a value was used.
pub(crate) struct StrayAccess {
    /// The value's position.
    pub(crate) position: usize,
    pub(crate) wrote: bool,
    pub(crate) is_past_the_end: bool,
}

impl Buffers {
    /// Room for the values of a call, with nothing in it yet.
    pub fn for_signature(signature: &Signature, dialect: Dialect, room: Room) -> Self {
        Self::guarded_at(Guarded::End, signature, dialect, room)
    }

    fn guarded_at(guarded: Guarded, signature: &Signature, dialect: Dialect, room: Room) -> Self {
        let result = signature.result.as_ref().map_or(0, |ty| ty.size(dialect) as usize);
        let arguments = signature.arguments.iter().map(|ty| ty.size(dialect) as usize);
        let sizes = arguments.map(|size| (size, size)).chain([(result, room.bytes(result))]);
        let pages = Pages::take(sizes.clone().map(|(_, room)| room + CANARIES));
        // A size is a multiple of its alignment, so either end of a page suits it.
        let place = |(Pages(range), (size, room)): (&Pages, (usize, usize))| {
            let (address, canaries) = match guarded {
                Guarded::Start => (range.start, range.start + room),
                Guarded::End => (range.end - room, range.end - room - CANARIES),
            };
            // SAFETY: the pages have room for both.
            unsafe {
                (address as *mut u8).write_bytes(UNTOUCHED, size);
                (canaries as *mut [u8; CANARIES]).write([UNTOUCHED; CANARIES]);
            }
            Value { address, size, canaries }
        };
        Self { values: pages.iter().zip(sizes).map(place).collect(), pages }
    }

    /// The case's arguments, and room for the result that holds anything but the right one.
    pub fn of_case(case: &Case, room: Room) -> Self {
        // Overruns are far commoner than underruns.
        let guarded = if case.noise % 8 == 1 { Guarded::Start } else { Guarded::End };
        let buffers = Self::guarded_at(guarded, &case.signature, case.dialect, room);
        buffers.set_arguments(case);
        buffers.spoil_result(case.result());
        buffers
    }

    pub(crate) fn set_arguments(&self, case: &Case) {
        (0..case.signature.arguments.len()).for_each(|index| self.set(index, &case.values[index]));
    }

    /// Overwrites the start of a value.
    pub fn set(&self, index: usize, bytes: &[u8]) {
        let Value { address, size, .. } = self.values[index];
        // SAFETY: the length is within the value, which no reference covers while it is written.
        unsafe { (address as *mut u8).copy_from(bytes.as_ptr(), bytes.len().min(size)) }
    }

    /// The bytes of one value.
    pub fn value(&self, index: usize) -> &[u8] {
        // SAFETY: the range is within the pages, and no call is writing to it.
        unsafe { std::slice::from_raw_parts(self.values[index].address as *const u8, self.values[index].size) }
    }

    /// A pointer to each argument.
    pub fn arguments(&self) -> Few<*const u8> {
        self.values[..self.values.len() - 1].iter().map(|value| value.address as *const u8).collect()
    }

    /// The room for the result.
    pub fn result(&self) -> *mut u8 {
        self.values[self.values.len() - 1].address as *mut u8
    }

    /// What that room holds.
    pub fn result_bytes(&self) -> &[u8] {
        self.value(self.values.len() - 1)
    }

    /// Makes every bit of the result differ from `right`, so that a result that is never stored shows.
    pub(crate) fn spoil_result(&self, right: &[u8]) {
        for (offset, byte) in right.iter().enumerate().take(self.result_bytes().len()) {
            // SAFETY: the offset is within the result.
            unsafe { self.result().add(offset).write(!byte) };
        }
    }

    /// Each value next to which memory has been used.
    pub(crate) fn stray_accesses(&self) -> impl Iterator<Item = StrayAccess> {
        self.values.iter().zip(&self.pages).enumerate().filter_map(|(position, (value, pages))| {
            // SAFETY: the canaries are within the pages.
            let is_intact = unsafe { (value.canaries as *const [u8; CANARIES]).read() } == [UNTOUCHED; CANARIES];
            let touch = pages.take_touch().map(|touch| (touch.address, touch.wrote));
            let (address, wrote) = touch.or((!is_intact).then_some((value.canaries, true)))?;
            Some(StrayAccess { position, wrote, is_past_the_end: address >= value.address })
        })
    }

    /// Moves the arguments to `other`, so that one that is not stored afresh shows next time.
    pub(crate) fn move_arguments_to(&self, other: &Self) {
        for (index, value) in self.values[..self.values.len() - 1].iter().enumerate() {
            other.set(index, self.value(index));
            // SAFETY: no call is using the value.
            unsafe { (value.address as *mut u8).write_bytes(UNTOUCHED, value.size) };
        }
    }

    pub(crate) fn copy_result_from(&self, other: &Self) {
        self.set(self.values.len() - 1, other.result_bytes());
    }
}

impl Drop for Buffers {
    fn drop(&mut self) {
        Pages::give_back(&mut self.pages);
    }
}
