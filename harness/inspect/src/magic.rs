//! A Magic DLL's function table, read from the file.

use std::path::Path;

use callconv_magic::{FunctionRecord, ModuleRecord};
use serde::Serialize;

use crate::code::{Analyser, Place};
use crate::declare::magic_arguments;
use crate::export::read_code;
use crate::{Convention, Reading};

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
    let module = ModuleRecord::read(image.bytes_at(record.address));
    table.module = module.and_then(|module| image.string_at(module.name, MAX_STRING_BYTES));
    let module = module
        .filter(|module| module.function_count > 0 && module.functions != 0)
        .ok_or("the module record lists no functions in the file; it may be filled in at run time")?;
    for address in module.function_records() {
        let function = function(analyser, record.at(address));
        table
            .functions
            .push(function.ok_or("a function record is blank or not in the file; it may be filled in at run time")?);
    }
    Ok(())
}

fn function(analyser: &mut Analyser, record: Place) -> Option<MagicFunction> {
    let image = &analyser.folder.module(record).image;
    let fields = FunctionRecord::read(image.bytes_at(record.address))?;
    let FunctionRecord { name, code, argument_count, attributes } = fields;
    if [name, code, attributes] == [0; 3] {
        return None;
    }
    let summary = image.is_executable(code).then(|| analyser.summary(record.at(code))).flatten();
    let mut function = MagicFunction {
        name: image.string_at(name, MAX_STRING_BYTES),
        argument_count,
        attributes: image.string_at(attributes, MAX_STRING_BYTES),
        code: summary.as_deref().map(read_code).unwrap_or_default(),
        call: None,
        problems: Vec::new(),
    };
    function.problems = problems(&function, fields, summary.is_some());
    if let (Some(name), []) = (&function.name, &function.problems[..]) {
        let dll = analyser.folder.inspected_dll();
        let module = Path::new(&dll.name).file_stem().unwrap_or_default().display();
        function.call = Some(format!("UDF('{module}.{name}'{})", magic_arguments(function.argument_count.into())));
    }
    Some(function)
}

fn problems(function: &MagicFunction, record: FunctionRecord, has_code: bool) -> Vec<String> {
    let mut problems = Vec::new();
    if function.name.is_none() {
        problems.push("it has no name".into());
    }
    if !has_code {
        problems.push("it points at no code".into());
    }
    match &function.attributes {
        Some(attributes) => problems.extend(record.problems(attributes)),
        None => problems.push("it has no attribute string".into()),
    }
    if let Some(convention) = function.code.convention
        && convention.safest() != Convention::Cdecl
    {
        problems.push(format!("it is {convention}, and Magic calls it as cdecl"));
    }
    problems
}
