//! Fibers: several stacks on one thread, which take turns.

use std::cell::Cell;
use std::ffi::c_void;
use std::{io, mem, ptr};

use region::{Allocation, Protection};

use super::crashes::{INNERMOST, Link};
use super::thread::STACK_TOP;
use crate::system::PAGE;

/// What belongs to one stack.
struct Context {
    registers: libc::ucontext_t,
    innermost: *mut Link,
    stack_top: usize,
}

thread_local! {
    static RUNNING: Cell<*mut Context> = const { Cell::new(ptr::null_mut()) };
}

/// It is on the heap, since `registers` points into itself.
fn new_context() -> *mut Context {
    // SAFETY: zeros are valid for each field.
    Box::into_raw(Box::new(unsafe { mem::zeroed() }))
}

/// A stack of its own. It must not be running when it is dropped.
pub struct Fiber {
    context: *mut Context,
    _stack: Allocation,
}

impl Fiber {
    /// It runs `start(data)` when it is first switched to.
    ///
    /// # Safety
    /// `start` is sound to call with `data`, and never returns.
    pub unsafe fn new(
        stack_bytes: usize,
        start: unsafe extern "system" fn(*mut c_void),
        data: *mut c_void,
    ) -> io::Result<Self> {
        let mut stack = region::alloc(stack_bytes, Protection::READ_WRITE).map_err(io::Error::other)?;
        // SAFETY: the stack and the context are new, and `makecontext` passes `start` the one word that it takes.
        unsafe {
            region::protect(stack.as_ptr::<u8>(), PAGE, Protection::NONE).map_err(io::Error::other)?;
            let context = new_context();
            let registers = &raw mut (*context).registers;
            libc::getcontext(registers);
            ((*registers).uc_stack.ss_sp, (*registers).uc_stack.ss_size) = (stack.as_mut_ptr(), stack.len());
            libc::makecontext(registers, mem::transmute::<*const (), extern "C" fn()>(start as *const ()), 1, data);
            (*context).stack_top = stack.as_range().end;
            Ok(Self { context, _stack: stack })
        }
    }

    /// What [`switch_to_fiber`] takes.
    pub fn handle(&self) -> *mut c_void {
        self.context.cast()
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        // SAFETY: the context is this fiber's own, and it is not running.
        drop(unsafe { Box::from_raw(self.context) });
    }
}

/// The handle of the running fiber. A plain thread becomes one.
pub fn current_fiber() -> *mut c_void {
    if RUNNING.get().is_null() {
        RUNNING.set(new_context());
    }
    RUNNING.get().cast()
}

/// Lets that fiber go on, and waits here until some fiber switches to this one.
///
/// # Safety
/// It is a live fiber of this thread's and not the running one, and [`current_fiber`] has been called on this thread.
pub unsafe fn switch_to_fiber(handle: *mut c_void) {
    let next = handle.cast::<Context>();
    let own = RUNNING.replace(next);
    // SAFETY: the caller vouches for both contexts.
    unsafe {
        (*own).innermost = INNERMOST.replace((*next).innermost);
        (*own).stack_top = STACK_TOP.replace((*next).stack_top);
        libc::swapcontext(&raw mut (*own).registers, &raw const (*next).registers);
    }
}
