//! Compiles a batch of signatures, and narrows a compiler's failure down to those that cause it.

use std::collections::BTreeMap;
use std::path::Path;

use callconv_abi::{Check, Fault, Signature};
use callconv_compile::Compiler;
use callconv_protocol::Compiled;
use tempfile::TempDir;

use crate::{Control, Error, Subject, Suite};

/// The compilers whose code an FFI is set against, or that are set against each other.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Compilers {
    pub(crate) caller: Compiler,
    pub(crate) callee: Option<Compiler>,
    pub(crate) level: u32,
}

/// DLLs of recorders. They are deleted when this is dropped.
#[derive(Debug)]
pub(crate) struct Batch {
    pub(crate) compiled: Compiled,
    /// The signatures that a compiler failed on, by number. The DLLs hold all the others.
    pub(crate) rejected: BTreeMap<u64, Fault>,
    _folder: TempDir,
}

impl Compilers {
    /// Those that the options name.
    pub(crate) fn named_in(suite: &Suite<'_>) -> Option<Self> {
        let callee = if let Subject::Callee(callee) = &suite.subject { Some(callee.clone()) } else { None };
        Some(Self { caller: suite.options.compiler.clone()?, callee, level: suite.options.level })
    }

    pub(crate) fn name(&self) -> String {
        match &self.callee {
            Some(callee) => format!("{} calling {}", self.caller.name(), callee.name()),
            None => self.caller.name(),
        }
    }

    pub(crate) fn build(&self, mut signatures: Vec<(u64, Signature)>, suite: &Suite<'_>) -> Result<Batch, Error> {
        let folder = TempDir::with_prefix("callconv-build-").map_err(Error::io("write in", &std::env::temp_dir()))?;
        let mut rejected = BTreeMap::new();
        let mut build = |compiler: &Compiler, name: &str| {
            let dll = &suite.platform.library_file(name);
            let builder = Builder { compiler, folder: folder.path(), dll, level: self.level, control: suite.control };
            if builder.attempt(&signatures)?.is_some() {
                // If even nothing fails to build, the cause is the flags, the linker or the disk.
                compiler.build_recorders(folder.path(), dll, &[], self.level)?;
                builder.narrow(&signatures, &mut rejected)?;
                signatures.retain(|(number, _)| !rejected.contains_key(number));
                compiler.build_recorders(folder.path(), dll, &signatures, self.level)?;
            }
            Ok::<_, Error>(suite.launcher.layer.path(&folder.path().join(dll)))
        };
        let dll = build(&self.caller, "first")?;
        let callees = match &self.callee {
            Some(callee) if *callee == self.caller => Some(dll.clone()),
            Some(callee) => Some(build(callee, "second")?),
            None => None,
        };
        Ok(Batch { compiled: Compiled { dll, callees }, rejected, _folder: folder })
    }
}

struct Builder<'a> {
    compiler: &'a Compiler,
    folder: &'a Path,
    dll: &'a str,
    level: u32,
    control: &'a Control,
}

impl Builder<'_> {
    /// The compiler's output, if it fails.
    fn attempt(&self, signatures: &[(u64, Signature)]) -> Result<Option<String>, Error> {
        let outcome = self.compiler.build_recorders(self.folder, self.dll, signatures, self.level);
        self.control.check()?;
        match outcome {
            Ok(()) => Ok(None),
            Err(callconv_compile::Error::Failed { output, .. }) if !output.contains("No space left") => {
                Ok(Some(output))
            }
            Err(other) => Err(other.into()),
        }
    }

    fn narrow(&self, signatures: &[(u64, Signature)], rejected: &mut BTreeMap<u64, Fault>) -> Result<(), Error> {
        let (first, second) = signatures.split_at(signatures.len() / 2);
        for half in [first, second].into_iter().filter(|half| !half.is_empty()) {
            match (self.attempt(half)?, half) {
                (None, _) => {}
                (Some(output), [(number, _)]) => {
                    let telling = output.lines().find(|line| line.contains("error")).or(output.lines().last());
                    let observed = format!("it failed: {}", telling.unwrap_or_default());
                    rejected.insert(
                        *number,
                        Fault::new(Check::Compile, format!("{} compiles it", self.compiler.name()), observed),
                    );
                }
                (Some(_), _) => self.narrow(half, rejected)?,
            }
        }
        Ok(())
    }
}
