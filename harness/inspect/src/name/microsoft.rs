//! Microsoft's C++ names, which spell out the convention and the types.

use callconv_abi::{Convention, Dialect, Scalar, Signature};
use msvc_demangler::{CallingConv, DemangleFlags, FuncClass, Name, Operator, ParseResult, Type};

use super::{MAX_MANGLED_LENGTH, NameFacts};
use crate::{Candidates, Reading};

const MAX_EXPANSION: u64 = 1 << 16;

pub(super) fn read(name: &str) -> Option<NameFacts> {
    if name.len() > MAX_MANGLED_LENGTH || expansion_bound(name) > MAX_EXPANSION {
        return None;
    }
    let parsed = msvc_demangler::parse(name).ok()?;
    let demangled = Some(msvc_demangler::serialize(&parsed, DemangleFlags::llvm()));
    let (convention, parameters, result, has_this) = match &parsed.symbol_type {
        Type::MemberFunction(class, convention, parameters, _, result) => {
            (convention, parameters, result, !class.intersects(FuncClass::STATIC | FuncClass::GLOBAL))
        }
        Type::NonMemberFunction(convention, parameters, _, result) => (convention, parameters, result, false),
        other => {
            let is_data = matches!(other, Type::Var(..) | Type::CXXVFTable(..) | Type::CXXVBTable(..));
            return Some(NameFacts { demangled, is_data, ..NameFacts::default() });
        }
    };
    let convention = match convention {
        CallingConv::Cdecl => Some(Convention::Cdecl),
        CallingConv::Stdcall => Some(Convention::Stdcall),
        CallingConv::Fastcall => Some(Convention::Fastcall),
        CallingConv::Thiscall => Some(Convention::Thiscall),
        CallingConv::Pascal | CallingConv::_Regcall => None,
    };
    let signature = convention.and_then(|convention| signature(convention, &parameters.types, result, has_this));
    let popped = match convention {
        Some(Convention::Cdecl) => Some(0),
        _ if may_take_a_hidden_flag(&parsed) => None,
        _ => signature.as_ref().and_then(|signature| u16::try_from(signature.place(Dialect::Msvc).popped).ok()),
    };
    let reading = Reading { convention: convention.map(Candidates::One), popped };
    Some(NameFacts { reading, demangled, signature, ..NameFacts::default() })
}

/// The demangler copies an earlier type for each digit that refers to one, and has no limit of its own.
/// A type ends at `@` or `Z`, so the digits between two of those can multiply the size only once.
fn expansion_bound(name: &str) -> u64 {
    let growth = |part: &str| 1 + part.bytes().filter(u8::is_ascii_digit).count() as u64;
    name.split(['@', 'Z']).map(growth).fold(1, u64::saturating_mul)
}

/// The constructor of a class with virtual bases takes one more argument than its name shows.
fn may_take_a_hidden_flag(parsed: &ParseResult) -> bool {
    let name = match &parsed.symbol.name {
        Name::Template(name, _) => name,
        name => name,
    };
    matches!(name, Name::Operator(Operator::Ctor | Operator::CopyCtorClosure))
}

/// A member function has `this` as its first argument.
fn signature(convention: Convention, parameters: &[Type], result: &Type, has_this: bool) -> Option<Signature> {
    let mut arguments = Vec::from_iter(has_this.then_some(Scalar::Pointer));
    for parameter in parameters.iter().filter(|parameter| !matches!(parameter, Type::Void(_) | Type::VarArgs)) {
        arguments.push(scalar(parameter)?);
    }
    let result = if matches!(result, Type::None | Type::Void(_)) { None } else { Some(scalar(result)?.into()) };
    let fixed = parameters.contains(&Type::VarArgs).then_some(arguments.len());
    Some(Signature { result, fixed, ..Signature::new(convention, None, arguments) })
}

/// None for a type whose size the name does not give: a class, an enum or a member pointer.
fn scalar(of: &Type) -> Option<Scalar> {
    Some(match of {
        Type::Bool(_) => Scalar::Bool,
        Type::Char(_) | Type::Schar(_) => Scalar::I8,
        Type::Uchar(_) | Type::Char8(_) => Scalar::U8,
        Type::Short(_) => Scalar::I16,
        Type::Ushort(_) | Type::Wchar(_) | Type::Char16(_) => Scalar::U16,
        Type::Int(_) | Type::Long(_) => Scalar::I32,
        Type::Uint(_) | Type::Ulong(_) | Type::Char32(_) => Scalar::U32,
        Type::Int64(_) => Scalar::I64,
        Type::Uint64(_) => Scalar::U64,
        Type::Float(_) => Scalar::Float,
        Type::Double(_) | Type::Ldouble(_) => Scalar::Double,
        Type::Ptr(..) | Type::Ref(..) | Type::RValueRef(..) => Scalar::Pointer,
        _ => return None,
    })
}
