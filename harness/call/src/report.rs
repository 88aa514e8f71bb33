//! What a call did, for JSON and for the terminal.

use std::fmt;

use callconv_abi::{Check, Convention, Fault, Prototype, parse};
use serde::{Deserialize, Serialize};

use crate::Value;
use crate::call::Prepared;

/// A way in which a call broke its contract.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// The function, the check and a number, such as `MulDiv-stack-1`.
    pub id: String,
    /// The part of the contract that was broken.
    pub check: Check,
    /// Always `call`.
    pub direction: String,
    /// The convention in which the call was made.
    pub convention: Convention,
    /// The function as it was called, in C.
    pub prototype: String,
    /// What should have happened.
    pub expected: String,
    /// What did.
    pub observed: String,
    /// Always none: there is no source to compile.
    pub confirmed_by: Option<String>,
    /// The declaration that would explain what was observed.
    pub likely_declaration: Option<String>,
}

impl Finding {
    /// The finding of a call that never came back. A Magic table function's prototype was lost with the process.
    pub(crate) fn fatal(call: Option<Prepared>, fault: Fault) -> Self {
        let Some(call) = call else {
            let unknown = parse("void magic(void)").expect("it is plain C");
            return Self { prototype: String::new(), ..Self::new(&unknown, 1, fault) };
        };
        Self::new(&call.prototype, 1, fault)
    }

    /// The finding that is `number`, from 1, among those of its call.
    pub(crate) fn new(prototype: &Prototype, number: usize, Fault { check, expected, observed, .. }: Fault) -> Self {
        let signature = &prototype.signature;
        // The declaration keeps the names, but it does not define the types that it uses.
        let declaration = prototype.declaration(signature.convention);
        let stands_alone = parse(&declaration).is_ok_and(|read| read.signature == *signature);
        Self {
            id: format!("{}-{check}-{number}", prototype.name),
            check,
            direction: "call".to_owned(),
            convention: signature.effective_convention(),
            prototype: if stands_alone { declaration } else { signature.prototype() },
            expected,
            observed,
            confirmed_by: None,
            likely_declaration: None,
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "FAIL  {} check in a {} call\n  {}", self.check, self.convention, self.prototype)?;
        write!(f, "\n  expected: {}\n  observed: {}", self.expected, self.observed)?;
        self.likely_declaration.iter().try_for_each(|likely| write!(f, "\n  likely:   {likely}"))
    }
}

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
    /// The bytes that the callee popped; none after a crash.
    pub popped: Option<i32>,
    /// `GetLastError()` after the call, which starts with 0; none after a crash.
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
    findings.iter().try_for_each(|finding| write!(f, "\n\n{finding}"))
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
