//! Prints recording callees in C. `ci/bench` times gcc on them, to scale other suites' speed to this machine.

use callconv_abi::Platform;
use callconv_cases::{Corpus, Feature};
use callconv_compile::{Toolchain, recorders};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let count: u64 = std::env::args().nth(1).ok_or("usage: callees COUNT")?.parse()?;
    let gcc = Toolchain::named("gcc", Platform::Windows).expect("it is built in");
    let corpus = Corpus { seed: 1, features: gcc.features() - Feature::Method, rules: gcc.dialect.into() };
    let signatures: Vec<_> = (0..count).map(|number| (number, corpus.signature(number))).collect();
    let (_, text) = &recorders::sources(gcc, &signatures)[0];
    // Each caller ends at the first closing brace that starts a line.
    let mut parts = text.split("EXPORT void c");
    print!("{}", parts.next().unwrap_or_default());
    parts.filter_map(|part| part.split_once("\n}\n")).for_each(|(_, rest)| print!("{rest}"));
    Ok(())
}
