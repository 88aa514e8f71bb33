//! Faults in how the FFI conducts itself around a call.

use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, PoisonError};

use callconv_abi::{Check, Convention, Rule, Scalar, Type};
use callconv_cases::Room;
use callconv_judge::{Buffers, Call, Refusal, enter};
use callconv_thunk::raw::{Entry, Exit, Probe};
use region::Protection;

use super::Injection::Around;
use super::{Proceed, Sabotage, sabotage};

type Outcome = Result<(), Refusal>;

pub(super) const ALL: &[Sabotage] = &[
    sabotage("caller-pops-after-stdcall-too", Check::Stack, Around(pop_after_stdcall)).breaking(Rule::CleanupStdcall),
    sabotage("x87-result-left-behind", Check::X87, Around(leave_x87_result)).breaking(Rule::X87Stack),
    sabotage("call-changes-the-rounding-mode", Check::Register, Around(change_rounding)).breaking(Rule::ControlState),
    sabotage("over-aligned-result-misaligned", Check::Alignment, Around(misalign_result))
        .breaking(Rule::ResultAlignedRoom),
    sabotage("outer-result-lost-across-a-callback", Check::Result, Around(keep_result_per_thread)),
    sabotage("threads-share-a-result", Check::Result, Around(keep_result_per_process)),
    sabotage("callee-cannot-handle-exceptions", Check::Crash, Around(steal_exceptions)),
    sabotage("callee-gets-a-small-stack", Check::Crash, Around(limit_stack)),
    sabotage("hangs-on-a-bool-before-a-double", Check::Hang, Around(hang_on_rare_shape)),
    sabotage("exits-on-a-union-result", Check::Crash, Around(exit_on_union)),
    sabotage("three-doubles-ruin-later-calls", Check::Damage, Around(ruin_later_calls)),
    sabotage("float-result-stored-as-8-bytes", Check::Memory, Around(store_wide_result)),
    sabotage("char-argument-read-as-4-bytes", Check::Memory, Around(read_wide_argument)),
    sabotage("prepared-call-keeps-its-first-values", Check::Argument, Around(keep_first_values)),
];

fn count(call: &Call<'_>, scalar: Scalar) -> usize {
    call.signature.arguments.iter().filter(|ty| **ty == scalar.into()).count()
}

/// Makes the call from inside a guarded function, as a DLL's entry does, which then returns as `spoil` has it.
fn through_entry(call: &mut Call<'_>, proceed: Proceed<'_>, spoil: impl Fn(&mut Exit) + Sync) -> Outcome {
    struct Job<'a, 'b>(&'a mut Call<'b>, Proceed<'a>, Outcome);
    // SAFETY: the probe is entered only by this thread, below.
    unsafe impl Send for Job<'_, '_> {}
    let job = Mutex::new(Job(call, proceed, Ok(())));
    let entry = Probe::new(|mut entry: Entry<'_>| {
        let Job(call, proceed, outcome) = &mut *job.lock().unwrap_or_else(PoisonError::into_inner);
        *outcome = proceed(call);
        spoil(entry.exit());
    });
    let entry = entry.map_err(|error| Refusal::Nonsense(error.to_string()))?;
    // SAFETY: the probe ignores its argument.
    unsafe { enter(entry.address(), 0) }?;
    drop(entry);
    job.into_inner().unwrap_or_else(PoisonError::into_inner).2
}

fn pop_after_stdcall(call: &mut Call<'_>, proceed: Proceed<'_>) -> Outcome {
    let bytes =
        if call.signature.convention == Convention::Stdcall { call.signature.place(call.dialect).popped } else { 0 };
    through_entry(call, proceed, |exit| exit.popped = bytes as i32)
}

fn leave_x87_result(call: &mut Call<'_>, proceed: Proceed<'_>) -> Outcome {
    let leaks = call.signature.result == Some(Scalar::Double.into());
    through_entry(call, proceed, |exit| exit.st0_size = if leaks { 8 } else { 0 })
}

fn change_rounding(call: &mut Call<'_>, proceed: Proceed<'_>) -> Outcome {
    const TOWARDS_ZERO: u32 = 0x7F80;
    let outcome = proceed(call);
    // SAFETY: nothing computes with floating point before the guard puts MXCSR back.
    unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &TOWARDS_ZERO) };
    outcome
}

/// Takes an over-aligned result in memory of its own, which is aligned only to 4.
fn misalign_result(call: &mut Call<'_>, proceed: Proceed<'_>) -> Outcome {
    let layout = call.signature.result.as_ref().map(|ty| ty.layout(call.dialect));
    let Some(layout) = layout.filter(|layout| layout.required_align > 4 && call.repeat == 1) else {
        return proceed(call);
    };
    let mut room = vec![0_u8; layout.size as usize + 8];
    let mut moved = Call { result: room.as_mut_ptr().map_addr(|address| address | 4), ..*call };
    let outcome = proceed(&mut moved);
    // SAFETY: both have room for the result.
    unsafe { call.result.copy_from(moved.result, layout.size as usize) };
    call.last_error = moved.last_error;
    outcome
}

