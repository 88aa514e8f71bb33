//! The files that users keep: known failures and saved findings. Both are TOML, and hold signatures and values,
//! never seeds. Every later release must read what an earlier one wrote.

use std::io::Read;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toml_edit::{Item, Table};

use crate::Error;

mod before;
mod expectations;
mod pins;
mod saved;

pub(crate) use before::Before;
pub use callconv_findings::{Entry, StoredCase};
pub use callconv_host::write_whole;
pub use expectations::{Expectations, Supports};
pub use pins::Pins;
pub use saved::{Origin, Saved};

/// The version of both formats. Each earlier one is read too.
pub(crate) const FORMAT: u32 = 2;
/// Sixty entries take about 40 KiB.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// A text file of at most 16 MiB. It may be a pipe or a device, whose size is known only by reading it.
pub fn read_text(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(Error::io("read", path))? as u64 > MAX_FILE_BYTES {
        return Err(malformed(path, format!("it is too large; the limit is {} MiB", MAX_FILE_BYTES >> 20)));
    }
    String::from_utf8(bytes).map_err(|error| malformed(path, format!("it is not UTF-8: {error}")))
}

/// A parser's message quotes the file, whose lines may be of any length.
pub(crate) fn malformed(path: &Path, problem: impl ToString) -> Error {
    let lines: Vec<String> = problem.to_string().trim_end().lines().take(20).map(|it| format!("{it:.400}")).collect();
    Error::Stored { path: path.to_owned(), problem: lines.join("\n") }
}

/// Reads the version first, so that a newer file is not refused for a key that is only new.
pub(crate) fn parse<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, Error> {
    #[derive(Deserialize)]
    struct Versioned {
        format: Option<u32>,
    }
    let Versioned { format } = toml_edit::de::from_str(text).map_err(|error| malformed(path, error))?;
    match format {
        None | Some(1..=FORMAT) => toml_edit::de::from_str(text).map_err(|error| malformed(path, error)),
        Some(other) => Err(malformed(
            path,
            format!("it has format {other}, and this callconv reads 1 to {FORMAT}; upgrade callconv"),
        )),
    }
}

/// A value as a table whose inner tables have headers of their own, which is easier to read and to comment on.
pub(crate) fn to_table(value: &impl Serialize) -> Table {
    fn expand(table: &mut Table) {
        for (mut key, item) in table.iter_mut().filter(|(_, item)| item.is_inline_table()) {
            let mut inner = std::mem::take(item).into_table().unwrap_or_default();
            expand(&mut inner);
            key.fmt();
            *item = Item::Table(inner);
        }
    }
    let mut table = toml_edit::ser::to_document(value).expect("stored types are plain tables").into_table();
    expand(&mut table);
    table
}
