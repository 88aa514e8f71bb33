//! DLLs.

use std::error::Error;
use std::path::Path;

use libloading::os::windows::LOAD_WITH_ALTERED_SEARCH_PATH;
pub(crate) use libloading::os::windows::Library as Handle;

use crate::Address;

/// Given a path, the DLL's own folder is searched for the DLLs that it needs.
///
/// # Safety
/// The DLL's start-up and shut-down code runs, and must be sound.
pub(crate) unsafe fn open_library(path: &Path) -> Result<Handle, Box<dyn Error>> {
    let (path, flags) = match path.components().count() {
        0 | 1 => (path.to_owned(), 0),
        _ => (std::path::absolute(path)?, LOAD_WITH_ALTERED_SEARCH_PATH),
    };
    // SAFETY: the caller vouches for the DLL.
    Ok(unsafe { Handle::load_with_flags(&path, flags) }?)
}

pub(crate) fn find_ordinal(library: &Handle, ordinal: u16) -> Option<Address> {
    // SAFETY: the symbol is only taken as an address.
    unsafe { library.get_ordinal::<Address>(ordinal) }.ok().map(|symbol| *symbol)
}

/// The body of a naked function that jumps to the address in a static. It changes no register.
#[macro_export]
#[doc(hidden)]
macro_rules! jump_through {
    ($static:path) => {
        std::arch::naked_asm!("jmp dword ptr [{}]", sym $static)
    };
}
