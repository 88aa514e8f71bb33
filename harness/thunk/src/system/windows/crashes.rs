//! Structured exception handling, and how the guard finds its state again through it.

use std::arch::asm;
use std::sync::OnceLock;

use windows_sys::Win32::System::Diagnostics::Debug::*;
use windows_sys::Win32::System::Memory::{PAGE_GUARD, PAGE_READWRITE, VirtualProtect};

use crate::Address;
use crate::system::{Crash, PAGE};

impl Crash {
    /// The code of an access violation.
    pub const ACCESS_VIOLATION: u32 = 0xC000_0005;
    /// The code of a stack overflow.
    pub const STACK_OVERFLOW: u32 = 0xC000_00FD;

    fn from_record(record: &EXCEPTION_RECORD) -> Self {
        let code = record.ExceptionCode as u32;
        let accessed = (code == Self::ACCESS_VIOLATION).then_some(record.ExceptionInformation[1]);
        Self { code, address: record.ExceptionAddress as usize, accessed }
    }
}

/// The start of the guard's state. EDI points to it in each of the macros below.
#[repr(C)]
pub(crate) struct Link {
    /// The function to call.
    target: Address,
    /// How far FS:\[0\] was from the guard's own record after the call.
    chain_error: u32,
    /// Where to go on after a crash.
    resume: Address,
    crash: Option<Crash>,
}

impl Link {
    #[inline(always)]
    pub(crate) fn new(target: Address, resume: Address) -> Self {
        Self { target, chain_error: 0, resume, crash: None }
    }

    /// Runs `call`, which enters the guard's assembly. Gives whether the callee left an exception handler linked.
    ///
    /// # Safety
    /// `link` is valid, and is the one that `call` uses.
    #[inline(always)]
    pub(crate) unsafe fn around(link: *mut Self, call: impl FnOnce()) -> Result<bool, Crash> {
        call();
        // SAFETY: the caller vouches for the link, which the assembly has finished with.
        let Self { crash, chain_error, .. } = unsafe { &*link };
        match crash {
            None => Ok(*chain_error != 0),
            Some(crash) => Err(restore_guard_page(*crash)),
        }
    }
}

/// `naked_asm!`, with what the macros below refer to.
macro_rules! guard_asm {
    ($($body:tt)*) => {
        std::arch::naked_asm!($($body)* handler = sym $crate::system::Link::on_exception)
    };
}

/// Pushes a [`HandlerRecord`] and links it at FS:\[0\]. It uses EAX.
#[cfg(target_env = "gnu")]
macro_rules! link_handler {
    () => {
        "push edi; lea eax, [{handler}]; push eax; push dword ptr fs:[0]; mov fs:[0], esp"
    };
}

/// Microsoft's linker also lists the handlers that Windows may run. An unlisted one ends the process instead.
#[cfg(not(target_env = "gnu"))]
macro_rules! link_handler {
    () => {
        ".safeseh {handler}; push edi; lea eax, [{handler}]; push eax; push dword ptr fs:[0]; mov fs:[0], esp"
    };
}

/// Calls the target, and goes on at `{land}`.
macro_rules! call_target {
    () => {
        "call [edi]; jmp {land}"
    };
}

/// Puts the address of the [`Link`] in ECX, stepping over any records that the callee left linked. It believes only
/// FS, touches no stack, and borrows XMM7.
macro_rules! find_link {
    () => {
        "movd xmm7, eax
        lea eax, [{handler}]
        mov ecx, fs:[0]
        cmp [ecx + 4], eax
        je 3f
        2: mov ecx, [ecx]
        cmp [ecx + 4], eax
        jne 2b
        3: mov ecx, [ecx + 8]
        movd eax, xmm7"
    };
}

/// Unlinks and pops the record at ESP, and notes whether it was the first. It uses EAX.
macro_rules! unlink_handler {
    () => {
        "mov eax, fs:[0]; sub eax, esp; mov [edi + 4], eax; pop eax; mov fs:[0], eax; add esp, 8"
    };
}

pub(crate) use call_target;
pub(crate) use find_link;
pub(crate) use guard_asm;
pub(crate) use link_handler;
pub(crate) use unlink_handler;

/// What the guard links at FS:\[0\].
#[repr(C)]
pub(crate) struct HandlerRecord {
    previous: usize,
    handler: usize,
    link: *mut Link,
}

