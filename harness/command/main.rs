//! The `callconv` command. It runs natively, and all 32-bit code runs in workers that it supervises.

use std::process::ExitCode;

use clap::Parser;

mod arguments;
mod calling;
mod inputs;
mod installation;
mod libraries;
mod output;
mod progress;
mod pruning;
mod recent;
mod report;
mod report_file;
mod rules;
mod running;
mod scoreboard;
mod subject;
mod tools;

use arguments::{Arguments, Subcommand};
use output::Printout;
use subject::Choice;

/// Whatever keeps a subcommand from giving a verdict.
type Outcome<T> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Goes through every outcome, and gives all the failures as one, so that none hides another.
fn all_of(outcomes: impl IntoIterator<Item = Outcome<()>>) -> Outcome<()> {
    let failures: Vec<String> = outcomes.into_iter().filter_map(|outcome| Some(outcome.err()?.to_string())).collect();
    if failures.is_empty() { Ok(()) } else { Err(failures.join("\n").into()) }
}

fn main() -> ExitCode {
    std::sync::LazyLock::force(&report::START);
    let Arguments { subcommand, format } = Arguments::parse();
    let reports = subcommand.reports().to_vec();
    // Whatever ends this command, an earlier run's report must not be left to speak for it. A merge may read one.
    if !matches!(subcommand, Subcommand::Merge(_)) {
        report::replace_stale(&reports, "the run has not finished");
    }
    let inputs = if let Subcommand::Merge(merge) = &subcommand { merge.shards.clone() } else { Vec::new() };
    let printout: Outcome<Printout> = match subcommand {
        Subcommand::Run(run) => {
            let choice = Choice::from(run.subject);
            running::run(&choice, choice.earlier(run.baseline).as_ref(), &run.search, &run.output)
        }
        Subcommand::Compare(compare) => running::run(&compare.compilers.into(), None, &compare.search, &compare.output),
        Subcommand::Replay(replay) => running::replay(replay),
        Subcommand::Selftest(selftest) => running::selftest(&selftest),
        Subcommand::Merge(merge) => report::merge(&merge),
        Subcommand::Rules(rules) => rules::list(&rules),
        Subcommand::Scoreboard(scoreboard) => scoreboard::make(&scoreboard),
        Subcommand::Explain(explain) => tools::explain(&explain),
        Subcommand::Inspect(inspect) => tools::inspect(&inspect),
        Subcommand::Call(call) => calling::call(call),
        Subcommand::Magic(magic) => calling::magic(&magic),
        Subcommand::Fixtures { folder } => tools::fixtures(&folder),
        Subcommand::Completions { shell } => tools::completions(shell),
    };
    if let Err(error) = &printout {
        let outputs: Vec<_> = reports.into_iter().filter(|report| !report.is_among(&inputs)).collect();
        report::replace_stale(&outputs, &error.to_string());
    }
    output::finish(printout, format)
}
