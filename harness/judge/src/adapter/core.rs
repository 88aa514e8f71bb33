//! The thunk core as an [`Ffi`].

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use callconv_abi::{Answers, Dialect, Signature};
use callconv_cases::{Abilities, Feature, Features};
use callconv_thunk::{Address, Callback, Library, Plan};
use smallvec::SmallVec;

use crate::ffi::{Call, Ffi, Handler, Refusal};
use crate::threads::lock;

/// The thunk core. It supports everything, and follows whichever dialect it is asked for.
#[derive(Clone, Copy, Debug)]
pub struct Core;

/// The thunk core, with these answers in place of the dialect's own.
#[derive(Clone, Copy, Debug)]
pub struct CoreUnder(pub Answers);

impl CoreUnder {
    const NO_OTHER_ANSWER: Self = Self(Answers::empty());

    fn prepare(self, signature: &Signature, dialect: Dialect) -> Result<Plan, Refusal> {
        Plan::under(signature, dialect.abi().with(self.0)).map_err(|error| Refusal::Declined(error.to_string()))
    }
}

fn error(error: impl ToString) -> Refusal {
    Refusal::Error(error.to_string())
}

impl Ffi for Core {
    fn abilities(&self) -> Abilities {
        let features = Features::all() - Feature::Repeat;
        Abilities { lookup: features, ..Abilities::both_ways(callconv_protocol::CORE, features) }
    }

    unsafe fn call(&self, call: &mut Call<'_>) -> Result<(), Refusal> {
        // SAFETY: the caller vouches for the call.
        unsafe { CoreUnder::NO_OTHER_ANSWER.call(call) }
    }

    fn callback(
        &self,
        signature: &Signature,
        dialect: Dialect,
        handler: &Handler<'_>,
        with: &mut dyn FnMut(Address),
    ) -> Result<(), Refusal> {
        CoreUnder::NO_OTHER_ANSWER.callback(signature, dialect, handler, with)
    }

    fn lookup(&self, library: &Path, name: &str, signature: &Signature, dialect: Dialect) -> Result<Address, Refusal> {
        // Opening a path takes Wine far longer than finding a name in it.
        static LAST: Mutex<Option<(PathBuf, Library)>> = Mutex::new(None);
        let mut last = lock(&LAST);
        let (_, opened) = match last.take().filter(|(path, _)| path.as_os_str() == library.as_os_str()) {
            Some(same) => last.insert(same),
            // SAFETY: the library is already loaded, so no code of its runs.
            None => last.insert((library.to_owned(), unsafe { Library::open(library) }.map_err(error)?)),
        };
        opened.find(name, signature, dialect).map_err(error)
    }
}

impl Ffi for CoreUnder {
    fn abilities(&self) -> Abilities {
        Abilities { lookup: Features::empty(), ..Core.abilities() }
    }

    unsafe fn call(&self, call: &mut Call<'_>) -> Result<(), Refusal> {
        let plan = self.prepare(call.signature, call.dialect)?;
        for _ in 0..call.repeat {
            // SAFETY: the caller vouches for the call.
            let returned = unsafe { plan.call(call.target, call.arguments, call.result) };
            call.last_error = returned.map_err(error)?.last_error;
        }
        Ok(())
    }

    fn callback(
        &self,
        signature: &Signature,
        dialect: Dialect,
        handler: &Handler<'_>,
        with: &mut dyn FnMut(Address),
    ) -> Result<(), Refusal> {
        let count = signature.arguments.len();
        let callback = Callback::new(self.prepare(signature, dialect)?, |call| {
            handler(&(0..count).map(|index| call.argument(index)).collect::<SmallVec<[_; 32]>>(), call.result());
        });
        callback.map(|callback| with(callback.address())).map_err(error)
    }
}
