//! Measures what the code alone gives against an independent truth, and prints a Markdown table.
//!
//!     accuracy [--list] [--symbols FOLDER] DLL...
//!
//! The truth is the symbol table of the DLL's unstripped twin in FOLDER, or else the export's own decorated or
//! mangled name, which the code analysis never sees. `--list` names each export that is not answered rightly.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{env, fs};

use callconv_inspect::{Candidates, Convention, Export, Kind, Reading, inspect};
use object::read::pe::PeFile32;
use object::{Object, ObjectSymbol};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The compiler's 64-bit arithmetic helpers are assembly: their symbols are undecorated, and yet they pop.
const ASSEMBLY_HELPERS: [&str; 7] = ["_alldiv", "_alldvrm", "_allmul", "_allrem", "_aulldiv", "_aulldvrm", "_aullrem"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Score {
    Data,
    Forwarder,
    Stub,
    NeverReturns,
    NoTruth,
    Right,
    Wrong,
    Unknown,
    ConventionFits,
    ConventionWrong,
    /// With the name's help, as `inspect` reports it, and whether or not there is a truth.
    Reported,
    NotReported,
}

#[derive(Default)]
struct Tally(BTreeMap<Score, usize>);

impl Tally {
    fn count(&self, scores: &[Score]) -> usize {
        scores.iter().filter_map(|score| self.0.get(score)).sum()
    }

    fn print(&self, name: &str, milliseconds: u128) {
        use Score::*;
        let percent = |part: &[Score], whole: &[Score]| match self.count(whole) {
            0 => "-".into(),
            whole => format!("{:.2}%", 100.0 * self.count(part) as f64 / whole as f64),
        };
        let counts = [Data, Forwarder, Stub, NeverReturns, NoTruth, Unknown, Wrong, Right];
        println!(
            "| {name} | {} | {} | {} | {} | {} | {milliseconds} |",
            counts.map(|score| self.count(&[score]).to_string()).join(" | "),
            percent(&[Right, Wrong], &[Right, Wrong, Unknown]),
            percent(&[Right], &[Right, Wrong]),
            percent(&[ConventionFits], &[ConventionFits, ConventionWrong]),
            percent(&[Reported], &[Reported, NotReported]),
        );
    }
}

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1).peekable();
    let list = arguments.next_if_eq("--list").is_some();
    let twins = arguments.next_if_eq("--symbols").and_then(|_| arguments.next()).map(PathBuf::from);
    println!(
        "| DLL | Data | Forwarders | Stubs | Never return | No truth | Unknown | Wrong | Right \
         | Answered | Right of answered | Convention fits | Answered with names | ms |\n|{}",
        "---|".repeat(14)
    );
    let (mut total, mut slowest) = (Tally::default(), 0);
    for path in arguments.map(PathBuf::from) {
        let name = path.file_name().ok_or("a DLL's path must end in its name")?;
        let symbols = twins.as_ref().map(|folder| symbols_by_ordinal(&folder.join(name))).transpose()?;
        let start = Instant::now();
        let inspection = inspect(&path)?;
        let milliseconds = start.elapsed().as_millis();
        let mut tally = Tally::default();
        for export in &inspection.exports {
            let symbol = symbols.as_ref().and_then(|symbols| symbols.get(&export.ordinal)).map(String::as_str);
            for score in scores(export, symbol) {
                *tally.0.entry(score).or_default() += 1;
                *total.0.entry(score).or_default() += 1;
                if list
                    && [Score::Wrong, Score::Unknown, Score::NeverReturns, Score::NoTruth, Score::ConventionWrong]
                        .contains(&score)
                {
                    let (label, evidence) = (export.label(), export.evidence.join("; "));
                    eprintln!("{score:?} {} {label} {}: {evidence}", name.display(), symbol.unwrap_or_default());
                }
            }
        }
        tally.print(&name.to_string_lossy(), milliseconds);
        slowest = slowest.max(milliseconds);
    }
    total.print("All", slowest);
    Ok(())
}

