//! The calling conventions, as rows of one table.

use std::fmt;

use crate::{Dialect, Rule, Slot};

/// Hands the table of conventions to another macro. That is how each gets its word in an adapter's description too.
#[macro_export]
#[doc(hidden)]
macro_rules! conventions {
    ($then:ident) => {
        $then! {
            /// Everything on the stack; the caller pops.
            Cdecl "cdecl" Row { number: 0, attributes: &["cdecl"], dialects: &Dialect::ALL, ..ON_THE_STACK };

            /// Everything on the stack; the callee pops.
            Stdcall "stdcall" Row {
                number: 1,
                attributes: &["stdcall"],
                dialects: &Dialect::ALL,
                cleanup_rule: Rule::CleanupStdcall,
                symbol_separator: Some("@"),
                ..ON_THE_STACK
            };

            /// Two small integers in ECX and EDX; the callee pops.
            Fastcall "fastcall" Row { number: 2, attributes: &["fastcall"], ..LIKE_FASTCALL };

            /// `this` in ECX; the callee pops.
            Thiscall "thiscall" Row {
                number: 3,
                attributes: &["thiscall"],
                registers: &[Slot::Ecx],
                register_rule: Some(Rule::ThiscallThis),
                cleanup_rule: Rule::CleanupRegisterConventions,
                ..ON_THE_STACK
            };

            /// fastcall, with floating-point values in XMM0 to XMM5.
            Vectorcall "vectorcall" Row {
                number: 4,
                attributes: &["vectorcall"],
                dialects: &[Dialect::Msvc],
                is_rare: true,
                xmm_count: 6,
                floats_in_xmm: true,
                symbol_prefix: "",
                symbol_separator: Some("@@"),
                ..LIKE_FASTCALL
            };

            /// One word in EAX; the caller pops.
            Regparm1 "regparm1" Row { number: 5, attributes: &["regparm(1)"], registers: &[Slot::Eax], ..LIKE_REGPARM };

            /// Two words in EAX and EDX; the caller pops.
            Regparm2 "regparm2" Row {
                number: 6,
                attributes: &["regparm(2)"],
                registers: &[Slot::Eax, Slot::Edx],
                ..LIKE_REGPARM
            };

            /// Three words in EAX, EDX and ECX; the caller pops.
            Regparm3 "regparm3" Row { number: 7, attributes: &["regparm(3)"], ..LIKE_REGPARM };

            /// Delphi's default: three small integers in EAX, EDX and ECX, and the rest as in pascal.
            Register "register" Row {
                number: 8,
                attributes: &["register"],
                registers: &[Slot::Eax, Slot::Edx, Slot::Ecx],
                register_rule: Some(Rule::RegisterRegisters),
                ..LIKE_PASCAL
            };

            /// Everything pushed from left to right; the callee pops.
            Pascal "pascal" Row { number: 9, attributes: &["pascal"], ..LIKE_PASCAL };

            /// Like stdcall, but the result goes through a last pointer, and EAX holds an HRESULT.
            Safecall "safecall" Row {
                number: 10,
                attributes: &["safecall"],
                order_rule: Rule::StackOrder,
                has_hresult: true,
                ..LIKE_PASCAL
            };
        }
    };
}

/// What a convention is.
pub(crate) struct Row {
    /// Its value in `callconv.h`, which never changes.
    number: u32,
    /// The attributes of GCC's and clang's that together select it.
    attributes: &'static [&'static str],
    /// The dialects that have it.
    dialects: &'static [Dialect],
    /// Whether a guess at a function's convention names it only where no usual one fits.
    pub(crate) is_rare: bool,
    /// The integer registers, in the order in which they are handed out.
    pub(crate) registers: &'static [Slot],
    /// The rule that hands them out. It also decides what wide values, structs and the hidden pointer do with them.
    pub(crate) register_rule: Option<Rule>,
    /// How many XMM registers take arguments.
    pub(crate) xmm_count: u32,
    /// Whether they take floating-point values and structs of those, and not only `__m128`.
    pub(crate) floats_in_xmm: bool,
    /// The rule that says in which order the arguments lie on the stack.
    pub(crate) order_rule: Rule,
    /// Whether a record of more than 4 bytes goes by pointer, and a hidden pointer comes after the arguments.
    pub(crate) is_borlands: bool,
    /// Whether EAX is kept for an HRESULT.
    pub(crate) has_hresult: bool,
    /// The rule that says who pops.
    pub(crate) cleanup_rule: Rule,
    /// What comes before a C function's name in its symbol, in a dialect that decorates names.
    pub(crate) symbol_prefix: &'static str,
    /// What comes between the name and the bytes of the arguments, if the symbol has those.
    pub(crate) symbol_separator: Option<&'static str>,
}

