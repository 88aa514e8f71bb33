//! The packed records that a Magic DLL describes itself with. Each pointer in them is a 32-bit address.

use crate::ATTRIBUTE_LETTERS;

/// The export that makes a DLL a Magic DLL. It returns the address of a [`ModuleRecord`].
pub const BIND: &str = "MAGIC_BIND";

const MOST_ARGUMENTS: u16 = 30;

/// A Magic DLL as a whole.
#[derive(Clone, Copy, Debug)]
pub struct ModuleRecord {
    /// The function that runs after loading, or 0.
    pub init: u32,
    /// The function that runs before unloading, or 0.
    pub term: u32,
    /// How many function records there are.
    pub function_count: u16,
    /// The first of them.
    pub functions: u32,
    /// The module's own name.
    pub name: u32,
}

/// One function of a Magic DLL.
#[derive(Clone, Copy, Debug)]
pub struct FunctionRecord {
    /// The name that Magic calls it by.
    pub name: u32,
    /// Its code.
    pub code: u32,
    /// How many arguments it takes.
    pub argument_count: u16,
    /// A string with a letter for each argument, then one for the result.
    pub attributes: u32,
}

fn field<const N: usize>(record: &[u8], offset: usize) -> [u8; N] {
    std::array::from_fn(|index| record[offset + index])
}

impl ModuleRecord {
    /// Its size. It starts with a use count and ends with a context, both of 2 bytes, which belong to Magic.
    pub const BYTES: usize = 22;

    /// The record that `bytes` start with, if there are enough.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let record = bytes.get(..Self::BYTES)?;
        let [init, term, functions, name] = [2, 6, 12, 16].map(|offset| u32::from_le_bytes(field(record, offset)));
        Some(Self { init, term, function_count: u16::from_le_bytes(field(record, 10)), functions, name })
    }

    /// The address of each function record.
    pub fn function_records(self) -> impl Iterator<Item = u32> {
        (0..self.function_count.into())
            .map(move |index: u32| self.functions.wrapping_add(index * FunctionRecord::BYTES as u32))
    }
}

impl FunctionRecord {
    /// Its size.
    pub const BYTES: usize = 14;

    /// The record that `bytes` start with, if there are enough.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let record = bytes.get(..Self::BYTES)?;
        let [name, code, attributes] = [0, 4, 10].map(|offset| u32::from_le_bytes(field(record, offset)));
        Some(Self { name, code, argument_count: u16::from_le_bytes(field(record, 8)), attributes })
    }

    /// What is wrong with its count of arguments, and with the attribute string that it points to.
    pub fn problems(self, attributes: &str) -> Vec<String> {
        let (mut problems, count) = (Vec::new(), self.argument_count);
        if count > MOST_ARGUMENTS {
            problems.push(format!("it has {count} arguments, and Magic allows {MOST_ARGUMENTS}"));
        }
        let (letters, needed) = (attributes.chars().count(), usize::from(count) + 1);
        if letters != needed {
            let rule = "one for each argument, then one for the result";
            problems.push(format!("its attribute string has {letters} letters and needs {needed}: {rule}"));
        }
        if let Some(letter) = attributes.chars().find(|letter| !ATTRIBUTE_LETTERS.contains(*letter)) {
            problems.push(format!("the attribute letter {letter:?} is unknown: use one of {ATTRIBUTE_LETTERS}"));
        }
        problems
    }
}
