//! What a file exports and imports, with no look at its code.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::file::{Image, Symbol};
use crate::{Error, near_names};

/// The names in a 32-bit x86 DLL or EXE.
#[derive(Debug, Clone, Serialize)]
pub struct Outline {
    /// The file as the caller named it.
    #[serde(skip)]
    pub path: PathBuf,
    /// False for an EXE.
    pub is_dll: bool,
    /// The names of its exports, in the order of their ordinals.
    pub exports: Vec<String>,
    /// The DLLs that it depends on.
    pub imports: Vec<ImportedDll>,
}

/// One dependency and what is taken from it.
#[derive(Debug, Clone, Serialize)]
pub struct ImportedDll {
    /// The name as the import table spells it.
    pub name: String,
    /// True if it is loaded at the first call, so that the importer loads without it.
    pub delayed: bool,
    /// The imports by name.
    pub functions: Vec<String>,
    /// The imports by ordinal.
    pub ordinals: Vec<u16>,
}

/// Checks that `path` is an intact 32-bit x86 DLL or EXE with native code, and lists its names.
pub fn outline(path: &Path) -> Result<Outline, Error> {
    let image = Image::open(path)?;
    let dlls = image.imports.chunk_by(|a, b| a.delayed == b.delayed && a.link.dll == b.link.dll);
    let imports = dlls.map(|imports| {
        let (mut functions, mut ordinals) = (Vec::new(), Vec::new());
        for import in imports {
            match &import.link.symbol {
                Symbol::Name(name) => functions.push(name.clone()),
                Symbol::Ordinal(ordinal) => ordinals.push(*ordinal),
            }
        }
        ImportedDll { name: imports[0].link.dll.to_string(), delayed: imports[0].delayed, functions, ordinals }
    });
    Ok(Outline {
        path: path.into(),
        is_dll: image.is_dll,
        imports: imports.collect(),
        exports: image.exports.into_iter().filter_map(|export| export.name).collect(),
    })
}

impl Outline {
    /// Fails, with the near names, unless the file exports exactly `name`.
    pub fn require_export(&self, name: &str) -> Result<(), Error> {
        if self.exports.iter().any(|export| export == name) {
            return Ok(());
        }
        Err(Error::NoSuchExport { path: self.path.clone(), wanted: name.into(), near: near_names(name, &self.exports) })
    }
}
