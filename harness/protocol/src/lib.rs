//! What the suite and a worker say to each other. Both are always built together, so none of it has a version.
//!
//! | Way | Carries |
//! |---|---|
//! | A pipe to the worker | Each [`Request`], as a line of JSON |
//! | The [`SharedFile`] | The worker's [`Reply`], and a [`Record`] of each case |
//! | A pipe from the worker | A byte whenever a reply is ready |
//!
//! Cases are not sent. Both sides derive them from their numbers in a [`Sequence`].

mod messages;
mod record;
mod sequence;
mod shared;

pub use messages::{
    Adapter, CORE, Compiled, DONE_VARIABLE, Job, REQUESTS_VARIABLE, Repeated, Reply, Request, SHARED_FILE_VARIABLE,
    Setup, Stop,
};
pub use record::{Outcome, Record};
pub use sequence::{CompiledSequence, Sequence, Source, signature_hash};
pub use shared::{CAPACITY, Cursor, Death, SharedFile};
