//! Whole declarations, and the blocks that hold them.

use std::sync::Arc;

use super::attributes::Attributes;
use super::declarator::Declarator;
use super::lexer::Token;
use super::records::Body;
use super::specifiers::{Specifiers, unknown_word};
use super::{FunctionShape, Parser, Result, Shape};

/// A function that may turn out to be the last.
pub(super) struct Declared<'a> {
    pub name: Token<'a>,
    pub class: Option<&'a str>,
    pub is_method: bool,
    pub function: Arc<FunctionShape>,
}

impl<'a> Parser<'a, '_> {
    /// Reads the whole text.
    pub(super) fn declarations(&mut self) -> Result<()> {
        let mut open_blocks = 0;
        while !self.peek().is_empty() {
            self.trail.clear();
            match (self.peek(), self.ahead(1), self.ahead(2)) {
                ("extern", "\"C\"" | "\"C++\"", "{") | ("namespace", _, "{") => {
                    self.scope.namespaces.insert(self.ahead(1));
                    self.next += 3;
                    open_blocks += 1;
                }
                ("}", ..) if open_blocks > 0 => {
                    self.take();
                    open_blocks -= 1;
                }
                _ => self.declaration(None)?,
            }
        }
        Ok(())
    }

    /// Reads one declaration, in the body of a record or outside any.
    pub(super) fn declaration(&mut self, mut body: Option<&mut Body<'a>>) -> Result<()> {
        match (self.peek(), self.ahead(2)) {
            (";", _) => return self.expect(";"),
            ("__pragma", _) => return self.pragma(),
            ("using", "=") => return self.alias(),
            ("using" | "static_assert" | "_Static_assert", _) => return self.skip_to(&[";"]),
            _ => {}
        }
        let specifiers = self.specifiers()?;
        loop {
            let declarator = self.declarator(&specifiers, false)?;
            let is_function = matches!(declarator.parameter.shape, Shape::Function(_));
            self.declare(&specifiers, declarator, body.as_deref_mut())?;
            if is_function {
                while matches!(self.peek(), "noexcept" | "throw" | "override" | "final") {
                    self.skip_call()?;
                }
                if self.peek() == "{" {
                    return self.skip_group();
                }
            }
            if self.peek() == "=" {
                self.skip_to(&[",", ";", "}"])?;
            }
            if !self.eat(",") {
                break;
            }
        }
        match self.peek() {
            "" | "}" => Ok(()),
            _ if self.token().is_word() && matches!(self.ahead(1), ";" | "") => Err(unknown_word(self.token())),
            _ => self.expect(";"),
        }
    }

    fn alias(&mut self) -> Result<()> {
        let name = self.ahead(1);
        self.next += 3;
        let shape = self.type_name()?;
        self.scope.typedefs.insert(name, shape);
        Ok(())
    }

    fn declare(&mut self, specifiers: &Specifiers<'a>, new: Declarator<'a>, body: Option<&mut Body<'a>>) -> Result<()> {
        let has = |keyword| specifiers.storage.contains(&keyword);
        let shape = &new.parameter.shape;
        let Some(name) = new.name else {
            // A record with no name is an anonymous member, unless it is there only to define its tag.
            let is_record = matches!(specifiers.spelling.last(), Some(&"struct" | &"union"));
            return match body {
                Some(body) if self.peek() == ":" || is_record && !has("typedef") => self.member(body, new),
                Some(body) if matches!(self.completed(shape), Shape::Record(_)) && !has("friend") => {
                    body.refuse(format!(
                        "C and C++ disagree on whether `{}` is a member: name it",
                        new.parameter.spelling
                    ));
                    Ok(())
                }
                _ if matches!(shape, Shape::Function(_)) => Err(specifiers.at.error(
                    "a function needs a result type and a name, as in `int f(int)`; any macro here needs a #define",
                )),
                _ => Ok(()),
            };
        };
        if let Shape::Function(function) = shape.pointee().unwrap_or(shape) {
            self.last_function_type =
                Some(Declared { name, class: None, is_method: false, function: function.clone() });
        }
        match (shape, body) {
            _ if has("typedef") => self.define_type(name.text, shape, &new.attributes),
            (Shape::Function(function), Some(body)) if !has("friend") => {
                if has("virtual") {
                    body.refuse_class("a virtual function");
                } else if name.text == "operator" {
                    body.refuse_class("an operator");
                }
                let (class, is_method, function) = (body.tag, !has("static"), function.clone());
                self.scope.methods.insert((class, name.text), (is_method, function.convention));
                self.last_function = Some(Declared { name, class: Some(class), is_method, function });
            }
            (Shape::Function(function), _) => {
                let class = new.qualifier.filter(|qualifier| !self.scope.namespaces.contains(qualifier));
                let earlier = class.and_then(|class| self.scope.methods.get(&(class, name.text)));
                let (is_method, convention) = earlier.copied().unwrap_or((class.is_some() && !has("static"), None));
                let mut function = function.clone();
                if function.convention.is_none() && convention.is_some() {
                    Arc::make_mut(&mut function).convention = convention;
                }
                self.last_function = Some(Declared { name, class, is_method, function });
            }
            (_, Some(body)) if !has("static") => self.member(body, new)?,
            _ => {}
        }
        Ok(())
    }

    fn define_type(&mut self, name: &'a str, shape: &Shape, attributes: &Attributes) {
        let realigned =
            || Shape::refused(format!("the model cannot align the typedef `{name}`: align a struct instead"));
        let natural = shape.ty().map(|ty| ty.layout(self.dialect).required_align);
        let is_realigned = attributes.align.is_some() && attributes.align != natural;
        self.scope.typedefs.insert(name, if is_realigned { realigned() } else { shape.clone() });
    }
}
