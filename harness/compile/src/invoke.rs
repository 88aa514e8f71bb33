//! The command lines that turn source files into a library.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use callconv_host::run_within;

use crate::{Compiler, Error, Sources};

/// A batch takes seconds.
const TIME_TO_BUILD: Duration = Duration::from_secs(600);

/// What compilers print when they crash.
const SIGNS_OF_A_CRASH: [&str; 5] =
    ["internal compiler error", "internal error", "please submit a bug report", "error in backend", "panic"];

impl Compiler {
    /// The flags that select the target and the optimisation level, followed by the user's own.
    pub fn code_flags(&self, level: u32) -> Vec<String> {
        let optimise = &self.toolchain.optimise[level.min(3) as usize];
        [self.toolchain.words(&self.toolchain.flags, &[]), self.toolchain.words(optimise, &[]), self.flags.clone()]
            .concat()
    }

    /// The flags that keep a library from needing any other.
    pub fn standalone_flags(&self) -> Vec<String> {
        self.toolchain.words(&self.toolchain.standalone, &[])
    }

    /// What ends a command line that links `library`.
    pub fn link_arguments(&self, library: &str) -> Vec<String> {
        self.toolchain.words(&self.toolchain.library, &[("library", library)])
    }

    /// Whether it has the C library and start-up code that a whole program needs.
    pub(crate) fn links_programs(&self) -> bool {
        let Ok(folder) = tempfile::tempdir() else { return false };
        let sources = vec![("main.c".into(), "#include <signal.h>\nint main(void) { return 0; }\n".into())];
        let mut command = self.command();
        command.current_dir(&folder).args(self.code_flags(0));
        self.write_sources(folder.path(), &sources).is_ok_and(|units| self.run(command.args(units)).is_ok())
    }

    /// Writes the sources into `folder`. Gives the names of those that are no headers. Whatever must stand in for a C
    /// runtime joins the first C file, since starting a compiler for it would take as long as fifty signatures.
    pub fn write_sources(&self, folder: &Path, sources: &Sources) -> Result<Vec<PathBuf>, Error> {
        let mut runtime = self.toolchain.lacks_c_runtime.then_some(include_str!("runtime.c"));
        let mut units = Vec::new();
        for (name, text) in sources {
            let (path, runtime) = (folder.join(name), runtime.take_if(|_| name.ends_with(".c")).unwrap_or_default());
            std::fs::write(&path, [text, runtime].concat()).map_err(|source| Error::Write { path, source })?;
            units.extend((!name.ends_with(".h")).then(|| name.into()));
        }
        Ok(units)
    }

    /// The arguments that build `units` into `library`.
    pub(crate) fn library_arguments(&self, units: &[PathBuf], library: &str, level: u32) -> Vec<String> {
        let subcommand = self.toolchain.words(&self.toolchain.subcommand, &[]);
        let units = units.iter().map(|unit| unit.display().to_string()).collect();
        [subcommand, units, self.standalone_flags(), self.code_flags(level), self.link_arguments(library)].concat()
    }

    /// Runs one of its commands. The error has the start of what it printed.
    pub fn run(&self, command: &mut Command) -> Result<(), Error> {
        let failed = |output, has_crashed| Error::Failed { compiler: self.name(), output, has_crashed };
        let program = command.get_program().display().to_string();
        let ran = run_within(command, TIME_TO_BUILD).map_err(|error| failed(format!("{program}: {error}"), true))?;
        if ran.status.success() {
            return Ok(());
        }
        let (start, all) = (ran.output.lines().take(12), ran.output.to_lowercase());
        let start: Vec<String> = start.map(|line| format!("{line:.300}")).collect();
        let has_crashed = ran.status.code().is_none() || SIGNS_OF_A_CRASH.iter().any(|sign| all.contains(sign));
        Err(failed(format!("{}\n({})", start.join("\n"), ran.status), has_crashed))
    }
}
