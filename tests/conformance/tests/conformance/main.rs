//! The rules of 32-bit x86 calling conventions, as tests.
//!
//! `model` holds the model to what compilers emit, and runs on any host. `machine` holds the thunk core to compiled
//! code, and runs on 32-bit Windows and Linux.

#[cfg(target_arch = "x86")]
mod machine;
mod model;

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run, and no file written.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