fn scores(export: &Export, symbol: Option<&str>) -> Vec<Score> {
    let truth = truth(export, symbol);
    let popped = match (export.kind, truth.popped, export.from_code.popped) {
        (Kind::Data, ..) => Score::Data,
        (Kind::Forwarder, ..) => Score::Forwarder,
        _ if symbol.is_some_and(|symbol| symbol.starts_with("___wine_stub_")) => Score::Stub,
        _ if export.never_returns => Score::NeverReturns,
        (_, None, _) => Score::NoTruth,
        (_, _, None) => Score::Unknown,
        (_, expected, found) if expected == found => Score::Right,
        _ => Score::Wrong,
    };
    let judged = truth.convention.zip(export.from_code.convention).filter(|_| popped == Score::Right);
    let convention = judged.map(
        |(declared, found)| {
            if fits(declared, found) { Score::ConventionFits } else { Score::ConventionWrong }
        },
    );
    let returns = [Score::NoTruth, Score::Right, Score::Wrong, Score::Unknown].contains(&popped);
    let reported = returns.then_some(if export.popped.is_some() { Score::Reported } else { Score::NotReported });
    [Some(popped), convention, reported].into_iter().flatten().collect()
}

/// Whether the function can be called as `found` says. One that ignores a register argument does not need it.
fn fits(declared: Candidates, found: Candidates) -> bool {
    use Convention::*;
    match found {
        Candidates::One(Fastcall | Cdecl) => declared == found,
        Candidates::THISCALL_OR_FASTCALL => matches!(declared, Candidates::One(Thiscall | Fastcall)),
        _ => true,
    }
}

fn truth(export: &Export, symbol: Option<&str>) -> Reading {
    let name = export.name.as_deref().unwrap_or_default();
    // A thiscall function's symbol is undecorated although it pops, so a C++ name is the better witness.
    if name.starts_with('?') {
        return export.from_name;
    }
    let known = |convention, popped| Reading { convention: Some(Candidates::One(convention)), popped };
    match (symbol.unwrap_or(name).rsplit_once('@'), symbol) {
        _ if ASSEMBLY_HELPERS.contains(&name) => Reading::default(),
        (Some((stem, _)), _) if stem.starts_with('@') || stem.ends_with('@') => Reading::default(),
        (Some((_, bytes)), _) => known(Convention::Stdcall, bytes.parse().ok()),
        (None, Some(_)) => known(Convention::Cdecl, Some(0)),
        (None, None) => Reading::default(),
    }
}

/// The symbol at each export's address. For one of Wine's import thunks, that of the function it jumps to.
fn symbols_by_ordinal(path: &Path) -> Result<HashMap<u16, String>> {
    let bytes = fs::read(path)?;
    let file = PeFile32::parse(&*bytes)?;
    let (mut by_address, mut imported) = (HashMap::<u64, Vec<&str>>::new(), HashMap::new());
    for symbol in file.symbols().filter(|symbol| symbol.section_index().is_some()) {
        let name = symbol.name()?;
        if let Some(function) = name.strip_prefix("__imp_") {
            imported.insert(function.get(1..).and_then(|rest| rest.split('@').next()), function);
        } else if name.starts_with(['_', '@']) {
            by_address.entry(symbol.address()).or_default().push(name);
        }
    }
    let addresses = file.export_table()?.into_iter().flat_map(|table| table.address_iter());
    let symbols = addresses.filter_map(|(_, ordinal, address)| {
        let names = by_address.get(&(file.relative_address_base() + u64::from(address)))?;
        let name = names.iter().max_by_key(|name| (name.starts_with("___wine_stub_"), name.contains('@')))?;
        let name = name
            .strip_prefix("___wine_spec_imp_")
            .map_or(Some(name), |target| imported.get(&target.split('@').next()))?;
        Some((ordinal.0, name.to_string()))
    });
    Ok(symbols.collect())
}
