//! A function's type.

use crate::{Convention, Scalar, Type};

/// Everything about a call that decides where its values go.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Signature {
    /// The convention as declared. See [`Self::effective_convention`].
    pub convention: Convention,
    /// The result's type; none for `void`.
    pub result: Option<Type>,
    /// The arguments of this call: `this` first for a method, and those passed through `...` last, unpromoted.
    pub arguments: Vec<Type>,
    /// For a variadic function, how many of `arguments` come before the `...`.
    pub fixed: Option<usize>,
    /// Whether it is a C++ member function or COM method.
    pub method: bool,
}

impl Signature {
    /// A free function with a fixed argument list.
    pub fn new(
        convention: Convention,
        result: impl Into<Option<Type>>,
        arguments: impl IntoIterator<Item = impl Into<Type>>,
    ) -> Self {
        let arguments = arguments.into_iter().map(Into::into).collect();
        Self { convention, result: result.into(), arguments, fixed: None, method: false }
    }

    /// Makes it variadic, with the `...` after the first `fixed` arguments.
    #[must_use]
    pub fn variadic(self, fixed: usize) -> Self {
        Self { fixed: Some(fixed), ..self }
    }

    /// Makes it a method, whose first argument is `this`.
    #[must_use]
    pub fn as_method(self) -> Self {
        Self { method: true, ..self }
    }

    /// The same function in another convention.
    #[must_use]
    pub fn with_convention(&self, convention: Convention) -> Self {
        Self { convention, ..self.clone() }
    }

    /// The convention that compilers use: a variadic function is cdecl however it is declared.
    #[inline]
    pub fn effective_convention(&self) -> Convention {
        if self.fixed.is_some() { Convention::Cdecl } else { self.convention }
    }

    /// Whether argument `index` is passed through `...`.
    #[inline]
    pub fn is_variadic_argument(&self, index: usize) -> bool {
        self.fixed.is_some_and(|fixed| index >= fixed)
    }

    /// What argument `index` is promoted to on its way through `...`, if that differs from its type.
    #[inline]
    pub fn promotion(&self, index: usize) -> Option<Scalar> {
        let scalar = self.arguments[index].as_scalar().filter(|_| self.is_variadic_argument(index))?;
        Some(scalar.promoted()).filter(|promoted| *promoted != scalar)
    }

    /// The type that the callee receives as argument `index`.
    pub fn passed_type(&self, index: usize) -> Type {
        self.promotion(index).map_or_else(|| self.arguments[index].clone(), Type::Scalar)
    }

    /// The arguments' types and then the result's.
    pub fn types(&self) -> impl Iterator<Item = &Type> {
        self.arguments.iter().chain(&self.result)
    }

    /// The name that argument `index` has in [`Self::prototype`].
    pub fn argument_name(&self, index: usize) -> String {
        match index.checked_sub(usize::from(self.method)) {
            None => "this".to_owned(),
            Some(position) => member_name(position),
        }
    }
}

/// The name of the member or argument at `index`: `a` to `z`, then `a1` and so on.
pub fn member_name(index: usize) -> String {
    let letter = char::from(b'a' + (index % 26) as u8);
    if index < 26 { letter.to_string() } else { format!("{letter}{}", index / 26) }
}
