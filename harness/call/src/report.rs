//! What a call did, for JSON and for the terminal.

use std::fmt;

use callconv_findings::Finding;
use serde::{Deserialize, Serialize};

use crate::Value;

/// Memory that an argument pointed to, and that the callee changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangedBuffer {
    /// The argument's position, from 1.
    pub argument: usize,
    /// Its name, and the way from it to the pointer if that is a member.
    pub name: String,
    /// What the memory holds now. A string ends at its first zero.
    pub value: Value,
    /// All of its bytes, in hexadecimal.
    pub bytes: String,
}

/// What a call by prototype did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CallReport {
    /// The name under which the function was found.
    pub export: String,
    /// The result; none for `void` or after a crash. A pointer is its address.
    pub result: Value,
    /// Whether the result is a pointer.
    pub result_is_pointer: bool,
    /// What the result points to, if that has a known type and can be read.
    pub points_to: Value,
    /// The HRESULT of a safecall function. If that is a failure, there is no result.
    pub hresult: Option<u32>,
    /// The bytes that the callee popped; none after a crash.
    pub popped: Option<i32>,
    /// `GetLastError()` or `errno` after the call, which starts with 0; none after a crash.
    pub last_error: Option<u32>,
    /// The buffers that changed.
    pub buffers: Vec<ChangedBuffer>,
    /// What went wrong.
    pub findings: Vec<Finding>,
}

/// What a Magic form did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MagicReport {
    /// The value that it yields.
    pub result: Value,
    /// The arguments as Magic holds them afterwards, without the target and the type string.
    pub arguments: Vec<Value>,
    /// What else to know, in sentences.
    pub notes: Vec<String>,
    /// What went wrong.
    pub findings: Vec<Finding>,
}

/// The outcome of driving every Magic form against the mock DLLs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exercise {
    /// How many calls were made, those for shrinking included.
    pub calls: u64,
    /// A shrunk failure for each form that failed.
    pub findings: Vec<Finding>,
}

fn write_report(f: &mut fmt::Formatter<'_>, rows: &[(String, String)], findings: &[Finding]) -> fmt::Result {
    let width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    let lines: Vec<String> = rows.iter().map(|(label, text)| format!("{label:width$}  {text}")).collect();
    f.write_str(&lines.join("\n"))?;
    for Finding { check, convention, prototype, expected, observed, likely_declaration, .. } in findings {
        let convention = convention.map(|convention| format!("{convention} ")).unwrap_or_default();
        write!(f, "\n\nFAIL  {check} check in a {convention}call\n  {prototype}")?;
        write!(f, "\n  expected: {expected}\n  observed: {observed}")?;
        likely_declaration.iter().try_for_each(|likely| write!(f, "\n  likely:   {likely}"))?;
    }
    Ok(())
}

impl fmt::Display for CallReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let result = match (&self.result, &self.points_to) {
            (Value::Integer(address), Value::None) if self.result_is_pointer => format!("{address:#010x}"),
            (Value::Integer(address), target) if self.result_is_pointer => format!("{address:#010x} -> {target}"),
            (result, _) => result.to_string(),
        };
        let mut rows = vec![("result".to_owned(), result)];
        rows.extend(self.buffers.iter().map(|buffer| (buffer.name.clone(), buffer.value.to_string())));
        rows.extend(self.hresult.map(|code| ("HRESULT".to_owned(), format!("{code:#010x}"))));
        rows.extend(self.last_error.map(|code| ("last error".to_owned(), code.to_string())));
        rows.extend(self.popped.map(|bytes| ("popped".to_owned(), format!("{bytes} bytes"))));
        write_report(f, &rows, &self.findings)
    }
}

impl fmt::Display for MagicReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = vec![("result".to_owned(), self.result.to_string())];
        rows.extend((1..).zip(&self.arguments).map(|(n, value)| (format!("argument {n}"), value.to_string())));
        rows.extend(self.notes.iter().map(|note| ("note".to_owned(), note.clone())));
        write_report(f, &rows, &self.findings)
    }
}
