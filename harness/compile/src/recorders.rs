//! Libraries of callees and callers that pass every value through an array of 16-byte slots, one scalar field to a slot:
//! the arguments' fields in order, then the result's. The compiler alone decides where the fields are.
//!
//! For signature number N a library exports:
//! - `fN`, the callee, as the linker decorates it. It stores what it receives in the exported array `slots`, and
//!   returns what it finds there. If there is a `void *gN(void)`, as for a method, that gives its address instead.
//! - `void cN(void *target, Slot *slots)`, the caller. It passes what it finds, and stores what comes back.

use std::path::{Path, PathBuf};
use std::process::Command;

use callconv_abi::Signature;

use crate::languages::{Batch, generator};
use crate::{Compiler, Error, Halves, Sources};

impl Compiler {
    /// The source files for those of the numbered signatures that it [takes](Self::takes). For a toolchain with a
    /// generator, they are that program's input.
    pub fn recorder_sources(&self, signatures: &[(u64, Signature)], halves: Halves) -> Sources {
        let batch = Batch::new(self.dialect(), signatures.iter().filter(|(_, it)| self.takes(it)), halves);
        match self.toolchain.generator {
            Some(_) => vec![(generator::INPUT.into(), generator::describe(&batch))],
            None => self.toolchain.language.recorders(&batch),
        }
    }

    /// Builds [`Self::recorder_sources`] into `folder/library`.
    pub fn build_recorders(
        &self,
        folder: &Path,
        library: &str,
        signatures: &[(u64, Signature)],
        level: u32,
        halves: Halves,
    ) -> Result<(), Error> {
        let units = self.write_recorders(folder, signatures, halves)?;
        self.run(self.command().current_dir(folder).args(self.library_arguments(&units, library, level)))
    }

    /// Gives the names of the files to compile.
    pub(crate) fn write_recorders(
        &self,
        folder: &Path,
        signatures: &[(u64, Signature)],
        halves: Halves,
    ) -> Result<Vec<PathBuf>, Error> {
        let mut units = self.write_sources(folder, &self.recorder_sources(signatures, halves))?;
        if let Some((generator, source)) = self.toolchain.generator.as_ref().zip(self.toolchain.source.as_ref()) {
            let mut words = self.toolchain.words(generator, &[]).into_iter();
            let mut command = Command::new(words.next().unwrap_or_default());
            self.run(command.current_dir(folder).args(words).args([generator::INPUT, source]))?;
            units[0] = source.into();
        }
        Ok(units)
    }
}
