//! Types as the source has them, with what the model leaves out: names, text and the targets of pointers.

use std::sync::Arc;

use super::attributes::AbiAttributes;
use super::{Parameter, ParseError, Position};
use crate::{Convention, Scalar, Type};

/// A C type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    /// `void`
    Void,
    /// A number, `bool`, enumeration or vector.
    Number(Scalar),
    /// Plain `char` or `wchar_t`, which strings are made of.
    Character(Scalar),
    /// A pointer or reference to this.
    Pointer(Arc<Shape>),
    /// This many of that. The count is 0 where none is written.
    Array(Arc<Shape>, u32),
    /// A struct, union, class or complex number.
    Record(Arc<RecordShape>),
    /// A function.
    Function(Arc<FunctionShape>),
    /// A type that can only be pointed to: it is unknown, or the model cannot place it.
    Opaque(Arc<Opaque>),
}

/// A struct or union.
#[derive(Debug, PartialEq, Eq)]
pub struct RecordShape {
    /// The record in the model.
    pub ty: Type,
    /// One field for each of the model's members.
    pub fields: Vec<Field>,
    pub(super) depth: u32,
    pub(super) nested_members: u32,
}

/// A member of a struct or union.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its name, unless it is anonymous.
    pub name: Option<String>,
    /// Its type.
    pub shape: Shape,
}

/// A function's type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionShape {
    pub(super) convention: Option<Convention>,
    /// Why it cannot be placed. That is an error only if it is the function asked about.
    pub(super) refusal: Option<ParseError>,
    pub(super) result: Parameter,
    pub(super) parameters: Arc<[Parameter]>,
    pub(super) fixed: Option<usize>,
    pub(super) abi: AbiAttributes,
    pub(super) depth: u32,
}

/// A type with no known layout.
#[derive(Debug, PartialEq, Eq)]
pub struct Opaque {
    /// Why it has none.
    pub reason: String,
    /// The tag under which a definition may yet come.
    pub(super) tag: Option<String>,
}

impl Shape {
    /// Its type in the model, if it can be passed by value.
    pub fn ty(&self) -> Option<Type> {
        match self {
            Self::Number(scalar) | Self::Character(scalar) => Some((*scalar).into()),
            Self::Pointer(_) => Some(Scalar::Pointer.into()),
            Self::Record(record) => Some(record.ty.clone()),
            Self::Void | Self::Array(..) | Self::Function(_) | Self::Opaque(_) => None,
        }
    }

    /// What it points to, if it is a pointer.
    pub fn pointee(&self) -> Option<&Self> {
        match self {
            Self::Pointer(pointee) => Some(pointee),
            _ => None,
        }
    }

    pub(super) fn pointer(self) -> Self {
        Self::Pointer(Arc::new(self))
    }

    pub(super) fn complex(part: Scalar) -> Self {
        let fields = ["real", "imag"].map(|name| Field { name: Some(name.into()), shape: Self::Number(part) }).into();
        Self::Record(Arc::new(RecordShape { ty: Type::complex(part), fields, depth: 1, nested_members: 2 }))
    }

    /// What `vector_size(bytes)` makes of it.
    pub(super) fn vector(&self, bytes: u32) -> Self {
        let lane = self.ty().and_then(|ty| ty.as_scalar()).filter(|_| self.pointee().is_none());
        match (lane, bytes) {
            (Some(Scalar::Float), 16) => Self::Number(Scalar::M128),
            (Some(Scalar::Double), 16) => Self::Number(Scalar::M128d),
            (Some(lane), 16) if lane.is_integer() => Self::Number(Scalar::M128i),
            (Some(lane), 8) if lane.is_integer() => Self::Number(Scalar::M64),
            _ => Self::refused("the model can place only vectors like __m64, __m128, __m128i and __m128d"),
        }
    }

    pub(super) fn refused(reason: impl Into<String>) -> Self {
        Self::Opaque(Arc::new(Opaque { reason: reason.into(), tag: None }))
    }

    pub(super) fn undefined(tag: &str) -> Self {
        let reason = format!("the type `{tag}` is not known: define it before the function");
        Self::Opaque(Arc::new(Opaque { reason, tag: Some(tag.to_owned()) }))
    }

    pub(super) fn depth(&self) -> u32 {
        match self {
            Self::Pointer(inner) | Self::Array(inner, _) => inner.depth() + 1,
            Self::Record(record) => record.depth,
            Self::Function(function) => function.depth,
            Self::Void | Self::Number(_) | Self::Character(_) | Self::Opaque(_) => 0,
        }
    }

    /// Like [`Self::ty`], with the reason where there is none.
    pub(super) fn by_value(&self, at: Position) -> Result<Type, ParseError> {
        self.ty().ok_or_else(|| {
            at.error(match self {
                Self::Opaque(opaque) => &opaque.reason,
                Self::Void => "`void` has no values: did you mean `void *`?",
                _ => "an array or a function cannot be a value here: use a pointer",
            })
        })
    }
}
