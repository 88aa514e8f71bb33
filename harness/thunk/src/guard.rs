//! The guarded call: it trusts nothing that the callee could have touched.

use std::arch::naked_asm;
use std::mem::{MaybeUninit, offset_of};

use crate::call::Outgoing;
use crate::damage::{Crash, Damage, Guarded, MXCSR_CONTROL_BITS};
use crate::frame::{Exit, Frame, jump_if_x87_empty, load_vector_arguments, transfer_st0};
use crate::plan::GAP;
use crate::{Address, Plan, recovery, thread};

/// What the callee finds in EBX, ESI and EBP. EDI holds the address of the [`State`].
const SENTINELS: [u32; 3] = [0xB0B1_5EB3, 0x5151_5E51, 0xB9B9_5EB9];
/// Each byte of the 64 above the arguments.
const CANARY: u32 = 0xCAFE_D00D;

/// Writes the registers and stack arguments of a [`Frame`].
type Fill<T> = unsafe extern "fastcall" fn(&T, *mut u8);

/// The stack that a guarded call needs.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// The canaries start after this many bytes.
    pub(crate) stack_bytes: u32,
    pub(crate) frame_bytes: u32,
    pub(crate) align_mask: u32,
    /// How far below the aligned address the arguments start.
    pub(crate) misalignment: u32,
    /// The format in which to save ST0; 0 for all 80 bits.
    pub(crate) st0_size: u32,
}

#[repr(C)]
pub(crate) struct State {
    shape: Shape,
    target: Address,
    fill: usize,
    context: usize,
    pub(crate) crash: Option<Crash>,
    seen: MaybeUninit<Seen>,
}

/// What the assembly saw before and after the call.
#[repr(C)]
struct Seen {
    exit: Exit,
    record: u32,
    arguments: u32,
    handlers_after: u32,
    saved_after: [u32; 4],
    flags_after: u32,
    x87_depth: u32,
    control_word: [u16; 2],
    mxcsr: [u32; 2],
    /// One bit for each canary byte that is intact.
    canaries: [u16; 4],
}

macro_rules! seen {
    ($($field:tt)+) => { offset_of!(State, seen) + offset_of!(Seen, $($field)+) };
}

/// Microsoft's linker lists the handlers that Windows may run; an unlisted one ends the process instead.
#[cfg(target_env = "msvc")]
macro_rules! list_handler {
    () => {
        ".safeseh {handler}"
    };
}
#[cfg(not(target_env = "msvc"))]
macro_rules! list_handler {
    () => {
        ""
    };
}

/// ```text
///            return address, EBP, EBX, ESI, EDI
///            address of the State
///            our handler
/// FS:[0] ->  previous handler record
///            copies that go by pointer, the gap, 64 bytes of canaries
///            stack arguments                     ESP at the call
///            Frame: register arguments           ESP while it is filled
/// ```
#[unsafe(naked)]
unsafe extern "fastcall" fn enter(state: *mut State) {
    naked_asm!(
        list_handler!(),
        "push ebp", "push ebx", "push esi", "push edi",
        "mov edi, ecx",
        "push edi",
        "lea eax, [{handler}]",
        "push eax",
        "push dword ptr fs:[0]",
        "mov fs:[0], esp",
        "mov [edi + {record}], esp",
        "fnstcw [edi + {control_word}]",
        "stmxcsr [edi + {mxcsr}]",
        "sub esp, [edi + {frame_bytes}]",
        "and esp, [edi + {align_mask}]",
        "sub esp, [edi + {misalignment}]",
        "mov [edi + {arguments}], esp",
        "sub esp, {header}",
        "mov ecx, [edi + {context}]",
        "mov edx, esp",
        "call [edi + {fill}]",
        "mov ecx, [edi + {stack_bytes}]",
        "mov eax, {canary}",
        "movd xmm7, eax",
        "pshufd xmm7, xmm7, 0",
        ".irp n, 0, 1, 2, 3",
        "movups [esp + {header} + ecx + 16 * \\n], xmm7",
        ".endr",
        load_vector_arguments!(),
        "mov eax, [esp + {eax}]",
        "mov ecx, [esp + {ecx}]",
        "mov edx, [esp + {edx}]",
        "add esp, {header}",
        "mov ebx, {ebx}", "mov esi, {esi}", "mov ebp, {ebp}",
        "call [edi + {target}]",
        "jmp {land}",
        handler = sym recovery::on_exception,
        land = sym land,
        record = const seen!(record),
        control_word = const seen!(control_word),
        mxcsr = const seen!(mxcsr),
        arguments = const seen!(arguments),
        frame_bytes = const offset_of!(State, shape.frame_bytes),
        align_mask = const offset_of!(State, shape.align_mask),
        misalignment = const offset_of!(State, shape.misalignment),
        stack_bytes = const offset_of!(State, shape.stack_bytes),
        context = const offset_of!(State, context),
        fill = const offset_of!(State, fill),
        target = const offset_of!(State, target),
        header = const Frame::STACK,
        eax = const offset_of!(Frame, eax),
        ecx = const offset_of!(Frame, ecx),
        edx = const offset_of!(Frame, edx),
        canary = const CANARY,
        ebx = const SENTINELS[0],
        esi = const SENTINELS[1],
        ebp = const SENTINELS[2],
    )
}

