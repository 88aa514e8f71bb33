//! What a source writer is given.

use callconv_abi::{CForm, CWriter, Dialect, Record, Scalar, Signature, Type};

use super::fields::{Field, RESULT, fields};

/// File names with their text.
pub type Sources = Vec<(String, String)>;

/// Which recorders a library has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Halves {
    /// Callees and callers.
    Both,
    /// Only callees.
    Callees,
}

/// The signatures of one library.
pub(crate) struct Batch<'a> {
    pub(crate) dialect: Dialect,
    pub(crate) signatures: Vec<(u64, &'a Signature)>,
    pub(crate) has_callers: bool,
    /// Enough for any one of them.
    pub(crate) slots: usize,
    /// The types that any slot is used as. An old compiler may not know the others.
    pub(crate) scalars: Vec<Scalar>,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(
        dialect: Dialect,
        signatures: impl Iterator<Item = &'a (u64, Signature)>,
        halves: Halves,
    ) -> Self {
        let signatures: Vec<_> = signatures.map(|(number, signature)| (*number, signature)).collect();
        let leaves = |ty: &Type| {
            let mut count = 0;
            ty.for_each_leaf(dialect, |_| count += 1);
            count
        };
        let slots = signatures.iter().map(|(_, it)| it.types().map(leaves).sum::<usize>()).max().unwrap_or(0) + 1;
        let is_used = |scalar: &Scalar| {
            let is_promoted_to = |it: &Signature| (0..it.arguments.len()).any(|at| it.promotion(at) == Some(*scalar));
            signatures.iter().any(|(_, it)| it.types().any(|ty| ty.holds(*scalar)) || is_promoted_to(it))
        };
        let scalars = Scalar::ALL.into_iter().filter(is_used).collect();
        Self { dialect, signatures, has_callers: halves == Halves::Both, slots, scalars }
    }

    pub(crate) fn outlines(&self) -> impl Iterator<Item = Outline<'a>> {
        self.signatures.iter().map(|(number, signature)| Outline::new(signature, self.dialect, *number))
    }
}

/// One signature, with names for its records and values.
pub(crate) struct Outline<'a> {
    pub(crate) number: u64,
    pub(crate) signature: &'a Signature,
    pub(crate) arguments: Vec<Value<'a>>,
    pub(crate) result: Option<Value<'a>>,
    tags: CWriter,
}

/// An argument or the result.
pub(crate) struct Value<'a> {
    pub(crate) name: String,
    pub(crate) ty: &'a Type,
    pub(crate) fields: Vec<Field>,
}

impl<'a> Outline<'a> {
    pub(crate) fn new(signature: &'a Signature, dialect: Dialect, number: u64) -> Self {
        let mut tags = CWriter::new(format!("S{number}_"), CForm::Source);
        signature.types().for_each(|ty| drop(tags.name(ty)));
        let mut fields = fields(signature, dialect, false).into_iter();
        let mut value = |name: String, ty: &'a Type| Value { name, ty, fields: fields.next().unwrap_or_default() };
        let arguments =
            (0..).zip(&signature.arguments).map(|(at, ty)| value(signature.argument_name(at), ty)).collect();
        let result = signature.result.as_ref().map(|ty| value(RESULT.into(), ty));
        Self { number, signature, arguments, result, tags }
    }

    /// Its records, the innermost first, with their names.
    pub(crate) fn records(&self) -> impl Iterator<Item = (String, &Record)> {
        self.tags.records()
    }

    /// A record's own name, or what `scalar_name` calls a scalar.
    pub(crate) fn name<N: Into<String>>(&self, ty: &Type, scalar_name: impl Fn(Scalar) -> N) -> String {
        match ty {
            Type::Scalar(scalar) => scalar_name(*scalar).into(),
            Type::Record(record) => {
                self.records().find(|(_, known)| *known == &**record).map(|(tag, _)| tag).unwrap_or_default()
            }
        }
    }

    pub(crate) fn argument_fields(&self) -> impl Iterator<Item = &Field> {
        self.arguments.iter().flat_map(|argument| &argument.fields)
    }

    pub(crate) fn result_fields(&self) -> impl Iterator<Item = &Field> {
        self.result.iter().flat_map(|result| &result.fields)
    }
}
