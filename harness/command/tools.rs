//! The subcommands that run no 32-bit code.

use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use callconv_abi::Platform;
use callconv_suite::store::write_whole;
use clap::CommandFactory;
use serde::Serialize;

use crate::arguments::{Arguments, Explain, Inspect};
use crate::libraries::{Format, require_windows};
use crate::output::Printout;
use crate::{Outcome, installation};

/// More than the parser takes, so that its own limit is the one that is reported.
const MOST_INPUT_BYTES: u64 = 64 << 20;

pub fn explain(explain: &Explain) -> Outcome<Printout> {
    let mut text = explain.declarations.clone();
    if text == "-" {
        let mut bytes = Vec::new();
        std::io::stdin().take(MOST_INPUT_BYTES).read_to_end(&mut bytes)?;
        text = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
    }
    Ok(Printout::new(callconv_abi::explain(&callconv_abi::parse_in(explain.dialect, &text)?, explain.dialect), false))
}

pub fn inspect(inspect: &Inspect) -> Outcome<Printout> {
    require_windows("inspect", &inspect.dll)?;
    let path = if inspect.dll.exists() {
        inspect.dll.clone()
    } else {
        (Format::of(Platform::Windows).locate)(&inspect.dll.to_string_lossy())
    };
    Ok(Printout::new(callconv_inspect::inspect(&path)?.select(&inspect.exports)?, false))
}

#[derive(Serialize)]
struct Written {
    files: Vec<PathBuf>,
}

impl fmt::Display for Written {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.iter().try_for_each(|file| writeln!(f, "{}", file.display()))
    }
}

pub fn fixtures(folder: &Path) -> Outcome<Printout> {
    static HEADER: (&str, &[u8]) = ("callconv.h", include_bytes!("../include/callconv.h"));
    let core =
        installation::platforms().filter_map(|platform| installation::embedded(&installation::core_library(platform)));
    let write = |(name, bytes): &(&str, &[u8])| write_whole(&folder.join(name), bytes).map(|()| folder.join(name));
    let files = callconv_fixtures::FILES.iter().chain(core).chain([&HEADER]).map(write).collect::<Result<_, _>>()?;
    Ok(Printout::new(Written { files }, false))
}

#[derive(Serialize)]
struct Script {
    script: String,
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.script)
    }
}

pub fn completions(shell: clap_complete::Shell) -> Outcome<Printout> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "callconv", &mut script);
    Ok(Printout::new(Script { script: String::from_utf8(script)? }, false))
}
