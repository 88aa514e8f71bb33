//! Magic's call forms, as far as they need no DLL.

mod expression;
mod form;
pub(crate) mod letters;

use callconv_abi::Fault;
pub use expression::{Argument, Expression};
pub use form::{Cnv, Form};
use serde::{Deserialize, Serialize};

use crate::{Error, MagicReport, finding};

/// A Magic expression that has been checked as far as it can be without its DLL.
///
/// ```
/// use callconv_call::MagicRequest;
///
/// let request = MagicRequest::new("CallDLLS('kernel32.MulDiv', '4444', 6, 7, 2)")?;
/// assert_eq!(request.dll(), "kernel32.dll");
/// #[cfg(all(windows, target_arch = "x86"))]
/// // SAFETY: MulDiv only does arithmetic.
/// assert_eq!(unsafe { request.perform() }?.result, 21.into());
/// # Ok::<(), callconv_call::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MagicRequest {
    dll: String,
    pub(crate) expression: String,
}

impl MagicRequest {
    /// Checks an expression without loading anything. `docs/magic.md` gives the grammar.
    ///
    /// # Errors
    /// If it is not one of the forms, or a `CallDLL` form's arguments do not fit its type string. For the other
    /// forms, only the DLL can tell whether there is a type string.
    pub fn new(expression: &str) -> Result<Self, Error> {
        let Expression { form, module, function, arguments, .. } = expression.parse()?;
        if let Form::CallDll(cnv) = form {
            letters::prepare_standard(&function, cnv, &arguments)?;
        }
        let extension = if module.to_ascii_lowercase().ends_with(".dll") { "" } else { ".dll" };
        Ok(Self { dll: module + extension, expression: expression.to_owned() })
    }

    /// The DLL's name or path, with `.dll`.
    pub fn dll(&self) -> &str {
        &self.dll
    }

    /// Changes the DLL's name or path.
    pub fn set_dll(&mut self, dll: impl Into<String>) {
        self.dll = dll.into();
    }

    /// The report of a form that ended or hung its process, which only a supervisor can see.
    pub fn ended_by(&self, fault: Fault) -> MagicReport {
        let call = self.expression.parse().ok().and_then(|Expression { form, function, arguments, .. }| match form {
            Form::CallDll(cnv) => letters::prepare_standard(&function, cnv, &arguments).ok(),
            _ => None,
        });
        MagicReport { findings: vec![finding::fatal(call.map(|call| call.prototype), fault)], ..MagicReport::default() }
    }

    /// Magic's error for a DLL that cannot be loaded, for a host that finds the cause before it performs the call.
    pub fn load_error(&self, cause: impl Into<String>) -> Error {
        Error::Driver { driver: driver_name(&self.dll), cause: cause.into() }
    }
}

/// A DLL as Magic's messages name it.
pub(crate) fn driver_name(path: &str) -> String {
    path.rsplit(['/', '\\']).next().unwrap_or(path).to_uppercase()
}
