//! A DLL as Magic holds it.

use std::path::Path;

use callconv_abi::{Check, Convention, Fault};
use callconv_magic::BIND;
use callconv_thunk::{Address, Library};

use super::invoke::invoke;
use super::lookup::{self, Export};
use super::magic_table::{self, MagicTable};
use crate::call::Prepared;
use crate::magic::{driver_name, letters};
use crate::{Argument, CallReport, Cnv, Error, Expression, Finding, Form, MagicReport, Value};

/// The most names that an error lists.
const MOST_LISTED: usize = 40;

/// A standard DLL or a Magic DLL, kept loaded between calls. A Magic DLL's init runs when its table is first
/// needed, and its term when this is unloaded or dropped.
///
/// ```
/// # #[cfg(windows)] {
/// use callconv_call::{Cnv, Form, MagicDll};
///
/// // SAFETY: kernel32 is safe to load, and MulDiv only does arithmetic.
/// let report = unsafe {
///     let mut kernel32 = MagicDll::open("kernel32.dll")?;
///     kernel32.call(Form::CallDll(Cnv::Standard), "MulDiv", &["4444".into(), 6.into(), 7.into(), 2.into()])?
/// };
/// assert_eq!(report.result, 21.into());
/// # }
/// # Ok::<(), callconv_call::Error>(())
/// ```
#[derive(Debug)]
pub struct MagicDll {
    library: Library,
    driver: String,
    /// The outcome of binding, which is tried once.
    table: Option<Result<MagicTable, Error>>,
    term: Address,
    /// What `MAGIC_BIND`, init and term did wrong, until it is reported.
    findings: Vec<Finding>,
}

