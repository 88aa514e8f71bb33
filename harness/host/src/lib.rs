//! Everything that depends on the machine that the suite runs on: Windows, Linux with Wine, or Linux alone. No other
//! crate on the suite's side asks which it is.
//!
//! | To | Use |
//! |---|---|
//! | start a 32-bit program | [`Launcher`], [`Process`], and [`Wine`] if it needs that |
//! | talk to it | [`Pipe`], [`Output`], [`Layer::path`] |
//! | run any other program | [`run_within`] |
//! | keep files | [`cache_folder`], [`write_whole`] |

mod deadline;
mod files;
mod launcher;
mod output;
mod pipe;
mod process;
mod wine;

pub use deadline::{Ran, run_within};
pub use files::{FileError, allocate, cache_folder, write_program, write_whole};
pub use launcher::{Launcher, Layer};
pub use output::Output;
pub use pipe::{Offer, Pipe, Reader, Writer};
pub use process::Process;
pub use wine::{SHIM, Wine, build_shim};
