//! The `callconv` command. It runs natively, and all 32-bit code runs in workers that it supervises.

use std::process::ExitCode;

use clap::Parser;

mod arguments;
mod calling;
mod dlls;
mod installation;
mod output;
mod progress;
mod recent;
mod report;
mod running;
mod subject;
mod tools;
mod wine;

use arguments::{Arguments, Subcommand};
use output::Printout;

/// Whatever keeps a subcommand from giving a verdict.
type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Goes through every outcome, and gives all the failures as one, so that none hides another.
fn all_of(outcomes: impl IntoIterator<Item = Outcome<()>>) -> Outcome<()> {
    let failures: Vec<String> = outcomes.into_iter().filter_map(|outcome| Some(outcome.err()?.to_string())).collect();
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}

fn main() -> ExitCode {
    let Arguments { subcommand, format } = Arguments::parse();
    let printout: Outcome<Printout> = match subcommand {
        Subcommand::Run(run) => running::run(run.subject.into(), &run.search, &run.output),
        Subcommand::Compare(compare) => running::run(compare.compilers.into(), &compare.search, &compare.output),
        Subcommand::Replay(replay) => running::replay(replay),
        Subcommand::Selftest(selftest) => running::selftest(&selftest),
        Subcommand::Merge(merge) => report::merge(&merge),
        Subcommand::Explain(explain) => tools::explain(&explain),
        Subcommand::Inspect(inspect) => tools::inspect(&inspect),
        Subcommand::Call(call) => calling::call(call),
        Subcommand::Magic(magic) => calling::magic(&magic),
        Subcommand::Fixtures { folder } => tools::fixtures(&folder),
        Subcommand::Completions { shell } => tools::completions(shell),
    };
    output::finish(printout, format)
}
