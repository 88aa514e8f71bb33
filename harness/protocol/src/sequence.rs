//! Numbers the cases of a run. The suite and the worker each derive a case from its number, so none is sent.

use std::hash::BuildHasher;

use callconv_abi::{Dialect, Signature};
use callconv_cases::{Case, Catalogue, Corpus, Dice, Direction, Scenario, Scope};
use serde::{Deserialize, Serialize};

/// A numbered sequence of cases.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sequence {
    /// What may be tried.
    pub scope: Scope,
    /// The run's seed.
    pub seed: u64,
    /// Where its signatures come from.
    pub source: Source,
}

/// Where a sequence's signatures come from.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Source {
    /// Each case has a new one.
    Drawn,
    /// From a corpus that a compiler builds.
    Compiled(CompiledSequence),
    /// From the catalogue, whatever the seed.
    Catalogue(Catalogue),
}

/// Runs each signature of a corpus several times, alternating between the directions.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CompiledSequence {
    /// The signatures.
    pub corpus: Corpus,
    /// The dialect of the compiler.
    pub dialect: Dialect,
    /// After this many signatures it starts again, with other values.
    pub length: u64,
    /// How many consecutive cases share a signature.
    pub cases_each: u64,
    /// Whether every other case is a callback.
    pub both_ways: bool,
}

impl Sequence {
    /// Case number `index`.
    pub fn case(&self, index: u64) -> Case {
        self.case_reusing(index, &mut None)
    }

    /// The same, where `last` remembers a compiled signature from one call to the next.
    pub fn case_reusing(&self, index: u64, last: &mut Option<(u64, Signature)>) -> Case {
        let compiled = match &self.source {
            Source::Drawn => return self.scope.draw_case(self.seed, index),
            Source::Catalogue(catalogue) => return catalogue.case(index),
            Source::Compiled(compiled) => compiled,
        };
        let number = self.signature_number(index);
        last.take_if(|(known, _)| *known != number);
        let (_, signature) = last.get_or_insert_with(|| (number, compiled.corpus.signature(number)));
        let direction = if compiled.both_ways && index % 2 == 1 { Direction::Callback } else { Direction::Call };
        Dice::new(self.seed, index).case(compiled.dialect, direction, Scenario::Plain, signature.clone())
    }

    /// The number under which the signature of case `index` is compiled.
    pub fn signature_number(&self, index: u64) -> u64 {
        match &self.source {
            Source::Drawn => index,
            Source::Compiled(compiled) => index / compiled.cases_each % compiled.length,
            Source::Catalogue(_) => Catalogue::item_of(index),
        }
    }
}

/// What tells signatures apart when they are counted. Each dialect's count separately.
pub fn signature_hash(case: &Case) -> u64 {
    rapidhash::quality::SeedableState::fixed().hash_one((case.dialect, &case.signature))
}
