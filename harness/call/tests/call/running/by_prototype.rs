//! Calls by prototype, into the system's DLLs and the mocks.

use callconv_abi::{Check, Dialect, parse};
use callconv_call::{CallReport, CallRequest, Error, Value};
use rstest::rstest;
use serde_json::json;

use super::{locate, sent};

fn perform(request: CallRequest) -> Result<CallReport, Error> {
    // SAFETY: the tests call only harmless functions, whose faults the guard survives.
    sent(unsafe { sent(request).perform() })
}

fn request(dll: &str, prototype: &str, arguments: &[&str]) -> CallRequest {
    CallRequest::new(locate(dll).to_string_lossy(), prototype, arguments.iter().copied(), Dialect::Msvc).unwrap()
}

fn call(dll: &str, prototype: &str, arguments: &[&str]) -> CallReport {
    perform(request(dll, prototype, arguments)).unwrap()
}

#[test]
fn a_right_declaration_gives_the_result_and_no_finding() {
    let report = call("kernel32.dll", "int WINAPI MulDiv(int, int, int)", &["6", "7", "2"]);
    let json = serde_json::to_value(&report).unwrap();
    assert_eq!([&json["result"], &json["popped"], &json["findings"]], [&json!(21), &json!(12), &json!([])]);
    assert_eq!(report.to_string(), "result      21\nlast error  0\npopped      12 bytes");
}

#[rstest]
#[case("int atoi(const char *)", &["-123"], "-123")]
#[case("size_t wcslen(const wchar_t *)", &["a𝄞"], "3")]
#[case("int memcmp(void *, void *, size_t)", &["L\"a\"", "hex:6100", "2"], "0")]
#[case("uint64_t _strtoui64(char *, char **, int)", &["ffffffffffffffff", "null", "16"], "18446744073709551615")]
#[case("double ldexp(double, int)", &["0.75", "2"], "3.0")]
#[case("double fabs(double)", &["-inf"], "\"inf\"")]
#[case("div_t div(int, int)", &["7", "2"], "{quot = 3, rem = 1}")]
fn values_of_each_kind_make_the_trip(#[case] prototype: &str, #[case] arguments: &[&str], #[case] result: &str) {
    let report = call("msvcrt.dll", prototype, arguments);
    assert_eq!((report.result.to_string(), report.findings), (result.to_owned(), vec![]));
}

#[test]
fn a_struct_goes_in_and_out_with_its_bitfields_arrays_unions_and_pointers() {
    let prototype = "struct mixed { signed char tag : 3; unsigned char flags : 5; short pair[2]; \
        union { double real; long long integer; }; char *text; }; struct mixed __stdcall Advance(struct mixed m)";
    let report = call("mock_standard.dll", prototype, &["{-3, 30, [5, 6], {real = 1.25}, \"hi\"}"]);
    assert_eq!(report.result.to_string(), "{tag = -4, flags = 31, pair = [5, 11], real = 2.5, text = 0}");
    assert_eq!((&*report.buffers[0].name, &report.buffers[0].value), ("m.text", &"HI".into()));
}

#[test]
fn a_long_double_is_that_of_the_dialect() {
    let size = call("mock_standard.dll", "int LongDoubleSize(void)", &[]).result;
    let dialect = if size == 12.into() { Dialect::Gnu } else { Dialect::Msvc };
    let dll = locate("mock_standard.dll");
    let request = CallRequest::new(dll.to_string_lossy(), "long double Halve(long double)", ["-5"], dialect);
    assert_eq!(perform(request.unwrap()).unwrap().result, Value::Float(-2.5));
}

#[test]
fn arguments_after_the_dots_get_their_types_from_their_look_or_a_cast() {
    let arguments =
        ["out:64", "%d %.1f %s %ls %c %I64d %.1f", "-4", "2.5", "ab", "L\"cd\"", "'e'", "5000000000", "(float)3"];
    let report = call("msvcrt.dll", "int sprintf(char *text, const char *format, ...)", &arguments);
    let [changed] = &report.buffers[..] else { panic!("{report}") };
    assert_eq!((&*changed.name, &changed.value), ("text", &"-4 2.5 ab cd e 5000000000 3.0".into()));
}

