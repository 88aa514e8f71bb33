//! `scoreboard`: the table of rules by implementations, from their reports.

use std::fmt;
use std::path::{Path, PathBuf};

use callconv_abi::{Rule, RuleSet};
use callconv_protocol::CORE;
use callconv_suite::Report;
use callconv_suite::report::{Cause, Conformance, Disputed, Ending, count, printable};
use callconv_suite::store::write_whole;
use serde::Serialize;

use crate::arguments::Scoreboard as Arguments;
use crate::output::{self, Printout};
use crate::{Outcome, all_of, report};

mod html;
mod markdown;

/// What each word in the table means.
const LEGEND: [(Conformance, &str); 6] = [
    (Conformance::Kept, "Cases that depend on the rule pass, and no cause names it."),
    (Conformance::Broken, "A fault: what the implementation does is right in no dialect."),
    (Conformance::OtherDialect, "A choice of dialect: it follows the rule of another one."),
    (Conformance::Disputed, "It differs from clang on a rule for which clang is the only evidence."),
    (Conformance::Unclear, "No cause names the rule, but other faults fail the cases that depend on it."),
    (Conformance::NotRun, "It does not declare what the rule is about, or the dialect has no such rule."),
];

#[derive(Serialize)]
struct Scoreboard {
    implementations: Vec<Implementation>,
}

#[derive(Serialize)]
struct Implementation {
    name: String,
    dialect: String,
    /// One for every rule, in their order.
    rules: Vec<Score>,
    causes: Vec<Cause>,
    disputed: Vec<Disputed>,
}

#[derive(Serialize)]
struct Score {
    name: Rule,
    result: Conformance,
    cases: u64,
}

/// One thing to say about an implementation, below the table.
struct Remark {
    rule: Option<Rule>,
    result: Conformance,
    observed: String,
    example: String,
}

impl Implementation {
    fn read(path: &Path) -> Outcome<Self> {
        let report: Report = report::read(path)?;
        // A rule that such a run has not seen broken may be broken all the same.
        let flaw = if report.rules.is_empty() {
            Some("has no results for the rules; make it again with this callconv")
        } else if report.matrix.is_empty() {
            Some("is that of a replay; give the report of a run")
        } else if report.shards.first().is_some_and(|shard| shard.count != report.shards.len() as u64) {
            Some("is that of one shard; merge the shards first")
        } else {
            (report.doubt().is_some()
                || report.ending == Ending::TooManyFindings
                || report.ending == Ending::Interrupted && !report.is_hunt)
                .then_some("is that of a run that ended early or gave no verdict")
        };
        if let Some(flaw) = flaw {
            return Err(format!("{} {flaw}", path.display()).into());
        }
        let score = |name: Rule| {
            let found = report.rules.iter().find(|rule| rule.name == name);
            Score {
                name,
                result: found.map_or(Conformance::NotRun, |it| it.result),
                cases: found.map_or(0, |it| it.cases),
            }
        };
        // Where the thunk core meets a compiler that the user has named, it is that compiler which is under test.
        let compiler = report.inputs.get("--cc").filter(|_| report.subject == CORE);
        Ok(Self {
            name: printable(compiler.unwrap_or(&report.subject)),
            dialect: report.dialects.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and "),
            rules: RuleSet::all().iter().map(score).collect(),
            causes: report.causes,
            disputed: report.disputed,
        })
    }

    fn title(&self) -> String {
        format!("{} ({})", self.name, self.dialect)
    }

    fn score(&self, rule: Rule) -> &Score {
        &self.rules[rule as usize]
    }

    /// Such as "30 of 34".
    fn kept(&self) -> String {
        let with = |test: fn(Conformance) -> bool| self.rules.iter().filter(|score| test(score.result)).count();
        format!("{} of {}", with(|result| result == Conformance::Kept), with(|result| result != Conformance::NotRun))
    }

    /// Such as "2 faults".
    fn faults(&self) -> String {
        count(self.causes.iter().filter(|cause| cause.conformance() == Conformance::Broken).count() as u64, "fault")
    }

    /// Faults first, then choices of dialect, then disputes.
    fn remarks(&self) -> Vec<Remark> {
        let of_cause = |cause: &Cause| Remark {
            rule: cause.rule,
            result: cause.conformance(),
            observed: printable(&cause.observed),
            example: printable(&cause.example),
        };
        let of_dispute = |it: &Disputed| Remark {
            rule: Some(it.rule),
            result: Conformance::Disputed,
            observed: printable(&it.observed),
            example: printable(&it.prototype),
        };
        let mut remarks: Vec<Remark> =
            self.causes.iter().map(of_cause).chain(self.disputed.iter().map(of_dispute)).collect();
        remarks.sort_by_key(|remark| (remark.result as u8, remark.rule));
        remarks
    }
}

impl Scoreboard {
    /// The rules that any implementation has met.
    fn rules(&self) -> impl Iterator<Item = Rule> {
        let is_met = |rule: &Rule| self.implementations.iter().any(|it| it.score(*rule).result != Conformance::NotRun);
        RuleSet::all().iter().filter(is_met)
    }
}

impl fmt::Display for Scoreboard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        markdown::write(self, f)
    }
}

pub fn make(arguments: &Arguments) -> Outcome<Printout> {
    let implementations = arguments.reports.iter().map(|path| Implementation::read(path)).collect::<Outcome<_>>()?;
    let scoreboard = Scoreboard { implementations };
    let render = |path: &PathBuf| match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        _ if crate::report_file::is_among(path, &arguments.reports) => {
            Err(format!("{} is one of the reports that are read", path.display()).into())
        }
        Some("html" | "htm") => Ok(crate::report_file::printable_lines(&html::render(&scoreboard))),
        Some("md" | "txt") => Ok(scoreboard.to_string()),
        Some("json") => output::json(&scoreboard),
        _ => Err(format!("the name of {} must end in .html, .md or .json", path.display()).into()),
    };
    let texts: Vec<String> = arguments.report.iter().map(render).collect::<Outcome<_>>()?;
    let write = |(path, text): (&PathBuf, String)| Ok(write_whole(path, (text + "\n").as_bytes())?);
    let written = all_of(arguments.report.iter().zip(texts).map(write));
    Ok(Printout::new(scoreboard, false).with_trouble(written))
}
