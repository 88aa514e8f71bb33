//! What is refused before any DLL is loaded.

use callconv_abi::Dialect;
use callconv_call::{Argument, CallRequest, Cnv, Expression, Form, MagicRequest};
use rstest::rstest;

fn request(parameters: &str, arguments: &[&str]) -> Result<CallRequest, String> {
    let prototype = format!("struct B {{ int small : 3; char name[2]; }}; void f({parameters})");
    CallRequest::new("any.dll", prototype, arguments.iter().copied(), Dialect::Msvc).map_err(|error| error.to_string())
}

#[rstest]
#[case("char", "127", "128")]
#[case("char", "-128", "-129")]
#[case("char", "'A'", "'€'")]
#[case("BYTE", "0", "-1")]
#[case("WORD", "0xffff", "0x10000")]
#[case("int", "2147483647", "2147483648")]
#[case("int", "1", "1.5")]
#[case("bool", "true", "2")]
#[case("uint64_t", "18446744073709551615", "18446744073709551616")]
#[case("int64_t", "-9223372036854775808", "-999999999999999999999999999999999999999999")]
#[case("float", "3e38", "4e38")]
#[case("float", "0e-99", "1e-99")]
#[case("double", "-inf", "-1e999")]
#[case("HANDLE", "-1", "0x100000000")]
#[case("HWND", "NULL", "nul")]
#[case("POINT", "{y = 2}", "{z = 2}")]
#[case("POINT *", "{1, 2}", "{1, 2, 3}")]
#[case("B", "{-4}", "{4}")]
#[case("B", "{0, \"ab\"}", "{0, \"abc\"}")]
#[case("LARGE_INTEGER", "{1}", "{1, 2}")]
#[case("char *", "out:3=\"ab\"", "out:2=\"ab\"")]
#[case("char *", "\"a\"", "L\"a\"")]
#[case("char *", "C:\\Users", "\"C:\\Users\"")]
#[case("short *", "[1, 32767]", "[1, 32768]")]
#[case("void *", "out:8", "out")]
#[case("void *", "hex:00ff", "hex:0ff")]
#[case("void *", "out:16000000", "out:17000000")]
#[case("WNDPROC", "null", "out:4")]
#[case("int, ...", "1", "x")]
fn a_value_that_does_not_fit_is_refused(#[case] ty: &str, #[case] fits: &str, #[case] does_not: &str) {
    request(ty, &[fits]).unwrap();
    assert!(request(ty, &[does_not]).unwrap_err().starts_with("argument 1 ("));
}

#[rstest]
#[case("int a, int b", &["1"], "`void __cdecl f(int a, int b)` takes 2 arguments, not 1")]
#[case("", &["1"], "takes 0 arguments, not 1")]
#[case("HRESULT h", &["0x80004005"], "the range is -2147483648 to 2147483647, in which those bits are -2147467259")]
#[case("RECT", &["{top = x}"], "in top, `x` is not an integer")]
#[case("int, ...", &["1", "(short)70000"], "argument 2 (short): 70000 does not fit")]
#[case("int, ...", &["1", "(see) this"], "put it in double quotes")]
#[case("FOO", &["1"], "in the prototype, line 1")]
#[case("int *", &[&*"&".repeat(100_000)], "limit of 64 levels")]
fn a_refusal_names_the_cause(#[case] parameters: &str, #[case] arguments: &[&str], #[case] cause: &str) {
    let error = request(parameters, arguments).unwrap_err();
    assert!(error.contains(cause), "{error}");
}

#[rstest]
#[case("CALL UDP '@lib.v2/My.Add', 1, cnv=Standard")]
#[case("call udp('@lib.v2/My.Add', 1) cnv standard")]
#[case("CALL UDP cnv: 'Standard' '@lib.v2/My.Add' 1")]
#[case("CALL UDP '@lib.v2/My.Add', cnv=Standard, 0x1")]
fn the_cnv_option_may_stand_anywhere(#[case] text: &str) {
    let (module, function) = ("lib.v2/My".into(), "Add".into());
    let expected =
        Expression { form: Form::Udp(Cnv::Standard), at_sign: true, module, function, arguments: vec![1.into()] };
    assert_eq!(text.parse(), Ok(expected));
    assert_eq!(MagicRequest::new(text).unwrap().dll(), "lib.v2/My.dll");
}

#[test]
fn arguments_are_numbers_strings_bytes_and_variables() {
    let expression: Expression = "udf('m.f', -2.5, 'it''s', x'00Ff', Var(3))".parse().unwrap();
    let variable = Argument::Variable(3, Box::new("".into()));
    assert_eq!(expression.arguments, [Argument::Float(-2.5), "it's".into(), Argument::Bytes(vec![0, 255]), variable]);
}

#[rstest]
#[case("CallDLLT('m.f', '0')", "column 1: expected CallDLL, CallDLLS")]
#[case("CALL UDP 'm.f', cnv=Thiscall", "thiscall needs a wrapper DLL")]
#[case("UDF('m.f', cnv=C)", "column 12: expected a number")]
#[case("UDF('f')", "'module.function'")]
#[case("UDF('m.f', 'open)", "a closing quote")]
#[case("UDF('m.f') + 1", "expected the end")]
#[case("CallDLL('m.f', 1)", "needs a type string")]
#[case("CallDLL('m.f', '')", "is empty")]
#[case("CallDLL('m.f', '4Q4', 1, 2)", "`Q` is not a letter")]
#[case("CallDLL('m.f', '04', 1)", "only the result can be `0`")]
#[case("CallDLL('m.f', '444', 1)", "takes 2 arguments, not 1")]
#[case("CallDLL('m.f', '20', 32768)", "argument 1 (letter 2): 32768 does not fit")]
#[case("CallDLL('m.f', 'L0', 1.5)", "`1.5` is not an integer")]
#[case("CallDLL('m.f', 'A0', 1)", "it must be a string")]
#[case("CallDLL('m.f', '80', '1')", "it must be a number")]
#[case("CallDLL('m.f', 'A0', VAR(2, 'abc'))", "the buffer has")]
#[case("CallDLL('m.f', 'T0', VAR(4000000000))", "limit of")]
fn a_bad_expression_is_refused_with_the_cause(#[case] expression: &str, #[case] cause: &str) {
    let error = MagicRequest::new(expression).unwrap_err().to_string();
    assert!(error.contains(cause), "{error}");
}
