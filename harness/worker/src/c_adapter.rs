//! The thunk core behind the functions of `callconv.h`.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::slice;
use std::sync::LazyLock;

use callconv_judge::c_types::{CRequest, DECLINED, DONE, ERROR};
use callconv_judge::{Call, Core, Ffi, Refusal};

/// The request's status, with its message set.
unsafe fn status(request: *mut CRequest, outcome: Result<(), Refusal>) -> u32 {
    thread_local!(static MESSAGE: RefCell<CString> = RefCell::default());
    let (status, message) = match outcome {
        Ok(()) => return DONE,
        Err(Refusal::Declined(reason)) => (DECLINED, reason),
        Err(Refusal::Error(message) | Refusal::Nonsense(message)) => (ERROR, message),
        Err(other) => (ERROR, format!("{other:?}")),
    };
    MESSAGE.set(CString::new(message).unwrap_or_default());
    // SAFETY: the request is the suite's.
    unsafe { (*request).message = MESSAGE.with_borrow(|message| message.as_ptr()) };
    status
}

#[unsafe(no_mangle)]
extern "C" fn callconv_describe() -> *const c_char {
    static TEXT: LazyLock<CString> = LazyLock::new(|| {
        let mut abilities = Core.abilities();
        abilities.name += ", through the C header";
        CString::new(abilities.to_string()).unwrap_or_default()
    });
    TEXT.as_ptr()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn callconv_call(request: &mut CRequest) -> u32 {
    // SAFETY: the suite fills the request in as the header says.
    unsafe {
        let (signature, dialect) = request.signature.read();
        let arguments = slice::from_raw_parts(request.arguments, signature.arguments.len());
        let mut call = Call {
            signature: &signature,
            dialect,
            target: request.target,
            arguments,
            result: request.result,
            repeat: request.repeat,
            last_error: 0,
        };
        let outcome = Core.call(&mut call);
        request.last_error = call.last_error;
        status(request, outcome)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn callconv_callback(request: *mut CRequest) -> u32 {
    // SAFETY: the suite fills the request in as the header says.
    unsafe {
        let (signature, dialect) = (*request).signature.read();
        let (Some(handle), Some(use_callback)) = ((*request).handle, (*request).use_callback) else { return ERROR };
        let address = request as usize;
        let handler = |arguments: &[*const u8], result| handle(address as *mut CRequest, arguments.as_ptr(), result);
        status(request, Core.callback(&signature, dialect, &handler, &mut |callback| use_callback(request, callback)))
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn callconv_lookup(request: &mut CRequest) -> u32 {
    // SAFETY: the suite fills the request in as the header says.
    unsafe {
        let (signature, dialect) = request.signature.read();
        let library = CStr::from_ptr(request.library_path).to_string_lossy().into_owned();
        let found = Core.lookup(library.as_ref(), &CStr::from_ptr(request.name).to_string_lossy(), &signature, dialect);
        let outcome = found.map(|address| request.target = address);
        status(request, outcome)
    }
}
