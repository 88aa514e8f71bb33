//! The file of known failures.

use std::path::Path;

use callconv_cases::{Abilities, Feature, Features, Rules};
use serde::{Deserialize, Serialize};
use toml_edit::{ArrayOfTables, DocumentMut, Item, value};

use super::{Entry, FORMAT, malformed, parse, read_text, to_table, write_whole};
use crate::report::{Ending, Standing};
use crate::{Error, Report};

const INTRODUCTION: &str = "\
# Known failures, for `callconv run --expect`. `--bless` updates this file, and keeps your comments.
# A failure is known if it fails an entry's `check` and meets all of its `when`.
# An entry counts only for as long as its `witness` fails.
";

/// A set of features, stored as words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct Words(Features);

impl TryFrom<String> for Words {
    type Error = String;

    fn try_from(words: String) -> Result<Self, String> {
        Feature::parse_all(&words).map(Self)
    }
}

impl From<Words> for String {
    fn from(words: Words) -> Self {
        Feature::spell(words.0)
    }
}

/// What an FFI supports in each of its jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Supports {
    calls: Words,
    callbacks: Words,
    lookup: Words,
}

impl From<&Abilities> for Supports {
    fn from(abilities: &Abilities) -> Self {
        Self { calls: Words(abilities.calls), callbacks: Words(abilities.callbacks), lookup: Words(abilities.lookup) }
    }
}

impl Supports {
    pub(crate) fn abilities(&self) -> Abilities {
        Abilities { calls: self.calls.0, callbacks: self.callbacks.0, lookup: self.lookup.0, ..Abilities::default() }
    }
}

/// The failures that a gate lets through, and what the FFI supported when they were blessed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expectations {
    format: Option<u32>,
    /// The rules that they are relative to.
    pub dialect: Option<Rules>,
    /// Losing any of this is a finding.
    pub supports: Supports,
    /// The known failures.
    pub known: Vec<Entry>,
}

impl Expectations {
    /// Reads a file. A key that is misspelt is an error that names its line.
    pub fn read(path: &Path) -> Result<Self, Error> {
        parse(path, &read_text(path)?)
    }

    /// Makes the file say what `report` found: adds its findings, drops what is gone, and keeps all else as it is.
    pub fn bless(path: &Path, report: &Report) -> Result<(), Error> {
        if report.ending > Ending::TimeUp {
            return Err(malformed(path, "not written, because the run ended early"));
        }
        let text = if path.exists() { read_text(path)? } else { format!("{INTRODUCTION}format = {FORMAT}\n") };
        let mut document: DocumentMut = text.parse().map_err(|error| malformed(path, error))?;
        let before: Self = parse(path, &text)?;
        if before.format.is_none() {
            document["format"] = value(i64::from(FORMAT));
        }
        if let (None, [rules]) = (before.dialect, &report.dialects[..]) {
            document["dialect"] = value(rules.to_string());
        }
        for (job, words) in to_table(&report.supports).iter().filter(|_| before.supports != report.supports) {
            let supports = document.entry("supports").or_insert_with(toml_edit::table);
            let decor = supports.get(job).and_then(Item::as_value).map(|old| old.decor().clone());
            supports[job] = words.clone();
            supports[job].as_value_mut().zip(decor).into_iter().for_each(|(new, decor)| *new.decor_mut() = decor);
        }
        let is_gone = |id: &str| report.known.iter().any(|known| known.id == id && known.standing == Standing::Gone);
        let slot = document.entry("known").or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
        let mut entries = std::mem::take(slot).into_array_of_tables().unwrap_or_default();
        entries.retain(|entry| !entry.get("id").and_then(Item::as_str).is_some_and(is_gone));
        // Another run may have blessed the same finding since this one read the file.
        let is_listed =
            |new: &Entry| before.known.iter().any(|old| old.id == new.id && old.when == new.when && !is_gone(&old.id));
        let found = report.findings.iter().filter_map(|finding| finding.entry());
        entries.extend(found.filter(|entry| !is_listed(entry)).map(|entry| to_table(&entry)));
        *slot = Item::ArrayOfTables(entries);
        // The document forgets its line ends, and changing them all would bury the change in a diff.
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let lines: String = document.to_string().lines().flat_map(|line| [line, line_end]).collect();
        write_whole(path, lines.as_bytes())
    }
}
