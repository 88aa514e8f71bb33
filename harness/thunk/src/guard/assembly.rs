//! The guard's two halves: the way into the callee, and the way back.

use std::mem::offset_of;

use super::state::{Mmx, SENTINELS, Seen, State};
use crate::damage::MXCSR_CONTROL_BITS;
use crate::frame::{
    Frame, jump_if_x87_empty, load_mmx_arguments, load_vector_arguments, save_mmx_result, transfer_st0,
};
use crate::system::{call_target, find_link, guard_asm, link_handler, unlink_handler};

/// Assembly that fills XMM7 with what lies in the 64 bytes above the arguments. It uses EAX. A constant in memory would
/// need an absolute address, which a shared object cannot have.
macro_rules! load_canary {
    () => {
        "mov eax, 0xCAFED00D; movd xmm7, eax; pshufd xmm7, xmm7, 0"
    };
}

macro_rules! seen {
    ($($field:tt)+) => { offset_of!(State, seen) + offset_of!(Seen, $($field)+) };
}

/// ```text
///            return address, EBP, EBX, ESI, EDI
/// base ->    on Windows, the record of our exception handler
///            copies that go by pointer, the gap, 64 bytes of canaries
///            stack arguments                     ESP at the call
///            Frame: register arguments           ESP while it is filled
/// ```
#[unsafe(naked)]
pub(super) unsafe extern "fastcall" fn enter(state: *mut State) {
    guard_asm!(
        "push ebp", "push ebx", "push esi", "push edi",
        "mov edi, ecx",
        "stmxcsr [edi + {mxcsr}]",
        "fnstcw [edi + {control_word}]",
        link_handler!(),
        "mov [edi + {base}], esp",
        "sub esp, [edi + {frame_bytes}]",
        "and esp, [edi + {align_mask}]",
        "sub esp, [edi + {misalignment}]",
        "mov [edi + {arguments}], esp",
        "sub esp, {header}",
        "mov ecx, [edi + {fill_arguments}]",
        "mov edx, esp",
        // With the two words that are pushed, this aligns the stack for Rust.
        "and esp, -16",
        "sub esp, 8",
        "push dword ptr [edi + {fill_arguments} + 8]",
        "push dword ptr [edi + {fill_arguments} + 4]",
        "call [edi + {fill}]",
        "mov esp, [edi + {arguments}]",
        "sub esp, {header}",
        "mov ecx, [edi + {stack_bytes}]",
        load_canary!(),
        ".irp n, 0, 1, 2, 3",
        "movups [esp + {header} + ecx + 16 * \\n], xmm7",
        ".endr",
        load_vector_arguments!(),
        "cmp dword ptr [edi + {mmx}], {unused}",
        "je 3f",
        load_mmx_arguments!(),
        "3:",
        "mov eax, [esp + {eax}]",
        "mov ecx, [esp + {ecx}]",
        "mov edx, [esp + {edx}]",
        "cmp dword ptr [edi + {wipes_frame}], 0",
        "je 2f",
        ".irp n, 0, 1, 2, 3, 4, 5, 6",
        "movups [esp + 16 * \\n], xmm7",
        ".endr",
        "2:",
        "add esp, {header}",
        "mov ebx, {ebx}", "mov esi, {esi}", "mov ebp, {ebp}",
        call_target!(),
        land = sym land,
        mmx = const offset_of!(State, shape.mmx),
        unused = const Mmx::Unused as u32,
        base = const seen!(base),
        control_word = const seen!(control_word_before),
        mxcsr = const seen!(mxcsr),
        arguments = const seen!(arguments),
        frame_bytes = const offset_of!(State, shape.frame_bytes),
        align_mask = const offset_of!(State, shape.align_mask),
        misalignment = const offset_of!(State, shape.misalignment),
        stack_bytes = const offset_of!(State, shape.stack_bytes),
        wipes_frame = const offset_of!(State, shape.wipes_frame),
        fill_arguments = const offset_of!(State, filling.arguments),
        fill = const offset_of!(State, filling.fill),
        header = const Frame::STACK,
        eax = const offset_of!(Frame, eax),
        ecx = const offset_of!(Frame, ecx),
        edx = const offset_of!(Frame, edx),
        ebx = const SENTINELS[0],
        esi = const SENTINELS[1],
        ebp = const SENTINELS[2],
    )
}

