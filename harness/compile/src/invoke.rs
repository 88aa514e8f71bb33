//! The command lines that turn source files into a library.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use callconv_host::run_within;

use crate::toolchain::words;
use crate::{Compiler, Error};

/// A batch takes seconds.
const TIME_TO_BUILD: Duration = Duration::from_secs(600);

/// File names with their text.
pub type Sources = Vec<(String, String)>;

impl Compiler {
    /// The flags that select the target and the optimisation level, followed by the user's own.
    pub fn code_flags(&self, level: u32) -> Vec<String> {
        let optimise = &self.toolchain.optimise[level.min(3) as usize];
        [words(&self.toolchain.flags, &[]), words(optimise, &[]), self.flags.clone()].concat()
    }

    /// The flags that keep a library from needing any other.
    pub fn standalone_flags(&self) -> Vec<String> {
        words(&self.toolchain.standalone, &[])
    }

    /// What ends a command line that links `library`.
    pub fn link_arguments(&self, library: &str) -> Vec<String> {
        words(&self.toolchain.library, &[("library", library)])
    }

    /// Whether it has the C library and start-up code that a whole program needs.
    pub(crate) fn links_programs(&self) -> bool {
        let Ok(folder) = tempfile::tempdir() else { return false };
        let sources = vec![("main.c".into(), "#include <signal.h>\nint main(void) { return 0; }\n".into())];
        let mut command = self.command();
        command.current_dir(&folder).args(self.code_flags(0));
        self.write_sources(folder.path(), &sources).is_ok_and(|units| self.run(command.args(units)).is_ok())
    }

    /// Writes the sources into `folder`, with whatever must stand in for a C runtime. Gives the names of those that are
    /// no headers.
    pub fn write_sources(&self, folder: &Path, sources: &Sources) -> Result<Vec<PathBuf>, Error> {
        let runtime = ("runtime.c".to_owned(), include_str!("runtime.c").to_owned());
        let mut units = Vec::new();
        for (name, text) in sources.iter().chain(self.toolchain.lacks_c_runtime.then_some(&runtime)) {
            let path = folder.join(name);
            std::fs::write(&path, text).map_err(|source| Error::Write { path, source })?;
            units.extend((!name.ends_with(".h")).then(|| name.into()));
        }
        Ok(units)
    }

    /// Builds the sources into `folder/library`.
    pub(crate) fn build_library(
        &self,
        folder: &Path,
        library: &str,
        sources: &Sources,
        level: u32,
    ) -> Result<(), Error> {
        let mut command = self.command();
        command.current_dir(folder).args(self.write_sources(folder, sources)?).args(self.standalone_flags());
        self.run(command.args(self.code_flags(level)).args(self.link_arguments(library)))
    }

    /// Runs one of its commands. The error has the start of what it printed.
    pub fn run(&self, command: &mut Command) -> Result<(), Error> {
        let failed = |output| Error::Failed { compiler: self.name(), output };
        let ran = run_within(command, TIME_TO_BUILD).map_err(|error| failed(error.to_string()))?;
        if ran.status.success() {
            return Ok(());
        }
        let start: Vec<String> = ran.output.lines().take(12).map(|line| format!("{line:.300}")).collect();
        Err(failed(format!("{}\n({})", start.join("\n"), ran.status)))
    }
}
