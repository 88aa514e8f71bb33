//! The fixture DLLs, which the build script makes with each dialect's own compiler. For Linux they are shared objects,
//! and end in `.so`.
//!
//! | File | Holds |
//! |---|---|
//! | `hand_DIALECT.dll` | The readable fixtures in `hand/`, the faulty callees among them |
//! | `generated_DIALECT_N.dll` | Recording callees and callers for the [`corpus`] |
//! | `mismatch_DIALECT.dll` | The same for the [`mismatch_signatures`] |
//! | `names_DIALECT.dll` | An export for each decorated name, such as `stdcall_8` as `_stdcall_8@8` |
//! | one for each file in `magic/` | The mock Magic DLLs |

use std::path::Path;

use callconv_abi::{Dialect, Platform};

mod generated;

pub use generated::{SIGNATURES, SIGNATURES_PER_DLL, corpus, generated_dll, mismatch_signatures};

include!(concat!(env!("OUT_DIR"), "/built.rs"));

/// The name and version of the compiler that built a dialect's fixtures; none if there was no such compiler.
pub fn compiler(dialect: Dialect) -> Option<&'static str> {
    COMPILERS[dialect as usize]
}

/// The dialects of a platform that were built.
pub fn dialects(platform: Platform) -> impl DoubleEndedIterator<Item = Dialect> + Clone {
    Dialect::all_on(platform).filter(|dialect| compiler(*dialect).is_some())
}

/// Where the build left the DLLs. It suits tests; a program that may be moved writes out [`FILES`] instead.
pub fn folder() -> &'static Path {
    Path::new(concat!(env!("OUT_DIR"), "/dlls"))
}
