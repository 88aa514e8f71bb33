//! Finds functions in DLLs.

use std::fmt;
use std::path::Path;

use callconv_abi::{Dialect, Signature};
use libloading::os::windows::{self, LOAD_WITH_ALTERED_SEARCH_PATH};

use crate::Address;

/// A loaded DLL. Its addresses are good until it is dropped.
#[derive(Debug)]
pub struct Library(windows::Library);

/// A DLL or export that could not be had.
#[derive(Debug)]
pub enum LookupError {
    /// The system refused to load the DLL.
    Load {
        /// The name or path that was given.
        path: String,
        /// The system's reason.
        reason: String,
    },
    /// The DLL exports none of these names.
    Missing(Vec<String>),
}

impl fmt::Display for LookupError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Load { path, reason } => write!(f, "cannot load {path}: {reason}"),
            Self::Missing(names) => write!(f, "the DLL does not export {}", names.join(" or ")),
        }
    }
}

impl std::error::Error for LookupError {}

impl Library {
    /// Loads a DLL. A bare name is searched for as Windows does; given a path, the DLL's own folder is searched
    /// for the DLLs that it needs.
    ///
    /// # Safety
    /// The DLL's start-up and shut-down code runs, and must be sound.
    pub unsafe fn open(path: impl AsRef<Path>) -> Result<Self, LookupError> {
        let path = path.as_ref();
        let refused = |reason: &dyn fmt::Display| LookupError::Load {
            path: path.display().to_string(),
            reason: reason.to_string(),
        };
        let (full, flags) = if path.components().count() > 1 {
            (std::path::absolute(path).map_err(|error| refused(&error))?, LOAD_WITH_ALTERED_SEARCH_PATH)
        } else {
            (path.to_owned(), 0)
        };
        // SAFETY: the caller vouches for the DLL.
        let library = unsafe { windows::Library::load_with_flags(&full, flags) };
        library.map(Self).map_err(|error| refused(std::error::Error::source(&error).unwrap_or(&error)))
    }

    /// The export with exactly this name.
    pub fn export(&self, name: &str) -> Result<Address, LookupError> {
        // SAFETY: the symbol is only taken as an address.
        let symbol = unsafe { self.0.get::<Address>(name) };
        symbol.map(|symbol| *symbol).map_err(|_| LookupError::Missing(vec![name.to_owned()]))
    }

    /// The function called `name`, under its plain name or any decoration that this signature gives it.
    pub fn find(&self, name: &str, signature: &Signature, dialect: Dialect) -> Result<Address, LookupError> {
        let names = signature.export_names(name, dialect);
        names.iter().find_map(|name| self.export(name).ok()).ok_or(LookupError::Missing(names))
    }

    /// The export with this ordinal.
    pub fn ordinal(&self, ordinal: u16) -> Result<Address, LookupError> {
        // SAFETY: the symbol is only taken as an address.
        let symbol = unsafe { self.0.get_ordinal::<Address>(ordinal) };
        symbol.map(|symbol| *symbol).map_err(|_| LookupError::Missing(vec![format!("ordinal {ordinal}")]))
    }
}
