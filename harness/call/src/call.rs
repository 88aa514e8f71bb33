//! A call described by a C prototype.

use callconv_abi::{Dialect, Fault, Parameter, Prototype, Scalar, Shape, parse_in};
use serde::{Deserialize, Serialize};

use crate::encode::{Block, Encoder};
use crate::literal::{Literal, integer};
use crate::{CallReport, Error, finding};

/// A call whose prototype and arguments have been checked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CallRequest {
    dll: String,
    export: String,
    prototype: String,
    arguments: Vec<String>,
    dialect: Dialect,
}

/// A call in bytes, which lack only their addresses.
pub(crate) struct Prepared {
    pub prototype: Prototype,
    pub dialect: Dialect,
    pub arguments: Vec<Block>,
}

impl CallRequest {
    /// Checks a call without loading anything. `docs/call.md` says how arguments are written.
    ///
    /// # Errors
    /// If the prototype is refused, or an argument is missing, extra, or not a value of its type.
    pub fn new(
        dll: impl Into<String>,
        prototype: impl Into<String>,
        arguments: impl IntoIterator<Item = impl Into<String>>,
        dialect: Dialect,
    ) -> Result<Self, Error> {
        let arguments = arguments.into_iter().map(Into::into).collect();
        let request = Self { dll: dll.into(), export: String::new(), prototype: prototype.into(), arguments, dialect };
        Ok(Self { export: request.prepare()?.prototype.name, ..request })
    }

    /// The DLL's name or path.
    pub fn dll(&self) -> &str {
        &self.dll
    }

    /// Changes the DLL's name or path.
    pub fn set_dll(&mut self, dll: impl Into<String>) {
        self.dll = dll.into();
    }

    /// The export to call, which may be decorated in the DLL. At first it is the prototype's name.
    pub fn export(&self) -> &str {
        &self.export
    }

    /// Calls another export than the prototype names: a mangled name, say, or `#12` for an ordinal.
    pub fn set_export(&mut self, export: impl Into<String>) {
        self.export = export.into();
    }

    /// The report of a call that ended or hung its process, which only a supervisor can see.
    pub fn ended_by(&self, fault: Fault) -> CallReport {
        let findings = vec![finding::fatal(self.prepare().ok().map(|call| call.prototype), fault)];
        CallReport { export: self.export.clone(), findings, ..CallReport::default() }
    }

    pub(crate) fn prepare(&self) -> Result<Prepared, Error> {
        let mut prototype = parse_in(self.dialect, &self.prototype)?;
        let (expected, given) = (prototype.parameters.len(), self.arguments.len());
        if given < expected || given > expected && prototype.signature.fixed.is_none() {
            let declaration = prototype.declaration(prototype.signature.convention);
            return Err(Error::ArgumentCount { declaration, expected, given });
        }
        let mut encoder = Encoder::new(self.dialect);
        let mut arguments = Vec::new();
        for (index, mut text) in self.arguments.iter().map(String::as_str).enumerate() {
            let refuse = |declared, problem| Error::Argument { position: index + 1, declared, problem };
            if index >= expected {
                let (parameter, value) =
                    variadic(text, self.dialect).map_err(|problem| refuse("...".to_owned(), problem))?;
                prototype.signature.arguments.extend(parameter.shape.ty());
                prototype.parameters.push(parameter);
                text = value;
            }
            let parameter = &prototype.parameters[index];
            let block = literal(&parameter.shape, text).and_then(|value| encoder.argument(&parameter.shape, &value));
            arguments.push(block.map_err(|problem| refuse(parameter.declaration(), problem))?);
        }
        Ok(Prepared { prototype, dialect: self.dialect, arguments })
    }
}

fn literal(shape: &Shape, text: &str) -> Result<Literal, String> {
    match shape.pointee() {
        Some(Shape::Character(_)) => Literal::parse_string(text),
        Some(Shape::Number(Scalar::I8 | Scalar::U8)) if !text.starts_with(['[', '&']) && text != "out" => {
            Literal::parse_string(text)
        }
        _ => Literal::parse(text),
    }
}

/// The type of an argument that goes through `...`, from its cast or else its look, and the value without the cast.
fn variadic(text: &str, dialect: Dialect) -> Result<(Parameter, &str), String> {
    let cast = text.strip_prefix('(').and_then(|rest| rest.split_once(')'));
    let (type_name, value) = cast.unwrap_or_else(|| match integer(text) {
        Some(value) if i32::try_from(value).is_ok() => ("int", text),
        Some(value) if u32::try_from(value).is_ok() => ("unsigned", text),
        Some(..0) => ("long long", text),
        Some(_) => ("unsigned long long", text),
        None if text.contains(|c: char| c.is_ascii_digit()) && text.parse::<f64>().is_ok() => ("double", text),
        None if text.starts_with('\'') => ("int", text),
        None if text.starts_with("L\"") => ("wchar_t *", text),
        None => ("char *", text),
    });
    let parameters = parse_in(dialect, &format!("void f({type_name})")).map(|prototype| prototype.parameters);
    match parameters.map(<[Parameter; 1]>::try_from) {
        Ok(Ok([parameter])) => Ok((parameter, value)),
        _ => Err(format!("`({type_name})` is not a cast to a built-in type; if it is text, put it in double quotes")),
    }
}
