//! A callee and a caller for one signature, in C, or in C++ where there is a method or a class.

use callconv_abi::{CForm, CWriter, Dialect, Extent, Scalar, Signature, Type};

use super::batch::{Batch, Sources};
use super::fields::{Field, RESULT, Style, fields, function, slot_member};

/// Macros that say the same thing to gcc, clang and cl. Every fixture starts with them.
pub const PRELUDE: &str = include_str!("prelude.h");

/// Keeps compilers from warning of the very things that are under test.
const QUIET: &str = include_str!("quiet.h");

pub(crate) fn needs_cpp(signature: &Signature) -> bool {
    signature.method || signature.types().any(Type::holds_class)
}

/// The prelude, with a definition of each of these scalars that needs one.
pub(crate) fn prelude_for(scalars: &[Scalar]) -> String {
    let mut text =
        String::from(if scalars.iter().any(|it| it.is_vector()) { "" } else { "#define NO_VECTORS\n" }) + PRELUDE;
    text.extend(scalars.contains(&Scalar::Enum).then(|| format!("{}\n", CWriter::ENUM)));
    text
}

struct Slots;

impl Style for Slots {
    fn source(&self, field: &Field) -> String {
        format!("slots[{}].{}", field.number, field.member())
    }

    fn sink(&self, field: &Field) -> String {
        format!("{} = {};", self.source(field), field.place)
    }
}

pub(super) fn recorders(batch: &Batch<'_>) -> Sources {
    let members: String = batch.scalars.iter().map(|it| format!("{} {}; ", it.c_name(), slot_member(*it))).collect();
    let common = format!("{}{QUIET}typedef union {{ char bytes[16]; {members}}} Slot;\n", prelude_for(&batch.scalars));
    let mut c = format!("{common}EXPORT Slot slots[{}] = {{0}};\n", batch.slots);
    let mut cpp = String::new();
    for (number, signature) in &batch.signatures {
        let text = if needs_cpp(signature) { &mut cpp } else { &mut c };
        let mut functions = CFunctions::new(signature, batch.dialect, &format!("{number}_"));
        *text += &functions.definitions();
        *text += &functions.callee(&format!("{}{number}", if signature.method { 'g' } else { 'f' }), &Slots);
        if batch.has_callers {
            let mut call = functions.call(&Slots);
            call.extend((!call.iter().any(|line| line.contains("slots"))).then(|| "(void)slots;".to_owned()));
            *text += &function(&format!("EXPORT void c{number}(void *target, Slot *slots)"), &call);
        }
    }
    let classes =
        (!cpp.is_empty()).then(|| ("classes.cpp".into(), format!("{common}extern \"C\" Slot slots[];\n{cpp}")));
    [("functions.c".into(), c)].into_iter().chain(classes).collect()
}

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
        let without_fields = (0..).zip(&fields).filter(|(_, fields)| fields.is_empty());
        lines.extend(without_fields.map(|(index, _)| format!("(void){};", signature.argument_name(index))));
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
        lines.extend((signature.result.is_some() && result.is_empty()).then(|| format!("(void){RESULT};")));
        lines.extend(signature.types().any(|ty| ty.holds(Scalar::M64)).then(|| "__builtin_ia32_emms();".to_owned()));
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
        let has_empty_array = ty.holds_extent(|extent| extent == Extent::Array(0));
        let zero = if needs_cpp(self.signature) || has_empty_array { "{}" } else { "{0}" };
        lines.push(format!("{} = {zero};", self.writer.declare(ty, name)));
        lines.extend(fields.iter().map(|field| style.assign(field)));
        name.to_owned()
    }

    /// In every dialect, a pointer to a plain method starts with its address.
    fn method_pointer(&self) -> String {
        format!("union {{ decltype(&{}::m) method; void *words[2]; }}", self.class)
    }
}
