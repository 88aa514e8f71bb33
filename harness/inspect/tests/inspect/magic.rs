//! Magic DLLs and their function tables.

use callconv_inspect::Inspection;
use rstest::rstest;

use crate::build::{Compiler, compiled};

pub fn source(records: &str, bind: &str) -> String {
    format!(
        r#"#pragma pack(1)
        struct function {{ char *name; void *code; unsigned short count; char *attributes; }};
        struct module {{ short uses; void *init, *term; short count; struct function *functions; char *name; short context; }};
        static int *add(int *a, int *b) {{ *a += *b; return a; }}
        static int *__stdcall popper(int *a) {{ return a; }}
        struct function functions[] = {{ {records} }};
        struct module module = {{ 0, 0, 0, sizeof functions / 14, functions, "Maths" }}, blank, *chosen;
        API void *MAGIC_BIND(void) {{ {bind}; }}"#
    )
}

pub const ADD: &str = r#"{"Add", add, 2, "LLL"}"#;

fn magic_dll(records: &str, bind: &str) -> Inspection {
    compiled(Compiler::Gcc, "lib.c", &source(records, bind), "-O2")
}

#[rstest]
fn the_function_table_is_read_from_the_file(
    #[values(Compiler::Gcc, Compiler::ClangMsvc)] compiler: Compiler,
    #[values("-O0", "-O2")] level: &str,
) {
    let records = format!(r#"{ADD}, {{"Plus", add, 2, "LLL"}}"#);
    let inspection = compiled(compiler, "lib.c", &source(&records, "return &module"), level);
    assert!(inspection.magic);
    let table = "Magic function table of Maths\n  Add   LLL       UDF('lib.Add', a1, a2)\n  Plus  LLL       UDF('lib.Plus', a1, a2)";
    assert!(inspection.to_string().ends_with(table), "{inspection}");
    assert_eq!(inspection.select(&["Plus"]).unwrap().magic_table.unwrap().functions.len(), 1);
}

#[rstest]
#[case(r#"{0, add, 2, "LLL"}"#, "it has no name")]
#[case(r#"{"f", 0, 2, "LLL"}"#, "it points at no code")]
#[case(r#"{"f", add, 2, 0}"#, "it has no attribute string")]
#[case(
    r#"{"f", add, 2, "LL"}"#,
    "its attribute string has 2 letters and needs 3: one for each argument, then one for the result"
)]
#[case(r#"{"f", add, 2, "LQL"}"#, "the attribute letter 'Q' is unknown: use one of AULDTB")]
#[case(r#"{"f", add, 31, "LLLLLLLLLLLLLLLLLLLLLLLLLLLLLLLL"}"#, "it has 31 arguments, and Magic allows 30")]
#[case(r#"{"f", popper, 1, "LL"}"#, "it is stdcall, and Magic calls it as cdecl")]
fn a_faulty_record_is_listed_with_its_fault(#[case] record: &str, #[case] problem: &str) {
    let table = magic_dll(record, "return &module").magic_table.unwrap();
    assert_eq!(table.functions[0].problems, [problem]);
    assert_eq!(table.functions[0].call, None);
}

#[rstest]
#[case("return chosen", "known only at run time")]
#[case("return chosen ? &module : &blank", "known only at run time")]
#[case("blank = module; return &blank", "filled in at run time")]
#[case("return 0", "null pointer")]
fn a_table_that_is_not_in_the_file_is_not_guessed(#[case] bind: &str, #[case] reason: &str) {
    let inspection = magic_dll(ADD, bind);
    assert!(inspection.magic && inspection.to_string().contains(reason), "{inspection}");
    assert!(inspection.magic_table.unwrap().functions.is_empty());
}
