//! The C library of 32-bit Linux, and what the thunk core asks of the process there.

use std::ffi::CStr;

use callconv_thunk::system::set_last_error;

use super::caller::{Caller, Function, callers, get, give, library};

fn of_libc(declaration: &str) -> impl Iterator<Item = Function> {
    let library = library("libc.so.6");
    callers().map(move |caller| Caller { library, ..caller }.function(declaration))
}

#[test]
fn a_failure_comes_with_its_errno() {
    const EBADF: u32 = 9;
    for close in of_libc("int close(int)") {
        set_last_error(0);
        assert_eq!(close.call_for_error(&[&-1]), (-1, EBADF));
    }
}

#[test]
fn div_returns_its_struct_through_a_hidden_pointer_which_it_pops() {
    for div in of_libc("Pair div(int, int)") {
        assert_eq!((div.call::<[i32; 2]>(&[&47, &5]), div.plan.placement().popped), ([9, 2], 4));
    }
}

#[test]
fn sprintf_is_variadic() {
    let passing = "short a, float b, long long c, const char *d";
    for sprintf in of_libc(&format!("int sprintf(char *, const char *, ... /* passing: {passing} */)")) {
        let mut text = [0_u8; 64];
        let (format, word) = (c"%d %.2f %lld %s".as_ptr(), c"end".as_ptr());
        let length: i32 = sprintf.call(&[&text.as_mut_ptr(), &format, &-7_i16, &1.25_f32, &(1_i64 << 40), &word]);
        assert_eq!((CStr::from_bytes_until_nul(&text).unwrap(), length), (c"-7 1.25 1099511627776 end", 25));
    }
}

#[test]
fn qsort_calls_back() {
    for (caller, qsort) in callers().zip(of_libc("void qsort(void *, size_t, size_t, void *)")) {
        let compare = caller.callback("int f(const void *, const void *)", |call| {
            give(call, get::<&i32>(call, 0).cmp(get(call, 1)) as i32);
        });
        let mut numbers = [5, -3, 9, 0, 7, -8, 2];
        qsort.call::<()>(&[&numbers.as_mut_ptr(), &numbers.len(), &4, &compare.address()]);
        assert_eq!(numbers, [-8, -3, 0, 2, 5, 7, 9]);
    }
}

#[test]
fn no_page_of_the_process_is_writable_and_executable() {
    let _callback = callers().next().unwrap().callback("void f(void)", |_| ());
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    assert!(!maps.contains(" rwx"), "{maps}");
}
