//! Aligned memory for a call's values, which foreign code may read and write.

use std::cell::UnsafeCell;
use std::ops::Range;

use callconv_abi::{Dialect, Signature};
use callconv_cases::Case;

/// The alignment of every value, and the least room to spare after the result.
const BLOCK: usize = 32;

#[repr(C, align(32))]
struct Block(UnsafeCell<[u8; BLOCK]>);

/// Each argument and then the result, which is empty for `void`.
pub(crate) struct Buffers {
    blocks: Vec<Block>,
    values: Vec<Range<usize>>,
}

// SAFETY: the bytes are only reached through raw pointers, by one call at a time.
unsafe impl Sync for Buffers {}

impl Buffers {
    /// What every byte holds at first.
    const UNTOUCHED: u8 = 0xEE;

    pub(crate) fn for_signature(signature: &Signature, dialect: Dialect) -> Self {
        let mut end = 0;
        let sizes =
            signature.types().map(|ty| ty.size(dialect) as usize).chain(signature.result.is_none().then_some(0));
        let values = sizes.map(|size| {
            let start = end;
            end = (start + size).next_multiple_of(BLOCK);
            start..start + size
        });
        Self::with_values(values.collect())
    }

    fn with_values(values: Vec<Range<usize>>) -> Self {
        let blocks = values.last().map_or(0, |result| result.end.div_ceil(BLOCK)) + 1;
        Self { blocks: (0..blocks).map(|_| Block(UnsafeCell::new([Self::UNTOUCHED; BLOCK]))).collect(), values }
    }

    /// The case's arguments, and room for the result that holds anything but the right one.
    pub(crate) fn of_case(case: &Case) -> Self {
        let buffers = Self::for_signature(&case.signature, case.dialect);
        (0..case.signature.arguments.len()).for_each(|index| buffers.set(index, &case.values[index]));
        buffers.spoil_result(case.result());
        buffers
    }

    fn pointer(&self, index: usize) -> *mut u8 {
        self.blocks.as_ptr().cast::<u8>().cast_mut().wrapping_add(self.values[index].start)
    }

    /// Overwrites the start of a value.
    pub(crate) fn set(&self, index: usize, bytes: &[u8]) {
        // SAFETY: the length is within the value, whose bytes are in cells.
        unsafe { self.pointer(index).copy_from(bytes.as_ptr(), bytes.len().min(self.values[index].len())) }
    }

    pub(crate) fn value(&self, index: usize) -> &[u8] {
        // SAFETY: the range is within the blocks, and no call is writing to it.
        unsafe { std::slice::from_raw_parts(self.pointer(index), self.values[index].len()) }
    }

    pub(crate) fn arguments(&self) -> Vec<*const u8> {
        (0..self.values.len() - 1).map(|index| self.pointer(index).cast_const()).collect()
    }

    pub(crate) fn result(&self) -> *mut u8 {
        self.pointer(self.values.len() - 1)
    }

    pub(crate) fn result_bytes(&self) -> &[u8] {
        self.value(self.values.len() - 1)
    }

    /// Makes every bit of the result differ from `right`, so that a result that is never stored shows.
    pub(crate) fn spoil_result(&self, right: &[u8]) {
        for (offset, byte) in right.iter().enumerate().take(self.result_bytes().len()) {
            // SAFETY: the offset is within the result.
            unsafe { self.result().add(offset).write(!byte) };
        }
    }

    /// Whether anything was written just past the result.
    pub(crate) fn result_is_overrun(&self) -> bool {
        // SAFETY: a whole block follows the result.
        unsafe { self.result().add(self.result_bytes().len()).cast::<[u8; BLOCK]>().read() != [Self::UNTOUCHED; BLOCK] }
    }

    /// Moves the values to new buffers, so that one that is not stored afresh shows next time.
    pub(crate) fn take(&self) -> Self {
        let taken = Self::with_values(self.values.clone());
        for (from, to) in self.blocks.iter().zip(&taken.blocks) {
            // SAFETY: no call is using either block.
            unsafe { from.0.get().swap(to.0.get()) };
        }
        taken
    }

    pub(crate) fn copy_result_from(&self, other: &Self) {
        self.set(self.values.len() - 1, other.result_bytes());
    }
}