impl MagicDll {
    /// Loads a DLL.
    ///
    /// # Safety
    /// The DLL's start-up and shut-down code will run, and its `MAGIC_BIND`, init and term may.
    ///
    /// # Errors
    /// [`Error::Driver`], if the system cannot load it.
    pub unsafe fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let driver = driver_name(&path.as_ref().to_string_lossy());
        // SAFETY: the caller vouches for the DLL.
        match unsafe { Library::open(path) } {
            Ok(library) => Ok(Self { library, driver, table: None, term: 0, findings: Vec::new() }),
            Err(error) => Err(Error::Driver { driver, cause: error.to_string() }),
        }
    }

    /// Whether it exports `MAGIC_BIND`.
    pub fn is_magic(&self) -> bool {
        self.library.export(BIND).is_ok()
    }

    /// Its function table. The first use binds the DLL and runs its init.
    ///
    /// # Errors
    /// [`Error::Driver`] for a standard DLL, and [`Error::Malformed`] if any record is unusable.
    pub fn table(&mut self) -> Result<&MagicTable, Error> {
        let table = self.table.take().unwrap_or_else(|| self.bind());
        self.table.insert(table).as_ref().map_err(Clone::clone)
    }

    /// Calls `function` as `form` would without `@`. For a standard DLL, `arguments` start with the type string.
    ///
    /// # Safety
    /// The function is safe to call with these arguments.
    ///
    /// # Errors
    /// Those of [`Self::table`], [`Error::NotFound`], and those for arguments that do not fit the letters.
    pub unsafe fn call(&mut self, form: Form, function: &str, arguments: &[Argument]) -> Result<MagicReport, Error> {
        let is_standard = matches!(form, Form::CallDll(_)) || form.cnv() != Cnv::C && !self.is_magic();
        // SAFETY: the caller vouches for the call.
        unsafe {
            if is_standard {
                self.call_export(form, function, arguments)
            } else {
                self.call_table(form, function, arguments)
            }
        }
    }

    /// Evaluates `expression` against this DLL, whichever module it names.
    ///
    /// # Safety
    /// As for [`Self::call`].
    ///
    /// # Errors
    /// As for [`Self::call`].
    pub unsafe fn evaluate(&mut self, expression: &Expression) -> Result<MagicReport, Error> {
        let Expression { form, at_sign, function, arguments, .. } = expression;
        // SAFETY: the caller vouches for the call.
        unsafe {
            if *at_sign { self.call_export(*form, function, arguments) } else { self.call(*form, function, arguments) }
        }
    }

    /// Runs term if the DLL was bound, and unloads it. Gives the findings that no call has reported.
    pub fn unload(mut self) -> Vec<Finding> {
        self.terminate();
        std::mem::take(&mut self.findings)
    }

    fn bind(&mut self) -> Result<MagicTable, Error> {
        let driver = self.driver.clone();
        let Ok(bind) = self.library.export(BIND) else {
            let cause =
                format!("It does not export {BIND}, so it is a standard DLL: use `@` or CallDLL, and a type string.");
            return Err(Error::Driver { driver, cause });
        };
        let mut read = || {
            let Value::Integer(address) = self.run_hook(BIND, "V", bind)? else { return Err(format!("{BIND} failed")) };
            let record = magic_table::module_record(address as Address)?;
            if record.init != 0 {
                self.run_hook("init", "0", record.init as Address)?;
            }
            self.term = record.term as Address;
            // Init may have filled the table in.
            magic_table::table(magic_table::module_record(address as Address)?)
        };
        read().map_err(|problem| Error::Malformed { driver, problem })
    }

    /// Calls a cdecl function that has no arguments, and keeps its findings. A crash is an error too.
    fn run_hook(&mut self, name: &str, result: &str, address: Address) -> Result<Value, String> {
        let call = letters::prepare(name, Convention::Cdecl, result, &[]).map_err(|error| error.to_string())?;
        // SAFETY: whoever opened the DLL vouched for these functions.
        let report = unsafe { invoke(&call, &Export::at(name, address)) }.map_err(|error| error.to_string())?;
        let crash = report.findings.iter().find(|finding| finding.check == Check::Crash);
        let outcome = crash.map_or(Ok(report.result), |crash| Err(format!("in {name}, {}", crash.observed)));
        self.findings.extend(report.findings);
        outcome
    }

    fn terminate(&mut self) {
        let term = std::mem::take(&mut self.term);
        if term != 0 {
            // A crash is among the findings.
            let _ = self.run_hook("term", "0", term);
        }
    }

    /// # Safety
    /// As for [`Self::call`].
    unsafe fn call_table(&mut self, form: Form, function: &str, arguments: &[Argument]) -> Result<MagicReport, Error> {
        let functions = &self.table()?.functions;
        let Some(record) = functions.iter().find(|record| record.name == function) else {
            let names: Vec<&str> = functions.iter().map(|record| record.name.as_str()).collect();
            let hint = match names.iter().find(|name| name.eq_ignore_ascii_case(function)) {
                Some(name) => format!("Case matters: it has {name}."),
                None => format!("It has {}: {}.", names.len(), names[..names.len().min(MOST_LISTED)].join(", ")),
            };
            let cause = format!("The table has no function {function}. {hint}");
            return Err(Error::NotFound { function: function.to_owned(), cause });
        };
        let call = letters::prepare(function, Convention::Cdecl, &record.attributes, arguments)?;
        // SAFETY: the caller vouches for the call.
        let mut made = unsafe { invoke(&call, &Export::at(function, record.address)) }?;
        if made.popped.is_some_and(|popped| popped != 0)
            && let Some(finding) = made.findings.iter_mut().find(|finding| finding.check == Check::Stack)
        {
            "a Magic DLL's function is cdecl, and pops nothing".clone_into(&mut finding.expected);
        }
        let mut report = report(form, &call, arguments, made);
        report.findings.splice(0..0, self.findings.drain(..));
        Ok(report)
    }

    /// # Safety
    /// As for [`Self::call`].
    unsafe fn call_export(&self, form: Form, function: &str, arguments: &[Argument]) -> Result<MagicReport, Error> {
        let call = letters::prepare_standard(function, form.cnv(), arguments);
        // A missing function is reported before a bad type string, since a table function is called with none.
        let without_arguments = || letters::prepare(function, form.cnv().convention(), "0", &[]);
        let export = match &call {
            Ok(call) => lookup::find(&self.library, function, call),
            Err(_) => lookup::find(&self.library, function, &without_arguments()?),
        };
        let export = export.map_err(|_| {
            let hint =
                if self.is_magic() { "Its table is reached by UDF or CALL UDP, without `@`." } else { "Case matters." };
            Error::NotFound {
                function: function.to_owned(),
                cause: format!("{} does not export {function}. {hint}", self.driver),
            }
        })?;
        let call = call?;
        // SAFETY: the caller vouches for the call.
        let made = unsafe { invoke(&call, &export) }?;

        let signature = &call.prototype.signature;
        let wrong_pop = made.popped.filter(|popped| *popped as u32 != signature.place(call.dialect).popped);
        let fitting = wrong_pop.map_or_else(Vec::new, |popped| signature.conventions_popping(call.dialect, popped));
        let mut report = report(form, &call, &arguments[1..], made);
        if let Some(cnv) = Cnv::ALL.into_iter().find(|cnv| fitting.contains(&cnv.convention())) {
            report.notes.push(format!("Call it with {}.", form.with_cnv(cnv)));
        }
        if export.name != function {
            report.notes.push(format!("It is exported only as {}, and Magic may need that very name.", export.name));
        }
        Ok(report)
    }
}

impl Drop for MagicDll {
    fn drop(&mut self) {
        self.terminate();
    }
}

/// What Magic makes of a call.
fn report(form: Form, call: &Prepared, arguments: &[Argument], made: CallReport) -> MagicReport {
    let CallReport { result, points_to, buffers, findings, .. } = made;
    let arguments = arguments.iter().map(Value::from).collect();
    let mut report = MagicReport { result, arguments, notes: Vec::new(), findings };
    // Raw bytes have no known length, so such a result stays an address.
    let has_target = call.prototype.result.shape.pointee().is_some_and(|pointee| pointee.ty().is_some());
    if let (true, Value::Integer(address)) = (has_target, &report.result) {
        if *address == 0 {
            report.notes.push("The function returned a null pointer.".to_owned());
        } else if points_to == Value::None {
            let observed = format!("it returned {address:#010x}, where nothing can be read");
            let fault = Fault::new(Check::Result, "it returns a pointer to its result", observed);
            report.findings.push(crate::finding::numbered(&call.prototype, report.findings.len() + 1, fault));
        }
        report.result = points_to;
    }
    for changed in buffers {
        if matches!(form, Form::Udp(_)) {
            report.arguments[changed.argument - 1] = changed.value;
        } else {
            report.notes.push(format!("Only CALL UDP would keep the change to {}: {}.", changed.name, changed.value));
        }
    }
    report
}
