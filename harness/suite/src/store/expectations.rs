//! The file of known failures.

use std::path::Path;

use callconv_cases::{Abilities, Boundaries, Feature, Features, Rules};
use serde::{Deserialize, Serialize};

use super::{Entry, Pins, parse, read_text};
use crate::Error;

/// What an FFI supports in each of its jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Supports {
    #[serde(serialize_with = "Feature::serialize_words", deserialize_with = "Feature::deserialize_words")]
    calls: Features,
    #[serde(serialize_with = "Feature::serialize_words", deserialize_with = "Feature::deserialize_words")]
    callbacks: Features,
    #[serde(serialize_with = "Feature::serialize_words", deserialize_with = "Feature::deserialize_words")]
    lookup: Features,
    #[serde(skip_serializing_if = "Option::is_none")]
    most_arguments: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    most_callbacks: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    packings: Option<Boundaries>,
    #[serde(skip_serializing_if = "Option::is_none")]
    alignments: Option<Boundaries>,
}

impl From<&Abilities> for Supports {
    fn from(abilities: &Abilities) -> Self {
        let Abilities { calls, callbacks, lookup, most_arguments, most_callbacks, packings, alignments, .. } =
            *abilities;
        Self { calls, callbacks, lookup, most_arguments, most_callbacks, packings, alignments }
    }
}

impl Supports {
    pub(crate) fn abilities(&self) -> Abilities {
        let Self { calls, callbacks, lookup, most_arguments, most_callbacks, packings, alignments } = *self;
        Abilities {
            calls,
            callbacks,
            lookup,
            most_arguments,
            most_callbacks,
            packings,
            alignments,
            ..Abilities::default()
        }
    }
}

/// The failures that a gate lets through, and what the FFI supported when they were blessed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expectations {
    pub(crate) format: Option<u32>,
    /// The rules that they are relative to.
    pub dialect: Option<Rules>,
    /// Losing any of this is a finding.
    pub supports: Supports,
    /// The known failures.
    pub known: Vec<Entry>,
    /// What the catalogue's cases in their reach did.
    pub pinned: Pins,
}

impl Expectations {
    /// Reads a file. A key that is misspelt is an error that names its line.
    pub fn read(path: &Path) -> Result<Self, Error> {
        parse(path, &read_text(path)?)
    }

    /// Whether it has only conditions and witnesses, with nothing pinned and no record of what was declined.
    pub(crate) fn is_format_1(&self) -> bool {
        self.format.is_none_or(|format| format == 1)
    }
}
