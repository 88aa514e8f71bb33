//! Finds functions in DLLs and shared objects.

use std::fmt;
use std::path::Path;

use callconv_abi::{Dialect, Signature};

use crate::{Address, system};

/// A loaded DLL or shared object. Its addresses are good until it is dropped.
#[derive(Debug)]
pub struct Library(system::Handle);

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
    /// Loads a library. A bare name is searched for as the system does. Given the path of a DLL, Windows also searches
    /// its folder for the DLLs that it needs.
    ///
    /// # Safety
    /// The DLL's start-up and shut-down code runs, and must be sound.
    pub unsafe fn open(path: impl AsRef<Path>) -> Result<Self, LookupError> {
        let path = path.as_ref();
        // SAFETY: the caller vouches for the library.
        unsafe { system::open_library(path) }.map(Self).map_err(|error| LookupError::Load {
            path: path.display().to_string(),
            reason: error.source().unwrap_or(&*error).to_string(),
        })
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

    /// The export with this ordinal. Only a DLL has those.
    pub fn ordinal(&self, ordinal: u16) -> Result<Address, LookupError> {
        system::find_ordinal(&self.0, ordinal).ok_or_else(|| LookupError::Missing(vec![format!("ordinal {ordinal}")]))
    }
}
