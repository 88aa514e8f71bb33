//! The inspected DLL and the DLLs beside it, loaded when code leads into them.

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use iced_x86::{Decoder, DecoderOptions};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::MAX_FILE_BYTES;
use crate::file::{ExportTarget, Image, Link, Symbol};

const MAX_FORWARDS: usize = 16;
const MAX_TABLE_ENTRIES: u32 = 4096;

/// An address in one of the folder's DLLs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    module: usize,
    pub address: u32,
}

impl Place {
    pub fn in_inspected_dll(address: u32) -> Self {
        Self { module: 0, address }
    }

    /// Another address in the same DLL.
    pub fn at(self, address: u32) -> Self {
        Self { address, ..self }
    }
}

/// An image with the indexes that walking its code needs.
pub(crate) struct Module {
    pub name: String,
    pub image: Image,
    exports: FxHashMap<Symbol, ExportTarget>,
    exported: FxHashSet<u32>,
    imports: FxHashMap<u32, usize>,
    /// The addresses that hold a pointer.
    pointers: FxHashSet<u32>,
    /// The addresses that something points at.
    referenced: FxHashSet<u32>,
}

impl Module {
    fn new(path: &Path, image: Image) -> Self {
        let (mut exports, mut exported) = (FxHashMap::default(), FxHashSet::default());
        for export in &image.exports {
            let symbols = export.name.clone().map(Symbol::Name).into_iter().chain([Symbol::Ordinal(export.ordinal)]);
            exports.extend(symbols.map(|symbol| (symbol, export.target.clone())));
            if let ExportTarget::Address(address) = export.target {
                exported.insert(address);
            }
        }
        let pointers = image.pointer_places();
        Self {
            name: path.file_name().unwrap_or_default().to_string_lossy().into(),
            exports,
            exported,
            imports: image.imports.iter().enumerate().map(|(index, import)| (import.slot, index)).collect(),
            referenced: pointers.iter().filter_map(|&place| image.u32_at(place)).collect(),
            pointers: pointers.into_iter().collect(),
            image,
        }
    }

    pub fn decoder(&self, address: u32) -> Decoder<'_> {
        let code = if self.image.is_executable(address) { self.image.bytes_at(address) } else { &[] };
        Decoder::with_ip(32, code, address.into(), DecoderOptions::NONE)
    }

    pub fn exports_address(&self, address: u32) -> bool {
        self.exported.contains(&address)
    }

    pub fn import_in(&self, slot: u32) -> Option<&Link> {
        self.imports.get(&slot).map(|&index| &self.image.imports[index].link)
    }

    pub fn holds_pointer(&self, address: u32) -> bool {
        self.pointers.contains(&address)
    }

    /// The pointer that the file holds at `address`.
    pub fn pointer_in(&self, address: u32) -> Option<u32> {
        self.image.u32_at(address).filter(|_| self.holds_pointer(address) || self.pointers.is_empty())
    }

    pub fn code_pointer_in(&self, address: u32) -> Option<u32> {
        self.pointer_in(address).filter(|&target| self.image.is_executable(target))
    }

    /// The targets in a jump table, and whether they are surely all of them.
    ///
    /// Tables of different functions lie side by side, so one ends where anything else is pointed at.
    /// Without relocations that is not known, and only the first entry is safe.
    pub fn jump_table(&self, table: u32) -> (Vec<u32>, bool) {
        let limit = if self.pointers.is_empty() { 1 } else { MAX_TABLE_ENTRIES };
        let entries = (0..limit).map(|index| table.wrapping_add(4 * index));
        let own_entries = entries.take_while(|entry| *entry == table || !self.referenced.contains(entry));
        let targets: Vec<_> = own_entries.map_while(|entry| self.code_pointer_in(entry)).collect();
        let complete = (1..limit as usize).contains(&targets.len());
        (targets, complete)
    }
}

enum Neighbour {
    Unread(PathBuf),
    Loaded(usize),
    Unusable,
}

pub(crate) struct Folder {
    modules: Vec<Rc<Module>>,
    /// By file name in lower case, as Windows matches them.
    neighbours: FxHashMap<String, Neighbour>,
    loaded_bytes: u64,
}

impl Folder {
    pub fn around(path: &Path, image: Image) -> Self {
        let directory = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let files = fs::read_dir(directory).into_iter().flatten().flatten();
        let mut neighbours: FxHashMap<_, _> = files
            .map(|file| (file.file_name().to_string_lossy().to_lowercase(), Neighbour::Unread(file.path())))
            .collect();
        let module = Module::new(path, image);
        neighbours.insert(module.name.to_lowercase(), Neighbour::Loaded(0));
        Self { modules: vec![Rc::new(module)], neighbours, loaded_bytes: 0 }
    }

    pub fn inspected_dll(&self) -> Rc<Module> {
        self.modules[0].clone()
    }

    pub fn module(&self, place: Place) -> Rc<Module> {
        self.modules[place.module].clone()
    }

    /// A place as evidence cites it: with its DLL's name, unless that is the inspected one.
    pub fn describe(&self, place: Place) -> String {
        match place.module {
            0 => format!("{:#x}", place.address),
            other => format!("{:#x} in {}", place.address, self.modules[other].name),
        }
    }

    /// Where a link leads, through any forwarders. None if that is outside the folder.
    pub fn resolve(&mut self, link: &Link) -> Option<Place> {
        let mut link = Rc::new(link.clone());
        for _ in 0..MAX_FORWARDS {
            let module = self.load(&link.dll)?;
            match self.modules[module].exports.get(&link.symbol)? {
                ExportTarget::Address(address) => return Some(Place { module, address: *address }),
                ExportTarget::Forwarder(next) => link = next.clone(),
            }
        }
        None
    }

    fn load(&mut self, dll: &str) -> Option<usize> {
        let mut name = dll.to_lowercase();
        // Forwarders leave out the extension.
        if !name.contains('.') || !self.neighbours.contains_key(&name) {
            name.push_str(".dll");
        }
        let neighbour = self.neighbours.get_mut(&name)?;
        if let Neighbour::Unread(path) = neighbour {
            let image = (self.loaded_bytes < MAX_FILE_BYTES).then(|| Image::open(path).ok()).flatten();
            *neighbour = image.map_or(Neighbour::Unusable, |image| {
                self.loaded_bytes += image.file_size();
                self.modules.push(Rc::new(Module::new(path, image)));
                Neighbour::Loaded(self.modules.len() - 1)
            });
        }
        if let Neighbour::Loaded(module) = neighbour { Some(*module) } else { None }
    }
}
