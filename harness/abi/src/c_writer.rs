//! Types and signatures as C text.

use std::fmt::Write;
use std::sync::Arc;

use crate::{ClassParts, Extent, Record, Scalar, Signature, Step, Type, member_name};

impl Step {
    /// A path as C writes it after a value's name, such as `.b[2].a`.
    pub fn spell(path: &[Self]) -> String {
        let spell = |step: &Self| match step {
            Self::Member(index) => format!(".{}", member_name(*index)),
            Self::Element(index) => format!("[{index}]"),
            Self::Real => ".real".into(),
            Self::Imaginary => ".imag".into(),
        };
        path.iter().map(spell).collect()
    }

    /// The C expression for the field at `path` in the value called `name`.
    pub fn expression(name: &str, path: &[Self]) -> String {
        match path.split_last() {
            Some((Self::Real, way)) => format!("__real__ {name}{}", Self::spell(way)),
            Some((Self::Imaginary, way)) => format!("__imag__ {name}{}", Self::spell(way)),
            _ => format!("{name}{}", Self::spell(path)),
        }
    }
}

impl Scalar {
    /// Its name in C. An enumeration is `enum E`, as [`CWriter::ENUM`] defines it.
    pub fn c_name(self) -> &'static str {
        match self {
            Self::I32 => "int",
            Self::U32 => "unsigned",
            Self::Pointer => "void *",
            Self::Enum => "enum E",
            Self::I16 => "short",
            Self::U16 => "unsigned short",
            Self::I8 => "signed char",
            Self::U8 => "unsigned char",
            Self::Bool => "bool",
            Self::Float => "float",
            Self::Double => "double",
            Self::I64 => "long long",
            Self::U64 => "unsigned long long",
            Self::LongDouble => "long double",
            Self::M128 => "__m128",
            Self::M128i => "__m128i",
            Self::M128d => "__m128d",
            Self::M64 => "__m64",
        }
    }
}

/// What reads the text, which decides how attributes are spelt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CForm {
    /// A compiler, in a file that defines `ALIGNED(n)`.
    Source,
    /// A parser of declarations with no preprocessor.
    Declarations,
    /// People and `explain`, on one line.
    OneLine,
}

/// Names types, and collects the definitions of the records among them.
#[derive(Debug)]
pub struct CWriter {
    tag_prefix: String,
    form: CForm,
    records: Vec<Arc<Record>>,
    definitions: String,
}

impl CWriter {
    /// The definition of `enum E`. Its range is that of `int`, so that any value is valid in C++ too.
    pub const ENUM: &str = "enum E { E_MIN = -2147483647 - 1, E_MAX = 2147483647 };";

    /// Records are tagged `tag_prefix` and a number.
    pub fn new(tag_prefix: impl Into<String>, form: CForm) -> Self {
        Self { tag_prefix: tag_prefix.into(), form, records: Vec::new(), definitions: String::new() }
    }

    /// The definitions of all records named so far, innermost first.
    pub fn definitions(&self) -> &str {
        &self.definitions
    }

    /// The records named so far, innermost first, with their tags.
    pub fn records(&self) -> impl Iterator<Item = (String, &Record)> {
        self.records.iter().enumerate().map(|(index, record)| (format!("{}{}", self.tag_prefix, index + 1), &**record))
    }

    /// The record's tag. The record is defined if it is new.
    pub fn tag(&mut self, record: &Arc<Record>) -> String {
        let known = self.records.iter().position(|known| known == record);
        let index = known.unwrap_or_else(|| self.define(record));
        format!("{}{}", self.tag_prefix, index + 1)
    }

