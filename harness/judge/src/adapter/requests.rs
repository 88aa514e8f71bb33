//! The text of the program protocol's requests. docs/protocol.md is its definition.

use std::fmt::Write;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

use callconv_abi::{CForm, CWriter, Dialect, Extent, Scalar, Signature, Type};

use super::UNDECLARABLE;

/// A runtime may never free a declaration. LuaJIT has room for 65,536 types, members and parameters.
const MOST_DECLARED: usize = 40_000;

static DECLARED: AtomicUsize = AtomicUsize::new(0);

/// Whether this process has been given as many declarations as a runtime is expected to hold.
pub(crate) fn has_declared_enough() -> bool {
    DECLARED.load(Ordering::Relaxed) >= MOST_DECLARED
}

/// A type as one word, which is also its name in C once the `c` lines are declared.
fn word(ty: Option<&Type>, writer: &mut CWriter) -> String {
    use Scalar::*;
    match ty {
        None => "void",
        Some(Type::Scalar(I32 | Enum)) => "int32_t",
        Some(Type::Scalar(U32)) => "uint32_t",
        Some(Type::Scalar(Pointer)) => "void*",
        Some(Type::Scalar(I16)) => "int16_t",
        Some(Type::Scalar(U16)) => "uint16_t",
        Some(Type::Scalar(I8)) => "int8_t",
        Some(Type::Scalar(U8)) => "uint8_t",
        Some(Type::Scalar(Bool)) => "bool",
        Some(Type::Scalar(Float)) => "float",
        Some(Type::Scalar(Double)) => "double",
        Some(Type::Scalar(I64)) => "int64_t",
        Some(Type::Scalar(U64)) => "uint64_t",
        Some(Type::Scalar(LongDouble)) => "long_double",
        Some(Type::Scalar(M128)) => "__m128",
        Some(Type::Scalar(M128i | M128d | M64)) => unreachable!("{UNDECLARABLE}"),
        Some(Type::Record(record)) => return writer.tag(record),
    }
    .into()
}

/// A name that no other request has had. A runtime may remember or even alter a declaration.
pub(super) fn new_name() -> String {
    static SERIAL: AtomicU32 = AtomicU32::new(1);
    format!("f{}", SERIAL.fetch_add(1, Ordering::Relaxed))
}

/// Whether a request declares its types.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Declarations {
    Included,
    /// An earlier request with the same name did.
    LeftOut,
}

/// The lines that every job has after its first. `addresses` has one for each argument, and last one for the result.
pub(super) fn describe(
    (name, declarations): (&str, Declarations),
    signature: &Signature,
    dialect: Dialect,
    addresses: &[usize],
) -> String {
    let mut writer = CWriter::new(format!("{name}_"), CForm::Declarations);
    let count = signature.arguments.len();
    let mut values = String::new();
    for (position, ty) in signature.arguments.iter().map(Some).chain([signature.result.as_ref()]).enumerate() {
        let key = if position < count { "argument" } else { "result" };
        let _ = writeln!(values, "{key} {} {}", word(ty, &mut writer), addresses.get(position).unwrap_or(&0));
    }

    let mut text = format!("id {name}\ndialect {dialect}\nconvention {}\n", signature.convention);
    text.extend(signature.method.then_some("method 1\n"));
    text.extend(signature.fixed.map(|fixed| format!("fixed {fixed}\n")));
    if declarations == Declarations::LeftOut {
        return text + &values;
    }
    let records: Vec<_> = writer.records().map(|(tag, record)| (tag, record.clone())).collect();
    // Each has a name and a pointer type besides itself, and a member may have an array type.
    let in_records: usize = records.iter().map(|(_, record)| 3 + 2 * record.members().len()).sum();
    DECLARED.fetch_add(3 + count + in_records, Ordering::Relaxed);
    let mut typedefs = String::new();
    for (tag, record) in &records {
        let (keyword, pack, align) = (record.kind().keyword(), record.pack().unwrap_or(0), record.align().unwrap_or(0));
        let _ = write!(text, "record {tag} {keyword} {pack} {align}");
        for member in record.members() {
            let word = word(Some(&member.ty), &mut writer);
            let _ = match member.extent {
                Extent::One => write!(text, " {word}"),
                Extent::Array(count) => write!(text, " {word}[{count}]"),
                Extent::Bits(width) => write!(text, " {word}:{width}"),
                Extent::UnnamedBits(_) | Extent::Flexible => unreachable!("{UNDECLARABLE}"),
            };
        }
        text.push('\n');
        let _ = writeln!(typedefs, "typedef {keyword} {tag} {tag};");
    }

    let free = Signature { method: false, ..signature.clone() };
    let declarator = format!("{} {name}({})", free.convention.keyword(), writer.parameters(&free));
    let pointer = format!("({} *{name}_pointer)({})", free.convention.keyword(), writer.parameters(&free));
    let [prototype, pointer] =
        [declarator, pointer].map(|declarator| writer.declare(free.result.as_ref(), &declarator));
    for line in format!("{}{typedefs}typedef {pointer};", writer.definitions()).lines() {
        let _ = writeln!(text, "c {}", line.replace("enum E", "int"));
    }
    let _ = writeln!(text, "prototype {}", prototype.replace("enum E", "int"));
    text + &values
}
