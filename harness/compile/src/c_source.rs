//! A callee and a caller for one signature, in C, or in C++ for a method.

use callconv_abi::{CForm, CWriter, Dialect, Signature, Type};

use crate::fields::{Field, RESULT, Style, fields};

/// Macros that say the same thing to gcc, clang and cl. Every fixture starts with them.
pub const PRELUDE: &str = include_str!("prelude.h");

/// The parts that a callee and a caller are made of.
pub(crate) struct CFunctions<'a> {
    signature: &'a Signature,
    dialect: Dialect,
    writer: CWriter,
    /// The class of a method.
    class: String,
    parameters: String,
}

impl<'a> CFunctions<'a> {
    /// `suffix` keeps this signature's type names apart from those of others in the file.
    pub(crate) fn new(signature: &'a Signature, dialect: Dialect, suffix: &str) -> Self {
        let mut writer = CWriter::new(format!("S{suffix}"), CForm::Source);
        signature.types().for_each(|ty| drop(writer.name(ty)));
        let parameters = writer.parameters(signature);
        Self { signature, dialect, writer, class: format!("K{suffix}"), parameters }
    }

    /// The function's head, with `name` where the name goes.
    pub(crate) fn head(&mut self, name: &str) -> String {
        let declarator = format!("{} {name}({})", self.signature.convention.keyword(), self.parameters);
        self.writer.declare(self.signature.result.as_ref(), &declarator)
    }

    /// The records, and the class of a method.
    pub(crate) fn definitions(&mut self) -> String {
        let class = if self.signature.method {
            format!("struct {} {{ {}; }};\n", self.class.clone(), self.head("m"))
        } else {
            String::new()
        };
        format!("{}{class}", self.writer.definitions())
    }

    /// The exported callee. For a method, the export is a function that gives the method's address.
    pub(crate) fn callee(&mut self, name: &str, style: &impl Style) -> String {
        let signature = self.signature;
        let mut fields = fields(signature, self.dialect, true);
        let result = fields.pop().unwrap_or_default();
        let mut lines = Vec::new();
        if let Some(fixed) = signature.fixed {
            lines.push(format!("va_list rest; va_start(rest, {});", signature.argument_name(fixed - 1)));
            for index in fixed..signature.arguments.len() {
                let ty = signature.passed_type(index);
                let variable = self.writer.declare(&ty, &signature.argument_name(index));
                // In C++ an enumeration is promoted to int.
                lines.push(match self.writer.name(&ty) {
                    name if name.starts_with("enum") => format!("{variable} = ({name})va_arg(rest, int);"),
                    name => format!("{variable} = va_arg(rest, {name});"),
                });
            }
            lines.push("va_end(rest);".into());
        }
        lines.extend(fields.iter().flatten().map(|field| style.sink(field)));
        if let Some(ty) = &signature.result {
            let value = self.value(ty, RESULT, &result, style, &mut lines);
            lines.push(format!("return {value};"));
        }
        if !signature.method {
            return function(&format!("EXPORT {}", self.head(name)), &lines);
        }
        let method = function(&self.head(&format!("{}::m", self.class)), &lines);
        let getter =
            [format!("{} to; to.method = &{}::m;", self.method_pointer(), self.class), "return to.words[0];".into()];
        method + &function(&format!("EXPORT void *{name}(void)"), &getter)
    }

    /// The statements that call the function at `void *target`, and hand over the result.
    pub(crate) fn call(&mut self, style: &impl Style) -> Vec<String> {
        let signature = self.signature;
        let mut fields = fields(signature, self.dialect, false);
        let result = fields.pop().unwrap_or_default();
        let mut lines = Vec::new();
        let mut values: Vec<String> = (signature.arguments.iter().zip(&fields).enumerate())
            .map(|(index, (ty, fields))| self.value(ty, &signature.argument_name(index), fields, style, &mut lines))
            .collect();
        let function = if signature.method {
            lines.push(format!("{} to; to.words[0] = target; to.words[1] = 0;", self.method_pointer()));
            format!("((({} *){})->*to.method)", self.class, values.remove(0))
        } else {
            let pointer = format!("({} *)({})", signature.convention.keyword(), self.parameters);
            format!("(({})target)", self.writer.declare(signature.result.as_ref(), &pointer))
        };
        let call = format!("{function}({});", values.join(", "));
        lines.push(match &signature.result {
            Some(ty) => format!("{} = {call}", self.writer.declare(ty, RESULT)),
            None => call,
        });
        lines.extend(result.iter().map(|field| style.sink(field)));
        lines
    }

    /// An expression for a value. A record needs a variable, whose statements go to `lines`.
    fn value(
        &mut self,
        ty: &Type,
        name: &str,
        fields: &[Field],
        style: &impl Style,
        lines: &mut Vec<String>,
    ) -> String {
        if ty.as_scalar().is_some() {
            return style.source(&fields[0]);
        }
        let zero = if self.signature.method { "{}" } else { "{0}" };
        lines.push(format!("{} = {zero};", self.writer.declare(ty, name)));
        lines.extend(fields.iter().map(|field| style.assign(field)));
        name.to_owned()
    }

    /// In every dialect, a pointer to a plain method starts with its address.
    fn method_pointer(&self) -> String {
        format!("union {{ decltype(&{}::m) method; void *words[2]; }}", self.class)
    }
}

/// A function from its head and its statements, in C or Rust.
pub(crate) fn function(head: &str, lines: &[String]) -> String {
    let body: String = lines.iter().flat_map(|line| ["    ", line, "\n"]).collect();
    format!("{head}\n{{\n{body}}}\n")
}
