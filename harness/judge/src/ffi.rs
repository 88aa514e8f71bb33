//! The FFI under test. A Rust type, a library and a program all come down to the one trait, [`Ffi`].

use std::path::Path;

use callconv_abi::{Dialect, Fault, Signature};
use callconv_cases::Abilities;
use callconv_thunk::raw::call_words;
use callconv_thunk::{Address, Crash, Guarded};

/// A call for an FFI to make.
#[derive(Debug)]
pub struct Call<'a> {
    /// The function's type.
    pub signature: &'a Signature,
    /// The dialect in which the values are laid out.
    pub dialect: Dialect,
    /// The function.
    pub target: Address,
    /// An aligned pointer to each argument. Those that go through `...` are not yet promoted.
    pub arguments: &'a [*const u8],
    /// Aligned room for the result: its size, or what [`Abilities::room`] asks for.
    pub result: *mut u8,
    /// How many times to make the call, in one loop. It is 1 unless the FFI declared `repeat` or `reuse`.
    /// With `reuse`, each turn of the loop must read the arguments afresh and store the result.
    pub repeat: u32,
    /// An FFI that declared `last-error` puts here what it would tell its users.
    pub last_error: u32,
}

/// The body of a callback. It takes a pointer to each argument and one to room for the result, aligned or not.
pub type Handler<'a> = dyn Fn(&[*const u8], *mut u8) + Sync + 'a;

/// Why an FFI did not do a job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// It does not support this case. The case is counted under this reason, and is neither a pass nor a finding.
    Declined(String),
    /// It raised this error. That is a finding, unless the suite had mismatched the cleanup on purpose.
    Error(String),
    /// The guard around the adapter's entry saw these.
    Broke(Vec<Fault>),
    /// The adapter itself is at fault, so the run cannot go on.
    Nonsense(String),
}

/// An FFI implementation. Each job is optional, and is asked for only if [`Self::abilities`] declares it.
pub trait Ffi: Sync {
    /// Its name, and what it supports.
    fn abilities(&self) -> Abilities;

    /// Makes a call.
    ///
    /// # Safety
    /// The target has the call's signature, and the pointers are as [`Call`] describes them.
    unsafe fn call(&self, _call: &mut Call<'_>) -> Result<(), Refusal> {
        Err(Refusal::Nonsense("it declares calls, but does not implement them".into()))
    }

    /// Makes a callback that runs `handler`, gives its address to `with`, and then frees it.
    fn callback(
        &self,
        _signature: &Signature,
        _dialect: Dialect,
        _handler: &Handler<'_>,
        _with: &mut dyn FnMut(Address),
    ) -> Result<(), Refusal> {
        Err(Refusal::Nonsense("it declares callbacks, but does not implement them".into()))
    }

    /// Finds the function with this undecorated name. The library is already loaded.
    fn lookup(
        &self,
        _library: &Path,
        _name: &str,
        _signature: &Signature,
        _dialect: Dialect,
    ) -> Result<Address, Refusal> {
        Err(Refusal::Nonsense("it declares lookup, but does not implement it".into()))
    }

    /// Runs `work`, which enters a callback, on a thread where callbacks may be entered.
    fn on_callback_thread(&self, work: &mut (dyn FnMut() + Send)) {
        work();
    }

    /// Whether it is a program. Any fiber of its thread may then ask for a job, and no other thread.
    #[doc(hidden)]
    fn is_a_program(&self) -> bool {
        false
    }

    /// From now on a runtime is given each signature's declarations only once.
    #[doc(hidden)]
    fn keep_declarations(&self) {}
}

/// Calls an adapter's `int __cdecl f(void *)` under the guard.
///
/// # Safety
/// `entry` is such a function, and `request` is what it takes.
pub unsafe fn enter(entry: Address, request: usize) -> Result<u32, Refusal> {
    // SAFETY: the caller vouches for both.
    judge_entry(unsafe { call_words(entry, [request]) })
}

/// Turns what the guard saw around an adapter's entry into a refusal.
pub(crate) fn judge_entry<T>(outcome: Result<(T, Guarded), Crash>) -> Result<T, Refusal> {
    let (value, guarded) = outcome.map_err(|crash| Refusal::Broke(vec![crate::process::fault_of(&crash)]))?;
    let mut faults = guarded.faults_against(0, false);
    let Some(fault) = faults.first_mut() else { return Ok(value) };
    if guarded.popped != 0 {
        fault.expected = "the caller's ESP must be the same after the call".into();
        fault.observed = format!("the FFI came back with ESP off by {:+} bytes", guarded.popped);
    }
    Err(Refusal::Broke(faults))
}
