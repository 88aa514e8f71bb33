//! This machine's recent findings, so that `replay ID` needs no other argument.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use callconv_suite::store::{Saved, write_whole};
use serde::{Deserialize, Serialize};

use crate::Outcome;
use crate::subject::Choice;

/// Older ones are forgotten.
const MOST_RUNS_OF_A_FINDING: usize = 8;

/// A run in which a finding showed.
#[derive(Serialize, Deserialize)]
pub struct Recent {
    pub choice: Choice,
    /// Its working folder.
    pub folder: PathBuf,
    /// The names in its environment. Any may hold a secret, so only search paths have their values kept.
    environment: BTreeMap<String, Option<String>>,
}

/// Such as WINEPATH, LUA_PATH or PYTHONHOME. PATH and HOME belong to whoever runs the command.
fn is_search_path(name: &str) -> bool {
    ["PATH", "HOME"].iter().any(|ending| name.len() > ending.len() && name.ends_with(ending))
}

impl Recent {
    /// The search paths that it had.
    pub fn search_paths(&self) -> impl Iterator<Item = (&str, &str)> {
        self.environment.iter().filter_map(|(name, value)| Some((name.as_str(), value.as_deref()?)))
    }

    /// The other variables that it had, and that this process lacks.
    pub fn missing_variables(&self) -> Vec<&str> {
        let is_missing =
            |(name, value): &(&String, &Option<String>)| value.is_none() && std::env::var_os(name).is_none();
        self.environment.iter().filter(is_missing).map(|(name, _)| name.as_str()).collect()
    }
}

pub fn folder() -> Outcome<PathBuf> {
    Ok(callconv_host::cache_folder()?.join("findings"))
}

fn runs_path(id: &str) -> Outcome<PathBuf> {
    Ok(folder()?.join(format!("{id}.runs.json")))
}

/// The runs whose adapter is still there, the latest first.
fn runs_of(id: &str) -> Vec<Recent> {
    let read = || serde_json::from_slice::<Vec<Recent>>(&std::fs::read(runs_path(id).ok()?).ok()?).ok();
    read().unwrap_or_default().into_iter().filter(|run| run.choice.ffi.as_deref().is_none_or(Path::exists)).collect()
}

/// Keeps a finding, and what it was found in, with paths that hold in any folder.
pub fn remember(saved: &Saved, choice: &Choice) -> Outcome<()> {
    let mut choice = Choice {
        ffi: choice.ffi.as_deref().map(std::path::absolute).transpose()?,
        rules: saved.found_in.dialect,
        ..choice.clone()
    };
    for argument in choice.ffi_arguments.iter_mut().filter(|argument| Path::new(argument).exists()) {
        *argument = std::path::absolute(&argument)?.to_string_lossy().into_owned();
    }
    let variables = std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    let environment =
        variables.map(|(name, value)| (name.clone(), value.into_string().ok().filter(|_| is_search_path(&name))));
    let mut runs = runs_of(&saved.finding.id);
    runs.retain(|run| run.choice.options() != choice.options());
    runs.insert(0, Recent { choice, folder: std::env::current_dir()?, environment: environment.collect() });
    runs.truncate(MOST_RUNS_OF_A_FINDING);
    saved.write(&folder()?)?;
    Ok(write_whole(&runs_path(&saved.finding.id)?, &serde_json::to_vec(&runs)?)?)
}

/// The run in which this machine found the finding, among those that agree with what is `given`.
/// An id says nothing of the implementation, so several may have the same one. To pick one would be a guess.
pub fn run_for(id: &str, given: &Choice) -> Outcome<Option<Recent>> {
    let mut runs = runs_of(id);
    if given.names_anything() {
        let ffi = given.ffi.as_deref().map(std::path::absolute).transpose()?;
        return Ok(runs.into_iter().find(|run| ffi.is_some() && run.choice.ffi == ffi));
    }
    if runs.len() > 1 {
        let commands = runs.iter().map(|run| format!("\n  callconv replay {id} {}", run.choice.options()));
        return Err(
            format!("{id} was found in more than one subject, so say which:{}", commands.collect::<String>()).into()
        );
    }
    Ok(runs.pop())
}
