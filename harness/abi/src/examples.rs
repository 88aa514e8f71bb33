//! The rules' examples, as signatures.

use crate::{Rule, Signature, parse};

impl Rule {
    /// The signature of [`Self::example`].
    pub fn example_signature(self) -> Signature {
        parse(self.example()).expect("a test parses every example").signature
    }
}
