//! Fibers: several stacks on one thread, which take turns.

use std::ffi::c_void;
use std::{io, ptr};

use windows_sys::Win32::System::Threading::{
    ConvertThreadToFiber, CreateFiberEx, DeleteFiber, IsThreadAFiber, SwitchToFiber,
};

use super::thread::{FIBER, read_thread_block};

/// A stack of its own. It must not be running when it is dropped.
#[derive(Debug)]
pub struct Fiber(*mut c_void);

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
        // SAFETY: the caller vouches for the function.
        let handle = unsafe { CreateFiberEx(0, stack_bytes, 0, Some(start), data) };
        if handle.is_null() { Err(io::Error::last_os_error()) } else { Ok(Self(handle)) }
    }

    /// What [`switch_to_fiber`] takes.
    pub fn handle(&self) -> *mut c_void {
        self.0
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        // SAFETY: it is not running.
        unsafe { DeleteFiber(self.0) }
    }
}

/// The handle of the running fiber. A plain thread becomes one.
pub fn current_fiber() -> *mut c_void {
    // SAFETY: any thread may become a fiber.
    unsafe { if IsThreadAFiber() == 0 { ConvertThreadToFiber(ptr::null()) } else { read_thread_block::<FIBER>() as _ } }
}

/// Lets that fiber go on, and waits here until some fiber switches to this one.
///
/// # Safety
/// It is a live fiber of this thread's and not the running one, and [`current_fiber`] has been called on this thread.
pub unsafe fn switch_to_fiber(handle: *mut c_void) {
    // SAFETY: the caller vouches for the handle.
    unsafe { SwitchToFiber(handle) }
}
