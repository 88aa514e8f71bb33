//! Faults in which the FFI takes a signature for another one.

use callconv_abi::Convention::{Cdecl, Fastcall, Stdcall, Vectorcall};
use callconv_abi::Scalar::{Double, Enum, Float, I8, I32, LongDouble, M128, Pointer, U32};
use callconv_abi::{Check, Dialect, Member, Record, Return, Signature, Type};
use callconv_cases::Direction::{Call, Callback};

use super::Harm::{Lie, LieInLookup};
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

/// A struct of the same size, and nothing else special.
fn plain_bytes(ty: &Type, dialect: Dialect) -> Type {
    Type::structure([Member::array(I8, ty.size(dialect))])
}

#[rustfmt::skip]
pub(super) const ALL: &[Sabotage] = &[
    sabotage("callback-drops-its-convention", Check::Stack, Lie(Callback, |signature, _| {
        if signature.convention == Stdcall {
            signature.convention = Cdecl;
        }
    })),
    sabotage("callback-returns-a-float-in-eax", Check::X87, Lie(Callback, |signature, _| {
        if signature.result == Some(Float.into()) && signature.convention != Vectorcall {
            signature.result = Some(U32.into());
        }
    })),
    sabotage("fastcall-uses-no-registers", Check::Argument, Lie(Call, |signature, _| {
        if signature.convention == Fastcall {
            signature.convention = Stdcall;
        }
    })),
    sabotage("float-takes-an-integer-register", Check::Argument, Lie(Call, |signature, _| {
        if signature.convention == Fastcall {
            swap(signature, Float, U32);
        }
    })),
    sabotage("small-struct-takes-a-register", Check::Argument, Lie(Call, |signature, dialect| {
        if signature.convention == Fastcall {
            retype(signature, |ty| (ty.as_record().is_some() && ty.size(dialect) == 4).then(|| U32.into()));
        }
    })),
    sabotage("six-byte-struct-result-in-registers", Check::Argument, Lie(Call, |signature, dialect| {
        if !signature.arguments.is_empty() {
            retype_result(signature, |ty| ty.size(dialect) == 6, Type::structure([I32; 2]));
        }
    })),
    sabotage("eight-byte-struct-result-in-memory", Check::Argument, Lie(Call, |signature, dialect| {
        if !signature.arguments.is_empty() {
            retype_result(signature, |ty| ty.size(dialect) == 8, Type::structure([I32; 3]));
        }
    })),
    sabotage("one-float-struct-result-from-st0", Check::Result, Lie(Call, |signature, dialect| {
        if !signature.method && signature.convention != Vectorcall {
            retype_result(signature, |ty| ty.is_lone_float(dialect) && ty.size(dialect) == 4, Float.into());
        }
    })),
    sabotage("one-float-struct-result-from-eax", Check::Result, Lie(Call, |signature, dialect| {
        retype_result(signature, |ty| ty.is_lone_float(dialect) && ty.size(dialect) == 4, U32.into());
    })).in_gnu(),
    sabotage("method-returns-like-a-function", Check::Argument, Lie(Call, |signature, _| {
        signature.method &= signature.convention != Stdcall || signature.arguments.len() == 1;
    })),
    sabotage("variadic-float-not-promoted", Check::Argument, Lie(Call, |signature, _| {
        let fixed = signature.fixed.unwrap_or(signature.arguments.len());
        signature.arguments[fixed..].iter_mut().filter(|ty| **ty == Float.into()).for_each(|ty| *ty = U32.into());
    })),
    sabotage("over-aligned-struct-by-value", Check::Argument, Lie(Call, |signature, dialect| {
        retype(signature, |ty| ty.as_record()?.align().map(|_| plain_bytes(ty, dialect)));
    })),
    sabotage("packing-ignored", Check::Argument, Lie(Call, |signature, _| {
        retype(signature, |ty| ty.as_record().map(|it| Record::new(it.kind(), it.members().to_vec(), None, it.align()).into()));
    })),
    sabotage("bitfields-take-whole-members", Check::Argument, Lie(Call, |signature, _| {
        let whole = |member: &Member| if member.extent.count() > 1 { member.clone() } else { member.ty.clone().into() };
        retype(signature, |ty| ty.as_record().map(|record| record.with_members(record.members().iter().map(whole).collect()).into()));
    })),
    sabotage("enum-passed-as-a-char", Check::Argument, Lie(Call, |signature, _| swap(signature, Enum, I8))),
    sabotage("long-double-passed-as-a-double", Check::Argument, Lie(Call, |signature, _| swap(signature, LongDouble, Double))).in_gnu(),
    sabotage("m128-passed-on-the-stack", Check::Argument, Lie(Call, |signature, _| swap(signature, M128, Type::structure([I32; 4])))),
    sabotage("vectorcall-aggregate-on-the-stack", Check::Argument, Lie(Call, |signature, dialect| {
        if signature.convention == Vectorcall {
            retype(signature, |ty| ty.as_record().filter(|_| ty.is_homogeneous(dialect)).map(|_| plain_bytes(ty, dialect)));
        }
    })),
    sabotage("seventh-vectorcall-float-in-a-register", Check::Argument, Lie(Call, |signature, _| {
        let vectorcall = signature.convention == Vectorcall;
        let mut floating = signature.arguments.iter_mut().filter(|ty| ty.as_scalar().is_some_and(|scalar| !scalar.is_integer()));
        if let Some(seventh) = floating.nth(6).filter(|ty| vectorcall && **ty == Float.into()) {
            *seventh = Pointer.into();
        }
    })),
    sabotage("lookup-tries-no-decoration", Check::Lookup, LieInLookup(|signature, _| signature.convention = Cdecl)),
    sabotage("decoration-counts-the-hidden-pointer", Check::Lookup, LieInLookup(|signature, dialect| {
        if matches!(signature.place(dialect).result, Return::Memory(_)) {
            signature.arguments.push(Pointer.into());
        }
    })),
    sabotage("decoration-adds-up-unrounded-sizes", Check::Lookup, LieInLookup(|signature, dialect| {
        let bytes: u32 = signature.arguments.iter().map(|ty| ty.size(dialect)).sum();
        signature.arguments = vec![I32.into(); bytes.div_ceil(4) as usize];
    })),
];
