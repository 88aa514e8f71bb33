//! What decorated and mangled names add, and near names.

use callconv_inspect::Candidates::{self, One};
use callconv_inspect::Convention::*;
use callconv_inspect::{Kind, Reading, near_names};
use rstest::rstest;

use crate::build::{Compiler, Folder, compiled};
use crate::conventions;

pub const CPP_SOURCE: &str = "
    struct Big { int a, b, c; };
    struct K { virtual int v(double); API int relay(double); API Big big(int); API static int count; };
    int K::relay(double a) { [[clang::musttail]] return v(a); }
    Big K::big(int a) { return {a, a, a}; }
    int K::count;
    API int __fastcall fast(long long, char, float, void *, int) { return 0; }
    API double __stdcall scale(double a, short) { return a; }
    API int sum(int a, ...) { return a; }
    extern \"C\" API int __vectorcall vector(int a, double) { return a; }";

#[test]
fn a_mangled_name_agrees_with_the_code() {
    let inspection = compiled(Compiler::ClangMsvc, "lib.cpp", CPP_SOURCE, "-O2");
    for (name, convention, by_name, by_code) in [
        ("?fast@@YIH_JDMPAXH@Z", One(Fastcall), Some(16), Some(16)),
        ("?scale@@YGNNF@Z", One(Stdcall), Some(12), Some(12)),
        ("?sum@@YAHHZZ", One(Cdecl), Some(0), Some(0)),
        ("?relay@K@@QAEHN@Z", One(Thiscall), Some(8), None),
        ("?big@K@@QAE?AUBig@@H@Z", One(Thiscall), None, Some(8)),
        ("vector@@12", One(Vectorcall), None, Some(0)),
    ] {
        let export = inspection.export(name).unwrap();
        assert_eq!((export.from_name.popped, export.from_code.popped), (by_name, by_code), "{export}");
        assert_eq!((export.convention, export.popped), (Some(convention), by_name.or(by_code)), "{export}");
    }
    assert_eq!(inspection.export("?count@K@@2HA").unwrap().kind, Kind::Data);
}

#[rstest]
#[case(Compiler::Gcc, "hidden@4")]
#[case(Compiler::ClangMsvc, "_hidden@4")]
fn the_number_in_a_decorated_name_leaves_out_the_hidden_pointer(#[case] compiler: Compiler, #[case] name: &str) {
    let inspection = compiled(compiler, "lib.c", conventions::SOURCE, "-O2");
    let export = inspection.export(name).unwrap();
    assert_eq!(export.from_name, Reading { convention: Some(One(Stdcall)), popped: None });
    assert!(export.popped == Some(8) && export.to_string().contains("hidden pointer"), "{export}");
}

#[test]
fn code_outranks_a_name_that_it_belies() {
    let source = "int f(int a) __asm__(\"_f@12\"); int f(int a) { return a; }";
    let export = &compiled(Compiler::Gcc, "lib.c", source, "-O2").exports[0];
    assert_eq!((export.convention, export.popped), (Some(One(Cdecl)), Some(0)));
    assert!(export.to_string().contains("disagree"), "{export}");
}

#[test]
fn a_mingw_member_is_demangled_and_judged_by_its_code() {
    let source = "struct K { int b; API int get(int); }; int K::get(int a) { return a + b; }";
    let export = &compiled(Compiler::Gcc, "lib.cpp", source, "-O2").exports[0];
    assert_eq!(
        (export.demangled.as_deref(), export.convention),
        (Some("K::get(int)"), Some(Candidates::THISCALL_OR_FASTCALL))
    );
}

#[rstest]
#[case::case("muldiv", &["MulDiv"])]
#[case::swapped_letters("MulDvi", &["MulDiv"])]
#[case::suffix("MessageBox", &["MessageBoxA", "MessageBoxW"])]
#[case::decoration("add", &["?add@@YAHHH@Z", "@add@8", "_Add@8", "_Z3addii"])]
#[case::needless_decoration("_MulDiv@12", &["MulDiv"])]
#[case::nothing_near("Frobnicate", &[])]
fn near_names_see_through_case_typos_and_decoration(#[case] wanted: &str, #[case] expected: &[&str]) {
    let names = [
        "MulDiv",
        "MessageBoxA",
        "MessageBoxW",
        "MessageBoxIndirectA",
        "_Add@8",
        "@add@8",
        "?add@@YAHHH@Z",
        "_Z3addii",
    ];
    assert_eq!(near_names(wanted, names), expected);
}

#[test]
fn a_misspelt_export_is_answered_with_the_near_names() {
    let folder = Folder::new();
    let dll = folder.dll(Compiler::Gcc, "lib.c", conventions::SOURCE, "");
    let expected = format!("{} has no export `Standard`; did you mean `standard@12`?", dll.display());
    let selected = callconv_inspect::inspect(&dll).unwrap().select(&["plain", "Standard"]);
    assert_eq!(selected.unwrap_err().to_string(), expected);
    let outline = callconv_inspect::outline(&dll).unwrap();
    assert_eq!(outline.require_export("Standard").unwrap_err().to_string(), expected);
    outline.require_export("plain").unwrap();
}
