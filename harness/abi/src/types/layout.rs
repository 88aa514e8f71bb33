//! The sizes and alignments of types, and the offsets of their members.

use super::{ClassParts, Member, Record, RecordKind, Scalar, Type};
use crate::{Answer, Dialect, Rule, RuleSet};

const TOO_LARGE: &str = "a record's size must fit 32 bits";

/// A type's size and alignment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Layout {
    /// `sizeof`
    pub size: u32,
    /// `_Alignof`
    pub align: u32,
    /// The alignment that was asked for in so many words, here or in a member. In the msvc dialect it outranks
    /// `#pragma pack` and decides whether an argument goes by pointer.
    pub required_align: u32,
}

impl Scalar {
    /// Its `sizeof`.
    #[inline]
    pub fn size(self, dialect: Dialect) -> u32 {
        match self {
            Self::LongDouble if dialect.follows(Answer::LongDoubleAsDouble) => 8,
            _ => self.largest_size(),
        }
    }

    /// Its size in the dialects where that is largest. Only a `long double` has a smaller one.
    #[inline]
    pub fn largest_size(self) -> u32 {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::Pointer | Self::Enum | Self::Float => 4,
            Self::I64 | Self::U64 | Self::Double | Self::M64 => 8,
            Self::LongDouble => 12,
            Self::M128 | Self::M128i | Self::M128d => 16,
        }
    }

    #[inline]
    fn layout(self, dialect: Dialect) -> Layout {
        let size = self.size(dialect);
        let align = match size {
            8 if self != Self::M64 && dialect.follows(Answer::WideMemberAlignedTo4) => 4,
            12 => 4,
            _ => size,
        };
        Layout { size, align, required_align: if self.is_m128() { 16 } else { 1 } }
    }
}

impl Type {
    /// Its size and alignment.
    #[inline]
    pub fn layout(&self, dialect: Dialect) -> Layout {
        match self {
            Self::Scalar(scalar) => scalar.layout(dialect),
            Self::Record(record) => record.layouts[dialect as usize],
        }
    }

    /// Its `sizeof`.
    #[inline]
    pub fn size(&self, dialect: Dialect) -> u32 {
        match self {
            Self::Scalar(scalar) => scalar.size(dialect),
            Self::Record(record) => record.layouts[dialect as usize].size,
        }
    }

    /// Its size in the dialect where that is largest.
    pub fn largest_size(&self) -> u32 {
        Dialect::ALL.into_iter().map(|dialect| self.size(dialect)).fold(0, u32::max)
    }

    /// The rules that its layout depends on.
    pub fn layout_rules(&self, dialect: Dialect) -> RuleSet {
        let record = match self {
            Self::Scalar(Scalar::Enum) => return Rule::LayoutEnum.into(),
            Self::Scalar(Scalar::LongDouble) => return Rule::LayoutLongDouble.into(),
            Self::Scalar(_) => return RuleSet::empty(),
            Self::Record(record) => record,
        };
        let (is_union, mut rules, mut filled) = (record.kind() == RecordKind::Union, RuleSet::empty(), 0);
        for Member { ty, extent } in record.members() {
            let layout = ty.layout(dialect);
            rules |= ty.layout_rules(dialect);
            filled += u64::from(layout.size) * u64::from(extent.count());
            if extent.width().is_some() {
                rules |= if is_union { Rule::LayoutUnionBitfield } else { Rule::LayoutBitfields };
            }
            if !extent.has_value() {
                rules |= if extent.is_unnamed() { Rule::LayoutUnnamedBitfield } else { Rule::LayoutEmptyArray };
            }
            if record.pack().is_some_and(|pack| pack < layout.align) {
                rules |= if layout.required_align > 1 { Rule::LayoutPackedAlignment } else { Rule::LayoutPacking };
            }
        }
        if record.align().is_some() {
            rules |= Rule::LayoutAlignment;
        }
        if record.base().is_some() {
            rules |= Rule::LayoutBaseClass;
        }
        if is_union {
            rules |= Rule::LayoutUnion;
        } else if !record.is_empty() && filled < self.size(dialect).into() {
            rules |= Rule::LayoutPadding;
        }
        rules
    }
}

