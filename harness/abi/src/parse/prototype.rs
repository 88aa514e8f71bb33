//! The result of parsing.

use super::declarations::Declared;
use super::{MAX_BYTES, Parser, Position, Result, Shape};
use crate::{Abi, Answer, Convention, Dialect, Placement, Platform, Signature};

/// A function as it was declared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prototype {
    /// Its name, without its class.
    pub name: String,
    /// The class that it is a member of, static or not.
    pub class: Option<String>,
    /// Its type in the model.
    pub signature: Signature,
    /// One for each of [`Signature::arguments`].
    pub parameters: Vec<Parameter>,
    /// Its result, which has no name.
    pub result: Parameter,
    /// Whether the text names the convention, rather than leaving it to the default.
    pub convention_is_written: bool,
    /// Whether an attribute such as `sysv_abi` says that a cdecl callee pops its hidden pointer, or that it does not.
    pub pops_hidden_pointer: Option<bool>,
    /// What was assumed about words that the text does not define, in sentences.
    pub assumptions: Vec<String>,
}

/// A parameter or result as it was declared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its name, if it has one.
    pub name: Option<String>,
    /// Its type as written, without annotations: `LPCSTR`, `int (*)(int)`.
    pub spelling: String,
    /// Its type. An array or function has become a pointer.
    pub shape: Shape,
    /// Where in `spelling` a name goes.
    pub(super) name_offset: usize,
    pub(super) at: Position,
}

impl Parameter {
    /// Its type with `declarator` in the place of the name.
    pub fn declare(&self, declarator: &str) -> String {
        let (before, after) = self.spelling.split_at_checked(self.name_offset).unwrap_or((&self.spelling, ""));
        let gap = if declarator.is_empty() || before.ends_with(['*', '&', '(']) { "" } else { " " };
        format!("{before}{gap}{declarator}{after}")
    }

    /// Its type and name, as C writes them.
    pub fn declaration(&self) -> String {
        self.declare(self.name.as_deref().unwrap_or_default())
    }
}

impl Prototype {
    /// The dialect's answers, with those that the function's attributes change.
    pub fn abi(&self, dialect: Dialect) -> Abi {
        let answer = |pops| if pops { Answer::CdeclPopsHiddenPointer } else { Answer::CdeclLeavesHiddenPointer };
        dialect
            .abi()
            .with(self.pops_hidden_pointer.filter(|_| dialect.has_abi_attributes()).map(answer).into_iter().collect())
    }

    /// Where everything goes in a call of it.
    pub fn place(&self, dialect: Dialect) -> Placement {
        self.signature.place_under(self.abi(dialect)).0
    }

    /// The declaration on one line, in the given convention and without the types that it needs.
    pub fn declaration(&self, convention: Convention) -> String {
        let Signature { fixed, method, .. } = self.signature;
        let named = self.parameters.iter().take(fixed.unwrap_or(usize::MAX)).skip(usize::from(method));
        let list: Vec<String> = named.map(Parameter::declaration).chain(fixed.map(|_| "...".to_owned())).collect();
        let list = if list.is_empty() { "void".to_owned() } else { list.join(", ") };
        let class = self.class.as_ref().map_or_else(String::new, |class| format!("{class}::"));
        self.result.declare(&format!("{} {class}{}({list})", convention.keyword(), self.name))
    }
}

impl Parser<'_, '_> {
    pub(super) fn into_prototype(mut self) -> Result<Prototype> {
        let none = "no function is declared: write one such as `int __stdcall f(int a, double b);`";
        let Declared { name, class, is_method, function } =
            self.last_function.take().or(self.last_function_type.take()).ok_or_else(|| self.error(none))?;
        if let Some(refusal) = &function.refusal {
            return Err(refusal.clone());
        }
        let this = class.filter(|_| is_method).map(|class| Parameter {
            name: Some("this".to_owned()),
            spelling: format!("{class} *"),
            shape: Shape::undefined(class).pointer(),
            name_offset: class.len() + 2,
            at: name.at,
        });
        let completed = |parameter: &Parameter| {
            let shape = match &parameter.shape {
                Shape::Pointer(pointee) => self.completed(pointee).pointer(),
                other => self.completed(other),
            };
            Parameter { shape, ..parameter.clone() }
        };
        let parameters: Vec<Parameter> = this.iter().chain(&*function.parameters).map(completed).collect();
        let result = completed(&function.result);
        let methods_are_thiscall = match function.abi.platform {
            None => self.dialect.platform().row().methods_are_thiscall,
            Some(platform) if self.dialect.has_abi_attributes() => platform.row().methods_are_thiscall,
            // clang takes either attribute for cdecl.
            Some(_) => false,
        };
        let default = if is_method && methods_are_thiscall { Convention::Thiscall } else { Convention::Cdecl };
        let signature = Signature {
            convention: function.convention.unwrap_or(default),
            result: (result.shape != Shape::Void).then(|| result.shape.by_value(result.at)).transpose()?,
            arguments: parameters.iter().map(|p| p.shape.by_value(p.at)).collect::<Result<_>>()?,
            fixed: function.fixed.map(|fixed| fixed + usize::from(is_method)),
            method: is_method,
        };
        if Dialect::ALL.iter().any(|dialect| signature.decoration_bytes(*dialect) > MAX_BYTES) {
            return Err(name.at.error("the arguments are over the limit of 1 MiB: pass large structs by pointer"));
        }
        Ok(Prototype {
            name: name.text.to_owned(),
            class: class.map(str::to_owned),
            signature,
            parameters,
            result,
            convention_is_written: function.convention.is_some(),
            pops_hidden_pointer: function
                .abi
                .pops_hidden_pointer
                .or(function.abi.platform.map(|it| it == Platform::Linux)),
            assumptions: self.assumptions.into_iter().collect(),
        })
    }
}
