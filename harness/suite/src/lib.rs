//! The conformance suite. It runs on any host, and supervises the 32-bit workers in which all foreign code runs.
//!
//! To test an FFI that is written in Rust, implement `Ffi` for it and call `assert_conforms` from a test that is
//! built for a 32-bit x86 target. docs/adapters.md has an example.
//!
//! The modules, each of which uses only those above it:
//!
//! | Module | Job |
//! |---|---|
//! | `error`, `control`, `shard` | Why a run gave no verdict; its progress; one machine's part of it |
//! | [`worker`] | One worker process, from the outside |
//! | [`store`] | The files that users keep |
//! | `options`, `suite` | What to test, and how hard: [`Subject`], [`Options`], [`Suite`] |
//! | [`report`], `bless` | What came of a run, and how that becomes a file of known failures |
//! | `runner` | Runs cases, in real workers or in a test's simulation |
//! | `triage` | Decides what one failure means, and makes a [`Finding`] of it |
//! | `run` | The steps of a whole run |
//! | `start`, `linked` | Start a run: from a command, or from a user's own test |

mod bless;
mod control;
mod distinct;
mod error;
#[cfg(target_arch = "x86")]
mod linked;
mod options;
pub mod report;
mod run;
mod runner;
mod shard;
mod start;
pub mod store;
mod suite;
mod triage;
pub mod worker;

pub use callconv_abi as abi;
pub use callconv_cases::{Abilities, Boundaries, Direction, Feature, Features, Room, Rules};
pub use callconv_findings::Finding;
#[cfg(target_arch = "x86")]
pub use callconv_judge::{Call, Core, Ffi, Handler, Refusal};
pub use control::Control;
pub use error::Error;
#[cfg(target_arch = "x86")]
pub use linked::{assert_conforms, run_linked};
pub use options::{Options, Subject};
pub use report::Report;
pub use shard::Shard;
pub use suite::Suite;
