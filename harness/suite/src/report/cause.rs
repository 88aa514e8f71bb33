//! The faults behind the findings.

use callconv_abi::{Answer, Check, Dialect, Rule};
use serde::{Deserialize, Serialize};

use super::{Conformance, Finding, Report, count, printable};

/// One fault: a rule that is broken in one way, or something that no rule explains. Its findings are its symptoms.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cause {
    /// The rule.
    pub rule: Option<Rule>,
    /// The answer that the implementation gives to it, where an experiment has shown that.
    pub answer: Option<Answer>,
    /// The dialect in which that answer is right, if there is one.
    pub follows_dialect: Option<Dialect>,
    /// Whether it is a known answer to a disputed rule. That fails a run only against a compiler that the user named.
    pub is_disputed: bool,
    /// What the implementation does, as a sentence.
    pub observed: String,
    /// What it should do.
    pub expected: String,
    /// The smallest signature that shows it, in C.
    pub example: String,
    /// The ids of its findings, that of the example first.
    pub findings: Vec<String>,
    /// How many cases they account for.
    pub cases: u64,
}

/// A disputed rule that the implementation answers in another way than clang. It is no part of the verdict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Disputed {
    /// The rule.
    pub rule: Rule,
    /// The implementation's answer; none if it gives clang's in only some cases.
    pub answer: Option<Answer>,
    /// What the implementation does, as a sentence.
    pub observed: String,
    /// What clang does.
    pub expected: String,
    /// Why that is in doubt.
    pub dispute: String,
    /// The rule's example, in C.
    pub prototype: String,
}

impl Disputed {
    pub(crate) fn new(rule: Rule, answer: Option<Answer>, dialect: Dialect) -> Self {
        Self {
            rule,
            answer,
            observed: answer.map_or("Some cases go as clang has them, and others do not.", Answer::statement).into(),
            expected: rule.requirement(dialect).into(),
            dispute: rule.ruling(dialect).map_or("", |ruling| ruling.source).into(),
            prototype: rule.example_signature().prototype(),
        }
    }

    /// The lines below its name.
    pub fn details(&self) -> Vec<String> {
        vec![
            format!("found: {}", self.observed),
            format!("clang: {}", self.expected),
            self.prototype.clone(),
            format!("this is no failure, because {}; --cc clang-msvc makes it one.", self.dispute),
        ]
    }
}

fn as_sentence(text: &str) -> String {
    let mut letters = text.chars();
    let first: String = letters.next().into_iter().flat_map(char::to_uppercase).collect();
    format!("{first}{}.", letters.as_str().trim_end_matches('.'))
}

impl Cause {
    /// `findings` has the smallest first.
    fn new(findings: &[&Finding]) -> Self {
        let first = findings[0];
        let dialect = first.witness.as_ref().map(|witness| witness.0.dialect);
        let follows_dialect = first.answer.zip(dialect).and_then(|(answer, own)| answer.dialect_on(own.platform()));
        let observed = match (first.answer, follows_dialect.zip(dialect)) {
            (Some(answer), Some((other, own))) => {
                format!("{} That is the {other} rule; you declared {own}.", answer.statement())
            }
            (Some(answer), None) => answer.statement().to_owned(),
            (None, _) => as_sentence(&format!("{}: {}", first.title(), first.sentence())),
        };
        let requirement = first.rule.zip(dialect).map(|(rule, dialect)| rule.requirement(dialect).to_owned());
        Self {
            rule: first.rule,
            answer: first.answer,
            follows_dialect,
            is_disputed: first.answer.zip(dialect).is_some_and(|(answer, dialect)| answer.rule().is_disputed(dialect)),
            observed,
            expected: requirement.unwrap_or_else(|| as_sentence(&first.expected)),
            example: first.prototype.clone(),
            findings: findings.iter().map(|finding| finding.id.clone()).collect(),
            cases: findings.iter().map(|finding| finding.cases.max(1)).sum(),
        }
    }

    /// Whether it is a fault, a choice of dialect or a dispute.
    pub fn conformance(&self) -> Conformance {
        match self.follows_dialect {
            _ if self.is_disputed => Conformance::Disputed,
            Some(_) => Conformance::OtherDialect,
            None => Conformance::Broken,
        }
    }

    /// Such as "3 findings, 1,200 cases".
    pub fn extent(&self) -> String {
        format!("{}, {}", count(self.findings.len() as u64, "finding"), count(self.cases, "case"))
    }
}

impl Report {
    /// Groups the findings. The causes are in the order in which they were found.
    pub(crate) fn group_findings(&mut self) {
        let mut groups: Vec<Vec<&Finding>> = Vec::new();
        for finding in &self.findings {
            match groups.iter_mut().find(|group| !finding.cause.is_empty() && group[0].cause == finding.cause) {
                Some(group) => group.push(finding),
                None => groups.push(vec![finding]),
            }
        }
        // A crash says least about what went wrong.
        let size =
            |finding: &&Finding| (finding.check == Check::Crash, finding.witness.as_ref().map(|it| it.0.complexity()));
        groups.iter_mut().for_each(|group| group.sort_by_key(size));
        self.causes = groups.iter().map(|group| Cause::new(group)).collect();
    }

    /// A cause's findings, the smallest first.
    pub fn findings_of(&self, cause: &Cause) -> Vec<&Finding> {
        cause.findings.iter().filter_map(|id| self.findings.iter().find(|finding| finding.id == *id)).collect()
    }

    /// A cause for the terminal, after a word such as `FAIL`.
    pub fn describe(&self, cause: &Cause, word: &str) -> String {
        let findings = self.findings_of(cause);
        let Some((example, others)) = findings.split_first() else { return String::new() };
        let mut lines = Vec::new();
        match cause.rule {
            Some(rule) => {
                lines.push(format!("{:64} {}", format!("{word:5} {rule}"), cause.extent()));
                lines.extend(cause.answer.map(|_| format!("  found: {}", printable(&cause.observed))));
                lines.push(format!("  right: {}", cause.expected));
                lines.push(format!("  {:62} {}", example.title(), example.confirmation()).trim_end().to_owned());
                lines.extend(example.details().iter().map(|line| format!("    {}", printable(line))));
            }
            None => lines.push(example.under(word)),
        }
        lines.extend(others.iter().map(|it| format!("  also {}  {}: {}", it.id, it.title(), printable(&it.prototype))));
        lines.join("\n")
    }
}
