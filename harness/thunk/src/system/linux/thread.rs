//! `errno`, and the thread's stack.

use std::arch::asm;
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr;

/// The x87 control word of a new thread.
pub(crate) const DEFAULT_CONTROL_WORD: u16 = 0x037F;

thread_local! {
    /// 0 until it is first asked for.
    pub(super) static STACK_TOP: Cell<usize> = const { Cell::new(0) };
}

/// Reads the last error of whichever thread uses it, without a call. It is the distance of `errno` from the thread
/// pointer, which is the same in every thread.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LastError(usize);

impl LastError {
    #[inline]
    pub(crate) fn locate() -> Self {
        let thread_pointer: usize;
        // SAFETY: the ABI for thread-local storage has the thread pointer at GS:[0].
        unsafe {
            asm!("mov {}, gs:[0]", out(reg) thread_pointer, options(pure, nostack, readonly, preserves_flags));
            Self((libc::__errno_location() as usize).wrapping_sub(thread_pointer))
        }
    }

    #[inline]
    pub(crate) fn read(self) -> u32 {
        let value;
        // SAFETY: this thread's `errno` is there.
        unsafe { asm!("mov {}, gs:[{}]", lateout(reg) value, in(reg) self.0, options(pure, nostack, readonly)) };
        value
    }
}

/// `errno`
#[inline]
pub fn last_error() -> u32 {
    // SAFETY: the word belongs to this thread.
    unsafe { *libc::__errno_location() as u32 }
}

/// `errno = code`
#[inline]
pub fn set_last_error(code: u32) {
    // SAFETY: the word belongs to this thread, and any value is valid.
    unsafe { *libc::__errno_location() = code as i32 }
}

/// The address just past the running stack, or 0 if the system does not say.
#[inline]
pub fn stack_top() -> usize {
    if STACK_TOP.get() == 0 {
        STACK_TOP.set(ask_for_stack_top());
    }
    STACK_TOP.get()
}

#[cold]
fn ask_for_stack_top() -> usize {
    let (mut attributes, mut bottom, mut size) = (MaybeUninit::uninit(), ptr::null_mut(), 0);
    // SAFETY: the attributes are read and freed only once they have been filled in.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut bottom, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    bottom as usize + size
}
