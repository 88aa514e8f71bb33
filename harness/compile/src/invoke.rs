//! The command lines that turn source files into a DLL.

use std::path::Path;
use std::process::Command;

use crate::{Compiler, Error, Kind};

/// Whether a warning stops a build.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strictness {
    /// For the project's own fixtures.
    WarningsAreErrors,
    /// For a user's compiler, whose new warnings say nothing about the ABI.
    IgnoreWarnings,
}

impl Compiler {
    /// The flags that select the target and the optimisation level, followed by the user's own.
    pub(crate) fn code_flags(&self, level: u32) -> Vec<String> {
        let target = format!("--target={}", self.kind.target());
        // No frame pointer, since one hides a wrong pop. No stack probes, since no runtime is linked.
        let gnu_style = format!("-O{level} -msse2 -fomit-frame-pointer -fno-strict-aliasing -mno-stack-arg-probe");
        let flags = match self.kind {
            Kind::Gcc => gnu_style,
            Kind::ClangGnu | Kind::ClangMsvc => format!("{target} {gnu_style}"),
            Kind::Cl => format!("/nologo {} /Oy /GS- /arch:SSE2", if level == 0 { "/Od" } else { "/O2" }),
            Kind::RustcGnu | Kind::RustcMsvc => {
                format!("{target} --edition=2021 -Copt-level={level} -Cpanic=abort -Cdebug-assertions=off -Awarnings")
            }
        };
        flags.split(' ').map(str::to_owned).chain(self.flags.clone()).collect()
    }

    /// Writes `sources`, which are file names with their text, into `folder`, and builds them into `dll` there.
    /// Headers are only written. The DLL needs no C runtime.
    pub fn build_dll(
        &self,
        folder: &Path,
        dll: &str,
        sources: &[(String, String)],
        level: u32,
        strictness: Strictness,
    ) -> Result<(), Error> {
        let runtime = ("runtime.c".to_owned(), include_str!("runtime.c").to_owned());
        let brings_runtime = matches!(self.kind, Kind::ClangMsvc);
        let sources: Vec<_> = sources.iter().chain(brings_runtime.then_some(&runtime)).collect();
        for (name, text) in &sources {
            let path = folder.join(name);
            std::fs::write(&path, text).map_err(|source| Error::Write { path, source })?;
        }
        let mut command = self.command();
        command.current_dir(folder).args(sources.iter().map(|(name, _)| name).filter(|name| !name.ends_with(".h")));
        command.args(self.dll_arguments(dll, level, strictness));
        self.run(command)
    }

    /// Everything on the command line of [`Self::build_dll`] after the source files.
    pub fn dll_arguments(&self, dll: &str, level: u32, strictness: Strictness) -> Vec<String> {
        let warnings: &[&str] = match (self.kind, strictness) {
            (Kind::RustcGnu | Kind::RustcMsvc, _) => &[],
            (Kind::Cl, Strictness::WarningsAreErrors) => &["/W2", "/WX"],
            (Kind::Cl, Strictness::IgnoreWarnings) => &["/w"],
            (_, Strictness::WarningsAreErrors) => &["-Wall", "-Wextra", "-Werror"],
            (_, Strictness::IgnoreWarnings) => &["-w"],
        };
        let lean = "-shared -nostdlib -fno-exceptions -fno-asynchronous-unwind-tables";
        // Without noicf, two fixtures with the same code would share one address. Some fixtures link exception
        // handlers by hand, which a SafeSEH table would forbid.
        let linking = match self.kind {
            Kind::Gcc | Kind::ClangGnu => format!("{lean} -pipe -s -Wl,--entry=0 -lmsvcrt -o {dll}"),
            Kind::ClangMsvc => {
                format!("{lean} -fno-rtti -fuse-ld=lld -Wl,/noentry,/opt:noicf,/safeseh:no,/Brepro -o {dll}")
            }
            Kind::Cl => format!("/LD /MT /GR- /Fe{dll} /link /OPT:NOICF /SAFESEH:NO"),
            Kind::RustcGnu => format!("--crate-type=cdylib -o {dll}"),
            Kind::RustcMsvc => {
                let linker = "-Clinker=rust-lld -Clink-arg=/noentry -Clink-arg=/nodefaultlib -Clink-arg=/safeseh:no";
                format!("--crate-type=cdylib {linker} -Clink-arg=/debug:none -o {dll}")
            }
        };
        let rest = warnings.iter().copied().chain(linking.split(' ')).map(str::to_owned);
        self.code_flags(level).into_iter().chain(rest).collect()
    }

    fn run(&self, mut command: Command) -> Result<(), Error> {
        let failed = |output| Error::Failed { compiler: self.name(), output };
        let output = command.output().map_err(|error| failed(error.to_string()))?;
        if output.status.success() {
            return Ok(());
        }
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let start: Vec<String> = text.lines().take(12).map(|line| format!("{line:.300}")).collect();
        Err(failed(format!("{}\n({})", start.join("\n"), output.status)))
    }
}
