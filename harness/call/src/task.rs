//! The work that a host program hands to a 32-bit one.

use serde::{Deserialize, Serialize};

use crate::{CallRequest, MagicRequest};

/// A request of any kind, ready to be serialised.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Task {
    /// Gives a `Result<CallReport, Error>`.
    Call(CallRequest),
    /// Gives a `Result<MagicReport, Error>`.
    Magic(MagicRequest),
    /// Gives an [`Exercise`](crate::Exercise).
    Exercise {
        /// Fixes the values.
        seed: u64,
        /// How many to try.
        cases: u32,
    },
}
