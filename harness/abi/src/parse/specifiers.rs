//! The start of a declaration, which names a type.

use super::attributes::{Attributes, is_convention};
use super::lexer::{Token, is_word};
use super::{ParseError, Parser, Position, Result, Shape};
use crate::Scalar;

const TYPE_KEYWORDS: [&str; 18] = [
    "void",
    "char",
    "short",
    "int",
    "long",
    "signed",
    "unsigned",
    "float",
    "double",
    "_Bool",
    "__wchar_t",
    "__wchar32_t",
    "_Complex",
    "__complex__",
    "__int8",
    "__int16",
    "__int32",
    "__int64",
];

/// Keywords for types that the model lacks. They must not be taken for names.
const FOREIGN_TYPES: [&str; 16] = [
    "__int128",
    "__float80",
    "__float128",
    "__fp16",
    "__bf16",
    "_Float16",
    "_Float32",
    "_Float64",
    "_Float128",
    "_Float32x",
    "_Float64x",
    "_Decimal32",
    "_Decimal64",
    "_Decimal128",
    "_Imaginary",
    "_Atomic",
];

fn is_type_keyword(word: &str) -> bool {
    TYPE_KEYWORDS.contains(&word) || word.starts_with('_') && FOREIGN_TYPES.contains(&word)
}

const STORAGE_KEYWORDS: [&str; 10] =
    ["typedef", "static", "virtual", "friend", "extern", "inline", "register", "mutable", "constexpr", "explicit"];

/// How the names of macros that only import or export tend to end.
const LINKAGE_MACRO_ENDINGS: [&str; 8] = ["API", "EXPORT", "IMPORT", "IMP", "EXTERN", "LINKAGE", "DLL", "PUBLIC"];

pub(super) struct Specifiers<'a> {
    pub shape: Shape,
    pub attributes: Attributes,
    pub storage: Vec<&'a str>,
    /// The tokens that spell the type.
    pub spelling: Vec<&'a str>,
    pub at: Position,
}

pub(super) fn unknown_word(word: Token) -> ParseError {
    word.at.error(format!("`{}` is not known: if it is a macro, #define it first or leave it out", word.text))
}

impl<'a> Parser<'a, '_> {
    pub(super) fn starts_type(&self, word: &str) -> bool {
        is_type_keyword(word)
            || matches!(word, "struct" | "union" | "class" | "enum" | "const" | "volatile")
            || self.find_type(word).is_some()
    }

    pub(super) fn specifiers(&mut self) -> Result<Specifiers<'a>> {
        let (start, mut at) = (self.trail.len(), self.token().at);
        let (mut attributes, mut storage, mut keywords) = (Attributes::default(), Vec::new(), Vec::new());
        let mut named: Option<(Token, Shape)> = None;
        loop {
            self.decorations(&mut attributes)?;
            let token = self.token();
            if STORAGE_KEYWORDS.contains(&token.text) {
                storage.push(self.unspelled(Self::take).text);
                self.unspelled(|parser| parser.eat("\"C\"") || parser.eat("\"C++\""));
            } else if is_type_keyword(token.text) {
                match &named {
                    Some((word, Shape::Opaque(_))) if word.text != "struct" => return Err(unknown_word(*word)),
                    Some(_) => return Err(self.expected("`;` or a name")),
                    None if keywords.is_empty() => at = token.at,
                    None => {}
                }
                keywords.push(self.take().text);
            } else if named.is_some() || !keywords.is_empty() {
                break;
            } else if token.text == "[" {
                self.unspelled(Self::skip_group)?;
            } else if self.is_linkage_macro() {
                self.unspelled(Self::take);
                self.assumptions.insert(format!("{} is not defined, and is taken to name no convention.", token.text));
            } else {
                at = token.at;
                named = Some((token, self.named_type(&mut attributes)?));
            }
        }
        let shape = match named {
            Some((_, shape)) => shape,
            None => {
                keyword_type(&keywords).ok_or_else(|| at.error(format!("`{}` is not a type", keywords.join(" "))))?
            }
        };
        storage.sort_unstable();
        storage.dedup();
        Ok(Specifiers { shape, attributes, storage, spelling: self.trail[start..].to_vec(), at })
    }

    /// Whether the next word looks like `MYLIB_API` and has a type after it.
    fn is_linkage_macro(&self) -> bool {
        let (word, next) = (self.peek(), self.ahead(1));
        let next_is_unknown_type = is_word(next) && (is_word(self.ahead(2)) || self.ahead(2) == "*");
        LINKAGE_MACRO_ENDINGS.iter().any(|ending| word.ends_with(ending))
            && !self.starts_type(word)
            && (self.starts_type(next) || next_is_unknown_type && !is_convention(next))
    }

    pub(super) fn named_type(&mut self, attributes: &mut Attributes) -> Result<Shape> {
        match self.peek() {
            "struct" | "union" | "class" => return self.nested(|parser| parser.record(attributes)),
            "enum" => return self.nested(Self::enumeration),
            "template" => return Err(self.error("templates are not read: write the declaration out for one type")),
            _ => {}
        }
        self.eat("::");
        let mut name = self.eat_word().ok_or_else(|| self.expected("a type"))?.text;
        while self.eat("::") {
            name = self.eat_word().ok_or_else(|| self.expected("a type's name"))?.text;
        }
        if self.peek() == "<" {
            self.skip_template_arguments()?;
            return Ok(Shape::refused(format!("the layout of the template `{name}` is not known: pass it by pointer")));
        }
        Ok(self.find_type(name).unwrap_or_else(|| match name.strip_prefix("LP") {
            Some(target) if !target.is_empty() && !target.contains(char::is_lowercase) => {
                self.assumptions.insert(format!("{name} is not defined, and is taken to be a pointer."));
                Shape::undefined(target).pointer()
            }
            _ => Shape::undefined(name),
        }))
    }

    fn skip_template_arguments(&mut self) -> Result<()> {
        let mut depth = 0;
        loop {
            match self.take().text {
                "" => return Err(self.expected("`>`")),
                "<" => depth += 1,
                closing @ (">" | ">>") => depth -= closing.len() as i32,
                _ => {}
            }
            if depth <= 0 {
                return Ok(());
            }
        }
    }

    fn enumeration(&mut self) -> Result<Shape> {
        self.take();
        let _ = self.eat("class") || self.eat("struct");
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let tag = self.eat_word();
        let mut shape = tag.and_then(|tag| self.find_tag(tag.text)).cloned();
        // A colon may also start an unnamed bitfield.
        let has_base = self.peek() == ":" && (self.starts_type(self.ahead(1)) || self.ahead(2) == "::");
        if has_base {
            self.take();
            shape = Some(self.unspelled(Self::specifiers)?.shape);
        }
        if self.peek() == "{" {
            let fits = self.unspelled(Self::enumerators)?;
            self.attributes(&mut attributes)?;
            if !has_base {
                let unsure = "compilers disagree on the size of this enumeration: give it an underlying type";
                shape = (attributes.packed || !fits).then(|| Shape::refused(unsure));
            }
        }
        let shape = shape.unwrap_or(Shape::Number(Scalar::Enum));
        self.scope.tags.extend(tag.map(|tag| (tag.text, shape.clone())));
        Ok(shape)
    }

    /// Defines the constants, and tells whether they all fit 32 bits.
    fn enumerators(&mut self) -> Result<bool> {
        self.expect("{")?;
        let (mut value, mut fits) = (Some(0), true);
        while let Some(name) = self.eat_word() {
            self.attributes(&mut Attributes::default())?;
            if self.eat("=") {
                value = self.constant_if_known(&[",", "}"])?;
            }
            self.scope.constants.extend(value.map(|value| (name.text, value)));
            fits &= value.is_none_or(|value| i32::try_from(value).is_ok() || u32::try_from(value).is_ok());
            value = value.and_then(|value| value.checked_add(1));
            self.eat(",");
        }
        self.expect("}").map(|()| fits)
    }

    /// Skips an expression that placement does not need, which may use names from headers that were not given.
    fn constant_if_known(&mut self, stops: &[&str]) -> Result<Option<i64>> {
        let start = self.next;
        self.skip_to(stops)?;
        let end = std::mem::replace(&mut self.next, start);
        let value = self.constant().ok();
        self.next = end;
        Ok(value)
    }
}

