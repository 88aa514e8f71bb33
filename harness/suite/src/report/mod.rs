//! What came of a run. Its JSON form is the command's.

use std::collections::BTreeMap;

use callconv_abi::{Check, Convention};
use callconv_cases::Rules;
use callconv_findings::{Reason, Stage};
use serde::{Deserialize, Serialize};

use crate::Shard;
use crate::store::{Entry, Pins, Supports};

mod cause;
mod matrix;
mod merge;
mod rules;
mod text;

pub use callconv_findings::{Finding, Row, count, printable};
pub use cause::{Cause, Disputed};
pub(crate) use matrix::Tally;
pub use matrix::{Cell, Table};
pub(crate) use rules::RuleCounts;
pub use rules::{Conformance, RuleResult};
pub use text::columns;

/// What came of a run. It holds no times.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// What was tested.
    pub subject: String,
    /// The earlier build that it was compared with.
    #[serde(default)]
    pub baseline: Option<String>,
    /// The options and the digests of the files that shards must share, by the name of the option.
    #[serde(default)]
    pub inputs: BTreeMap<String, String>,
    /// The rules that it was held to.
    pub dialects: Vec<Rules>,
    /// The seed.
    pub seed: u64,
    /// The parts of the run that this covers.
    pub shards: Vec<Shard>,
    /// Why it ended.
    pub ending: Ending,
    /// Whether it ran by time, so that being stopped is its usual end.
    #[serde(default)]
    pub is_hunt: bool,
    /// All cases, whether or not they were run.
    pub cases: u64,
    /// The calls that were really made, in both directions.
    pub calls: u64,
    /// Those among them that entered a callback.
    pub callback_calls: u64,
    /// The distinct signatures that were really called. Each dialect's count separately.
    pub signatures: u64,
    /// Whether that is an estimate: past a million, or summed over shards.
    pub signatures_estimated: bool,
    /// The cases that were declined, or outside what was declared.
    pub unsupported: u64,
    /// The same, by reason.
    pub unsupported_reasons: BTreeMap<Reason, u64>,
    /// The cases that were not run because they would have repeated a crash or a hang.
    pub skipped: u64,
    /// The saved findings that were run first.
    pub replayed: u64,
    /// The jobs that long-lived workers did while their memory was watched. They are not among the calls.
    #[serde(default)]
    pub long_life_jobs: u64,
    /// The workers that were killed from outside. Their cases were run again.
    pub restarted_workers: u64,
    /// The faults that were not known.
    #[serde(default)]
    pub causes: Vec<Cause>,
    /// Their symptoms.
    pub findings: Vec<Finding>,
    /// Whether those have been written to the file of known failures, and so are no failure.
    #[serde(default)]
    pub blessed: bool,
    /// The disputed rules that it answers in another way than clang.
    #[serde(default)]
    pub disputed: Vec<Disputed>,
    /// The faults in cases that could not run before, because a known failure ended their worker.
    #[serde(default)]
    pub uncovered: Vec<Finding>,
    /// The failures that may be new faults, or the work of known ones.
    #[serde(default)]
    pub undecided: Vec<String>,
    /// What became of each known failure.
    pub known: Vec<Known>,
    /// The counts against each partner.
    pub matrix: Vec<Table>,
    /// The counts for each rule.
    #[serde(default)]
    pub rules: Vec<RuleResult>,
    /// What the FFI does about mismatched cleanup. It is no part of the verdict.
    pub cleanup: Vec<Cleanup>,
    /// What the subject supports.
    pub supports: Supports,
    /// What else to know.
    pub notes: Vec<String>,
    /// What blessing is to pin.
    #[serde(skip)]
    pub pins: Pins,
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// Every case was done.
    #[default]
    Complete,
    /// Its time was up.
    TimeUp,
    /// It had so many findings that more would not help.
    TooManyFindings,
    /// It was told to stop.
    Interrupted,
}

