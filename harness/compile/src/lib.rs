//! Writes callers and callees, and has real compilers build them. Nothing here asks the model where a value goes.
//!
//! | Layer | Items |
//! |---|---|
//! | Finding and running a compiler | [`Toolchain`], [`Compiler`] |
//! | Callers and callees that record their fields | [`Compiler::build_recorders`], [`recorders`] |
//! | A finding as a program | [`Reproducer`] |

mod c_source;
mod compiler;
mod fields;
mod invoke;
mod platforms;
pub mod recorders;
mod reproducer;
mod rust_source;
mod toolchain;

pub use c_source::PRELUDE;
pub use compiler::{Compiler, Error};
pub use invoke::Sources;
pub use platforms::{platforms_to_build, require_rust_library};
pub use reproducer::Reproducer;
pub use toolchain::Toolchain;
