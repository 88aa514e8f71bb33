//! A folder to run the command in, and what came of running it.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{PathBuf, absolute};
use std::process::{Command, Output};
use std::sync::LazyLock;

use callconv_abi::Platform;
use callconv_cases::Feature;
use callconv_compile::Compiler;
use callconv_suite::Report;
use rstest::fixture;
use serde_json::Value;
use tempfile::TempDir;

pub const CALLCONV: &str = env!("CARGO_BIN_EXE_callconv");

/// Two faults that fail the same check in stdcall callbacks, for different arguments.
pub const DOUBLE_FAULT: &str = "callback-pops-4-more-for-a-double";
pub const SHORT_FAULT: &str = "callback-pops-half-a-slot-for-a-short";
/// The id of the first one's finding in the msvc dialect. Users store ids, so it must never change.
pub const DOUBLE_ID: &str = "27bd1a68";

/// A file of the checkout.
pub fn source(path: &str) -> PathBuf {
    absolute(env!("CARGO_MANIFEST_DIR")).unwrap().join(path)
}

/// The tests have a cache of their own, so that they leave the user's Wine prefix and recent findings alone.
fn shared_cache() -> PathBuf {
    absolute(env!("CARGO_TARGET_TMPDIR")).unwrap().join("caché of tests")
}

/// With the compilers that `ci/setup` has put in the user's own cache.
static PATH: LazyLock<OsString> = LazyLock::new(|| {
    let installed = ["fpc", "zig"].map(|name| callconv_host::cache_folder().unwrap().join(name).join("current"));
    std::env::join_paths(installed.into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())))
        .unwrap()
});

pub struct Sandbox {
    folder: TempDir,
    cache: PathBuf,
}

/// Its name has blanks and accents, so every test is also a test of those.
#[fixture]
pub fn sandbox() -> Sandbox {
    Sandbox { folder: TempDir::with_prefix("déjà vu ").unwrap(), cache: shared_cache() }
}

impl Sandbox {
    /// Moves to a cache with no recent findings, which no test with another `name` writes in.
    pub fn forget_findings(&mut self, name: &str) {
        self.cache = shared_cache();
        // This makes the Wine prefix, which takes too long for each cache to have its own.
        self.run("run --cases 1").exits(0);
        self.cache = shared_cache().join(name);
        let _ = fs::remove_dir_all(self.cache.join("findings"));
        fs::create_dir_all(&self.cache).unwrap();
        #[cfg(unix)]
        if !self.cache.join("wine").exists() {
            std::os::unix::fs::symlink("../wine", self.cache.join("wine")).unwrap();
        }
    }

    #[cfg(unix)]
    pub fn cache(&self) -> &std::path::Path {
        &self.cache
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    #[cfg(unix)]
    pub fn write_script(&self, name: &str, lines: &str) {
        // A program that another test starts would inherit a file that is open here, and keep the script from running.
        let write = r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0""#;
        self.program("sh").args(["-c", write, name, lines]).ran().exits(0);
    }

    /// The names in one of its folders, in order.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Any program, to be run in the folder.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env("CALLCONV_CACHE", &self.cache);
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").env("PATH", &*PATH);
        command
    }

    /// The command, with arguments as a shell would split them.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(CALLCONV);
        command.args(shell_words::split(arguments).unwrap());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).ran()
    }

    /// Runs it with `--format json`.
    pub fn json(&self, arguments: &str) -> Ran {
        self.command(arguments).args(["--format", "json"]).ran()
    }

    /// Builds `adapters/NAME.c` with MinGW, or else with cl. The flags are gcc's.
    pub fn compile(&self, name: &str, flags: &str) {
        static COMPILER: LazyLock<Compiler> = LazyLock::new(|| {
            ["gcc", "cl"].iter().find_map(|it| Compiler::from_spec(it, Platform::Windows).ok()).unwrap()
        });
        let is_cl = COMPILER.toolchain.is_like_cl();
        let flags = match is_cl {
            true => flags.replace("-shared", "-LD").replace("-o ", "-Fe").replace(" plain.dll", " plain.lib"),
            false => format!("-Wall -Wextra {flags}"),
        };
        let mut command = COMPILER.command();
        command.current_dir(self.folder.path()).arg("-I").arg(source("harness/include"));
        command.args(option_env!("CALLCONV_DENY_WARNINGS").filter(|_| !is_cl).map(|_| "-Werror"));
        command.arg(source(&format!("tests/command/adapters/{name}.c"))).args(flags.split(' '));
        COMPILER.run(&mut command).unwrap();
    }

    /// Builds `adapter.dll`, with one of the behaviours of `adapters/forwarding.c`.
    pub fn build_adapter(&self, behaviour: &str) {
        self.compile("forwarding", &format!("-shared -DBEHAVIOUR={behaviour} -o adapter.dll"));
    }

    /// `ci/validate`. It works in the user's own cache, which holds what `ci/setup` installed and the built FFIs.
    #[cfg(unix)]
    pub fn validate(&self, arguments: &str) -> Ran {
        let mut validate = Command::new(source("ci/validate"));
        validate.current_dir(self.folder.path()).env("CALLCONV_PROGRAM", CALLCONV);
        validate.args(shell_words::split(arguments).unwrap()).args(["--format", "json"]).ran()
    }

    /// Copies in a file from `stored/`.
    pub fn copy_stored(&self, name: &str, to: &str) {
        fs::copy(source("tests/command/stored").join(name), self.path(to)).unwrap();
    }
}

pub trait Runnable {
    fn ran(&mut self) -> Ran;
}

impl Runnable for Command {
    fn ran(&mut self) -> Ran {
        self.output().unwrap().into()
    }
}

/// A program that has ended.
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}\n{:.5000}", self.stderr, self.stdout);
        self
    }

    /// It could not run, and says why.
    #[track_caller]
    pub fn refuses(self, cause: &str) -> Self {
        let ran = self.exits(2);
        assert_holds(&ran.stderr, cause);
        ran
    }

    /// All of its standard output, as one JSON document.
    #[track_caller]
    pub fn document(&self) -> Value {
        let document: Value = serde_json::from_str(&self.stdout).unwrap();
        assert_eq!(document["schema"], 1);
        document
    }

    #[track_caller]
    pub fn report(&self) -> Report {
        serde_json::from_value(self.document()).unwrap()
    }
}

#[track_caller]
pub fn assert_holds(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// The only cases that were not run are those with a type that `callconv.h` cannot describe, behind that header.
#[track_caller]
pub fn assert_runs_all_but_the_compilers_types(report: &Report) {
    for reason in report.unsupported_reasons.keys() {
        let is_one = Feature::OF_COMPILERS.iter().any(|it| reason.to_string() == format!("not declared: {it}"));
        assert!(is_one && report.subject.contains("C header"), "{report}");
    }
}

pub fn ids(report: &Report) -> Vec<&str> {
    report.findings.iter().map(|finding| finding.id.as_str()).collect()
}
