//! A Magic DLL's records, read from its memory.

use callconv_thunk::Address;

use super::{decode, foreign};
use crate::magic::letters::ATTRIBUTE_LETTERS;

const MAX_ARGUMENTS: u16 = 30;

#[derive(Clone, Copy)]
#[repr(C, packed)]
pub(super) struct ModuleRecord {
    use_count: u16,
    pub init: Address,
    pub term: Address,
    function_count: u16,
    functions: Address,
    name: Address,
    context: u16,
}

#[derive(Clone, Copy)]
#[repr(C, packed)]
struct FunctionRecord {
    name: Address,
    code: Address,
    argument_count: u16,
    attributes: Address,
}

const _: () = assert!(size_of::<ModuleRecord>() == 22 && size_of::<FunctionRecord>() == 14);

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

fn string(what: &str, address: Address) -> Result<String, String> {
    foreign::string(address, 1).map(|bytes| decode::text(&bytes, 1)).ok_or_else(|| unreadable(what, address))
}

/// # Safety
/// Any bytes are a valid `T`.
unsafe fn record<T: Copy>(what: &str, address: Address) -> Result<T, String> {
    let bytes = foreign::bytes(address, size_of::<T>()).ok_or_else(|| unreadable(what, address))?;
    // SAFETY: there are enough bytes, and the caller vouches for their meaning.
    Ok(unsafe { bytes.as_ptr().cast::<T>().read_unaligned() })
}

impl ModuleRecord {
    pub fn read(address: Address) -> Result<Self, String> {
        // SAFETY: the record is all integers.
        unsafe { record("the module record, which MAGIC_BIND returns,", address) }
    }

    pub fn table(&self) -> Result<MagicTable, String> {
        let function = |index: usize| {
            let address = self.functions.wrapping_add(index * size_of::<FunctionRecord>());
            // SAFETY: the record is all integers.
            let record: FunctionRecord = unsafe { record("the function records", address) }?;
            let place = format!("in function record {}", index + 1);
            let name = string("its name", record.name).map_err(|problem| format!("{place}, {problem}"))?;
            record.check(&name).map_err(|problem| format!("{place} ({name}), {problem}"))
        };
        let functions = (0..self.function_count.into()).map(function).collect::<Result<_, _>>()?;
        Ok(MagicTable { module: string("the module's name", self.name)?, functions })
    }
}

impl FunctionRecord {
    fn check(self, name: &str) -> Result<MagicFunction, String> {
        let Self { code, argument_count: count, .. } = self;
        foreign::bytes(code, 1).ok_or_else(|| unreadable("its code", code))?;
        if count > MAX_ARGUMENTS {
            return Err(format!("there are {count} arguments, and Magic allows at most {MAX_ARGUMENTS}"));
        }
        let attributes = string("its attribute string", self.attributes)?;
        let (letters, needed) = (attributes.chars().count(), usize::from(count) + 1);
        if letters != needed {
            let rule = "one for each argument, then one for the result";
            return Err(format!(
                "the attribute string {attributes:?} has {letters} letters and needs {needed}: {rule}"
            ));
        }
        if let Some(unknown) = attributes.chars().find(|letter| !ATTRIBUTE_LETTERS.contains(*letter)) {
            return Err(format!("the attribute letter {unknown:?} is unknown: use one of {ATTRIBUTE_LETTERS}"));
        }
        Ok(MagicFunction { name: name.to_owned(), attributes, address: code })
    }
}
