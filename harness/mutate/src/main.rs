//! Blesses libffi, and runs the gate on each mechanical mutant of its x86 sources. `ci/mutate` starts it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use callconv_mutate::{Libffi, Mutation, Outcome, mutations};
use clap::Parser;
use rayon::prelude::*;
use serde::Deserialize;

const FILES: [&str; 2] = ["x86/ffi.c", "x86/sysv.S"];
/// A mutant is caught if either gate is red. The second runs only if the first is green.
const DIALECTS: [&str; 2] = ["gnu", "msvc"];

/// Runs the blessed gate on mutants of libffi. Exits with 1 if one survives that ci/mutants.toml does not explain.
#[derive(Parser)]
#[command(name = "ci/mutate")]
struct Arguments {
    /// Only these mutants, such as x86/ffi.c:212:1; a name may leave out its last parts
    only: Vec<String>,
    #[arg(long, hide = true)]
    checkout: PathBuf,
    #[arg(long, hide = true)]
    prefix: PathBuf,
    #[arg(long, hide = true)]
    callconv: PathBuf,
}

/// `ci/mutants.toml`
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Notes {
    unreached: Vec<Unreached>,
    equivalent: Vec<Equivalent>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Unreached {
    #[serde(rename = "why")]
    _why: String,
    /// For each file, the first and last line of each stretch.
    lines: BTreeMap<String, Vec<[usize; 2]>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Equivalent {
    #[serde(rename = "why")]
    _why: String,
    mutants: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    DoesNotBuild,
    SameCode,
    Caught,
    /// The gate exited with 2, which is no pass either.
    NoVerdict,
    Equivalent,
    /// It is listed as equivalent, and yet the gate is red. One of the two is wrong.
    CaughtThoughEquivalent,
    Survived,
}

struct Campaign {
    libffi: Libffi,
    callconv: PathBuf,
    notes: Notes,
    folder: tempfile::TempDir,
}

impl Campaign {
    fn gate(&self, adapter: &Path, dialect: &str, more: &[&str]) -> Outcome<Option<i32>> {
        let mut callconv = Command::new(&self.callconv);
        callconv.args(["run", "--dialect", dialect, "--ffi"]).arg(adapter).args(more);
        Ok(callconv.arg("--expect").arg(self.folder.path().join(format!("{dialect}.toml"))).output()?.status.code())
    }

    fn bless(&self) -> Outcome<()> {
        let adapter = self.libffi.build_edited(FILES[0], &[], self.folder.path())?;
        for dialect in DIALECTS {
            if self.gate(&adapter, dialect, &["--bless"])? != Some(0) || self.gate(&adapter, dialect, &[])? != Some(0) {
                return Err(format!("libffi itself does not pass its blessed gate under {dialect}").into());
            }
        }
        Ok(())
    }

    fn judge(&self, name: &str, file: &str, mutant: &str, original: &[u8]) -> Outcome<Fate> {
        let folder = tempfile::tempdir_in(self.folder.path())?;
        let adapter = match self.libffi.compile(file, mutant, folder.path())? {
            Some(object) if object == original => return Ok(Fate::SameCode),
            Some(_) => self.libffi.link(folder.path())?,
            None => None,
        };
        let Some(adapter) = adapter else { return Ok(Fate::DoesNotBuild) };
        let is_equivalent = self.notes.equivalent.iter().flat_map(|note| &note.mutants).any(|listed| listed == name);
        for dialect in &DIALECTS[..if is_equivalent { 1 } else { DIALECTS.len() }] {
            match self.gate(&adapter, dialect, &["--fail-fast", "--jobs", "1"])? {
                Some(0) => {}
                _ if is_equivalent => return Ok(Fate::CaughtThoughEquivalent),
                Some(1) => return Ok(Fate::Caught),
                _ => return Ok(Fate::NoVerdict),
            }
        }
        Ok(if is_equivalent { Fate::Equivalent } else { Fate::Survived })
    }

    fn run_file(&self, file: &str, only: &[String]) -> Outcome<Vec<Fate>> {
        let text = self.libffi.source(file)?;
        let original = self.libffi.compile(file, &text, self.folder.path())?.ok_or("libffi does not compile")?;
        let name = |mutation: &Mutation| format!("{file}:{}:{}", mutation.line, mutation.number);
        let is_wanted = |mutation: &Mutation| {
            let mut unreached = self.notes.unreached.iter().filter_map(|note| note.lines.get(file)).flatten();
            let is_named = |part: &String| format!("{}:", name(mutation)).starts_with(&format!("{part}:"));
            !unreached.any(|[first, last]| (*first..=*last).contains(&mutation.line))
                && (only.is_empty() || only.iter().any(is_named))
        };
        let run = |mutation: Mutation| {
            let fate = self.judge(&name(&mutation), file, &mutation.apply(&text), &original)?;
            let (old, new) = (&text[mutation.range.clone()], &mutation.replacement);
            println!("{fate:?} {} {}: {old:?} to {new:?}", name(&mutation), mutation.kind);
            Ok(fate)
        };
        mutations(file, &text).into_par_iter().with_max_len(1).filter(is_wanted).map(run).collect()
    }
}

fn run(Arguments { only, checkout, prefix, callconv }: Arguments) -> Outcome<bool> {
    let notes = toml_edit::de::from_str(&std::fs::read_to_string(checkout.join("ci/mutants.toml"))?)?;
    let campaign = Campaign { libffi: Libffi { prefix, checkout }, callconv, notes, folder: tempfile::tempdir()? };
    campaign.bless()?;
    let mut counts: BTreeMap<Fate, usize> = BTreeMap::new();
    for file in FILES {
        campaign.run_file(file, &only)?.into_iter().for_each(|fate| *counts.entry(fate).or_default() += 1);
    }
    println!("{counts:?}");
    if counts.is_empty() {
        return Err("no mutant has such a name".into());
    }
    Ok(!counts.contains_key(&Fate::Survived) && !counts.contains_key(&Fate::CaughtThoughEquivalent))
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(is_sound) => ExitCode::from(u8::from(!is_sound)),
        Err(error) => {
            eprintln!("ci/mutate: {error}");
            ExitCode::from(2)
        }
    }
}
