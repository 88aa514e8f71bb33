//! A DLL or shared object that exports the functions of `callconv.h`, as an [`Ffi`].

use std::ffi::{CStr, CString};
use std::path::Path;

use callconv_abi::{Dialect, Signature};
use callconv_cases::Abilities;
use callconv_thunk::raw::guard_closure;
use callconv_thunk::{Address, Library};
use smallvec::SmallVec;
use widestring::WideCString;

use super::c_types::{CRequest, DECLINED, DONE, ERROR, Storage};
use crate::ffi::{Call, Ffi, Handler, Refusal, enter};

pub(crate) struct LibraryFfi {
    _library: Library,
    abilities: Abilities,
    /// The entries for calls, callbacks and lookup; 0 where the job is not declared.
    entries: [Address; 3],
}

/// The start of a string that an adapter handed over, or none if the pointer is bad.
pub(super) fn read_text(text: usize) -> Option<String> {
    // SAFETY: if the pointer is bad the guard catches the read, and nothing needs dropping by then.
    let (text, _) = unsafe { guard_closure(|| CStr::from_ptr(text as _)) }.ok()?;
    Some(format!("{:.4000}", text.to_string_lossy()))
}

impl LibraryFfi {
    pub(crate) fn open(path: &str) -> Result<Self, String> {
        // SAFETY: running the user's adapter is what this process is for.
        let library = unsafe { Library::open(path) }.map_err(|error| error.to_string())?;
        let describe = library.export("callconv_describe").map_err(|error| error.to_string())?;
        // SAFETY: the header declares it as taking nothing, so it ignores the word.
        let text = unsafe { enter(describe, 0) }.ok().and_then(|text| read_text(text as usize));
        let abilities: Abilities = text.ok_or("callconv_describe crashed or gave no string")?.parse()?;
        let mut entries = [0; 3];
        for (index, name) in ["callconv_call", "callconv_callback", "callconv_lookup"].into_iter().enumerate() {
            let (job, features) = abilities.jobs()[index];
            if !features.is_empty() {
                entries[index] = library.export(name).map_err(|error| format!("it declares `{job}`, but {error}"))?;
            }
        }
        Ok(Self { _library: library, abilities, entries })
    }

    /// # Safety
    /// The request is filled in for that job.
    unsafe fn submit(&self, job: usize, request: *mut CRequest) -> Result<(), Refusal> {
        // SAFETY: the entry is the header's function for the job.
        let (status, message) = unsafe { (enter(self.entries[job], request as usize)?, (*request).message) };
        let message = || read_text(message as usize).unwrap_or_else(|| "no reason given".into());
        match status {
            DONE => Ok(()),
            DECLINED => Err(Refusal::Declined(message())),
            ERROR => Err(Refusal::Error(message())),
            other => Err(Refusal::Nonsense(format!("a job returned {}, which is no callconv_status", other as i32))),
        }
    }
}

/// A request with the closures that its two functions run.
#[repr(C)]
struct CallbackRequest<'a> {
    request: CRequest,
    count: usize,
    handler: &'a Handler<'a>,
    with: &'a mut dyn FnMut(Address),
}

unsafe extern "C" fn handle(request: *mut CRequest, arguments: *const *const u8, result: *mut u8) {
    let request = request.cast::<CallbackRequest<'_>>();
    // SAFETY: the header asks for the request that the adapter was given, and a pointer for each argument.
    unsafe {
        let count = (*request).count;
        ((*request).handler)(if count == 0 { &[] } else { std::slice::from_raw_parts(arguments, count) }, result);
    }
}

unsafe extern "C" fn use_callback(request: *mut CRequest, callback: Address) {
    // SAFETY: the header asks for the request that the adapter was given.
    unsafe { ((*request.cast::<CallbackRequest<'_>>()).with)(callback) }
}

impl Ffi for LibraryFfi {
    fn abilities(&self) -> Abilities {
        let mut abilities = self.abilities.clone();
        abilities.calls -= callconv_cases::Feature::Repeat;
        abilities
    }

    unsafe fn call(&self, call: &mut Call<'_>) -> Result<(), Refusal> {
        let (mut request, _storage) = Storage::request(call.signature, call.dialect);
        let mut arguments = SmallVec::<[_; 16]>::from_slice(call.arguments);
        (request.target, request.arguments, request.result) = (call.target, arguments.as_mut_ptr(), call.result);
        request.repeat = call.repeat;
        // SAFETY: the caller vouches for the call.
        let outcome = unsafe { self.submit(0, &raw mut request) };
        call.last_error = request.last_error;
        outcome
    }

    fn callback(
        &self,
        signature: &Signature,
        dialect: Dialect,
        handler: &Handler<'_>,
        with: &mut dyn FnMut(Address),
    ) -> Result<(), Refusal> {
        let (mut request, _storage) = Storage::request(signature, dialect);
        request.handle = Some(handle);
        request.use_callback = Some(use_callback);
        let mut request = CallbackRequest { request, count: signature.arguments.len(), handler, with };
        // SAFETY: both functions are set, and expect this outer record.
        unsafe { self.submit(1, (&raw mut request).cast()) }
    }

    fn lookup(&self, library: &Path, name: &str, signature: &Signature, dialect: Dialect) -> Result<Address, Refusal> {
        let (mut request, _storage) = Storage::request(signature, dialect);
        let wide = WideCString::from_os_str_truncate(library);
        let [path, name] = [&*library.to_string_lossy(), name].map(|text| CString::new(text).unwrap_or_default());
        (request.library, request.library_path, request.name) = (wide.as_ptr(), path.as_ptr(), name.as_ptr());
        // SAFETY: the strings are set, and outlive the job.
        unsafe { self.submit(2, &raw mut request) }.map(|()| request.target)
    }
}
