//! How far the model can be trusted for a signature.

use crate::shapes::holds_aligned_vector;
use crate::{Answer, Convention, Dialect, Extent, Leaf, Record, RecordKind, Rule, Scalar, Signature, Type};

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
            ty.holds_any(Scalar::is_m128)
                && ty.layout(dialect).align == 16
                && ty.size(dialect) == 16
                && !holds_aligned_vector(ty, dialect)
        };
        let is_struct_with_m128 = |ty: &Type| ty.as_record().is_some() && ty.holds_any(Scalar::is_m128);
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
            _ if self.fixed.is_some() && self.arguments.iter().any(is_struct_with_m128) => {
                Some("compilers disagree on a struct that holds an __m128, in a variadic call")
            }
            _ if dialect.follows(Answer::VectorByPointer)
                && self.fixed.is_some()
                && m128_count(&self.arguments) > 3 =>
            {
                Some("clang's callers and callees disagree on a fourth __m128 in a variadic call")
            }
            _ if dialect.follows(Answer::VectorByPointer)
                && self.fixed.is_some()
                && m128_count(&self.arguments[..fixed]) > 0 =>
            {
                Some("without optimisation, clang's callees crash on an __m128 that comes before `...`")
            }
            _ if dialect.follows(Answer::OverAlignedByPointer)
                && self.arguments[fixed..].iter().any(is_over_aligned_union) =>
            {
                Some("clang passes only part of some over-aligned unions through `...`")
            }
            _ if dialect.follows(Answer::StackAlignedTo16) && self.arguments.iter().any(is_realigned_vector) => {
                Some("gcc's own callers crash on a packed __m128 inside a struct that is aligned to 16")
            }
            _ if !dialect.is_c() => self.unpromised_in_pascal(dialect),
            _ if self.types().any(Type::is_unusual) => self.unpromised_with_unusual_types(dialect),
            _ => None,
        }
    }

    fn unpromised_in_pascal(&self, dialect: Dialect) -> Option<&'static str> {
        let is_c_only = |ty: &Type| {
            ty.is_unusual()
                || ty.holds_any(Scalar::is_vector)
                || ty.holds_extent(|extent| extent.width().is_some())
                || ty.holds_record(|record| record.align().is_some() || record.is_complex())
        };
        let has_odd_size = |ty: &Type| matches!(ty.size(dialect), 3 | 5..=7);
        if self.method || self.fixed.is_some() {
            Some("Free Pascal's methods and variadic functions are not modelled")
        } else if self.types().any(is_c_only) {
            Some("a Pascal record has nothing like one of these types")
        } else if self.types().any(|ty| ty.as_record().is_some() && ty.holds(Scalar::LongDouble)) {
            Some("an Extended in a record is not laid out like a long double")
        } else if self.convention == Convention::Cdecl && self.result.as_ref().is_some_and(has_odd_size) {
            Some("Free Pascal 3.2.2 cannot compile a cdecl function that returns a record of 3, 5, 6 or 7 bytes")
        } else {
            None
        }
    }

    fn unpromised_with_unusual_types(&self, dialect: Dialect) -> Option<&'static str> {
        let any = |test: &dyn Fn(&Type) -> bool| self.types().any(test);
        let has_m64 = any(&|ty| ty.holds(Scalar::M64));
        let is_x87 = |scalar: Scalar| !scalar.is_integer() && !scalar.is_vector();
        let has_own_layout =
            |record: &Record| record.kind() == RecordKind::Union || record.pack().is_some() || record.align().is_some();
        let is_intricate = |ty: &Type| {
            ty.holds_record(has_own_layout)
                || ty.holds_any(Scalar::is_vector)
                || ty.holds_extent(|extent| extent.width().is_some() || !extent.has_value())
        };
        let has_two_empty_classes = |record: &Record| {
            let mut own = record.members().iter().skip(1);
            record.base().is_some()
                && record.members()[0].ty.holds_record(Record::is_empty)
                && own.any(|member| member.ty.holds_record(Record::is_empty))
        };
        let is_union_with_nothing = |record: &Record| {
            record.kind() == RecordKind::Union && record.members().iter().any(|member| !member.extent.has_value())
        };
        let is_aligned_and_flexible =
            |ty: &Type| ty.layout(dialect).required_align > 4 && ty.holds_extent(|extent| extent == Extent::Flexible);
        let is_free_fastcall = self.effective_convention() == Convention::Fastcall && !self.method;
        let returns_a_class = self.result.as_ref().is_some_and(Type::holds_class);
        if has_m64 && !dialect.has(Rule::ArgumentM64) {
            Some("clang has passed __m64 in several ways, and what cl does is not known")
        } else if has_m64 && any(&|ty| ty.holds_any(is_x87)) {
            Some("the MMX registers are the x87's, so compiled code cannot have __m64 beside floating point")
        } else if has_m64
            && (self.fixed.is_some() || any(&|ty| ty.holds(Scalar::M64) && ty.holds_record(has_own_layout)))
        {
            Some("an __m64 is not modelled in a variadic call, in a union, or under packing or alignment")
        } else if self.effective_convention().row().floats_in_xmm {
            Some("vectorcall is not modelled for classes, empty arrays or unnamed bitfields")
        } else if any(&|ty| ty.holds_class() && is_intricate(ty)) {
            Some("a class is not modelled together with unions, packing, alignment, vectors, bitfields or empty arrays")
        } else if any(&|ty| ty.holds_record(has_two_empty_classes)) {
            Some("the layout of a class with an empty class in both its base and its members is not modelled")
        } else if dialect.follows(Answer::OverAlignedByPointer) && self.arguments.iter().any(is_aligned_and_flexible) {
            Some("clang copies an over-aligned struct with a flexible array onto the stack, unlike any other")
        } else if dialect.follows(Answer::FastcallPointerOnStack) && is_free_fastcall && returns_a_class {
            Some(
                "clang puts the hidden pointer for a class in ECX, though it follows cl in putting a struct's on the stack",
            )
        } else if any(&|ty| ty.holds_record(is_union_with_nothing)) {
            Some("a union is not modelled with an empty array or an unnamed bitfield")
        } else {
            None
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
            Type::Record(record) => {
                record.pack().is_some() || record.kind() == RecordKind::Union || record.base().is_some()
            }
        };
        self.types().all(|ty| !ty.contains(&may_differ) || leaves(ty, first) == leaves(ty, second))
            && self.place(first) == self.place(second)
    }
}

fn m128_count(arguments: &[Type]) -> usize {
    arguments.iter().filter_map(Type::as_scalar).filter(|scalar| scalar.is_m128()).count()
}
