//! The model of 32-bit x86 calling conventions. It is pure and runs on any host.
//!
//! | Layer | Items |
//! |---|---|
//! | What is passed | [`Scalar`], [`Record`], [`Type`], and their memory layout as [`Leaf`] fields |
//! | To what | [`Signature`], [`Convention`] |
//! | Where it goes | [`Placement`], computed for a [`Dialect`] of a [`Platform`] |
//! | Why | [`Rule`], and the [`Answer`]s that an [`Abi`] gives |
//! | Under which name | [`Signature::symbol`], [`Signature::export_names`] |
//! | As C text | [`CWriter`] and [`Signature::prototype`] |
//! | From C text | [`parse()`], which gives a [`Prototype`] |
//! | As a picture | [`explain()`] |
//!
//! ```
//! use callconv_abi::{Convention, Dialect, Scalar, Signature};
//!
//! let f = Signature::new(Convention::Fastcall, Scalar::I32, [Scalar::I32, Scalar::Double, Scalar::I32]);
//! let placement = f.place(Dialect::Msvc);
//! let locations: Vec<String> = placement.arguments.iter().map(ToString::to_string).collect();
//! assert_eq!(locations, ["ECX", "[esp+4]", "EDX"]);
//! assert_eq!(placement.popped, 8);
//! ```

mod c_writer;
mod convention;
mod decoration;
mod dialect;
mod examples;
mod explain;
mod fault;
mod leaves;
mod location;
mod mismatch;
mod parse;
mod placement;
mod platform;
mod promises;
mod rules;
mod shapes;
mod signature;
mod types;

pub use c_writer::{CForm, CWriter};
pub use convention::Convention;
pub use dialect::Dialect;
pub use explain::{ExplainedValue, Explanation, explain};
pub use fault::{Check, Fault};
pub use leaves::{Leaf, Step};
pub use location::{Location, Return, Slot};
pub use parse::{Field, FunctionShape, Opaque, Parameter, ParseError, Prototype, RecordShape, Shape, parse, parse_in};
pub use placement::Placement;
pub use platform::Platform;
pub use rules::{Abi, Answer, Answers, Evidence, Rule, RuleSet, Ruling, Topic};
pub use signature::{Signature, member_name};
pub use types::{ClassParts, Extent, Flavor, Layout, Member, Record, RecordKind, Scalar, Type};
