//! The callees of `faulty.c` that a process can survive.

use std::sync::Mutex;

use callconv_thunk::raw::guard_closure;
use callconv_thunk::{Crash, Guarded, WrongPop};
use rstest::rstest;

use super::caller::{Caller, Function, get, give, guarded_callers};
use super::state::{keeping_the_machine, with_control_word};

fn faulty(caller: Caller, name: &str) -> Function {
    caller.function(&format!("int __stdcall {name}(int, int)"))
}

fn guarded(function: &Function) -> Result<Guarded, Crash> {
    keeping_the_machine(|| function.guarded(&[&1, &2], [0; 4].as_mut_ptr()))
}

fn observed(function: &Function) -> Vec<String> {
    guarded(function).unwrap().faults(function.plan.placement()).into_iter().map(|fault| fault.observed).collect()
}

/// The declarations take different ways through the plain call, and each must pop 8 bytes.
#[rstest]
#[case::too_much("pops_too_much", Some(12))]
#[case::too_little("pops_too_little", Some(4))]
#[case::nothing("pops_nothing", Some(0))]
#[case::a_wild_amount("returns_with_wild_esp", None)]
fn the_plain_call_survives_a_callee_that_pops(#[case] name: &str, #[case] bytes: Option<i32>) {
    let declarations: [(&str, &[&dyn std::any::Any]); 4] = [
        ("int __stdcall f(int, int)", &[&1, &2]),
        ("int __stdcall f(char, short)", &[&1_i8, &2_i16]),
        ("int __stdcall f(int, __m128, int)", &[&1, &[0_f32; 4], &2]),
        ("void __stdcall f(double)", &[&1.0]),
    ];
    for (caller, (declaration, arguments)) in
        guarded_callers().flat_map(|caller| declarations.map(|pair| (caller, pair)))
    {
        let function = caller.function_at(faulty(caller, name).address, declaration);
        let WrongPop { expected, popped } =
            keeping_the_machine(|| function.plain(arguments, [0; 4].as_mut_ptr())).unwrap_err();
        assert_eq!(expected, 8);
        assert!(bytes.map_or(popped < -0x1_0000, |bytes| popped == bytes), "{declaration} popped {popped}");
    }
}

#[test]
fn the_result_is_stored_in_spite_of_a_wrong_pop() {
    for caller in guarded_callers() {
        let stdcall = caller.function("double __stdcall stdcall_floats(int, double, float, int)").address;
        let (as_cdecl, mut result) = (caller.function_at(stdcall, "double f(int, double, float, int)"), 0.0_f64);
        let outcome = keeping_the_machine(|| as_cdecl.plain(&[&1, &2.0, &3_f32, &4], (&raw mut result).cast()));
        assert_eq!((outcome, result), (Err(WrongPop { expected: 0, popped: 20 }), 1234.0));
    }
}

/// The control words are Windows' own, and Delphi's, which unmasks three exceptions.
#[rstest]
#[case::too_large_a_pop("pops_too_much", "it popped 12")]
#[case::too_small_a_pop("pops_too_little", "it popped 4")]
#[case::no_pop("pops_nothing", "it popped 0")]
#[case::a_wild_esp("returns_with_wild_esp", "it popped -")]
#[case::ebx("overwrites_ebx", "EBX was overwritten")]
#[case::esi("overwrites_esi", "ESI was overwritten")]
#[case::edi("overwrites_edi", "EDI was overwritten")]
#[case::ebp("overwrites_ebp", "EBP was overwritten")]
#[case::the_direction_flag("sets_direction_flag", "the direction flag was left set")]
#[case::an_x87_value("leaks_x87_value", "its depth is 1")]
#[case::mmx_mode("leaves_mmx_mode_on", "its depth is 8")]
#[case::x87_rounding("changes_x87_rounding", "the x87 control word went from")]
#[case::mxcsr("changes_mxcsr", "MXCSR went from 0x1f80 to 0x7f80")]
#[case::a_write_above_the_arguments("writes_above_its_arguments", "it wrote 4 bytes above")]
#[cfg_attr(windows, case::a_handler_left_linked("leaves_a_handler_linked", "an exception handler was left linked"))]
fn the_guard_reports_and_repairs(#[case] name: &str, #[case] start: &str, #[values(0x27F, 0x1372)] control_word: u16) {
    for caller in guarded_callers() {
        let faults = with_control_word(control_word, || observed(&faulty(caller, name)));
        assert!(matches!(&faults[..], [only] if only.starts_with(start)), "{faults:?}");
    }
}

