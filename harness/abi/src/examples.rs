//! The rules' examples, as signatures.

use crate::{Dialect, Rule, Signature, parse_in};

impl Rule {
    /// The signature of [`Self::example`].
    pub fn example_signature(self) -> Signature {
        let dialect = Dialect::ALL.into_iter().find(|dialect| dialect.has(self)).expect("every rule has a ruling");
        parse_in(dialect, self.example()).expect("a test parses every example").signature
    }
}
