//! Why a run gave no verdict.

use std::path::{Path, PathBuf};

use callconv_abi::Dialect;
use callconv_compile::Toolchain;
use callconv_host::FileError;

/// Why a run gave no verdict. The command exits with status 2 for each.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum Error {
    #[error("{subject} is not usable: {reason}")]
    Adapter { subject: String, reason: String },
    #[error(transparent)]
    Compiler(#[from] callconv_compile::Error),
    #[error("the {0} fixtures were not built; install their compiler with `{install}`, then build callconv afresh", install = how_to_install(*.0))]
    NotBuilt(Dialect),
    #[error(
        "callconv's own model disagrees with {compiler}, so it cannot judge the FFI by that code. The fault is callconv's, unless a flag of \
         yours changes the ABI. Please report this:\n  {prototype}\n  {fault}"
    )]
    Model { compiler: String, prototype: String, fault: callconv_abi::Fault },
    #[error("{compiler} failed on several signatures together, and on none of them alone ({complaint})")]
    OnlyTogether { compiler: String, complaint: String },
    #[error("a stored case needs compiled code, so there is no telling whether it is mended: {0}")]
    NeedsCompiler(String),
    #[error("nothing was checked: {0}")]
    NothingChecked(String),
    #[error("{}: {problem}", path.display())]
    Stored { path: PathBuf, problem: String },
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{0}")]
    Usage(String),
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// For `map_err`: says what could not be done to which file.
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(std::io::Error) -> Self + use<> {
        let describe = FileError::of(action, path);
        move |source| describe(source).into()
    }
}

fn how_to_install(dialect: Dialect) -> &'static str {
    Toolchain::references(dialect).last().map_or("", |toolchain| toolchain.how_to_install())
}