/// Makes the call, but stores its result only if no other call has begun in the meantime.
fn lose_result_if(call: &mut Call<'_>, proceed: Proceed<'_>, overtaken: impl Fn() -> bool) -> Outcome {
    let outcome = proceed(call);
    if overtaken() && call.signature.result.is_some() {
        // SAFETY: a result has at least one byte.
        unsafe { *call.result ^= 1 };
    }
    outcome
}

fn keep_result_per_thread(call: &mut Call<'_>, proceed: Proceed<'_>) -> Outcome {
    thread_local!(static LATEST: Cell<usize> = const { Cell::new(0) });
    let own = LATEST.replace(LATEST.get() + 1) + 1;
    lose_result_if(call, proceed, || LATEST.get() != own)
}

fn keep_result_per_process(call: &mut Call<'_>, proceed: Proceed<'_>) -> Outcome {
    thread_local!(static THREAD: u8 = const { 0 });
    static LATEST: AtomicUsize = AtomicUsize::new(0);
    let own = THREAD.with(|marker| std::ptr::from_ref(marker) as usize);
    LATEST.store(own, SeqCst);
    lose_result_if(call, proceed, || LATEST.load(SeqCst) != own)
}

/// A vectored handler runs before the callee's own.
#[cfg(windows)]
fn steal_exceptions(call: &mut Call<'_>, proceed: Proceed<'_>) -> Outcome {
    use windows_sys::Win32::System::Diagnostics::Debug::*;

    unsafe extern "system" fn give_up(_: *mut EXCEPTION_POINTERS) -> i32 {
        std::process::exit(3)
    }
    // SAFETY: the handler is a plain function, and is removed again.
    unsafe {
        let handler = AddVectoredExceptionHandler(1, Some(give_up));
        let outcome = proceed(call);
        RemoveVectoredExceptionHandler(handler);
        outcome
    }
}

/// A blocked signal that the processor raises ends the process.
#[cfg(target_os = "linux")]
fn steal_exceptions(call: &mut Call<'_>, proceed: Proceed<'_>) -> Outcome {
    // SAFETY: the sets are plain data, and the mask is put back.
    unsafe {
        let (mut trap, mut before) = std::mem::zeroed();
        libc::sigaddset(&mut trap, libc::SIGTRAP);
        libc::pthread_sigmask(libc::SIG_BLOCK, &trap, &mut before);
        let outcome = proceed(call);
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        outcome
    }
}

fn limit_stack(call: &mut Call<'_>, proceed: Proceed<'_>) -> Outcome {
    let page = (&raw const call as usize - 48 * 1024) as *const u8;
    // SAFETY: the page is unused stack of this thread, and gets its protection back.
    unsafe {
        let _ = region::protect(page, 1, Protection::NONE);
        let outcome = proceed(call);
        let _ = region::protect(page, 1, Protection::READ_WRITE);
        outcome
    }
}

fn hang_on_rare_shape(call: &mut Call<'_>, proceed: Proceed<'_>) -> Outcome {
    let mut arguments = call.signature.arguments.iter();
    if call.signature.convention == Convention::Stdcall
        && [Scalar::Bool, Scalar::Double].iter().all(|wanted| arguments.any(|ty| *ty == (*wanted).into()))
    {
        loop {
            std::thread::park();
        }
    }
    proceed(call)
}

fn exit_on_union(call: &mut Call<'_>, proceed: Proceed<'_>) -> Outcome {
    if call
        .signature
        .result
        .as_ref()
        .and_then(Type::as_record)
        .is_some_and(|record| record.kind() == callconv_abi::RecordKind::Union)
    {
        std::process::exit(0);
    }
    proceed(call)
}

fn store_wide_result(call: &mut Call<'_>, proceed: Proceed<'_>) -> Outcome {
    if call.signature.result == Some(Scalar::Float.into()) {
        // SAFETY: it is not, which is the point.
        unsafe { call.result.add(4).cast::<u32>().write_volatile(0) };
    }
    proceed(call)
}

fn read_wide_argument(call: &mut Call<'_>, proceed: Proceed<'_>) -> Outcome {
    for (_, pointer) in call.signature.arguments.iter().zip(call.arguments).filter(|(ty, _)| **ty == Scalar::I8.into())
    {
        // SAFETY: it is not, which is the point.
        unsafe { pointer.cast::<[u8; 4]>().read_volatile() };
    }
    proceed(call)
}

fn keep_first_values(call: &mut Call<'_>, proceed: Proceed<'_>) -> Outcome {
    let copies = Buffers::for_signature(call.signature, call.dialect, Room::Exact);
    for (index, pointer) in call.arguments.iter().enumerate() {
        // SAFETY: the argument has its type's size.
        copies.set(index, unsafe { std::slice::from_raw_parts(*pointer, copies.value(index).len()) });
    }
    let mut stale = Call { arguments: &copies.arguments(), ..*call };
    let outcome = proceed(&mut stale);
    call.last_error = stale.last_error;
    outcome
}

/// Stands for a heap overrun: the guilty call works, and innocent ones fail afterwards.
fn ruin_later_calls(call: &mut Call<'_>, proceed: Proceed<'_>) -> Outcome {
    static RUINED: AtomicBool = AtomicBool::new(false);
    let ruined =
        RUINED.fetch_or(count(call, Scalar::Double) >= 3 && call.signature.convention == Convention::Cdecl, SeqCst);
    lose_result_if(call, proceed, || ruined)
}
