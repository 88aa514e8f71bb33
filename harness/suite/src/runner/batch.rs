//! Compiles a batch of signatures, and narrows a compiler's failure down to those that cause it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use callconv_abi::{Check, Fault, Signature};
use callconv_compile::{Compiler, Halves};
use callconv_protocol::Compiled;
use tempfile::TempDir;

use super::names::Names;
use crate::{Error, Subject, Suite};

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
    /// The callees that have a wrong name, by number.
    pub(crate) misnamed: BTreeMap<u64, Fault>,
    _folder: Arc<TempDir>,
}

impl Compilers {
    /// Those that the options name.
    pub(crate) fn named_in(suite: &Suite<'_>) -> Option<Self> {
        let callee = if let Subject::Callee(callee) = &suite.subject { Some(callee.clone()) } else { None };
        Some(Self { caller: suite.options.compiler.clone()?, callee, level: suite.options.level })
    }

    /// The caller, and the callee if that is another.
    pub(crate) fn each(&self) -> impl Iterator<Item = &Compiler> {
        [&self.caller].into_iter().chain(self.callee.iter().filter(|callee| **callee != self.caller))
    }

    pub(crate) fn name(&self) -> String {
        match &self.callee {
            Some(callee) => format!("{} calling {}", self.caller.name(), callee.name()),
            None => self.caller.name(),
        }
    }

    /// The batch for these compilers, and then that for each of two by itself, if it has callers. `halves` are those of a
    /// second compiler.
    pub(crate) fn build(
        &self,
        signatures: &[(u64, Signature)],
        halves: Halves,
        suite: &Suite<'_>,
    ) -> Result<Vec<(Self, Batch)>, Error> {
        let folder = TempDir::with_prefix("callconv-build-").map_err(Error::io("write in", &std::env::temp_dir()))?;
        let build = |compiler, name: &str, halves| {
            let (folder, library) = (folder.path().join(name), suite.platform.library_file(name));
            Builder { compiler, folder, library, level: self.level, halves, suite }.build(signatures)
        };
        let other = self.callee.as_ref().filter(|callee| **callee != self.caller);
        let (first, second) = rayon::join(
            || build(&self.caller, "first", Halves::Both),
            || other.map(|callee| build(callee, "second", halves)).transpose(),
        );
        let (first, second) = (first?, second?);
        let folder = Arc::new(folder);
        // An FFI is never blamed for a compiler's names.
        let named = if matches!(suite.subject, Subject::Ffi { .. }) { &[] } else { signatures };
        let callees = self.callee.as_ref().map(|_| second.as_ref().unwrap_or(&first));
        let mut batches = vec![(self.clone(), first.batch(callees, named, &folder))];
        let alone = [callees.map(|_| &first), second.as_ref().filter(|_| halves == Halves::Both)];
        for (library, compiler) in alone.into_iter().flatten().zip(self.each()) {
            let compilers = Self { caller: compiler.clone(), callee: None, level: self.level };
            batches.push((compilers, library.batch(None, named, &folder)));
        }
        Ok(batches)
    }
}

/// One compiler's part of a batch.
struct Library<'a> {
    /// As a worker sees it.
    path: String,
    rejected: BTreeMap<u64, Fault>,
    names: Names<'a>,
}

impl Library<'_> {
    /// The batch in which its callers call these callees, or else meet the implementation under test. The names of the
    /// `named` signatures are checked.
    fn batch(&self, callees: Option<&Self>, named: &[(u64, Signature)], folder: &Arc<TempDir>) -> Batch {
        let misname = |(number, signature): &(u64, Signature)| {
            let fault = match callees {
                Some(callees) => self.names.fault_against(&callees.names, *number, signature),
                None => self.names.fault(*number, signature),
            };
            Some((*number, fault?))
        };
        Batch {
            compiled: Compiled { dll: self.path.clone(), callees: callees.map(|callees| callees.path.clone()) },
            rejected: [self].into_iter().chain(callees).flat_map(|library| library.rejected.clone()).collect(),
            misnamed: named.iter().filter_map(misname).collect(),
            _folder: Arc::clone(folder),
        }
    }
}

struct Builder<'a> {
    compiler: &'a Compiler,
    folder: PathBuf,
    library: String,
    level: u32,
    halves: Halves,
    suite: &'a Suite<'a>,
}

impl<'a> Builder<'a> {
    fn build(&self, signatures: &[(u64, Signature)]) -> Result<Library<'a>, Error> {
        std::fs::create_dir(&self.folder).map_err(Error::io("make", &self.folder))?;
        let mut rejected = BTreeMap::new();
        if self.attempt(signatures)?.is_some() {
            // If even nothing fails to build, the cause is the flags, the linker or the disk.
            self.compile(&[])?;
            self.narrow(signatures, &mut rejected)?;
            let rest: Vec<_> =
                signatures.iter().filter(|(number, _)| !rejected.contains_key(number)).cloned().collect();
            if let Some(complaint) = self.attempt(&rest)? {
                return Err(Error::OnlyTogether { compiler: self.compiler.name(), complaint });
            }
        }
        let names = Names::read(self.compiler, &self.folder, &self.library)?;
        Ok(Library { path: self.suite.launcher.layer.path(&self.folder.join(&self.library)), rejected, names })
    }

    fn compile(&self, signatures: &[(u64, Signature)]) -> Result<(), callconv_compile::Error> {
        self.compiler.build_recorders(&self.folder, &self.library, signatures, self.level, self.halves)
    }

    /// The compiler's complaint, if it fails.
    fn attempt(&self, signatures: &[(u64, Signature)]) -> Result<Option<String>, Error> {
        let outcome = self.compile(signatures);
        self.suite.control.check()?;
        let Err(error) = outcome else { return Ok(None) };
        error.complaint().map(|complaint| Some(complaint.to_owned())).ok_or(error.into())
    }

    fn narrow(&self, signatures: &[(u64, Signature)], rejected: &mut BTreeMap<u64, Fault>) -> Result<(), Error> {
        let (first, second) = signatures.split_at(signatures.len() / 2);
        for half in [first, second].into_iter().filter(|half| !half.is_empty()) {
            match (self.attempt(half)?, half) {
                (None, _) => {}
                (Some(complaint), [(number, _)]) => {
                    let expected = format!("{} compiles it", self.compiler.name());
                    rejected.insert(*number, Fault::new(Check::Compile, expected, format!("it failed: {complaint}")));
                }
                (Some(_), _) => self.narrow(half, rejected)?,
            }
        }
        Ok(())
    }
}
