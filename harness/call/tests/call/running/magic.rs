//! Magic's forms, rules and errors.

use std::fs;

use callconv_abi::Check;
use callconv_call::{Cnv, Error, Form, MagicDll, MagicReport, MagicRequest, exercise_mocks};
use rstest::rstest;
use serde_json::json;

use super::{locate, sent, turn};

fn evaluate(expression: &str) -> Result<MagicReport, Error> {
    let _turn = turn();
    let mut request = MagicRequest::new(expression).unwrap();
    request.set_dll(locate(request.dll()).to_string_lossy());
    // SAFETY: the tests call only mocks and harmless functions.
    sent(unsafe { sent(request).perform() })
}

fn open(dll: &str) -> MagicDll {
    // SAFETY: the mocks are safe to load.
    unsafe { MagicDll::open(locate(dll)) }.unwrap()
}

#[rstest]
#[case("CallDLL('mock_standard.CAdd', '4444', 1, 2, 18)")]
#[case("CallDLLS('kernel32.MulDiv', '4444', 6, 7, 2)")]
#[case("CallDLLF('mock_standard.FastAdd', '4444', 1, 2, 18)")]
#[case("UDF('mock_magic.Add', 1, 20)")]
#[case("UDFS('mock_magic.Add', 1, 20)")]
#[case("UDFF('mock_magic.Add', 1, 20)")]
#[case("UDF('@mock_standard.CAdd', '4444', 1, 2, 18)")]
#[case("UDFS('@mock_standard.StandardAdd', '4444', 1, 2, 18)")]
#[case("UDFS('mock_standard.StandardAdd', '4444', 1, 2, 18)")]
#[case("UDFF('mock_standard.FastAdd', '4444', 1, 2, 18)")]
#[case("CALL UDP 'mock_magic.Add', 1, 20")]
#[case("CALL UDP '@mock_standard.CAdd', '4444', 1, 2, 18, cnv=C")]
#[case("CALL UDP '@mock_standard.StandardAdd', '4444', 1, 2, 18, cnv=Standard")]
#[case("CALL UDP 'mock_standard.FastAdd', '4444', 1, 2, 18, cnv=Fast")]
#[case("UDF('mock_magic.SumBytes', X'0114ff', 2)")]
#[case("CallDLLS('kernel32.GetProfileIntA', 'AA44', 'no such section', 'key', 21)")]
fn each_form_reaches_its_function(#[case] expression: &str) {
    let json = serde_json::to_value(evaluate(expression).unwrap()).unwrap();
    assert_eq!([&json["result"], &json["findings"]], [&json!(21), &json!([])]);
}

#[rstest]
#[case("UDF('mock_magic.Version')", json!("mock 1.0"), json!([]))]
#[case("UDF('mock_magic.Fill', VAR(3, 'a'), 120, 3)", json!(3), json!(["a", 120, 3]))]
#[case("CALL UDP 'mock_magic.Fill', VAR(3, 'a'), 120, 3", json!(3), json!(["xxx", 120, 3]))]
#[case("CallDLL('mock_standard.CStore', 'L40', 1, 9)", json!(null), json!([1, 9]))]
#[case("CALL UDP '@mock_standard.CStore', 'L40', 1, 9", json!(null), json!([9, 9]))]
#[case("CALL UDP '@mock_standard.CStore', 'T40', VAR(4), 258", json!(null), json!([[2, 1, 0, 0], 258]))]
#[case("CallDLL('mock_standard.CEchoA', 'VV', 4096)", json!(4096), json!([4096]))]
#[case("CallDLL('mock_standard.CEchoA', 'VA', 0)", json!(null), json!([0]))]
#[case("CallDLL('mock_standard.CEcho1', '11', 'A')", json!(65), json!(["A"]))]
fn only_call_udp_writes_arguments_back(
    #[case] expression: &str,
    #[case] result: serde_json::Value,
    #[case] arguments: serde_json::Value,
) {
    let json = serde_json::to_value(evaluate(expression).unwrap()).unwrap();
    assert_eq!([&json["result"], &json["arguments"], &json["findings"]], [&result, &arguments, &json!([])]);
}

const NOT_FOUND: &str = "User function/procedure not found loaded\n";

#[rstest]
#[case("CALL UDP '@mock_magic.Add', 1, 2", NOT_FOUND, "without `@`")]
#[case("UDF('@mock_magic.Add', 'LLL', 1, 2)", NOT_FOUND, "without `@`")]
#[case("CallDLL('mock_magic.Add', 'LLL', 1, 2)", NOT_FOUND, "without `@`")]
#[case("UDF('mock_magic.add', 1, 2)", NOT_FOUND, "Case matters: it has Add")]
#[case("UDF('mock_magic.Subtract', 1, 2)", NOT_FOUND, "Version, Inits")]
#[case("CallDLLS('kernel32.muldiv', '4444', 6, 7, 2)", NOT_FOUND, "Case matters")]
#[case("CALL UDP 'mock_standard.CAdd', 1, 2, 3", "Failed to load driver: MOCK_STANDARD.DLL\n", "use `@`")]
#[case("UDF('mock_standard.CAdd', '4444', 1, 2, 3)", "Failed to load driver: MOCK_STANDARD.DLL\n", "use `@`")]
#[case("UDF('mock_absent.Add')", "Failed to load driver: MOCK_ABSENT.DLL\n", "cannot load")]
#[case("UDF('@mock_standard.CAdd', 1, 2, 3)", "a standard DLL needs a type string", "")]
#[case("UDF('mock_magic.Add', 1)", "`Add 'LLL'` takes 2 arguments, not 1", "")]
#[case("UDF('mock_magic.Add', 1, 'two')", "argument 2 (letter L)", "must be a number")]
fn an_error_is_magics_own_where_it_has_one(#[case] expression: &str, #[case] start: &str, #[case] cause: &str) {
    let error = evaluate(expression).unwrap_err().to_string();
    assert!(error.starts_with(start) && error.contains(cause), "{error}");
}

