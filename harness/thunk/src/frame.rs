//! The records that Rust and the assembly share.

use std::mem::offset_of;

use callconv_abi::{Location, Slot};

/// The registers that a callee must keep, in the order of [`Frame::saved`].
pub const SAVED_REGISTERS: [&str; 4] = ["EBX", "ESI", "EDI", "EBP"];

/// No convention has both MMX arguments and more than three XMM ones, so each MMX register travels in a spare XMM one.
pub(crate) const XMM_FOR_MM0: usize = 3;

/// The machine at a function's first instruction. The stack arguments follow it in memory, so one offset from the
/// frame names any register or stack slot, for calls and callbacks alike.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// XMM0 to XMM5. In a call that uses the MMX registers, the last three stand for MM0 to MM2.
    pub xmm: [[u8; 16]; 6],
    /// EAX. The three are in the order in which regparm fills them, so a value that takes several is in one piece.
    pub eax: u32,
    /// EDX
    pub edx: u32,
    /// ECX
    pub ecx: u32,
    /// EBX, ESI, EDI and EBP. A probe returns with these values; a call ignores them.
    pub saved: [u32; 4],
    /// What the probe's trampoline pushed.
    pub(crate) handler: u32,
    /// Where a probe returns to.
    pub return_address: u32,
}

impl Frame {
    /// The offset of the first stack argument.
    pub const STACK: usize = size_of::<Self>();

    /// The offset of a register or stack slot.
    #[inline]
    pub fn offset_of_slot(slot: Slot) -> usize {
        match slot {
            Slot::Eax => offset_of!(Self, eax),
            Slot::Ecx => offset_of!(Self, ecx),
            Slot::Edx => offset_of!(Self, edx),
            Slot::Stack(offset) => Self::STACK + offset as usize,
        }
    }

    /// The offset at which an argument, or the pointer to it, begins.
    #[inline]
    pub fn offset_of(location: Location) -> usize {
        match location {
            Location::Value(slot) | Location::Pointer(slot) => Self::offset_of_slot(slot),
            Location::Registers { first, .. } => Self::offset_of_slot(first),
            Location::Xmm { first, .. } => offset_of!(Self, xmm) + 16 * first as usize,
            Location::Mmx(number) => offset_of!(Self, xmm) + 16 * (XMM_FOR_MM0 + number as usize),
        }
    }
}

/// The machine as a function returns.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Exit {
    /// EAX
    pub eax: u32,
    /// EDX
    pub edx: u32,
    /// The bytes taken off the stack, beyond the return address.
    pub popped: i32,
    /// The format of `st0` as its size, 4, 8 or 10; or 0 if the x87 stack is empty.
    pub st0_size: u32,
    /// The top of the x87 stack.
    pub st0: [u8; 16],
    /// XMM0 to XMM3. In a call that uses the MMX registers, the last stands for MM0.
    pub xmm: [[u8; 16]; 4],
}

impl Exit {
    /// Pops nothing, leaves the x87 stack empty, and has `noise` in every register.
    pub fn filled_with(noise: u32) -> Self {
        let vector = (u128::from(noise) * 0x1_0000_0001_0000_0001_0000_0001).to_le_bytes();
        Self { eax: noise, edx: noise.rotate_left(13), popped: 0, st0_size: 0, st0: [0; 16], xmm: [vector; 4] }
    }
}

/// Assembly that loads XMM0 to XMM5 from the [`Frame`] at ESP.
macro_rules! load_vector_arguments {
    () => {
        ".irp n, 0, 1, 2, 3, 4, 5
            movups xmm\\n, [esp + 16 * \\n]
        .endr"
    };
}

/// Assembly that loads MM0 to MM2 from the XMM registers that stand for them.
macro_rules! load_mmx_arguments {
    () => {
        "movdq2q mm0, xmm3; movdq2q mm1, xmm4; movdq2q mm2, xmm5"
    };
}

/// Assembly that moves MM0 to the XMM register that stands for it, and gives the x87 its registers back.
macro_rules! save_mmx_result {
    () => {
        "movq2dq xmm3, mm0; emms"
    };
}

/// Assembly that moves ST0 to or from `$place`, in the format whose size is in `$size`. It uses labels 7 to 9.
#[rustfmt::skip]
macro_rules! transfer_st0 {
    ($instruction:literal, $place:literal, $size:literal) => {
        concat!(
            "cmp ", $size, ", 8\n",
            "je 8f\n",
            "jb 7f\n",
            $instruction, " tbyte ptr ", $place, "\n",
            "jmp 9f\n",
            "7: ", $instruction, " dword ptr ", $place, "\n",
            "jmp 9f\n",
            "8: ", $instruction, " qword ptr ", $place, "\n",
            "9:",
        )
    };
}

/// Assembly that jumps to `$label` if the x87 stack is empty. It uses AX.
macro_rules! jump_if_x87_empty {
    ($label:literal) => {
        // C3, C2 and C0 are 1, 0 and 1 for an empty register.
        concat!("fxam\n fnstsw ax\n and ah, 0x45\n cmp ah, 0x41\n je ", $label)
    };
}

pub(crate) use jump_if_x87_empty;
pub(crate) use load_mmx_arguments;
pub(crate) use load_vector_arguments;
pub(crate) use save_mmx_result;
pub(crate) use transfer_st0;
