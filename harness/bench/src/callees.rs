//! The random callees: their signatures, and their source.

use callconv_abi::{Dialect, Signature};
use callconv_cases::{Corpus, Feature};
use callconv_compile::{Compiler, Error, Halves};

/// Enough to leave 200 that libffi gets right.
pub const COMPILED: u64 = 300;

/// The first signatures of a fixed seed, with all that libffi can describe.
pub fn signatures(dialect: Dialect) -> Vec<(u64, Signature)> {
    use Feature::*;
    let features = Cdecl | Stdcall | Fastcall | Thiscall | Bool | Enum | Int64 | Float | LongDouble;
    let corpus = Corpus { seed: 1, features: features | Struct | Array | Variadic, rules: dialect.into() };
    (0..COMPILED).map(|number| (number, corpus.signature(number))).collect()
}

/// The callees and their callers, in C.
pub fn source(dialect: Dialect) -> Result<String, Error> {
    let sources = Compiler::reference(dialect)?.recorder_sources(&signatures(dialect), Halves::Both);
    Ok(sources.into_iter().map(|(_, text)| text).collect())
}
