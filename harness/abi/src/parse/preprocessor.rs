//! As much of the preprocessor as a header needs: macros, conditions and packing. It includes no files.

use std::collections::HashMap;
use std::sync::Arc;

use typed_arena::Arena;

use super::lexer::{Token, tokenize};
use super::{MAX_EXPANSION, MAX_NESTING, Parser, Position, Result, Scope};

/// A name maps to none once it is undefined, which hides a built-in macro.
pub(super) type Macros<'a> = HashMap<&'a str, Option<Arc<Macro<'a>>>>;

pub(super) struct Macro<'a> {
    parameters: Option<Vec<&'a str>>,
    body: Vec<Token<'a>>,
}

/// One argument of a macro's call.
struct Argument<'t, 'a> {
    written: &'t [Token<'a>],
    expanded: Vec<Token<'a>>,
}

/// The state of an open `#if`.
#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    Awaited,
    Past,
}

pub(super) struct Preprocessor<'a, 'b> {
    built_in: &'b Macros<'a>,
    macros: Macros<'a>,
    conditions: Vec<(Branch, Position)>,
    expanding: Vec<&'a str>,
    budget: usize,
    /// Holds the text of the tokens that `##` makes.
    pasted: &'a Arena<u8>,
}

impl<'a, 'b> Preprocessor<'a, 'b> {
    /// The tokens that `text` expands to, and the macros that it defines.
    pub fn run(text: &'a str, built_in: &'b Macros<'a>, pasted: &'a Arena<u8>) -> Result<(Vec<Token<'a>>, Macros<'a>)> {
        let tokens = tokenize(text)?;
        let mut this = Self {
            built_in,
            macros: Macros::new(),
            conditions: Vec::new(),
            expanding: Vec::new(),
            budget: MAX_EXPANSION,
            pasted,
        };
        let mut output = Vec::new();
        let mut rest = &tokens[..];
        while let [first, others @ ..] = rest {
            let is_directive = |token: &Token| token.starts_line && token.text == "#";
            let end = others.iter().position(|t| if is_directive(first) { t.starts_line } else { is_directive(t) });
            let (run, after) = rest.split_at(end.map_or(rest.len(), |end| end + 1));
            if is_directive(first) {
                this.directive(&run[1..], &mut output)?;
            } else if this.is_active() {
                this.expand(run, &mut output, 0)?;
            }
            rest = after;
        }
        match this.conditions.pop() {
            Some((_, at)) => Err(at.error("this condition is never closed: add `#endif`")),
            None => Ok((output, this.macros)),
        }
    }

    fn is_active(&self) -> bool {
        self.conditions.last().is_none_or(|(branch, _)| *branch == Branch::Taken)
    }

