//! The gate on real libffi, blessed once, with faults and repairs put into its sources.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use callconv_abi::Check;
use callconv_mutate::Libffi;
use callconv_suite::Report;
use callconv_suite::report::Standing;
use rstest::rstest;

use crate::sandbox::{Ran, Runnable, Sandbox, assert_holds, sandbox, source};

const FFI_C: &str = "x86/ffi.c";
const SYSV_S: &str = "x86/sysv.S";
const BEFORE_CALL: &str = "  ffi_call_i386 (frame, stack);";
const BEFORE_BODY: &str = "  frame->fun (cif, rvalue";
const EACH_ARGUMENT: &str = "      if (z <= FFI_SIZEOF_ARG && t != FFI_TYPE_STRUCT)\n        {";
const NOW_AND_THEN: &str = "(__builtin_ia32_rdtsc () >> 7) % 5000 == 0";

static LIBFFI: LazyLock<Libffi> = LazyLock::new(|| {
    let prefix = Command::new(source("ci/libffi-prefix")).ran().exits(0).stdout;
    Libffi { prefix: PathBuf::from(prefix.trim_end()), checkout: source("") }
});

static BLESSED: LazyLock<String> = LazyLock::new(|| {
    let sandbox = sandbox();
    run(&sandbox, FFI_C, &[], "--bless").exits(0);
    sandbox.read("known.toml")
});

fn run(sandbox: &Sandbox, file: &str, edits: &[(&str, &str)], more: &str) -> Ran {
    LIBFFI.build_edited(file, edits, &sandbox.path("")).unwrap();
    sandbox.json(&format!("run --ffi adapter.dll --dialect gnu --expect known.toml {more}"))
}

fn gate(sandbox: &Sandbox, file: &str, edits: &[(&str, &str)], more: &str) -> Ran {
    sandbox.write("known.toml", &*BLESSED);
    run(sandbox, file, edits, more)
}

fn checks(report: &Report) -> Vec<Check> {
    report.findings.iter().flat_map(|finding| finding.checks()).collect()
}

#[rstest]
fn unchanged_it_is_green_on_another_seed_and_skips_little(sandbox: Sandbox) {
    let report = gate(&sandbox, FFI_C, &[], "--seed 2").exits(0).report();
    assert!(report.skipped < report.cases / 50 && report.uncovered.is_empty(), "{report}");
}

#[rstest]
#[case::inside_a_known_condition(
    "  switch (cabi)\n    {\n    case FFI_STDCALL:\n      return",
    "if (cabi == FFI_THISCALL && n == 3 && arg_types[1]->type == FFI_TYPE_SINT32 && arg_types[2]->type == FFI_TYPE_DOUBLE) \
     narg_reg--;",
    Check::Stack
)]
#[case::where_cases_used_to_be_skipped(
    BEFORE_BODY,
    "if (cabi == FFI_FASTCALL && n == 3 && arg_types[2]->size == 12 && arg_types[2]->type == FFI_TYPE_STRUCT) \
     ((int *) avalue[2])[1]++;",
    Check::Argument
)]
#[case::a_crash_now_and_then(BEFORE_CALL, &format!("if ({NOW_AND_THEN}) *(volatile int *) 16 = 0;"), Check::Crash)]
#[case::a_wrong_value_now_and_then(
    EACH_ARGUMENT,
    &format!("int other; if (t == FFI_TYPE_SINT32 && {NOW_AND_THEN}) other = ~*(int *) valp, valp = &other;"),
    Check::Argument
)]
#[case::a_bool_read_as_32_bits(
    BEFORE_BODY,
    "for (i = 0; i < n; i++) if (arg_types[i]->type == FFI_TYPE_UINT8 && *(int *) avalue[i] && !*(char *) avalue[i]) \
     *(char *) avalue[i] = 1;",
    Check::Argument
)]
#[case::four_bytes_read_of_a_char(EACH_ARGUMENT, "if (z == 1) (void) *(volatile int *) valp;", Check::Memory)]
#[case::eight_bytes_stored_for_a_float(
    BEFORE_CALL,
    "if (flags == X86_RET_FLOAT) ((volatile int *) rvalue)[1] = 0;",
    Check::Memory
)]
#[case::right_only_the_first_time(
    BEFORE_CALL,
    "if (cif->nargs > 1 && cabi == FFI_MS_CDECL) cif->nargs--;",
    Check::Argument
)]
#[case::a_struct_cut_at_1024_bytes(
    "\t      memcpy (argp, valp, z);\n\t      argp += za;",
    "if (z > 1024) z = 1024;",
    Check::Argument
)]
#[case::plus_infinity_clamped(
    EACH_ARGUMENT,
    "static const double most = __DBL_MAX__; if (t == FFI_TYPE_DOUBLE && *(UINT64 *) valp == 0x7FFULL << 52) valp = (void *) &most;",
    Check::Argument
)]
#[case::a_misaligned_stack(
    "  argp = (dir < 0 ? stack + bytes : stack);",
    "stack = (char *) alloca (bytes + 64) + 2;",
    Check::Alignment
)]
#[case::one_struct_type_used_twice(
    EACH_ARGUMENT,
    "if (t == FFI_TYPE_STRUCT && i > 0 && arg_types[i - 1] == ty) valp = avalue[i - 1];",
    Check::Argument
)]
fn a_statement_that_adds_a_fault_is_red(
    sandbox: Sandbox,
    #[case] before: &str,
    #[case] statement: &str,
    #[case] check: Check,
) {
    let report = gate(&sandbox, FFI_C, &[(before, &format!("{statement}\n{before}"))], "--fail-fast").exits(1).report();
    // A fault that comes by the clock may look like wear, if it comes again when the cases are repeated.
    let is_timed = statement.contains(NOW_AND_THEN);
    assert!(checks(&report).contains(&check) || is_timed && checks(&report) == [Check::Damage], "{report}");
}

