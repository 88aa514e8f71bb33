//! What a worker prints. It is kept in a file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Past this size the file is emptied, so that a flood cannot fill the disk.
const MOST_BYTES: u64 = 1 << 20;
const BETWEEN_TRIMS: Duration = Duration::from_millis(50);
const TIME_IN_A_PIPE: Duration = Duration::from_millis(10);
/// A panic says why in its first lines, and a traceback in its last.
const LINES_AT_EACH_END: usize = 5;

/// The output of one process.
#[derive(Debug)]
pub struct Output {
    kept: Arc<Mutex<Kept>>,
    /// Whether it goes through a pipe.
    pub is_piped: bool,
}

#[derive(Debug)]
struct Kept {
    file: File,
    /// Where the output of the job in hand starts.
    start: u64,
}

fn lock(kept: &Mutex<Kept>) -> MutexGuard<'_, Kept> {
    kept.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Output {
    /// With it come the worker's standard output and standard error: the file itself, or a pipe that leads there.
    pub fn new(is_piped: bool) -> io::Result<(Self, [Stdio; 2])> {
        let named = tempfile::Builder::new().prefix("callconv-output-").append(true).tempfile()?;
        let kept = Arc::new(Mutex::new(Kept { file: named.reopen()?, start: 0 }));
        let watched = Arc::downgrade(&kept);
        std::thread::spawn(move || {
            while watched.upgrade().map(|kept| lock(&kept).trim()).is_some() {
                std::thread::sleep(BETWEEN_TRIMS);
            }
        });
        let mut file = named.into_file();
        let streams = if is_piped {
            let (mut reader, writer) = io::pipe()?;
            std::thread::spawn(move || io::copy(&mut reader, &mut file));
            [writer.try_clone()?.into(), writer.into()]
        } else {
            [file.try_clone()?.into(), file.into()]
        };
        Ok((Self { kept, is_piped }, streams))
    }

    /// Forgets what has been printed so far.
    pub fn forget(&self) {
        let mut kept = lock(&self.kept);
        kept.start = kept.length();
    }

    /// The lines since then, without the middle of a long output.
    pub fn lines(&self) -> Vec<String> {
        if self.is_piped {
            std::thread::sleep(TIME_IN_A_PIPE);
        }
        let (kept, mut bytes) = (lock(&self.kept), Vec::new());
        let mut file = &kept.file;
        let _ = file.seek(SeekFrom::Start(kept.start)).and_then(|_| file.take(MOST_BYTES).read_to_end(&mut bytes));
        let text = String::from_utf8_lossy(&bytes);
        let lines = text.lines().map(|line| format!("{line:.200}").trim().to_owned());
        let mut lines: Vec<String> = lines.filter(|line| !line.is_empty()).collect();
        if lines.len() > 2 * LINES_AT_EACH_END {
            lines.splice(LINES_AT_EACH_END..lines.len() - LINES_AT_EACH_END, ["...".into()]);
        }
        lines
    }
}

impl Kept {
    fn length(&self) -> u64 {
        self.file.metadata().map_or(0, |metadata| metadata.len())
    }

    fn trim(&mut self) {
        if self.length() > MOST_BYTES && self.file.set_len(0).is_ok() {
            self.start = 0;
        }
    }
}
