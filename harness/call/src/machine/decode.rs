//! Reads values out of bytes.

use callconv_abi::{Dialect, Leaf, Scalar, Shape};
use callconv_thunk::Address;
use extended::Extended;
use indexmap::IndexMap;

use super::foreign;
use crate::Value;
use crate::encode::{lanes, members, scalar_leaf, size_of};

/// The value that `bytes` start with. Of a union it reads the first of the largest members.
pub(super) fn decode(shape: &Shape, bytes: &[u8], dialect: Dialect) -> Value {
    let scalar = |scalar| number(scalar_leaf(scalar, 0, dialect), bytes);
    match shape {
        Shape::Number(vector) if vector.is_vector() => decode(&lanes(*vector), bytes, dialect),
        Shape::Number(kind) | Shape::Character(kind) => scalar(*kind),
        Shape::Pointer(_) => scalar(Scalar::Pointer),
        Shape::Array(element, _) => {
            let (bytes, unit) = (&bytes[..size_of(shape, dialect)], size_of(element, dialect).max(1));
            match **element {
                Shape::Character(_) => Value::Text(text(bytes, unit)),
                _ => Value::List(bytes.chunks(unit).map(|item| decode(element, item, dialect)).collect()),
            }
        }
        Shape::Record(record) => {
            let live = record.ty.as_record().and_then(|model| model.live_member(dialect));
            let mut fields = IndexMap::new();
            for member in members(record, 0, dialect).iter().filter(|it| live.is_none_or(|live| live == it.index)) {
                let whole = || decode(member.shape, &bytes[member.offset..], dialect);
                match (member.name, member.bitfield.map_or_else(whole, |leaf| number(leaf, bytes))) {
                    (None, Value::Record(anonymous)) => fields.extend(anonymous),
                    (name, value) => fields.extend(name.map(|name| (name.to_owned(), value))),
                }
            }
            Value::Record(fields)
        }
        Shape::Void | Shape::Function(_) | Shape::Opaque(_) => Value::None,
    }
}

/// What `address` points to; none if that has no known type or cannot be read.
pub(super) fn follow(pointee: &Shape, address: Address, dialect: Dialect) -> Option<Value> {
    let size = pointee.ty()?.size(dialect) as usize;
    match pointee {
        Shape::Character(_) => foreign::string(address, size).map(|bytes| Value::Text(text(&bytes, size))),
        _ => foreign::bytes(address, size).map(|bytes| decode(pointee, &bytes, dialect)),
    }
}

/// The UTF-8, UTF-16 or UTF-32 text before the first zero.
pub(super) fn text(bytes: &[u8], unit: usize) -> String {
    if unit == 1 {
        return String::from_utf8_lossy(bytes.split(|byte| *byte == 0).next().unwrap_or_default()).into_owned();
    }
    if unit == 4 {
        let codes = bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).take_while(|code| *code != 0);
        return codes.map(|code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)).collect();
    }
    let units = bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair));
    String::from_utf16_lossy(&units.take_while(|unit| *unit != 0).collect::<Vec<_>>())
}

fn number(leaf: Leaf, bytes: &[u8]) -> Value {
    let bits = leaf.read(bytes);
    match leaf.size {
        _ if leaf.scalar.is_integer() => {
            leaf.integer(bits).try_into().map_or(Value::Large(bits as u64), Value::Integer)
        }
        // By way of its shortest decimal, so that 0.1f shows as 0.1.
        4 => f32::from_bits(bits as u32).to_string().parse().unwrap_or(f64::NAN).into(),
        8 => f64::from_bits(bits as u64).into(),
        _ => Extended::from_le_bytes(std::array::from_fn(|index| bits.to_le_bytes()[index])).to_f64().into(),
    }
}
