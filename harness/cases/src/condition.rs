//! Readable conditions on a case's shape. One says where a fault shows, and so which failures belong to it.

use std::fmt;
use std::str::FromStr;

use callconv_abi::{Convention, Dialect, Type};
use enumset::EnumSet;
use serde::{Deserialize, Serialize};

use crate::{Case, Class, Direction, Scenario, Trait};

/// A set of types, written like `int64 | double`, `any`, `struct with union` or `... float`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern {
    /// The type is in one of these.
    pub classes: EnumSet<Class>,
    /// It has all of these.
    pub traits: EnumSet<Trait>,
    /// It is passed through `...`.
    pub variadic: bool,
}

impl Default for Pattern {
    /// Matches anything.
    fn default() -> Self {
        Self { classes: EnumSet::all(), traits: EnumSet::empty(), variadic: false }
    }
}

impl Pattern {
    fn matches(&self, ty: Option<&Type>, dialect: Dialect) -> bool {
        self.classes.contains(Class::of(ty, dialect))
            && (self.traits.is_empty() || ty.is_some_and(|ty| Trait::of(ty, dialect).is_superset(self.traits)))
    }

    fn is_any(&self) -> bool {
        *self == Self::default()
    }

    /// The names that stand for several classes, the widest first.
    fn groups() -> [(&'static str, EnumSet<Class>); 3] {
        [("any", EnumSet::all()), ("struct", Class::records()), ("small-int", Class::Int.family())]
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut left, mut groups) = (self.classes, Vec::new());
        for (name, classes) in Self::groups() {
            if left.is_superset(classes) {
                left -= classes;
                groups.push(name.to_owned());
            }
        }
        groups.extend(left.iter().map(|class| class.to_string()));
        write!(f, "{}{}", if self.variadic { "... " } else { "" }, groups.join(" | "))?;
        let traits: Vec<String> = self.traits.iter().map(|name| name.to_string()).collect();
        if traits.is_empty() { Ok(()) } else { write!(f, " with {}", traits.join(", ")) }
    }
}

impl FromStr for Pattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let after_dots = text.trim().strip_prefix("...");
        let text = after_dots.unwrap_or(text);
        let (classes, traits) = text.split_once(" with ").unwrap_or((text, ""));
        let class = |word: &str| match Self::groups().into_iter().find(|(name, _)| *name == word) {
            Some((_, classes)) => Ok(classes),
            None => word.parse::<Class>().map(EnumSet::only).map_err(|_| format!("`{word}` is not a class of types")),
        };
        let known_trait = |word: &str| word.parse::<Trait>().map_err(|_| format!("`{word}` is not a trait of structs"));
        Ok(Self {
            classes: classes.split('|').map(str::trim).map(class).collect::<Result<_, _>>()?,
            traits: traits.split(',').map(str::trim).filter(|word| !word.is_empty()).map(known_trait).collect::<Result<_, _>>()?,
            variadic: after_dots.is_some(),
        })
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.to_string()
    }
}

/// All of its parts must hold. A part at its default always holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Condition {
    /// The case goes this way.
    pub direction: Direction,
    /// Its convention is one of these.
    pub conventions: Vec<Convention>,
    /// It has this scenario.
    #[serde(default, skip_serializing_if = "Scenario::is_plain")]
    pub scenario: Scenario,
    /// It is a method.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub method: bool,
    /// It is variadic.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub variadic: bool,
    /// It has no arguments but `this`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_arguments: bool,
    /// It has such arguments in this order, with any others before, between and after them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<Pattern>,
    /// It has such a result.
    #[serde(default, skip_serializing_if = "Pattern::is_any")]
    pub result: Pattern,
}

impl Condition {
    /// The narrowest condition that `case` meets.
    pub fn around(case: &Case) -> Self {
        let signature = &case.signature;
        let exactly = |ty: Option<&Type>, variadic| Pattern { classes: Class::of(ty, case.dialect).into(), traits: EnumSet::empty(), variadic };
        let arguments = signature.arguments.iter().enumerate().skip(case.has_this().into());
        Self {
            direction: case.direction,
            conventions: vec![signature.convention],
            scenario: case.scenario,
            method: signature.method,
            variadic: signature.fixed.is_some(),
            no_arguments: false,
            arguments: arguments.map(|(index, ty)| exactly(Some(ty), signature.is_variadic_argument(index))).collect(),
            result: exactly(signature.result.as_ref(), false),
        }
    }

    /// Whether `case` meets it.
    pub fn matches(&self, case: &Case) -> bool {
        let signature = &case.signature;
        let mut arguments = signature.arguments.iter().enumerate();
        self.direction == case.direction
            && self.conventions.contains(&signature.convention)
            // Every other scenario holds a plain call; a lookup holds none.
            && (self.scenario == case.scenario || self.scenario.is_plain() && case.scenario != Scenario::Lookup)
            && (signature.method || !self.method)
            && (signature.fixed.is_some() || !self.variadic)
            && (signature.arguments.len() == usize::from(case.has_this()) || !self.no_arguments)
            && self.result.matches(signature.result.as_ref(), case.dialect)
            && {
                // `this` is the same in every thiscall, so it counts as an argument only in other conventions.
                if signature.convention == Convention::Thiscall && self.conventions.len() == 1 || self.method {
                    arguments.next();
                }
                self.arguments.iter().all(|pattern| {
                    arguments.any(|(index, ty)| {
                        (signature.is_variadic_argument(index) || !pattern.variadic) && pattern.matches(Some(ty), case.dialect)
                    })
                })
            }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let conventions: Vec<&str> = self.conventions.iter().map(|convention| convention.name()).collect();
        let variadic = if self.variadic { "variadic " } else { "" };
        let method = if self.method { " method" } else { "" };
        write!(f, "{variadic}{}{method} {}", conventions.join("/"), self.direction)?;
        if !self.scenario.is_plain() {
            write!(f, " ({})", self.scenario)?;
        }
        let arguments: Vec<String> = self.arguments.iter().map(|pattern| format!("({pattern})")).collect();
        if self.no_arguments {
            f.write_str(" with no arguments")?;
        } else if !arguments.is_empty() {
            write!(f, " with {}", arguments.join(" then "))?;
        }
        if self.result.is_any() { Ok(()) } else { write!(f, " returning ({})", self.result) }
    }
}