const REFUSE_STRUCTS: (&str, &str) = ("  arg->size = 0;", "  return FFI_BAD_TYPEDEF;");

#[rstest]
#[case::every_struct_refused("prep_cif.c", REFUSE_STRUCTS, Check::Capability)]
#[case::closures_never_freed("closures.c", ("  dlfree (ptr);\n}", "}"), Check::Leak)]
#[case::a_result_not_widened(SYSV_S, ("\tmovsbl\t%al, %eax\n\tmov\t", "\tmovzbl\t%al, %eax\n\tmov\t"), Check::Error)]
#[case::a_float_stored_as_a_double(SYSV_S, ("\tfstps\t", "\tfstpl\t"), Check::Memory)]
#[case::edx_not_saved(SYSV_S, ("movl\t%edx, closure_CF+16+R_EDX*4(%esp)", "nop"), Check::Argument)]
#[case::another_wrong_pop(FFI_C, ("narg_reg * FFI_SIZEOF_ARG", "narg_reg * 2"), Check::Stack)]
fn an_edit_that_makes_a_fault_is_red(
    sandbox: Sandbox,
    #[case] file: &str,
    #[case] edit: (&str, &str),
    #[case] check: Check,
) {
    let report = gate(&sandbox, file, &[edit], "--fail-fast").exits(1).report();
    assert!(checks(&report).contains(&check), "{report}");
}

#[rstest]
fn one_slot_for_every_closure_is_red(sandbox: Sandbox) {
    let edits = [
        ("struct closure_frame\n{", "static void *slot;\nstruct closure_frame\n{"),
        ("avalue, frame->user_data);", "avalue, slot);"),
        ("  closure->user_data = user_data;", "  slot = user_data;"),
    ];
    let report = gate(&sandbox, FFI_C, &edits, "--fail-fast").exits(1).report();
    assert_holds(&report.findings[0].title(), "many-callbacks");
}

#[rstest]
fn mending_float_structs_but_not_double_ones_is_green(sandbox: Sandbox) {
    let mended =
        "if (size == 4 && cif->rtype->elements[0]->type == FFI_TYPE_FLOAT) flags = X86_RET_FLOAT; else if (size == 1)";
    let report = gate(&sandbox, FFI_C, &[("if (size == 1)", mended)], "--seed 3").exits(0).report();
    assert!(report.known.iter().any(|known| known.standing == Standing::PartlyMended), "{report}");
}

#[rstest]
fn mending_the_closures_pops_is_green(sandbox: Sandbox) {
    let edit = ("(cif->bytes - (narg_reg * FFI_SIZEOF_ARG))", "(argp - stack)");
    let report = gate(&sandbox, FFI_C, &[edit], "--seed 4").exits(0).report();
    assert!(
        report.known.iter().any(|known| known.check == Check::Crash && known.standing == Standing::Gone),
        "{report}"
    );
}

#[rstest]
fn the_first_releases_file_still_gates(sandbox: Sandbox) {
    sandbox.copy_stored("libffi-gnu-format-1.toml", "known.toml");
    // Both are the adapter's doing: it has dropped variadic closures and gained unions, as libffi's manual has it.
    let findings = run(&sandbox, FFI_C, &[], "").exits(1).report().findings;
    assert_eq!(findings.len(), 2, "{findings:?}");
    assert_holds(&findings[0].expected, "its callbacks still support: variadic");
    assert_holds(&findings[1].prototype, "union");
    let report = run(&sandbox, "prep_cif.c", &[REFUSE_STRUCTS], "--cases 2000").exits(1).report();
    assert_holds(&report.to_string(), "its calls still support: struct");
}
