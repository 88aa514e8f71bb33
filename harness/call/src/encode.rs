//! Turns arguments into bytes. A value that does not fit its type is refused.

use std::sync::Arc;

use callconv_abi::{Dialect, Leaf, RecordKind, RecordShape, Scalar, Shape, Type, parse_in};
use extended::Extended;

use crate::literal::{Literal, integer};

/// The most bytes in all the buffers of a call.
const MAX_BUFFER_BYTES: usize = 16 << 20;
/// The most buffers in a call. Each takes 64 KiB of address space.
const MAX_BUFFERS: usize = 4096;

type Result<T> = std::result::Result<T, String>;

/// The bytes of an argument, or of something that it points to.
#[derive(Debug)]
pub(crate) struct Block {
    /// The way to it from the argument, such as `.Buffer`.
    pub path: String,
    pub shape: Shape,
    pub bytes: Vec<u8>,
    /// The offsets that are to hold the addresses of other blocks.
    pub pointers: Vec<(usize, Block)>,
}

/// The size of a value. What has no known type is counted in bytes.
pub(crate) fn size_of(shape: &Shape, dialect: Dialect) -> usize {
    match shape {
        Shape::Array(element, count) => size_of(element, dialect).saturating_mul(*count as usize),
        _ => shape.ty().map_or(1, |ty| ty.size(dialect) as usize),
    }
}

/// The one field of a scalar at `offset`.
pub(crate) fn scalar_leaf(scalar: Scalar, offset: usize, dialect: Dialect) -> Leaf {
    let mut only = None;
    Type::from(scalar).for_each_leaf(dialect, |leaf| only = Some(Leaf { offset: offset as u32, ..leaf }));
    only.expect("a scalar is a field")
}

/// A member of a record, where it lies.
pub(crate) struct Placed<'a> {
    /// Its index among the members.
    pub index: usize,
    pub name: Option<&'a str>,
    pub shape: &'a Shape,
    pub offset: usize,
    pub bitfield: Option<Leaf>,
}

/// The members that hold values, for a record at `base`.
pub(crate) fn members(record: &RecordShape, base: usize, dialect: Dialect) -> Vec<Placed<'_>> {
    let Some(model) = record.ty.as_record() else { return Vec::new() };
    let (mut placed, mut unit) = (Vec::new(), (usize::MAX, 0));
    for (index, (field, offset)) in record.fields.iter().zip(model.offsets(dialect)).enumerate() {
        let (offset, member) = (base + offset as usize, &model.members()[index]);
        let bitfield = match (member.extent.width(), member.ty.as_scalar()) {
            (Some(width), Some(scalar)) => {
                // Bitfields that share a storage unit fill it from its lowest bit.
                let lowest = if unit.0 == offset && model.kind() == RecordKind::Struct { unit.1 } else { 0 };
                unit = (offset, lowest + width);
                Some(Leaf { bits: Some((lowest, width)), ..scalar_leaf(scalar, offset, dialect) })
            }
            _ => None,
        };
        if bitfield.is_none_or(|leaf| field.name.is_some() && leaf.width() > 0) {
            placed.push(Placed { index, name: field.name.as_deref(), shape: &field.shape, offset, bitfield });
        }
    }
    placed
}

/// A vector, as it is written and shown.
pub(crate) fn lanes(vector: Scalar) -> Shape {
    let (lane, count) = match vector {
        Scalar::M128d => (Scalar::Double, 2),
        Scalar::M128i => (Scalar::I32, 4),
        Scalar::M64 => (Scalar::I32, 2),
        _ => (Scalar::Float, 4),
    };
    Shape::Array(Arc::new(Shape::Number(lane)), count)
}

/// Encodes the arguments of one call.
pub(crate) struct Encoder {
    dialect: Dialect,
    bytes: usize,
    blocks: usize,
}

