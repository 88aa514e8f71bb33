//! A Magic DLL's records, read from its memory.

use callconv_magic::{FunctionRecord, ModuleRecord};
use callconv_thunk::Address;

use super::{decode, foreign};

/// What `MAGIC_BIND` offers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MagicTable {
    /// The module's own name.
    pub module: String,
    /// Its functions, in order.
    pub functions: Vec<MagicFunction>,
}

/// A function in a Magic DLL's table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MagicFunction {
    /// The name that Magic calls it by.
    pub name: String,
    /// A letter for each argument, then one for the result.
    pub attributes: String,
    /// Its code.
    pub address: Address,
}

/// Says why `what` could not be read at `address`.
fn unreadable(what: &str, address: Address) -> String {
    match address {
        0 => format!("the pointer to {what} is null"),
        _ => format!("the pointer to {what} is {address:#010x}, where it cannot be read"),
    }
}

fn string(what: &str, address: u32) -> Result<String, String> {
    let address = address as Address;
    foreign::string(address, 1).map(|bytes| decode::text(&bytes, 1)).ok_or_else(|| unreadable(what, address))
}

pub(super) fn module_record(address: Address) -> Result<ModuleRecord, String> {
    let record = foreign::bytes(address, ModuleRecord::BYTES).and_then(|bytes| ModuleRecord::read(&bytes));
    record.ok_or_else(|| unreadable("the module record, which MAGIC_BIND returns,", address))
}

pub(super) fn table(module: ModuleRecord) -> Result<MagicTable, String> {
    let function = |(number, address): (usize, u32)| {
        let record =
            foreign::bytes(address as Address, FunctionRecord::BYTES).and_then(|bytes| FunctionRecord::read(&bytes));
        let record = record.ok_or_else(|| unreadable("the function records", address as Address))?;
        let place = format!("in function record {number}");
        let name = string("its name", record.name).map_err(|problem| format!("{place}, {problem}"))?;
        check(record, &name).map_err(|problem| format!("{place} ({name}), {problem}"))
    };
    let functions = (1..).zip(module.function_records()).map(function).collect::<Result<_, _>>()?;
    Ok(MagicTable { module: string("the module's name", module.name)?, functions })
}

fn check(record: FunctionRecord, name: &str) -> Result<MagicFunction, String> {
    let address = record.code as Address;
    foreign::bytes(address, 1).ok_or_else(|| unreadable("its code", address))?;
    let attributes = string("its attribute string", record.attributes)?;
    match record.problems(&attributes).into_iter().next() {
        Some(problem) => Err(problem),
        None => Ok(MagicFunction { name: name.to_owned(), attributes, address }),
    }
}
