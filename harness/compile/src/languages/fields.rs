//! How generated functions get and hand over their values, one scalar field at a time.

use callconv_abi::{Dialect, Leaf, Scalar, Signature, Step, Type};

/// One scalar field of an argument or of the result.
pub(crate) struct Field {
    /// The expression that names it, such as `b.a[1]`.
    pub(crate) place: String,
    /// Its number among all the fields of the call: the arguments' first, then the result's.
    pub(crate) number: usize,
    /// Which of [`Signature::types`] it is part of.
    pub(crate) position: usize,
    pub(crate) leaf: Leaf,
}

impl Field {
    /// The member of a slot that has its type, such as `t4`.
    pub(crate) fn member(&self) -> String {
        slot_member(self.leaf.scalar)
    }
}

pub(crate) fn slot_member(scalar: Scalar) -> String {
    format!("t{}", scalar as u8)
}

/// The statements that a language and a purpose use for a field.
pub(crate) trait Style {
    /// The expression for the value that the field is to have.
    fn source(&self, field: &Field) -> String;
    /// The statement that records or checks a field that has arrived.
    fn sink(&self, field: &Field) -> String;

    /// The statement that sets a field.
    fn assign(&self, field: &Field) -> String {
        format!("{} = {};", field.place, self.source(field))
    }
}

/// What generated code calls the result.
pub(crate) const RESULT: &str = "result";

/// The fields of each argument, and last those of the result, which are none for `void`.
/// As `received`, arguments that go through `...` have their promoted types.
pub(crate) fn fields(signature: &Signature, dialect: Dialect, received: bool) -> Vec<Vec<Field>> {
    let mut next = 0..;
    let mut of_value = |position: usize, ty: Option<&Type>, name: &str| {
        let mut fields = Vec::new();
        if let Some(ty) = ty {
            ty.for_each_path(dialect, |leaf, path| {
                let place = Step::expression(name, path);
                fields.push(Field { place, number: next.next().unwrap_or_default(), position, leaf });
            });
        }
        fields
    };
    let count = signature.arguments.len();
    let mut all: Vec<Vec<Field>> = (0..count)
        .map(|index| {
            let ty = if received { signature.passed_type(index) } else { signature.arguments[index].clone() };
            of_value(index, Some(&ty), &signature.argument_name(index))
        })
        .collect();
    all.push(of_value(count, signature.result.as_ref(), RESULT));
    all
}

/// A function from its head and its statements, in a language with braces.
pub(crate) fn function(head: &str, lines: &[String]) -> String {
    let body: String = lines.iter().flat_map(|line| ["    ", line, "\n"]).collect();
    format!("{head}\n{{\n{body}}}\n")
}

/// The lowercase name of a number's type in Rust, Zig and a generator's input, such as `u16` or `f64`.
pub(crate) fn sized_name(scalar: Scalar) -> String {
    let letter = match (scalar.is_integer(), scalar.is_signed()) {
        (false, _) => 'f',
        (true, true) => 'i',
        (true, false) => 'u',
    };
    format!("{letter}{}", 8 * scalar.largest_size())
}
