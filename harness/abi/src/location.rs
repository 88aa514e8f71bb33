//! The places where arguments and results travel.

use std::fmt;

use crate::Scalar;

/// Where a word goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    /// EAX
    Eax,
    /// ECX
    Ecx,
    /// EDX
    Edx,
    /// This many bytes above the return address: `Stack(0)` is `[esp+4]` at entry.
    Stack(u32),
}

impl Slot {
    /// The integer registers that can take arguments, in the order in which one value fills several.
    pub const REGISTERS: [Self; 3] = [Self::Eax, Self::Edx, Self::Ecx];
}

/// Where an argument goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// The value itself, starting in this slot.
    Value(Slot),
    /// The words of the value in several of [`Slot::REGISTERS`], the lowest first.
    Registers {
        /// The first register.
        first: Slot,
        /// How many registers.
        count: u32,
    },
    /// A pointer to an aligned copy, which the callee may change.
    Pointer(Slot),
    /// Equal parts of the value in consecutive XMM registers.
    Xmm {
        /// The first register's number.
        first: u32,
        /// How many registers.
        count: u32,
    },
    /// The value itself, in the MMX register with this number.
    Mmx(u32),
}

impl Location {
    /// The integer registers that it takes.
    pub fn registers(self) -> impl Iterator<Item = Slot> {
        let (first, count) = match self {
            Self::Value(slot) | Self::Pointer(slot) => (Some(slot), 1),
            Self::Registers { first, count } => (Some(first), count),
            Self::Xmm { .. } | Self::Mmx(_) => (None, 0),
        };
        Slot::REGISTERS.into_iter().skip_while(move |register| Some(*register) != first).take(count as usize)
    }
}

/// How a result comes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Return {
    /// There is none.
    Void,
    /// In the low bytes of EAX.
    Eax,
    /// Low half in EAX, high half in EDX.
    EdxEax,
    /// On the x87 stack, standing for a value of this type.
    St0(Scalar),
    /// Equal parts of the value in this many registers from XMM0.
    Xmm(u32),
    /// Through a hidden pointer, which the caller puts in this slot. A C callee hands it back in EAX.
    Memory(Slot),
    /// In MM0.
    Mm0,
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Eax => f.write_str("EAX"),
            Self::Ecx => f.write_str("ECX"),
            Self::Edx => f.write_str("EDX"),
            Self::Stack(offset) => write!(f, "[esp+{}]", offset + 4),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Value(slot) => slot.fmt(f),
            Self::Registers { .. } => {
                f.write_str(&self.registers().map(|it| it.to_string()).collect::<Vec<_>>().join("+"))
            }
            Self::Mmx(number) => write!(f, "MM{number}"),
            Self::Pointer(slot) => write!(f, "by pointer in {slot}"),
            Self::Xmm { first, count } => {
                let names: Vec<String> = (first..first + count).map(|number| format!("XMM{number}")).collect();
                f.write_str(&names.join("+"))
            }
        }
    }
}

impl fmt::Display for Return {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Void => f.write_str("none"),
            Self::Eax => f.write_str("EAX"),
            Self::EdxEax => f.write_str("EDX:EAX"),
            Self::Mm0 => f.write_str("MM0"),
            Self::St0(_) => f.write_str("ST0"),
            Self::Xmm(count) => Location::Xmm { first: 0, count }.fmt(f),
            Self::Memory(slot) => write!(f, "through a hidden pointer in {slot}"),
        }
    }
}
