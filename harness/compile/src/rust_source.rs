//! A callee and a caller for one signature, in Rust.

use callconv_abi::{CForm, CWriter, Dialect, Extent, Scalar, Signature, Type, member_name};

use crate::c_source::function;
use crate::fields::{Field, RESULT, Style, fields};

/// What every Rust source file starts with.
pub(crate) const PRELUDE: &str =
    "#![no_std]\n#[panic_handler]\nfn panic(_: &core::panic::PanicInfo) -> ! { loop {} }\n";

/// The parts that a callee and a caller are made of.
pub(crate) struct RustFunctions<'a> {
    signature: &'a Signature,
    dialect: Dialect,
    /// Only numbers the records.
    tags: CWriter,
}

pub(crate) fn scalar_name(scalar: Scalar) -> String {
    match scalar {
        Scalar::Bool => "bool".into(),
        Scalar::Pointer => "*mut u8".into(),
        _ => {
            let letter = if !scalar.is_integer() {
                'f'
            } else if scalar.is_signed() {
                'i'
            } else {
                'u'
            };
            format!("{letter}{}", 8 * scalar.largest_size())
        }
    }
}

impl<'a> RustFunctions<'a> {
    /// `suffix` keeps this signature's type names apart from those of others in the file.
    pub(crate) fn new(signature: &'a Signature, dialect: Dialect, suffix: &str) -> Self {
        let mut tags = CWriter::new(format!("S{suffix}"), CForm::Source);
        signature.types().for_each(|ty| drop(tags.name(ty)));
        Self { signature, dialect, tags }
    }

    fn name(&self, ty: &Type) -> String {
        match ty {
            Type::Scalar(scalar) => scalar_name(*scalar),
            Type::Record(record) => {
                self.tags.records().find(|(_, known)| *known == &**record).map(|(tag, _)| tag).unwrap_or_default()
            }
        }
    }

    pub(crate) fn definitions(&self) -> String {
        let define = |(tag, record): (String, &callconv_abi::Record)| {
            let members = record.members().iter().enumerate().map(|(index, member)| match member.extent {
                Extent::Array(count) => format!("{}: [{}; {count}], ", member_name(index), self.name(&member.ty)),
                _ => format!("{}: {}, ", member_name(index), self.name(&member.ty)),
            });
            let pack = record.pack().map(|bytes| format!(", packed({bytes})")).unwrap_or_default();
            let align = record.align().map(|bytes| format!(", align({bytes})")).unwrap_or_default();
            let (keyword, members) = (record.kind().keyword(), members.collect::<String>());
            format!("#[repr(C{pack}{align})] #[derive(Clone, Copy)] pub {keyword} {tag} {{ {members}}}\n")
        };
        self.tags.records().map(define).collect()
    }

    fn head(&self, name: &str) -> String {
        let signature = self.signature;
        let parameters = signature
            .arguments
            .iter()
            .enumerate()
            .map(|(index, ty)| format!("{}: {}", member_name(index), self.name(ty)));
        let result = signature.result.as_ref().map(|ty| format!(" -> {}", self.name(ty))).unwrap_or_default();
        format!(
            "unsafe extern \"{}\" fn {name}({}){result}",
            signature.convention,
            parameters.collect::<Vec<_>>().join(", ")
        )
    }

    /// A function that gives the callee's address. rustc cannot export every callee under its own decoration.
    pub(crate) fn callee(&self, name: &str, style: &impl Style) -> String {
        let mut fields = fields(self.signature, self.dialect, true);
        let result = fields.pop().unwrap_or_default();
        let mut lines: Vec<String> = fields.iter().flatten().map(|field| style.sink(field)).collect();
        if let Some(ty) = &self.signature.result {
            let value = self.value(ty, RESULT, &result, style, &mut lines);
            lines.push(value);
        }
        let callee = function(&self.head(&format!("behind_{name}")), &lines);
        format!(
            "{callee}#[no_mangle] pub extern \"C\" fn {name}() -> usize {{ behind_{name} as *const () as usize }}\n"
        )
    }

    /// The statements that call the function at `target`, and hand over the result.
    pub(crate) fn call(&self, style: &impl Style) -> Vec<String> {
        let mut fields = fields(self.signature, self.dialect, false);
        let result = fields.pop().unwrap_or_default();
        let mut lines = vec![format!("let target: {} = core::mem::transmute(target);", self.head(""))];
        let values: Vec<String> = (self.signature.arguments.iter().zip(&fields).enumerate())
            .map(|(index, (ty, fields))| self.value(ty, &member_name(index), fields, style, &mut lines))
            .collect();
        lines.push(format!("let {RESULT} = target({});", values.join(", ")));
        lines.extend(result.iter().map(|field| style.sink(field)));
        lines
    }

    fn value(&self, ty: &Type, name: &str, fields: &[Field], style: &impl Style, lines: &mut Vec<String>) -> String {
        if ty.as_scalar().is_some() {
            return style.source(&fields[0]);
        }
        lines.push(format!("let mut {name}: {} = const {{ core::mem::zeroed() }};", self.name(ty)));
        lines.extend(fields.iter().map(|field| style.assign(field)));
        name.to_owned()
    }
}
