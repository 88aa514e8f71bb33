//! Runs one case and judges it.
//!
//! A case has a caller and a callee. One is the FFI; the other is the probe or a compiled recorder.

use std::path::PathBuf;
use std::sync::OnceLock;

use callconv_abi::{Answers, Check, Dialect, Fault, Rule};
use callconv_cases::{Abilities, Case, Direction, Scenario, fixtures};
use callconv_findings::{Reason, Verdict};
use callconv_thunk::raw::guard_closure;
use callconv_thunk::system::PLATFORM;
use callconv_thunk::{Address, Library};

use crate::ffi::{Ffi, Refusal, judge_entry};

mod callbacks;
mod callee;
mod calls;
mod diagnosis;
mod hidden_pointer;
mod many_callbacks;
mod observer;
mod recorder;
mod scenarios;
mod trial;

pub(crate) use observer::Observer;
pub use recorder::{Recorder, Recorders, Recording};

/// Why no verdict can be had.
#[derive(Debug)]
pub struct Unusable(pub String);

impl<E: std::error::Error> From<E> for Unusable {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

fn reported_error(message: &str) -> Fault {
    Fault::new(Check::Error, "the FFI must do or decline the job", format!("it reported: {message:.300}"))
}

/// Leaves the same garbage below ESP every time, so that an FFI which reads some does not depend on earlier cases.
#[inline(never)]
fn clear_stack() {
    std::hint::black_box(&mut [0xA7_u8; 2048]);
}

/// The other end of a case's calls.
#[derive(Clone, Copy)]
pub(crate) struct Partner<'a> {
    /// Compiled code; with none, it is the probe.
    recorder: Option<&'a Recorder<'a>>,
    /// What the model follows in place of the dialect's own answers.
    answers: Answers,
}

impl Partner<'_> {
    pub(crate) fn probe(answers: Answers) -> Self {
        Self { recorder: None, answers }
    }
}

/// The FFI under test, and the fixtures that scenarios need.
pub(crate) struct Judge<'a> {
    ffi: &'a dyn Ffi,
    /// Whether that is the thunk core, with no deliberate fault.
    pub(crate) is_the_core: bool,
    pub(crate) abilities: Abilities,
    pub(crate) fixtures: PathBuf,
    handles_its_own_exception: extern "C" fn() -> i32,
    uses_stack: extern "C" fn(i32) -> i32,
    names: [OnceLock<Option<Library>>; Dialect::ALL.len()],
}

impl<'a> Judge<'a> {
    pub(crate) fn new(ffi: &'a dyn Ffi, is_the_core: bool, fixtures: PathBuf) -> Result<Self, Unusable> {
        let mut paths = Dialect::of_c_on(PLATFORM).map(|dialect| fixtures.join(fixtures::library("hand", dialect)));
        let path = paths
            .find(|path| path.exists())
            .ok_or_else(|| Unusable(format!("there are no fixtures in {}", fixtures.display())))?;
        // SAFETY: the fixtures have no start-up code, stay loaded, and export these with these types.
        let judge = unsafe {
            let hand: &Library = Box::leak(Box::new(Library::open(path)?));
            Self {
                ffi,
                is_the_core,
                abilities: ffi.abilities(),
                fixtures,
                handles_its_own_exception: std::mem::transmute::<Address, extern "C" fn() -> i32>(
                    hand.export("handles_its_own_exception")?,
                ),
                uses_stack: std::mem::transmute::<Address, extern "C" fn(i32) -> i32>(hand.export("uses_stack")?),
                names: Default::default(),
            }
        };
        judge.commit_stack();
        Ok(judge)
    }

    /// Recorders are built without stack probes, so Windows must have grown this thread's stack beforehand.
    fn commit_stack(&self) {
        (self.uses_stack)(128);
    }

    /// Runs a case against recorder `number`.
    pub(crate) fn run_compiled(
        &self,
        case: &Case,
        (recorders, number): (&Recorders, u64),
        answers: Answers,
        observer: &Observer<'_>,
    ) -> Result<Verdict, Unusable> {
        let place = |answers| case.signature.place_under(case.dialect.abi().with(answers)).0;
        if !self.is_the_core && !answers.is_empty() && place(answers) != place(Answers::empty()) {
            return Ok(Verdict::NotRun("the FFI and the compiler differ on a disputed rule".into()));
        }
        match recorders.find(case, number) {
            Ok((own, None)) => self.run(case, Partner { recorder: Some(&own), answers }, observer),
            Ok((caller, Some(callee))) => {
                callbacks::compare(case, &caller, &callee, observer)?;
                Ok(observer.verdict())
            }
            Err(verdict) => Ok(verdict),
        }
    }

