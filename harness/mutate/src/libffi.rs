//! Builds the libffi adapter with one of libffi's files replaced.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Outcome;

/// libffi as `ci/libffi-prefix` leaves it: built, with its sources beside it.
#[derive(Clone, Debug)]
pub struct Libffi {
    /// The folder that `ci/libffi-prefix` prints.
    pub prefix: PathBuf,
    /// callconv's own checkout.
    pub checkout: PathBuf,
}

impl Libffi {
    /// The text of a file under `src/`, such as `x86/ffi.c`.
    pub fn source(&self, file: &str) -> Outcome<String> {
        let path = self.prefix.join("src").join(file);
        fs::read_to_string(&path).map_err(|error| format!("cannot read {}: {error}", path.display()).into())
    }

    fn gcc(&self, folder: &Path) -> Command {
        let mut gcc = Command::new("i686-w64-mingw32-gcc");
        gcc.current_dir(folder).args(["-O2", "-w", "-fexceptions", "-DHAVE_CONFIG_H"]);
        for headers in [
            self.prefix.join("include"),
            self.prefix.join("src"),
            self.prefix.join("src/x86"),
            self.checkout.join("harness/include"),
        ] {
            gcc.arg("-I").arg(headers);
        }
        gcc
    }

    /// Compiles `text` in the place of `file`, in `folder`. Gives the object file, or none if it does not compile.
    pub fn compile(&self, file: &str, text: &str, folder: &Path) -> Outcome<Option<Vec<u8>>> {
        let name = Path::new(file).file_name().ok_or("no file is named")?;
        fs::write(folder.join(name), text)?;
        let has_compiled = self.gcc(folder).arg("-c").arg(name).args(["-o", "mutant.o"]).output()?.status.success();
        Ok(has_compiled.then(|| fs::read(folder.join("mutant.o"))).transpose()?)
    }

    /// Links what [`Self::compile`] left in `folder` into an adapter there. Gives its path, unless that fails.
    pub fn link(&self, folder: &Path) -> Outcome<Option<PathBuf>> {
        let mut gcc = self.gcc(folder);
        // The mutant comes first, so the linker has no need of the library's own copy.
        gcc.args(["-shared", "-static-libgcc", "-o", "adapter.dll", "mutant.o"]);
        gcc.arg(self.checkout.join("harness/adapters/libffi.c")).arg(self.prefix.join("lib/libffi.a"));
        Ok(gcc.output()?.status.success().then(|| folder.join("adapter.dll")))
    }

    /// Builds an adapter in `folder`, where in `file` the first of each text is replaced by the one paired with it.
    pub fn build_edited(&self, file: &str, edits: &[(&str, &str)], folder: &Path) -> Outcome<PathBuf> {
        let mut text = self.source(file)?;
        for (old, new) in edits {
            let start = text.find(old).ok_or_else(|| format!("{file} does not hold {old:?}"))?;
            text.replace_range(start..start + old.len(), new);
        }
        self.compile(file, &text, folder)?.ok_or_else(|| format!("{file} does not compile with {edits:?}"))?;
        Ok(self.link(folder)?.ok_or("the adapter does not link")?)
    }
}
