//! Faults in which the FFI takes a signature for another one.

use callconv_abi::Convention::{Cdecl, Fastcall, Stdcall, Vectorcall};
use callconv_abi::Dialect::{Gnu, Msvc, Sysv};
use callconv_abi::Scalar::{Double, Enum, Float, I8, I32, I64, LongDouble, M128, Pointer, U32};
use callconv_abi::{Check, ClassParts, Dialect, Extent, Member, Record, RecordKind, Return, Rule, Signature, Type};
use callconv_cases::Direction::{Call, Callback};

use super::Injection::{Lookup, Misread, MisreadInLookup};
use super::{Sabotage, sabotage};

/// Replaces each argument for which `other` gives a type.
fn retype(signature: &mut Signature, other: impl Fn(&Type) -> Option<Type>) {
    signature.arguments.iter_mut().for_each(|ty| *ty = other(ty).unwrap_or_else(|| ty.clone()));
}

fn swap(signature: &mut Signature, from: impl Into<Type>, to: impl Into<Type>) {
    let (from, to) = (from.into(), to.into());
    retype(signature, |ty| (*ty == from).then(|| to.clone()));
}

fn retype_result(signature: &mut Signature, when: impl Fn(&Type) -> bool, to: Type) {
    if signature.result.as_ref().is_some_and(|ty| ty.as_record().is_some() && when(ty)) {
        signature.result = Some(to);
    }
}

/// Rebuilds each record that is a member of an argument. `other` is given the argument and the member.
fn retype_members(signature: &mut Signature, other: impl Fn(&Record, &Record) -> Option<Record>) {
    retype(signature, |ty| {
        let outer = ty.as_record()?;
        let rebuild = |member: &Member| {
            let rebuilt = member.ty.as_record().and_then(|inner| other(outer, inner));
            Member { ty: rebuilt.map_or(member.ty.clone(), Type::from), ..member.clone() }
        };
        Some(outer.with_members(outer.members().iter().map(rebuild).collect()).into())
    });
}

/// Leaves out of each argument those of its own members that pass `test`.
fn drop_members(signature: &mut Signature, test: impl Fn(&Member) -> bool) {
    let kept = |record: &Record| record.members().iter().filter(|member| !test(member)).cloned().collect();
    retype(signature, |ty| ty.as_record().map(|record| record.with_members(kept(record)).into()));
}

fn unaligned(record: &Record) -> Record {
    Record::new(record.kind(), record.members().to_vec(), record.pack(), None)
}

/// A struct of the same size, and nothing else special.
fn plain_bytes(ty: &Type, dialect: Dialect) -> Type {
    Type::structure([Member::array(I8, ty.size(dialect))])
}

