//! Sorts types into the classes that calling conventions treat alike. The names are part of the stored formats.

use callconv_abi::{Answer, Dialect, Extent, Member, Record, RecordKind, Scalar, Type};
use enumset::{EnumSet, EnumSetType};

/// Every type is in exactly one class. "Struct" covers unions too.
#[derive(EnumSetType, Debug, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
#[allow(missing_docs, reason = "the manual's page on known failures defines each")]
pub enum Class {
    Void,
    Int,
    Pointer,
    Short,
    Char,
    Bool,
    Int64,
    Float,
    Double,
    LongDouble,
    M128,
    M64,
    Struct1,
    Struct2,
    Struct3,
    Struct4,
    #[strum(serialize = "struct5-7")]
    Struct5To7,
    Struct8,
    #[strum(serialize = "struct9-16")]
    Struct9To16,
    #[strum(serialize = "struct17-64")]
    Struct17To64,
    #[strum(serialize = "struct65+")]
    Struct65AndUp,
    OddMemberStruct,
    OneFloatStruct,
    OneDoubleStruct,
    OneLongDoubleStruct,
    AllFloatStruct,
    AlignedStruct,
    M128Struct,
}

impl Class {
    /// The class of a type, or of `void`.
    pub fn of(ty: Option<&Type>, dialect: Dialect) -> Self {
        let Some(ty) = ty else { return Self::Void };
        let layout = ty.layout(dialect);
        match (ty.as_scalar(), layout.size) {
            (Some(Scalar::I32 | Scalar::U32 | Scalar::Enum), _) => Self::Int,
            (Some(Scalar::Pointer), _) => Self::Pointer,
            (Some(Scalar::I16 | Scalar::U16), _) => Self::Short,
            (Some(Scalar::I8 | Scalar::U8), _) => Self::Char,
            (Some(Scalar::Bool), _) => Self::Bool,
            (Some(Scalar::I64 | Scalar::U64), _) => Self::Int64,
            (Some(Scalar::Float), _) => Self::Float,
            (Some(Scalar::Double), _) | (Some(Scalar::LongDouble), 8) => Self::Double,
            (Some(Scalar::LongDouble), _) => Self::LongDouble,
            (Some(Scalar::M128 | Scalar::M128i | Scalar::M128d), _) => Self::M128,
            (Some(Scalar::M64), _) => Self::M64,
            _ if ty.holds_any(Scalar::is_m128) => Self::M128Struct,
            _ if layout.required_align > 4 && dialect.follows(Answer::OverAlignedByPointer) => Self::AlignedStruct,
            (_, 4) if ty.is_lone_float(dialect) => Self::OneFloatStruct,
            (_, 8) if ty.is_lone_float(dialect) => Self::OneDoubleStruct,
            _ if ty.is_lone_float(dialect) => Self::OneLongDoubleStruct,
            _ if ty.has_odd_member(dialect) => Self::OddMemberStruct,
            _ if ty.is_homogeneous(dialect) => Self::AllFloatStruct,
            (_, 1) => Self::Struct1,
            (_, 2) => Self::Struct2,
            (_, 3) => Self::Struct3,
            (_, 4) => Self::Struct4,
            (_, 5..=7) => Self::Struct5To7,
            (_, 8) => Self::Struct8,
            (_, 9..=16) => Self::Struct9To16,
            (_, 17..=64) => Self::Struct17To64,
            _ => Self::Struct65AndUp,
        }
    }

    /// The classes of structs and unions.
    pub fn records() -> EnumSet<Self> {
        EnumSet::<Self>::all().iter().skip_while(|class| *class != Self::Struct1).collect()
    }

    /// The classes that one piece of an FFI's code tends to handle together with this one.
    pub fn family(self) -> EnumSet<Self> {
        let families = [
            Self::Int | Self::Pointer | Self::Short | Self::Char | Self::Bool,
            Self::Float | Self::Double | Self::LongDouble,
            Self::records(),
        ];
        families.into_iter().find(|family| family.contains(self)).unwrap_or(self.into())
    }

    /// Plain types that stand for every class but `void`; several where a class has more than one shape.
    pub fn specimens() -> Vec<Type> {
        use Scalar::*;
        let repeated = |unit: Scalar, count: usize| Type::structure(vec![unit; count]);
        let mut specimens: Vec<Type> =
            [I32, Pointer, I16, I8, Bool, I64, Float, Double, LongDouble, M128, M64].map(Into::into).into();
        specimens.extend(
            [(I8, 1), (I16, 1), (I8, 3), (I32, 1), (I16, 3), (I32, 2), (I32, 3), (I32, 5), (I64, 9), (I32, 17)]
                .map(|(unit, count)| repeated(unit, count)),
        );
        specimens.extend(
            [(Float, 1), (Double, 1), (LongDouble, 1), (Float, 2), (Float, 3), (M128, 1), (M128, 2)]
                .map(|(unit, count)| repeated(unit, count)),
        );
        specimens.extend([
            Type::structure([repeated(I8, 3), I8.into()]),
            Type::structure([repeated(I16, 3), I16.into()]),
            Type::union([Float]),
            Record::new(RecordKind::Struct, vec![I32.into()], None, Some(8)).into(),
            Record::new(RecordKind::Struct, vec![I32.into()], None, Some(16)).into(),
        ]);
        specimens
    }
}

/// Something about a record, at any depth, that its [`Class`] does not say.
#[derive(EnumSetType, Debug, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
#[allow(missing_docs, reason = "the manual's page on known failures defines each")]
pub enum Trait {
    Union,
    Array,
    Nesting,
    Packing,
    Alignment,
    Bitfield,
    Padding,
    FloatMember,
    Complex,
    Class,
    NonTrivial,
    EmptyArray,
    UnnamedBitfield,
}

impl Trait {
    /// The traits of a type. A scalar has none.
    pub fn of(ty: &Type, dialect: Dialect) -> EnumSet<Self> {
        let Some(record) = ty.as_record() else { return EnumSet::empty() };
        let any = |test: fn(&Member) -> bool| record.members().iter().any(test);
        let filled: u32 = record.members().iter().map(|member| member.ty.size(dialect) * member.extent.count()).sum();
        let own = [
            (Self::Union, record.kind() == RecordKind::Union),
            (Self::Array, any(|member| matches!(member.extent, Extent::Array(_)))),
            (Self::Nesting, any(|member| member.ty.as_record().is_some())),
            (Self::Packing, record.pack().is_some()),
            (Self::Alignment, record.align().is_some()),
            (Self::Bitfield, any(|member| member.extent.width().is_some())),
            (Self::Padding, filled < ty.size(dialect)),
            (Self::FloatMember, any(|member| member.ty.as_scalar().is_some_and(|scalar| !scalar.is_integer()))),
            (Self::Complex, record.is_complex()),
            (Self::Class, record.class_parts().is_some()),
            (Self::NonTrivial, record.class_parts().is_some_and(|parts| parts.copy_constructor || parts.destructor)),
            (Self::EmptyArray, any(|member| member.extent.count() == 0)),
            (Self::UnnamedBitfield, any(|member| member.extent.is_unnamed())),
        ];
        let inner: EnumSet<Self> = record.members().iter().map(|member| Self::of(&member.ty, dialect)).collect();
        inner | own.into_iter().filter_map(|(name, holds)| holds.then_some(name)).collect::<EnumSet<Self>>()
    }
}
