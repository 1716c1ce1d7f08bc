//! The host's pure crates behind one call that takes JSON and gives JSON.
//!
//! `src/protocol.ts` holds the same types for the page. Components run in the browser's own
//! WebAssembly engine, so calls to them go back out through the worker.

mod check;
mod convert;
mod files;
mod guests;
#[allow(unsafe_code)]
mod worker;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Deserialize)]
#[serde(tag = "task", rename_all = "camelCase")]
enum Task {
    Check(check::Task),
    Convert(convert::Task),
    Decode(files::Decode),
    Merge(convert::Merge),
    Search {},
    Vocabulary {},
}

fn perform(task: Task) -> Result<Value, String> {
    match task {
        Task::Check(task) => to_json(task.perform()?),
        Task::Convert(task) => to_json(task.perform()?),
        Task::Decode(task) => to_json(task.perform()),
        Task::Merge(task) => to_json(task.perform()?),
        Task::Search {} => Ok(files::search()),
        Task::Vocabulary {} => Ok(topickeeper_check::vocabulary()),
    }
}

fn to_json(result: impl Serialize) -> Result<Value, String> {
    serde_json::to_value(result).map_err(|error| error.to_string())
}
