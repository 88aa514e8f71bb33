//! A Magic DLL's function table, read from the file.

use std::path::Path;

use serde::Serialize;

use crate::code::{Analyser, Place};
use crate::declare::magic_arguments;
use crate::export::read_code;
use crate::{Convention, Reading};

/// The export that makes a DLL a Magic DLL.
pub(crate) const BIND: &str = "MAGIC_BIND";

// Offsets in the packed module record.
const FUNCTION_COUNT: u32 = 10;
const FUNCTIONS: u32 = 12;
const MODULE_NAME: u32 = 16;
// Offsets in a packed function record, which starts with the name.
const CODE: u32 = 4;
const ARGUMENT_COUNT: u32 = 8;
const ATTRIBUTES: u32 = 10;
const FUNCTION_RECORD_BYTES: u32 = 14;

const MAX_ARGUMENTS: u16 = 30;
const ATTRIBUTE_LETTERS: &str = "AULDTB";
const MAX_STRING_BYTES: usize = 256;

/// The module record that `MAGIC_BIND` returns, as the file holds it before any code has run.
#[derive(Debug, Clone, Default, Serialize)]
pub struct MagicTable {
    /// The module's own name.
    pub module: Option<String>,
    /// Its functions.
    pub functions: Vec<MagicFunction>,
    /// Why the table, or the rest of it, cannot be read from the file.
    pub unreadable: Option<&'static str>,
}

/// One function record.
#[derive(Debug, Clone, Serialize)]
pub struct MagicFunction {
    /// The name that Magic calls it by; None if the record points at no string.
    pub name: Option<String>,
    /// The declared number of arguments.
    pub argument_count: u16,
    /// A letter for each argument, then one for the result.
    pub attributes: Option<String>,
    /// What its code says.
    #[serde(flatten)]
    pub code: Reading,
    /// The Magic expression that calls it, if the record is sound.
    pub call: Option<String>,
    /// What is wrong with the record or the function.
    pub problems: Vec<String>,
}

pub(crate) fn table(analyser: &mut Analyser, bind: Option<Place>) -> MagicTable {
    let mut table = MagicTable::default();
    table.unreadable = read_table(analyser, bind, &mut table).err();
    table
}

fn read_table(analyser: &mut Analyser, bind: Option<Place>, table: &mut MagicTable) -> Result<(), &'static str> {
    let record = bind.and_then(|bind| Some(bind.at(analyser.summary(bind)?.constant_result?)));
    let record = record.ok_or("MAGIC_BIND's result is known only at run time")?;
    if record.address == 0 {
        return Err("MAGIC_BIND returns a null pointer");
    }
    let image = &analyser.folder.module(record).image;
    let field = |offset| record.address.wrapping_add(offset);
    table.module = image.u32_at(field(MODULE_NAME)).and_then(|name| image.string_at(name, MAX_STRING_BYTES));
    let count = image.u16_at(field(FUNCTION_COUNT)).filter(|&count| count > 0);
    let (count, first) = count
        .zip(image.u32_at(field(FUNCTIONS)).filter(|&first| first != 0))
        .ok_or("the module record lists no functions in the file; it may be filled in at run time")?;
    for index in 0..u32::from(count) {
        let function = function(analyser, record.at(first.wrapping_add(index * FUNCTION_RECORD_BYTES)));
        table
            .functions
            .push(function.ok_or("a function record is blank or not in the file; it may be filled in at run time")?);
    }
    Ok(())
}

fn function(analyser: &mut Analyser, record: Place) -> Option<MagicFunction> {
    let image = &analyser.folder.module(record).image;
    let field = |offset| record.address.wrapping_add(offset);
    let (name, code, attributes) =
        (image.u32_at(field(0))?, image.u32_at(field(CODE))?, image.u32_at(field(ATTRIBUTES))?);
    if [name, code, attributes] == [0; 3] {
        return None;
    }
    let summary = image.is_executable(code).then(|| analyser.summary(record.at(code))).flatten();
    let mut function = MagicFunction {
        name: image.string_at(name, MAX_STRING_BYTES),
        argument_count: image.u16_at(field(ARGUMENT_COUNT))?,
        attributes: image.string_at(attributes, MAX_STRING_BYTES),
        code: summary.as_deref().map(read_code).unwrap_or_default(),
        call: None,
        problems: Vec::new(),
    };
    function.problems = problems(&function, summary.is_some());
    if let (Some(name), []) = (&function.name, &function.problems[..]) {
        let dll = analyser.folder.inspected_dll();
        let module = Path::new(&dll.name).file_stem().unwrap_or_default().display();
        function.call = Some(format!("UDF('{module}.{name}'{})", magic_arguments(function.argument_count.into())));
    }
    Some(function)
}

fn problems(function: &MagicFunction, has_code: bool) -> Vec<String> {
    let mut problems = Vec::new();
    let count = function.argument_count;
    if function.name.is_none() {
        problems.push("it has no name".into());
    }
    if !has_code {
        problems.push("it points at no code".into());
    }
    if count > MAX_ARGUMENTS {
        problems.push(format!("it has {count} arguments, and Magic allows {MAX_ARGUMENTS}"));
    }
    if let Some(attributes) = &function.attributes {
        let (letters, needed) = (attributes.chars().count(), usize::from(count) + 1);
        if letters != needed {
            problems.push(format!("its attribute string has {letters} letters and needs {needed}"));
        }
        if let Some(letter) = attributes.chars().find(|&letter| !ATTRIBUTE_LETTERS.contains(letter)) {
            problems.push(format!("`{letter}` is not an attribute letter"));
        }
    } else {
        problems.push("it has no attribute string".into());
    }
    if let Some(convention) = function.code.convention
        && !matches!(convention, Convention::Cdecl | Convention::CdeclOrStdcall)
    {
        problems.push(format!("it is {convention}, and Magic calls it as cdecl"));
    }
    problems
}