/// The second half of [`enter`], reached after a return or a crash. No register can be believed here, so the stack
/// stays untouched until ESP has been found again.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn land() {
    guard_asm!(
        find_link!(),
        "mov [ecx + {eax}], eax",
        "mov [ecx + {edx}], edx",
        "mov [ecx + {saved}], ebx",
        "mov [ecx + {saved} + 4], esi",
        "mov [ecx + {saved} + 8], edi",
        "mov [ecx + {saved} + 12], ebp",
        "mov edi, ecx",
        "fnstcw [edi + {control_word_after}]",
        "stmxcsr [edi + {mxcsr} + 4]",
        "mov eax, esp",
        "mov esp, [edi + {arguments}]",
        "sub eax, esp",
        "mov [edi + {popped}], eax",
        // Cheaper than reading the flags, and than clearing one that is clear.
        "mov esi, edi",
        "lodsb",
        "sub esi, edi",
        "mov [edi + {string_step}], esi",
        "js 4f",
        "2:",
        "cmp dword ptr [edi + {mmx}], {both_ways}",
        "jne 3f",
        save_mmx_result!(),
        "3:",
        "mov ecx, [edi + {stack_bytes}]",
        load_canary!(),
        ".irp n, 0, 1, 2, 3",
        "movups [edi + {xmm} + 16 * \\n], xmm\\n",
        "movups xmm\\n, [esp + ecx + 16 * \\n]",
        "pcmpeqb xmm\\n, xmm7",
        ".endr",
        "pmovmskb eax, xmm0", "pmovmskb ebx, xmm1", "pmovmskb ecx, xmm2", "pmovmskb edx, xmm3",
        "shl ebx, 16", "or eax, ebx", "mov [edi + {canaries}], eax",
        "shl edx, 16", "or ecx, edx", "mov [edi + {canaries} + 4], ecx",
        // The x87 instructions below could trap, unless the control word masks every exception. EBP is 0 if it is
        // still the caller's and does; otherwise they run under one that does.
        "movzx eax, word ptr [edi + {control_word}]",
        "movzx ebp, word ptr [edi + {control_word_after}]",
        "mov ecx, eax",
        "or eax, {all_masked}",
        "xor ecx, eax",
        "xor ebp, eax",
        "or ebp, ecx",
        "jnz 5f",
        "22:",
        // EBX counts the x87 values.
        "xor ebx, ebx",
        "mov ecx, [edi + {st0_size}]",
        "test ecx, ecx",
        "jnz 6f",
        // Count and drop the values that are left. Reading the status word is slow, so this pushes a zero onto the
        // very register that is ST0: if that is in use, the zero arrives as a NaN.
        "23:",
        "fincstp",
        "fldz",
        "fucomip st, st(0)",
        "jp 26f",
        "fdecstp",
        "mov [edi + {x87_depth}], ebx",
        "mov eax, [edi + {mxcsr}]",
        "xor eax, [edi + {mxcsr} + 4]",
        "and eax, {mxcsr_control}",
        "or eax, ebp",
        "jnz 27f",
        "24:",
        "mov esp, [edi + {base}]",
        unlink_handler!(),
        "pop edi", "pop esi", "pop ebx", "pop ebp",
        "ret",
        // The direction flag is set.
        "4:", "cld", "jmp 2b",
        // Mask the x87 exceptions.
        "5:", "fnclex", "push eax", "fldcw [esp]", "jmp 22b",
        // Save the result, if it is there.
        "6:", jump_if_x87_empty!("23b"), transfer_st0!("fstp", "[edi + {st0}]", "ecx"), "inc ebx", "jmp 23b",
        // One value has been dropped. The invalid operation was ours.
        "26:", "fnclex", "inc ebx", "jmp 23b",
        // Put the caller's modes back.
        "27:", "fnclex", "fldcw [edi + {control_word}]", "ldmxcsr [edi + {mxcsr}]", "jmp 24b",
        eax = const seen!(exit.eax),
        edx = const seen!(exit.edx),
        xmm = const seen!(exit.xmm),
        st0 = const seen!(exit.st0),
        popped = const seen!(exit.popped),
        saved = const seen!(saved_after),
        arguments = const seen!(arguments),
        base = const seen!(base),
        string_step = const seen!(string_step),
        control_word_after = const seen!(control_word_after),
        canaries = const seen!(canaries),
        control_word = const seen!(control_word_before),
        mxcsr = const seen!(mxcsr),
        x87_depth = const seen!(x87_depth),
        stack_bytes = const offset_of!(State, shape.stack_bytes),
        st0_size = const offset_of!(State, shape.st0_size),
        mmx = const offset_of!(State, shape.mmx),
        both_ways = const Mmx::BothWays as u32,
        all_masked = const 0x3F,
        mxcsr_control = const MXCSR_CONTROL_BITS,
    )
}