/// What became of a known failure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Known {
    /// Its id.
    pub id: String,
    /// Its symptom.
    pub check: Check,
    /// Its condition, in words.
    pub condition: String,
    /// Its witness's signature.
    pub prototype: String,
    /// What its witness did.
    pub standing: Standing,
    /// How many cases it hid.
    pub hid: u64,
}

/// What the witness of a known failure did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    /// It still fails.
    Failing,
    /// It no longer fails every check of the entry's, but the fault still shows.
    PartlyMended,
    /// It passes, and so do the pinned cases that failed with it.
    Gone,
    /// It cannot show what the entry claims, so the entry excuses nothing.
    Refused,
    /// It is a leak, and memory was not watched.
    Untried,
}

impl Known {
    pub(crate) fn new(entry: &Entry, standing: Standing) -> Self {
        let (condition, prototype) = (entry.when.to_string(), entry.witness.0.signature.prototype());
        Self { id: entry.id.clone(), check: entry.check, condition, prototype, standing, hid: 0 }
    }
}

/// A call whose callee cleaned up in the wrong way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cleanup {
    /// What the FFI was told.
    pub declared: Convention,
    /// What the callee was.
    pub actual: Convention,
    /// What the FFI did.
    pub reaction: Reaction,
    /// Its message, or the harm.
    pub detail: String,
}

/// What an FFI makes of a wrong pop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reaction {
    /// It reports an error.
    Detects,
    /// It carries on unharmed, and says nothing.
    Absorbs,
    /// It is harmed.
    Corrupted,
}

impl Report {
    /// Whether there is no finding, and no failure is undecided. Known failures do not count.
    pub fn conforms(&self) -> bool {
        self.findings.is_empty() && self.undecided.is_empty()
    }

    /// Whether the finding fails the run. What cannot be repeated cannot be blessed.
    pub fn fails_for(&self, finding: &Finding) -> bool {
        !self.blessed || finding.witness.is_some() && finding.when.is_none()
    }

    /// Whether any finding fails the run.
    pub fn has_failed(&self) -> bool {
        self.findings.iter().any(|finding| self.fails_for(finding))
    }

    /// Notes that the findings are known failures from now on.
    pub fn mark_blessed(&mut self) {
        self.blessed = true;
        if !self.has_failed() {
            self.matrix.iter_mut().flat_map(|table| &mut table.cells).for_each(Cell::excuse_all);
        }
    }

    /// Why the run gives no verdict, though it has no finding.
    pub fn doubt(&self) -> Option<&'static str> {
        match self.ending {
            _ if !self.findings.is_empty() => None,
            _ if !self.undecided.is_empty() => Some("a failure could not be told from the known ones"),
            Ending::Interrupted if self.is_hunt && self.calls > 0 => None,
            Ending::Interrupted => Some("interrupted before there was a verdict"),
            Ending::TooManyFindings => Some("so many faults were uncovered that the run ended early; bless again"),
            Ending::Complete | Ending::TimeUp => None,
        }
    }

    pub(crate) fn awaiting_compiler(&mut self) -> impl Iterator<Item = &mut Finding> {
        self.findings.iter_mut().chain(&mut self.uncovered).filter(|finding| finding.stage == Stage::AwaitsCompiler)
    }

    /// The cases that were run to a verdict.
    pub(crate) fn judged(&self) -> u64 {
        self.cases - self.unsupported - self.skipped
    }

    pub(crate) fn decline(&mut self, reason: &Reason) {
        const MOST_REASONS: usize = 60;
        self.unsupported += 1;
        match self.unsupported_reasons.get_mut(reason) {
            Some(count) => *count += 1,
            None => {
                let reason =
                    if self.unsupported_reasons.len() < MOST_REASONS { reason.clone() } else { "other reasons".into() };
                *self.unsupported_reasons.entry(reason).or_default() += 1;
            }
        }
    }

    pub(crate) fn add_tally(&mut self, against: &str, tally: Tally) {
        let position = self.matrix.iter().position(|table| table.against == against).unwrap_or_else(|| {
            self.matrix.push(Table { against: against.to_owned(), cells: Vec::new() });
            self.matrix.len() - 1
        });
        self.matrix[position].add(tally.0);
    }
}
