//! Callees that conform, but need more of their caller than a plain return.

use callconv_thunk::{Address, argument};
use region::Protection;
use rstest::rstest;

use super::caller::callers;

#[test]
fn a_callee_handles_its_own_exception() {
    callers()
        .for_each(|caller| assert_eq!(caller.function("int handles_its_own_exception(void)").call::<i32>(&[]), 42));
}

#[test]
fn a_callee_may_use_a_great_deal_of_stack() {
    callers().for_each(|caller| assert_eq!(caller.function("int uses_stack(int)").call::<i32>(&[&700]), 700));
}

#[test]
fn the_last_error_is_the_one_that_the_callee_left() {
    for (code, caller) in (1000_u32..).zip(callers()) {
        assert_eq!(caller.function("void sets_last_error(int)").call_for_error(&[&code]), ((), code));
    }
}

#[repr(C)]
struct Words<const N: usize>([u32; N]);

extern "stdcall" fn ends<const N: usize>(words: Words<N>, last: u32) -> u32 {
    100 * words.0[0] + 10 * words.0[N - 1] + last
}

/// Each call has a new thread, whose stack has yet to be committed.
#[rstest]
#[case::under_a_page(300, ends::<300> as *const () as Address)]
#[case::several_pages(3000, ends::<3000> as *const () as Address)]
#[case::all_that_ret_can_pop(16_382, ends::<16_382> as *const () as Address)]
fn a_large_argument_arrives_whole(#[case] count: usize, #[case] callee: Address) {
    let mut words = vec![0_u32; count];
    (words[0], words[count - 1]) = (1, 2);
    for caller in callers() {
        let function = caller.function_at(callee, &format!("struct W {{ int a[{count}]; }}; int __stdcall f(W, int)"));
        let call = || {
            let mut result = 0_u32;
            // SAFETY: the values and the result are the declaration's.
            unsafe { function.call_into(&[words.as_ptr().cast(), argument(&3)], (&raw mut result).cast()) };
            result
        };
        assert_eq!(std::thread::scope(|scope| scope.spawn(call).join()).unwrap(), 123);
    }
}

/// The end of a page, after which memory cannot be touched.
fn end_of_memory() -> *mut u8 {
    let page: *mut u8 = Box::leak(Box::new(region::alloc(8192, Protection::READ_WRITE).unwrap())).as_mut_ptr();
    // SAFETY: the memory is new, and never freed.
    unsafe {
        region::protect(page.add(4096), 4096, Protection::NONE).unwrap();
        page.add(4096)
    }
}

#[test]
fn no_byte_past_an_argument_or_a_result_is_touched() {
    let (argument_end, result_end) = (end_of_memory(), end_of_memory());
    for (caller, size) in callers().flat_map(|caller| (1..=40).map(move |size| (caller, size))) {
        let declaration = format!("struct B {{ char a[{size}]; }}; B __stdcall f(B)");
        // SAFETY: the argument and the result both have this size.
        let echo = caller.callback(&declaration, |call| unsafe { call.result().copy_from(call.argument(0), size) });
        // SAFETY: each page has room.
        let [value, result] = [argument_end, result_end].map(|end| unsafe { end.sub(size) });
        let bytes: Vec<u8> = (1..=size as u8).collect();
        // SAFETY: as above.
        unsafe {
            value.copy_from(bytes.as_ptr(), size);
            caller.function_at(echo.address(), &declaration).call_into(&[value], result);
            assert_eq!(std::slice::from_raw_parts(result, size), bytes);
        }
    }
}
