//! Mutants of libffi: its real sources, each with one small change, behind our adapter. `ci/mutate` runs the gate on
//! mechanical ones, and the command's tests on chosen ones.

mod libffi;
mod operators;

pub use libffi::Libffi;
pub use operators::{Mutation, mutations};

/// Whatever keeps a mutant from being built or judged.
pub type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;
