//! Tells a 32-bit x86 PE file from everything that gets mistaken for one.

use object::pe::{self, ImageDosHeader, ImageFileHeader, ImageSectionHeader};
use object::read::pe::PeFile32;
use object::{LittleEndian as LE, Pod, ReadRef};

use crate::error::{FileProblem, damaged};

pub(super) fn check(bytes: &[u8]) -> Result<PeFile32<'_>, FileProblem> {
    match bytes {
        [b'M', b'Z', ..] => {}
        [] => return Err(FileProblem::NotPe("it is empty")),
        [0x7f, b'E', b'L', b'F', ..] => return Err(FileProblem::NotPe("it is an ELF file")),
        _ if bytes.starts_with(b"!<arch>") => return Err(FileProblem::NotPe("it is a static or import library")),
        _ => return Err(FileProblem::NotPe("it does not start with `MZ`")),
    }
    let signature_at = u64::from(record::<ImageDosHeader>(bytes, 0)?.nt_headers_offset());
    match record::<[u8; 4]>(bytes, signature_at)? {
        b"PE\0\0" => {}
        [b'N', b'E', ..] => return Err(FileProblem::WrongMachine("16-bit Windows".into())),
        _ => return Err(FileProblem::NotPe("it has a DOS header but no PE header")),
    }
    let header = record::<ImageFileHeader>(bytes, signature_at + 4)?;
    check_machine(header)?;
    let sections_at =
        signature_at + 4 + size_of::<ImageFileHeader>() as u64 + u64::from(header.size_of_optional_header.get(LE));
    let table_size = u64::from(header.number_of_sections.get(LE)) * size_of::<ImageSectionHeader>() as u64;
    require_length(bytes, sections_at + table_size)?;

    let file = PeFile32::parse(bytes).map_err(damaged)?;
    require_length(bytes, file.section_table().max_section_file_offset())?;
    if is_managed_only(&file) { Err(FileProblem::DotNetOnly) } else { Ok(file) }
}

fn check_machine(header: &ImageFileHeader) -> Result<(), FileProblem> {
    Err(FileProblem::WrongMachine(match header.machine.get(LE) {
        pe::IMAGE_FILE_MACHINE_I386 => return Ok(()),
        pe::IMAGE_FILE_MACHINE_AMD64 => "64-bit x86 (x64)".into(),
        pe::IMAGE_FILE_MACHINE_ARM64 => "64-bit ARM".into(),
        pe::IMAGE_FILE_MACHINE_ARM | pe::IMAGE_FILE_MACHINE_ARMNT | pe::IMAGE_FILE_MACHINE_THUMB => "32-bit ARM".into(),
        other => format!("machine type {:#06x}", other.0),
    }))
}

fn is_managed_only(file: &PeFile32) -> bool {
    file.data_directory(pe::IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR)
        .and_then(|directory| directory.data(file.data(), &file.section_table()).ok())
        .and_then(|bytes| record::<pe::ImageCor20Header>(bytes, 0).ok())
        .is_some_and(|header| header.flags.get(LE).contains(pe::COMIMAGE_FLAGS_ILONLY))
}

fn record<T: Pod>(bytes: &[u8], offset: u64) -> Result<&T, FileProblem> {
    require_length(bytes, offset + size_of::<T>() as u64)?;
    bytes.read_at(offset).map_err(|()| damaged("a header is misaligned"))
}

fn require_length(bytes: &[u8], needed: u64) -> Result<(), FileProblem> {
    let length = bytes.len() as u64;
    if length < needed { Err(FileProblem::CutShort { length, needed }) } else { Ok(()) }
}
