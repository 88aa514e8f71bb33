//! The suite, run from a user's own test on an FFI that is written in Rust.
#![cfg(target_arch = "x86")]

use callconv_suite::abi::{Check, Convention};
use callconv_suite::{Abilities, Call, Feature, Ffi, Options, Refusal, assert_conforms, run_linked};
use callconv_thunk::Plan;

/// The manual's example, which does `before` ahead of each call.
struct MyFfi {
    before: fn(&mut Convention),
}

impl Ffi for MyFfi {
    fn abilities(&self) -> Abilities {
        let calls = Feature::Cdecl | Feature::Stdcall | Feature::Int64 | Feature::Float | Feature::Struct;
        Abilities { name: "my-ffi 1.0".into(), calls, ..Abilities::default() }
    }

    unsafe fn call(&self, call: &mut Call<'_>) -> Result<(), Refusal> {
        let mut signature = call.signature.clone();
        (self.before)(&mut signature.convention);
        let plan = Plan::new(&signature, call.dialect).map_err(|error| Refusal::Declined(error.to_string()))?;
        // SAFETY: the suite vouches for the target and the pointers.
        let outcome = unsafe { plan.call(call.target, call.arguments, call.result) };
        outcome.map(drop).map_err(|wrong_pop| Refusal::Error(wrong_pop.to_string()))
    }
}

fn findings_with(before: fn(&mut Convention)) -> Vec<(Check, String)> {
    let report = run_linked(&MyFfi { before }, Options { cases: Some(2000), ..Options::default() }).unwrap();
    report.findings.into_iter().map(|finding| (finding.check, finding.prototype)).collect()
}

#[test]
fn a_sound_ffi_conforms() {
    assert_conforms(&MyFfi { before: |_| {} });
}

#[test]
#[should_panic(expected = "void __stdcall f(int a)")]
fn a_broken_ffi_fails_the_test_with_its_shrunk_witness() {
    let drop_stdcall = |convention: &mut Convention| *convention = Convention::Cdecl;
    assert_conforms(&MyFfi { before: drop_stdcall });
}

#[test]
fn a_crash_is_a_finding_and_spares_the_test() {
    let findings = findings_with(|convention| {
        if *convention == Convention::Stdcall {
            // SAFETY: it is not, which is the point.
            unsafe { (16 as *mut u8).write_volatile(0) };
        }
    });
    assert_eq!(findings, [(Check::Crash, "void __stdcall f(void)".to_owned())]);
}

#[test]
fn a_panic_is_a_finding() {
    let findings = findings_with(|convention| assert_ne!(*convention, Convention::Stdcall));
    assert_eq!(findings, [(Check::Error, "void __stdcall f(void)".to_owned())]);
}
