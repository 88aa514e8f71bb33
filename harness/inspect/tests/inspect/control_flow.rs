//! Finding a function's own `ret`, and no other.

use callconv_inspect::{Kind, inspect};
use rstest::rstest;

use crate::build::{Compiler, Folder, assembled, export_f};

#[rstest]
#[case::tail_call("jmp g; ret 4; g: ret 8")]
#[case::call_is_not_followed("push 0; call g; ret 8; g: ret 4")]
#[case::recursion("test ebx, ebx; jz 1f; push 0; push 0; call _f; 1: ret 8")]
#[case::breakpoint("int3; ret 8")]
#[case::pointer_with_an_initial_value("jmp [p]; g: ret 8; .data; p: .long g")]
#[case::table_beside_another(
    "jmp [t + ebx*4]; a: ud2; b: ret 8; jmp [u + ebx*4]; c: ret 4; .data; t: .long a, b; u: .long c"
)]
#[case::table_through_a_register("mov ebx, [t + ebx*4]; jmp ebx; a: ret 8; .data; t: .long a")]
#[case::callee_that_loops("jz 1f; ret 8; 1: call g; ret 4; g: jmp g")]
#[case::fast_fail("jz 1f; ret 8; 1: int 0x29; ret 4")]
#[case::trap_after_a_call("jz 1f; call [ebx]; ret 8; 1: call [esi]; int3; ret 4")]
#[case::prologue_after_a_call("jz 1f; call [ebx]; ret 8; 1: call [esi]; push ebp; mov ebp, esp; pop ebp; ret 4")]
#[case::gap_after_a_call("jz 1f; call [ebx]; ret 8; 1: call [esi]; .p2align 4; ret 4")]
#[case::aligned_loop_after_a_call("call [ebx]; .p2align 4; 1: dec esi; jnz 1b; ret 8")]
#[case::balanced_return_wins("jz 1f; ret 8; 1: call [ebx]; ret 4")]
#[case::epilogue_after_an_endless_call("push ebp; mov ebp, esp; call g; leave; ret 8; g: jmp g")]
fn the_walk_ends_at_the_functions_own_return(#[case] body: &str) {
    let export = assembled(body);
    assert_eq!(export.popped, Some(8), "{export}");
}

#[rstest]
#[case::virtual_tail_call("mov ebx, [ecx]; jmp [ebx + 8]; ret 4", "known only at run time")]
#[case::pointer_set_at_run_time("jmp [p]; ret 4; .data; p: .long 0", "known only at run time")]
#[case::returns_that_disagree("jz 1f; ret 4; 1: ret 8", ", but ")]
#[case::return_as_a_jump("push ebx; ret", "ESP moved")]
#[case::return_as_a_jump_with_esp_lost("and esp, -16; push ebx; ret", "pushed itself")]
#[case::zeros(".long 0; ret 4", "no ordinary code")]
fn what_cannot_be_told_is_unknown_with_the_reason(#[case] body: &str, #[case] reason: &str) {
    let export = assembled(body);
    assert_eq!((export.convention, export.popped, export.never_returns), (None, None, false));
    assert!(export.declarations.is_none() && export.to_string().contains(reason), "{export}");
}

#[test]
fn a_call_to_exit_process_does_not_run_into_the_next_function() {
    let export = export_f(&Folder::new().assemble("push 0; call _ExitProcess@4; ret 4", "-lkernel32"));
    assert_eq!((export.popped, export.never_returns), (None, true));
}

#[test]
fn a_jump_to_a_standard_c_function_pops_nothing() {
    assert_eq!(export_f(&Folder::new().assemble("jmp _free", "-lmsvcrt")).popped, Some(0));
}

fn folder_with_other_dll() -> Folder {
    let folder = Folder::new();
    folder.dll(Compiler::Gcc, "other.c", "API int __stdcall g(int a, int b) { return a + b; }", "-Wl,--kill-at");
    folder.write("other.def", "LIBRARY other.dll\nEXPORTS\ng");
    folder
}

#[test]
fn an_import_jump_is_followed_only_into_the_same_folder() {
    let folder = folder_with_other_dll();
    let dll = folder.assemble("jmp _g", "other.dll");
    std::fs::rename(folder.path("other.dll"), folder.path("OTHER.DLL")).unwrap();
    assert_eq!(export_f(&dll).popped, Some(8));

    std::fs::remove_file(folder.path("OTHER.DLL")).unwrap();
    let export = export_f(&dll);
    assert_eq!(export.popped, None);
    assert_eq!(export.evidence, ["jumps to other.dll!g, which is not in this folder"]);
}

#[test]
fn a_delay_loaded_import_is_followed() {
    let folder = folder_with_other_dll();
    folder.run("i686-w64-mingw32-dlltool -d other.def -y delayed.a");
    assert_eq!(export_f(&folder.assemble("jmp _g", "delayed.a -lmingwex -lkernel32 -lmsvcrt")).popped, Some(8));
}

#[test]
fn data_forwarders_and_ordinals_are_shown_as_what_they_are() {
    let folder = folder_with_other_dll();
    folder
        .write("lib.def", "EXPORTS\nf @1 NONAME\nv @3 DATA\nnear = other.g @4\nfar = absent.g @5\nring = lib.ring @6");
    let inspection = inspect(&folder.assemble("ret 4; .data; .globl _v; _v: .byte 0xc3", "lib.def")).unwrap();
    let found =
        inspection.exports.iter().map(|export| (export.name.as_deref(), export.ordinal, export.kind, export.popped));
    let expected = [
        (None, 1, Kind::Function, Some(4)),
        (Some("v"), 3, Kind::Data, None),
        (Some("near"), 4, Kind::Forwarder, Some(8)),
        (Some("far"), 5, Kind::Forwarder, None),
        (Some("ring"), 6, Kind::Forwarder, None),
    ];
    assert_eq!(found.collect::<Vec<_>>(), expected);
    assert!(inspection.to_string().contains("      4  stdcall                  8  near -> other!g\n"), "{inspection}");

    let json = serde_json::to_value(&inspection).unwrap();
    assert_eq!(json["magic"], false);
    assert_eq!((json["exports"][0]["name"].is_null(), &json["exports"][0]["convention"]), (true, &"stdcall".into()));
    assert_eq!((json["exports"][1]["popped"].is_null(), &json["exports"][1]["kind"]), (true, &"data".into()));
}

#[test]
fn a_very_long_chain_of_calls_does_not_exhaust_the_stack() {
    assert_eq!(assembled("call 1f; ret 8; 1: .rept 50000; call .+6; ret; .endr; ret").popped, Some(8));
}

#[test]
fn a_function_past_the_limit_is_unknown() {
    let export = assembled(".fill 1100000, 1, 0x43; ret 8");
    assert!(export.popped.is_none() && export.to_string().contains("too much code"), "{export}");
}
