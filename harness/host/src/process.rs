//! A worker's process. It ends with its owner, and nothing on the desktop can hold it.

use std::io;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use process_control::{ChildExt, Control};

/// A debugger can keep even a killed process from ending.
const TIME_TO_DIE: Duration = Duration::from_secs(5);

/// It is killed when this is dropped or this process ends, and on Linux when the thread that started it ends.
#[derive(Debug)]
pub struct Process {
    child: Child,
    #[cfg(windows)]
    _job: std::os::windows::io::OwnedHandle,
}

impl Process {
    /// Starts it.
    #[cfg(unix)]
    pub fn start(command: &mut Command) -> io::Result<Self> {
        use std::os::unix::process::CommandExt;

        // In a group of its own it does not get the terminal's Ctrl-C, which would look like a crash.
        command.process_group(0);
        // A worker ends by itself when its requests do, but a runtime that is stuck before it loads our DLL does not.
        #[cfg(target_os = "linux")]
        // SAFETY: between fork and exec this makes one system call, which takes no lock and touches no memory.
        unsafe {
            command.pre_exec(|| Ok(nix::sys::prctl::set_pdeathsig(nix::sys::signal::SIGKILL)?))
        };
        command.spawn().map(|child| Self { child })
    }

    /// Starts it.
    #[cfg(windows)]
    pub fn start(command: &mut Command) -> io::Result<Self> {
        use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
        use std::os::windows::process::CommandExt;
        use std::ptr::null;

        use windows_sys::Win32::System::Diagnostics::Debug::*;
        use windows_sys::Win32::System::JobObjects::*;
        use windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP;

        let check = |status: i32| if status == 0 { Err(io::Error::last_os_error()) } else { Ok(()) };
        // The process inherits this, so that not even the loader shows a dialog.
        // SAFETY: it only sets flags.
        unsafe {
            SetErrorMode(GetErrorMode() | SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX)
        };
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags =
            JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
        // SAFETY: the handles are open, and the limits have the type that their class names.
        unsafe {
            let job = OwnedHandle::try_from(HandleOrNull::from_raw_handle(CreateJobObjectW(null(), null())));
            let job = job.map_err(|_| io::Error::last_os_error())?;
            let (handle, class, size) = (job.as_raw_handle(), JobObjectExtendedLimitInformation, size_of_val(&limits));
            check(SetInformationJobObject(handle, class, (&raw const limits).cast(), size as u32))?;
            // In a group of its own it does not get the console's Ctrl-C, which would look like a crash.
            let mut process = Self { child: command.creation_flags(CREATE_NEW_PROCESS_GROUP).spawn()?, _job: job };
            // One that has ended already cannot be put in a job, and its output says why it did.
            match check(AssignProcessToJobObject(handle, process.child.as_raw_handle())) {
                Err(error) if process.status()?.is_none() => Err(error),
                _ => Ok(process),
            }
        }
    }

    /// How it ended, if it has.
    pub fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.try_wait()
    }

    /// Whether a signal or a debugger holds it. Only Linux can tell.
    pub fn is_stopped(&self) -> bool {
        let path = format!("/proc/{}/status", self.child.id());
        let status = cfg!(target_os = "linux").then(|| std::fs::read_to_string(path).ok());
        status.flatten().is_some_and(|status| status.contains("State:\tT") || status.contains("State:\tt"))
    }

    /// Whether SIGHUP, SIGINT, SIGKILL or SIGTERM ended it, which no fault of a process's own raises.
    #[cfg(unix)]
    pub fn was_killed(&mut self) -> bool {
        let signal = self.status().ok().flatten().and_then(|it| std::os::unix::process::ExitStatusExt::signal(&it));
        matches!(signal, Some(1 | 2 | 9 | 15))
    }

    /// Windows does not say who ended a process.
    #[cfg(windows)]
    pub fn was_killed(&mut self) -> bool {
        false
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Ok(None) = self.status() {
            let _ = self.child.kill();
            let _ = self.child.controlled().time_limit(TIME_TO_DIE).wait();
        }
    }
}
