//! Finds and reads a 32-bit shared object or program.

use std::fs::File;
use std::path::{Path, PathBuf};

use callconv_suite::Error;
use object::elf::{DF_1_PIE, DT_FLAGS_1, DT_NEEDED, EM_386, ET_DYN, ET_EXEC, FileHeader32, SHT_DYNSYM};
use object::read::elf::{FileHeader, Sym};
use object::{Endianness, FileKind, ReadCache};

use super::Binary;
use crate::Outcome;

/// Where distributions keep their 32-bit libraries.
const SYSTEM_FOLDERS: [&str; 6] =
    ["/lib/i386-linux-gnu", "/usr/lib/i386-linux-gnu", "/lib32", "/usr/lib32", "/lib", "/usr/lib"];

pub fn read(path: &Path) -> Outcome<Binary> {
    Ok(read_with_needs(path)?.0)
}

/// With it come the names of the libraries that it needs.
fn read_with_needs(path: &Path) -> Outcome<(Binary, Vec<String>)> {
    let refuse = |problem: &str| format!("{} {problem}", path.display());
    // To open a pipe would wait for ever.
    if path.exists() && !path.is_file() {
        return Err(refuse("is not a regular file; give the path of the library itself").into());
    }
    let data = &ReadCache::new(File::open(path).map_err(Error::io("read", path))?);
    if !matches!(FileKind::parse(data), Ok(FileKind::Elf32 | FileKind::Elf64)) {
        return Err(refuse("is not an ELF file; the sysv dialect needs a 32-bit Linux shared object").into());
    }
    let is_x86 = |header: &&FileHeader32<Endianness>| header.e_machine(Endianness::Little) == EM_386;
    let header = FileHeader32::parse(data).ok().filter(is_x86);
    let header = header.ok_or_else(|| refuse("is not built for 32-bit x86; build it with -m32"))?;
    if ![ET_DYN, ET_EXEC].contains(&header.e_type(Endianness::Little)) {
        return Err(refuse("is not linked; link it with -shared").into());
    }
    Ok(read_tables(header, data).map_err(|error| refuse(&format!("is damaged ({error}); get an intact copy")))?)
}

fn read_tables(header: &FileHeader32<Endianness>, data: &ReadCache<File>) -> object::Result<(Binary, Vec<String>)> {
    let (endian, text) = (Endianness::Little, |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned());
    let sections = header.sections(endian, data)?;
    let (mut is_program, mut needs) = (header.e_type(endian) == ET_EXEC, Vec::new());
    let dynamic = sections.dynamic_table(endian, data)?;
    for entry in dynamic.iter() {
        is_program |= entry.tag == DT_FLAGS_1 && entry.val & DF_1_PIE.0 != 0;
        if entry.tag == DT_NEEDED {
            needs.push(text(dynamic.string(entry)?));
        }
    }
    let symbols = sections.symbols(endian, data, SHT_DYNSYM)?;
    let defined = symbols.iter().filter(|symbol| !symbol.is_undefined(endian));
    let exports = defined.map(|symbol| symbols.symbol_name(endian, symbol).map(text)).collect::<Result<_, _>>()?;
    Ok((Binary { is_program, exports }, needs))
}

/// The file that a user means by a path, or by a name such as `libc.so.6`. Failing that, the path as given.
pub fn locate(given: &str) -> PathBuf {
    let (path, variable) = (PathBuf::from(given), std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default());
    if path.is_file() || given.contains('/') {
        return path;
    }
    let folders = std::env::split_paths(&variable).chain(SYSTEM_FOLDERS.map(PathBuf::from));
    folders.map(|folder| folder.join(given)).find(|copy| read(copy).is_ok()).unwrap_or(path)
}

/// The libraries beside `path` that it needs.
pub fn neighbours(path: &Path) -> Vec<PathBuf> {
    let needs = read_with_needs(path).map(|(_, needs)| needs).unwrap_or_default();
    needs.iter().map(|name| path.with_file_name(name)).filter(|neighbour| neighbour.is_file()).collect()
}
