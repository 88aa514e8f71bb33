//! Structs, unions and classes.

use std::sync::Arc;

use super::attributes::Attributes;
use super::declarator::Declarator;
use super::{Field, MAX_BYTES, MAX_MEMBERS, MAX_NESTING, ParseError, Parser, Position, RecordShape, Result, Shape};
use crate::{ClassParts, Dialect, Extent, Flavor, Member, Record, RecordKind, Type};

/// A record while it is being read.
pub(super) struct Body<'a> {
    pub tag: &'a str,
    kind: RecordKind,
    members: Vec<Member>,
    fields: Vec<Field>,
    is_public: bool,
    parts: ClassParts,
    member_align: Option<u32>,
    nested_members: u32,
    /// Why it cannot be placed. That is an error only if it is passed by value.
    refusal: Option<String>,
}

impl Body<'_> {
    pub fn refuse(&mut self, reason: String) {
        self.refusal.get_or_insert(reason);
    }

    pub fn refuse_class(&mut self, feature: &str) {
        let tag = self.tag;
        self.refuse(format!("`{tag}` has {feature}, and the model cannot place such a class: pass it by pointer"));
    }

    fn finish(self, pack: Option<u32>, attributes: Attributes, at: Position) -> Result<Shape> {
        let (pack, tag) = (if attributes.packed { Some(1) } else { pack }, self.tag);
        if let Some(reason) = self.refusal.or(attributes.refusal) {
            return Ok(Shape::refused(reason));
        }
        if !self.members.is_empty() && !self.members.iter().any(|member| member.extent.has_value()) {
            return Ok(Shape::refused(format!("no member of `{tag}` has a value, and compilers disagree on its size")));
        }
        let is_flexible = |member: &Member| member.extent == Extent::Flexible;
        let holds_flexible = |member: &Member| member.ty.holds_extent(|extent| extent == Extent::Flexible);
        if self.members.iter().rev().skip(1).any(is_flexible) || self.members.iter().any(holds_flexible) {
            return Ok(Shape::refused(format!("`{tag}` has a flexible array that is not its own last member")));
        }
        if pack.is_some() && self.member_align.is_some() {
            return Ok(Shape::refused(format!("compilers disagree on `{tag}`, which is packed but aligns a member")));
        }
        let depth = 1 + self.fields.iter().map(|field| field.shape.depth()).max().unwrap_or(0);
        if depth > MAX_NESTING {
            return Err(at.too_deep());
        }
        // `Record::new` needs a size that fits 32 bits, whatever the padding.
        let most = |member: &Member| largest_size(member) + u64::from(largest_align(member).max(16));
        if self.members.iter().map(most).sum::<u64>() > i32::MAX as u64 {
            return Err(too_large(at));
        }
        let align = attributes.align.max(self.member_align);
        let ty = Type::from(Record::of_flavor(Flavor::Class(self.parts), self.kind, self.members, pack, align));
        if largest_size(&ty.clone().into()) > MAX_BYTES.into() {
            return Err(too_large(at));
        }
        Ok(Shape::Record(Arc::new(RecordShape { ty, fields: self.fields, depth, nested_members: self.nested_members })))
    }
}

fn largest_size(member: &Member) -> u64 {
    u64::from(member.ty.largest_size()) * u64::from(member.extent.count())
}

fn largest_align(member: &Member) -> u32 {
    Dialect::ALL.into_iter().map(|dialect| member.ty.layout(dialect).align).fold(1, u32::max)
}

fn too_large(at: Position) -> ParseError {
    at.error("this type is over the limit of 1 MiB")
}

