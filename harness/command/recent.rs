//! This machine's recent findings, so that `replay ID` needs no other argument.

use std::path::{Path, PathBuf};

use callconv_suite::store::{Saved, write_whole};

use crate::subject::Choice;
use crate::{Outcome, installation};

pub fn folder() -> Outcome<PathBuf> {
    Ok(installation::cache()?.join("findings"))
}

fn choice_path(id: &str) -> Outcome<PathBuf> {
    Ok(folder()?.join(format!("{id}.json")))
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
    saved.write(&folder()?)?;
    Ok(write_whole(&choice_path(&saved.finding.id)?, &serde_json::to_vec(&choice)?)?)
}

/// What this machine last found the finding in.
pub fn choice_for(id: &str) -> Option<Choice> {
    serde_json::from_slice(&std::fs::read(choice_path(id).ok()?).ok()?).ok()
}
