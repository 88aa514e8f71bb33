//! The names that compilers and linkers give a C function.

use crate::{Convention, Dialect, Signature};

impl Signature {
    /// The `N` of `_f@N`. It is not the popped count: it includes register arguments, and no hidden pointer.
    pub fn decoration_bytes(&self, dialect: Dialect) -> u32 {
        self.arguments.iter().map(|ty| ty.size(dialect).next_multiple_of(4)).sum()
    }

    /// The object-file symbol of a C function called `name`.
    pub fn symbol(&self, name: &str, dialect: Dialect) -> String {
        let bytes = self.decoration_bytes(dialect);
        match self.effective_convention() {
            Convention::Cdecl | Convention::Thiscall => format!("_{name}"),
            Convention::Stdcall => format!("_{name}@{bytes}"),
            Convention::Fastcall => format!("@{name}@{bytes}"),
            Convention::Vectorcall => format!("{name}@@{bytes}"),
        }
    }

    /// The name that the dialect's linker exports for `__declspec(dllexport)`, with no .def file.
    pub fn export_name(&self, name: &str, dialect: Dialect) -> String {
        let symbol = self.symbol(name, dialect);
        match (self.effective_convention(), dialect) {
            (Convention::Cdecl | Convention::Thiscall, _) | (Convention::Stdcall, Dialect::Gnu) => symbol[1..].into(),
            _ => symbol,
        }
    }

    /// Every name under which a DLL may export it: the plain one, then each linker's decoration.
    pub fn export_names(&self, name: &str, dialect: Dialect) -> Vec<String> {
        let symbol = self.symbol(name, dialect);
        let mut names = vec![name.to_owned()];
        if self.effective_convention() == Convention::Stdcall {
            names.push(symbol[1..].to_owned());
        }
        names.push(symbol);
        names
    }
}
