//! Holds the names that a compiler has given its callees to the dialect's.

use std::collections::HashMap;
use std::path::Path;

use callconv_abi::{Check, Fault, Signature};
use callconv_compile::Compiler;
use object::{NameOrOrdinal, Object, ObjectSymbol};

use crate::Error;

/// The names in one library of recorders.
pub(super) struct Names<'a> {
    compiler: &'a Compiler,
    /// Whether they are an object file's symbols. Otherwise they are exports.
    are_symbols: bool,
    by_number: HashMap<u64, String>,
}

impl<'a> Names<'a> {
    pub(super) fn read(compiler: &'a Compiler, folder: &Path, library: &str) -> Result<Self, Error> {
        let symbols_file = compiler.toolchain.symbols_file(library);
        let (path, are_symbols) = (folder.join(symbols_file.as_deref().unwrap_or(library)), symbols_file.is_some());
        let unusable = |problem: String| {
            let name = path.file_name().unwrap_or_default().display();
            Error::Usage(format!("{} reported no error, but its {name} cannot be read: {problem}", compiler.name()))
        };
        let bytes = std::fs::read(&path).map_err(|error| unusable(error.to_string()))?;
        let file = object::File::parse(&*bytes).map_err(|error| unusable(error.to_string()))?;
        if file.architecture() != object::Architecture::I386 {
            return Err(unusable(format!("it is for {:?}, and not for 32-bit x86", file.architecture())));
        }
        let names = if are_symbols { symbols(&file) } else { exports(&file) };
        let names = names.map_err(|error| unusable(error.to_string()))?.into_iter();
        Ok(Self {
            compiler,
            are_symbols,
            by_number: names.filter_map(|name| Some((number_in(&name)?, name))).collect(),
        })
    }

    /// The callee's name as the compiler has it, with `f` for its plain name.
    fn of(&self, number: u64) -> Option<String> {
        self.by_number.get(&number).map(|name| name.replacen(&format!("f{number}"), "f", 1))
    }

    /// What is wrong with the name of callee `number`, if anything is.
    pub(super) fn fault(&self, number: u64, signature: &Signature) -> Option<Fault> {
        let (dialect, own) = (self.compiler.dialect(), self.of(number));
        let (right, verb) = match self.are_symbols {
            true => (signature.symbol("f", dialect), "has the symbol"),
            false if self.compiler.toolchain.plain_exports => ("f".into(), "is exported as"),
            false => (signature.export_name("f", dialect), "is exported as"),
        };
        if signature.method || !self.compiler.takes(signature) || own.as_ref() == Some(&right) {
            return None;
        }
        let observed =
            format!("{} gave it {}", self.compiler.name(), own.map_or("no such name".into(), |own| format!("`{own}`")));
        Some(Fault::new(Check::Lookup, format!("f {verb} `{right}`"), observed))
    }

    /// The same, where another compiler's callees are called. Two that agree can be linked, whatever the dialect says.
    pub(super) fn fault_against(&self, callees: &Self, number: u64, signature: &Signature) -> Option<Fault> {
        let decoration = |names: &Self| names.of(number).map(|name| name.trim_start_matches('_').to_owned());
        let agree = decoration(self).is_some() && decoration(self) == decoration(callees);
        callees.fault(number, signature).or_else(|| self.fault(number, signature)).filter(|_| !agree)
    }
}

fn symbols(file: &object::File<'_>) -> object::Result<Vec<String>> {
    file.symbols().filter(ObjectSymbol::is_global).map(|symbol| symbol.name().map(str::to_owned)).collect()
}

fn exports(file: &object::File<'_>) -> object::Result<Vec<String>> {
    let name = |export: object::Export<'_>| match export.name() {
        NameOrOrdinal::Name(name) => Some(String::from_utf8_lossy(name).into_owned()),
        NameOrOrdinal::Ordinal(_) => None,
    };
    file.exports()?.filter_map(|export| export.map(name).transpose()).collect()
}

/// The 12 of `f12`, `_f12@8` or `@f12@8`.
fn number_in(name: &str) -> Option<u64> {
    name.trim_start_matches(['_', '@']).strip_prefix('f')?.split('@').next()?.parse().ok()
}
