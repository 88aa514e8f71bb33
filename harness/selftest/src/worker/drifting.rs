//! A runtime that speaks the protocol, and whose calls are right except that ESP sinks with each.

use std::ffi::{CStr, c_char};
use std::mem::transmute;

use callconv_thunk::{Address, Library, LookupError};

type Exchange = unsafe extern "C" fn(*const c_char) -> *const c_char;
type CallAndDrift = unsafe extern "C" fn(target: usize, argument: u32, count: usize) -> u32;

/// Serves requests for ever.
///
/// # Safety
/// The libraries are `callconv_core` and the hand-written fixtures.
pub unsafe fn run_drifting(core: &Library, fixture: &Library) -> Result<(), LookupError> {
    // SAFETY: the exports have these types, and the addresses in a request are as the protocol says.
    unsafe {
        let exchange = transmute::<Address, Exchange>(core.export("callconv_exchange")?);
        let call_and_drift = transmute::<Address, CallAndDrift>(fixture.export("call_and_drift")?);
        let mut answer = c"callconv 1\nname a runtime that drifts\ncalls cdecl";
        loop {
            let request = CStr::from_ptr(exchange(answer.as_ptr())).to_string_lossy();
            let numbers = |key: &str| -> Vec<usize> {
                request
                    .lines()
                    .filter(|line| line.starts_with(key))
                    .filter_map(|line| line.rsplit(' ').next()?.parse().ok())
                    .collect()
            };
            answer = match (&numbers("argument")[..], &numbers("argument int32_t")[..], &numbers("result")[..]) {
                ([argument], [_], [result]) => {
                    *(*result as *mut u32) =
                        call_and_drift(numbers("target")[0], *(*argument as *const u32), numbers("repeat")[0]);
                    c"ok"
                }
                _ => c"decline it takes only one int",
            };
        }
    }
}
