//! What went wrong in a case, without the words and the values, so that two runs of it can be compared.

use std::fmt;
use std::str::FromStr;

use callconv_abi::{Check, Fault};

/// The detail of an alignment fault that concerns ESP, and not some value's memory.
pub const STACK_ALIGNMENT: i32 = -1;
/// The detail of an alignment fault that concerns the room for the result.
pub const RESULT_ALIGNMENT: i32 = -2;
/// The detail of a result fault in which the hidden pointer does not come back.
pub const NOT_IN_EAX: i32 = -1;
/// The detail of one in which a safecall callback reports a failure.
pub const FAILED_HRESULT: i32 = -2;

/// One way of failing a check, such as "argument 2" or "stack -4".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symptom {
    /// The check.
    pub check: Check,
    /// See [`Fault::detail`].
    pub detail: i32,
}

impl Symptom {
    /// Whether nothing more can be run in the process after it.
    pub fn ends_worker(self) -> bool {
        matches!(self.check, Check::Crash | Check::Hang)
    }
}

impl From<Check> for Symptom {
    fn from(check: Check) -> Self {
        Self { check, detail: 0 }
    }
}

impl From<&Fault> for Symptom {
    fn from(fault: &Fault) -> Self {
        Self { check: fault.check, detail: fault.detail }
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.check, self.detail)
    }
}

impl FromStr for Symptom {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = |(name, detail): (&str, &str)| {
            Some(Self {
                check: Check::ALL.into_iter().find(|check| check.name() == name)?,
                detail: detail.parse().ok()?,
            })
        };
        text.split_once(':').and_then(parse).ok_or_else(|| format!("`{text:.40}` is not a symptom"))
    }
}
