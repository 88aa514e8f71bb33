//! The scalar fields of a value, and where each lies in its memory.

use crate::types::Position;
use crate::{Dialect, Extent, Member, Scalar, Type};

/// One step from a value down to one of its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The member with this index.
    Member(usize),
    /// The array element with this index.
    Element(u32),
    /// The real part of a complex number.
    Real,
    /// Its imaginary part.
    Imaginary,
}

/// A scalar field of a value. Bytes outside every leaf are padding, and mean nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    /// Its type.
    pub scalar: Scalar,
    /// Its offset in the value.
    pub offset: u32,
    /// How many bytes hold it: its size, but 10 for an 80-bit `long double`. A bitfield may have more or fewer.
    pub size: u32,
    /// For a bitfield, its lowest bit and its width within those bytes.
    pub bits: Option<(u32, u32)>,
}

impl Leaf {
    fn range(&self) -> std::ops::Range<usize> {
        self.offset as usize..(self.offset + self.size) as usize
    }

    /// This field's bits, out of the memory image of the whole value.
    #[inline]
    pub fn read(&self, image: &[u8]) -> u128 {
        let mut bytes = [0; 16];
        bytes[..self.size as usize].copy_from_slice(&image[self.range()]);
        let unit = u128::from_le_bytes(bytes);
        self.bits.map_or(unit, |(lowest, width)| unit >> lowest & ((1 << width) - 1))
    }

    /// Stores the low bits of `value` in this field, and leaves the rest of `image` alone.
    #[inline]
    pub fn write(&self, image: &mut [u8], value: u128) {
        let unit = self.bits.map_or(value, |(lowest, width)| {
            let mask = ((1 << width) - 1) << lowest;
            Self { bits: None, ..*self }.read(image) & !mask | value << lowest & mask
        });
        image[self.range()].copy_from_slice(&unit.to_le_bytes()[..self.size as usize]);
    }

    /// How many bits it has.
    #[inline]
    pub fn width(&self) -> u32 {
        self.bits.map_or(self.size * 8, |(_, width)| width)
    }

    /// The number that the bits of an integer field stand for.
    pub fn integer(&self, bits: u128) -> i128 {
        let unused = 128 - self.width();
        if self.scalar.is_signed() { (bits << unused) as i128 >> unused } else { bits as i128 }
    }
}

impl Type {
    /// Visits each scalar field in order. Of a union it visits only the [live member](crate::Record::live_member).
    #[inline]
    pub fn for_each_leaf(&self, dialect: Dialect, mut visit: impl FnMut(Leaf)) {
        self.walk(dialect, 0, &mut (), &mut |leaf, _| visit(leaf));
    }

    /// Like [`Self::for_each_leaf`], with the way to each field.
    pub fn for_each_path(&self, dialect: Dialect, mut visit: impl FnMut(Leaf, &[Step])) {
        self.walk(dialect, 0, &mut Vec::new(), &mut |leaf, path| visit(leaf, path));
    }

    fn walk<T: Trail>(&self, dialect: Dialect, base: u32, trail: &mut T, visit: &mut impl FnMut(Leaf, &T)) {
        let record = match self {
            Self::Scalar(scalar) => return visit(leaf(*scalar, dialect, base, None), trail),
            Self::Record(record) => record,
        };
        let live = record.live_member(dialect);
        record.lay_out(dialect, |index, Position { offset, lowest_bit }| {
            if live.is_some_and(|live| live != index) {
                return;
            }
            let Member { ty, extent } = &record.members()[index];
            if index == 0 && record.base().is_some() {
                return ty.walk(dialect, base + offset, trail, visit);
            }
            trail.enter(|| match (record.is_complex(), index) {
                (true, 0) => Step::Real,
                (true, _) => Step::Imaginary,
                (false, _) => Step::Member(record.name_number(index)),
            });
            match (*extent, ty) {
                (Extent::Bits(0) | Extent::UnnamedBits(_) | Extent::Flexible, _) => {}
                (Extent::Bits(width), Self::Scalar(scalar)) => {
                    let unit = leaf(*scalar, dialect, base + offset, Some((lowest_bit, width)));
                    let size = unit.size.max((lowest_bit + width).div_ceil(8)).min(self.size(dialect) - offset);
                    visit(Leaf { size, ..unit }, trail);
                }
                (Extent::Array(count), _) => (0..count).for_each(|element| {
                    trail.enter(|| Step::Element(element));
                    ty.walk(dialect, base + offset + element * ty.size(dialect), trail, visit);
                    trail.leave();
                }),
                _ => ty.walk(dialect, base + offset, trail, visit),
            }
            trail.leave();
        });
    }
}

#[inline]
fn leaf(scalar: Scalar, dialect: Dialect, offset: u32, bits: Option<(u32, u32)>) -> Leaf {
    let size = scalar.size(dialect);
    Leaf { scalar, offset, size: if size == 12 { 10 } else { size }, bits }
}

/// Lets a walk that needs no paths pay nothing for them.
trait Trail {
    fn enter(&mut self, _step: impl FnOnce() -> Step) {}
    fn leave(&mut self) {}
}

impl Trail for () {}

impl Trail for Vec<Step> {
    fn enter(&mut self, step: impl FnOnce() -> Step) {
        self.push(step());
    }

    fn leave(&mut self) {
        self.pop();
    }
}