/// The second half of [`enter`], reached after a return or a crash. Only FS can be believed here, so the stack
/// stays untouched until ESP has been found again.
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn land() {
    naked_asm!(
        // Step over any handler records that the callee left linked. XMM7 lends us a second register.
        "movd xmm7, eax",
        "lea eax, [{handler}]",
        "mov ecx, fs:[0]",
        "cmp [ecx + 4], eax",
        "je 3f",
        "2:",
        "mov ecx, [ecx]",
        "cmp [ecx + 4], eax",
        "jne 2b",
        "3:",
        "mov ecx, [ecx + 8]",
        "movd [ecx + {eax}], xmm7",
        "mov [ecx + {edx}], edx",
        "mov [ecx + {saved}], ebx",
        "mov [ecx + {saved} + 4], esi",
        "mov [ecx + {saved} + 8], edi",
        "mov [ecx + {saved} + 12], ebp",
        "mov edi, ecx",
        "mov eax, esp",
        "mov esp, [edi + {arguments}]",
        "sub eax, esp",
        "mov [edi + {popped}], eax",
        "mov eax, fs:[0]",
        "mov [edi + {handlers_after}], eax",
        "pushfd",
        "pop eax",
        "mov [edi + {flags_after}], eax",
        "cld",
        "mov ecx, [edi + {stack_bytes}]",
        "mov eax, {canary}",
        "movd xmm7, eax",
        "pshufd xmm7, xmm7, 0",
        ".irp n, 0, 1, 2, 3",
        "movups [edi + {xmm} + 16 * \\n], xmm\\n",
        "movups xmm6, [esp + ecx + 16 * \\n]",
        "pcmpeqb xmm6, xmm7",
        "pmovmskb eax, xmm6",
        "mov [edi + {canaries} + 2 * \\n], ax",
        ".endr",
        // The control word first: with an exception unmasked, the x87 instructions below could trap.
        "fnstcw [edi + {control_word} + 2]",
        "movzx eax, word ptr [edi + {control_word}]",
        "cmp ax, [edi + {control_word} + 2]",
        "je 2f",
        "fnclex",
        "fldcw [edi + {control_word}]",
        "2:",
        "stmxcsr [edi + {mxcsr} + 4]",
        "mov eax, [edi + {mxcsr}]",
        "xor eax, [edi + {mxcsr} + 4]",
        "test eax, {mxcsr_control}",
        "jz 2f",
        "ldmxcsr [edi + {mxcsr}]",
        "2:",
        // Save ST0, then count and drop whatever lies under it.
        "xor ebx, ebx",
        jump_if_x87_empty!("3f"),
        "mov ecx, [edi + {st0_size}]",
        transfer_st0!("fstp", "[edi + {st0}]", "ecx"),
        "2:",
        "inc ebx",
        jump_if_x87_empty!("3f"),
        "fstp st(0)",
        "jmp 2b",
        "3:",
        "mov [edi + {x87_depth}], ebx",
        "mov esp, [edi + {record}]",
        "pop eax",
        "mov fs:[0], eax",
        "add esp, 8",
        "pop edi", "pop esi", "pop ebx", "pop ebp",
        "ret",
        handler = sym recovery::on_exception,
        eax = const seen!(exit.eax),
        edx = const seen!(exit.edx),
        xmm = const seen!(exit.xmm),
        st0 = const seen!(exit.st0),
        popped = const seen!(exit.popped),
        saved = const seen!(saved_after),
        arguments = const seen!(arguments),
        record = const seen!(record),
        handlers_after = const seen!(handlers_after),
        flags_after = const seen!(flags_after),
        canaries = const seen!(canaries),
        control_word = const seen!(control_word),
        mxcsr = const seen!(mxcsr),
        x87_depth = const seen!(x87_depth),
        stack_bytes = const offset_of!(State, shape.stack_bytes),
        st0_size = const offset_of!(State, shape.st0_size),
        canary = const CANARY,
        mxcsr_control = const MXCSR_CONTROL_BITS,
    )
}