    /// Runs a case against a recorder, or else against the probe.
    pub(crate) fn run(&self, case: &Case, partner: Partner<'_>, observer: &Observer<'_>) -> Result<Verdict, Unusable> {
        let outcome = match (case.scenario, case.direction) {
            (Scenario::Lookup, _) => {
                let naming = partner.answers.iter().filter(|answer| answer.rule() == Rule::NameStdcall);
                let linker = naming.filter_map(|answer| answer.dialect_on(PLATFORM)).next().unwrap_or(case.dialect);
                match self.names(linker) {
                    Some(library) => self.look_up((library, linker), case, observer),
                    None => return Ok(Verdict::NotRun(format!("the {linker} fixtures are not built").into())),
                }
            }
            (_, Direction::Call) => scenarios::call(self, case, partner, observer),
            (_, Direction::Callback) => scenarios::callback(self, case, partner, observer),
        };
        match outcome {
            Ok(()) => {}
            Err(Refusal::Nonsense(reason)) => return Err(Unusable(reason)),
            Err(Refusal::Broke(faults)) => faults.into_iter().for_each(|fault| observer.fail(fault)),
            Err(Refusal::Error(message)) if case.scenario != Scenario::WrongCleanup => {
                observer.fail(reported_error(&message));
            }
            Err(Refusal::Declined(reason) | Refusal::Error(reason)) if !observer.has_failed() => {
                return Ok(Verdict::Declined(Reason::Other(format!("{reason:.200}"))));
            }
            Err(_) => {}
        }
        Ok(observer.verdict())
    }

    /// Lets a runtime use its declarations again, so that asking for the same job takes it no more memory.
    pub(crate) fn keep_declarations(&self) {
        self.ffi.keep_declarations();
    }

    /// Enters the FFI under the guard.
    fn enter<T>(&self, job: impl FnOnce(&dyn Ffi) -> Result<T, Refusal>) -> Result<T, Refusal> {
        let job = std::panic::AssertUnwindSafe(|| job(self.ffi));
        let panicked = |payload: Box<dyn std::any::Any + Send>| {
            let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
            Err(Refusal::Error(format!("a panic: {}", text.unwrap_or_default())))
        };
        clear_stack();
        // SAFETY: a worker is retired after a crash, so nothing depends on the drops that it skips.
        judge_entry(unsafe { guard_closure(|| std::panic::catch_unwind(job).unwrap_or_else(panicked)) })?
    }

    fn names_path(&self, dialect: Dialect) -> PathBuf {
        self.fixtures.join(fixtures::library("names", dialect))
    }

    /// The DLL that exports `stdcall_8`, as its linker decorates it, and so on for each `@N`.
    fn names(&self, dialect: Dialect) -> Option<&Library> {
        // SAFETY: the fixtures have no start-up code.
        self.names[dialect as usize].get_or_init(|| unsafe { Library::open(self.names_path(dialect)) }.ok()).as_ref()
    }

    /// `library` has the names that the dialect `linker` gives.
    fn look_up(
        &self,
        (library, linker): (&Library, Dialect),
        case: &Case,
        observer: &Observer<'_>,
    ) -> Result<(), Refusal> {
        let (signature, dialect, path) = (&case.signature, case.dialect, self.names_path(linker));
        let name =
            fixtures::name_to_look_up(signature.effective_convention(), signature.decoration_bytes(dialect), dialect);
        let exported = signature.export_name(&name, linker);
        let right =
            library.export(&exported).map_err(|error| Refusal::Nonsense(format!("the fixtures are wrong: {error}")))?;
        let observed = match self.enter(|ffi| ffi.lookup(&path, &name, signature, dialect)) {
            Ok(address) if address == right => return Ok(()),
            Ok(_) => "the FFI gave another address".to_owned(),
            Err(Refusal::Error(message)) => format!("the FFI did not find it: {message:.300}"),
            Err(other) => return Err(other),
        };
        observer.fail(Fault::new(Check::Lookup, format!("`{name}` is exported as `{exported}`"), observed));
        Ok(())
    }
}