fn keyword_type(keywords: &[&str]) -> Option<Shape> {
    use Scalar::*;
    if let Some(foreign) = keywords.iter().find(|word| FOREIGN_TYPES.contains(word)) {
        return Some(Shape::refused(format!("the model cannot place `{foreign}`")));
    }
    if let Some(position) = keywords.iter().position(|word| matches!(*word, "_Complex" | "__complex__")) {
        let part = [&keywords[..position], &keywords[position + 1..]].concat();
        return Some(match if part.is_empty() { Shape::Number(Double) } else { keyword_type(&part)? } {
            Shape::Number(part) if !part.is_integer() => Shape::complex(part),
            _ => Shape::refused("the model can place only a _Complex of float, double or long double"),
        });
    }
    let count = |keyword| keywords.iter().filter(|word| **word == keyword).count();
    let (signs, ints) = (count("signed") + count("unsigned"), count("int"));
    let mut rest: Vec<&str> =
        keywords.iter().copied().filter(|w| !matches!(*w, "signed" | "unsigned" | "int")).collect();
    rest.sort_unstable();
    let integer = |signed, unsigned| Shape::Number(if count("unsigned") == 1 { unsigned } else { signed });
    Some(match (&rest[..], signs, ints) {
        (["void"], 0, 0) => Shape::Void,
        (["char"], 0, 0) => Shape::Character(I8),
        (["__wchar_t"], 0, 0) => Shape::Character(U16),
        (["__wchar32_t"], 0, 0) => Shape::Character(I32),
        (["_Bool"], 0, 0) => Shape::Number(Bool),
        (["float"], 0, 0) => Shape::Number(Float),
        (["double"], 0, 0) => Shape::Number(Double),
        (["double", "long"], 0, 0) => Shape::Number(LongDouble),
        (["char" | "__int8"], 0..=1, 0) => integer(I8, U8),
        (["short" | "__int16"], 0..=1, 0..=1) => integer(I16, U16),
        ([] | ["long" | "__int32"], 0..=1, 0..=1) => integer(I32, U32),
        (["long", "long"] | ["__int64"], 0..=1, 0..=1) => integer(I64, U64),
        _ => return None,
    })
}
