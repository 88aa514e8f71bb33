//! A Magic call as text.

use std::fmt;
use std::str::FromStr;

use super::{Cnv, Form};
use crate::cursor::Cursor;
use crate::literal::{bytes, integer};
use crate::{Error, Value};

/// The most bytes in an expression.
const MAX_TEXT: usize = 1 << 20;

/// A value that Magic passes.
#[derive(Clone, Debug, PartialEq)]
pub enum Argument {
    /// `42`
    Integer(i64),
    /// `2.5`
    Float(f64),
    /// `'text'`, in a buffer that holds just that.
    Text(String),
    /// `X'00ff'`
    Bytes(Vec<u8>),
    /// `VAR(20, 'text')`: a variable with this declared size, in characters or bytes, and its value.
    Variable(u32, Box<Argument>),
}

impl From<i64> for Argument {
    fn from(integer: i64) -> Self {
        Self::Integer(integer)
    }
}

impl From<&str> for Argument {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<&Argument> for Value {
    fn from(argument: &Argument) -> Self {
        match argument {
            Argument::Integer(integer) => Self::from(*integer),
            Argument::Float(number) => Self::from(*number),
            Argument::Text(text) => Self::from(text.as_str()),
            Argument::Bytes(bytes) => Self::from(bytes.as_slice()),
            Argument::Variable(_, value) => Self::from(&**value),
        }
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => integer.fmt(f),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Text(text) => write!(f, "'{}'", text.replace('\'', "''")),
            Self::Bytes(bytes) => write!(f, "X'{}'", hex::encode(bytes)),
            Self::Variable(size, value) => write!(f, "VAR({size}, {value})"),
        }
    }
}

/// One call. It is read with `str::parse`, and its `Display` reads back the same.
#[derive(Clone, Debug, PartialEq)]
pub struct Expression {
    /// How it calls.
    pub form: Form,
    /// Whether the target starts with `@`, which means a standard DLL.
    pub at_sign: bool,
    /// The DLL, with any path.
    pub module: String,
    /// The function.
    pub function: String,
    /// All that follows the target, the type string included.
    pub arguments: Vec<Argument>,
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at_sign = if self.at_sign { "@" } else { "" };
        write!(f, "{}({}", self.form, Argument::Text(format!("{at_sign}{}.{}", self.module, self.function)))?;
        self.arguments.iter().try_for_each(|argument| write!(f, ", {argument}"))?;
        f.write_str(")")
    }
}

impl FromStr for Expression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.len() > MAX_TEXT {
            return Err(Error::Expression("the text is over the limit of 1 MiB".to_owned()));
        }
        expression(&mut Cursor::new(text)).map_err(Error::Expression)
    }
}

fn expression(cursor: &mut Cursor) -> Result<Expression, String> {
    let mut form = form(cursor)?;
    // In Magic, CALL UDP is a dialog and has no syntax: so its brackets are optional, and cnv may stand anywhere.
    let is_operation = matches!(form, Form::Udp(_));
    let (mut has_cnv, mut values) = (false, Vec::new());
    let mut option = |cursor: &mut Cursor| {
        let start = cursor.rest;
        cursor.eat(",");
        if is_operation && !has_cnv && cursor.eat("cnv") {
            (form, has_cnv) = (Form::Udp(cnv(cursor)?), true);
        } else {
            cursor.rest = start;
        }
        Ok::<(), String>(())
    };
    option(cursor)?;
    let is_open = cursor.eat("(");
    if !is_open && !is_operation {
        return Err(cursor.expected("`(`"));
    }
    loop {
        values.push(argument(cursor, true)?);
        option(cursor)?;
        if !cursor.eat(",") && (is_open || cursor.is_at_end()) {
            break;
        }
    }
    if is_open && !cursor.eat(")") {
        return Err(cursor.expected("`,` or `)`"));
    }
    option(cursor)?;
    cursor.finish()?;

    let misnamed = "the target must come first, as 'module.function'";
    let Argument::Text(target) = values.remove(0) else { return Err(misnamed.to_owned()) };
    let (module, function) = target.strip_prefix('@').unwrap_or(&target).rsplit_once('.').ok_or(misnamed)?;
    if module.is_empty() || function.is_empty() || function.contains(['/', '\\']) {
        return Err(misnamed.to_owned());
    }
    let (at_sign, module, function) = (target.starts_with('@'), module.to_owned(), function.to_owned());
    Ok(Expression { form, at_sign, module, function, arguments: values })
}

fn form(cursor: &mut Cursor) -> Result<Form, String> {
    let unknown = cursor.expected("CallDLL, CallDLLS, CallDLLF, UDF, UDFS, UDFF or CALL UDP");
    let word = cursor.word();
    if word.eq_ignore_ascii_case("CALL") && cursor.eat("UDP") {
        return Ok(Form::Udp(Cnv::C));
    }
    Form::all().find(|form| form.to_string().eq_ignore_ascii_case(word)).ok_or(unknown)
}

fn cnv(cursor: &mut Cursor) -> Result<Cnv, String> {
    let _ = cursor.eat("=") || cursor.eat(":");
    let unknown = cursor.expected("C, Standard or Fast (thiscall needs a wrapper DLL)");
    let name = if cursor.eat("'") { quoted(cursor)? } else { cursor.word().to_owned() };
    Cnv::ALL.into_iter().find(|cnv| cnv.name().eq_ignore_ascii_case(&name)).ok_or(unknown)
}

fn argument(cursor: &mut Cursor, may_be_variable: bool) -> Result<Argument, String> {
    if cursor.eat("'") {
        return quoted(cursor).map(Argument::Text);
    }
    if cursor.eat("X'") {
        return bytes(&quoted(cursor)?).map(Argument::Bytes);
    }
    if may_be_variable && cursor.eat("VAR") {
        cursor.expect("(")?;
        let size = number(cursor, "a size", |word| word.parse().ok())?;
        let value = if cursor.eat(",") { argument(cursor, false)? } else { "".into() };
        return cursor.expect(")").map(|()| Argument::Variable(size, Box::new(value)));
    }
    number(cursor, "a number, 'text', X'bytes' or VAR(size)", |word| match integer(word).map(i64::try_from) {
        Some(Ok(integer)) => Some(Argument::Integer(integer)),
        _ => word.parse().ok().filter(|number: &f64| number.is_finite()).map(Argument::Float),
    })
}

fn number<T>(cursor: &mut Cursor, what: &str, read: impl Fn(&str) -> Option<T>) -> Result<T, String> {
    let start = cursor.rest;
    read(cursor.word()).ok_or_else(|| {
        cursor.rest = start;
        cursor.expected(what)
    })
}

/// The rest of a string, in which a quote is doubled.
fn quoted(cursor: &mut Cursor) -> Result<String, String> {
    let mut text = String::new();
    loop {
        match cursor.character() {
            Some('\'') if !cursor.rest.starts_with('\'') => return Ok(text),
            Some('\'') => text.extend(cursor.character()),
            Some(other) => text.push(other),
            None => return Err(cursor.expected("a closing quote")),
        }
    }
}
