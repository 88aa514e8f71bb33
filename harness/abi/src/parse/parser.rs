//! The parser's state: its place among the tokens, and the names declared so far.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::declarations::Declared;
use super::lexer::{Token, is_word};
use super::{MAX_NESTING, Parameter, ParseError, Position, Result, Shape};
use crate::{Convention, Dialect};

#[derive(Default)]
pub(super) struct Scope<'a> {
    pub typedefs: HashMap<&'a str, Shape>,
    pub tags: HashMap<&'a str, Shape>,
    pub constants: HashMap<&'a str, i64>,
    pub namespaces: HashSet<&'a str>,
    /// By class and name, whether a member function has `this`, and its convention. `K::f` need repeat neither.
    pub methods: HashMap<(&'a str, &'a str), (bool, Option<Convention>)>,
}

pub(super) struct Parser<'a, 't> {
    /// They end with an empty one, which is never passed.
    tokens: &'t [Token<'a>],
    pub next: usize,
    depth: u32,
    /// The tokens taken, less those that are no part of a type's spelling.
    pub trail: Vec<&'a str>,
    pub built_in: &'t Scope<'a>,
    pub dialect: Dialect,
    pub scope: Scope<'a>,
    pub pack: Option<u32>,
    pub pushed_packs: Vec<(Option<&'a str>, Option<u32>)>,
    pub assumptions: BTreeSet<String>,
    pub last_function: Option<Declared<'a>>,
    pub last_function_type: Option<Declared<'a>>,
}

impl<'a, 't> Parser<'a, 't> {
    pub fn new(tokens: &'t [Token<'a>], built_in: &'t Scope<'a>, dialect: Dialect) -> Self {
        Self {
            tokens,
            next: 0,
            depth: 0,
            trail: Vec::new(),
            built_in,
            dialect,
            scope: Scope::default(),
            pack: None,
            pushed_packs: Vec::new(),
            assumptions: BTreeSet::new(),
            last_function: None,
            last_function_type: None,
        }
    }

    pub fn token(&self) -> Token<'a> {
        self.tokens[self.next]
    }

    pub fn peek(&self) -> &'a str {
        self.token().text
    }

    pub fn ahead(&self, distance: usize) -> &'a str {
        self.tokens.get(self.next + distance).map_or("", |token| token.text)
    }

    pub fn take(&mut self) -> Token<'a> {
        let token = self.token();
        if self.next + 1 < self.tokens.len() {
            self.next += 1;
            self.trail.push(token.text);
        }
        token
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.peek() == text && self.take().text == text
    }

    pub fn eat_word(&mut self) -> Option<Token<'a>> {
        self.token().is_word().then(|| self.take())
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn error(&self, message: impl Into<String>) -> ParseError {
        self.token().at.error(message)
    }

    pub fn expected(&self, what: &str) -> ParseError {
        match self.peek() {
            "" => self.error(format!("expected {what}, but the text ends")),
            found => self.error(format!("expected {what}, but found `{}`", found.escape_debug())),
        }
    }

    /// Runs a rule that may come back to itself.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(self.token().at.too_deep());
        }
        self.depth += 1;
        let result = rule(self);
        self.depth -= 1;
        result
    }

    /// Runs a rule whose tokens are left out of spellings.
    pub fn unspelled<T>(&mut self, rule: impl FnOnce(&mut Self) -> T) -> T {
        let length = self.trail.len();
        let result = rule(self);
        self.trail.truncate(length);
        result
    }

    /// Skips one token, or from an opening bracket to its closing one.
    pub fn skip_group(&mut self) -> Result<()> {
        let (open, mut depth) = (self.token(), 0);
        loop {
            match self.take().text {
                "" => return Err(open.at.error(format!("this `{}` is never closed", open.text))),
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                _ => {}
            }
            if depth <= 0 {
                return Ok(());
            }
        }
    }

    /// Skips to the end of the text, or to one of `stops` that is outside any brackets.
    pub fn skip_to(&mut self, stops: &[&str]) -> Result<()> {
        while !self.peek().is_empty() && !stops.contains(&self.peek()) {
            self.skip_group()?;
        }
        Ok(())
    }

    pub fn find_tag(&self, tag: &str) -> Option<&Shape> {
        self.scope.tags.get(tag).or_else(|| self.built_in.tags.get(tag))
    }

    /// The type with this name. As in C++, a tag needs no keyword.
    pub fn find_type(&self, name: &str) -> Option<Shape> {
        let declared = |name| {
            let mut scopes = [&self.scope, self.built_in].into_iter();
            scopes.find_map(|scope| scope.typedefs.get(name).or_else(|| scope.tags.get(name))).cloned()
        };
        // Windows has PX, LPX and LPCX for nearly every type X.
        let pointer = |prefix| declared(name.strip_prefix(prefix).filter(|rest| rest.len() > 2)?).map(Shape::pointer);
        declared(name).or_else(|| ["LP", "LPC", "P", "PC"].into_iter().find_map(pointer))
    }

    /// `shape`, or the definition that has come since it was named.
    pub fn completed(&self, shape: &Shape) -> Shape {
        let Shape::Opaque(opaque) = shape else { return shape.clone() };
        opaque.tag.as_ref().and_then(|tag| self.find_tag(tag)).unwrap_or(shape).clone()
    }
}

impl Parameter {
    /// An unnamed parameter, spelled with the tokens before and after the place of its name.
    pub(super) fn spelled(shape: Shape, before: &[&str], after: &[&str], at: Position) -> Self {
        let (mut spelling, mut name_offset, mut previous) = (String::new(), 0, "(");
        for (index, token) in before.iter().chain(after).enumerate() {
            let apart = match *token {
                "*" | "&" | "&&" | "(" => is_word(previous) || previous == ">",
                _ => previous == "," || is_word(previous) && is_word(token),
            };
            spelling.extend([if apart { " " } else { "" }, token]);
            if index < before.len() {
                name_offset = spelling.len();
            }
            previous = token;
        }
        Self { name: None, spelling, shape, name_offset, at }
    }
}
