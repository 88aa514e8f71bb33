//! One fault, as reports show it.

use std::fmt;
use std::hash::Hasher;

use callconv_abi::{Answer, Check, Convention, Fault, Return, Rule};
use callconv_cases::{Case, Condition, Direction, Scenario};
use serde::{Deserialize, Serialize};

use crate::{Entry, Failure, Row, StoredCase, count, printable};

/// One symptom of a fault: a witness, the check that it fails, and the condition under which that shows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// The same for the same witness and check, on any machine and in any release.
    pub id: String,
    /// The check that failed.
    pub check: Check,
    /// The other checks that the witness fails, which no earlier fault explains.
    #[serde(default)]
    pub also: Vec<Check>,
    /// The rule that is broken.
    #[serde(default)]
    pub rule: Option<Rule>,
    /// The answer that the implementation gives to it, where an experiment has shown that.
    #[serde(default)]
    pub answer: Option<Answer>,
    /// The same for the findings of one cause. It may change from one release to the next.
    #[serde(default)]
    pub cause: String,
    /// How far the work on it has got.
    #[serde(skip)]
    pub stage: Stage,
    /// Which end the implementation played.
    pub direction: Direction,
    /// The witness's convention.
    pub convention: Option<Convention>,
    /// The witness's signature, in C.
    pub prototype: String,
    /// Where the model puts its values.
    pub placement: String,
    /// What should have happened.
    pub expected: String,
    /// What did.
    pub observed: String,
    /// The compiler against whose code it fails too.
    pub confirmed_by: Option<String>,
    /// What else could be seen.
    pub hints: Vec<String>,
    /// [`Self::when`] in words.
    pub condition: String,
    /// How many cases it accounts for, skipped ones included.
    pub cases: u64,
    /// Registers and stack, expected beside observed.
    pub picture: Vec<Row>,
    /// The shapes in which it shows; none if it cannot be repeated.
    pub when: Option<Condition>,
    /// The case itself.
    pub witness: Option<StoredCase>,
    /// For [`Check::Damage`], the later case that fails.
    pub then: Option<StoredCase>,
    /// Whether it shows only against compiled code.
    #[serde(default)]
    pub needs_compiler: bool,
    /// For [`Check::Leak`], how much each job leaks.
    #[serde(default)]
    pub leaked_bytes: Option<u64>,
    /// For a call into a user's library, the declaration that would explain what was observed.
    #[serde(default)]
    pub likely_declaration: Option<String>,
}

/// How far the work on a finding has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    /// Nothing is left to do.
    #[default]
    Complete,
    /// The run was stopped before it was shrunk.
    Unshrunk,
    /// It has been seen only against the probe.
    AwaitsCompiler,
    /// It is only another answer to a disputed rule, and does not get into a report.
    Disputed,
}

/// FNV-1a, whose definition is fixed, folded to 32 bits. Users store ids, so the recipe must never change.
pub fn id_of(parts: &[&str]) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(parts.join("\n").as_bytes());
    format!("{:08x}", (hasher.finish() >> 32) as u32 ^ hasher.finish() as u32)
}

fn placement_of(case: &Case) -> String {
    let placement = case.signature.place(case.dialect);
    let named = placement
        .arguments
        .iter()
        .enumerate()
        .map(|(index, at)| format!("{} {at}", case.signature.argument_name(index)));
    let result = (placement.result != Return::Void).then(|| format!("result {}", placement.result));
    named.chain(result).collect::<Vec<_>>().join(", ")
}

impl Finding {
    /// A finding whose witness fails so in the cases that meet `when`.
    pub fn new(witness: &Case, Failure { fault, hints, picture, .. }: Failure, when: Condition) -> Self {
        Self {
            hints,
            picture,
            condition: when.to_string(),
            when: Some(when),
            cases: 0,
            ..Self::unrepeatable(witness, fault)
        }
    }

    /// Notes that no compiler has confirmed it, and why.
    pub fn leave_unconfirmed(&mut self, reason: &str) {
        self.hints.push(format!("unconfirmed: {reason}"));
        self.stage = Stage::Complete;
    }

    /// A finding for a case that did not fail again.
    pub fn unrepeatable(witness: &Case, fault: Fault) -> Self {
        let (prototype, scenario) = (witness.signature.prototype(), witness.scenario.to_string());
        Self {
            id: id_of(&[
                fault.check.name(),
                &witness.direction.to_string(),
                witness.dialect.name(),
                &scenario,
                &prototype,
            ]),
            convention: Some(witness.signature.convention),
            prototype,
            placement: placement_of(witness),
            witness: Some(StoredCase(witness.clone())),
            ..Self::without_witness(witness.direction, fault)
        }
    }

