//! Runs another program, with a deadline.

use std::io::{self, Read, Seek};
use std::process::{Command, Stdio};
use std::time::Duration;

use process_control::{ChildExt, Control, ExitStatus};

/// A program that has ended.
#[derive(Debug)]
pub struct Ran {
    /// How.
    pub status: ExitStatus,
    /// Its standard output and standard error.
    pub output: String,
}

/// Runs the command with no input, and ends it with an error if it takes longer than `limit`.
pub fn run_within(command: &mut Command, limit: Duration) -> io::Result<Ran> {
    // A pipe would stay open for as long as any server that the program starts.
    let unwritable = |error| io::Error::other(format!("cannot write in {}: {error}", std::env::temp_dir().display()));
    let mut file = tempfile::tempfile().map_err(unwritable)?;
    let mut child = command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file.try_clone()?).spawn()?;
    let status = child.controlled().time_limit(limit).terminate_for_timeout().wait()?;
    let status = status.ok_or_else(|| io::Error::other(format!("it did not end within {} s", limit.as_secs())))?;
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(1 << 20).read_to_end(&mut bytes)?;
    Ok(Ran { status, output: String::from_utf8_lossy(&bytes).into_owned() })
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_never_ends_is_an_error() {
        let error = run_within(Command::new("sleep").arg("1000"), Duration::from_millis(10)).unwrap_err();
        assert!(error.to_string().contains("did not end"));
    }
}
