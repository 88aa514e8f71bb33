//! What can go wrong with a compiler.

use std::path::PathBuf;

use callconv_abi::Platform;

/// A compiler that is missing, or that failed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("`{spec}` names no compiler; write NAME or 'NAME=PATH FLAGS', where NAME is a FILE.toml or one of {names}")]
    Unknown { spec: String, names: String },
    #[error("{}: {problem}", path.display())]
    File { path: PathBuf, problem: String },
    #[error("no {name} for 32-bit {platform} was found; install it with: {install}")]
    Missing { name: String, platform: Platform, install: String },
    #[error("{} cannot serve as {name}: {reason}", path.display())]
    Unfit { name: String, path: PathBuf, reason: String },
    #[error("{compiler} failed:\n{output}")]
    Failed { compiler: String, output: String, has_crashed: bool },
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: std::io::Error },
}

impl Error {
    /// The line that says most about why the compiler would not take its source; none for any other error.
    pub fn complaint(&self) -> Option<&str> {
        let Self::Failed { output, .. } = self else { return None };
        let telling = output.lines().find(|line| line.to_lowercase().contains("error")).or(output.lines().last());
        telling.filter(|_| !output.contains("No space left"))
    }
}
