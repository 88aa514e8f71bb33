//! What this worker does besides running cases: users' own calls, and its part in a self-test.

use std::path::Path;

use callconv_judge::{Extension, Ffi, Unusable};
use callconv_protocol::Reply;
use serde::Deserialize;
use serde_json::{Value, to_value};

pub(crate) struct Tasks;

#[derive(Deserialize)]
#[serde(untagged)]
pub(crate) enum Task {
    Call(callconv_call::Task),
    Selftest(callconv_selftest::Task),
}

impl Extension for Tasks {
    type Task = Task;
    type Outcome = Value;

    fn perform(task: Task, fixtures: &Path) -> Result<Reply<Value>, Unusable> {
        use callconv_call::Task::{Call, Exercise, Magic};

        // SAFETY: running the user's library is what this process is for.
        let outcome = unsafe {
            match task {
                Task::Call(Call(request)) => to_value(request.perform()),
                Task::Call(Magic(request)) => to_value(request.perform()),
                Task::Call(Exercise { seed, cases }) => to_value(callconv_call::exercise_mocks(fixtures, seed, cases)),
                Task::Selftest(task) => match callconv_selftest::worker::perform(task, fixtures)? {
                    Reply::Verdict(verdict) => return Ok(Reply::Verdict(verdict)),
                    Reply::Task(sabotages) => to_value(sabotages),
                    other => return Err(Unusable(format!("a self-test answered {other:?}"))),
                },
            }
        };
        Ok(Reply::Task(outcome?))
    }

    fn sabotage<'a>(ffi: &'a dyn Ffi, names: &str) -> Result<&'a dyn Ffi, Unusable> {
        callconv_selftest::worker::lay_on(ffi, names).map_err(Unusable)
    }
}
