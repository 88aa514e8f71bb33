//! The generated signatures. The build script and the library share this file.

use callconv_abi::{Convention, Dialect, Scalar, Signature, Type};
use callconv_cases::{Corpus, Rules};

/// How many signatures each dialect has.
pub const SIGNATURES: u64 = 2304;

/// How many of them go in one DLL. Several DLLs build on several cores.
pub const SIGNATURES_PER_DLL: u64 = 576;

/// A dialect's signatures are the first [`SIGNATURES`] of this.
pub fn corpus(dialect: Dialect) -> Corpus {
    let rules = Rules::from(dialect);
    Corpus { seed: 0xCA11_C0DE + u64::from(dialect.number()), features: rules.features(), rules }
}

/// The file that holds signature number `index`.
pub fn generated_dll(dialect: Dialect, index: u64) -> String {
    dialect.platform().library_file(&format!("generated_{dialect}_{}", index / SIGNATURES_PER_DLL))
}

/// A few argument lists in every convention, numbered. They are called under each other convention on purpose.
pub fn mismatch_signatures(dialect: Dialect) -> Vec<(u64, Signature)> {
    use Scalar::{Double, I32, Pointer};
    let lists: [&[Scalar]; 4] = [&[], &[Pointer], &[Pointer, I32, I32], &[Pointer, Double, I32]];
    let all = lists.into_iter().flat_map(|list| {
        Convention::ALL.map(|convention| Signature::new(convention, I32, list.iter().copied().map(Type::from)))
    });
    (0..).zip(all.filter(|signature| signature.unpromised(dialect).is_none())).collect()
}
