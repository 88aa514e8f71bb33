//! How to declare an export in C, Rust, P/Invoke and Magic.

use std::iter;

use callconv_abi::{Convention, Scalar, Signature, Type};
use serde::Serialize;

use crate::name::{self, NameFacts};
use crate::{Candidates, Reading};

/// A function with more stack words than this takes a struct by value, and a list of words would not help.
const MAX_PLACEHOLDERS: usize = 64;

/// One export's declarations. A language that cannot make the call has None.
#[derive(Debug, Clone, Serialize)]
pub struct Declarations {
    /// A C prototype.
    pub c: String,
    /// A Rust `extern` block.
    pub rust: String,
    /// A C# `DllImport`; .NET has no fastcall.
    pub pinvoke: Option<String>,
    /// A Magic expression; Magic has no thiscall, 64-bit integers, ordinals or variadic calls.
    pub magic: Option<String>,
    /// How far the types can be trusted.
    pub note: &'static str,
}

pub(crate) struct Subject<'a> {
    /// The DLL's file name.
    pub dll: &'a str,
    pub name: Option<&'a str>,
    pub ordinal: u16,
    /// The verdict on it.
    pub reading: Reading,
    pub facts: &'a NameFacts,
    /// The bytes of stack arguments that the code was seen to read.
    pub read_bytes: u16,
}

struct Spelling {
    c: &'static str,
    rust: &'static str,
    csharp: &'static str,
}

/// No type is `void`. A name or a placeholder gives only scalars.
fn spell(ty: Option<&Type>) -> Spelling {
    let (c, rust, csharp) = match ty.and_then(Type::as_scalar) {
        None => ("void", "()", "void"),
        Some(Scalar::Bool) => ("_Bool", "bool", "byte"),
        Some(Scalar::I8) => ("signed char", "i8", "sbyte"),
        Some(Scalar::U8) => ("unsigned char", "u8", "byte"),
        Some(Scalar::I16) => ("short", "i16", "short"),
        Some(Scalar::U16) => ("unsigned short", "u16", "ushort"),
        Some(Scalar::I32 | Scalar::Enum) => ("int", "i32", "int"),
        Some(Scalar::U32) => ("unsigned", "u32", "uint"),
        Some(Scalar::I64) => ("long long", "i64", "long"),
        Some(Scalar::U64) => ("unsigned long long", "u64", "ulong"),
        Some(Scalar::Float) => ("float", "f32", "float"),
        Some(Scalar::Double | Scalar::LongDouble) => ("double", "f64", "double"),
        Some(Scalar::Pointer) => ("void*", "*mut core::ffi::c_void", "IntPtr"),
        Some(Scalar::M128) => ("__m128", "core::arch::x86::__m128", "Vector128<float>"),
        Some(Scalar::M128i) => ("__m128i", "core::arch::x86::__m128i", "Vector128<int>"),
        Some(Scalar::M128d) => ("__m128d", "core::arch::x86::__m128d", "Vector128<double>"),
        Some(Scalar::M64) => ("__m64", "core::arch::x86::__m64", "Vector64<int>"),
    };
    Spelling { c, rust, csharp }
}

pub(crate) fn declarations(subject: &Subject) -> Option<Declarations> {
    let Reading { convention, popped } = subject.reading;
    let convention = convention.map(Candidates::safest)?;
    let name_is_confirmed = popped.is_some() && popped == subject.facts.reading.popped;
    let (signature, note) = match subject.facts.signature.clone().filter(|_| name_is_confirmed) {
        Some(signature) => (signature, "The types come from the mangled name."),
        None if convention == Convention::Cdecl => (
            placeholders(subject, convention)?,
            "Each int stands for 4 bytes of unknown type. The function may take more arguments than it was seen to read.",
        ),
        None => (placeholders(subject, convention)?, "Each int stands for 4 bytes of unknown type."),
    };
    let function = Function { subject, convention, signature, identifier: identifier(subject) };
    Some(Declarations {
        c: function.c(),
        rust: function.rust(),
        pinvoke: function.pinvoke(),
        magic: function.magic(),
        note,
    })
}

/// A signature of 4-byte words that fills the same registers and stack bytes as the real one.
fn placeholders(subject: &Subject, convention: Convention) -> Option<Signature> {
    let words = |bytes: u16| bytes.is_multiple_of(4).then_some(usize::from(bytes / 4));
    let popped = subject.reading.popped;
    let count = match convention {
        Convention::Cdecl => words(subject.read_bytes)?,
        Convention::Stdcall => words(popped.or(subject.facts.argument_bytes)?)?,
        Convention::Thiscall => 1 + words(popped?)?,
        Convention::Fastcall => {
            let stack = words(popped?)?;
            match subject.facts.argument_bytes.and_then(words) {
                Some(named) if stack == 0 => named.min(2),
                _ => 2 + stack,
            }
        }
        // Which of its arguments are in XMM registers is not known.
        _ => return None,
    };
    let first = if convention == Convention::Thiscall { Scalar::Pointer } else { Scalar::I32 };
    let arguments = iter::once(first).chain(iter::repeat(Scalar::I32)).take(count);
    (count <= MAX_PLACEHOLDERS).then(|| Signature::new(convention, Scalar::I32, arguments))
}

