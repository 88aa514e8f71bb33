//! Builds small DLLs in a folder that lasts as long as the test.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use callconv_inspect::{Export, Inspection, inspect};
use tempfile::TempDir;

pub const GCC: &str = "i686-w64-mingw32-gcc";

#[derive(Debug, Clone, Copy)]
pub enum Compiler {
    Gcc,
    ClangMsvc,
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    /// Runs a command line that has no quoted words.
    pub fn run(&self, line: &str) {
        let mut words = line.split_whitespace();
        let output = Command::new(words.next().unwrap()).args(words).current_dir(&self.0).output();
        let output = output.unwrap_or_else(|error| panic!("cannot start `{line}`: {error}"));
        assert!(output.status.success(), "`{line}` failed: {}", String::from_utf8_lossy(&output.stderr));
    }

    /// Builds `lib.c` into `lib.dll`, and so on. `API` marks an export. `flags` go to gcc, or to clang's compile step.
    pub fn dll(&self, compiler: Compiler, file: &str, source: &str, flags: &str) -> PathBuf {
        self.write(file, source);
        let stem = file.split('.').next().unwrap();
        let api = "-DAPI=__declspec(dllexport)";
        match compiler {
            Compiler::Gcc => {
                self.run(&format!("{GCC} -shared -s -nostdlib -Wl,-e,0 -o {stem}.dll {api} {file} {flags}"))
            }
            Compiler::ClangMsvc => {
                self.run(&format!(
                    "clang-19 --target=i686-pc-windows-msvc -msse2 -c -o {stem}.obj {api} {file} {flags}"
                ));
                self.run(&format!(
                    "lld-link-19 /dll /noentry /nodefaultlib /alternatename:__fltused=___ImageBase {stem}.obj"
                ));
            }
        }
        self.path(&format!("{stem}.dll"))
    }

    /// Builds `lib.dll`, whose export `f` starts with this Intel-syntax assembly.
    pub fn assemble(&self, body: &str, flags: &str) -> PathBuf {
        let source = format!(".intel_syntax noprefix\n.text\n.globl _f\n_f: {body}\n");
        self.dll(Compiler::Gcc, "lib.s", &source, flags)
    }
}

pub fn compiled(compiler: Compiler, file: &str, source: &str, flags: &str) -> Inspection {
    inspect(&Folder::new().dll(compiler, file, source, flags)).unwrap()
}

pub fn assembled(body: &str) -> Export {
    export_f(&Folder::new().assemble(body, ""))
}

pub fn export_f(dll: &std::path::Path) -> Export {
    inspect(dll).unwrap().export("f").unwrap().clone()
}