/// Where one member lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    /// For a bitfield, that of its storage unit; or of its first byte, where bitfields have no units.
    pub(crate) offset: u32,
    pub(crate) lowest_bit: u32,
}

impl Record {
    /// The member through which a union's value is written and read: the first of the largest. None for a struct.
    pub fn live_member(&self, dialect: Dialect) -> Option<usize> {
        let size = |index: &usize| self.members()[*index].ty.size(dialect) * self.members()[*index].extent.count();
        (self.kind() == RecordKind::Union).then(|| (0..self.members().len()).rev().max_by_key(size)).flatten()
    }

    /// The offset of each member. For a bitfield it is that of its storage unit, or in sysv that of its first byte.
    pub fn offsets(&self, dialect: Dialect) -> Vec<u32> {
        let mut offsets = Vec::with_capacity(self.members().len());
        self.lay_out(dialect, |_, position| offsets.push(position.offset));
        offsets
    }

    /// Tells `place` the index and the position of each member.
    pub(crate) fn lay_out(&self, dialect: Dialect, place: impl FnMut(usize, Position)) -> Layout {
        let filled = self.fill(dialect, place);
        let mut layout = Layout { size: round_up(filled.size.max(1), filled.align), ..filled };
        if self.pack().is_some() && dialect.follows(Answer::PackedRecordStaysAligned) {
            layout.align = self.alignment_that_its_offsets_allow(dialect);
        }
        layout
    }

    fn alignment_that_its_offsets_allow(&self, dialect: Dialect) -> u32 {
        let mut most = 1;
        self.fill(dialect, |index, Position { offset, .. }| {
            let own = self.members()[index].ty.layout(dialect).align;
            most = most.max(1 << (offset | own).trailing_zeros());
        });
        most
    }

    /// The bytes that member `index` keeps for itself. GCC lets go of the tail padding of any base but a C struct.
    #[inline]
    pub(crate) fn bytes_taken_by(&self, index: usize, dialect: Dialect) -> u32 {
        let Member { ty, extent } = &self.members()[index];
        let has_parts = |record: &Record| record.class_parts().is_some_and(|parts| parts != ClassParts::default());
        match self.base().filter(|_| index == 0) {
            Some(base) if base.is_empty() => 0,
            Some(base) if dialect.follows(Answer::TailPaddingReused) && ty.holds_record(has_parts) => {
                base.fill(dialect, ignore_position).size
            }
            _ => ty.size(dialect).checked_mul(extent.count()).expect(TOO_LARGE),
        }
    }

    /// Its layout without the padding at its end.
    fn fill(&self, dialect: Dialect, mut place: impl FnMut(usize, Position)) -> Layout {
        let (abi, asked) = (dialect.abi(), self.align().unwrap_or(1));
        let mut filling = Filling { whole: Layout { size: 0, align: asked, required_align: asked }, open: None };
        for (index, member) in self.members().iter().enumerate() {
            let mut layout = member.ty.layout(dialect);
            let natural_align = layout.align;
            // Once a record asks for any alignment, all that it has counts as asked for wherever it is a member.
            if member.ty.as_record().is_some_and(|record| record.align().is_some()) {
                layout.required_align = layout.align;
            }
            layout.align = self.pack().map_or(layout.align, |pack| layout.align.min(pack));
            if abi.follows(Answer::AlignmentWins) {
                layout.align = layout.align.max(layout.required_align);
            }
            layout.size = self.bytes_taken_by(index, dialect);
            let align_before = filling.whole.align;
            let position = match (self.kind(), member.extent.width()) {
                (RecordKind::Struct, Some(0)) if abi.follows(Answer::BitfieldsShareBytes) => {
                    filling.skip_to(natural_align)
                }
                (RecordKind::Struct, Some(width)) if abi.follows(Answer::BitfieldsShareBytes) => {
                    filling.add_to_the_last_byte(layout, width, self.pack().is_some())
                }
                (RecordKind::Struct, Some(width)) => filling.add_to_a_unit(layout, width),
                (RecordKind::Struct, None) => filling.append(layout),
                (RecordKind::Union, Some(0)) => filling.overlay(Layout { size: 0, align: 1, ..layout }),
                (RecordKind::Union, Some(_)) if abi.follows(Answer::UnionBitfieldUnaligned) => {
                    filling.overlay(Layout { align: 1, ..layout })
                }
                (RecordKind::Union, Some(width)) => filling.overlay(Layout { size: width.div_ceil(8), ..layout }),
                (RecordKind::Union, None) => filling.overlay(layout),
            };
            if member.extent.is_unnamed() && abi.follows(Answer::BitfieldsShareBytes) {
                filling.whole.align = align_before;
            }
            place(index, position);
        }
        filling.whole
    }
}

