//! The words in which an adapter says what it supports.

use callconv_abi::{Convention, Extent, Flavor, RecordKind, Scalar, Signature, Type};
use enumset::{EnumSet, EnumSetType, enum_set};
use serde::{Deserialize, Deserializer, Serializer};

macro_rules! define {
    ($($(#[$doc:meta])* $variant:ident $name:literal $row:expr;)*) => {
        /// Something that a case can need. Integers of up to 32 bits and pointers need no word.
        #[derive(EnumSetType, Debug, PartialOrd, Ord, strum::Display, strum::EnumString)]
        #[strum(serialize_all = "kebab-case")]
        #[allow(missing_docs, reason = "the manual's page on adapters defines each")]
        pub enum Feature {
            $(#[strum(serialize = $name)] $variant,)*
            Bool,
            Enum,
            Int64,
            Float,
            LongDouble,
            M128,
            Struct,
            Union,
            Array,
            Packed,
            Aligned,
            Bitfield,
            Method,
            Variadic,
            VariadicStruct,
            Promotion,
            LastError,
            Nested,
            Threads,
            Repeat,
            Reuse,
            Class,
            Complex,
            M64,
            M128i,
            M128d,
            VariadicM128,
            FlexibleArray,
            ZeroLengthArray,
            UnnamedBitfield,
        }

        impl Feature {
            /// The calling conventions.
            pub const CONVENTIONS: Features = enum_set!($(Self::$variant)|*);
        }

        impl From<Convention> for Feature {
            fn from(convention: Convention) -> Self {
                [$(Self::$variant),*][convention as usize]
            }
        }
    };
}

callconv_abi::conventions!(define);

/// A set of features.
pub type Features = EnumSet<Feature>;

impl Feature {
    /// What an FFI does besides placing values. A compiler has none of these.
    pub const OF_RUNTIMES: Features =
        enum_set!(Self::LastError | Self::Nested | Self::Threads | Self::Repeat | Self::Reuse);

    /// The types that `callconv.h` and the program protocol cannot describe. Compilers and Rust adapters can have them.
    pub const OF_COMPILERS: Features = enum_set!(
        Self::Class
            | Self::Complex
            | Self::M64
            | Self::M128i
            | Self::M128d
            | Self::VariadicM128
            | Self::FlexibleArray
            | Self::ZeroLengthArray
            | Self::UnnamedBitfield
    );

    /// The conventions among these features, simplest first.
    pub fn conventions_in(features: Features) -> impl Iterator<Item = Convention> + Clone {
        Convention::ALL.into_iter().filter(move |convention| features.contains((*convention).into()))
    }

    /// The features that a call with this signature needs.
    pub fn of_signature(signature: &Signature) -> Features {
        let mut needed: Features = signature.types().map(Self::of_type).collect();
        needed |= Self::from(signature.effective_convention());
        if signature.method {
            needed |= Self::Method;
        }
        if let Some(fixed) = signature.fixed {
            needed |= Self::Variadic;
            if signature.arguments.iter().filter_map(Type::as_scalar).any(Scalar::is_m128) {
                needed |= Self::VariadicM128;
            }
            for index in fixed..signature.arguments.len() {
                if signature.promotion(index).is_some() {
                    needed |= Self::Promotion;
                } else if signature.arguments[index].as_record().is_some() {
                    needed |= Self::VariadicStruct;
                }
            }
        }
        needed
    }

    /// The features that a value of this type needs.
    pub fn of_type(ty: &Type) -> Features {
        let record = match ty {
            Type::Scalar(scalar) => return Self::of_scalar(*scalar),
            Type::Record(record) => record,
        };
        let mut needed = match (record.flavor(), record.kind()) {
            (Flavor::Complex, _) => Self::Complex.into(),
            (Flavor::Class(_), _) => Self::Class | Self::Struct,
            (Flavor::Plain, RecordKind::Struct) => Self::Struct.into(),
            (Flavor::Plain, RecordKind::Union) => Self::Union.into(),
        };
        needed.extend(record.pack().map(|_| Self::Packed));
        needed.extend(record.align().map(|_| Self::Aligned));
        for member in record.members() {
            needed |= Self::of_type(&member.ty);
            match member.extent {
                Extent::One => {}
                Extent::Array(0) => needed |= Self::ZeroLengthArray,
                Extent::Array(_) => needed |= Self::Array,
                Extent::Flexible => needed |= Self::FlexibleArray,
                Extent::Bits(0) | Extent::UnnamedBits(_) => needed |= Self::UnnamedBitfield | Self::Bitfield,
                Extent::Bits(_) => needed |= Self::Bitfield,
            }
        }
        needed
    }

    pub(crate) fn of_scalar(scalar: Scalar) -> Features {
        match scalar {
            Scalar::Bool => Self::Bool.into(),
            Scalar::Enum => Self::Enum.into(),
            Scalar::I64 | Scalar::U64 => Self::Int64.into(),
            Scalar::Float | Scalar::Double => Self::Float.into(),
            Scalar::LongDouble => Self::LongDouble.into(),
            Scalar::M128 => Self::M128.into(),
            Scalar::M128i => Self::M128i.into(),
            Scalar::M128d => Self::M128d.into(),
            Scalar::M64 => Self::M64.into(),
            _ => Features::empty(),
        }
    }

    /// The words for a set, with spaces between them.
    pub fn spell(features: Features) -> String {
        features.iter().map(|feature| feature.to_string()).collect::<Vec<_>>().join(" ")
    }

    /// Reads what [`Self::spell`] writes.
    pub fn parse_all(words: &str) -> Result<Features, String> {
        let unknown = |word| format!("`{word}` is not a feature; the features are: {}", Self::spell(Features::all()));
        words.split_whitespace().map(|word| word.parse::<Self>().map_err(|_| unknown(word))).collect()
    }

    /// Reads them from a stored file.
    pub fn deserialize_words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Features, D::Error> {
        Self::parse_all(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }

    /// Writes them to one.
    pub fn serialize_words<S: Serializer>(features: &Features, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&Self::spell(*features))
    }
}
