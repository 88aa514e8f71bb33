//! How far the model can be trusted for a signature.

use crate::shapes::holds_aligned_vector;
use crate::{Answer, Convention, Dialect, Leaf, RecordKind, Scalar, Signature, Type};

impl Signature {
    /// Why the dialect makes no promise about this signature, if it makes none. Its placement is then a guess.
    pub fn unpromised(&self, dialect: Dialect) -> Option<&'static str> {
        let mixed = |ty: &Type| {
            ty.contains(&|inner| inner.as_scalar().is_some_and(|scalar| !scalar.is_integer()))
                && !ty.is_homogeneous(dialect)
        };
        let is_over_aligned_union =
            |ty: &Type| ty.as_record().is_some_and(|it| it.kind() == RecordKind::Union && it.align() > Some(4));
        let is_realigned_vector = |ty: &Type| {
            ty.holds(Scalar::M128)
                && ty.layout(dialect).align == 16
                && ty.size(dialect) == 16
                && !holds_aligned_vector(ty, dialect)
        };
        let fixed = self.fixed.unwrap_or(usize::MAX).min(self.arguments.len());
        let starts_with_pointer = self.arguments.first() == Some(&Scalar::Pointer.into());
        match self.effective_convention() {
            _ if self.method && !starts_with_pointer => Some("a method's first argument must be `this`"),
            convention if !convention.is_in(dialect) => Some("the dialect does not have this convention"),
            Convention::Thiscall if !starts_with_pointer => {
                Some("compilers disagree on a thiscall function whose first argument is not a pointer")
            }
            Convention::Vectorcall if self.arguments.iter().any(mixed) => {
                Some("compilers disagree on vectorcall structs that mix floating-point members with others")
            }
            _ if self.fixed.is_some() && self.arguments.iter().any(|ty| ty.holds(Scalar::M128)) => {
                Some("compilers disagree on __m128 in a variadic call")
            }
            _ if dialect.follows(Answer::OverAlignedByPointer)
                && self.arguments[fixed..].iter().any(is_over_aligned_union) =>
            {
                Some("clang passes only part of some over-aligned unions through `...`")
            }
            _ if dialect.follows(Answer::StackAlignedTo16) && self.arguments.iter().any(is_realigned_vector) => {
                Some("gcc's own callers crash on a packed __m128 inside a struct that is aligned to 16")
            }
            _ => None,
        }
    }

    /// Whether two dialects of one platform lay its types out alike and place them alike.
    pub fn is_alike_in(&self, first: Dialect, second: Dialect) -> bool {
        let leaves = |ty: &Type, dialect| {
            let mut leaves: Vec<Leaf> = Vec::new();
            ty.for_each_leaf(dialect, |leaf| leaves.push(leaf));
            (ty.layout(dialect), leaves)
        };
        // Without these, the dialects of a platform run the same layout rules on the same sizes.
        let may_differ = |ty: &Type| match ty {
            Type::Scalar(scalar) => *scalar == Scalar::LongDouble,
            Type::Record(record) => record.pack().is_some() || record.kind() == RecordKind::Union,
        };
        self.types().all(|ty| !ty.contains(&may_differ) || leaves(ty, first) == leaves(ty, second))
            && self.place(first) == self.place(second)
    }
}
