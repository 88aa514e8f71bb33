//! Values, held as their memory images.

use callconv_abi::{Dialect, Leaf, Scalar, Step, Type};

use crate::Dice;

/// Fills the padding of plain values.
const PLAIN_PADDING: u8 = 0x5C;

/// The special integers but the four that depend on the field's width. The catalogue refers to special values by
/// number, so these lists may only grow at their ends.
#[rustfmt::skip]
const SPECIAL_INTEGERS: [i64; 20] = [
    0, 1, -1, 0x7F, 0x80, -0x80, 0xFF, 0x100, 0x7FFF, 0x8000, -0x8000, 0xFFFF, 0x1_0000, 0x7FFF_FFFF, 0x8000_0000,
    -0x8000_0000, 0xFFFF_FFFF, 1 << 32, (1 << 53) + 1, -(1 << 53) - 1,
];

/// How many special values a field has. Those of a floating-point field repeat.
pub(crate) const SPECIALS: usize = SPECIAL_INTEGERS.len() + 4;

/// A random value that favours the edges of each field's range. It holds no signalling NaN, which x87 would change.
pub fn random(ty: &Type, dialect: Dialect, dice: &mut Dice) -> Vec<u8> {
    build(ty, dialect, dice.bits() as u8, |leaf| match dice.one_in(4) {
        true => special_field(leaf, dice.below(SPECIALS as u32) as usize),
        false => ordinary_field(leaf, dice.bits()),
    })
}

/// A value whose every field is what `field` gives for it. Any 128-bit vector counts as four floats.
pub(crate) fn build(ty: &Type, dialect: Dialect, padding: u8, mut field: impl FnMut(&Leaf) -> u128) -> Vec<u8> {
    let mut image = vec![padding; ty.size(dialect) as usize];
    ty.for_each_leaf(dialect, |leaf| {
        let bits = match leaf.scalar {
            vector if vector.is_m128() => {
                (0..4).fold(0, |lanes, _| lanes << 32 | field(&Leaf { scalar: Scalar::Float, size: 4, ..leaf }))
            }
            _ => field(&leaf),
        };
        leaf.write(&mut image, bits);
    });
    image
}

/// The field that random `bits` stand for. If it is floating-point, it is a normal number.
pub(crate) fn ordinary_field(leaf: &Leaf, bits: u64) -> u128 {
    match leaf.scalar {
        Scalar::Bool => (bits & 1).into(),
        scalar if scalar.is_integer() => bits.into(),
        _ => {
            let format = FloatFormat::of(leaf);
            format.compose(bits >> 63, 1 + (bits >> 47 & 0xFFFF) % (format.top() - 1), bits & format.full())
        }
    }
}

/// The special value with this number, which is below [`SPECIALS`]. Each floating-point one comes with both signs.
pub(crate) fn special_field(leaf: &Leaf, number: usize) -> u128 {
    if leaf.scalar == Scalar::Bool {
        return number as u128 & 1;
    }
    if leaf.scalar.is_integer() {
        let least = 1_u64 << (leaf.width() - 1);
        let by_width = [least, least - 1, least + 1, u64::MAX - 1];
        return by_width.get(number).copied().unwrap_or_else(|| SPECIAL_INTEGERS[number - 4] as u64).into();
    }
    let format = FloatFormat::of(leaf);
    let (top, full) = (format.top(), format.full());
    let (zero, one, infinity, quiet_nan) = ((0, 0), (top / 2, 0), (top, 0), (top, full / 2 + 1));
    let (largest, least_normal, largest_denormal, least) = ((top - 1, full), (1, 0), (0, full), (0, 1));
    let magnitudes = [zero, one, infinity, quiet_nan, largest, least_normal, largest_denormal, least];
    let (exponent, fraction) = magnitudes[number / 2 % magnitudes.len()];
    format.compose(number as u64 % 2, exponent, fraction)
}

struct FloatFormat {
    exponent_bits: u32,
    fraction_bits: u32,
}

impl FloatFormat {
    fn of(leaf: &Leaf) -> Self {
        let (exponent_bits, fraction_bits) = match leaf.size {
            4 => (8, 23),
            8 => (11, 52),
            _ => (15, 63),
        };
        Self { exponent_bits, fraction_bits }
    }

    /// The exponent of infinity.
    fn top(&self) -> u64 {
        (1 << self.exponent_bits) - 1
    }

    /// The largest fraction.
    fn full(&self) -> u64 {
        (1 << self.fraction_bits) - 1
    }

    fn compose(&self, sign: u64, exponent: u64, fraction: u64) -> u128 {
        let (head, fraction) = (u128::from(sign << self.exponent_bits | exponent), u128::from(fraction));
        match self.fraction_bits {
            // The 80-bit format also stores the leading one.
            63 => head << 64 | u128::from(exponent != 0) << 63 | fraction,
            bits => head << bits | fraction,
        }
    }
}

