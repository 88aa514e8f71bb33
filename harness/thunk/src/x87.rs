//! The state of the thread's floating-point units.

use std::arch::asm;

use crate::frame::jump_if_x87_empty;
use crate::system::DEFAULT_CONTROL_WORD;

/// The x87 control word and MXCSR.
#[derive(Clone, Copy, Debug)]
pub struct FloatControl {
    x87: u16,
    mxcsr: u32,
}

impl FloatControl {
    /// What a new thread has.
    pub const DEFAULT: Self = Self { x87: DEFAULT_CONTROL_WORD, mxcsr: 0x1F80 };

    /// The thread's own.
    pub fn read() -> Self {
        let mut own = Self::DEFAULT;
        // SAFETY: each instruction stores just its field.
        unsafe { asm!("fnstcw [{}]", "stmxcsr [{}]", in(reg) &raw mut own.x87, in(reg) &raw mut own.mxcsr) };
        own
    }

    /// Makes it the thread's own.
    pub fn write(self) {
        // SAFETY: the value is the default, or one that this thread's code was running under.
        unsafe { asm!("fnclex", "fldcw [{}]", "ldmxcsr [{}]", in(reg) &self.x87, in(reg) &self.mxcsr) };
    }
}

/// Empties the x87 stack, and says how many values other code had left on it.
pub fn drain_x87() -> u32 {
    let depth;
    // SAFETY: Rust keeps nothing on the x87 stack across a statement.
    unsafe {
        asm!(
            "2:",
            jump_if_x87_empty!("3f"),
            "fstp st(0)",
            "inc ecx",
            "jmp 2b",
            "3:",
            inout("ecx") 0 => depth,
            clobber_abi("C"),
        );
    }
    depth
}
