//! A finding in a file of its own.

use std::path::{Path, PathBuf};

use callconv_cases::Rules;
use serde::{Deserialize, Serialize};
use toml_edit::DocumentMut;

use super::{Entry, FORMAT, parse, read_text, to_table, write_whole};
use crate::Error;

/// What a finding was found in. It holds names only: a saved file never says which program to run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Origin {
    /// The FFI's own name for itself, unless it was the thunk core.
    pub ffi: Option<String>,
    /// The kind of compiler given by `--cc` or `--caller`.
    pub compiler: Option<String>,
    /// The kind of compiler given by `--callee`.
    pub callee: Option<String>,
    /// Their optimisation level.
    pub opt: Option<u32>,
    /// The rules.
    pub dialect: Option<Rules>,
}

/// A saved finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Saved {
    format: u32,
    /// What it was found in.
    #[serde(default)]
    pub found_in: Origin,
    /// The finding.
    pub finding: Entry,
}

impl Saved {
    /// A finding to save.
    pub fn new(finding: Entry, found_in: Origin) -> Self {
        Self { format: FORMAT, found_in, finding }
    }

    /// The file in `folder` for the finding with this id.
    pub fn path(folder: &Path, id: &str) -> PathBuf {
        folder.join(format!("{id}.toml"))
    }

    /// Reads one file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        parse(path, &read_text(path)?)
    }

    /// Reads every `.toml` file in a folder, in order of name. A folder that does not exist yet holds none.
    pub fn read_all(folder: &Path) -> Result<Vec<Self>, Error> {
        if !folder.exists() {
            return Ok(Vec::new());
        }
        let listing = std::fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = listing.map_err(Error::io("list", folder))?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")));
        paths.sort();
        paths.iter().map(|path| Self::read(path)).collect()
    }

    /// Writes it to its file in `folder`.
    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        let introduction = "# A finding of callconv's. `callconv replay THIS_FILE --ffi YOUR_ADAPTER` runs it again.\n";
        let text = format!("{introduction}{}", DocumentMut::from(to_table(self)));
        Ok(write_whole(&Self::path(folder, &self.finding.id), text.as_bytes())?)
    }
}
