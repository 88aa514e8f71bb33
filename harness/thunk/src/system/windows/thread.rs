//! The thread's information block, at FS.

use std::arch::asm;

const STACK_TOP: usize = 0x04;
pub(super) const FIBER: usize = 0x10;
const LAST_ERROR: usize = 0x34;

/// The x87 control word of a new thread.
pub(crate) const DEFAULT_CONTROL_WORD: u16 = 0x027F;

#[inline]
pub(super) fn read_thread_block<const OFFSET: usize>() -> u32 {
    let value;
    // SAFETY: FS always points to the thread's information block.
    unsafe { asm!("mov {}, fs:[{}]", out(reg) value, const OFFSET, options(nostack, readonly, preserves_flags)) };
    value
}

/// Reads the last error of whichever thread uses it, without a call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LastError;

impl LastError {
    #[inline]
    pub(crate) fn locate() -> Self {
        Self
    }

    #[inline]
    pub(crate) fn read(self) -> u32 {
        last_error()
    }
}

/// `GetLastError()`
#[inline]
pub fn last_error() -> u32 {
    read_thread_block::<LAST_ERROR>()
}

/// `SetLastError(code)`
#[inline]
pub fn set_last_error(code: u32) {
    // SAFETY: the word belongs to this thread, and any value is valid.
    unsafe { asm!("mov fs:[{}], {}", const LAST_ERROR, in(reg) code, options(nostack, preserves_flags)) };
}

/// The address just past the running stack.
#[inline]
pub fn stack_top() -> usize {
    read_thread_block::<STACK_TOP>() as usize
}
