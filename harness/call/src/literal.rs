//! An argument as the command line writes it, before it is given a type.

use crate::cursor::Cursor;

const MAX_NESTING: u32 = 64;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Literal {
    /// A number, `true`, `false` or `null`, as written.
    Word(String),
    /// `"text"` or `L"text"`
    Text { text: String, wide: bool },
    /// `hex:00ff`
    Bytes(Vec<u8>),
    /// `{1, y = 2}` or `[1, 2]`
    List(Vec<(Option<String>, Literal)>),
    /// `out`, `out:16`, `out:16="text"` or `&5`: memory for this many elements, and what it starts with.
    Buffer { count: Option<u32>, initial: Option<Box<Literal>> },
}

impl Literal {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into(), wide: false }
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let mut cursor = Cursor::new(text);
        let literal = Self::read(&mut cursor, 0)?;
        cursor.finish().map(|()| literal)
    }

    /// Reads an argument that is a string unless it is plainly something else, so that it needs no second quotes.
    pub fn parse_string(text: &str) -> Result<Self, String> {
        let is_marked = ["\"", "L\"", "out:", "hex:", "at:"].iter().any(|mark| text.starts_with(mark));
        if is_marked || matches!(text, "null" | "NULL") { Self::parse(text) } else { Ok(Self::text(text)) }
    }

    fn read(cursor: &mut Cursor, depth: u32) -> Result<Self, String> {
        if depth == MAX_NESTING {
            return Err(format!("it is nested past the limit of {MAX_NESTING} levels"));
        }
        let inner = |cursor: &mut Cursor| Self::read(cursor, depth + 1).map(Box::new);
        let wide = cursor.eat("L\"");
        if wide || cursor.eat("\"") {
            Ok(Self::Text { text: quoted(cursor, '"')?, wide })
        } else if cursor.eat("'") {
            let character: char = quoted(cursor, '\'')?.parse().map_err(|_| "a string needs double quotes")?;
            Ok(Self::Word(u32::from(character).to_string()))
        } else if cursor.eat("{") {
            Self::list(cursor, "}", depth)
        } else if cursor.eat("[") {
            Self::list(cursor, "]", depth)
        } else if cursor.eat("&") {
            Ok(Self::Buffer { count: None, initial: Some(inner(cursor)?) })
        } else if cursor.eat("hex:") {
            bytes(cursor.word()).map(Self::Bytes)
        } else if cursor.eat("out:") {
            let count = cursor.word().parse().map_err(|_| "`out:` needs a number of elements, as in out:260")?;
            Ok(Self::Buffer { count: Some(count), initial: cursor.eat("=").then(|| inner(cursor)).transpose()? })
        } else {
            cursor.eat("at:");
            match cursor.word() {
                "" => Err(cursor.expected("a value")),
                "out" => Ok(Self::Buffer { count: None, initial: None }),
                word => Ok(Self::Word(word.to_owned())),
            }
        }
    }

    fn list(cursor: &mut Cursor, closing: &str, depth: u32) -> Result<Self, String> {
        let mut items = Vec::new();
        while !cursor.eat(closing) {
            let start = cursor.rest;
            let name = Some(cursor.word().trim_start_matches('.').to_owned()).filter(|_| cursor.eat("="));
            if name.is_none() {
                cursor.rest = start;
            }
            items.push((name, Self::read(cursor, depth + 1)?));
            if !cursor.eat(",") {
                cursor.expect(closing)?;
                break;
            }
        }
        Ok(Self::List(items))
    }
}

pub(crate) fn bytes(digits: &str) -> Result<Vec<u8>, String> {
    hex::decode(digits).map_err(|_| "bytes need two hexadecimal digits each".to_owned())
}

/// The rest of a quotation with C's simple escapes.
fn quoted(cursor: &mut Cursor, quote: char) -> Result<String, String> {
    let mut text = String::new();
    let mut next = || cursor.character().ok_or_else(|| format!("the closing {quote} is missing"));
    loop {
        text.push(match next()? {
            '\\' => match next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                '0' => '\0',
                same @ ('\\' | '"' | '\'') => same,
                other => return Err(format!("`\\{other}` is not an escape: write a backslash as `\\\\`")),
            },
            closing if closing == quote => return Ok(text),
            other => other,
        });
    }
}

/// The integer that `word` writes in decimal or hexadecimal. One that overflows becomes the nearest.
pub(crate) fn integer(word: &str) -> Option<i128> {
    let word = word.to_ascii_lowercase();
    let (sign, magnitude) = word.strip_prefix('-').map_or((1, word.trim_start_matches('+')), |rest| (-1, rest));
    let (digits, radix) = magnitude.strip_prefix("0x").map_or((magnitude, 10), |digits| (digits, 16));
    let is_number = !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
    is_number.then(|| sign * i128::from_str_radix(digits, radix).unwrap_or(i128::MAX))
}