/// A closure here would make [`Record::fill`] generic over ever new types.
fn ignore_position(_: usize, _: Position) {}

/// A record whose members are being added.
struct Filling {
    whole: Layout,
    /// The size of the unit that the last member, a bitfield, left open at the end, and how many of its bits are taken.
    open: Option<(u32, u32)>,
}

impl Filling {
    #[inline]
    fn put(&mut self, offset: u32, member: Layout) -> Position {
        self.whole.size = self.whole.size.max(offset.checked_add(member.size).expect(TOO_LARGE));
        self.whole.align = self.whole.align.max(member.align);
        self.whole.required_align = self.whole.required_align.max(member.required_align);
        self.open = None;
        Position { offset, lowest_bit: 0 }
    }

    #[inline]
    fn overlay(&mut self, member: Layout) -> Position {
        self.put(0, member)
    }

    #[inline]
    fn append(&mut self, member: Layout) -> Position {
        self.put(round_up(self.whole.size, member.align), member)
    }

    /// Moves the end to a multiple of `align`, which the record itself need not have.
    fn skip_to(&mut self, align: u32) -> Position {
        self.put(round_up(self.whole.size, align), Layout { size: 0, align: 1, required_align: 1 })
    }

    /// Microsoft's way: a bitfield takes a whole unit of its type, unless one of that size is open and has room.
    fn add_to_a_unit(&mut self, unit: Layout, width: u32) -> Position {
        match (width, self.open) {
            (0, None) => self.skip_to(1),
            (0, Some(_)) => self.append(Layout { size: 0, ..unit }),
            (_, Some((size, taken))) if size == unit.size && taken + width <= 8 * size => {
                self.open = Some((size, taken + width));
                Position { offset: self.whole.size - size, lowest_bit: taken }
            }
            _ => {
                let position = self.append(unit);
                self.open = Some((unit.size, width));
                position
            }
        }
    }

    /// System V's way: a bitfield starts at the next free bit, unless it would then cross more boundaries of its type's
    /// alignment than a value of that type does. Under any packing it may cross them.
    fn add_to_the_last_byte(&mut self, unit: Layout, width: u32, is_packed: bool) -> Position {
        let (mut offset, mut lowest_bit) =
            self.open.map_or((self.whole.size, 0), |(_, taken)| (self.whole.size - 1, taken));
        if !is_packed && 8 * (offset % unit.align) + lowest_bit + width > 8 * unit.size {
            (offset, lowest_bit) = (round_up(self.whole.size, unit.align), 0);
        }
        let end = lowest_bit + width;
        self.put(offset, Layout { size: end.div_ceil(8), ..unit });
        self.open = (!end.is_multiple_of(8)).then_some((1, end % 8));
        Position { offset, lowest_bit }
    }
}

/// `next_multiple_of` for a power of two, without its division.
#[inline]
pub(crate) fn round_up(value: u32, align: u32) -> u32 {
    (value + align - 1) & !(align - 1)
}
