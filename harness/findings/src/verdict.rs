//! How one case went.

use std::fmt;

use callconv_abi::{Check, Fault};
use serde::{Deserialize, Serialize};

use crate::Symptom;

/// Why a case was not run to a verdict. Reports store it as the text that it displays.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum Reason {
    /// The case needs this, and the adapter does not declare it.
    NotDeclared(String),
    /// Any other, in the FFI's words or the suite's.
    Other(String),
}

const NOT_DECLARED: &str = "not declared: ";

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotDeclared(what) => write!(f, "{NOT_DECLARED}{what}"),
            Self::Other(text) => f.write_str(text),
        }
    }
}

impl From<String> for Reason {
    fn from(text: String) -> Self {
        text.strip_prefix(NOT_DECLARED).map(|what| Self::NotDeclared(what.into())).unwrap_or(Self::Other(text))
    }
}

impl From<&str> for Reason {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Reason> for String {
    fn from(reason: Reason) -> Self {
        reason.to_string()
    }
}

/// How one case went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    /// Every check held.
    Passed,
    /// The FFI would not take it, for this reason.
    Declined(Reason),
    /// The suite could not offer it, for this reason.
    NotRun(Reason),
    /// These went wrong, in this order. Each has a symptom of its own.
    Failed(Vec<Failure>),
}

impl Verdict {
    /// Whether the case was run to a verdict.
    pub fn is_judged(&self) -> bool {
        matches!(self, Self::Passed | Self::Failed(_)) && self.failure(Check::Capability).is_none()
    }

    /// What went wrong, if anything did.
    pub fn failures(&self) -> &[Failure] {
        match self {
            Self::Failed(failures) => failures,
            _ => &[],
        }
    }

    /// The first failure of this check.
    pub fn failure(&self, check: Check) -> Option<&Failure> {
        self.failures().iter().find(|failure| failure.fault.check == check)
    }

    /// The symptom of each failure.
    pub fn symptoms(&self) -> Vec<Symptom> {
        self.failures().iter().map(Failure::symptom).collect()
    }

    /// Whether nothing more can be run in the process.
    pub fn ends_worker(&self) -> bool {
        self.failures().iter().any(|failure| failure.symptom().ends_worker())
    }
}

impl From<Fault> for Verdict {
    fn from(fault: Fault) -> Self {
        Self::Failed(vec![fault.into()])
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self { fault, mark: String::new(), sighting: None, hints: Vec::new(), picture: Vec::new() }
    }
}

impl Failure {
    /// What is compared between runs.
    pub fn symptom(&self) -> Symptom {
        Symptom::from(&self.fault)
    }
}

/// One thing that went wrong in a case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// What it was.
    pub fault: Fault,
    /// How it went wrong, free of types and values, such as "4 too many". Like marks suggest one cause.
    pub mark: String,
    /// Where a wrong argument's value was seen. It may only have lain there, so this is no hint yet.
    pub sighting: Option<String>,
    /// What else could be seen.
    pub hints: Vec<String>,
    /// Registers and stack, expected beside observed.
    pub picture: Vec<Row>,
}

/// One register or stack slot in a failure's picture.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    /// Which one, such as `ECX` or `[esp+4]`.
    pub place: String,
    /// What belongs there, such as `b`; empty if nothing does.
    pub holds: String,
    /// Its right contents.
    pub expected: String,
    /// What was seen; empty if it could not be seen.
    pub observed: String,
    /// Whether that breaks the contract.
    pub wrong: bool,
}
