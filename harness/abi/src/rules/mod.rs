//! The ABI's decisions, by name. [`table`] has a row for each, and [`answers`] the ways in which one can be made.

use std::fmt;
use std::str::FromStr;

use enumset::EnumSet;

use crate::{Dialect, Platform};

mod abi;
mod answers;
mod table;

pub use abi::Abi;
pub use answers::Answer;
pub use table::Rule;

/// A set of rules.
pub type RuleSet = EnumSet<Rule>;

/// A set of answers.
pub type Answers = EnumSet<Answer>;

/// What a rule decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    /// Where an argument goes.
    Argument,
    /// How the result comes back.
    Result,
    /// Who removes the arguments from the stack.
    Cleanup,
    /// What a call leaves as it was.
    State,
    /// What a function is exported as.
    Name,
    /// Where a type's fields lie.
    Layout,
}

/// Why a dialect's answer to a rule is believed, the strongest reason first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(rename_all = "lowercase"))]
pub enum Evidence {
    /// The dialect's own compiler was run.
    Measured,
    /// clang does it, and Microsoft's manual or a report about cl agrees.
    Documented,
    /// clang's code does it or needs it, and the sources about cl bear that out only in part.
    Inferred,
    /// clang alone does it, or a source about cl says otherwise.
    Disputed,
}

/// What one dialect says about one rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ruling {
    /// Its answer, where the rule's statement leaves room for several.
    pub answer: Option<Answer>,
    /// Why that is believed.
    pub evidence: Evidence,
    /// The compiler, page or report.
    pub source: &'static str,
}

/// One row of the table.
struct Row {
    name: &'static str,
    topic: Topic,
    statement: &'static str,
    example: &'static str,
    /// In the order of [`Dialect::ALL`]. A dialect that lacks what the rule is about has none.
    rulings: [Option<Ruling>; Dialect::ALL.len()],
}

impl Rule {
    /// Such as `result.one-float-struct`.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// What it decides.
    pub fn topic(self) -> Topic {
        self.row().topic
    }

    /// The rule, in one sentence.
    pub fn statement(self) -> &'static str {
        self.row().statement
    }

    /// A smallest function that depends on it, in C.
    pub fn example(self) -> &'static str {
        self.row().example
    }

    /// What the dialect says, if it has what the rule is about.
    pub fn ruling(self, dialect: Dialect) -> Option<Ruling> {
        self.row().rulings[dialect as usize]
    }

    /// Whether an implementation of the dialect may rightly answer it in another way.
    pub fn is_disputed(self, dialect: Dialect) -> bool {
        self.ruling(dialect).is_some_and(|ruling| ruling.evidence == Evidence::Disputed)
    }

    /// What happens in the dialect, as a sentence.
    pub fn requirement(self, dialect: Dialect) -> &'static str {
        self.ruling(dialect).and_then(|ruling| ruling.answer).map_or(self.statement(), Answer::statement)
    }

    /// Every way of answering it that has a name, right or wrong.
    pub fn answers(self) -> Answers {
        Answers::all().iter().filter(|answer| answer.rule() == self).collect()
    }
}

impl Answer {
    /// The first of the platform's C dialects that gives this answer. With none, it is a mistake there.
    pub fn dialect_on(self, platform: Platform) -> Option<Dialect> {
        Dialect::of_c_on(platform).find(|dialect| dialect.follows(self))
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Measured => "measured",
            Self::Documented => "documented",
            Self::Inferred => "inferred",
            Self::Disputed => "disputed",
        })
    }
}

/// Both are written and stored by name.
macro_rules! by_name {
    ($type:ident, $noun:literal) => {
        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl FromStr for $type {
            type Err = String;

            fn from_str(name: &str) -> Result<Self, String> {
                let found = EnumSet::<Self>::all().iter().find(|it| it.name() == name);
                found.ok_or_else(|| format!("there is no {} called `{name:.60}`", $noun))
            }
        }

        #[cfg(feature = "serde")]
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.name())
            }
        }

        #[cfg(feature = "serde")]
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

by_name!(Rule, "rule");
by_name!(Answer, "answer");
