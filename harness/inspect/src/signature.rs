//! As much of a function's type as a DLL reveals.

/// A type, reduced to what decides how it travels and how it is spelt in a declaration.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Scalar {
    Void,
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    Float,
    Double,
    Pointer,
}

impl Scalar {
    pub fn stack_bytes(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::I64 | Self::U64 | Self::Double => 8,
            _ => 4,
        }
    }

    pub fn fits_a_register(self) -> bool {
        self.stack_bytes() == 4 && self != Self::Float
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Signature {
    pub result: Scalar,
    /// With `this` first, for a member function.
    pub arguments: Vec<Scalar>,
    pub variadic: bool,
}
