//! One guarded call into a 32-bit DLL or shared object, described by a C prototype or by a Magic expression.
//!
//! | To | On any host | In a 32-bit process |
//! |---|---|---|
//! | call by prototype | [`CallRequest::new`] | `CallRequest::perform`, which gives a [`CallReport`] |
//! | call as Magic does | [`MagicRequest::new`] | `MagicRequest::perform`, which gives a [`MagicReport`] |
//! | keep a Magic DLL loaded | | `MagicDll` |
//! | test the Magic forms themselves | | `exercise_mocks`, which gives an [`Exercise`] |
//!
//! Requests, reports and errors are serialisable, so that the DLL can run in a process of its own.
//!
//! ```
//! use callconv_abi::Dialect;
//! use callconv_call::CallRequest;
//!
//! let request = CallRequest::new("kernel32.dll", "int WINAPI MulDiv(int, int, int)", ["6", "7", "2"], Dialect::Msvc)?;
//! #[cfg(all(windows, target_arch = "x86"))]
//! {
//!     // SAFETY: MulDiv only does arithmetic.
//!     let report = unsafe { request.perform() }?;
//!     assert_eq!((report.result, report.popped), (21.into(), Some(12)));
//! }
//!
//! let refused = CallRequest::new("msvcrt.dll", "int toupper(char c)", ["300"], Dialect::Msvc).unwrap_err();
//! assert_eq!(refused.to_string(), "argument 1 (char c): 300 does not fit: the range is -128 to 127");
//! # Ok::<(), callconv_call::Error>(())
//! ```
#![cfg_attr(not(target_arch = "x86"), allow(dead_code, reason = "other hosts prepare a call only to check it"))]

mod call;
mod cursor;
mod encode;
mod error;
mod finding;
mod literal;
#[cfg(target_arch = "x86")]
mod machine;
mod magic;
mod report;
mod task;
mod value;

pub use call::CallRequest;
pub use callconv_findings::Finding;
pub use error::Error;
#[cfg(target_arch = "x86")]
pub use machine::{MagicDll, MagicFunction, MagicTable, exercise_mocks, exercise_mocks_saving};
pub use magic::{Argument, Cnv, Expression, Form, MagicRequest};
pub use report::{CallReport, ChangedBuffer, Exercise, MagicReport};
pub use task::Task;
pub use value::Value;
