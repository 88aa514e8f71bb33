//! A command that runs in the background.

use std::process::{Child, Stdio};
use std::time::Duration;

use crate::sandbox::{Ran, Sandbox};

/// Gives up only so that a broken test ends.
#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let pause = || std::thread::sleep(Duration::from_millis(10));
    assert!((0..12_000).any(|_| is_so() || (pause(), false).1), "it never came about that {what}");
}

/// It is killed when this is dropped.
pub struct Background(Option<Child>);

impl Background {
    /// Starts the command with `--format json`, in a process group of its own as a shell would.
    pub fn start(sandbox: &Sandbox, arguments: &str) -> Self {
        let mut command = sandbox.command(arguments);
        command.args(["--format", "json"]).stdout(Stdio::piped()).stderr(Stdio::piped());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Self(Some(command.spawn().unwrap()))
    }

    /// Starts it, and waits until a worker is in the call that the `hold` behaviour holds up.
    pub fn start_held(sandbox: &Sandbox, arguments: &str) -> Self {
        sandbox.write("hold", "");
        let background = Self::start(sandbox, arguments);
        wait_until("a call is held", || sandbox.path("held").exists());
        background
    }

    #[cfg(unix)]
    pub fn id(&self) -> u32 {
        self.0.as_ref().unwrap().id()
    }

    pub fn finish(mut self) -> Ran {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