impl Encoder {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, bytes: 0, blocks: 0 }
    }

    pub fn argument(&mut self, shape: &Shape, literal: &Literal) -> Result<Block> {
        self.block(shape.clone(), Some(literal), "")
    }

    fn block(&mut self, shape: Shape, initial: Option<&Literal>, path: &str) -> Result<Block> {
        let size = size_of(&shape, self.dialect);
        (self.bytes, self.blocks) = (self.bytes.saturating_add(size), self.blocks + 1);
        if self.bytes > MAX_BUFFER_BYTES || self.blocks > MAX_BUFFERS {
            return Err(format!("the call is over the limit of {MAX_BUFFERS} buffers or 16 MiB in all"));
        }
        let mut block =
            Block { path: path.to_owned(), shape: shape.clone(), bytes: vec![0; size], pointers: Vec::new() };
        if let Some(literal) = initial {
            self.write(&mut block, 0, &shape, literal, path)?;
        }
        Ok(block)
    }

    fn write(&mut self, block: &mut Block, offset: usize, shape: &Shape, literal: &Literal, path: &str) -> Result<()> {
        let leaf = |scalar| scalar_leaf(scalar, offset, self.dialect);
        match (shape, literal) {
            (Shape::Number(vector), _) if vector.is_vector() => {
                self.write(block, offset, &lanes(*vector), literal, path)
            }
            (Shape::Number(scalar) | Shape::Character(scalar), _) => write_number(block, leaf(*scalar), literal),
            (Shape::Pointer(_), Literal::Word(word)) if word.eq_ignore_ascii_case("null") => Ok(()),
            (Shape::Pointer(_), Literal::Word(word)) => match integer(word) {
                // Handles such as INVALID_HANDLE_VALUE are written as negative numbers.
                Some(..0) => write_number(block, leaf(Scalar::I32), literal),
                Some(_) => write_number(block, leaf(Scalar::Pointer), literal),
                None => Err(format!("`{word}` is not a pointer: write null, an address, \"text\", &VALUE or out:N")),
            },
            (Shape::Pointer(pointee), _) => {
                let target = self.buffer(pointee, literal, path)?;
                block.pointers.push((offset, target));
                Ok(())
            }
            (Shape::Array(element, count), _) => self.write_array(block, offset, (element, *count), literal, path),
            (Shape::Record(record), Literal::List(items)) => self.write_record(block, offset, record, items, path),
            (Shape::Record(_), _) => Err("a struct or union is written in braces, as in {1, 2} or {y = 2}".to_owned()),
            _ => Err("the type that it points to is not known: write hex:BYTES or out:N".to_owned()),
        }
    }

    /// The memory that a pointer is to point to.
    fn buffer(&mut self, pointee: &Shape, literal: &Literal, path: &str) -> Result<Block> {
        let (count, initial) = match literal {
            Literal::Buffer { count, initial } => (*count, initial.as_deref()),
            other => (None, Some(other)),
        };
        let is_typed = pointee.ty().is_some() || matches!(pointee, Shape::Array(..));
        let element = match (pointee, initial) {
            (Shape::Function(_), _) => return Err("a function pointer can only be null or an address".to_owned()),
            (Shape::Number(byte @ (Scalar::I8 | Scalar::U8)), Some(Literal::Text { .. })) => Shape::Character(*byte),
            (Shape::Number(Scalar::U16), Some(Literal::Text { .. })) => Shape::Character(Scalar::U16),
            _ if is_typed => pointee.clone(),
            (_, Some(Literal::Text { wide: true, .. })) => {
                parse_in(self.dialect, "wchar_t f()").map_err(|error| error.to_string())?.result.shape
            }
            (_, Some(Literal::Text { .. })) => Shape::Character(Scalar::I8),
            _ => Shape::Number(Scalar::U8),
        };
        let unit = size_of(&element, self.dialect).max(1);
        let is_aggregate = matches!(element, Shape::Record(_) | Shape::Array(..))
            || matches!(element, Shape::Number(vector) if vector.is_vector());
        let needed = match initial {
            Some(Literal::Text { text, .. }) if matches!(element, Shape::Character(_)) => {
                Some(text_bytes(text, unit).len() / unit + 1)
            }
            Some(Literal::Bytes(bytes)) => Some(bytes.len().div_ceil(unit)),
            Some(Literal::List(items)) if !is_aggregate => Some(items.len()),
            _ => None,
        };
        let shape = match (count, needed) {
            (Some(count), Some(needed)) if needed > count as usize => {
                return Err(format!("the value needs {needed} elements, and the buffer has {count}"));
            }
            (Some(count), _) => Shape::Array(Arc::new(element), count),
            (None, Some(needed)) => Shape::Array(Arc::new(element), needed.try_into().unwrap_or(u32::MAX)),
            (None, None) if is_typed => element,
            (None, None) => return Err("the size that it points to is not known: write out:N or hex:BYTES".to_owned()),
        };
        self.block(shape, initial, path)
    }

    fn write_array(
        &mut self,
        block: &mut Block,
        offset: usize,
        (element, count): (&Shape, u32),
        literal: &Literal,
        path: &str,
    ) -> Result<()> {
        let unit = size_of(element, self.dialect);
        let bytes = match (literal, element) {
            (Literal::List(items), _) if items.len() > count as usize => {
                return Err(format!("{} values do not fit an array of {count}", items.len()));
            }
            (Literal::List(items), _) if items.iter().all(|(name, _)| name.is_none()) => {
                return items.iter().enumerate().try_for_each(|(index, (_, item))| {
                    self.write(block, offset + index * unit, element, item, &format!("{path}[{index}]"))
                });
            }
            (Literal::Text { wide: true, .. }, Shape::Character(_)) if unit == 1 => {
                return Err("it is a narrow string, so it takes no L".to_owned());
            }
            (Literal::Text { text, .. }, Shape::Character(_)) => text_bytes(text, unit),
            (Literal::Bytes(bytes), _) => bytes.clone(),
            _ => {
                return Err(
                    "an array is written as [1, 2] or hex:BYTES, or as \"text\" if it has characters".to_owned()
                );
            }
        };
        let room = unit * count as usize;
        if bytes.len() > room {
            return Err(format!("{} bytes do not fit an array of {room} bytes", bytes.len()));
        }
        block.bytes[offset..][..bytes.len()].copy_from_slice(&bytes);
        Ok(())
    }

    fn write_record(
        &mut self,
        block: &mut Block,
        offset: usize,
        record: &RecordShape,
        items: &[(Option<String>, Literal)],
        path: &str,
    ) -> Result<()> {
        if record.ty.as_record().is_some_and(|model| model.kind() == RecordKind::Union) && items.len() > 1 {
            return Err("a union takes one value".to_owned());
        }
        let members = members(record, offset, self.dialect);
        let mut next = 0;
        for (name, item) in items {
            if let Some(name) = name {
                let found = members.iter().position(|member| member.name == Some(name));
                let names = || members.iter().filter_map(|member| member.name).collect::<Vec<_>>().join(", ");
                next = found.ok_or_else(|| format!("there is no member `{name}`, only {}", names()))?;
            }
            let member = members.get(next).ok_or_else(|| format!("there are only {} members", members.len()))?;
            let step = member.name.map_or_else(String::new, |name| format!(".{name}"));
            match member.bitfield {
                Some(leaf) => write_number(block, leaf, item),
                None => self.write(block, member.offset, member.shape, item, &format!("{path}{step}")),
            }
            .map_err(|problem| format!("in {}, {problem}", member.name.unwrap_or("an anonymous member")))?;
            next += 1;
        }
        Ok(())
    }
}

