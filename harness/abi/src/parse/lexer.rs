//! Cuts text into tokens.

use super::{Position, Result};

/// Stands for the start of a `/* passing: ... */` comment, whose content is code.
pub(super) const PASSING: &str = "passing:";

const MAX_WORD: usize = 255;

const OPERATORS: [&str; 11] = ["...", "::", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "##"];

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    /// Empty at the end of the text.
    pub text: &'a str,
    pub at: Position,
    pub starts_line: bool,
    pub follows_space: bool,
}

impl Token<'_> {
    pub fn is_word(&self) -> bool {
        is_word(self.text)
    }
}

pub(super) fn is_word(text: &str) -> bool {
    text != PASSING && text.starts_with(|c: char| is_word_part(c) && !c.is_ascii_digit())
}

fn is_word_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// Text pasted from a web page brings byte-order marks and zero-width spaces.
fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\u{2060}')
}

struct Lexer<'a> {
    rest: &'a str,
    at: Position,
}

impl<'a> Lexer<'a> {
    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        for c in taken.chars() {
            match c {
                '\n' => self.at = Position { line: self.at.line + 1, column: 1 },
                '\u{feff}' => {}
                _ => self.at.column += 1,
            }
        }
        self.rest = rest;
        taken
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.starts_with(prefix) && !self.take(prefix.len()).is_empty()
    }

    fn length_while(&self, test: impl Fn(char) -> bool) -> usize {
        self.rest.find(|c| !test(c)).unwrap_or(self.rest.len())
    }

    /// A quotation that is left open ends with its line, as the apostrophe in `#error can't` needs.
    fn quotation_length(&self, quote: char) -> usize {
        let mut escaped = false;
        for (index, c) in self.rest.char_indices().skip(1) {
            match c {
                '\n' => return index,
                _ if c == quote && !escaped => return index + 1,
                _ => escaped = c == '\\' && !escaped,
            }
        }
        self.rest.len()
    }

    fn token_length(&self, first: char) -> usize {
        match first {
            '"' | '\'' => self.quotation_length(first),
            _ if is_word_part(first) => self.length_while(is_word_part),
            _ => OPERATORS.iter().find(|op| self.rest.starts_with(**op)).map_or(first.len_utf8(), |op| op.len()),
        }
    }
}

/// The tokens of `text`, and last an empty one.
pub(super) fn tokenize(text: &str) -> Result<Vec<Token<'_>>> {
    let mut lexer = Lexer { rest: text, at: Position::START };
    let mut tokens: Vec<Token> = Vec::new();
    let (mut starts_line, mut follows_space, mut in_passing) = (true, true, false);
    while let Some(first) = lexer.rest.chars().next() {
        let at = lexer.at;
        if is_space(first) {
            starts_line |= lexer.take(first.len_utf8()) == "\n";
        } else if lexer.rest.starts_with("//") {
            lexer.take(lexer.length_while(|c| c != '\n'));
        } else if in_passing && lexer.skip("*/") {
            in_passing = false;
        } else if lexer.skip("/*") {
            lexer.take(lexer.length_while(is_space));
            let length = lexer.rest.find("*/").ok_or_else(|| at.error("this comment is never closed: add `*/`"))?;
            if tokens.last().is_some_and(|last| last.text == "...") && lexer.skip(PASSING) {
                tokens.push(Token { text: PASSING, at, starts_line: false, follows_space });
                in_passing = true;
            } else {
                lexer.take(length + 2);
            }
        } else if matches!(first, '“' | '”' | '„') {
            return Err(at.error("this is a curly quote, as word processors and web pages make: write a plain `\"`"));
        } else if !lexer.skip("\\\n") && !lexer.skip("\\\r\n") {
            let text = lexer.take(lexer.token_length(first));
            if text.len() > MAX_WORD && is_word_part(first) {
                return Err(at.error(format!("this word is over the limit of {MAX_WORD} bytes")));
            }
            tokens.push(Token { text: if text == "…" { "..." } else { text }, at, starts_line, follows_space });
            (starts_line, follows_space) = (false, false);
            continue;
        }
        follows_space = true;
    }
    tokens.push(Token { text: "", at: lexer.at, starts_line: true, follows_space });
    Ok(tokens)
}
