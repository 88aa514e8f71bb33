//! The half that runs in a worker.

use std::path::Path;

use callconv_judge::Unusable;
use callconv_protocol::Reply;

use crate::{SabotageInfo, Task};

mod drifting;
mod faults;
mod wrong_calls;

pub use drifting::run_drifting;
pub use faults::lay_on;

/// Does a task. `fixtures` is their folder.
pub fn perform(task: Task, fixtures: &Path) -> Result<Reply<Vec<SabotageInfo>>, Unusable> {
    match task {
        Task::CallFaulty { dialect, name } => wrong_calls::call_faulty(fixtures, dialect, &name).map(Reply::Verdict),
        Task::CallAs { declared, case, dll, number } => {
            wrong_calls::call_as(declared, &case, dll, number).map(Reply::Verdict)
        }
        Task::ListSabotages => Ok(Reply::Task(faults::list())),
    }
}
