//! An endless, numbered list of signatures. The compiler's side and the worker's side each derive it from this.

use callconv_abi::Signature;
use serde::{Deserialize, Serialize};

use crate::{Dice, Features, Rules};

/// Signatures for a compiler to build.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Corpus {
    /// Where the list comes from.
    pub seed: u64,
    /// What its signatures may use.
    pub features: Features,
    /// The rules that promise them all.
    pub rules: Rules,
}

impl Corpus {
    /// Signature number `index`.
    pub fn signature(&self, index: u64) -> Signature {
        // Inverted, so that the values drawn from the same seed are independent of it.
        Dice::new(!self.seed, index).signature(self.features, self.rules)
    }
}
