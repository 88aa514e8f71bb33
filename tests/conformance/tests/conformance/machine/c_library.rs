//! The system's own C library.

use std::ffi::CStr;

use super::caller::{callers, exports, get, give};

pub const C_LIBRARY: &str = if cfg!(windows) { "msvcrt.dll" } else { "libc.so.6" };

#[test]
fn sprintf_is_variadic() {
    let passing = "short a, float b, long long c, const char *d";
    for sprintf in exports(C_LIBRARY, &format!("int sprintf(char *, const char *, ... /* passing: {passing} */)")) {
        let mut text = [0_u8; 64];
        let (format, word) =
            (if cfg!(windows) { c"%d %.2f %I64d %s" } else { c"%d %.2f %lld %s" }.as_ptr(), c"end".as_ptr());
        let length: i32 = sprintf.call(&[&text.as_mut_ptr(), &format, &-7_i16, &1.25_f32, &(1_i64 << 40), &word]);
        assert_eq!((CStr::from_bytes_until_nul(&text).unwrap(), length), (c"-7 1.25 1099511627776 end", 25));
    }
}

#[test]
fn qsort_calls_back() {
    for (caller, qsort) in callers().zip(exports(C_LIBRARY, "void qsort(void *, size_t, size_t, void *)")) {
        let compare = caller.callback("int f(const void *, const void *)", |call| {
            give(call, get::<&i32>(call, 0).cmp(get(call, 1)) as i32);
        });
        let mut numbers = [5, -3, 9, 0, 7, -8, 2];
        qsort.call::<()>(&[&numbers.as_mut_ptr(), &numbers.len(), &4, &compare.address()]);
        assert_eq!(numbers, [-8, -3, 0, 2, 5, 7, 9]);
    }
}