/// A value that is easy to recognise wherever it turns up: no two positions or bytes are alike, and every
/// integer has its top bit set, so that a wrong extension shows.
pub fn plain(ty: &Type, dialect: Dialect, position: usize) -> Vec<u8> {
    let mut image = vec![PLAIN_PADDING; ty.size(dialect) as usize];
    ty.for_each_leaf(dialect, |leaf| {
        let number = (position + 1) as f64 + f64::from(leaf.offset) / 64.0 + 0.1;
        let byte = |index: usize| 0x80 | (0x21 + 0x10 * position + position / 8 + leaf.offset as usize + index) as u8;
        let bits = match (leaf.scalar, leaf.size) {
            (Scalar::Bool, _) => 1,
            (vector, _) if vector.is_m128() => {
                (0..4).fold(0, |all, lane| all << 32 | u128::from((number as f32 + lane as f32).to_bits()))
            }
            (Scalar::Float, _) => (number as f32).to_bits().into(),
            (Scalar::Double | Scalar::LongDouble, 8) => number.to_bits().into(),
            (Scalar::LongDouble, _) => {
                let bits = number.to_bits();
                u128::from((bits >> 52) + 16383 - 1023) << 64 | u128::from(1 << 63 | bits << 11)
            }
            _ => u128::from_le_bytes(std::array::from_fn(byte)),
        };
        leaf.write(&mut image, bits);
    });
    image
}

/// What a narrow integer or a `float` becomes when it is passed through `...`.
pub fn promote(from: Scalar, image: &[u8]) -> Vec<u8> {
    let leaf = Leaf { scalar: from, offset: 0, size: image.len() as u32, bits: None };
    let bits = leaf.read(image);
    if from == Scalar::Float {
        f64::from(f32::from_bits(bits as u32)).to_le_bytes().to_vec()
    } else {
        (leaf.integer(bits) as i32).to_le_bytes().to_vec()
    }
}

/// A field's bits as a number, if it is a `float` or a `double`.
pub fn as_float(leaf: &Leaf, bits: u128) -> Option<f64> {
    match (leaf.scalar.is_integer() || leaf.scalar.is_vector(), leaf.size) {
        (false, 4) => Some(f32::from_bits(bits as u32).into()),
        (false, 8) => Some(f64::from_bits(bits as u64)),
        _ => None,
    }
}

/// A field that differs between two images of one value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// The way to the field, such as `.b[1]`; empty for a scalar.
    pub path: String,
    /// Its value in the first image.
    pub expected: String,
    /// Its value in the second.
    pub observed: String,
}

fn field_differs(leaf: &Leaf, expected: &[u8], observed: &[u8]) -> bool {
    let fields = [leaf.read(expected), leaf.read(observed)];
    // A runtime may keep only one NaN.
    fields[0] != fields[1] && !fields.iter().all(|bits| as_float(leaf, *bits).is_some_and(f64::is_nan))
}

/// Whether two images hold the same value. Padding does not count.
#[inline]
pub fn same(ty: &Type, dialect: Dialect, expected: &[u8], observed: &[u8]) -> bool {
    let mut same = true;
    if expected != &observed[..expected.len()] {
        ty.for_each_leaf(dialect, |leaf| same &= !field_differs(&leaf, expected, observed));
    }
    same
}

/// The first field in which two images differ.
pub fn first_difference(ty: &Type, dialect: Dialect, expected: &[u8], observed: &[u8]) -> Option<Difference> {
    let mut first = None;
    ty.for_each_path(dialect, |leaf, path| {
        if first.is_none() && field_differs(&leaf, expected, observed) {
            let [expected, observed] = [expected, observed].map(|image| show_field(&leaf, leaf.read(image)));
            first = Some(Difference { path: Step::spell(path), expected, observed });
        }
    });
    first
}

/// One field for people to read.
pub fn show_field(leaf: &Leaf, bits: u128) -> String {
    match as_float(leaf, bits) {
        Some(number) if leaf.size == 4 => format!("{:?}", number as f32),
        Some(number) => format!("{number:?}"),
        None => format!("{bits:#0width$x}", width = 2 + leaf.width().div_ceil(4) as usize),
    }
}

/// A value for people to read: integers in hexadecimal, the fields of a record in braces.
pub fn show(ty: &Type, dialect: Dialect, image: &[u8]) -> String {
    let mut fields = Vec::new();
    ty.for_each_leaf(dialect, |leaf| fields.push(show_field(&leaf, leaf.read(image))));
    if ty.as_record().is_some() { format!("{{{}}}", fields.join(", ")) } else { fields.concat() }
}
