//! The source writers. Each turns a [`Batch`] into [recorders](crate::recorders).

use callconv_cases::{Features, Rules};
use serde::Deserialize;

mod batch;
pub(crate) mod c;
pub(crate) mod fields;
pub(crate) mod generator;
mod pascal;
pub(crate) mod rust;
mod zig;

pub(crate) use batch::{Batch, Outline};
pub use batch::{Halves, Sources};
pub use c::PRELUDE;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Language {
    /// And C++, for methods and classes.
    #[default]
    C,
    Rust,
    Zig,
    Pascal,
}

impl Language {
    /// What its writer can express.
    pub(crate) fn features(self) -> Features {
        use callconv_cases::Feature::*;
        let conventions = Cdecl | Stdcall | Fastcall | Thiscall;
        let usual = conventions | Bool | Enum | Int64 | Float | Struct | Union | Array | Packed | Aligned;
        match self {
            Self::C => Features::all(),
            Self::Rust => usual,
            Self::Zig => usual | LongDouble | M128,
            Self::Pascal => Rules::Fpc.features(),
        }
    }

    pub(crate) fn recorders(self, batch: &Batch<'_>) -> Sources {
        match self {
            Self::C => c::recorders(batch),
            Self::Rust => vec![("recorders.rs".into(), rust::recorders(batch))],
            Self::Zig => vec![("recorders.zig".into(), zig::recorders(batch))],
            Self::Pascal => vec![("recorders.pas".into(), pascal::recorders(batch))],
        }
    }
}
