//! The kinds of adapter. Each is an [`Ffi`](crate::Ffi).

pub mod c_types;
mod core;
mod library;
pub mod program;
mod requests;

pub(crate) use library::LibraryFfi;
pub(crate) use requests::has_declared_enough;

pub use self::core::{Core, CoreUnder};

const UNDECLARABLE: &str = "a description that names one of the compilers' features is refused";
