//! The C types that can cross a call.

use std::sync::Arc;

mod layout;
mod record;

pub use layout::Layout;
pub(crate) use layout::{Position, round_up};
pub use record::{ClassParts, Flavor, Record, RecordKind};

/// A type with no members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[allow(missing_docs, reason = "the names are C's")]
pub enum Scalar {
    I32,
    U32,
    Pointer,
    /// An enumeration, which is passed as `int`.
    Enum,
    I16,
    U16,
    I8,
    U8,
    Bool,
    Float,
    Double,
    I64,
    U64,
    /// 80 bits in 12 bytes, but a `double` in the msvc dialect.
    LongDouble,
    /// `__m128`: four floats.
    M128,
    /// `__m128i`: 128 bits of integers.
    M128i,
    /// `__m128d`: two doubles.
    M128d,
    /// `__m64`: 64 bits of integers, for the MMX registers.
    M64,
}

impl Scalar {
    /// Every scalar, simplest first.
    pub const ALL: [Self; 18] = {
        use Scalar::*;
        [I32, U32, Pointer, Enum, I16, U16, I8, U8, Bool, Float, Double, I64, U64, LongDouble, M128, M128i, M128d, M64]
    };

    /// Whether it is an integer, `bool`, enumeration or pointer.
    #[inline]
    pub fn is_integer(self) -> bool {
        !matches!(self, Self::Float | Self::Double | Self::LongDouble) && !self.is_vector()
    }

    /// Whether it is `__m128`, `__m128i` or `__m128d`, which every rule treats alike.
    #[inline]
    pub fn is_m128(self) -> bool {
        matches!(self, Self::M128 | Self::M128i | Self::M128d)
    }

    /// Whether it is one of those, or `__m64`.
    #[inline]
    pub fn is_vector(self) -> bool {
        self.is_m128() || self == Self::M64
    }

    /// Whether it is a signed integer.
    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::Enum)
    }

    /// What C turns it into when it is passed through `...`.
    #[inline]
    pub fn promoted(self) -> Self {
        match self {
            Self::Bool | Self::I8 | Self::U8 | Self::I16 | Self::U16 => Self::I32,
            Self::Float => Self::Double,
            other => other,
        }
    }
}

/// The type of an argument, a result or a member.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Type {
    /// A number or pointer.
    Scalar(Scalar),
    /// A struct, union, class or complex number.
    Record(Arc<Record>),
}

impl Type {
    /// A struct with natural alignment.
    pub fn structure(members: impl IntoIterator<Item = impl Into<Member>>) -> Self {
        Record::new(RecordKind::Struct, members.into_iter().map(Into::into).collect(), None, None).into()
    }

    /// A union with natural alignment.
    pub fn union(members: impl IntoIterator<Item = impl Into<Member>>) -> Self {
        Record::new(RecordKind::Union, members.into_iter().map(Into::into).collect(), None, None).into()
    }

    /// C's `_Complex` of a floating-point type.
    pub fn complex(part: Scalar) -> Self {
        Record::of_flavor(Flavor::Complex, RecordKind::Struct, vec![part.into(); 2], None, None).into()
    }

    /// A C++ class with natural alignment. It may have no members. A base class is given as the first.
    pub fn class(parts: ClassParts, members: impl IntoIterator<Item = impl Into<Member>>) -> Self {
        let members = members.into_iter().map(Into::into).collect();
        Record::of_flavor(Flavor::Class(parts), RecordKind::Struct, members, None, None).into()
    }

    /// The scalar that this is, if it is one.
    #[inline]
    pub fn as_scalar(&self) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) => Some(*scalar),
            Self::Record(_) => None,
        }
    }

    /// The record that this is, if it is one.
    #[inline]
    pub fn as_record(&self) -> Option<&Record> {
        match self {
            Self::Scalar(_) => None,
            Self::Record(record) => Some(record),
        }
    }

    /// Whether `test` holds for this type or for any type inside it.
    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.as_record().is_some_and(|record| record.members().iter().any(|m| m.ty.contains(test)))
    }

    /// Whether this is, or holds, the given scalar.
    pub fn holds(&self, scalar: Scalar) -> bool {
        self.contains(&|ty| ty.as_scalar() == Some(scalar))
    }

    /// Whether this is, or holds, a scalar that passes `test`.
    pub fn holds_any(&self, test: impl Fn(Scalar) -> bool) -> bool {
        self.contains(&|ty| ty.as_scalar().is_some_and(&test))
    }

    /// Whether this is, or holds, a record that passes `test`.
    pub fn holds_record(&self, test: impl Fn(&Record) -> bool) -> bool {
        self.contains(&|ty| ty.as_record().is_some_and(&test))
    }

    /// Whether a member at any depth has an extent that passes `test`.
    pub fn holds_extent(&self, test: impl Fn(Extent) -> bool) -> bool {
        self.holds_record(|record| record.members().iter().any(|member| test(member.extent)))
    }

    /// Whether it is or holds an `__m64`, a class, or a member without a value. It is quick to ask, and few types do.
    #[inline]
    pub fn is_unusual(&self) -> bool {
        match self {
            Self::Scalar(scalar) => *scalar == Scalar::M64,
            Self::Record(record) => record.is_unusual,
        }
    }

    /// Whether only C++ can declare it.
    pub fn holds_class(&self) -> bool {
        self.is_unusual() && self.holds_record(|record| record.class_parts().is_some())
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl From<Scalar> for Option<Type> {
    fn from(scalar: Scalar) -> Self {
        Some(scalar.into())
    }
}

impl From<Record> for Type {
    fn from(record: Record) -> Self {
        Self::Record(Arc::new(record))
    }
}

/// How much of its type a member is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Extent {
    /// One value.
    One,
    /// An array of this many, which may be none.
    Array(u32),
    /// A bitfield of this width. Width 0 is C's unnamed `:0`.
    Bits(u32),
    /// A bitfield with no name and of this width, which is not 0.
    UnnamedBits(u32),
    /// C's flexible array, `[]`.
    Flexible,
}

impl Extent {
    /// The number of elements: 1 unless it is an array.
    #[inline]
    pub fn count(self) -> u32 {
        match self {
            Self::Array(count) => count,
            Self::Flexible => 0,
            Self::One | Self::Bits(_) | Self::UnnamedBits(_) => 1,
        }
    }

    /// Its width, if it is a bitfield.
    #[inline]
    pub fn width(self) -> Option<u32> {
        match self {
            Self::Bits(width) | Self::UnnamedBits(width) => Some(width),
            Self::One | Self::Array(_) | Self::Flexible => None,
        }
    }

    /// Whether it is a bitfield with no name.
    #[inline]
    pub fn is_unnamed(self) -> bool {
        matches!(self, Self::Bits(0) | Self::UnnamedBits(_))
    }

    /// Whether a member with it has any value to pass.
    #[inline]
    pub fn has_value(self) -> bool {
        self.count() > 0 && !self.is_unnamed()
    }
}

/// A member of a record.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Member {
    /// Its type, or its elements' type.
    pub ty: Type,
    /// Whether it is an array or a bitfield.
    pub extent: Extent,
}

impl Member {
    /// An array member.
    pub fn array(ty: impl Into<Type>, count: u32) -> Self {
        Self { ty: ty.into(), extent: Extent::Array(count) }
    }

    /// A bitfield.
    pub fn bits(ty: Scalar, width: u32) -> Self {
        Self { ty: ty.into(), extent: Extent::Bits(width) }
    }
}

impl<T: Into<Type>> From<T> for Member {
    fn from(ty: T) -> Self {
        Self { ty: ty.into(), extent: Extent::One }
    }
}
