//! What the driver asks of a worker.

use callconv_abi::{Check, Convention, Dialect, Rule};
use callconv_cases::Case;
use serde::{Deserialize, Serialize};

/// A worker's part in a self-test.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Task {
    /// Calls one of the faulty callees under the guard. Answered by a verdict.
    CallFaulty { dialect: Dialect, name: String },
    /// Calls a compiled callee under another convention than its own. Answered by a verdict.
    CallAs { declared: Convention, case: Case, dll: String, number: u64 },
    /// Answered by a [`SabotageInfo`] for each fault that the worker's platform has.
    ListSabotages,
}

/// A deliberate fault that can be laid on top of any FFI.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SabotageInfo {
    /// Its name.
    pub name: String,
    /// A dialect in which it is a fault.
    pub dialect: Dialect,
    /// The checks that may rightly catch it.
    pub checks: Vec<Check>,
    /// The rule that it breaks, if it is more than a wrong value or a crash.
    pub rule: Option<Rule>,
}