/// The address of the guard's exception handler, which a /SAFESEH image must list.
pub fn handler_address() -> Address {
    Link::on_exception as *const () as Address
}

impl Link {
    /// Does what `__except` does: unwinds the callee's frames, and never returns to the dispatcher. As a frame
    /// handler it is asked only after the callee's own handlers have declined.
    pub(crate) unsafe extern "C" fn on_exception(exception: &EXCEPTION_RECORD, record: &HandlerRecord) -> u32 {
        /// The flags of an exception that is already being unwound to a frame further out.
        const UNWINDING: u32 = 0x06;
        const CONTINUE_SEARCH: u32 = 1;
        if exception.ExceptionFlags & UNWINDING != 0 {
            return CONTINUE_SEARCH;
        }
        // SAFETY: the link outlives the record. RtlUnwind keeps no register but ESP, and the guard needs none.
        unsafe {
            (*record.link).crash = Some(Crash::from_record(exception));
            asm!(
                "push {resume}",
                "push 0",
                "push {exception}",
                "push {resume}",
                "push {record}",
                "call {unwind}",
                "ret",
                exception = in(reg) exception,
                resume = in(reg) (*record.link).resume,
                record = in(reg) record,
                unwind = in(reg) RtlUnwind as *const (),
                options(noreturn),
            )
        }
    }
}

/// An overflow uses up the stack's guard page, and without a new one the next overflow would end the process.
#[cold]
#[inline(never)]
fn restore_guard_page(crash: Crash) -> Crash {
    if crash.code == Crash::STACK_OVERFLOW {
        let mut previous = 0;
        // Far enough down that this very call does not touch it.
        let page = (&raw const previous as usize).saturating_sub(4 * PAGE);
        // SAFETY: the page is unused stack of this thread, and the system moves the guard down as the stack grows.
        unsafe { VirtualProtect(page as _, 1, PAGE_READWRITE | PAGE_GUARD, &mut previous) };
    }
    crash
}

/// Shows `hook` the address of every failed read or write, and whether it was a write, before anything else sees it.
/// If the hook gives true, the instruction is tried again. Only the first hook counts.
pub fn on_access_violation(hook: fn(usize, bool) -> bool) {
    static HOOK: OnceLock<fn(usize, bool) -> bool> = OnceLock::new();
    unsafe extern "system" fn handler(pointers: *mut EXCEPTION_POINTERS) -> i32 {
        // SAFETY: the system passes a valid record.
        let record = unsafe { &*(*pointers).ExceptionRecord };
        let [kind, address, ..] = record.ExceptionInformation;
        let is_read_or_write = record.ExceptionCode as u32 == Crash::ACCESS_VIOLATION && kind <= 1;
        let is_mended = is_read_or_write && HOOK.get().is_some_and(|hook| hook(address, kind == 1));
        if is_mended { EXCEPTION_CONTINUE_EXECUTION } else { EXCEPTION_CONTINUE_SEARCH }
    }
    if HOOK.set(hook).is_ok() {
        // SAFETY: the handler is a plain function.
        unsafe { AddVectoredExceptionHandler(1, Some(handler)) };
    }
}

/// Has `hook` end the process after a crash outside the guard, in place of a dialog. Only the first hook counts.
pub fn on_unhandled_crash(hook: fn(Crash) -> !) {
    static HOOK: OnceLock<fn(Crash) -> !> = OnceLock::new();
    unsafe extern "system" fn filter(pointers: *const EXCEPTION_POINTERS) -> i32 {
        // SAFETY: the system passes a valid record.
        let crash = Crash::from_record(unsafe { &*(*pointers).ExceptionRecord });
        HOOK.get().map_or(EXCEPTION_CONTINUE_SEARCH, |hook| hook(crash))
    }
    HOOK.get_or_init(|| hook);
    // SAFETY: the first only sets flags, and the filter is a plain function.
    unsafe {
        SetErrorMode(GetErrorMode() | SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
        SetUnhandledExceptionFilter(Some(filter));
    }
}

/// Lets a language runtime's own handlers see a crash ahead of the guard. On Windows they always do.
pub fn prefer_earlier_handlers() {}

/// Crashes in the same way again.
pub fn raise(crash: Crash) {
    // SAFETY: it has no parameters to read.
    unsafe { RaiseException(crash.code, 0, 0, std::ptr::null()) }
}
