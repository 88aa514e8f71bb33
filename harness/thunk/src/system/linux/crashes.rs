//! Signals, and how the guard finds its state again with no register that it can believe.

use std::cell::{Cell, OnceCell};
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::{io, mem, ptr};

use libc::{REG_ECX, REG_EIP, REG_ERR, REG_ESP, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP, siginfo_t, ucontext_t};
use region::{Allocation, Protection};

use crate::Address;
use crate::system::{Crash, PAGE};

const SIGNALS: [c_int; 5] = [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP];
const SIGNAL_STACK_BYTES: usize = 64 << 10;

/// What each of [`SIGNALS`] did before.
static EARLIER: OnceLock<[libc::sigaction; SIGNALS.len()]> = OnceLock::new();
static PREFERS_EARLIER: AtomicBool = AtomicBool::new(false);
static ACCESS_HOOK: OnceLock<fn(usize, bool) -> bool> = OnceLock::new();
static CRASH_HOOK: OnceLock<fn(Crash) -> !> = OnceLock::new();

thread_local! {
    /// The innermost guarded call in progress.
    pub(super) static INNERMOST: Cell<*mut Link> = const { Cell::new(ptr::null_mut()) };
    /// The code of this thread's [`ThreadMemory`], or 0.
    static CALL_SITE: Cell<Address> = const { Cell::new(0) };
    static MEMORY: OnceCell<ThreadMemory> = const { OnceCell::new() };
}

impl Crash {
    /// The code of an access violation.
    pub const ACCESS_VIOLATION: u32 = SIGSEGV as u32;
    /// The code of a stack overflow, which has no signal of its own.
    pub const STACK_OVERFLOW: u32 = 0x100 | SIGSEGV as u32;
}

/// The start of the guard's state. EDI points to it in each of the macros below.
#[repr(C)]
pub(crate) struct Link {
    /// The function to call.
    target: Address,
    /// Where to go on after a return or a crash.
    resume: Address,
    call_site: Address,
    crash: Option<Crash>,
}

impl Link {
    #[inline(always)]
    pub(crate) fn new(target: Address, resume: Address) -> Self {
        let call_site = match CALL_SITE.get() {
            0 => prepare_thread(),
            prepared => prepared,
        };
        Self { target, resume, call_site, crash: None }
    }

    /// Runs `call`, which enters the guard's assembly. Gives whether the callee left an exception handler linked, which
    /// it cannot do here.
    ///
    /// # Safety
    /// `link` is valid, and is the one that `call` uses.
    #[inline(always)]
    pub(crate) unsafe fn around(link: *mut Self, call: impl FnOnce()) -> Result<bool, Crash> {
        INNERMOST.with(|innermost| {
            let outer = innermost.replace(link);
            call();
            innermost.set(outer);
        });
        // SAFETY: the caller vouches for the link, which the assembly has finished with.
        unsafe { (*link).crash }.map_or(Ok(false), Err)
    }
}

/// `naked_asm!`, with what the macros below refer to.
macro_rules! guard_asm {
    ($($body:tt)*) => { std::arch::naked_asm!($($body)*) };
}

/// Calls the target from the thread's call site, which goes on at `{land}`.
macro_rules! call_target {
    () => {
        "jmp [edi + 8] /* {land} */"
    };
}

/// The call site and the signal handler both put the [`Link`] in ECX, and there is no chain of handlers.
macro_rules! nothing_to_do {
    () => {
        ""
    };
}

pub(crate) use call_target;
pub(crate) use guard_asm;
pub(crate) use nothing_to_do as find_link;
pub(crate) use nothing_to_do as link_handler;
pub(crate) use nothing_to_do as unlink_handler;

/// A page of code, and after it a stack for signals.
///
/// Position-independent code needs a working stack to find a variable, and a callee may return without one. So each
/// thread calls from code of its own, which has the address of its [`INNERMOST`] written in.
struct ThreadMemory(Allocation);

impl ThreadMemory {
    fn new() -> io::Result<Self> {
        let mut memory = region::alloc(PAGE + SIGNAL_STACK_BYTES, Protection::READ_WRITE).map_err(io::Error::other)?;
        let [a, b, c, d] = INNERMOST.with(|innermost| innermost.as_ptr() as usize).to_le_bytes();
        // call [edi]; mov ecx, [INNERMOST]; jmp [ecx + 4]
        let code = [0xFF, 0x17, 0x8B, 0x0D, a, b, c, d, 0xFF, 0x61, 0x04];
        // SAFETY: the memory is new, and the signal stack is given up again before it is freed.
        unsafe {
            memory.as_mut_ptr::<[u8; 11]>().write(code);
            region::protect(memory.as_ptr::<u8>(), PAGE, Protection::READ_EXECUTE).map_err(io::Error::other)?;
            let ss_sp = memory.as_mut_ptr::<c_void>().byte_add(PAGE);
            if signal_stack().ss_size < SIGNAL_STACK_BYTES && !PREFERS_EARLIER.load(Relaxed) || !has_signal_stack() {
                libc::sigaltstack(&libc::stack_t { ss_sp, ss_flags: 0, ss_size: SIGNAL_STACK_BYTES }, ptr::null_mut());
            }
        }
        Ok(Self(memory))
    }

    fn call_site(&self) -> Address {
        self.0.as_ptr::<u8>() as Address
    }
}

