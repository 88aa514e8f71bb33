//! Everything that differs between Windows and Linux in a 32-bit process. The rest of this crate, and the code that
//! judges cases, never ask which system they are on.
//!
//! | Concern | Windows | Linux |
//! |---|---|---|
//! | Recovering from a crash | A handler record at FS:\[0\] | A signal handler on a stack of its own |
//! | The last error | A word of the thread's information block | `errno` |
//! | Fibers | The system's own | `swapcontext` |
//! | Libraries | `LoadLibrary` | `dlopen` |
//!
//! The two folders beside this file export the same names.

mod crash;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(windows)]
mod windows;

pub use crash::Crash;
#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(windows)]
pub use windows::*;

/// The size of a page of memory.
pub const PAGE: usize = 4096;
