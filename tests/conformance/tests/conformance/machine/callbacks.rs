//! Callbacks from `callbacks.c` and `classes.cpp`.

use std::sync::OnceLock;

use callconv_abi::{Convention, Dialect, Scalar, Signature};
use callconv_thunk::system::set_last_error;
use callconv_thunk::{Address, Callback, Plan, argument};
use rstest::rstest;

use super::caller::{Caller, callers, get, give};

/// Gives `weight * (a + 2 * b + c)`, so that `CONVENTION_sum` over 1 to 10 comes to `175 * weight`.
fn weigher(caller: Caller, convention: &str, weight: i32) -> Callback<'static> {
    caller.callback(&format!("int __{convention} f(int, double, int)"), move |call| {
        give(call, weight * (get::<i32>(call, 0) + (2.0 * get::<f64>(call, 1)) as i32 + get::<i32>(call, 2)));
    })
}

fn sum(caller: Caller, convention: &str, callback: Address, count: i32) -> i32 {
    caller.function(&format!("int {convention}_sum(void *, int)")).call(&[&callback, &count])
}

#[rstest]
fn a_loop_with_no_frame_pointer_stays_balanced(#[values("cdecl", "stdcall", "fastcall")] convention: &str) {
    for caller in callers() {
        assert_eq!(sum(caller, convention, weigher(caller, convention, 1).address(), 10), 175);
    }
}

#[rstest]
fn a_struct_goes_back_through_the_hidden_pointer(#[values("cdecl", "stdcall", "fastcall")] convention: &str) {
    for caller in callers() {
        let triple = caller.callback(&format!("Triple __{convention} f(int)"), |call| give(call, [get(call, 0), 8, 9]));
        let take = caller.function(&format!("int {convention}_take_triple(void *)"));
        assert_eq!(take.call::<i32>(&[&triple.address()]), 789);
    }
}

#[test]
fn cpp_calls_a_thiscall_callback_as_a_virtual_function() {
    for caller in callers() {
        let add = caller.callback("struct K { int add(int, int); }", |call| {
            // SAFETY: `this` is the object below.
            let total = unsafe { (*get::<*const [usize; 2]>(call, 0))[1] } as i32;
            give(call, total + 10 * get::<i32>(call, 1) + get::<i32>(call, 2));
        });
        let table = [add.address()];
        let object = [table.as_ptr() as usize, 100];
        assert_eq!(caller.function("int add_twice(void *)").call::<i32>(&[&object.as_ptr()]), 134_112);
    }
}

#[rstest]
#[case::a_signed_byte("signed char", -2)]
#[case::an_unsigned_byte("unsigned char", 254)]
#[case::a_signed_short("short", -2)]
#[case::an_unsigned_short("unsigned short", 65_534)]
fn a_narrow_result_fills_eax(#[case] ty: &str, #[case] word: i32) {
    for caller in callers() {
        let narrow = |call: &callconv_thunk::Invocation<'_>| match ty.ends_with("char") {
            true => give(call, -2_i8),
            false => give(call, -2_i16),
        };
        assert_eq!(sum(caller, "cdecl", caller.callback(&format!("{ty} f(void)"), narrow).address(), 1), word);
    }
}

#[test]
fn a_callback_may_be_entered_again() {
    for caller in callers() {
        let own_address = OnceLock::new();
        let count_down = caller.callback("int __stdcall f(int, double, int)", |call| {
            let below = sum(caller, "stdcall", *own_address.get().unwrap(), get::<i32>(call, 0) - 1);
            give(call, below + get::<i32>(call, 2) / 2 - get::<i32>(call, 0) + 1);
        });
        own_address.set(count_down.address()).unwrap();
        // Each call gives one more than all of those below it together.
        assert_eq!(sum(caller, "stdcall", count_down.address(), 6), 63);
    }
}

#[test]
fn threads_share_a_callback_while_they_make_and_drop_others() {
    for caller in callers() {
        let shared = weigher(caller, "fastcall", 1);
        let sum = caller.function("int fastcall_sum(void *, int)");
        std::thread::scope(|scope| {
            for weight in 2..6 {
                let (shared, sum) = (&shared, &sum);
                scope.spawn(move || {
                    for _ in 0..50 {
                        let own = weigher(caller, "fastcall", weight);
                        assert_eq!(sum.call::<i32>(&[&own.address(), &10]), 175 * weight);
                        assert_eq!(sum.call::<i32>(&[&shared.address(), &1000]), 1_502_500);
                    }
                });
            }
        });
    }
}

#[test]
fn thousands_of_callbacks_each_keep_their_own_closure() {
    let caller = callers().next().unwrap();
    let callbacks: Vec<_> = (0..5000).map(|weight| weigher(caller, "stdcall", weight)).collect();
    let sum = caller.function("int stdcall_sum(void *, int)");
    for (weight, callback) in (0..).zip(&callbacks) {
        assert_eq!(sum.call::<i32>(&[&callback.address(), &10]), 175 * weight);
    }
}

#[test]
fn the_last_error_of_a_callback_reaches_its_caller() {
    for caller in callers() {
        let failing = caller.callback("int f(void)", |call| {
            give(call, 0);
            set_last_error(1234);
        });
        let sum = caller.function("int cdecl_sum(void *, int)");
        assert_eq!(sum.call_for_error::<i32>(&[&failing.address(), &1]), (0, 1234));
    }
}

/// Free Pascal's own callers are in the end-to-end tests. To Rust, safecall is stdcall with one more argument.
#[test]
fn a_safecall_callback_gives_its_result_through_a_pointer_and_an_hresult_in_eax() {
    const E_FAIL: i32 = 0x8000_4005_u32 as i32;
    let plan = Plan::new(&Signature::new(Convention::Safecall, Scalar::I32, [Scalar::I32]), Dialect::Fpc).unwrap();
    let halve = Callback::new(plan.clone(), |call| match get::<i32>(call, 0) {
        even if even % 2 == 0 => give(call, even / 2),
        _ => call.set_hresult(E_FAIL),
    })
    .unwrap();
    let mut half = 0;
    // SAFETY: each call has the callback's signature.
    unsafe {
        let function: extern "stdcall" fn(i32, &mut i32) -> i32 = std::mem::transmute(halve.address());
        assert_eq!([function(8, &mut half), function(7, &mut half), half], [0, E_FAIL, 4]);
        let returned = plan.call(halve.address(), &[argument(&7)], (&raw mut half).cast());
        assert_eq!(returned.unwrap().hresult, Some(E_FAIL));
    }
}