#[rstest]
#[case("kernel32.dll", "int WINAPI FileTimeToSystemTime(PFILETIME, PSYSTEMTIME)", &["{}", "out"], "{wYear = 1601,")]
#[case("kernel32.dll", "LPWSTR WINAPI lstrcatW(LPWSTR, LPCWSTR)", &["out:9=\"ab\"", "cd"], " -> \"abcd\"")]
#[case("kernel32.dll", "HMODULE WINAPI GetModuleHandleA(LPCSTR)", &["absent"], "0x00000000\nlast error  126")]
#[case("mock_standard.dll", "void __fastcall FastStore(long *p, long)", &["&1", "9"], "none\np           9")]
fn the_text_shows_what_changed(
    #[case] dll: &str,
    #[case] prototype: &str,
    #[case] values: &[&str],
    #[case] text: &str,
) {
    let report = call(dll, prototype, values);
    assert!(report.to_string().contains(text) && report.findings.is_empty(), "{report}");
}

#[rstest]
#[case(
    "kernel32.dll",
    "int __cdecl MulDiv(int a, int b, int c)",
    "popped 12 bytes: it looks like stdcall",
    "int __stdcall MulDiv(int a, int b, int c)"
)]
#[case(
    "kernel32.dll",
    "int WINAPI MulDiv(int a, int b)",
    "popped 12 bytes, not 8",
    "int __stdcall MulDiv(int a, int b, int)"
)]
#[case(
    "kernel32.dll",
    "int WINAPI MulDiv(int, int, int, int)",
    "popped 12 bytes, not 16",
    "int __stdcall MulDiv(int, int, int)"
)]
#[case("msvcrt.dll", "int WINAPI abs(int)", "it looks like cdecl", "int __cdecl abs(int)")]
#[case("msvcrt.dll", "int fabs(double)", "its depth is 1", "double __cdecl fabs(double)")]
#[case(
    "mock_standard.dll",
    "long FastAdd(long, long, long)",
    "it looks like fastcall",
    "long __fastcall FastAdd(long, long, long)"
)]
fn a_wrong_declaration_gets_the_likely_right_one(
    #[case] dll: &str,
    #[case] prototype: &str,
    #[case] observed: &str,
    #[case] likely: &str,
) {
    let declared = parse(prototype).unwrap();
    let report = call(dll, prototype, &vec!["1"; declared.parameters.len()]);
    let [finding] = &report.findings[..] else { panic!("{report}") };
    assert!(finding.observed.contains(observed), "{finding}");
    assert_eq!(finding.likely_declaration.as_deref(), Some(likely));
    assert_eq!(parse(&finding.prototype).unwrap().signature, declared.signature);
}

#[rstest]
#[case("mock_standard.dll", "long FastEcho4(long)", &["1"], &[Check::Lookup])]
#[case("msvcrt.dll", "char *strcpy(char *, char *)", &["out:4", "four"], &[Check::Argument])]
#[case("msvcrt.dll", "size_t strlen(char *)", &["at:16"], &[Check::Crash])]
#[case("mock_standard.dll", "void CStore(long *, long)", &["null", "1"], &[Check::Crash])]
fn a_fault_is_a_finding(#[case] dll: &str, #[case] prototype: &str, #[case] values: &[&str], #[case] checks: &[Check]) {
    let report = call(dll, prototype, values);
    assert_eq!(report.findings.iter().map(|finding| finding.check).collect::<Vec<_>>(), checks, "{report}");
}

#[test]
fn an_export_may_differ_from_the_prototypes_name() {
    let mut request = request("msvcrt.dll", "int f(int)", &["-3"]);
    assert_eq!(perform(request.clone()).unwrap_err().to_string(), "the DLL does not export f");
    request.set_export("abs");
    assert_eq!(perform(request.clone()).unwrap().result, 3.into());
    request.set_export("#65000");
    assert_eq!(perform(request).unwrap_err().to_string(), "the DLL does not export ordinal 65000");
}
