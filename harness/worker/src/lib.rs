//! `callconv_core.dll`, or `.so`. The worker program loads it, and so does any program that speaks the protocol.
//! It is also the thunk core as an adapter for `callconv.h`.
#![cfg(target_arch = "x86")]

use std::ffi::c_char;

use callconv_judge::{program, serve};

mod allocator;
mod c_adapter;
mod tasks;

use tasks::Tasks;

/// Serves the suite, and never returns.
#[unsafe(no_mangle)]
pub extern "C" fn callconv_serve() {
    serve::<Tasks>(Err("the worker program has no FFI of its own".into()))
}

/// The whole of the program protocol: gives the answer to the last request, and waits for the next one.
#[unsafe(no_mangle)]
pub extern "C" fn callconv_exchange(answer: *const c_char) -> *const c_char {
    program::exchange(answer, serve::<Tasks>)
}

/// The target of the call request in hand, for an FFI that can call only by name. It changes no register.
#[unsafe(no_mangle)]
#[unsafe(naked)]
extern "C" fn callconv_target() {
    callconv_thunk::jump_through!(program::TARGET)
}
