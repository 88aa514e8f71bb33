//! Shared objects.

use std::error::Error;
use std::path::Path;

pub(crate) use libloading::os::unix::Library as Handle;
use libloading::os::unix::{RTLD_LOCAL, RTLD_NOW};

use crate::Address;

/// Every symbol is bound at once. A missing one is then an error here, and not the end of the process later.
///
/// # Safety
/// The library's start-up and shut-down code runs, and must be sound.
pub(crate) unsafe fn open_library(path: &Path) -> Result<Handle, Box<dyn Error>> {
    // SAFETY: the caller vouches for the library.
    Ok(unsafe { Handle::open(Some(path), RTLD_NOW | RTLD_LOCAL) }?)
}

/// ELF has no ordinals.
pub(crate) fn find_ordinal(_: &Handle, _: u16) -> Option<Address> {
    None
}

/// The body of a naked function that jumps to the address in a static. It changes no register. A shared object can hold
/// no absolute address, so the code first finds its own, and then returns to the target.
#[macro_export]
#[doc(hidden)]
macro_rules! jump_through {
    ($static:path) => {
        std::arch::naked_asm!(
            "pushl %eax",
            "call 2f",
            "2: popl %eax",
            "3: addl $_GLOBAL_OFFSET_TABLE_+(3b-2b), %eax",
            "movl {}@GOT(%eax), %eax",
            "movl (%eax), %eax",
            "xchgl %eax, (%esp)",
            "ret",
            sym $static,
            options(att_syntax),
        )
    };
}