#[rstest]
#[case("null_module", "the module record, which MAGIC_BIND returns, is null")]
#[case("null_table", "the function records is null")]
#[case("null_name", "record 2, the pointer to its name is null")]
#[case("null_code", "record 2 (Bad), the pointer to its code is null")]
#[case("null_attributes", "its attribute string is null")]
#[case("wild_attributes", "is 0x00000010, where it cannot be read")]
#[case("wild_init", "in init, it crashed with an access violation")]
#[case("too_many", "31 arguments, and Magic allows 30")]
#[case("wrong_length", "has 2 letters and needs 3")]
#[case("unknown_letter", "letter 'Q' is unknown")]
fn a_malformed_record_is_named(#[case] mock: &str, #[case] expected: &str) {
    let error = evaluate(&format!("UDF('mock_{mock}.Echo', 1)")).unwrap_err();
    assert!(matches!(&error, Error::Malformed { problem, .. } if problem.contains(expected)), "{error}");
}

#[rstest]
#[case("UDF('mock_faulty.Overrun', 'abc', 4)", &[Check::Argument], "by at least 1 byte")]
#[case("UDF('mock_faulty.Overrun', VAR(5000), 5010)", &[Check::Argument], "the 5001 bytes of argument 1")]
#[case("UDF('mock_faulty.Overrun', VAR(9), 1000000)", &[Check::Argument, Check::Crash], "overran")]
#[case("UDF('mock_faulty.NotCdecl', 1, 2)", &[Check::Stack], "popped 8 bytes: it looks like stdcall")]
#[case("UDFS('mock_faulty.NotCdecl', 1, 2)", &[Check::Stack], "a Magic DLL's function is cdecl")]
#[case("UDF('mock_faulty.ByValue', 7)", &[Check::Result], "it returned 0x00000007")]
#[case("UDF('mock_faulty.Crash', 16)", &[Check::Crash], "touching 0x00000010")]
#[case("UDF('mock_faulty_term.Version')", &[Check::Stack], "term(void)")]
#[case("CallDLL('kernel32.MulDiv', '4444', 6, 7, 2)", &[Check::Stack], "Call it with CallDLLS.")]
#[case("CALL UDP '@msvcrt.abs', '44', 1, cnv=Standard", &[Check::Stack], "Call it with CALL UDP cnv=C.")]
fn a_faulty_function_is_a_finding(#[case] expression: &str, #[case] checks: &[Check], #[case] text: &str) {
    let report = evaluate(expression).unwrap();
    assert_eq!(report.findings.iter().map(|finding| finding.check).collect::<Vec<_>>(), checks, "{report}");
    assert!(report.to_string().contains(text), "{report}");
}

#[test]
fn the_table_lists_the_functions() {
    let _turn = turn();
    let mut dll = open("mock_magic.dll");
    let table = dll.table().unwrap();
    let fill = table.functions.iter().find(|function| function.name == "Fill").unwrap();
    assert_eq!((&*table.module, table.functions.len(), &*fill.attributes), ("Mock", 13, "ALLL"));
}

#[test]
fn init_runs_once_on_binding_and_term_on_unloading() {
    let _turn = turn();
    // SAFETY: these mocks only count.
    let count =
        |dll: &mut MagicDll, name| unsafe { dll.call(Form::Udf(Cnv::C), name, &[]) }.unwrap().result.to_string();
    let counts = |dll: &mut MagicDll| ["Inits", "Terms"].map(|name| count(dll, name));
    // The watcher keeps the DLL and its counts in memory.
    let mut watcher = open("mock_magic.dll");
    assert_eq!(counts(&mut watcher), ["1", "0"]);
    assert_eq!(counts(&mut open("mock_magic.dll")), ["2", "0"]);
    assert_eq!(open("mock_magic.dll").unload(), []);
    assert_eq!(counts(&mut watcher), ["2", "1"]);
}

#[test]
fn a_wrong_result_from_a_mock_is_found_and_shrunk() {
    let changed = tempfile::tempdir().unwrap();
    // SAFETY: the folder is this test's own, and holds nothing but mocks.
    let exercise = || sent(unsafe { exercise_mocks(changed.path(), 1, 2000) }).findings;
    assert_eq!(exercise()[0].check, Check::Lookup);
    for (from, to) in [("mock_standard.dll", "mock_standard.dll"), ("mock_wrong_result.dll", "mock_magic.dll")] {
        fs::copy(locate(from), changed.path().join(to)).unwrap();
    }
    let findings = exercise();
    assert_eq!(findings.len(), 6, "each of the forms that reach a table: {findings:?}");
    let is_least = |value| findings.iter().any(|finding| finding.expected.contains(&format!("EchoL', {value}),")));
    assert!(
        findings.iter().all(|finding| finding.check == Check::Result) && (is_least(1) || is_least(-1)),
        "{findings:?}"
    );
}
