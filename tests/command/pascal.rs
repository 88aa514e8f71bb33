//! The fpc dialect, against Free Pascal's own code.

use callconv_abi::{Convention, Dialect};
use callconv_suite::report::Conformance;
use rstest::rstest;

use crate::sandbox::{Runnable, Sandbox, assert_holds, sandbox};

const LIBRARY: &str = "library hand;
{$mode delphi}
function Digits(a, b, c, d, e: Integer): Integer; begin Result := (((a * 10 + b) * 10 + c) * 10 + d) * 10 + e; end;
function Minus(a, b: Integer): Integer; pascal; begin Result := a - b; end;
function Half(a: Integer): Double; safecall; begin if Odd(a) then raise TObject.Create; Result := a / 2; end;
exports Digits, Minus, Half;
begin
end.
";

#[rstest]
fn the_model_and_the_core_agree_with_free_pascal_on_every_rule(sandbox: Sandbox) {
    let report = sandbox.json("run --dialect fpc").exits(0).report();
    assert!(report.signatures >= 1900 && report.unsupported == 0, "{report}");
    let mut rules = report.rules.iter().filter(|rule| Dialect::Fpc.has(rule.name));
    assert!(rules.all(|rule| rule.result == Conformance::Kept), "{report}");
}

#[rstest]
fn call_reaches_each_of_borlands_conventions(sandbox: Sandbox) {
    sandbox.write("hand.pas", LIBRARY);
    sandbox.program("fpc").args(["-Twin32", "hand.pas"]).ran().exits(0);
    let call = |rest: &str| sandbox.json(&format!("call ./hand.dll --dialect fpc {rest}")).exits(0).document();
    assert_eq!(call("'int __register Digits(int, int, int, int, int)' 1 2 3 4 5")["result"], 12345);
    assert_eq!(call("'int __pascal Minus(int, int)' 50 8")["result"], 42);
    let [even, odd] = [8, 7].map(|number| call(&format!("'double __safecall Half(int)' {number}")));
    assert_eq!((&even["result"], &even["hresult"]), (&4.0.into(), &0.into()));
    assert_eq!((odd["result"].is_null(), &odd["hresult"]), (true, &0x8000_FFFF_u32.into()));
    let wrong = sandbox.run("call ./hand.dll --dialect fpc 'int Minus(int, int)' 50 8").exits(1);
    assert_holds(&wrong.stdout, "it looks like stdcall or pascal");
}

#[rstest]
#[case::register("pascal", "void __register f(int a, int b, int c, int d)")]
#[case::pascal("register", "void __pascal f(int a)")]
fn libffi_misplaces_stack_arguments(sandbox: Sandbox, #[case] other: &str, #[case] smallest: &str) {
    let command = format!("libffi --dialect fpc --fail-fast --without cdecl,stdcall,safecall,{other}");
    let report = sandbox.validate(&command).exits(1).report();
    assert_holds(&report.to_string(), smallest);
    assert!(report.findings[0].confirmed_by.as_ref().unwrap().starts_with("fpc "), "{report}");
}

#[rstest]
fn libffi_makes_safecall_out_of_stdcall(sandbox: Sandbox) {
    let report =
        sandbox.validate("libffi --dialect fpc --cases 4000 --without cdecl,stdcall,register,pascal").exits(0).report();
    assert!(report.calls > 2000 && report.to_string().contains(Convention::Safecall.name()), "{report}");
}