#[rstest]
fn the_guard_notices_a_missing_x87_result(#[values(0x27F, 0x1372)] control_word: u16) {
    for caller in guarded_callers() {
        let gives_an_int = caller.function("int __stdcall stdcall_nothing(void)").address;
        let function = caller.function_at(gives_an_int, "float __stdcall f(void)");
        let call = || keeping_the_machine(|| function.guarded(&[], [0; 4].as_mut_ptr()));
        let seen = with_control_word(control_word, call).unwrap();
        assert_eq!((seen.x87_depth, seen.conforms(function.plan.placement())), (0, false));
    }
}

#[test]
fn the_guard_relies_on_no_register() {
    for caller in guarded_callers() {
        let seen = guarded(&faulty(caller, "ruins_every_register")).unwrap();
        assert_eq!((seen.damage.registers, seen.damage.direction_flag), (0b1111, true));
    }
}

#[rstest]
#[case::a_null_pointer("writes_through_null", Crash::ACCESS_VIOLATION, Some(0))]
#[case::an_illegal_instruction("runs_an_illegal_instruction", if cfg!(windows) { 0xC000_001D } else { 4 }, None)]
#[case::a_stack_overflow("overflows_the_stack", Crash::STACK_OVERFLOW, None)]
fn the_guard_survives_again_and_again(#[case] name: &str, #[case] code: u32, #[case] accessed: Option<usize>) {
    for caller in guarded_callers() {
        let function = faulty(caller, name);
        for _ in 0..3 {
            let crash = guarded(&function).unwrap_err();
            assert_eq!((crash.code, crash.accessed), (code, accessed));
            assert!(crash.address.abs_diff(function.address) < 256, "{crash}");
            assert_eq!(caller.function("int uses_stack(int)").call::<i32>(&[&256]), 256);
        }
    }
}

#[test]
fn an_inner_guard_keeps_its_faults_from_an_outer_one() {
    for caller in guarded_callers() {
        let (crashing, damaging) = (faulty(caller, "writes_through_null"), faulty(caller, "ruins_every_register"));
        let inner = Mutex::new(Vec::new());
        let callback = caller.callback("int f(int, double, int)", |call| {
            let [crash, damage] = [&crashing, &damaging].map(|inner| inner.guarded(&[&1, &2], [0; 4].as_mut_ptr()));
            inner.lock().unwrap().push((crash.is_err(), damage.is_ok_and(|seen| !seen.damage.is_none())));
            give(call, get::<i32>(call, 0));
        });
        assert_eq!(caller.function("int cdecl_sum(void *, int)").call::<i32>(&[&callback.address(), &3]), 6);
        assert_eq!(*inner.lock().unwrap(), [(true, true); 3]);
    }
}

#[test]
fn a_crash_under_a_plain_call_reaches_the_guard_around_it() {
    for caller in guarded_callers() {
        let crashing = faulty(caller, "writes_through_null");
        // SAFETY: the abandoned frames only leak a list.
        let call = || unsafe { guard_closure(|| crashing.plain(&[&1, &2], [0; 4].as_mut_ptr())) };
        assert_eq!(keeping_the_machine(call).unwrap_err().code, Crash::ACCESS_VIOLATION);
    }
}

#[test]
fn each_thread_recovers_by_itself() {
    for caller in guarded_callers() {
        std::thread::scope(|scope| {
            for name in ["writes_through_null", "runs_an_illegal_instruction", "overwrites_ebx", "changes_mxcsr"] {
                let function = faulty(caller, name);
                let verdict = move || guarded(&function).map(|seen| seen.faults(function.plan.placement()));
                scope.spawn(move || {
                    let first = verdict().map_err(|crash| crash.code);
                    assert_ne!(first, Ok(Vec::new()));
                    (0..20).for_each(|_| assert_eq!(verdict().map_err(|crash| crash.code), first));
                });
            }
        });
    }
}
