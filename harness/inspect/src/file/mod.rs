//! A checked PE file, addressed as the loader would map it at its preferred base.

mod headers;
mod tables;

use std::fs;
use std::path::Path;

use object::read::pe::PeFile32;
use object::{LittleEndian as LE, pe};
pub(crate) use tables::{ExportEntry, ExportTarget, Import, Link, Symbol};

use crate::MAX_FILE_BYTES;
use crate::error::{Error, FileProblem};

struct Section {
    start: u32,
    size: u32,
    in_file: std::ops::Range<usize>,
    executable: bool,
}

pub(crate) struct Image {
    bytes: Vec<u8>,
    /// Sorted by address.
    sections: Vec<Section>,
    pub base: u32,
    pub is_dll: bool,
    /// Sorted by ordinal; an ordinal with several names has an entry for each.
    pub exports: Vec<ExportEntry>,
    pub imports: Vec<Import>,
}

impl Image {
    pub fn open(path: &Path) -> Result<Self, Error> {
        read(path).and_then(Self::parse).map_err(|problem| Error::File { path: path.into(), problem })
    }

    fn parse(bytes: Vec<u8>) -> Result<Self, FileProblem> {
        let file = headers::check(&bytes)?;
        Ok(Self {
            sections: sections(&file),
            base: address_of(&file, 0),
            is_dll: file.nt_headers().file_header.characteristics.get(LE).contains(pe::IMAGE_FILE_DLL),
            exports: tables::exports(&file)?,
            imports: tables::imports(&file)?,
            bytes,
        })
    }

    pub fn file_size(&self) -> u64 {
        self.bytes.len() as u64
    }

    /// The addresses that hold a pointer, by the relocation table. Empty for an image with a fixed base.
    pub fn pointer_places(&self) -> Vec<u32> {
        PeFile32::parse(&*self.bytes).map(|file| tables::relocations(&file)).unwrap_or_default()
    }

    fn section_at(&self, address: u32) -> Option<&Section> {
        let section = self.sections[..self.sections.partition_point(|section| section.start <= address)].last()?;
        (address - section.start < section.size).then_some(section)
    }

    pub fn is_executable(&self, address: u32) -> bool {
        self.section_at(address).is_some_and(|section| section.executable)
    }

    /// What the file holds from `address` to the end of its section; empty where it holds nothing.
    pub fn bytes_at(&self, address: u32) -> &[u8] {
        self.section_at(address)
            .and_then(|section| self.bytes.get(section.in_file.clone())?.get((address - section.start) as usize..))
            .unwrap_or_default()
    }

    pub fn u32_at(&self, address: u32) -> Option<u32> {
        self.bytes_at(address).first_chunk().copied().map(u32::from_le_bytes)
    }

    /// The C string at `address`, if it ends within `limit` bytes.
    pub fn string_at(&self, address: u32, limit: usize) -> Option<String> {
        let bytes = self.bytes_at(address);
        let length = bytes.iter().take(limit).position(|&byte| byte == 0)?;
        Some(printable(&bytes[..length]))
    }
}

fn read(path: &Path) -> Result<Vec<u8>, FileProblem> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(FileProblem::NotAFile);
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(FileProblem::TooLarge(metadata.len()));
    }
    Ok(fs::read(path)?)
}

fn sections(file: &PeFile32) -> Vec<Section> {
    let section = |header: &pe::ImageSectionHeader| {
        let (offset, stored) = (header.pointer_to_raw_data.get(LE) as usize, header.size_of_raw_data.get(LE));
        // Old Borland and Watcom linkers leave the virtual size at zero.
        let size = Some(header.virtual_size.get(LE)).filter(|&size| size != 0).unwrap_or(stored);
        let flags = header.characteristics.get(LE);
        Section {
            start: address_of(file, header.virtual_address.get(LE)),
            size,
            in_file: offset..offset.saturating_add(stored.min(size) as usize),
            executable: flags.contains(pe::IMAGE_SCN_MEM_EXECUTE) || flags.contains(pe::IMAGE_SCN_CNT_CODE),
        }
    };
    let mut sections: Vec<_> = file.section_table().iter().map(section).collect();
    sections.sort_by_key(|section| section.start);
    sections
}

fn address_of(file: &PeFile32, relative: u32) -> u32 {
    file.nt_headers().optional_header.image_base.get(LE).wrapping_add(relative)
}

/// Names end up on a terminal, which must not be sent a file's control characters.
fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(char::is_control, "\u{fffd}")
}
