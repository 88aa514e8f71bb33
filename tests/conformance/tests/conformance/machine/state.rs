//! Looks at the machine with assembly of its own, so that the guard is not its own witness.

use std::arch::{asm, naked_asm};

/// What a call must leave as it was.
#[derive(Debug, PartialEq, Eq)]
struct State {
    direction_flag: bool,
    control_word: u16,
    x87_tags: u16,
    x87_top: u32,
    mxcsr_control: u32,
    first_handler: u32,
}

#[inline(always)]
fn state() -> State {
    let (mut x87, mut mxcsr) = ([0_u32; 7], 0_u32);
    let flags: u32;
    // SAFETY: it writes only the two locals. `fnstenv` masks every exception, which `fldenv` undoes.
    unsafe {
        asm!(
            "fnstenv [{x87}]", "fldenv [{x87}]", "stmxcsr [{mxcsr}]", "pushfd", "pop {flags}",
            x87 = in(reg) &raw mut x87,
            mxcsr = in(reg) &raw mut mxcsr,
            flags = lateout(reg) flags,
        );
    }
    State {
        direction_flag: flags & 0x400 != 0,
        control_word: x87[0] as u16,
        x87_top: x87[1] >> 11 & 7,
        x87_tags: x87[2] as u16,
        mxcsr_control: mxcsr & !0x3F,
        first_handler: first_handler(),
    }
}

/// Only Windows chains its exception handlers.
#[inline(always)]
fn first_handler() -> u32 {
    let mut handler = 0;
    if cfg!(windows) {
        // SAFETY: every thread there has this word.
        unsafe { asm!("mov {}, fs:[0]", out(reg) handler) };
    }
    handler
}

/// Calls `run(context)` with known values in the four saved registers, and gives 0 if they come back.
#[unsafe(naked)]
unsafe extern "fastcall" fn changed_bits(context: *mut (), run: extern "fastcall" fn(*mut ())) -> u32 {
    naked_asm!(
        "push ebx",
        "push esi",
        "push edi",
        "push ebp",
        "sub esp, 12",
        "mov ebx, 1",
        "mov esi, 2",
        "mov edi, 3",
        "mov ebp, 4",
        "call edx",
        "lea eax, [ebx - 1]",
        "sub esi, 2",
        "sub edi, 3",
        "sub ebp, 4",
        "or eax, esi",
        "or eax, edi",
        "or eax, ebp",
        "add esp, 12",
        "pop ebp",
        "pop edi",
        "pop esi",
        "pop ebx",
        "ret",
    )
}

/// Runs `work`, which must not panic, and insists that it leaves the machine as it was.
pub fn keeping_the_machine<R, F: FnMut() -> R>(work: F) -> R {
    extern "fastcall" fn run<R, F: FnMut() -> R>(context: *mut ()) {
        // SAFETY: this is the pair below.
        let (work, outcome) = unsafe { &mut *context.cast::<(F, Option<(State, R, State)>)>() };
        *outcome = Some((state(), work(), state()));
    }
    let mut job = (work, None::<(State, R, State)>);
    // SAFETY: `run` takes a pointer to that pair.
    assert_eq!(unsafe { changed_bits((&raw mut job).cast(), run::<R, F>) }, 0, "a saved register changed");
    let (before, result, after) = job.1.unwrap();
    assert_eq!(before, after);
    result
}

/// Runs `work` with this x87 control word, as a host written in Delphi would.
pub fn with_control_word<R>(control_word: u16, work: impl FnOnce() -> R) -> R {
    // SAFETY: Rust's own arithmetic is SSE, and no exception is left pending.
    let load = |word: u16| unsafe { asm!("fnclex", "fldcw [{}]", in(reg) &raw const word) };
    let usual = state().control_word;
    load(control_word);
    let result = work();
    load(usual);
    result
}
