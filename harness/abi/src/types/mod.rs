//! The C types that can cross a call.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::Dialect;

mod layout;

pub use layout::Layout;
pub(crate) use layout::{Position, round_up};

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
}

impl Scalar {
    /// Every scalar, simplest first.
    pub const ALL: [Self; 15] = {
        use Scalar::*;
        [I32, U32, Pointer, Enum, I16, U16, I8, U8, Bool, Float, Double, I64, U64, LongDouble, M128]
    };

    /// Whether it is an integer, `bool`, enumeration or pointer.
    #[inline]
    pub fn is_integer(self) -> bool {
        !matches!(self, Self::Float | Self::Double | Self::LongDouble | Self::M128)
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
    /// A struct or union.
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
        test(self) || self.as_record().is_some_and(|record| record.members.iter().any(|m| m.ty.contains(test)))
    }

    /// Whether this is, or holds, the given scalar.
    pub fn holds(&self, scalar: Scalar) -> bool {
        self.contains(&|ty| ty.as_scalar() == Some(scalar))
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
    /// An array of this many.
    Array(u32),
    /// A bitfield of this width. Width 0 is C's unnamed `:0`.
    Bits(u32),
}

impl Extent {
    /// The number of elements: 1 unless it is an array.
    #[inline]
    pub fn count(self) -> u32 {
        match self {
            Self::Array(count) => count,
            Self::One | Self::Bits(_) => 1,
        }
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

/// Whether members follow each other or overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum RecordKind {
    /// `struct`
    Struct,
    /// `union`
    Union,
}

impl RecordKind {
    /// Its C keyword.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Struct => "struct",
            Self::Union => "union",
        }
    }
}

/// A struct or union. It is immutable, because it remembers its layout.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Record {
    kind: RecordKind,
    members: Vec<Member>,
    pack: Option<u32>,
    align: Option<u32>,
    layouts: [Layout; Dialect::ALL.len()],
}

/// Its layouts follow from the rest.
impl Hash for Record {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let attributes = [self.kind as u32, self.pack.unwrap_or(0), self.align.unwrap_or(0)];
        (attributes, &self.members).hash(state);
    }
}

impl Record {
    /// A record under `#pragma pack(pack)` and with `__declspec(align(align))`, where those are given.
    ///
    /// # Panics
    /// If it has no members, `pack` or `align` is not a power of two, or its size does not fit 32 bits.
    pub fn new(kind: RecordKind, members: Vec<Member>, pack: Option<u32>, align: Option<u32>) -> Self {
        assert!(!members.is_empty(), "C has no empty {}", kind.keyword());
        assert!(pack.into_iter().chain(align).all(u32::is_power_of_two), "an alignment must be a power of two");
        let mut record = Self { kind, members, pack, align, layouts: [Layout::default(); Dialect::ALL.len()] };
        record.layouts = Dialect::ALL.map(|dialect| record.lay_out(dialect, |_, _| {}));
        record
    }

    /// The same kind of record with other members.
    pub fn with_members(&self, members: Vec<Member>) -> Self {
        Self::new(self.kind, members, self.pack, self.align)
    }

    /// Struct or union.
    #[inline]
    pub fn kind(&self) -> RecordKind {
        self.kind
    }

    /// Its members, in order.
    #[inline]
    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// The `#pragma pack` in force.
    #[inline]
    pub fn pack(&self) -> Option<u32> {
        self.pack
    }

    /// The alignment that it asks for.
    #[inline]
    pub fn align(&self) -> Option<u32> {
        self.align
    }
}
