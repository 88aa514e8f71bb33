//! What a worker notes about each case that it explores.

use callconv_abi::{Convention, RuleSet};
use callconv_cases::{Case, Direction};
use callconv_findings::Symptom;

use crate::signature_hash;

/// How an explored case went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It has started, and has not ended.
    Running,
    /// It has ended. It passed if it has no symptoms.
    Judged,
    /// The FFI would not take it, for the reason with this index.
    Declined(u8),
    /// The suite could not offer it, for the reason with this index.
    NotRun(u8),
    /// It meets a condition that was to be avoided.
    Avoided,
}

/// One explored case.
#[derive(Clone, Debug)]
pub struct Record {
    /// A hash of its signature and dialect.
    pub signature: u64,
    /// Its convention.
    pub convention: Convention,
    /// Its direction.
    pub direction: Direction,
    /// The rules that it puts to the test.
    pub rules: RuleSet,
    /// How many calls were really made.
    pub calls: u16,
    /// How it went.
    pub outcome: Outcome,
    /// What went wrong, in order.
    pub symptoms: Vec<Symptom>,
}

impl Record {
    /// The record of a case that has just started.
    pub fn of(case: &Case) -> Self {
        let (signature, convention, direction) = (signature_hash(case), case.signature.convention, case.direction);
        Self {
            signature,
            convention,
            direction,
            rules: case.rules(),
            calls: 0,
            outcome: Outcome::Running,
            symptoms: Vec::new(),
        }
    }
}
