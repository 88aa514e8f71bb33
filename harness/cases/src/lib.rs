//! What the suite tries. It is pure, and gives the same cases on every host.
//!
//! | Layer | Items |
//! |---|---|
//! | What an FFI or compiler supports | [`Feature`], [`Abilities`], [`Scope`] |
//! | One thing to try | [`Case`], and its [`value`]s |
//! | Drawing and shrinking | [`Scope::draw_case`], [`Case::simpler`], and both as the proptest strategies [`cases`] and [`cases_among`] |
//! | The cases that no seed changes | [`Catalogue`] |
//! | Families of cases | [`Class`], [`Condition`] |
//!
//! Any `proptest!` can draw these cases:
//!
//! ```
//! use callconv_cases::{Rules, Scope, cases};
//! use proptest::prelude::*;
//!
//! let abilities = "callconv 1\ncalls cdecl stdcall int64 float struct".parse().unwrap();
//! proptest!(|(case in cases(Scope { rules: Rules::Msvc, abilities }))| {
//!     let placement = case.signature.place(case.dialect);
//!     prop_assert!(placement.popped <= placement.stack_bytes, "{}", case.signature.prototype());
//! });
//! ```

mod abilities;
mod boundaries;
mod case;
mod catalogue;
mod class;
mod condition;
mod corpus;
mod dice;
mod draw;
mod english;
mod feature;
pub mod fixtures;
mod rules;
mod scope;
mod shrink;
mod strategy;
pub mod value;

pub use abilities::{Abilities, Room};
pub use boundaries::Boundaries;
pub use case::{Case, Direction, Scenario};
pub use catalogue::Catalogue;
pub use class::{Class, Trait};
pub use condition::{Condition, Pattern};
pub use corpus::Corpus;
pub use dice::Dice;
pub use feature::{Feature, Features};
pub use rules::Rules;
pub use scope::Scope;
pub use strategy::{cases, cases_among};
