//! The part of a declaration around the name: pointers, arrays and parameter lists.

use std::ops::Range;
use std::sync::Arc;

use super::attributes::{AbiAttributes, Attributes, combine, is_convention};
use super::lexer::{PASSING, Token, is_word};
use super::specifiers::{Specifiers, unknown_word};
use super::{FunctionShape, MAX_ARGUMENTS, MAX_NESTING, Parameter, ParseError, Parser, Result, Shape};
use crate::Convention;

/// The most tokens that may spell a type. Each declarator of a list repeats them.
const MAX_SPELLING: usize = 32;

type Named = std::result::Result<Convention, ParseError>;

/// What a name is, read from the name outwards.
enum Step {
    Pointer,
    /// Its brackets may be empty.
    Array(Option<u32>),
    /// `end` is where its parameter list ends in the trail.
    Function {
        parameters: Arc<[Parameter]>,
        fixed: Option<usize>,
        end: usize,
        conventions: Vec<Named>,
    },
    Convention(Named),
}

#[derive(Default)]
struct Outline<'a> {
    name: Option<Token<'a>>,
    qualifier: Option<&'a str>,
    /// The name's place in the trail.
    place: Range<usize>,
    steps: Vec<Step>,
    attributes: Attributes,
    is_parameter: bool,
}

/// One declared thing.
pub(super) struct Declarator<'a> {
    pub name: Option<Token<'a>>,
    /// The `K` of `K::f`.
    pub qualifier: Option<&'a str>,
    pub parameter: Parameter,
    /// Its own, and those of its specifiers.
    pub attributes: Attributes,
    /// Whether it is an array with empty brackets.
    pub is_flexible: bool,
}

impl<'a> Parser<'a, '_> {
    pub(super) fn type_name(&mut self) -> Result<Shape> {
        let specifiers = self.specifiers()?;
        Ok(self.declarator(&specifiers, false)?.parameter.shape)
    }

    pub(super) fn declarator(&mut self, specifiers: &Specifiers<'a>, is_parameter: bool) -> Result<Declarator<'a>> {
        if specifiers.spelling.len() > MAX_SPELLING {
            return Err(specifiers.at.error(format!("this type's name is over the limit of {MAX_SPELLING} words")));
        }
        let start = self.trail.len();
        let mut outline = Outline { attributes: specifiers.attributes.clone(), is_parameter, ..Outline::default() };
        self.outline(&mut outline)?;
        let Outline { name, qualifier, place, mut steps, mut attributes, .. } = outline;
        self.decorations(&mut attributes)?;
        steps.splice(0..0, attributes.convention.take().map(Step::Convention));

        let before = [&specifiers.spelling[..], &self.trail[start..place.start]].concat();
        let mut shape = match (&attributes.refusal, attributes.vector_size) {
            (Some(reason), _) => Shape::refused(reason),
            (None, Some(bytes)) => specifiers.shape.vector(bytes),
            (None, None) => specifiers.shape.clone(),
        };
        let is_flexible = matches!(steps.first(), Some(Step::Array(None)));
        let abi = attributes.abi;
        let unbound = bind_conventions(&mut steps);
        if let Shape::Function(function) = &mut shape {
            let function = Arc::make_mut(function);
            unbound.into_iter().for_each(|named| function.set_convention(named));
            if abi != AbiAttributes::default() {
                function.abi = abi;
            }
        }
        for step in steps.into_iter().rev() {
            shape = match step {
                Step::Pointer => shape.pointer(),
                Step::Array(count) => Shape::Array(Arc::new(shape), count.unwrap_or(0)),
                Step::Function { parameters, fixed, end, conventions } => {
                    let depth = 1 + parameters.iter().map(|p| p.shape.depth()).fold(shape.depth(), u32::max);
                    let result = spell_result(shape, &before, &self.trail[end..], specifiers);
                    let mut function =
                        FunctionShape { convention: None, refusal: None, result, parameters, fixed, abi, depth };
                    conventions.into_iter().for_each(|named| function.set_convention(named));
                    Shape::Function(Arc::new(function))
                }
                Step::Convention(_) => shape,
            };
            if shape.depth() > MAX_NESTING {
                return Err(specifiers.at.too_deep());
            }
        }
        let unnamed = Parameter::spelled(shape, &before, &self.trail[place.end..], specifiers.at);
        let parameter = Parameter { name: name.map(|name| name.text.to_owned()), ..unnamed };
        Ok(Declarator { name, qualifier, parameter, attributes, is_flexible })
    }

    fn outline(&mut self, outline: &mut Outline<'a>) -> Result<()> {
        let mut prefix = Vec::new();
        loop {
            let outer = outline.attributes.convention.take();
            self.decorations(&mut outline.attributes)?;
            prefix.extend(std::mem::replace(&mut outline.attributes.convention, outer).map(Step::Convention));
            if !(self.eat("*") || self.eat("&") || self.eat("&&")) {
                break;
            }
            prefix.push(Step::Pointer);
        }
        if self.peek() == "(" && self.starts_declarator(self.ahead(1)) {
            self.take();
            self.nested(|parser| parser.outline(outline))?;
            self.expect(")")?;
        } else {
            self.name(outline)?;
        }
        loop {
            if self.peek() == "[" && self.ahead(1) != "[" {
                outline.steps.push(Step::Array(self.array_length(outline.is_parameter)?));
            } else if self.eat("(") {
                outline.steps.push(self.nested(Self::parameters)?);
            } else {
                break;
            }
        }
        outline.steps.extend(prefix.into_iter().rev());
        if outline.steps.len() > 2 * MAX_NESTING as usize { Err(self.token().at.too_deep()) } else { Ok(()) }
    }

    /// Whether a `(` with this after it groups a declarator, rather than starting a parameter list.
    fn starts_declarator(&self, text: &str) -> bool {
        matches!(text, "*" | "&" | "&&" | "(" | "__attribute__")
            || is_convention(text)
            || is_word(text) && !self.starts_type(text) && matches!(self.ahead(2), ")" | "(" | "[" | "::" | "*")
    }

    fn name(&mut self, outline: &mut Outline<'a>) -> Result<()> {
        let start = self.trail.len();
        outline.name = self.eat_word();
        while outline.name.is_some() && self.eat("::") {
            if self.peek() == "*" {
                return Err(self.error("a pointer to a member cannot be placed: its size depends on the compiler"));
            }
            outline.qualifier = outline.name.map(|name| name.text);
            outline.name = Some(self.eat_word().ok_or_else(|| self.expected("a name"))?);
        }
        match outline.name {
            Some(name) if name.text == "operator" && !outline.is_parameter => {
                if self.peek() == "(" {
                    self.skip_group()?;
                }
                self.skip_to(&["(", ";"])?;
            }
            Some(name) if self.peek() == "*" => return Err(unknown_word(name)),
            Some(name) if self.token().is_word() && !self.peek().starts_with('_') && self.peek() != "alignas" => {
                return Err(unknown_word(name));
            }
            _ => {}
        }
        outline.place = start..self.trail.len();
        Ok(())
    }

    fn array_length(&mut self, is_parameter: bool) -> Result<Option<u32>> {
        // A parameter is a pointer whatever its brackets hold.
        if is_parameter || self.ahead(1) == "]" {
            return self.skip_group().map(|()| None);
        }
        self.take();
        let count = self.count()?;
        self.expect("]").map(|()| Some(count))
    }

    fn parameters(&mut self) -> Result<Step> {
        let (mut parameters, mut fixed) = (Vec::new(), None);
        let mut more = self.peek() != ")";
        while more {
            // Microsoft's pages put `[in, out]` before a parameter, and even before the dots.
            if self.peek() == "[" && self.ahead(1) != "[" {
                self.unspelled(Self::skip_group)?;
            }
            if fixed.is_none() && self.eat("...") {
                fixed = Some(parameters.len());
                more = self.eat(PASSING);
                continue;
            }
            if parameters.len() == MAX_ARGUMENTS {
                return Err(self.error(format!("the function is over the limit of {MAX_ARGUMENTS} arguments")));
            }
            parameters.push(self.parameter()?);
            more = self.eat(",");
        }
        if !self.eat(")") {
            return Err(self.expected("`,` or `)`"));
        }
        if let ([Parameter { name: None, shape: Shape::Void, .. }], None) = (&parameters[..], fixed) {
            parameters.clear();
        }
        Ok(Step::Function { parameters: parameters.into(), fixed, end: self.trail.len(), conventions: Vec::new() })
    }

    fn parameter(&mut self) -> Result<Parameter> {
        let specifiers = self.specifiers()?;
        let parameter = self.declarator(&specifiers, true)?.parameter;
        if self.peek() == "=" {
            self.unspelled(|parser| parser.skip_to(&[",", ")"]))?;
        }
        let shape = match parameter.shape {
            Shape::Array(element, _) => Shape::Pointer(element),
            function @ Shape::Function(_) => function.pointer(),
            other => other,
        };
        Ok(Parameter { shape, ..parameter })
    }
}

