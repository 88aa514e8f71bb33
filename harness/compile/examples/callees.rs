//! Prints recording callees in C. `ci/bench` times gcc on them, to scale other suites' speed to this machine.

use callconv_abi::Dialect;
use callconv_cases::{Corpus, Feature};
use callconv_compile::{Compiler, Halves};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let count: u64 = std::env::args().nth(1).ok_or("usage: callees COUNT")?.parse()?;
    let gcc = Compiler::reference(Dialect::Gnu)?;
    let features = gcc.features() - Feature::Method - Feature::OF_COMPILERS;
    let corpus = Corpus { seed: 1, features, rules: gcc.dialect().into() };
    let signatures: Vec<_> = (0..count).map(|number| (number, corpus.signature(number))).collect();
    print!("{}", gcc.recorder_sources(&signatures, Halves::Callees)[0].1);
    Ok(())
}
