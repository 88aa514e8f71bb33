//! The shapes of type that some rule singles out.

use crate::{Dialect, Extent, Member, Record, RecordKind, Scalar, Type};

impl Type {
    /// Whether it is floating-point, or a struct that only wraps one floating-point value.
    pub fn is_lone_float(&self, dialect: Dialect) -> bool {
        lone_float(self, dialect).is_some()
    }

    /// The same, where a complex number counts as one value.
    pub(crate) fn is_lone_float_or_complex(&self, dialect: Dialect) -> bool {
        self.is_lone_float(dialect) || unwrapped(self, dialect).as_record().is_some_and(Record::is_complex)
    }

    /// Whether C++ may not copy it byte by byte, since it or a member has a copy constructor or a destructor.
    #[inline]
    pub fn is_non_trivial(&self) -> bool {
        self.is_unusual()
            && self.holds_record(|record| {
                record.class_parts().is_some_and(|parts| parts.copy_constructor || parts.destructor)
            })
    }

    /// Whether it is a class with no members.
    #[inline]
    pub fn is_empty_class(&self) -> bool {
        self.as_record().is_some_and(Record::is_empty)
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

/// The floating-point scalar that `ty` is, or that it wraps with nothing added. GCC treats such a struct as the
/// scalar; it does not do that for a union.
pub(crate) fn lone_float(ty: &Type, dialect: Dialect) -> Option<Scalar> {
    unwrapped(ty, dialect).as_scalar().filter(|scalar| !scalar.is_integer())
}

/// What is left of `ty` without the structs that add no byte to it.
fn unwrapped(ty: &Type, dialect: Dialect) -> &Type {
    let Some(record) = ty.as_record().filter(|record| record.kind() == RecordKind::Struct) else { return ty };
    let is_whole = |member: &&Member| member.extent.count() == 1 && member.extent.width().is_none();
    let mut members = record.members().iter().filter(is_whole);
    match members.rfind(|member| member.ty.size(dialect) == ty.size(dialect)) {
        Some(only) if record.members().last().is_some_and(|last| last.extent != Extent::Flexible) => {
            unwrapped(&only.ty, dialect)
        }
        _ => ty,
    }
}

/// Whether `ty` and every member in it have 1, 2, 4 or 8 bytes. So `{char[3]; char}` is not register-sized.
fn is_register_sized(ty: &Type, dialect: Dialect) -> bool {
    let fits = |size: u32| matches!(size, 1 | 2 | 4 | 8);
    fits(ty.size(dialect))
        && ty.as_record().is_none_or(|record| {
            let is_fit = |(index, member): (usize, &Member)| {
                let size = record.bytes_taken_by(index, dialect);
                size == 0 || fits(size) && is_register_sized(&member.ty, dialect)
            };
            record.members().iter().enumerate().all(is_fit)
        })
}

/// How many XMM registers vectorcall gives `ty`: it must be one to four floating-point values of one size, unpadded.
pub(crate) fn homogeneous_parts(ty: &Type, dialect: Dialect) -> Option<u32> {
    fn part_size(ty: &Type, dialect: Dialect) -> Option<u32> {
        let Type::Record(record) = ty else {
            return ty.as_scalar().filter(|scalar| !scalar.is_integer()).map(|scalar| scalar.size(dialect));
        };
        let (mut part, mut filled) = (None, 0);
        for member in record.members().iter().filter(|member| member.extent != Extent::Bits(0)) {
            let size = part_size(&member.ty, dialect)?;
            if *part.get_or_insert(size) != size {
                return None;
            }
            let bytes = member.ty.size(dialect) * member.extent.count();
            filled = if record.kind() == RecordKind::Union { bytes.max(filled) } else { filled + bytes };
        }
        part.filter(|_| filled == ty.size(dialect))
    }
    Some(ty.size(dialect) / part_size(ty, dialect)?).filter(|count| *count <= 4)
}

/// Whether GCC aligns `ty` on the stack: it must hold an `__m128` that no packing has put out of alignment.
pub(crate) fn holds_aligned_vector(ty: &Type, dialect: Dialect) -> bool {
    ty.layout(dialect).align >= 16
        && ty
            .as_record()
            .is_none_or(|record| record.members().iter().any(|member| holds_aligned_vector(&member.ty, dialect)))
}
