//! What went wrong in a call. Each layer adds to the one before.
//!
//! | Item | Is |
//! |---|---|
//! | [`Symptom`] | One way of failing one check, with no words or values |
//! | [`Failure`], [`Verdict`] | A symptom with its words and its picture; and all of those for one case |
//! | [`Finding`] | A failure that has been shrunk and studied, as reports show it |
//! | [`Entry`] | A finding as users' files store it |

mod finding;
mod stored;
mod symptom;
mod text;
mod verdict;

pub use finding::{Finding, Stage, id_of};
pub use stored::{Entry, StoredCase};
pub use symptom::{FAILED_HRESULT, NOT_IN_EAX, RESULT_ALIGNMENT, STACK_ALIGNMENT, Symptom};
pub use text::{count, printable};
pub use verdict::{Failure, Reason, Row, Verdict};
