//! Windows' own DLLs.

use std::ffi::CStr;

use callconv_thunk::system::set_last_error;

use super::caller::{Caller, Function, callers, get, give, library};

/// These functions are placed alike in both dialects, so every caller must manage them.
fn exports(dll: &str, declaration: &str) -> impl Iterator<Item = Function> {
    let library = library(dll);
    callers().map(move |caller| Caller { library, ..caller }.function(declaration))
}

#[test]
fn mul_div_is_stdcall() {
    for mul_div in exports("kernel32.dll", "int WINAPI MulDiv(int, int, int)") {
        assert_eq!(mul_div.call::<i32>(&[&2_000_000_000, &-6, &8]), -1_500_000_000);
    }
}

#[test]
fn get_profile_int_takes_strings() {
    for get_int in exports("kernel32.dll", "UINT WINAPI GetProfileIntA(LPCSTR, LPCSTR, INT)") {
        assert_eq!(get_int.call::<u32>(&[&c"callconv".as_ptr(), &c"absent".as_ptr(), &77]), 77);
    }
}

#[test]
fn a_failure_comes_with_its_last_error() {
    const ERROR_INVALID_HANDLE: u32 = 6;
    for set_event in exports("kernel32.dll", "BOOL WINAPI SetEvent(HANDLE)") {
        set_last_error(0);
        assert_eq!(set_event.call_for_error(&[&0_usize]), (0, ERROR_INVALID_HANDLE));
    }
}

#[test]
fn is_bad_read_ptr_catches_its_own_access_violation() {
    for is_bad in exports("kernel32.dll", "BOOL WINAPI IsBadReadPtr(const void *, UINT_PTR)") {
        assert_eq!([16, c"fine".as_ptr() as usize].map(|address| is_bad.call::<i32>(&[&address, &4])), [1, 0]);
    }
}

/// With no debugger there, it raises an exception and catches it; a guard that came first would report a crash.
#[test]
fn output_debug_string_catches_its_own_exception() {
    for output in exports("kernel32.dll", "void WINAPI OutputDebugStringA(LPCSTR)") {
        output.call::<()>(&[&c"callconv".as_ptr()]);
    }
}

#[test]
fn sprintf_is_variadic() {
    let passing = "short a, float b, long long c, const char *d";
    for sprintf in exports("msvcrt.dll", &format!("int sprintf(char *, const char *, ... /* passing: {passing} */)")) {
        let mut text = [0_u8; 64];
        let (format, word) = (c"%d %.2f %I64d %s".as_ptr(), c"end".as_ptr());
        let length: i32 = sprintf.call(&[&text.as_mut_ptr(), &format, &-7_i16, &1.25_f32, &(1_i64 << 40), &word]);
        assert_eq!((CStr::from_bytes_until_nul(&text).unwrap(), length), (c"-7 1.25 1099511627776 end", 25));
    }
}

#[test]
fn div_returns_a_struct_in_two_registers() {
    for div in exports("msvcrt.dll", "Pair div(int, int)") {
        assert_eq!(div.call::<[i32; 2]>(&[&47, &5]), [9, 2]);
    }
}

#[test]
fn qsort_calls_back() {
    for (caller, qsort) in callers().zip(exports("msvcrt.dll", "void qsort(void *, size_t, size_t, void *)")) {
        let compare = caller.callback("int f(const void *, const void *)", |call| {
            give(call, get::<&i32>(call, 0).cmp(get(call, 1)) as i32);
        });
        let mut numbers = [5, -3, 9, 0, 7, -8, 2];
        qsort.call::<()>(&[&numbers.as_mut_ptr(), &numbers.len(), &4, &compare.address()]);
        assert_eq!(numbers, [-8, -3, 0, 2, 5, 7, 9]);
    }
}

#[test]
fn ntdll_swaps_bytes_in_fastcall() {
    for swap in exports("ntdll.dll", "ULONG __fastcall RtlUlongByteSwap(ULONG)") {
        assert_eq!(swap.call::<u32>(&[&0x1122_3344]), 0x4433_2211);
    }
}
