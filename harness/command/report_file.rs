//! A file that a report is to be written to.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use callconv_suite::report::printable;
use callconv_suite::store::write_whole;

use crate::Outcome;

/// A file to write a report to, in the form that its extension names.
#[derive(Clone, Debug)]
pub struct ReportFile {
    pub path: PathBuf,
    pub form: Form,
}

#[derive(Clone, Copy, Debug)]
pub enum Form {
    Json,
    Junit,
    Html,
    Text,
}

impl FromStr for ReportFile {
    type Err = String;

    fn from_str(path: &str) -> Result<Self, String> {
        let form = match Path::new(path).extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("json") => Form::Json,
            Some("xml") => Form::Junit,
            Some("html" | "htm") => Form::Html,
            Some("txt") => Form::Text,
            _ => return Err("its name must end in .json, .xml, .html or .txt".into()),
        };
        Ok(Self { path: path.into(), form })
    }
}

impl ReportFile {
    pub fn is_among(&self, paths: &[PathBuf]) -> bool {
        is_among(&self.path, paths)
    }

    pub fn write(&self, text: Outcome<String>) -> Outcome<()> {
        let text = if matches!(self.form, Form::Json) { text? } else { printable_lines(&text?) };
        Ok(write_whole(&self.path, (text + "\n").as_bytes())?)
    }
}

/// Names and messages come from the FFI, and may hold characters that neither XML nor HTML allows.
pub fn printable_lines(text: &str) -> String {
    text.split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

/// Whether one of `paths` leads to the same file.
pub fn is_among(path: &Path, paths: &[PathBuf]) -> bool {
    paths.iter().any(|other| other.canonicalize().ok() == path.canonicalize().ok())
}
