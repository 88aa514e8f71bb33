//! Files that cannot be used get a message that names the cause.

use std::fs::{self, File};
use std::path::Path;

use callconv_inspect::{MAX_FILE_BYTES, inspect, outline};
use rstest::rstest;

use crate::build::{Folder, GCC};

// Offsets from the PE signature.
const MACHINE: usize = 4;
const CLR_DIRECTORY: usize = 24 + 96 + 14 * 8;

#[track_caller]
fn assert_refused(path: &Path, cause: &str) {
    for error in [outline(path).unwrap_err(), inspect(path).unwrap_err()] {
        let message = error.to_string();
        assert!(message.starts_with(path.to_str().unwrap()) && message.contains(cause), "{message}");
    }
}

fn patch_header(dll: &Path, offset: usize, patch: &[u8]) {
    let mut bytes = fs::read(dll).unwrap();
    let start = usize::from(bytes[0x3c]) + offset;
    bytes[start..start + patch.len()].copy_from_slice(patch);
    fs::write(dll, bytes).unwrap();
}

#[test]
fn a_path_that_is_no_file_is_named_as_such() {
    let folder = Folder::new();
    assert_refused(&folder.path("absent.dll"), "does not exist");
    assert_refused(&folder.path(""), "not a regular file");
}

#[rstest]
#[case(b"", "it is empty")]
#[case(b"<html>", "not a PE file")]
#[case(b"\x7fELF", "an ELF file")]
#[case(b"!<arch>\n", "import library")]
fn another_kind_of_file_is_not_a_pe_file(#[case] contents: &[u8], #[case] cause: &str) {
    assert_refused(&Folder::new().write("lib.dll", contents), cause);
}

#[rstest]
#[case(MACHINE, b"\x64\x86", "64-bit x86")]
#[case(MACHINE, b"\x64\xaa", "64-bit ARM")]
#[case(MACHINE, b"\xc4\x01", "32-bit ARM")]
#[case(0, b"NE", "16-bit Windows")]
fn a_dll_for_another_machine_names_that_machine(#[case] offset: usize, #[case] patch: &[u8], #[case] cause: &str) {
    let folder = Folder::new();
    let dll = folder.assemble("ret", "");
    patch_header(&dll, offset, patch);
    assert_refused(&dll, cause);
}

#[test]
fn a_managed_assembly_is_refused_unless_it_has_native_code_too() {
    let folder = Folder::new();
    let with_clr_flags = |flags: u32| {
        let dll = folder.assemble(&format!(".long 72, 0, 0, 0, {flags}; .fill 52"), "");
        patch_header(&dll, CLR_DIRECTORY, &[0, 0x10, 0, 0, 72, 0, 0, 0]);
        dll
    };
    assert_refused(&with_clr_flags(1), ".NET-only");
    assert_eq!(outline(&with_clr_flags(0)).unwrap().exports, ["f"]);
}

#[test]
fn a_dll_cut_anywhere_is_cut_short() {
    let folder = Folder::new();
    let bytes = fs::read(folder.assemble("ret", "")).unwrap();
    for length in (2..bytes.len()).step_by(7) {
        assert_refused(&folder.write("cut.dll", &bytes[..length]), "cut short");
    }
}

#[test]
fn a_file_past_the_limit_is_refused_with_the_limit() {
    let folder = Folder::new();
    File::create(folder.path("huge.dll")).unwrap().set_len(MAX_FILE_BYTES + 1).unwrap();
    assert_refused(&folder.path("huge.dll"), "the limit is 512 MiB");
}

#[test]
fn a_program_has_an_outline_but_is_not_inspected() {
    let folder = Folder::new();
    folder.write("main.c", "void __stdcall Sleep(int); int main(void) { Sleep(1); }");
    folder.run(&format!("{GCC} -o main.exe main.c"));
    let program = outline(&folder.path("main.exe")).unwrap();
    let kernel32 = program.imports.iter().find(|dll| dll.name == "KERNEL32.dll").unwrap();
    assert!(!program.is_dll && kernel32.functions.contains(&"Sleep".into()));
    assert!(inspect(&folder.path("main.exe")).unwrap_err().to_string().contains("a program, not a DLL"));
}
