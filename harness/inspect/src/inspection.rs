//! The inspection of a whole DLL.

use std::path::{Path, PathBuf};
use std::{panic, thread};

use serde::{Serialize, Serializer};

use crate::code::{Analyser, Folder, Place};
use crate::file::{ExportTarget, Image};
use crate::{Error, Export, FileProblem, MagicTable, export, magic, near_names};

/// The Microsoft demangler recurses once for each level of a type, and the longest name that it is given can need
/// more stack than the caller's thread has.
const STACK_BYTES: usize = 64 << 20;

/// What a DLL's file tells about its exports. `Display` gives the terminal text.
#[derive(Debug, Clone, Serialize)]
pub struct Inspection {
    /// The DLL as the caller named it.
    #[serde(serialize_with = "lossy")]
    pub path: PathBuf,
    /// True if it exports `MAGIC_BIND`.
    pub magic: bool,
    /// A Magic DLL's function table; None for a standard DLL.
    pub magic_table: Option<MagicTable>,
    /// The exports, in the order of their ordinals.
    pub exports: Vec<Export>,
    /// Makes the text show evidence and declarations in full, in place of the table.
    #[serde(skip)]
    pub detailed: bool,
}

/// Reads the DLL at `path`, and the DLLs in its folder that its code leads into. Runs none of them.
pub fn inspect(path: &Path) -> Result<Inspection, Error> {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || inspect_here(path));
        let worker =
            worker.map_err(|error| Error::File { path: path.into(), problem: FileProblem::Unreadable(error) })?;
        worker.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
    })
}

fn inspect_here(path: &Path) -> Result<Inspection, Error> {
    let image = Image::open(path)?;
    if !image.is_dll {
        return Err(Error::File { path: path.into(), problem: FileProblem::NotDll });
    }
    let mut analyser = Analyser::new(Folder::around(path, image));
    let dll = analyser.folder.inspected_dll();
    let entries = &dll.image.exports;
    let magic_table = entries.iter().find(|entry| entry.name.as_deref() == Some(callconv_magic::BIND)).map(|entry| {
        let bind = match &entry.target {
            ExportTarget::Address(address) => Some(Place::in_inspected_dll(*address)),
            ExportTarget::Forwarder(link) => analyser.folder.resolve(link),
        };
        magic::table(&mut analyser, bind)
    });
    let exports = entries.iter().map(|entry| export::examine(&mut analyser, entry)).collect();
    Ok(Inspection { path: path.into(), magic: magic_table.is_some(), magic_table, exports, detailed: false })
}

impl Inspection {
    /// The export with exactly this name, or with the ordinal given as `#7`.
    pub fn export(&self, wanted: &str) -> Result<&Export, Error> {
        let ordinal = wanted.strip_prefix('#').and_then(|digits| digits.parse().ok());
        let is_wanted = |export: &&Export| export.name.as_deref() == Some(wanted) || Some(export.ordinal) == ordinal;
        self.exports.iter().find(is_wanted).ok_or_else(|| {
            let in_table = self.magic_table.iter().flat_map(|table| &table.functions).map(|function| &function.name);
            let names = self.exports.iter().map(|export| &export.name).chain(in_table).flatten();
            Error::NoSuchExport { path: self.path.clone(), wanted: wanted.into(), near: near_names(wanted, names) }
        })
    }

    /// Narrows to the named exports and Magic table functions, shown in full. With no names, nothing changes.
    pub fn select(mut self, names: &[impl AsRef<str>]) -> Result<Self, Error> {
        if names.is_empty() {
            return Ok(self);
        }
        let mut exports = Vec::new();
        let mut functions = Vec::new();
        for name in names.iter().map(AsRef::as_ref) {
            let mut in_table = self.magic_table.iter().flat_map(|table| &table.functions);
            let function = in_table.find(|function| function.name.as_deref() == Some(name));
            functions.extend(function.cloned());
            match self.export(name) {
                Ok(export) => exports.push(export.clone()),
                Err(error) if function.is_none() => return Err(error),
                Err(_) => {}
            }
        }
        if let Some(table) = &mut self.magic_table {
            table.functions = functions;
        }
        Ok(Self { exports, detailed: true, ..self })
    }
}

/// Serde refuses a path that is not UTF-8.
fn lossy<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
