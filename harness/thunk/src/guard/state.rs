//! The records that the guard's Rust and its assembly share.

use std::mem::MaybeUninit;

use crate::Address;
use crate::frame::Exit;
use crate::system::Link;

/// What the callee finds in EBX, ESI and EBP. EDI holds the address of the [`State`].
pub(super) const SENTINELS: [u32; 3] = [0xB0B1_5EB3, 0x5151_5E51, 0xB9B9_5EB9];

/// A function that writes a [`Frame`], with all of its arguments but the frame, which comes second.
#[repr(C)]
pub(crate) struct Filling {
    pub(super) fill: Address,
    pub(super) arguments: [usize; 3],
}

impl Filling {
    /// Copies `bytes` to this offset in the frame.
    #[inline]
    pub(crate) fn with_bytes(bytes: *const u8, count: usize, offset: usize) -> Self {
        unsafe extern "fastcall" fn copy(bytes: *const u8, frame: *mut u8, count: usize, offset: usize) {
            // SAFETY: whoever makes the guarded call has given it a shape with room for the bytes.
            unsafe { frame.add(offset).copy_from_nonoverlapping(bytes, count) }
        }
        Self { fill: copy as *const () as Address, arguments: [bytes as usize, count, offset] }
    }
}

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
    /// The format in which to save ST0; 0 if it is not wanted.
    pub(crate) st0_size: u32,
    /// Not 0 to overwrite the register arguments once they are loaded. They lie just where the callee's frame will
    /// be, and a callee that forgot to save one could find it there.
    pub(crate) wipes_frame: u32,
    pub(crate) mmx: Mmx,
}

/// What a call does with the MMX registers.
#[repr(u32)]
#[derive(Clone, Copy)]
pub(crate) enum Mmx {
    Unused = 0,
    /// The result is on the x87 stack, so the callee has let go of them.
    ForArguments = 1,
    BothWays = 2,
}

#[repr(C)]
pub(super) struct State {
    /// First, so that its address is the state's.
    pub(super) link: Link,
    pub(super) shape: Shape,
    pub(super) filling: Filling,
    pub(super) seen: MaybeUninit<Seen>,
}

/// What the assembly saw before and after the call.
#[repr(C)]
pub(super) struct Seen {
    pub(super) exit: Exit,
    /// ESP before any argument was pushed.
    pub(super) base: u32,
    pub(super) arguments: u32,
    pub(super) saved_after: [u32; 4],
    /// How far a string instruction moved: 1, or -1 with the direction flag set.
    pub(super) string_step: i32,
    pub(super) x87_depth: u32,
    /// The two are kept apart, or Rust would read them with one load, which stalls on two stores.
    pub(super) control_word_before: u16,
    pub(super) mxcsr: [u32; 2],
    pub(super) control_word_after: u16,
    /// One bit for each canary byte that is intact.
    pub(super) canaries: [u32; 2],
}