/// Calls `target` with the frame that `fill` writes, and lets `take` read the registers that came back.
///
/// # Safety
/// `fill` stays within `shape`, and calling `target` does nothing unsound that the guard does not repair.
#[inline(always)]
pub(crate) unsafe fn guarded<T>(
    target: Address,
    shape: Shape,
    (fill, context): (Fill<T>, &T),
    take: impl FnOnce(&Exit),
) -> Result<Guarded, Crash> {
    thread::commit_stack(shape.frame_bytes);
    let (fill, context) = (fill as usize, std::ptr::from_ref(context) as usize);
    let mut state = State { shape, target, fill, context, crash: None, seen: MaybeUninit::uninit() };
    let address = &raw mut state;
    // SAFETY: with these two set here, the assembly has written all of `seen` by the time that it returns.
    let seen = unsafe {
        let exit = &raw mut (*(*address).seen.as_mut_ptr()).exit;
        ((*exit).st0, (*exit).st0_size) = ([0; 16], 0);
        enter(address);
        state.seen.assume_init_ref()
    };
    let last_error = thread::last_error();
    if let Some(crash) = state.crash {
        recovery::rearm_after(&crash);
        return Err(crash);
    }
    take(&seen.exit);
    let saved_before = [SENTINELS[0], SENTINELS[1], address as u32, SENTINELS[2]];
    let changed = |index: usize| u8::from(saved_before[index] != seen.saved_after[index]) << index;
    let intact = |index: usize| u64::from(seen.canaries[index]) << (16 * index);
    let damage = Damage {
        registers: changed(0) | changed(1) | changed(2) | changed(3),
        direction_flag: seen.flags_after & 0x400 != 0,
        handler_chain: seen.handlers_after != seen.record,
        control_word: seen.control_word,
        mxcsr: seen.mxcsr,
        canaries: !(intact(0) | intact(1) | intact(2) | intact(3)),
    };
    Ok(Guarded { popped: seen.exit.popped, x87_depth: seen.x87_depth, last_error, damage })
}

impl Shape {
    /// The stack for `stack_bytes` of ready-made arguments.
    pub(crate) fn of_bytes(stack_bytes: u32, misalignment: u32) -> Self {
        Self { stack_bytes, frame_bytes: stack_bytes + GAP, align_mask: !63, misalignment, st0_size: 0 }
    }
}

impl Plan {
    /// Like [`Self::call`], but it also checks and restores everything that a callee must keep, and turns a crash
    /// into an error. The callee's own exception handlers run first. [`Guarded::faults`] gives the verdict.
    ///
    /// # Safety
    /// As for [`Self::call`]. A callee that crashed may have left its own data broken or a lock held.
    ///
    /// # Panics
    /// If the number of arguments is not the signature's.
    #[inline]
    pub unsafe fn call_guarded(
        &self,
        target: Address,
        arguments: &[*const u8],
        result: *mut u8,
    ) -> Result<Guarded, Crash> {
        let shape = Shape {
            stack_bytes: self.placement().stack_bytes,
            frame_bytes: self.frame_bytes,
            align_mask: self.align_mask,
            misalignment: 0,
            st0_size: self.st0_size,
        };
        let outgoing = Outgoing::new(self, arguments, result);
        // SAFETY: the shape is this plan's own, and the caller vouches for the rest.
        unsafe { guarded(target, shape, (Outgoing::fill, &outgoing), |exit| self.read_result(exit, result)) }
    }
}

/// Calls a function whose arguments are these words on the stack, under the guard, and gives its EAX.
///
/// # Safety
/// As for [`Plan::call_guarded`].
pub unsafe fn call_words<const N: usize>(target: Address, words: [usize; N]) -> Result<(u32, Guarded), Crash> {
    unsafe extern "fastcall" fn fill<const N: usize>(words: &[usize; N], frame: *mut u8) {
        // SAFETY: the shape below has room for the words.
        unsafe { frame.add(Frame::STACK).cast::<[usize; N]>().write(*words) }
    }
    let mut eax = 0;
    // SAFETY: `fill` writes `N` words, and the caller vouches for the target.
    let guarded =
        unsafe { guarded(target, Shape::of_bytes(4 * N as u32, 0), (fill::<N>, &words), |exit| eax = exit.eax) };
    guarded.map(|guarded| (eax, guarded))
}

/// Runs `work` under the guard. A panic in it aborts.
///
/// # Safety
/// After a crash the frames of `work` are abandoned without being dropped; nothing may depend on their drops.
pub unsafe fn guard_closure<R, F: FnOnce() -> R>(work: F) -> Result<(R, Guarded), Crash> {
    extern "C" fn run<R, F: FnOnce() -> R>((work, outcome): &mut (Option<F>, Option<R>)) {
        *outcome = work.take().map(|work| work());
    }
    let mut job = (Some(work), None);
    // SAFETY: `run` takes that one pointer.
    let (_, guarded) = unsafe { call_words(run::<R, F> as *const () as Address, [&raw mut job as usize]) }?;
    Ok((job.1.expect("the closure has run"), guarded))
}
