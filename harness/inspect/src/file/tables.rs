//! The export, import and relocation tables.

use std::fmt;
use std::rc::Rc;

use object::LittleEndian as LE;
use object::pe::{self, ImageNtHeaders32};
use object::read::pe::{self as read, ImportThunkList, PeFile32};

use super::{address_of, printable};
use crate::error::{FileProblem, damaged};

/// How one DLL asks another for an export.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Symbol {
    Name(String),
    Ordinal(u16),
}

/// An export of another DLL.
#[derive(Clone, PartialEq)]
pub(crate) struct Link {
    pub dll: Rc<str>,
    pub symbol: Symbol,
}

pub(crate) struct Import {
    pub link: Link,
    /// Where the loader stores the function's address.
    pub slot: u32,
    pub delayed: bool,
}

#[derive(Clone)]
pub(crate) enum ExportTarget {
    Address(u32),
    Forwarder(Rc<Link>),
}

pub(crate) struct ExportEntry {
    pub name: Option<String>,
    pub ordinal: u16,
    pub target: ExportTarget,
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Ordinal(ordinal) => write!(f, "#{ordinal}"),
        }
    }
}

impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}!{}", self.dll, self.symbol)
    }
}

/// A table's entries cannot outweigh their file. Tables that point into themselves could, without bound.
struct Allowance(usize);

impl Allowance {
    fn text(&mut self, bytes: &[u8]) -> Result<String, FileProblem> {
        self.0 = self.0.checked_sub(bytes.len() + 4).ok_or_else(|| damaged("its names overlap each other"))?;
        Ok(printable(bytes))
    }
}

pub(super) fn exports(file: &PeFile32) -> Result<Vec<ExportEntry>, FileProblem> {
    let Some(table) = file.export_table().map_err(damaged)? else { return Ok(Vec::new()) };
    let mut allowance = Allowance(file.data().len());
    let mut names = vec![Vec::new(); table.addresses().len()];
    for (pointer, index) in table.name_iter() {
        let name = allowance.text(table.name_from_pointer(pointer).map_err(damaged)?)?;
        let aliases = names.get_mut(usize::from(index.0)).ok_or_else(|| damaged("an export name has no address"))?;
        aliases.push(Some(name));
    }
    let mut exports = Vec::new();
    for ((_, ordinal, address), mut aliases) in table.address_iter().zip(names) {
        let (dll, symbol) = match table.target_from_address(address).map_err(damaged)? {
            // A gap between ordinals.
            read::ExportTarget::Address(0) => continue,
            read::ExportTarget::Address(_) => (&[][..], None),
            read::ExportTarget::ForwardByOrdinal(dll, ordinal) => (dll, Some(Symbol::Ordinal(ordinal.0))),
            read::ExportTarget::ForwardByName(dll, name) => (dll, Some(Symbol::Name(allowance.text(name)?))),
        };
        let target = match symbol {
            Some(symbol) => ExportTarget::Forwarder(Rc::new(Link { dll: allowance.text(dll)?.into(), symbol })),
            None => ExportTarget::Address(address_of(file, address)),
        };
        if aliases.is_empty() {
            aliases.push(None);
        }
        exports.extend(aliases.into_iter().map(|name| ExportEntry {
            name,
            ordinal: ordinal.0,
            target: target.clone(),
        }));
    }
    Ok(exports)
}

pub(super) fn imports(file: &PeFile32) -> Result<Vec<Import>, FileProblem> {
    let mut reader = ImportReader { file, allowance: Allowance(file.data().len()), imports: Vec::new() };
    if let Some(table) = file.import_table().map_err(damaged)? {
        for descriptor in table.descriptors().map_err(damaged)? {
            let descriptor = descriptor.map_err(damaged)?;
            let slots = descriptor.first_thunk.get(LE);
            // Borland's linker keeps the names in the slots themselves.
            let names = Some(descriptor.original_first_thunk.get(LE)).filter(|&names| names != 0).unwrap_or(slots);
            let dll = table.name(descriptor.name.get(LE)).map_err(damaged)?;
            let thunks = table.thunks(names).map_err(damaged)?;
            reader.read_dll(dll, slots, false, thunks, |thunk| table.import::<ImageNtHeaders32>(thunk))?;
        }
    }
    // The loader never reads this table, so a DLL works with one that is unreadable, as Visual C++ 6's are.
    let _ = reader.read_delayed();
    Ok(reader.imports)
}

struct ImportReader<'a> {
    file: &'a PeFile32<'a>,
    allowance: Allowance,
    imports: Vec<Import>,
}

impl<'a> ImportReader<'a> {
    fn read_delayed(&mut self) -> Option<()> {
        let table = self.file.delay_load_import_table().ok()??;
        for descriptor in table.descriptors().ok()? {
            let descriptor = descriptor.ok()?;
            let dll = table.name(descriptor.dll_name_rva.get(LE)).ok()?;
            let thunks = table.thunks(descriptor.import_name_table_rva.get(LE)).ok()?;
            let slots = descriptor.import_address_table_rva.get(LE);
            self.read_dll(dll, slots, true, thunks, |thunk| table.import::<ImageNtHeaders32>(thunk)).ok()?;
        }
        Some(())
    }

    fn read_dll(
        &mut self,
        dll: &[u8],
        slots: u32,
        delayed: bool,
        mut thunks: ImportThunkList<'a>,
        import: impl Fn(pe::ImageThunkData32) -> object::Result<read::Import<'a>>,
    ) -> Result<(), FileProblem> {
        let dll: Rc<str> = self.allowance.text(dll)?.into();
        let mut slot = address_of(self.file, slots);
        while let Some(thunk) = thunks.next::<ImageNtHeaders32>().map_err(damaged)? {
            let symbol = match import(thunk).map_err(damaged)? {
                read::Import::Ordinal(ordinal) => self.allowance.text(b"").map(|_| Symbol::Ordinal(ordinal))?,
                read::Import::Name(_, name) => Symbol::Name(self.allowance.text(name)?),
            };
            self.imports.push(Import { link: Link { dll: dll.clone(), symbol }, slot, delayed });
            slot = slot.wrapping_add(4);
        }
        Ok(())
    }
}

pub(super) fn relocations(file: &PeFile32) -> Vec<u32> {
    let blocks = file.data_directories().relocation_blocks(file.data(), &file.section_table()).ok().flatten();
    let relocations = blocks.into_iter().flatten().map_while(Result::ok).flatten();
    relocations
        .filter(|relocation| relocation.typ == pe::IMAGE_REL_BASED_HIGHLOW)
        .map(|relocation| address_of(file, relocation.virtual_address))
        .collect()
}