fn identifier(subject: &Subject) -> String {
    let is_identifier = |name: &String| {
        name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
    };
    let plain = subject.name.map(name::plain);
    plain.filter(is_identifier).unwrap_or_else(|| format!("ordinal_{}", subject.ordinal))
}

struct Function<'a> {
    subject: &'a Subject<'a>,
    convention: Convention,
    signature: Signature,
    identifier: String,
}

impl Function<'_> {
    fn parameters(&self, declare: impl Fn(Spelling, String) -> String, ellipsis: &str) -> String {
        let numbered = self.signature.arguments.iter().zip(1..);
        let fixed = numbered.map(|(argument, number)| declare(spell(Some(argument)), format!("a{number}")));
        fixed.chain(self.signature.fixed.map(|_| ellipsis.into())).collect::<Vec<_>>().join(", ")
    }

    /// The DLL's name without `.dll`, which Rust and Magic add themselves. None if it ends otherwise.
    fn module(&self) -> Option<&str> {
        let (stem, extension) = self.subject.dll.rsplit_once('.')?;
        extension.eq_ignore_ascii_case("dll").then_some(stem)
    }

    fn c(&self) -> String {
        let parameters = self.parameters(|of, name| format!("{} {name}", of.c), "...");
        let parameters = if parameters.is_empty() { "void" } else { &parameters };
        format!("{} __{} {}({parameters});", spell(self.signature.result.as_ref()).c, self.convention, self.identifier)
    }

    fn rust(&self) -> String {
        let library = match self.module() {
            Some(module) => format!("name = {module:?}"),
            None => format!("name = {:?}, modifiers = \"+verbatim\"", self.subject.dll),
        };
        let attribute = match self.subject.name {
            Some(name) if name == self.identifier => String::new(),
            // For the msvc target, rustc cuts a link name at its first `@` or decorates it again.
            Some(name) if !name.contains('@') => format!("#[link_name = {name:?}] "),
            _ => format!("#[link_ordinal({})] ", self.subject.ordinal),
        };
        let parameters = self.parameters(|of, name| format!("{name}: {}", of.rust), "...");
        let result =
            self.signature.result.as_ref().map(|ty| format!(" -> {}", spell(Some(ty)).rust)).unwrap_or_default();
        format!(
            "#[link({library}, kind = \"raw-dylib\", import_name_type = \"undecorated\")]\n\
             unsafe extern \"{}\" {{ {attribute}fn {}({parameters}){result}; }}",
            self.convention, self.identifier
        )
    }

    fn pinvoke(&self) -> Option<String> {
        let convention = match self.convention {
            Convention::Cdecl => "Cdecl",
            Convention::Stdcall => "StdCall",
            Convention::Thiscall => "ThisCall",
            _ => return None,
        };
        Some(format!(
            "[DllImport({:?}, EntryPoint = {:?}, ExactSpelling = true, CallingConvention = CallingConvention.{convention})]\n\
             static extern {} {}({});",
            self.subject.dll,
            name::label(self.subject.name, self.subject.ordinal),
            spell(self.signature.result.as_ref()).csharp,
            self.identifier,
            self.parameters(|of, name| format!("{} {name}", of.csharp), "__arglist"),
        ))
    }

    fn magic(&self) -> Option<String> {
        let form = match self.convention {
            _ if self.signature.fixed.is_some() => return None,
            Convention::Cdecl => "CallDLL",
            Convention::Stdcall => "CallDLLS",
            Convention::Fastcall => "CallDLLF",
            // A lone argument is in ECX either way.
            Convention::Thiscall if self.signature.arguments.len() == 1 => "CallDLLF",
            _ => return None,
        };
        let types = self.signature.arguments.iter().map(Some).chain([self.signature.result.as_ref()]);
        let letters: String =
            types.map(|ty| callconv_magic::letter_of(ty.and_then(Type::as_scalar))).collect::<Option<_>>()?;
        let target = format!("{}.{}", self.module()?, self.subject.name?);
        Some(format!("{form}('{target}', '{letters}'{})", magic_arguments(self.signature.arguments.len())))
    }
}

/// `, a1, a2` and so on.
pub(crate) fn magic_arguments(count: usize) -> String {
    (1..=count).map(|number| format!(", a{number}")).collect()
}
