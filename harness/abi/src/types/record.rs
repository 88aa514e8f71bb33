//! Structs, unions, classes and complex numbers.

use std::hash::{Hash, Hasher};

use super::{Extent, Layout, Member};
use crate::Dialect;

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

/// What a record is besides its members.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Flavor {
    /// A struct or union that C can declare, if it can declare the members.
    Plain,
    /// A complex number, whose members are its real and imaginary parts.
    Complex,
    /// A C++ class that has one of these parts, or no members.
    Class(ClassParts),
}

/// The parts of a C++ class that bear on how it is passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct ClassParts {
    /// Its first member stands for a base class.
    pub base: bool,
    /// It has a constructor of its own, other than one that copies. A private member has the same effect.
    pub constructor: bool,
    /// It has a copy or move constructor of its own.
    pub copy_constructor: bool,
    /// It has a destructor of its own.
    pub destructor: bool,
}

/// A struct or union. It is immutable, because it remembers its layout.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Record {
    kind: RecordKind,
    flavor: Flavor,
    members: Vec<Member>,
    pack: Option<u32>,
    align: Option<u32>,
    pub(super) layouts: [Layout; Dialect::ALL.len()],
    /// See [`super::Type::is_unusual`].
    pub(super) is_unusual: bool,
}

/// Its layouts follow from the rest.
impl Hash for Record {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let attributes = [self.kind as u32, self.pack.unwrap_or(0), self.align.unwrap_or(0)];
        (attributes, &self.members).hash(state);
        if self.flavor != Flavor::Plain {
            self.flavor.hash(state);
        }
    }
}

impl Record {
    /// A record under `#pragma pack(pack)` and with `__declspec(align(align))`, where those are given.
    ///
    /// # Panics
    /// If it has no members, `pack` or `align` is not a power of two, or its size does not fit 32 bits.
    pub fn new(kind: RecordKind, members: Vec<Member>, pack: Option<u32>, align: Option<u32>) -> Self {
        assert!(!members.is_empty(), "C has no empty {}", kind.keyword());
        Self::of_flavor(Flavor::Plain, kind, members, pack, align)
    }

    /// The same, in any flavor. A class has a base only if its first member is one struct, and a class that C could
    /// declare is plain.
    ///
    /// # Panics
    /// If `pack` or `align` is not a power of two, or its size does not fit 32 bits.
    pub fn of_flavor(
        mut flavor: Flavor,
        kind: RecordKind,
        members: Vec<Member>,
        pack: Option<u32>,
        align: Option<u32>,
    ) -> Self {
        assert!(pack.into_iter().chain(align).all(u32::is_power_of_two), "an alignment must be a power of two");
        if let Flavor::Class(parts) = &mut flavor {
            let is_struct = |record: &Self| record.kind == RecordKind::Struct && record.flavor != Flavor::Complex;
            let first = members.first().filter(|first| first.extent == Extent::One && kind == RecordKind::Struct);
            parts.base &= first.and_then(|first| first.ty.as_record()).is_some_and(is_struct);
        }
        if matches!(flavor, Flavor::Plain) || flavor == Flavor::Class(ClassParts::default()) {
            flavor = if members.is_empty() { Flavor::Class(ClassParts::default()) } else { Flavor::Plain };
        }
        let layouts = [Layout::default(); Dialect::ALL.len()];
        let is_unusual = matches!(flavor, Flavor::Class(_))
            || members.iter().any(|member| member.ty.is_unusual() || !member.extent.has_value());
        let mut record = Self { kind, flavor, members, pack, align, layouts, is_unusual };
        let [first, others @ ..] = Dialect::ALL;
        record.layouts = [record.lay_out(first, |_, _| {}); Dialect::ALL.len()];
        for other in others {
            if !record.is_plainly_alike_in(first, other) {
                record.layouts[other as usize] = record.lay_out(other, |_, _| {});
            }
        }
        record
    }

    /// Whether no rule that dialects differ on has a part in its layout. Most records are like that.
    fn is_plainly_alike_in(&self, first: Dialect, second: Dialect) -> bool {
        let is_alike =
            |member: &Member| member.extent.width().is_none() && member.ty.layout(first) == member.ty.layout(second);
        self.pack.is_none() && !self.is_unusual && self.members.iter().all(is_alike)
    }

    /// The same kind of record with other members.
    pub fn with_members(&self, members: Vec<Member>) -> Self {
        Self::of_flavor(self.flavor, self.kind, members, self.pack, self.align)
    }

    /// What it is besides its members.
    #[inline]
    pub fn flavor(&self) -> Flavor {
        self.flavor
    }

    /// Whether it is a complex number.
    #[inline]
    pub fn is_complex(&self) -> bool {
        matches!(self.flavor, Flavor::Complex)
    }

    /// Its parts, if it is a class.
    #[inline]
    pub fn class_parts(&self) -> Option<ClassParts> {
        if let Flavor::Class(parts) = self.flavor { Some(parts) } else { None }
    }

    /// Its base class, which is also its first member.
    #[inline]
    pub fn base(&self) -> Option<&Self> {
        self.class_parts().filter(|parts| parts.base).and_then(|_| self.members[0].ty.as_record())
    }

    /// Whether it is a class with no members, of its own or inherited.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.members.is_empty() || self.members.len() == 1 && self.base().is_some_and(Self::is_empty)
    }

    /// The number that names member `index`. A class goes on counting from its base, which has no name itself.
    pub fn name_number(&self, index: usize) -> usize {
        self.base().map_or(index, |base| (base.name_number(base.members.len()) + index).saturating_sub(1))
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
