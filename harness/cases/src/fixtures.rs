//! The names that the fixtures' build and the worker agree on.

use callconv_abi::{Convention, Dialect};

/// The largest `@N` for which the fixtures export a name.
pub const MAX_LOOKUP_BYTES: u32 = 128;

/// The file of a dialect's fixture library, such as `hand_gnu.dll`.
pub fn library(stem: &str, dialect: Dialect) -> String {
    dialect.platform().library_file(&format!("{stem}_{dialect}"))
}

/// The function in the library `names` that is decorated as one with so many bytes of arguments is.
pub fn name_to_look_up(convention: Convention, bytes: u32, dialect: Dialect) -> String {
    if convention.counts_bytes_in_names(dialect) { format!("{convention}_{bytes}") } else { "cdecl_any".into() }
}