#[rustfmt::skip]
pub(super) const ALL: &[Sabotage] = &[
    sabotage("callback-drops-its-convention", Check::Stack, Misread(Callback, |signature, _| {
        if signature.convention == Stdcall {
            signature.convention = Cdecl;
        }
    })).breaking(Rule::CleanupStdcall),
    sabotage("callback-returns-a-float-in-eax", Check::X87, Misread(Callback, |signature, _| {
        if signature.result == Some(Float.into()) && signature.convention != Vectorcall {
            signature.result = Some(U32.into());
        }
    })).breaking(Rule::ResultFloating),
    sabotage("fastcall-uses-no-registers", Check::Argument, Misread(Call, |signature, _| {
        if signature.convention == Fastcall {
            signature.convention = Stdcall;
        }
    })).breaking(Rule::FastcallRegisters),
    sabotage("float-takes-an-integer-register", Check::Argument, Misread(Call, |signature, _| {
        if signature.convention == Fastcall {
            swap(signature, Float, U32);
        }
    })).breaking(Rule::FastcallFloat),
    sabotage("small-struct-takes-a-register", Check::Argument, Misread(Call, |signature, dialect| {
        if signature.convention == Fastcall {
            retype(signature, |ty| (ty.as_record().is_some() && ty.size(dialect) == 4).then(|| U32.into()));
        }
    })).breaking(Rule::FastcallStruct),
    sabotage("six-byte-struct-result-in-registers", Check::Argument, Misread(Call, |signature, dialect| {
        if !signature.arguments.is_empty() {
            retype_result(signature, |ty| ty.size(dialect) == 6, I64.into());
        }
    })).breaking(Rule::ResultOddSize),
    sabotage("eight-byte-struct-result-in-memory", Check::Argument, Misread(Call, |signature, dialect| {
        if !signature.arguments.is_empty() {
            retype_result(signature, |ty| ty.size(dialect) == 8, Type::structure([I32; 3]));
        }
    })).breaking(Rule::ResultSmallStruct).only_in(&[Msvc]),
    sabotage("twelve-byte-struct-result-in-registers", Check::Argument, Misread(Call, |signature, dialect| {
        if !signature.arguments.is_empty() {
            retype_result(signature, |ty| ty.size(dialect) == 12, I64.into());
        }
    })).breaking(Rule::ResultLargeStruct),
    sabotage("one-float-struct-result-from-st0", Check::Result, Misread(Call, |signature, dialect| {
        if !signature.method && signature.convention != Vectorcall {
            retype_result(signature, |ty| ty.is_lone_float(dialect) && ty.size(dialect) == 4, Float.into());
        }
    })).breaking(Rule::ResultFloatStruct).only_in(&[Msvc]),
    sabotage("one-float-struct-result-from-eax", Check::Result, Misread(Call, |signature, dialect| {
        retype_result(signature, |ty| ty.is_lone_float(dialect) && ty.size(dialect) == 4, U32.into());
    })).breaking(Rule::ResultFloatStruct).only_in(&[Gnu]),
    sabotage("method-returns-like-a-function", Check::Argument, Misread(Call, |signature, _| {
        signature.method &= signature.convention != Stdcall || signature.arguments.len() == 1;
    })).breaking(Rule::MethodStructResult).only_in(&[Msvc]),
    sabotage("variadic-float-not-promoted", Check::Argument, Misread(Call, |signature, _| {
        let fixed = signature.fixed.unwrap_or(signature.arguments.len());
        signature.arguments[fixed..].iter_mut().filter(|ty| **ty == Float.into()).for_each(|ty| *ty = U32.into());
    })).breaking(Rule::VariadicPromotion),
    sabotage("over-aligned-struct-by-value", Check::Argument, Misread(Call, |signature, dialect| {
        retype(signature, |ty| ty.as_record()?.align().map(|_| plain_bytes(ty, dialect)));
    })).breaking(Rule::ArgumentOverAligned).only_in(&[Msvc]),
    sabotage("packing-ignored", Check::Argument, Misread(Call, |signature, dialect| {
        let unpacked = |it: &Record| Type::from(Record::new(it.kind(), it.members().to_vec(), None, it.align()));
        // With a member that asks for an alignment, this would break another rule.
        retype(signature, |ty| ty.as_record().map(unpacked).filter(|ty| ty.layout(dialect).required_align <= 1));
    })).breaking(Rule::LayoutPacking),
    sabotage("bitfields-take-whole-members", Check::Argument, Misread(Call, |signature, _| {
        let whole = |member: &Member| if member.extent.count() > 1 { member.clone() } else { member.ty.clone().into() };
        retype(signature, |ty| ty.as_record().map(|record| record.with_members(record.members().iter().map(whole).collect()).into()));
    })).breaking(Rule::LayoutBitfields),
    sabotage("union-laid-out-as-a-struct", Check::Argument, Misread(Call, |signature, _| {
        retype(signature, |ty| ty.as_record().map(|it| Record::new(RecordKind::Struct, it.members().to_vec(), it.pack(), it.align()).into()));
    })).breaking(Rule::LayoutUnion).only_in(&[Gnu, Sysv]),
    sabotage("alignment-of-a-member-ignored", Check::Argument, Misread(Call, |signature, _| {
        retype_members(signature, |_, inner| Some(unaligned(inner)));
    })).breaking(Rule::LayoutAlignment).only_in(&[Gnu, Sysv]),
    sabotage("packing-overrides-alignment", Check::Argument, Misread(Call, |signature, _| {
        retype_members(signature, |outer, inner| outer.pack().map(|_| unaligned(inner)));
    })).breaking(Rule::LayoutPackedAlignment),
    sabotage("bitfield-aligns-its-union", Check::Argument, Misread(Call, |signature, _| {
        let whole = |member: &Member| if let Extent::Bits(_) = member.extent { member.ty.clone().into() } else { member.clone() };
        retype_members(signature, |_, inner| {
            (inner.kind() == RecordKind::Union).then(|| inner.with_members(inner.members().iter().map(whole).collect()))
        });
    })).breaking(Rule::LayoutUnionBitfield),
    sabotage("unnamed-bitfield-dropped", Check::Argument, Misread(Call, |signature, _| {
        drop_members(signature, |member| member.extent.is_unnamed());
    })).breaking(Rule::LayoutUnnamedBitfield),
    sabotage("zero-length-array-dropped", Check::Argument, Misread(Call, |signature, _| {
        drop_members(signature, |member| member.extent.count() == 0);
    })).breaking(Rule::LayoutEmptyArray),
    sabotage("empty-base-takes-a-byte", Check::Argument, Misread(Call, |signature, _| {
        retype(signature, |ty| {
            let (record, parts) = (ty.as_record()?, ty.as_record()?.class_parts()?);
            record.base().map(|_| Type::class(ClassParts { base: false, ..parts }, record.members().to_vec()))
        });
    })).breaking(Rule::LayoutBaseClass),
    sabotage("enum-passed-as-a-char", Check::Argument, Misread(Call, |signature, _| swap(signature, Enum, I8))).breaking(Rule::LayoutEnum),
    sabotage("long-double-passed-as-a-double", Check::Argument, Misread(Call, |signature, _| swap(signature, LongDouble, Double))).breaking(Rule::LayoutLongDouble).only_in(&[Gnu, Sysv]),
    sabotage("m128-passed-on-the-stack", Check::Argument, Misread(Call, |signature, _| swap(signature, M128, Type::structure([I32; 4])))).breaking(Rule::ArgumentM128),
    sabotage("vectorcall-aggregate-on-the-stack", Check::Argument, Misread(Call, |signature, dialect| {
        if signature.convention == Vectorcall {
            retype(signature, |ty| ty.as_record().filter(|_| ty.is_homogeneous(dialect)).map(|_| plain_bytes(ty, dialect)));
        }
    })).breaking(Rule::VectorcallAggregate),
    sabotage("seventh-vectorcall-float-in-a-register", Check::Argument, Misread(Call, |signature, _| {
        let vectorcall = signature.convention == Vectorcall;
        let mut floating = signature.arguments.iter_mut().filter(|ty| ty.as_scalar().is_some_and(|scalar| !scalar.is_integer()));
        if let Some(seventh) = floating.nth(6).filter(|ty| vectorcall && **ty == Float.into()) {
            *seventh = Pointer.into();
        }
    })).breaking(Rule::VectorcallSeventh),
    sabotage("lookup-tries-no-decoration", Check::Lookup, MisreadInLookup(|signature, _| signature.convention = Cdecl)).breaking(Rule::NameDecoration).only_in(&[Msvc]),
    sabotage("lookup-decorates-as-on-windows", Check::Lookup, Lookup(|signature, name, _| signature.export_name(name, Gnu))).breaking(Rule::NameDecoration).only_in(&[Sysv]),
    sabotage("lookup-keeps-the-underscore", Check::Lookup, Lookup(|signature, name, dialect| {
        if signature.convention == Stdcall { signature.symbol(name, dialect) } else { signature.export_name(name, dialect) }
    })).breaking(Rule::NameStdcall).only_in(&[Gnu, Sysv]),
    sabotage("decoration-counts-the-hidden-pointer", Check::Lookup, MisreadInLookup(|signature, dialect| {
        if matches!(signature.place(dialect).result, Return::Memory(_)) {
            signature.arguments.push(Pointer.into());
        }
    })).breaking(Rule::NameHiddenPointer),
    sabotage("decoration-adds-up-unrounded-sizes", Check::Lookup, MisreadInLookup(|signature, dialect| {
        let bytes: u32 = signature.arguments.iter().map(|ty| ty.size(dialect)).sum();
        signature.arguments = vec![I32.into(); bytes.div_ceil(4) as usize];
    })).breaking(Rule::NameByteCount),
];