/// UTF-8, UTF-16 or UTF-32, with no terminator.
fn text_bytes(text: &str, unit: usize) -> Vec<u8> {
    match unit {
        1 => text.into(),
        2 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        _ => text.chars().flat_map(|letter| u32::from(letter).to_le_bytes()).collect(),
    }
}

fn write_number(block: &mut Block, leaf: Leaf, literal: &Literal) -> Result<()> {
    let Literal::Word(word) = literal else { return Err("it must be a number".to_owned()) };
    let bits = if leaf.scalar.is_integer() { integer_bits(leaf, word)? } else { float_bits(leaf, word)? };
    leaf.write(&mut block.bytes, bits);
    Ok(())
}

fn integer_bits(leaf: Leaf, word: &str) -> Result<u128> {
    let truth = ["false", "true"].iter().position(|name| word.eq_ignore_ascii_case(name));
    let value =
        integer(word).or(truth.map(|truth| truth as i128)).ok_or_else(|| format!("`{word}` is not an integer"))?;
    let span = 1 << if leaf.scalar == Scalar::Bool { 1 } else { leaf.width() };
    let least = if leaf.scalar.is_signed() { -span / 2 } else { 0 };
    if (least..least + span).contains(&value) {
        return Ok(value as u128);
    }
    let problem = format!("{word} does not fit: the range is {least} to {}", least + span - 1);
    let has_same_bits = leaf.scalar != Scalar::Bool && (-span / 2..span).contains(&value);
    let twin = value.wrapping_sub(least).rem_euclid(span) + least;
    Err(if has_same_bits { format!("{problem}, in which those bits are {twin}") } else { problem })
}

fn float_bits(leaf: Leaf, word: &str) -> Result<u128> {
    let double: f64 = word.parse().map_err(|_| format!("`{word}` is not a number"))?;
    // Parsed afresh, since rounding twice can miss the nearest float.
    let single: f32 = word.parse().unwrap_or_default();
    let stored = if leaf.size == 4 { single.into() } else { double };
    let is_finite_and_not_zero =
        word.split(['e', 'E']).next().is_some_and(|m| m.contains(|c| ('1'..='9').contains(&c)));
    if is_finite_and_not_zero && (stored == 0.0 || stored.is_infinite()) {
        return Err(format!("{word} does not fit: it would become {stored}"));
    }
    Ok(match leaf.size {
        4 => single.to_bits().into(),
        8 => double.to_bits().into(),
        _ => Extended::from(double).to_be_bytes().iter().fold(0, |bits, byte| bits << 8 | u128::from(*byte)),
    })
}
