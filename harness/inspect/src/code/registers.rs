//! The registers that can carry an argument into a function.

use iced_x86::Register;

bitflags::bitflags! {
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub(crate) struct Registers: u8 {
        const EAX = 1;
        const ECX = 2;
        const EDX = 4;
        const XMM0 = 8;
    }
}

impl Registers {
    /// The member that `register` is all or part of, if any.
    pub fn containing(register: Register) -> Self {
        match register.full_register32() {
            Register::EAX => Self::EAX,
            Register::ECX => Self::ECX,
            Register::EDX => Self::EDX,
            Register::ZMM0 => Self::XMM0,
            _ => Self::empty(),
        }
    }

    pub fn names(self) -> String {
        self.iter_names().map(|(name, _)| name).collect::<Vec<_>>().join(" and ")
    }
}
