//! A command that runs in the background, and its workers.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;

use crate::sandbox::{Ran, Sandbox};

/// Gives up only so that a broken test ends.
#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let pause = || std::thread::sleep(Duration::from_millis(10));
    assert!((0..12_000).any(|_| is_so() || (pause(), false).1), "it never came about that {what}");
}

/// The parent of a process that is still running.
fn parent_of(pid: Pid) -> Option<Pid> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    let (state, parent) = (fields.next()?, fields.next()?);
    (state != "Z").then_some(Pid::from_raw(parent.parse().ok()?))
}

pub fn is_running(pid: Pid) -> bool {
    parent_of(pid).is_some()
}

/// It is killed when this is dropped.
pub struct Background(Option<Child>);

impl Background {
    /// Starts the command with `--format json`, in a process group of its own as a shell would.
    pub fn start(sandbox: &Sandbox, arguments: &str) -> Self {
        let mut command = sandbox.command(arguments);
        command.args(["--format", "json"]).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        Self(Some(command.spawn().unwrap()))
    }

    /// Starts it, and waits until a worker is in the call that the `hold` habit holds up.
    pub fn start_held(sandbox: &Sandbox, arguments: &str) -> Self {
        sandbox.write("hold", "");
        let background = Self::start(sandbox, arguments);
        wait_until("a call is held", || sandbox.path("held").exists());
        background
    }

    fn pid(&self) -> Pid {
        Pid::from_raw(self.0.as_ref().unwrap().id().cast_signed())
    }

    /// Its workers. There is at least one.
    pub fn workers(&self) -> Vec<Pid> {
        let mut workers = Vec::new();
        wait_until("a worker runs", || {
            let all = fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
            workers = all.map(Pid::from_raw).filter(|pid| parent_of(*pid) == Some(self.pid())).collect();
            !workers.is_empty()
        });
        workers
    }

    pub fn signal_workers(&self, signal: Signal) {
        self.workers().into_iter().for_each(|worker| kill(worker, signal).unwrap());
    }

    /// Signals its process group, as a terminal does.
    pub fn signal(&self, signal: Signal) {
        killpg(self.pid(), signal).unwrap();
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
