//! What `--dialect` can name: one dialect, or what several have in common.

use std::sync::LazyLock;

use callconv_abi::{Convention, Dialect, Platform, Signature};
use serde::{Deserialize, Serialize};

use crate::{Feature, Features};

/// The rules that a verdict is relative to.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString, strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Rules {
    /// What MinGW GCC does.
    Gnu,
    /// Microsoft's ABI.
    Msvc,
    /// The System V ABI of 32-bit Linux.
    Sysv,
    /// What Free Pascal does in Delphi mode.
    Fpc,
    /// Only the signatures that gnu and msvc place alike.
    Common,
}

impl From<Dialect> for Rules {
    fn from(dialect: Dialect) -> Self {
        match dialect {
            Dialect::Gnu => Self::Gnu,
            Dialect::Msvc => Self::Msvc,
            Dialect::Sysv => Self::Sysv,
            Dialect::Fpc => Self::Fpc,
        }
    }
}

impl Rules {
    /// Their names in options and files.
    pub const NAMES: &[&str] = <Self as strum::VariantNames>::VARIANTS;

    /// The dialects whose compilers must all agree with these rules. Cases are laid out in the first.
    pub fn dialects(self) -> &'static [Dialect] {
        match self {
            Self::Gnu => &[Dialect::Gnu],
            Self::Msvc => &[Dialect::Msvc],
            Self::Sysv => &[Dialect::Sysv],
            Self::Fpc => &[Dialect::Fpc],
            Self::Common => &[Dialect::Msvc, Dialect::Gnu],
        }
    }

    /// Those for an FFI that names none.
    pub fn default_on(platform: Platform) -> Self {
        match platform {
            Platform::Windows => Self::Common,
            Platform::Linux => Self::Sysv,
        }
    }

    /// The system that their code runs on.
    pub fn platform(self) -> Platform {
        self.dialects()[0].platform()
    }

    /// Every feature, but those that one of their dialects lacks.
    pub fn features(self) -> Features {
        static OF_DIALECTS: LazyLock<[Features; Dialect::ALL.len()]> = LazyLock::new(|| {
            Dialect::ALL.map(|dialect| {
                Convention::all_in(dialect).map(Feature::from).collect::<Features>()
                    | !(Feature::CONVENTIONS | lacked_by(dialect))
            })
        });
        self.dialects().iter().fold(Features::all(), |shared, dialect| shared & OF_DIALECTS[*dialect as usize])
    }

    /// Whether these rules say where the signature's values go.
    pub fn promise(self, signature: &Signature) -> bool {
        let dialects = self.dialects();
        dialects.iter().all(|dialect| signature.unpromised(*dialect).is_none())
            && dialects[1..].iter().all(|other| signature.is_alike_in(dialects[0], *other))
    }
}

/// The features other than conventions that a dialect does not have.
fn lacked_by(dialect: Dialect) -> Features {
    use Feature::*;
    match dialect {
        Dialect::Gnu | Dialect::Sysv => Features::empty(),
        Dialect::Msvc => M64.into(),
        Dialect::Fpc => {
            Feature::OF_COMPILERS | M128 | Aligned | Bitfield | Method | Variadic | VariadicStruct | Promotion
        }
    }
}
