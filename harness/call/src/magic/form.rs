//! The nine ways in which Magic calls a DLL.

use std::fmt;

use callconv_abi::Convention;

/// A convention as Magic names it, in the cnv option of `CALL UDP`. Magic has no thiscall.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cnv {
    /// cdecl
    C,
    /// stdcall: the forms that end in S.
    Standard,
    /// fastcall: the forms that end in F.
    Fast,
}

impl Cnv {
    /// All three.
    pub const ALL: [Self; 3] = [Self::C, Self::Standard, Self::Fast];

    /// The convention that it names.
    pub fn convention(self) -> Convention {
        match self {
            Self::C => Convention::Cdecl,
            Self::Standard => Convention::Stdcall,
            Self::Fast => Convention::Fastcall,
        }
    }

    /// The option's value.
    pub fn name(self) -> &'static str {
        ["C", "Standard", "Fast"][self as usize]
    }
}

/// A way to call a DLL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `CallDLL`, `CallDLLS` or `CallDLLF`: always a standard DLL.
    CallDll(Cnv),
    /// `UDF`, `UDFS` or `UDFF`.
    Udf(Cnv),
    /// `CALL UDP`, which writes changed arguments back.
    Udp(Cnv),
}

impl Form {
    /// All nine.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::CallDll, Self::Udf, Self::Udp].into_iter().flat_map(|form| Cnv::ALL.map(form))
    }

    /// Its convention.
    pub fn cnv(self) -> Cnv {
        let (Self::CallDll(cnv) | Self::Udf(cnv) | Self::Udp(cnv)) = self;
        cnv
    }

    /// The same form in another convention.
    #[must_use]
    pub fn with_cnv(self, cnv: Cnv) -> Self {
        match self {
            Self::CallDll(_) => Self::CallDll(cnv),
            Self::Udf(_) => Self::Udf(cnv),
            Self::Udp(_) => Self::Udp(cnv),
        }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = ["", "S", "F"][self.cnv() as usize];
        match self {
            Self::CallDll(_) => write!(f, "CallDLL{suffix}"),
            Self::Udf(_) => write!(f, "UDF{suffix}"),
            Self::Udp(cnv) => write!(f, "CALL UDP cnv={}", cnv.name()),
        }
    }
}
