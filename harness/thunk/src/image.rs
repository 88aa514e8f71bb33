//! A call held as data, so that it can be examined, changed and made.

use std::ptr;

use callconv_abi::Slot;

use crate::frame::{Exit, Frame};
use crate::guard::{Filling, Mmx, Shape, guarded};
use crate::probe::Entry;
use crate::system::{LastError, stack_top};
use crate::{Address, Crash, Guarded, Plan};

/// A [`Frame`] and the stack bytes after it. Pointers in a clone still lead to the original's copies.
#[derive(Clone, Debug)]
pub struct Image {
    words: Vec<u32>,
    uses_mmx: bool,
}

impl Image {
    /// The call that `plan` would make. Whatever it leaves unused is derived from `noise`.
    ///
    /// # Safety
    /// As for the pointers of [`Plan::call`].
    pub unsafe fn of_call(plan: &Plan, arguments: &[*const u8], result: *mut u8, noise: u32) -> Self {
        plan.check_arity(arguments);
        let length = (Frame::STACK as u32 + plan.frame_bytes).div_ceil(4);
        let words = (0..length).map(|index| noise.wrapping_add(index << 8)).collect();
        let mut image = Self { words, uses_mmx: plan.uses_mmx };
        image.registers().eax = noise;
        // SAFETY: the image has the plan's size, and the caller vouches for the pointers.
        unsafe { (plan.filler.fill)(&plan.filler, image.frame().cast(), arguments.as_ptr(), result) };
        image
    }

    /// The call that a probe received, with `stack_bytes` of its stack. Past the top of the stack it holds zeros.
    pub fn of_entry(entry: &Entry<'_>, stack_bytes: u32) -> Self {
        let mut words = vec![0; (Frame::STACK + stack_bytes as usize).div_ceil(4)];
        let readable = stack_top().wrapping_sub(entry.frame() as usize) / 4;
        // SAFETY: the stack is mapped from the frame to its top.
        unsafe { ptr::copy_nonoverlapping(entry.frame().cast(), words.as_mut_ptr(), words.len().min(readable)) };
        Self { words, uses_mmx: entry.uses_mmx }
    }

    /// The frame, which the stack bytes follow.
    pub fn frame(&mut self) -> *mut Frame {
        self.words.as_mut_ptr().cast()
    }

    /// The registers.
    pub fn registers(&mut self) -> &mut Frame {
        // SAFETY: every image is at least a frame long, and any bits are a valid frame.
        unsafe { &mut *self.frame() }
    }

    /// Every byte, to be indexed by [`Frame::offset_of`].
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: words are bytes.
        unsafe { std::slice::from_raw_parts(self.words.as_ptr().cast(), 4 * self.words.len()) }
    }

    /// The word in a register or stack slot.
    pub fn word(&self, slot: Slot) -> u32 {
        self.words[Frame::offset_of_slot(slot) / 4]
    }

    /// Changes the word in a register or stack slot.
    pub fn set_word(&mut self, slot: Slot, word: u32) {
        self.words[Frame::offset_of_slot(slot) / 4] = word;
    }

    /// The words of the stack, from `[esp+4]` up.
    pub fn stack(&mut self) -> &mut [u32] {
        &mut self.words[Frame::STACK / 4..]
    }

    /// Makes the call under the guard, with its first `stack_bytes` of stack, which start `misalignment` bytes
    /// below a 64-byte boundary. An x87 result is kept in the format whose size is `st0_size`, or whole if that is 0.
    ///
    /// # Safety
    /// As for [`Plan::call_guarded`].
    pub unsafe fn call(
        &self,
        target: Address,
        stack_bytes: u32,
        misalignment: u32,
        st0_size: u32,
    ) -> Result<(Exit, Guarded), Crash> {
        let bytes = &self.bytes()[..Frame::STACK + stack_bytes as usize];
        let filling = Filling::with_bytes(bytes.as_ptr(), bytes.len(), 0);
        let st0_size = if st0_size == 0 { 10 } else { st0_size };
        let shape = Shape {
            st0_size,
            mmx: if self.uses_mmx { Mmx::BothWays } else { Mmx::Unused },
            ..Shape::of_bytes(stack_bytes, misalignment)
        };
        let mut exit = Exit::filled_with(0);
        // SAFETY: `filling` writes the shape's bytes, and the caller vouches for the target.
        let guarded = unsafe { guarded(target, shape, filling, LastError::locate(), |seen| exit = *seen) }?;
        if guarded.x87_depth > 0 {
            exit.st0_size = st0_size;
        }
        Ok((exit, guarded))
    }
}
