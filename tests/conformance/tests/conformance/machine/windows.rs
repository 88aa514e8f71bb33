//! Windows' own DLLs.

use callconv_thunk::system::set_last_error;

use super::caller::exports;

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
fn div_returns_a_struct_in_two_registers() {
    for div in exports("msvcrt.dll", "Pair div(int, int)") {
        assert_eq!(div.call::<[i32; 2]>(&[&47, &5]), [9, 2]);
    }
}

#[test]
fn ntdll_swaps_bytes_in_fastcall() {
    for swap in exports("ntdll.dll", "ULONG __fastcall RtlUlongByteSwap(ULONG)") {
        assert_eq!(swap.call::<u32>(&[&0x1122_3344]), 0x4433_2211);
    }
}
