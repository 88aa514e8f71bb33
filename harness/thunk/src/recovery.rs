//! Gets the guard back on its feet after a crash.

use std::arch::asm;

use windows_sys::Win32::System::Diagnostics::Debug::{EXCEPTION_RECORD, RtlUnwind};
use windows_sys::Win32::System::Memory::{PAGE_GUARD, PAGE_READWRITE, VirtualProtect};

use crate::guard::{State, land};
use crate::thread::PAGE;
use crate::{Address, Crash};

/// The flags of an exception that is already being unwound to a frame further out.
const UNWINDING: u32 = 0x06;
const CONTINUE_SEARCH: u32 = 1;

/// What the guard links at FS:[0].
#[repr(C)]
pub(crate) struct HandlerRecord {
    previous: usize,
    handler: usize,
    state: *mut State,
}

/// The address of the guard's exception handler, which a /SAFESEH image must list.
pub fn handler_address() -> Address {
    on_exception as *const () as Address
}

/// Does what `__except` does: unwinds the callee's frames, and never returns to the dispatcher. As a frame
/// handler it is asked only after the callee's own handlers have declined.
pub(crate) unsafe extern "C" fn on_exception(exception: &EXCEPTION_RECORD, record: &HandlerRecord) -> u32 {
    if exception.ExceptionFlags & UNWINDING != 0 {
        return CONTINUE_SEARCH;
    }
    // SAFETY: the state outlives the record. RtlUnwind keeps no register, and `land` needs none.
    unsafe {
        (*record.state).crash = Some(Crash::from_record(exception));
        asm!(
            "push 0",
            "push {exception}",
            "push {land}",
            "push {record}",
            "call {unwind}",
            "jmp {landing}",
            exception = in(reg) exception,
            land = in(reg) land as *const (),
            record = in(reg) record,
            unwind = in(reg) RtlUnwind as *const (),
            landing = sym land,
            options(noreturn),
        )
    }
}

/// An overflow uses up the stack's guard page, and without a new one the next overflow would end the process.
#[cold]
pub(crate) fn rearm_after(crash: &Crash) {
    if crash.code == Crash::STACK_OVERFLOW {
        let mut previous = 0;
        // Far enough down that this very call does not touch it.
        let page = (&raw const previous as usize).saturating_sub(4 * PAGE);
        // SAFETY: the page is unused stack of this thread, and the system moves the guard down as the stack grows.
        unsafe { VirtualProtect(page as _, 1, PAGE_READWRITE | PAGE_GUARD, &mut previous) };
    }
}
