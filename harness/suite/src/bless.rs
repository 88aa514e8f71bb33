//! Turns what a run found into a file of known failures, and keeps the comments that people have put there.

use std::path::Path;

use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, value};

use crate::report::{Ending, Standing};
use crate::store::{Entry, Expectations, FORMAT, malformed, parse, read_text, to_table, write_whole};
use crate::{Error, Report};

const INTRODUCTION: &str = "\
# Known failures, for `callconv run --expect`. `--bless` updates this file, and keeps your comments.
# An entry excuses its `check` in the cases that meet its `when`, for as long as it still shows.
# `pinned` holds what a fixed list of those cases did. None of them may get worse.
";

impl Expectations {
    /// What blessing this report would write to a new file.
    pub(crate) fn of(report: &Report) -> Self {
        let known = report.findings.iter().filter_map(|finding| finding.entry()).collect();
        let dialect = if let [rules] = report.dialects[..] { Some(rules) } else { None };
        Self { format: Some(FORMAT), dialect, supports: report.supports, known, pinned: report.pins.clone() }
    }

    /// Makes the file say what `report` found, which must come from a run with [`Options::bless`](crate::Options).
    /// It adds the findings, drops what is gone, pins afresh, and keeps all else as it is.
    pub fn bless(path: &Path, report: &Report) -> Result<(), Error> {
        if report.ending > Ending::TimeUp || !report.undecided.is_empty() {
            return Err(malformed(path, "not written, because the run gave no whole verdict"));
        }
        let text = if path.exists() { read_text(path)? } else { format!("{INTRODUCTION}format = {FORMAT}\n") };
        let mut document: DocumentMut = text.parse().map_err(|error| malformed(path, error))?;
        let (before, after): (Self, _) = (parse(path, &text)?, Self::of(report));
        set(&mut document, "format", &value(i64::from(FORMAT)));
        if let (None, Some(rules)) = (before.dialect, after.dialect) {
            document["dialect"] = value(rules.to_string());
        }
        if before.supports != after.supports {
            replace_table(&mut document, "supports", &to_table(&after.supports));
        }
        let is_dropped = |id: &str| {
            let standings = || report.known.iter().filter(|known| known.id == id).map(|known| known.standing);
            standings().next().is_some() && standings().all(|it| matches!(it, Standing::Gone | Standing::Refused))
        };
        let slot = document.entry("known").or_insert(Item::ArrayOfTables(ArrayOfTables::new()));
        let mut entries = std::mem::take(slot).into_array_of_tables().unwrap_or_default();
        entries.retain(|entry| !entry.get("id").and_then(Item::as_str).is_some_and(is_dropped));
        // Another run may have blessed the same finding since this one read the file.
        let is_listed = |new: &Entry| {
            before.known.iter().any(|old| old.id == new.id && old.when == new.when && !is_dropped(&old.id))
        };
        entries.extend(after.known.iter().filter(|entry| !is_listed(entry)).map(to_table));
        *slot = Item::ArrayOfTables(entries);
        if before.pinned != after.pinned {
            replace_table(&mut document, "pinned", &to_table(&after.pinned));
        }
        // The document forgets its line ends, and changing them all would bury the change in a diff.
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let lines: String = document.to_string().lines().flat_map(|line| [line, line_end]).collect();
        Ok(write_whole(path, lines.as_bytes())?)
    }
}

/// Sets a key, and keeps the comments around it.
fn set(table: &mut Table, key: &str, new: &Item) {
    let decor = table.get(key).and_then(Item::as_value).map(|old| old.decor().clone());
    table[key] = new.clone();
    table[key].as_value_mut().zip(decor).into_iter().for_each(|(new, decor)| *new.decor_mut() = decor);
}

/// Gives a table the keys of `new`, and keeps the comments around those that it had.
fn replace_table(document: &mut DocumentMut, name: &str, new: &Table) {
    let slot = document.entry(name).or_insert_with(toml_edit::table);
    let mut table = std::mem::take(slot).into_table().unwrap_or_default();
    table.retain(|key, _| new.contains_key(key));
    new.iter().for_each(|(key, item)| set(&mut table, key, item));
    *slot = Item::Table(table);
}