impl<'a> Parser<'a, '_> {
    /// Reads from the keyword on. `leading` are the attributes before it.
    pub(super) fn record(&mut self, leading: &mut Attributes) -> Result<Shape> {
        let keyword = self.take();
        let mut attributes = Attributes::default();
        self.attributes(&mut attributes)?;
        let tag = self.eat_word().map(|tag| tag.text);
        self.eat("final");
        if !matches!(self.peek(), "{" | ":") {
            let tag = tag.ok_or_else(|| self.expected("a tag or `{`"))?;
            let shape = self.find_tag(tag).cloned().unwrap_or_else(|| Shape::undefined(tag));
            self.scope.tags.insert(tag, shape.clone());
            return Ok(shape);
        }
        if leading.is_declspec {
            attributes.align = attributes.align.max(leading.align.take());
        }
        self.scope.tags.extend(tag.map(|tag| (tag, Shape::undefined(tag))));
        let mut body = Body {
            tag: tag.unwrap_or(if keyword.text == "union" { "the union" } else { "the struct" }),
            kind: if keyword.text == "union" { RecordKind::Union } else { RecordKind::Struct },
            members: Vec::new(),
            fields: Vec::new(),
            is_public: keyword.text != "class",
            parts: ClassParts::default(),
            member_align: None,
            nested_members: 0,
            refusal: None,
        };
        let pack = self.pack;
        self.unspelled(|parser| parser.body(&mut body))?;
        if self.peek().starts_with("__attribute") {
            self.attributes(&mut attributes)?;
        }
        let shape = body.finish(pack, attributes, keyword.at)?;
        self.scope.tags.extend(tag.map(|tag| (tag, shape.clone())));
        Ok(shape)
    }

    fn body(&mut self, body: &mut Body<'a>) -> Result<()> {
        if self.eat(":") {
            self.base_class(body)?;
        }
        self.expect("{")?;
        while !self.eat("}") {
            let first = usize::from(matches!(self.peek(), "virtual" | "explicit" | "inline" | "constexpr"));
            let is_constructor = self.ahead(first) == body.tag && self.ahead(first + 1) == "(";
            match (self.peek(), self.ahead(1)) {
                ("", _) => return Err(self.expected("`}`")),
                ("public" | "protected" | "private", ":") => {
                    body.is_public = self.take().text == "public";
                    self.take();
                }
                _ if is_constructor || matches!(self.ahead(first), "~" | "operator") => {
                    self.special_member(body, first)?;
                }
                _ => self.declaration(Some(body))?,
            }
        }
        Ok(())
    }

    fn base_class(&mut self, body: &mut Body<'a>) -> Result<()> {
        while matches!(self.peek(), "public" | "protected" | "private" | "virtual") {
            if self.take().text == "virtual" {
                body.refuse_class("a virtual base class");
            }
        }
        let at = self.token().at;
        let shape = self.named_type(&mut Attributes::default())?;
        let shape = self.completed(&shape);
        match (shape.by_value(at), &shape) {
            _ if self.peek() == "," => body.refuse_class("several base classes"),
            (Ok(ty), Shape::Record(record)) if ty.as_record().is_some_and(|it| it.kind() == RecordKind::Struct) => {
                (body.parts.base, body.nested_members) = (true, record.nested_members + 1);
                body.members.push(ty.into());
                body.fields.push(Field { name: None, shape });
            }
            (Ok(_), _) => return Err(at.error("a base class must be a struct or a class")),
            (Err(error), _) => body.refuse(error.message),
        }
        self.skip_to(&["{", ";"])
    }

    /// Reads a constructor, a destructor or a conversion. Its name is `first` tokens ahead.
    fn special_member(&mut self, body: &mut Body<'a>, first: usize) -> Result<()> {
        let start = self.trail.len();
        self.skip_to(&["{", ";", "}"])?;
        let words: Vec<&str> = self.trail[start..].iter().copied().filter(|word| *word != "const").collect();
        match (words.get(first..).unwrap_or_default(), words.last()) {
            (["operator", ..], _) => {}
            _ if words.first() == Some(&"virtual") => body.refuse_class("a virtual function"),
            (_, Some(&"default" | &"delete")) => body.refuse_class("a defaulted or deleted constructor or destructor"),
            (["~", ..], _) => body.parts.destructor = true,
            ([_, "(", own, "&" | "&&", ")", ..] | [_, "(", own, "&" | "&&", _, ")", ..], _) if *own == body.tag => {
                body.parts.copy_constructor = true;
            }
            ([_, "(", own, "&" | "&&", ..], _) if *own == body.tag => body.refuse_class("a constructor that may copy"),
            _ => body.parts.constructor = true,
        }
        self.skip_group()
    }

    /// A type as the model has it in a record, where an array of arrays is one array.
    pub(super) fn member_of(&self, shape: &Shape, at: Position) -> Result<Member> {
        let Shape::Array(element, count) = shape else { return Ok(self.completed(shape).by_value(at)?.into()) };
        let Member { ty, extent } = self.member_of(element, at)?;
        let member = Member::array(ty, extent.count().saturating_mul(*count));
        if largest_size(&member) > MAX_BYTES.into() { Err(too_large(at)) } else { Ok(member) }
    }

    fn completed_member(&self, shape: &Shape) -> Shape {
        match shape {
            Shape::Array(element, count) => Shape::Array(Arc::new(self.completed_member(element)), *count),
            other => self.completed(other),
        }
    }

    /// Adds a data member, and reads its width if it has one.
    pub(super) fn member(&mut self, body: &mut Body<'a>, declarator: Declarator<'a>) -> Result<()> {
        let Declarator { parameter, mut attributes, is_flexible, .. } = declarator;
        let (at, tag) = (parameter.at, body.tag);
        let width = if self.eat(":") { Some(self.count()?) } else { None };
        self.attributes(&mut attributes)?;
        body.parts.constructor |= !body.is_public;
        if parameter.spelling.ends_with('&') || self.peek() == "=" {
            body.refuse_class("a reference or an initialiser for a member");
        }
        let shape = self.completed_member(&parameter.shape);
        let mut member = match self.member_of(&shape, at) {
            Ok(member) => member,
            Err(error) => {
                body.refuse(error.message);
                return Ok(());
            }
        };
        if let Some(width) = width {
            let integer = member.ty.as_scalar().filter(|scalar| scalar.is_integer() && member.extent == Extent::One);
            if integer.is_none_or(|scalar| width > 8 * scalar.largest_size()) {
                return Err(at.error(format!("`{}` cannot hold a bitfield of {width} bits", parameter.spelling)));
            }
            let has_name = parameter.name.is_some() || width == 0;
            member.extent = if has_name { Extent::Bits(width) } else { Extent::UnnamedBits(width) };
        } else if is_flexible {
            member.extent = Extent::Flexible;
        } else if member.extent == Extent::Array(0) && !parameter.spelling.contains('[') {
            body.refuse(format!("`{}` may be a flexible or a zero-length array: write it out", parameter.spelling));
        }
        // The model aligns only whole records, which comes to the same for a member at offset 0.
        let is_at_start = body.kind == RecordKind::Union || body.members.is_empty();
        if attributes.packed || attributes.align.is_some() && !is_at_start {
            body.refuse(format!("the model cannot align or pack one member of `{tag}`: write the padding out"));
        }
        body.member_align = body.member_align.max(attributes.align);
        let mut element = &shape;
        while let Shape::Array(inner, _) = element {
            element = inner;
        }
        body.nested_members += 1 + if let Shape::Record(record) = element { record.nested_members } else { 0 };
        if body.nested_members > MAX_MEMBERS {
            return Err(at.error(format!("`{tag}` is over the limit of {MAX_MEMBERS} members, nested ones included")));
        }
        body.members.push(member);
        body.fields.push(Field { name: parameter.name, shape });
        Ok(())
    }
}
