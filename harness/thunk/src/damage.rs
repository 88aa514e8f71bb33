//! What the guard reports.

use callconv_abi::{Check, Fault, Placement, Return};

use crate::frame::SAVED_REGISTERS;

/// MXCSR without its six status flags, which any arithmetic may set.
pub(crate) const MXCSR_CONTROL_BITS: u32 = 0xFFC0;

/// What a guarded call saw. By now all of it has been put right.
#[derive(Clone, Copy, Debug)]
pub struct Guarded {
    /// The bytes that the callee popped.
    pub popped: i32,
    /// EAX as it left it. For safecall, that is the HRESULT.
    pub eax: u32,
    /// How many values it left on the x87 stack.
    pub x87_depth: u32,
    /// `GetLastError()`, or on Linux `errno`, as it left it.
    pub last_error: u32,
    /// What no function may change, whatever its signature.
    pub damage: Damage,
}

/// The state that every callee must keep.
#[derive(Clone, Copy, Debug)]
pub struct Damage {
    /// One bit for each of EBX, ESI, EDI and EBP that changed.
    pub registers: u8,
    /// Whether the direction flag came back set.
    pub direction_flag: bool,
    /// Whether FS:\[0\] came back changed. Only Windows has that chain of exception handlers.
    pub handler_chain: bool,
    /// The x87 control word before and after.
    pub control_word: [u16; 2],
    /// MXCSR before and after.
    pub mxcsr: [u32; 2],
    /// One bit for each of the 64 bytes above the arguments that changed.
    pub canaries: u64,
}

impl Damage {
    /// Whether the callee kept everything.
    #[inline]
    pub fn is_none(&self) -> bool {
        (self.registers == 0)
            & !self.direction_flag
            & !self.handler_chain
            & (self.control_word[0] == self.control_word[1])
            & ((self.mxcsr[0] ^ self.mxcsr[1]) & MXCSR_CONTROL_BITS == 0)
            & (self.canaries == 0)
    }

    fn list(&self, faults: &mut Vec<Fault>) {
        let mut add = |check, detail, expected: &str, observed: String| {
            faults.push(Fault::new(check, expected, observed).with_detail(detail));
        };
        for (index, name) in SAVED_REGISTERS.iter().enumerate().filter(|(index, _)| self.registers >> index & 1 != 0) {
            add(Check::Register, index as i32, &format!("{name} must be kept"), format!("{name} was overwritten"));
        }
        if self.direction_flag {
            add(Check::Register, 4, "the direction flag must be clear", "the direction flag was left set".into());
        }
        if self.handler_chain {
            add(Check::Register, 5, "FS:[0] must be kept", "an exception handler was left linked at FS:[0]".into());
        }
        let [before, after] = self.mxcsr.map(|mxcsr| mxcsr & MXCSR_CONTROL_BITS);
        if before != after {
            add(Check::Register, 6, "MXCSR must be kept", format!("MXCSR went from {before:#06x} to {after:#06x}"));
        }
        let [before, after] = self.control_word;
        if before != after {
            let observed = format!("the x87 control word went from {before:#06x} to {after:#06x}");
            add(Check::X87, 0, "the x87 control word must be kept", observed);
        }
        if self.canaries != 0 {
            let observed = format!("it wrote {} bytes above its arguments", self.canaries.trailing_zeros());
            add(Check::Stack, 0, "the caller's stack must be kept", observed);
        }
    }
}

impl Guarded {
    /// Whether the callee did all that `placement` asks of it.
    #[inline]
    pub fn conforms(&self, placement: &Placement) -> bool {
        self.conforms_to(placement.popped, matches!(placement.result, Return::St0(_)))
    }

    /// Each thing that the callee did wrong.
    pub fn faults(&self, placement: &Placement) -> Vec<Fault> {
        self.faults_against(placement.popped, matches!(placement.result, Return::St0(_)))
    }

    #[inline]
    fn conforms_to(&self, popped: u32, returns_in_st0: bool) -> bool {
        (self.popped as u32 == popped) & (self.x87_depth == u32::from(returns_in_st0)) & self.damage.is_none()
    }

    /// Like [`Self::faults`], where the pop and the result's register are known from elsewhere than the model.
    pub fn faults_against(&self, popped: u32, returns_in_st0: bool) -> Vec<Fault> {
        let mut faults = Vec::new();
        if self.conforms_to(popped, returns_in_st0) {
            return faults;
        }
        if self.popped as u32 != popped {
            let expected = format!("the callee must pop {popped} bytes");
            let fault = Fault::new(Check::Stack, expected, format!("it popped {}", self.popped));
            faults.push(fault.with_detail(self.popped.wrapping_sub(popped as i32)));
        }
        if self.x87_depth != u32::from(returns_in_st0) {
            faults.push(Fault::x87_depth(returns_in_st0.into(), self.x87_depth));
        }
        self.damage.list(&mut faults);
        faults
    }
}
