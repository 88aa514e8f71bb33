//! Writes callers and callees, and has real compilers build them. Nothing here asks the model where a value goes.
//!
//! | Layer | Items |
//! |---|---|
//! | A kind of compiler, as a file | [`Toolchain`] |
//! | Finding and running one, and what it lacks | [`Compiler`], [`Lack`] |
//! | Callers and callees that record their fields | [`Compiler::build_recorders`], [`recorders`] |
//! | A finding as a program | [`Reproducer`] |

mod command_line;
mod compiler;
mod error;
mod invoke;
mod lacks;
mod languages;
mod platforms;
pub mod recorders;
mod reproducer;
mod shapes;
mod toolchain;

pub use compiler::Compiler;
pub use error::Error;
pub use languages::{Halves, PRELUDE, Sources};
pub use platforms::{platforms_to_build, require_rust_library};
pub use reproducer::Reproducer;
pub use shapes::Lack;
pub use toolchain::Toolchain;