impl Drop for ThreadMemory {
    fn drop(&mut self) {
        CALL_SITE.set(0);
        if signal_stack().ss_sp as usize == self.call_site() + PAGE {
            let none = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
            // SAFETY: the thread is ending, and is in no signal handler.
            unsafe { libc::sigaltstack(&none, ptr::null_mut()) };
        }
    }
}

fn signal_stack() -> libc::stack_t {
    let mut current = libc::stack_t { ss_sp: ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
    // SAFETY: it only writes the record.
    unsafe { libc::sigaltstack(ptr::null(), &mut current) };
    current
}

fn has_signal_stack() -> bool {
    signal_stack().ss_flags & libc::SS_DISABLE == 0
}

#[cold]
#[inline(never)]
fn prepare_thread() -> Address {
    install_handlers();
    let make = || ThreadMemory::new().expect("the guard needs a page of executable memory");
    // A thread that is already ending can keep nothing, so its memory is leaked.
    let kept = MEMORY.try_with(|memory| memory.get_or_init(make).call_site());
    CALL_SITE.set(kept.unwrap_or_else(|_| mem::ManuallyDrop::new(make()).call_site()));
    CALL_SITE.get()
}

fn install_handlers() {
    // SAFETY: zeros are a valid action, and the handler has the type that SA_SIGINFO calls for.
    EARLIER.get_or_init(|| unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        SIGNALS.map(|signal| {
            let mut earlier = mem::zeroed();
            libc::sigaction(signal, &action, &mut earlier);
            earlier
        })
    });
}

unsafe extern "C" fn on_signal(signal: c_int, info: *mut siginfo_t, context: *mut ucontext_t) {
    /// Bits of the processor's error code for a page fault.
    const WRITE: i32 = 0x02;
    const FETCH: i32 = 0x10;
    // SAFETY: the system passes valid records.
    let (accessed, is_page_fault, registers) = unsafe {
        let is_page_fault = signal == SIGSEGV && (1..libc::SI_KERNEL).contains(&(*info).si_code);
        ((*info).si_addr() as usize, is_page_fault, &mut (*context).uc_mcontext.gregs)
    };
    let [eip, esp, error] = [REG_EIP, REG_ESP, REG_ERR].map(|index| registers[index as usize]);
    if is_page_fault && error & FETCH == 0 && ACCESS_HOOK.get().is_some_and(|hook| hook(accessed, error & WRITE != 0)) {
        return;
    }
    let earlier = SIGNALS.iter().zip(EARLIER.get().into_iter().flatten()).find(|(own, _)| **own == signal);
    let earlier = earlier.map(|(_, action)| action).filter(|action| action.sa_sigaction > libc::SIG_IGN);
    let (link, is_runtimes) = (INNERMOST.get(), earlier.is_some() && PREFERS_EARLIER.load(Relaxed));

    let mut crash = Crash { code: signal as u32, address: eip as usize, accessed: is_page_fault.then_some(accessed) };
    if is_page_fault && is_stack_overflow(accessed, esp as usize) {
        (crash.code, crash.accessed) = (Crash::STACK_OVERFLOW, None);
    }
    match CRASH_HOOK.get() {
        // SAFETY: the link lives until the guard has resumed, and the guard needs no register but ECX.
        _ if !is_runtimes && !link.is_null() => unsafe {
            (*link).crash = Some(crash);
            (registers[REG_EIP as usize], registers[REG_ECX as usize]) = ((*link).resume as i32, link as i32);
        },
        Some(hook) if !is_runtimes => hook(crash),
        // SAFETY: these are the system's own arguments.
        _ => unsafe { pass_on(earlier, signal, info, context) },
    }
}

/// A push or a store that fails next to ESP, where that is no small number.
fn is_stack_overflow(accessed: usize, esp: usize) -> bool {
    const NEAR: usize = 16 * PAGE;
    esp > NEAR && accessed.abs_diff(esp) < NEAR
}

/// Does what would have happened without our handler.
unsafe fn pass_on(earlier: Option<&libc::sigaction>, signal: c_int, info: *mut siginfo_t, context: *mut ucontext_t) {
    // SAFETY: a cdecl handler that takes only the number ignores the other two arguments.
    unsafe {
        if let Some(action) = earlier {
            let handler: unsafe extern "C" fn(c_int, *mut siginfo_t, *mut ucontext_t) =
                mem::transmute(action.sa_sigaction);
            return handler(signal, info, context);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Shows `hook` the address of every failed read or write, and whether it was a write, before anything else sees it.
/// If the hook gives true, the instruction is tried again. Only the first hook counts.
pub fn on_access_violation(hook: fn(usize, bool) -> bool) {
    ACCESS_HOOK.get_or_init(|| hook);
    install_handlers();
}

/// Has `hook` end the process after a crash outside the guard, in place of a core dump. Only the first hook counts.
pub fn on_unhandled_crash(hook: fn(Crash) -> !) {
    CRASH_HOOK.get_or_init(|| hook);
    install_handlers();
    // SAFETY: it only lowers a limit. An abort does not come to the hook.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
}

/// Lets a language runtime's own handlers see a crash ahead of the guard. Some runtimes check for null in that way.
pub fn prefer_earlier_handlers() {
    PREFERS_EARLIER.store(true, Relaxed);
}

/// Crashes in the same way again.
pub fn raise(crash: Crash) {
    // SAFETY: sending a signal is always sound.
    unsafe { libc::raise(crash.code as u8 as c_int) };
}
