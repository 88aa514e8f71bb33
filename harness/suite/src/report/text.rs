//! A report for the terminal.

use std::fmt;

use callconv_findings::{Reason, count, printable};

use super::{Cause, Cleanup, Conformance, Ending, Known, Reaction, Report, RuleResult, Standing};

/// Rows of text in aligned columns.
pub fn columns(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_preset(comfy_table::presets::NOTHING).add_rows(rows);
    table.trim_fmt()
}

impl fmt::Display for Known {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, check, condition, .. } = self;
        match self.standing {
            Standing::Failing => write!(f, "KNOWN {id} {check}: {condition}; it hid {}", count(self.hid, "case")),
            Standing::PartlyMended => {
                write!(f, "KNOWN {id} {check}: {condition}; it is partly mended, and hid {}", count(self.hid, "case"))
            }
            Standing::Untried => write!(f, "KNOWN {id} {check}: {condition}; its witness was not run"),
            Standing::Gone => {
                write!(f, "GONE  {id} {check}: {condition}; it no longer shows, so --bless would drop it")
            }
            Standing::Refused => write!(f, "REFUSED {id} {check}: {condition}; its witness proves nothing"),
        }
    }
}

impl fmt::Display for Cleanup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "given a {} callee declared {}, the FFI ", self.actual, self.declared)?;
        match self.reaction {
            Reaction::Detects => write!(f, "detects it: {}", self.detail),
            Reaction::Absorbs => f.write_str("absorbs it, and says nothing"),
            Reaction::Corrupted => write!(f, "is corrupted: {}", self.detail),
        }
    }
}

impl Report {
    /// What was tested, and how.
    pub fn heading(&self) -> String {
        let dialects: Vec<String> = self.dialects.iter().map(ToString::to_string).collect();
        let shard = match self.shards[..] {
            [shard] if shard.count > 1 => format!(", shard {}/{}", shard.index, shard.count),
            _ => String::new(),
        };
        let baseline = self.baseline.as_ref().map(|name| format!(", against the baseline {name}")).unwrap_or_default();
        format!("{}{baseline}: dialect {}, seed {}{shard}", self.subject, dialects.join(" and "), self.seed)
    }

    /// What is worth knowing beside the findings, a sentence each.
    pub fn remarks(&self) -> Vec<String> {
        let mut remarks: Vec<String> = self.cleanup.iter().map(ToString::to_string).collect();
        let (mut undeclared, mut undeclared_cases) = (Vec::new(), 0);
        for (reason, cases) in &self.unsupported_reasons {
            match reason {
                Reason::NotDeclared(feature) => {
                    undeclared.push(feature.as_str());
                    undeclared_cases += cases;
                }
                Reason::Other(_) => remarks.push(format!("{} not run: {reason}", count(*cases, "case"))),
            }
        }
        if !undeclared.is_empty() {
            let cases = count(undeclared_cases, "case");
            remarks.push(format!("{cases} of compiled code not run: {}", Reason::NotDeclared(undeclared.join(", "))));
        }
        remarks.extend(
            (self.skipped > 0).then(|| {
                format!("{} skipped, which would have repeated a crash or a hang", count(self.skipped, "case"))
            }),
        );
        let long_life = count(self.long_life_jobs, "job");
        remarks.extend(
            (self.long_life_jobs > 0).then(|| format!("memory was watched over {long_life} in long-lived workers")),
        );
        remarks.extend(self.undecided.iter().map(|failure| format!("undecided: {failure}")));
        remarks.extend((self.replayed > 0).then(|| format!("{} replayed", count(self.replayed, "saved finding"))));
        let restarted = count(self.restarted_workers, "worker");
        remarks.extend(
            (self.restarted_workers > 0)
                .then(|| format!("{restarted} had to be replaced, and the cases in hand ran again")),
        );
        remarks.extend(match self.ending {
            Ending::Complete | Ending::TimeUp => None,
            Ending::TooManyFindings => Some("the run ended early, at its limit of findings".to_owned()),
            Ending::Interrupted => Some("the run was interrupted; this covers what was done by then".to_owned()),
        });
        remarks.extend(self.notes.clone());
        remarks
    }

    /// The rules that were exercised, side by side. A replay has too few cases for that to say anything.
    fn rules_in_columns(&self) -> String {
        let cell = |rule: &RuleResult| {
            let mark =
                if matches!(rule.result, Conformance::Kept | Conformance::Unclear) { "" } else { rule.result.words() };
            [rule.name.to_string(), format!("{} {mark}", rule.cases)]
        };
        let cells: Vec<[String; 2]> = self.rules.iter().filter(|rule| rule.cases > 0).map(cell).collect();
        if cells.is_empty() || self.matrix.is_empty() {
            return String::new();
        }
        let height = cells.len().div_ceil(2);
        let rows = (0..height).map(|row| cells.iter().skip(row).step_by(height).flatten().cloned().collect());
        format!("{}\n{}", self.rules_heading(), columns(rows))
    }

    /// The verdict and the totals.
    pub fn summary(&self) -> String {
        let verdict = match (self.findings.len(), self.ending) {
            (0, Ending::Interrupted) if self.doubt().is_some() => "STOPPED no findings so far".to_owned(),
            (0, _) if self.doubt().is_some() => "UNDECIDED no findings, but no pass".to_owned(),
            (0, _) if !self.uncovered.is_empty() => {
                format!("PASS  no regression, but {}", count(self.uncovered.len() as u64, "uncovered fault"))
            }
            (0, _) if self.known.iter().any(|known| known.standing != Standing::Gone) => {
                "PASS  no new findings".to_owned()
            }
            (0, _) => "PASS  no findings".to_owned(),
            (findings, _) => {
                let word = if self.has_failed() { "FAIL " } else { "BLESSED" };
                format!(
                    "{word} {} from {}",
                    count(findings as u64, "finding"),
                    count(self.causes.len() as u64, "cause")
                )
            }
        };
        let about = if self.signatures_estimated { "an estimated " } else { "" };
        let (calls, callbacks) =
            (count(self.calls - self.callback_calls, "call"), count(self.callback_calls, "callback"));
        let unrun = self.unsupported + self.skipped;
        let unrun = if unrun > 0 { format!("; {} not run", count(unrun, "case")) } else { String::new() };
        format!(
            "{verdict} in {calls} and {callbacks} over {about}{}{unrun}",
            count(self.signatures, "distinct signature")
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = |lines: Vec<String>| lines.iter().map(|line| printable(line)).collect::<Vec<_>>().join("\n");
        let mut blocks = vec![printable(&self.heading())];
        let word =
            |cause: &Cause| if self.findings_of(cause).iter().any(|it| self.fails_for(it)) { "FAIL" } else { "KNOWN" };
        blocks.extend(self.causes.iter().map(|cause| self.describe(cause, word(cause))));
        blocks.extend(self.uncovered.iter().map(|finding| finding.under("UNCOVERED")));
        blocks.extend(self.disputed.iter().map(|it| format!("DISPUTED {}\n  {}", it.rule, it.details().join("\n  "))));
        blocks.push(lines(self.known.iter().map(ToString::to_string).collect()));
        blocks.extend(self.matrix.iter().map(|table| format!("against {}\n{}", table.against, columns(table.rows()))));
        blocks.push(self.rules_in_columns());
        blocks.push(lines(self.remarks().iter().map(|remark| format!("note  {remark}")).collect()));
        blocks.push(self.summary());
        blocks.retain(|block| !block.is_empty());
        f.write_str(&blocks.join("\n\n"))
    }
}