const ON_THE_STACK: Row = Row {
    number: u32::MAX,
    attributes: &[],
    dialects: &[Dialect::Gnu, Dialect::Msvc, Dialect::Sysv],
    is_rare: false,
    registers: &[],
    register_rule: None,
    xmm_count: 3,
    floats_in_xmm: false,
    order_rule: Rule::StackOrder,
    is_borlands: false,
    has_hresult: false,
    cleanup_rule: Rule::CleanupCdecl,
    symbol_prefix: "_",
    symbol_separator: None,
};

const LIKE_FASTCALL: Row = Row {
    registers: &[Slot::Ecx, Slot::Edx],
    register_rule: Some(Rule::FastcallRegisters),
    cleanup_rule: Rule::CleanupRegisterConventions,
    symbol_prefix: "@",
    symbol_separator: Some("@"),
    ..ON_THE_STACK
};

const LIKE_REGPARM: Row = Row {
    dialects: &[Dialect::Sysv],
    is_rare: true,
    registers: &[Slot::Eax, Slot::Edx, Slot::Ecx],
    register_rule: Some(Rule::RegparmRegisters),
    ..ON_THE_STACK
};

const LIKE_PASCAL: Row = Row {
    dialects: &[Dialect::Fpc],
    order_rule: Rule::BorlandOrder,
    is_borlands: true,
    cleanup_rule: Rule::CleanupBorland,
    ..ON_THE_STACK
};

macro_rules! define {
    ($($(#[$doc:meta])* $variant:ident $name:literal $row:expr;)*) => {
        /// A calling convention.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        pub enum Convention {
            $($(#[$doc])* #[cfg_attr(feature = "serde", serde(rename = $name))] $variant,)*
        }

        impl Convention {
            /// Every convention, simplest first.
            pub const ALL: [Self; [$($name),*].len()] = [$(Self::$variant),*];

            /// Its name in options, files and reports.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            #[inline]
            pub(crate) fn row(self) -> &'static Row {
                static ROWS: [Row; Convention::ALL.len()] = [$($row),*];
                &ROWS[self as usize]
            }
        }
    };
}

conventions!(define);

impl Convention {
    /// Its value in `callconv.h`.
    pub fn number(self) -> u32 {
        self.row().number
    }

    /// Whether the dialect has it.
    #[inline]
    pub fn is_in(self, dialect: Dialect) -> bool {
        self.row().dialects.contains(&dialect)
    }

    /// The conventions of a dialect, simplest first.
    pub fn all_in(dialect: Dialect) -> impl Iterator<Item = Self> + Clone {
        Self::ALL.into_iter().filter(move |convention| convention.is_in(dialect))
    }

    /// The integer registers that take its arguments, in order.
    pub fn registers(self) -> &'static [Slot] {
        self.row().registers
    }

    /// How C names it, such as `__stdcall` or `__attribute__((regparm(3)))`.
    pub fn keyword(self) -> String {
        match self.row().attributes {
            [only] if *only == self.name() => format!("__{only}"),
            attributes => format!("__attribute__(({}))", attributes.join(", ")),
        }
    }

    /// The convention that just these attributes select, in any order.
    pub(crate) fn with_attributes(attributes: &[&str]) -> Option<Self> {
        let all_in = |some: &[&str], more: &[&str]| some.iter().all(|attribute| more.contains(attribute));
        Self::ALL
            .into_iter()
            .find(|it| all_in(it.row().attributes, attributes) && all_in(attributes, it.row().attributes))
    }

    /// The convention of a function that is declared as both. cdecl adds nothing to one in which the caller pops anyway.
    pub(crate) fn combined_with(self, other: Self) -> Option<Self> {
        let rows = [self.row(), other.row()];
        let mut attributes = rows.map(|row| row.attributes).concat();
        if self != other && rows.iter().all(|row| row.cleanup_rule == Rule::CleanupCdecl) {
            attributes.retain(|attribute| *attribute != Self::Cdecl.name());
        }
        Self::with_attributes(&attributes)
    }
}

impl fmt::Display for Convention {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
