//! The kinds of adapter. Each is an [`Ffi`](crate::Ffi).

pub mod c_types;
mod core;
mod library;
pub mod program;
mod requests;

pub use self::core::{Core, CoreUnder};
pub(crate) use library::LibraryFfi;
pub(crate) use requests::has_declared_enough;
