//! How far the model can be trusted for a signature.

use crate::placement::{homogeneous_parts, is_register_sized, lone_float};
use crate::{Convention, Dialect, Leaf, RecordKind, Scalar, Signature, Type};

impl Type {
    /// Whether it is floating-point, or a struct that only wraps one floating-point value.
    pub fn is_lone_float(&self, dialect: Dialect) -> bool {
        lone_float(self, dialect).is_some()
    }

    /// Whether vectorcall passes it in XMM registers.
    pub fn is_homogeneous(&self, dialect: Dialect) -> bool {
        homogeneous_parts(self, dialect).is_some()
    }

    /// Whether it would fit a register or two, but has a member that would not, as in `{char[3]; char}`.
    pub fn has_odd_member(&self, dialect: Dialect) -> bool {
        matches!(self.size(dialect), 1 | 2 | 4 | 8) && !is_register_sized(self, dialect)
    }
}

impl Signature {
    /// Why the dialect makes no promise about this signature, if it makes none. Its placement is then a guess.
    pub fn unpromised(&self, dialect: Dialect) -> Option<&'static str> {
        let mixed = |ty: &Type| {
            ty.contains(&|inner| inner.as_scalar().is_some_and(|scalar| !scalar.is_integer()))
                && !ty.is_homogeneous(dialect)
        };
        let is_over_aligned_union =
            |ty: &Type| ty.as_record().is_some_and(|it| it.kind() == RecordKind::Union && it.align() > Some(4));
        let fixed = self.fixed.unwrap_or(usize::MAX).min(self.arguments.len());
        let starts_with_pointer = self.arguments.first() == Some(&Scalar::Pointer.into());
        match self.effective_convention() {
            _ if self.method && !starts_with_pointer => Some("a method's first argument must be `this`"),
            Convention::Thiscall if !starts_with_pointer => {
                Some("compilers disagree on a thiscall function whose first argument is not a pointer")
            }
            Convention::Vectorcall if dialect == Dialect::Gnu => Some("GCC has no vectorcall"),
            Convention::Vectorcall if self.arguments.iter().any(mixed) => {
                Some("compilers disagree on vectorcall structs that mix floating-point members with others")
            }
            _ if self.fixed.is_some() && self.arguments.iter().any(|ty| ty.holds(Scalar::M128)) => {
                Some("compilers disagree on __m128 in a variadic call")
            }
            _ if dialect == Dialect::Msvc && self.arguments[fixed..].iter().any(is_over_aligned_union) => {
                Some("clang passes only part of some over-aligned unions through `...`")
            }
            _ => None,
        }
    }

    /// The msvc rule that this signature depends on and that is known only from clang's imitation, if there is one.
    pub fn rests_on_clang(&self) -> Option<&'static str> {
        let odd_result = !self.method && self.result.as_ref().is_some_and(|ty| ty.has_odd_member(Dialect::Msvc));
        if odd_result {
            Some("a small struct with an odd-sized member comes back through memory")
        } else if self.effective_convention() == Convention::Thiscall && !self.method {
            Some("a free thiscall function is placed like a member function")
        } else {
            None
        }
    }

    /// Whether both dialects promise it, lay its types out alike and place them alike.
    pub fn is_common(&self) -> bool {
        let leaves = |ty: &Type, dialect| {
            let mut leaves: Vec<Leaf> = Vec::new();
            ty.for_each_leaf(dialect, |leaf| leaves.push(leaf));
            (ty.layout(dialect), leaves)
        };
        // Without these, the two dialects run the same layout rules on the same sizes.
        let may_differ = |ty: &Type| match ty {
            Type::Scalar(scalar) => *scalar == Scalar::LongDouble,
            Type::Record(record) => record.pack().is_some() || record.kind() == RecordKind::Union,
        };
        Dialect::ALL.iter().all(|dialect| self.unpromised(*dialect).is_none())
            && self.types().all(|ty| !ty.contains(&may_differ) || leaves(ty, Dialect::Gnu) == leaves(ty, Dialect::Msvc))
            && self.place(Dialect::Gnu) == self.place(Dialect::Msvc)
    }
}