/// Gives each convention to its function: the one whose name it stands before, or else the next one outwards, as in
/// `(__stdcall *p)(int)`. Returns those for which the declarator has no function.
fn bind_conventions(steps: &mut [Step]) -> Vec<Named> {
    let mut unbound = Vec::new();
    for index in 0..steps.len() {
        let Step::Convention(named) = &steps[index] else { continue };
        let named = named.clone();
        let inward = (0..index).rev();
        let adjacent = inward.clone().find(|other| !matches!(steps[*other], Step::Convention(_)));
        let mut candidates = adjacent.into_iter().chain(index..steps.len()).chain(inward);
        match candidates.find(|other| matches!(steps[*other], Step::Function { .. })).map(|found| &mut steps[found]) {
            Some(Step::Function { conventions, .. }) => conventions.push(named),
            _ => unbound.push(named),
        }
    }
    unbound
}

/// A function's result is spelled with what lies around its name and parameters, less what is the function's own.
fn spell_result(shape: Shape, before: &[&str], after: &[&str], specifiers: &Specifiers) -> Parameter {
    let after = if after.first() == Some(&")") { after } else { &[] };
    let mut before = before.to_vec();
    // Brackets that close before the parameter list, as in `(*p)(int)`, belong to the name.
    let closings = after.iter().take_while(|token| **token != "(").filter(|token| **token == ")").count();
    let own = before.iter().enumerate().filter(|(_, token)| **token == "(").nth(closings);
    before.truncate(own.map_or(before.len(), |(index, _)| index));
    let mut tokens = before.iter().copied().peekable();
    let (mut kept, mut in_brackets) = (Vec::new(), false);
    while let Some(token) = tokens.next() {
        in_brackets |= token == "(";
        if !is_convention(token) || in_brackets && tokens.peek().is_some() {
            kept.push(token);
        }
    }
    Parameter::spelled(shape, &kept, after, specifiers.at)
}

impl FunctionShape {
    fn set_convention(&mut self, named: Named) {
        match (named, self.convention) {
            (Ok(new), Some(old)) => match combine(old, new, self.result.at) {
                Ok(both) => self.convention = Some(both),
                Err(refusal) => self.refusal = Some(refusal),
            },
            (Ok(convention), None) => self.convention = Some(convention),
            (Err(refusal), _) => self.refusal = Some(refusal),
        }
    }
}
