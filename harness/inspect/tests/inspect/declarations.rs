//! The declarations, and the text that shows them.

use callconv_inspect::{Declarations, Inspection};

use crate::build::{Compiler, assembled, compiled};
use crate::{conventions, names};

fn declarations<'a>(inspection: &'a Inspection, name: &str) -> &'a Declarations {
    inspection.export(name).unwrap().declarations.as_ref().unwrap()
}

#[test]
fn a_selected_export_is_shown_alone_in_four_languages() {
    let inspection = compiled(Compiler::ClangMsvc, "lib.c", conventions::SOURCE, "-O2");
    let ordinal = inspection.export("_choose@8").unwrap().ordinal;
    let text = inspection.select(&["_choose@8"]).unwrap().to_string();
    for line in [
        "convention  stdcall",
        "pops        8 bytes",
        "jumps through a table",
        "int __stdcall choose(int a1, int a2);",
        r#"#[link(name = "lib", kind = "raw-dylib", import_name_type = "undecorated")]"#,
        &format!(r#"unsafe extern "stdcall" {{ #[link_ordinal({ordinal})] fn choose(a1: i32, a2: i32) -> i32; }}"#),
        r#"[DllImport("lib.dll", EntryPoint = "_choose@8", ExactSpelling = true, CallingConvention = CallingConvention.StdCall)]"#,
        "static extern int choose(int a1, int a2);",
        "CallDLLS('lib._choose@8', '444', a1, a2)",
    ] {
        assert!(text.contains(line), "no `{line}` in\n{text}");
    }
    assert!(!text.contains("plain"), "{text}");
}

#[test]
fn a_language_that_lacks_the_convention_gets_no_declaration() {
    let inspection = compiled(Compiler::Gcc, "lib.c", conventions::SOURCE, "-O2 -Wl,--kill-at");
    let (fast, member) = (declarations(&inspection, "fast"), declarations(&inspection, "member"));
    assert_eq!((&fast.pinvoke, fast.magic.as_deref()), (&None, Some("CallDLLF('lib.fast', '4444', a1, a2, a3)")));
    assert_eq!((&member.magic, member.c.as_str()), (&None, "int __thiscall member(void* a1, int a2);"));
}

#[test]
fn magic_reaches_a_lone_argument_in_ecx_as_fastcall() {
    let magic = assembled("mov eax, ecx; ret").declarations.unwrap().magic;
    assert_eq!(magic.as_deref(), Some("CallDLLF('lib.f', 'V4', a1)"));
}

#[test]
fn a_mangled_name_gives_the_real_types() {
    let inspection = compiled(Compiler::ClangMsvc, "lib.cpp", names::CPP_SOURCE, "-O2");
    assert_eq!(declarations(&inspection, "?scale@@YGNNF@Z").c, "double __stdcall scale(double a1, short a2);");
    assert_eq!(declarations(&inspection, "?sum@@YAHHZZ").c, "int __cdecl sum(int a1, ...);");
}

#[test]
fn a_c_declaration_compiles_to_a_function_that_pops_the_same() {
    let original = compiled(Compiler::Gcc, "lib.c", conventions::SOURCE, "-O2 -Wl,--kill-at");
    let prototypes = original.exports.iter().filter_map(|export| export.declarations.as_ref());
    let source: String =
        prototypes.map(|declared| format!("API {}", declared.c.replace(';', "{ return 0; }"))).collect();
    let rebuilt = compiled(Compiler::Gcc, "lib.c", &source, "-O2 -Wl,--kill-at");
    assert_eq!(rebuilt.exports.len(), 7);
    for export in rebuilt.exports {
        assert_eq!(export.popped, original.export(&export.label()).unwrap().popped, "{export}");
    }
}
