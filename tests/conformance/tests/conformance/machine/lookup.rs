//! Finding exports.

use callconv_abi::Dialect::{self, Gnu, Msvc};
use callconv_cases::fixtures;
use callconv_thunk::{Library, LookupError};
use rstest::rstest;

use super::caller::{Caller, fixture, guarded_callers};

fn names(caller: Caller) -> Caller {
    Caller { library: fixture(&fixtures::library("names", caller.dialect)), ..caller }
}

#[rstest]
#[case::plain(&[Gnu, Msvc], "int cdecl_any(int, int)", "cdecl_any", -1)]
#[case::stdcall_as_gnu_ld_has_it(&[Gnu], "int __stdcall stdcall_8(int, int)", "stdcall_8@8", 30)]
#[case::stdcall_as_link_has_it(&[Msvc], "int __stdcall stdcall_8(int, int)", "_stdcall_8@8", 30)]
#[case::fastcall(&[Gnu, Msvc], "int __fastcall fastcall_8(int, int)", "@fastcall_8@8", 31)]
#[case::vectorcall(&[Msvc], "int __vectorcall vectorcall_8(int, int)", "vectorcall_8@@8", 32)]
fn a_name_is_found_in_its_form(
    #[case] dialects: &[Dialect],
    #[case] declaration: &str,
    #[case] export: &str,
    #[case] result: i32,
) {
    for caller in guarded_callers().filter(|caller| dialects.contains(&caller.dialect)).map(names) {
        // The linker that built a DLL need not be that of the dialect in which it is called.
        for dialect in [Gnu, Msvc] {
            let function = Caller { dialect, ..caller }.function(declaration);
            assert_eq!(function.address, caller.library.export(export).unwrap());
            assert_eq!(function.call::<i32>(&[&10, &20]), result);
        }
    }
}

#[test]
fn exactly_one_ordinal_leads_to_an_export() {
    for Caller { library, .. } in guarded_callers().map(names) {
        let wanted = library.export("cdecl_any").unwrap();
        assert_eq!((1..200).filter(|ordinal| library.ordinal(*ordinal).ok() == Some(wanted)).count(), 1);
        assert_eq!(library.ordinal(9999).unwrap_err().to_string(), "the DLL does not export ordinal 9999");
    }
}

#[test]
fn a_wrong_count_of_bytes_finds_nothing_and_says_what_was_tried() {
    for caller in guarded_callers().map(names) {
        let error =
            caller.library.find("stdcall_8", &caller.signature("int __stdcall f(int)"), caller.dialect).unwrap_err();
        assert_eq!(error.to_string(), "the DLL does not export stdcall_8 or stdcall_8@4 or _stdcall_8@4");
    }
}

#[test]
fn a_missing_dll_is_named() {
    // SAFETY: there is nothing to load.
    let error = unsafe { Library::open("no-such-file.dll") }.unwrap_err();
    assert!(matches!(error, LookupError::Load { path, .. } if path == "no-such-file.dll"));
}
