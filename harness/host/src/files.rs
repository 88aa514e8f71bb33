//! Files that are never seen half written, and the folder for those that can be made again.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fmt};

/// What could not be done to which file.
#[derive(Debug)]
pub struct FileError {
    action: &'static str,
    path: PathBuf,
    source: io::Error,
}

impl FileError {
    /// For `map_err`. The action is a verb, such as `read`.
    pub fn of(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self + use<> {
        let path = path.to_owned();
        move |source| Self { action, path, source }
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot {} {}: {}", self.action, self.path.display(), self.source)
    }
}

impl std::error::Error for FileError {}

/// The folder for everything that can be made again.
pub fn cache_folder() -> io::Result<PathBuf> {
    let variable = |name: &str| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let base = variable(if cfg!(windows) { "LOCALAPPDATA" } else { "XDG_CACHE_HOME" })
        .or_else(|| Some(env::home_dir()?.join(".cache")));
    let cache = variable("CALLCONV_CACHE").or(base.map(|base| base.join("callconv")));
    let homeless = "there is no home folder; set CALLCONV_CACHE to a folder that callconv may write in";
    std::path::absolute(cache.ok_or(io::Error::other(homeless))?)
}

/// Gives a new file real blocks, since a full disk under a sparse mapping is a signal and not an error.
pub fn allocate(file: &File, bytes: usize) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    return Ok(nix::fcntl::posix_fallocate(file, 0, bytes as _)?);
    #[cfg(not(target_os = "linux"))]
    return { file }.write_all(&vec![0; bytes]);
}

/// Replaces a file in one step, so that it is never seen half written.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    write_with_mode(path, bytes, 0o666)
}

/// The same, for a file that can be run.
pub fn write_program(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    write_with_mode(path, bytes, 0o777)
}

fn write_with_mode(path: &Path, bytes: &[u8], #[cfg_attr(windows, allow(unused))] mode: u32) -> Result<(), FileError> {
    // Through a link, it is the file at the other end that is replaced.
    let target = std::fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let existing = std::fs::metadata(&target).ok();
    let write = || {
        // A device or a pipe cannot be replaced, and has nothing to lose.
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return std::fs::write(path, bytes);
        }
        let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        // Made as any other file is, so that it gets the usual permissions.
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
        let mut file =
            tempfile::Builder::new().make_in(folder, |path| options.write(true).create_new(true).open(path))?;
        file.write_all(bytes)?;
        existing.iter().try_for_each(|existing| file.as_file().set_permissions(existing.permissions()))?;
        rename(file.into_temp_path(), &target)
    };
    write().map_err(FileError::of("write", path))
}

/// Windows refuses to replace a file while another run, or a virus scanner, has it open.
fn rename(mut written: tempfile::TempPath, target: &Path) -> std::io::Result<()> {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    let is_busy = |error: &std::io::Error| {
        cfg!(windows) && matches!(error.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION))
    };
    for _ in 0..100 {
        match written.persist(target) {
            Err(refusal) if is_busy(&refusal.error) => {
                written = refusal.path;
                std::thread::sleep(std::time::Duration::from_millis(20));
            }
            outcome => return Ok(outcome?),
        }
    }
    Ok(written.persist(target)?)
}

#[cfg(all(test, windows))]
mod tests {
    use std::os::windows::fs::OpenOptionsExt;

    #[test]
    fn a_file_that_is_open_for_a_moment_is_still_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("report");
        let reader = std::fs::File::options().write(true).create_new(true).share_mode(0).open(&path).unwrap();
        std::thread::spawn(move || {
            std::thread::sleep(std::time::Duration::from_millis(50));
            drop(reader);
        });
        super::write_whole(&path, b"new").unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), b"new");
    }
}