    /// A finding that is about no one case.
    pub fn without_witness(direction: Direction, Fault { check, expected, observed, .. }: Fault) -> Self {
        Self {
            id: id_of(&[check.name(), &expected]),
            check,
            also: Vec::new(),
            rule: None,
            answer: None,
            cause: String::new(),
            stage: Stage::Complete,
            needs_compiler: false,
            leaked_bytes: None,
            likely_declaration: None,
            direction,
            convention: None,
            prototype: String::new(),
            placement: String::new(),
            expected,
            observed,
            confirmed_by: None,
            hints: Vec::new(),
            condition: String::new(),
            cases: 1,
            picture: Vec::new(),
            when: None,
            witness: None,
            then: None,
        }
    }

    /// Every check that it accounts for.
    pub fn checks(&self) -> impl Iterator<Item = Check> {
        [self.check].into_iter().chain(self.also.iter().copied())
    }

    /// What is stored for it, if it can be repeated.
    pub fn entry(&self) -> Option<Entry> {
        let (when, witness) = (self.when.clone()?, self.witness.clone()?);
        Some(Entry {
            id: self.id.clone(),
            check: self.check,
            also: self.also.clone(),
            needs_compiler: Some(self.needs_compiler),
            leaked_bytes: self.leaked_bytes,
            note: self.sentence(),
            when,
            witness,
            then: self.then.clone(),
        })
    }

    /// Such as "stack imbalance in a fastcall callback".
    pub fn title(&self) -> String {
        let what = match self.check {
            Check::Argument => "wrong argument",
            Check::Result => "wrong result",
            Check::Stack => "stack imbalance",
            Check::Register => "register not kept",
            Check::X87 => "x87 state not kept",
            Check::LastError => "last error lost",
            Check::Lookup => "export not found",
            Check::Crash => "crash",
            Check::Hang => "hang",
            Check::Error => "unexpected error",
            Check::Damage => "later calls broken",
            Check::Capability if self.witness.is_some() => "refusal",
            Check::Capability => "capability lost",
            Check::Memory => "memory next to a value used",
            Check::Alignment => "misalignment",
            Check::Leak => "memory leak",
            Check::Compile => "compiler failure",
        };
        let scenario = self.witness.as_ref().map(|witness| witness.0.scenario).unwrap_or_default();
        match (self.convention, scenario) {
            (None, _) => what.to_owned(),
            (Some(convention), Scenario::Lookup) => format!("{what} for a {convention} function"),
            (Some(convention), Scenario::Plain) => format!("{what} in a {convention} {}", self.direction),
            (Some(convention), _) => format!("{what} in a {convention} {} ({scenario})", self.direction),
        }
    }

    /// What should have happened, and what did.
    pub fn sentence(&self) -> String {
        Fault::new(self.check, &self.expected, &self.observed).to_string()
    }

    /// Such as "confirmed by gcc 12".
    pub fn confirmation(&self) -> String {
        match (&self.confirmed_by, &self.witness) {
            (Some(compiler), _) => format!("confirmed by {compiler}"),
            (None, Some(_)) if !matches!(self.check, Check::Capability | Check::Leak) => "unconfirmed".into(),
            (None, _) => String::new(),
        }
    }

    /// The lines below its title.
    pub fn details(&self) -> Vec<String> {
        let mut lines = vec![self.prototype.clone(), self.placement.clone(), format!("{}.", self.sentence())];
        lines.extend(self.hints.iter().map(|hint| format!("{hint}.")));
        if self.when.is_some() {
            lines.push(format!("seen in {}, each {}", count(self.cases.max(1), "case"), self.condition));
            lines.push(format!("replay: callconv replay {}", self.id));
        }
        lines.retain(|line| !line.is_empty());
        lines
    }

    /// All of it, after a word such as `FAIL`.
    pub fn under(&self, word: &str) -> String {
        let heading = format!("{:64} {}", format!("{word:5} {}", self.title()), self.confirmation());
        let details = self.details().into_iter().map(|line| format!("\n  {}", printable(&line)));
        [heading.trim_end().to_owned()].into_iter().chain(details).collect()
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.under("FAIL"))
    }
}