    /// The type's name, or `void`.
    pub fn name<'a>(&mut self, ty: impl Into<Option<&'a Type>>) -> String {
        match ty.into() {
            None => "void".to_owned(),
            Some(Type::Scalar(scalar)) => scalar.c_name().to_owned(),
            Some(Type::Record(record)) if record.is_complex() => {
                format!("{} _Complex", self.name(&record.members()[0].ty))
            }
            Some(Type::Record(record)) => format!("{} {}", record.kind().keyword(), self.tag(record)),
        }
    }

    /// The type followed by `declarator`.
    pub fn declare<'a>(&mut self, ty: impl Into<Option<&'a Type>>, declarator: &str) -> String {
        let name = self.name(ty);
        let gap = if name.ends_with('*') { "" } else { " " };
        format!("{name}{gap}{declarator}")
    }

    /// The parameter list, without its parentheses and without `this`.
    pub fn parameters(&mut self, signature: &Signature) -> String {
        let named = signature.fixed.unwrap_or(signature.arguments.len());
        let mut parameters = self.declare_arguments(signature, usize::from(signature.method)..named);
        if signature.fixed.is_some() {
            parameters.push("...".to_owned());
        }
        if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") }
    }

    fn declare_arguments(&mut self, signature: &Signature, range: std::ops::Range<usize>) -> Vec<String> {
        range.map(|index| self.declare(&signature.arguments[index], &signature.argument_name(index))).collect()
    }

    fn define(&mut self, record: &Arc<Record>) -> usize {
        let (mut body, mut base) = (String::new(), String::new());
        for (index, member) in record.members().iter().enumerate() {
            let name = member_name(record.name_number(index));
            let declarator = match (member.extent, &member.ty) {
                (_, Type::Record(inherited)) if index == 0 && record.base().is_some() => {
                    base = format!(" : {}", self.tag(inherited));
                    continue;
                }
                (Extent::One, _) => name,
                (Extent::Array(count), _) => format!("{name}[{count}]"),
                (Extent::Flexible, _) => format!("{name}[]"),
                (Extent::Bits(width @ 0) | Extent::UnnamedBits(width), _) => format!(":{width}"),
                (Extent::Bits(width), _) => format!("{name}:{width}"),
            };
            let _ = write!(body, "{}; ", self.declare(&member.ty, &declarator));
        }
        self.records.push(record.clone());
        let (number, tag) = (self.records.len(), format!("{}{}", self.tag_prefix, self.records.len()));
        body.extend(record.class_parts().map(|parts| self.special_members(&tag, parts)));
        let aligned = match record.align() {
            Some(align) if self.form == CForm::Source => format!("ALIGNED({align}) "),
            Some(align) => format!("__declspec(align({align})) "),
            None => String::new(),
        };
        let text = format!("{} {aligned}{tag}{base} {{ {body}}};", record.kind().keyword());
        let _ = match (record.pack(), self.form != CForm::OneLine) {
            (None, true) => writeln!(self.definitions, "{text}"),
            (None, false) => write!(self.definitions, "{text} "),
            (Some(pack), true) => writeln!(self.definitions, "#pragma pack(push, {pack})\n{text}\n#pragma pack(pop)"),
            (Some(pack), false) => write!(self.definitions, "__pragma(pack(push, {pack})) {text} __pragma(pack(pop)) "),
        };
        number - 1
    }

    /// For a compiler they have bodies, which do just what the implicit ones would.
    fn special_members(&self, tag: &str, parts: ClassParts) -> String {
        let has_bodies = self.form == CForm::Source;
        let members = [
            // A copy constructor takes the implicit default one away.
            (parts.constructor || parts.copy_constructor && has_bodies, format!("{tag}()"), "{}"),
            (parts.copy_constructor, format!("{tag}(const {tag} &other)"), "{ *this = other; }"),
            (parts.destructor, format!("~{tag}()"), "{}"),
        ];
        let spell = |(_, head, body): (bool, String, &str)| match has_bodies {
            true => format!("{head} {body} "),
            false => format!("{head}; "),
        };
        members.into_iter().filter(|(is_there, ..)| *is_there).map(spell).collect()
    }
}

impl Signature {
    /// One line of C that declares it as `f`, after the records that it needs. A method is a member of `struct K`.
    /// The arguments that this call passes through `...` follow the dots in a `passing:` comment.
    pub fn prototype(&self) -> String {
        let mut writer = CWriter::new("S", CForm::OneLine);
        let head = writer.declare(self.result.as_ref(), &format!("{} f", self.convention.keyword()));
        let mut parameters = writer.parameters(self);
        if let Some(fixed) = self.fixed.filter(|fixed| *fixed < self.arguments.len()) {
            let passed = writer.declare_arguments(self, fixed..self.arguments.len());
            let _ = write!(parameters, " /* passing: {} */", passed.join(", "));
        }
        let enumeration = if self.types().any(|ty| ty.holds(Scalar::Enum)) { "enum E { E0 }; " } else { "" };
        let definitions = writer.definitions;
        if self.method {
            format!("{enumeration}{definitions}struct K {{ {head}({parameters}); }};")
        } else {
            format!("{enumeration}{definitions}{head}({parameters})")
        }
    }
}
