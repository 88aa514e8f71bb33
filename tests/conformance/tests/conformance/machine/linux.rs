//! The C library of 32-bit Linux, and what the thunk core asks of the process there.

use callconv_thunk::system::set_last_error;

use super::c_library::C_LIBRARY;
use super::caller::{callers, exports};

#[test]
fn a_failure_comes_with_its_errno() {
    const EBADF: u32 = 9;
    for close in exports(C_LIBRARY, "int close(int)") {
        set_last_error(0);
        assert_eq!(close.call_for_error(&[&-1]), (-1, EBADF));
    }
}

#[test]
fn div_returns_its_struct_through_a_hidden_pointer_which_it_pops() {
    for div in exports(C_LIBRARY, "Pair div(int, int)") {
        assert_eq!((div.call::<[i32; 2]>(&[&47, &5]), div.plan.placement().popped), ([9, 2], 4));
    }
}

#[test]
fn no_page_of_the_process_is_writable_and_executable() {
    let _callback = callers().next().unwrap().callback("void f(void)", |_| ());
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(!maps.contains(" rwx"), "{maps}");
}
