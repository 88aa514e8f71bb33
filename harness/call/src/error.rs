//! Why a call could not be made.

use callconv_abi::ParseError;
use serde::{Deserialize, Serialize};

/// Why a call could not be made. What goes wrong in a call is a [`Finding`](crate::Finding) instead.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    /// The prototype was refused.
    #[error("in the prototype, {0}")]
    Prototype(#[from] ParseError),
    /// The Magic expression was refused.
    #[error("in the expression, {0}")]
    Expression(String),
    /// A type string is missing or wrong.
    #[error("{0}")]
    TypeString(String),
    /// There are too many or too few arguments.
    #[error("`{declaration}` takes {expected} arguments, not {given}")]
    ArgumentCount {
        /// What says how many there are.
        declaration: String,
        /// How many it says.
        expected: usize,
        /// How many were given.
        given: usize,
    },
    /// An argument is not a value of its type.
    #[error("argument {position} ({declared}): {problem}")]
    Argument {
        /// Which, from 1.
        position: usize,
        /// Its type.
        declared: String,
        /// What is wrong with it.
        problem: String,
    },
    /// The DLL could not be loaded, it lacks the export, or the call is too large to make.
    #[error("{0}")]
    Unavailable(String),
    /// Magic's own error for a DLL that it cannot load or bind.
    #[error("Failed to load driver: {driver}\n{cause}")]
    Driver {
        /// The DLL's file name, in capitals.
        driver: String,
        /// What Magic leaves unsaid.
        cause: String,
    },
    /// Magic's own error for a function that it cannot find.
    #[error("User function/procedure not found loaded\n{cause}")]
    NotFound {
        /// The name that was asked for.
        function: String,
        /// What Magic leaves unsaid.
        cause: String,
    },
    /// A Magic DLL's records are unusable.
    #[error("{driver} is a malformed Magic DLL: {problem}")]
    Malformed {
        /// The DLL's file name, in capitals.
        driver: String,
        /// The first thing that is wrong.
        problem: String,
    },
}
