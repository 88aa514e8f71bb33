//! The answers that a dialect gives, as one set.

use std::sync::LazyLock;

use super::{Answer, Answers, Rule, RuleSet};
use crate::Dialect;

impl Dialect {
    /// Its answers to the rules.
    #[inline]
    pub fn abi(self) -> Abi {
        static ABIS: LazyLock<[Abi; Dialect::ALL.len()]> = LazyLock::new(|| {
            Dialect::ALL.map(|dialect| {
                let answers = RuleSet::all().iter().filter_map(|rule| rule.ruling(dialect)?.answer).collect();
                Abi { dialect, answers }
            })
        });
        ABIS[self as usize]
    }

    /// Whether it gives this answer.
    #[inline]
    pub fn follows(self, answer: Answer) -> bool {
        self.abi().follows(answer)
    }

    /// Whether it has what the rule is about.
    #[inline]
    pub fn has(self, rule: Rule) -> bool {
        rule.ruling(self).is_some()
    }
}

/// A dialect's answers to the rules, some of which may have been replaced. Types keep the dialect's own layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abi {
    /// The dialect that it started from.
    pub dialect: Dialect,
    answers: Answers,
}

impl Abi {
    /// Whether it gives this answer.
    #[inline]
    pub fn follows(self, answer: Answer) -> bool {
        self.answers.contains(answer)
    }

    /// With these answers in place of its own to the same rules.
    #[must_use]
    #[inline]
    pub fn with(self, others: Answers) -> Self {
        if others.is_empty() {
            return self;
        }
        let replaced: RuleSet = others.iter().map(Answer::rule).collect();
        let kept: Answers = self.answers.iter().filter(|own| !replaced.contains(own.rule())).collect();
        Self { answers: kept | others, ..self }
    }
}

impl From<Dialect> for Abi {
    fn from(dialect: Dialect) -> Self {
        dialect.abi()
    }
}
