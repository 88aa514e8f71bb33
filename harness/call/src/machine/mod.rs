//! All that runs only in a 32-bit process.

mod buffer;
mod decode;
mod diagnosis;
mod exercise;
mod foreign;
mod invoke;
mod lookup;
mod magic_dll;
mod magic_table;

use callconv_thunk::{Library, LookupError};
pub use exercise::{exercise_mocks, exercise_mocks_saving};
pub use magic_dll::MagicDll;
pub use magic_table::{MagicFunction, MagicTable};

use crate::{CallReport, CallRequest, Error, Expression, MagicReport, MagicRequest};

impl CallRequest {
    /// Loads the DLL, makes the call under the guard, and unloads it.
    ///
    /// # Safety
    /// The DLL's code runs in this process, with whatever arguments were given. The guard survives most faults,
    /// but not all: give a DLL that is not trusted a process of its own.
    ///
    /// # Errors
    /// If the DLL cannot be loaded or has no such export, or the arguments take more stack than a call can.
    pub unsafe fn perform(&self) -> Result<CallReport, Error> {
        let prepared = self.prepare()?;
        // SAFETY: the caller vouches for the DLL.
        let library = unsafe { Library::open(self.dll()) }.map_err(unavailable)?;
        let export = lookup::find(&library, self.export(), &prepared).map_err(unavailable)?;
        // SAFETY: the caller vouches for the call.
        unsafe { invoke::invoke(&prepared, &export) }
    }
}

fn unavailable(error: LookupError) -> Error {
    Error::Unavailable(error.to_string())
}

impl MagicRequest {
    /// Loads the DLL, evaluates the expression, and unloads it. A Magic DLL's init and term run too.
    ///
    /// # Safety
    /// As for [`CallRequest::perform`].
    ///
    /// # Errors
    /// As for [`MagicDll::open`] and [`MagicDll::call`].
    pub unsafe fn perform(&self) -> Result<MagicReport, Error> {
        let expression: Expression = self.expression.parse()?;
        // SAFETY: the caller vouches for the DLL.
        let mut dll = unsafe { MagicDll::open(self.dll()) }?;
        // SAFETY: the caller vouches for the call.
        let mut report = unsafe { dll.evaluate(&expression) }?;
        report.findings.extend(dll.unload());
        Ok(report)
    }
}
