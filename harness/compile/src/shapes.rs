//! What a compiler may be unable to express.

use std::fmt;

use callconv_abi::{Convention, Scalar, Signature, Type};
use callconv_cases::Feature;
use serde::Deserialize;

/// Signatures that a compiler may refuse, though it has each of their features.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    /// thiscall for a function that is no method.
    FreeThiscall,
    /// A packed struct that holds an over-aligned one.
    PackedOverAligned,
    /// A struct that holds a vector.
    VectorMember,
}

impl Shape {
    pub(crate) fn is_in(self, signature: &Signature) -> bool {
        let packs_aligned = |ty: &Type| {
            ty.as_record().is_some_and(|record| record.pack().is_some()) && ty.holds_record(|it| it.align().is_some())
        };
        match self {
            Self::FreeThiscall => signature.convention == Convention::Thiscall && !signature.method,
            Self::PackedOverAligned => signature.types().any(|ty| ty.contains(&packs_aligned)),
            Self::VectorMember => {
                signature.types().any(|ty| ty.as_record().is_some() && ty.holds_any(Scalar::is_vector))
            }
        }
    }
}

/// Something that a compiler does not have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lack {
    /// A convention or a kind of type.
    Feature(Feature),
    /// One way of combining them.
    Shape(Shape),
}

impl Lack {
    pub(crate) fn is_in(self, signature: &Signature) -> bool {
        match self {
            Self::Feature(feature) => Feature::of_signature(signature).contains(feature),
            Self::Shape(shape) => shape.is_in(signature),
        }
    }
}

impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Feature(feature) => feature.fmt(f),
            Self::Shape(Shape::FreeThiscall) => f.write_str("thiscall for a function that is no method"),
            Self::Shape(Shape::PackedOverAligned) => f.write_str("packing around an over-aligned struct"),
            Self::Shape(Shape::VectorMember) => f.write_str("vectors in a struct"),
        }
    }
}
