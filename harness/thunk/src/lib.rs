//! Calls and callbacks for 32-bit x86 Windows and Linux, for signatures that are known only at run time.
//! On any other target the crate is empty.
//!
//! | To | Use |
//! |---|---|
//! | find a function | [`Library`] |
//! | call it, with the ESP check | [`Plan::call`] |
//! | call it, with every check and crash recovery | [`Plan::call_guarded`] |
//! | be called | [`Callback`] |
//! | work on registers and stack bytes | [`raw`] |
//! | use what differs between the two systems | [`system`] |
//!
//! ```
//! # #[cfg(all(windows, target_arch = "x86"))] {
//! use callconv_thunk::abi::{Convention, Dialect, Scalar::I32, Signature};
//! use callconv_thunk::{Library, Plan, argument};
//!
//! let signature = Signature::new(Convention::Stdcall, I32, [I32, I32, I32]);
//! let plan = Plan::new(&signature, Dialect::Msvc)?;
//! let mut result = 0_i32;
//! // SAFETY: kernel32 is safe to load, and this is MulDiv's signature.
//! unsafe {
//!     let kernel32 = Library::open("kernel32.dll")?;
//!     let mul_div = kernel32.find("MulDiv", &signature, Dialect::Msvc)?;
//!     plan.call(mul_div, &[argument(&6), argument(&7), argument(&2)], (&raw mut result).cast())?;
//! }
//! assert_eq!(result, 21);
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
#![cfg(all(target_arch = "x86", any(windows, target_os = "linux")))]

mod call;
mod callback;
mod damage;
mod fill;
mod frame;
mod guard;
mod image;
mod library;
mod plan;
mod probe;
mod stack;
pub mod system;
mod trampoline;
mod x87;

pub use call::{Returned, WrongPop, argument};
pub use callback::{Callback, Invocation};
pub use callconv_abi as abi;
pub use damage::{Damage, Guarded};
pub use library::{Library, LookupError};
pub use plan::{Plan, PlanError};
pub use system::Crash;

/// The machine level, on which the conformance suite is built.
pub mod raw {
    pub use crate::frame::{Exit, Frame, SAVED_REGISTERS};
    pub use crate::guard::{call_words, guard_closure};
    pub use crate::image::Image;
    pub use crate::probe::{Entry, Probe};
    pub use crate::x87::{FloatControl, drain_x87};
}

/// The address of a function.
pub type Address = usize;