    fn find(&self, name: &str) -> Option<Arc<Macro<'a>>> {
        self.macros.get(name).or_else(|| self.built_in.get(name))?.clone()
    }

    fn directive(&mut self, line: &[Token<'a>], output: &mut Vec<Token<'a>>) -> Result<()> {
        let [keyword, rest @ ..] = line else { return Ok(()) };
        let made = |text| Token { text, ..*keyword };
        match (keyword.text, rest) {
            ("if" | "ifdef" | "ifndef", _) => {
                let branch = if self.is_active() { self.branch(keyword, rest)? } else { Branch::Past };
                self.conditions.push((branch, keyword.at));
            }
            ("elif" | "else" | "endif", _) => {
                let unopened = || keyword.at.error(format!("`#{}` has no `#if` before it", keyword.text));
                let (branch, at) = self.conditions.pop().ok_or_else(unopened)?;
                if keyword.text != "endif" {
                    let branch = if branch == Branch::Awaited { self.branch(keyword, rest)? } else { Branch::Past };
                    self.conditions.push((branch, at));
                }
            }
            _ if !self.is_active() => {}
            ("define", [name, definition @ ..]) => self.define(name, definition)?,
            ("undef", [name, ..]) => drop(self.macros.insert(name.text, None)),
            ("pragma", [pack, ..]) if pack.text == "pack" => {
                output.extend(["__pragma", "("].map(made));
                self.expand(rest, output, 0)?;
                output.push(made(")"));
            }
            // These headers do nothing but change the packing, and `windows.h` has a macro for each.
            ("include", _) => {
                let header = rest.iter().map(|token| token.text).collect::<String>().to_ascii_lowercase();
                let name = format!("__include_{}", header.trim_matches(['<', '>', '"']).trim_end_matches(".h"));
                if let Some((name, _)) = self.built_in.get_key_value(name.as_str()) {
                    self.expand(&[made(name)], output, 0)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn define(&mut self, name: &Token<'a>, definition: &[Token<'a>]) -> Result<()> {
        let (parameters, body) = match definition {
            [open, ..] if open.text == "(" && !open.follows_space => {
                let (parameters, body) = split_arguments(definition)?;
                (Some(parameters.iter().filter_map(|tokens| Some(tokens.first()?.text)).collect()), body)
            }
            _ => (None, definition),
        };
        self.macros.insert(name.text, Some(Arc::new(Macro { parameters, body: body.to_vec() })));
        Ok(())
    }

    fn branch(&mut self, keyword: &Token<'a>, condition: &[Token<'a>]) -> Result<Branch> {
        let defined = condition.first().is_some_and(|name| self.find(name.text).is_some());
        let holds = match keyword.text {
            "else" => true,
            "ifdef" => defined,
            "ifndef" => !defined,
            _ => self.evaluate(keyword, condition)?,
        };
        Ok(if holds { Branch::Taken } else { Branch::Awaited })
    }

    fn evaluate(&mut self, keyword: &Token<'a>, condition: &[Token<'a>]) -> Result<bool> {
        let (mut decided, mut asked) = (Vec::new(), false);
        for token in condition {
            if token.text == "defined" {
                asked = true;
            } else if token.is_word() && std::mem::take(&mut asked) {
                decided.push(Token { text: if self.find(token.text).is_some() { "1" } else { "0" }, ..*token });
            } else {
                decided.push(*token);
            }
        }
        let mut tokens = Vec::new();
        self.expand(&decided, &mut tokens, 0)?;
        tokens.iter_mut().filter(|token| token.is_word()).for_each(|token| token.text = "0");
        tokens.push(Token { text: "", ..*keyword });
        Ok(Parser::new(&tokens, &Scope::default(), crate::Dialect::Msvc).constant()? != 0)
    }

    fn spend(&mut self, tokens: usize, at: Position) -> Result<()> {
        let exhausted = || at.error(format!("the macros expand past the limit of {MAX_EXPANSION} tokens"));
        self.budget = self.budget.checked_sub(tokens).ok_or_else(exhausted)?;
        Ok(())
    }

    fn expand(&mut self, mut tokens: &[Token<'a>], output: &mut Vec<Token<'a>>, depth: u32) -> Result<()> {
        while let Some(name) = tokens.split_off_first() {
            let is_called = tokens.first().is_some_and(|next| next.text == "(");
            let found = self.find(name.text).filter(|found| found.parameters.is_none() || is_called);
            let Some(found) = found.filter(|_| !self.expanding.contains(&name.text)) else {
                output.push(*name);
                continue;
            };
            if depth == MAX_NESTING {
                return Err(name.at.too_deep());
            }
            let mut arguments = HashMap::new();
            if let Some(parameters) = &found.parameters {
                let (written, rest) = split_arguments(tokens)?;
                self.spend(tokens.len() - rest.len(), name.at)?;
                let mut start = 1;
                for (parameter, argument) in parameters.iter().zip(written) {
                    let all_the_rest = &tokens[start..tokens.len() - rest.len() - 1];
                    let (parameter, written) =
                        if *parameter == "..." { ("__VA_ARGS__", all_the_rest) } else { (*parameter, argument) };
                    let mut expanded = Vec::new();
                    self.expand(written, &mut expanded, depth + 1)?;
                    arguments.insert(parameter, Argument { written, expanded });
                    start += argument.len() + 1;
                }
                tokens = rest;
            }
            let body = self.substitute(&found.body, &arguments, name.at)?;
            self.expanding.push(name.text);
            self.expand(&body, output, depth + 1)?;
            self.expanding.pop();
        }
        Ok(())
    }

    /// A macro's body with its arguments in it, and with `#` and `##` carried out.
    fn substitute(
        &mut self,
        body: &[Token<'a>],
        arguments: &HashMap<&str, Argument<'_, 'a>>,
        at: Position,
    ) -> Result<Vec<Token<'a>>> {
        let text_at = |index: usize| body.get(index).map_or("", |token| token.text);
        let (mut output, mut has_left_side) = (Vec::<Token<'a>>::new(), false);
        for (index, token) in body.iter().enumerate().filter(|(_, token)| !matches!(token.text, "#" | "##")) {
            let (before, after) = (text_at(index.wrapping_sub(1)), text_at(index + 1));
            // No declaration's placement depends on what a string holds.
            let placed = [Token { at, text: if before == "#" { "\"\"" } else { token.text }, ..*token }];
            let mut replacement = match arguments.get(token.text).filter(|_| before != "#") {
                Some(argument) if before == "##" || after == "##" => argument.written,
                Some(argument) => &argument.expanded,
                None => &placed,
            };
            self.spend(replacement.len() + 1, at)?;
            let is_pasted = before == "##" && has_left_side;
            has_left_side = is_pasted || !replacement.is_empty();
            if let Some(left) = output.last_mut().filter(|left| is_pasted && left.text != ",")
                && let Some(right) = replacement.split_off_first()
            {
                self.spend(left.text.len() + right.text.len(), at)?;
                left.text = self.pasted.alloc_str(&[left.text, right.text].concat());
            }
            output.extend_from_slice(replacement);
        }
        Ok(output)
    }
}

/// Splits the parenthesised list that starts `tokens` at its commas, and gives what follows it too.
fn split_arguments<'t, 'a>(tokens: &'t [Token<'a>]) -> Result<(Vec<&'t [Token<'a>]>, &'t [Token<'a>])> {
    let (mut arguments, mut start, mut depth) = (Vec::new(), 1, 0);
    for (index, token) in tokens.iter().enumerate() {
        if depth == 1 && matches!(token.text, "," | ")") {
            arguments.push(&tokens[start..index]);
            start = index + 1;
        }
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        if depth == 0 {
            return Ok((arguments, &tokens[start..]));
        }
    }
    Err(tokens[0].at.error("this `(` is never closed"))
}
