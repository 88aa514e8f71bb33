//! What runs inside a 32-bit worker process: it has an FFI make a case's calls, and judges them. On any other target the
//! crate is empty.
//!
//! | Module | Job |
//! |---|---|
//! | `process`, `threads`, `fiber`, `memory` | The watchdog, further stacks, and guarded memory for values |
//! | `ffi`, `adapter` | The [`Ffi`] trait; and the thunk core, a library and a program as that trait |
//! | `case` | Runs one case and judges it |
//! | `explore`, `repeat` | Run many cases: new ones, or the same few again and again |
//! | `serve` | The worker's main loop |
#![cfg(target_arch = "x86")]

mod adapter;
mod case;
mod explore;
mod ffi;
mod fiber;
mod memory;
mod process;
mod repeat;
mod serve;
mod threads;

pub use adapter::{Core, CoreUnder, c_types, program};
pub use case::{Recorder, Recorders, Recording, Unusable};
pub use ffi::{Call, Ffi, Handler, Refusal, enter};
pub use memory::Buffers;
pub use serve::{Extension, NoExtension, is_worker, serve};
pub use threads::lock;
