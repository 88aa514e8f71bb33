//! A program that speaks the protocol, as an [`Ffi`].
//!
//! The program loads the worker as a DLL and calls [`exchange`] in a loop. The suite runs on a second thread, and
//! the two take strict turns. Values travel through memory, so they are exact and the program's output is its own.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::path::Path;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{LazyLock, Mutex, PoisonError};

use callconv_abi::{Dialect, Fault, Signature};
use callconv_cases::{Abilities, Feature};
use callconv_thunk::Address;
use callconv_thunk::raw::drain_x87;

use super::dll::read_text;
use super::requests::describe;
use super::{Call, Ffi, Handler, Refusal};
use crate::run::Buffers;

/// A closure that its owner lends to the other thread, and waits for.
struct Loan<T: ?Sized>(*mut T);

// SAFETY: the threads take turns, and the owner keeps the closure alive until the other has finished with it.
unsafe impl<T: ?Sized> Send for Loan<T> {}

enum ToProgram {
    Request(String),
    Run(Loan<dyn FnMut() + Send>),
}

enum ToSuite {
    Answer { text: String, x87_depth: u32 },
    Ran,
}

struct Pipe<T>(Sender<T>, Mutex<Receiver<T>>);

impl<T> Pipe<T> {
    fn new() -> Self {
        let (sender, receiver) = channel();
        Self(sender, Mutex::new(receiver))
    }

    fn send(&self, message: T) {
        let _ = self.0.send(message);
    }

    fn receive(&self) -> T {
        self.1.lock().unwrap_or_else(PoisonError::into_inner).recv().expect("the pipe holds its own sender")
    }
}

static TO_PROGRAM: LazyLock<Pipe<ToProgram>> = LazyLock::new(Pipe::new);
static TO_SUITE: LazyLock<Pipe<ToSuite>> = LazyLock::new(Pipe::new);

thread_local! {
    /// On the suite's thread: what to do when the program says that the live callback was entered.
    static ON_ENTRY: RefCell<Option<*const dyn Fn()>> = const { RefCell::new(None) };
    /// On the program's thread: the request that it is reading.
    static REQUEST: RefCell<CString> = RefCell::default();
}

/// Takes the program's answer to the last request, and gives the next one. The first answer is its description.
pub fn exchange(answer: *const c_char) -> *const c_char {
    static SUITE: std::sync::Once = std::sync::Once::new();
    let x87_depth = drain_x87();
    let text = read_text(answer as usize).unwrap_or_else(|| "(a bad pointer)".into());
    let mut answer = Some(text);
    SUITE.call_once(|| {
        let program = answer.take().unwrap_or_default().parse().and_then(ProgramFfi::new);
        let serve = move || {
            crate::serve::serve(program.as_ref().map(|ffi| ffi as &dyn Ffi).map_err(String::clone), &|_| String::new())
        };
        std::thread::spawn(serve);
    });
    if let Some(text) = answer {
        TO_SUITE.send(ToSuite::Answer { text, x87_depth });
    }
    loop {
        match TO_PROGRAM.receive() {
            ToProgram::Request(text) => {
                REQUEST.set(CString::new(text).unwrap_or_default());
                return REQUEST.with_borrow(|request| request.as_ptr());
            }
            ToProgram::Run(work) => {
                // SAFETY: the suite's thread waits for `Ran`.
                unsafe { (*work.0)() };
                TO_SUITE.send(ToSuite::Ran);
            }
        }
    }
}

/// The next message that is not about the live callback.
fn wait() -> ToSuite {
    loop {
        match (TO_SUITE.receive(), ON_ENTRY.with_borrow(|on_entry| *on_entry)) {
            (ToSuite::Answer { text, .. }, Some(on_entry)) if text == "entered" => {
                // SAFETY: `callback` clears the pointer before the closure goes.
                unsafe { (*on_entry)() };
                TO_PROGRAM.send(ToProgram::Request("return\n".into()));
            }
            (message, _) => return message,
        }
    }
}

/// Sends a request, and gives the number after `ok`, or 0 if there is none.
fn ask(request: String) -> Result<usize, Refusal> {
    let job = request.lines().next().unwrap_or_default().to_owned();
    TO_PROGRAM.send(ToProgram::Request(request));
    let ToSuite::Answer { text, x87_depth } = wait() else {
        return Err(Refusal::Nonsense("it answered out of turn".into()));
    };
    let (verb, rest) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
    let number =
        if rest.is_empty() && job != "callback" && job != "lookup" { Ok(0) } else { rest.trim().parse::<i64>() };
    match (verb, number) {
        ("ok", Ok(_)) if x87_depth > 0 => Err(Refusal::Broke(Fault::x87_depth(0, x87_depth))),
        // A runtime may print an address or an error code as a signed number.
        ("ok", Ok(number)) => Ok(number as usize),
        ("decline", _) => Err(Refusal::Declined(rest.to_owned())),
        ("error", _) => Err(Refusal::Error(rest.to_owned())),
        _ => Err(Refusal::Nonsense(format!(
            "it answered a `{job}` request with {text:.80?}; it must say `ok` (with a decimal address for callback \
             and lookup), `decline REASON` or `error MESSAGE`"
        ))),
    }
}

struct ProgramFfi(Abilities);

impl ProgramFfi {
    fn new(mut abilities: Abilities) -> Result<Self, String> {
        if (abilities.calls | abilities.callbacks).contains(Feature::Threads) {
            return Err("it declares `threads`, but the protocol runs on one thread".into());
        }
        if !abilities.calls.is_empty() {
            abilities.calls |= Feature::Repeat;
        }
        Ok(Self(abilities))
    }
}

impl Ffi for ProgramFfi {
    fn abilities(&self) -> Abilities {
        self.0.clone()
    }

    unsafe fn call(&self, call: &mut Call<'_>) -> Result<(), Refusal> {
        let addresses: Vec<usize> =
            call.arguments.iter().map(|pointer| *pointer as usize).chain([call.result as usize]).collect();
        let request = describe("call", call.signature, call.dialect, &addresses);
        call.last_error = ask(format!("{request}target {}\nrepeat {}\n", call.target, call.repeat))? as u32;
        Ok(())
    }

    fn callback(
        &self,
        signature: &Signature,
        dialect: Dialect,
        handler: &Handler<'_>,
        with: &mut dyn FnMut(Address),
    ) -> Result<(), Refusal> {
        let shared = Buffers::for_signature(signature, dialect);
        let on_entry = || {
            // The callback may be entered again while the handler runs, and would overwrite the shared values.
            let own = shared.take();
            handler(&own.arguments(), own.result());
            shared.copy_result_from(&own);
        };
        let addresses: Vec<usize> =
            shared.arguments().iter().map(|pointer| *pointer as usize).chain([shared.result() as usize]).collect();
        let address = ask(describe("callback", signature, dialect, &addresses))?;
        // SAFETY: only the lifetime changes, and the pointer is cleared below.
        ON_ENTRY.set(Some(unsafe { std::mem::transmute::<*const (dyn Fn() + '_), *const dyn Fn()>(&on_entry) }));
        with(address);
        ON_ENTRY.set(None);
        ask("free\n".into()).map(drop)
    }

    fn lookup(&self, library: &Path, name: &str, signature: &Signature, dialect: Dialect) -> Result<Address, Refusal> {
        ask(format!("{}library {}\nname {name}\n", describe("lookup", signature, dialect, &[]), library.display()))
    }

    fn on_callback_thread(&self, work: &mut (dyn FnMut() + Send)) {
        // SAFETY: only the lifetime changes, and this thread waits until the other has finished.
        TO_PROGRAM.send(ToProgram::Run(Loan(unsafe {
            std::mem::transmute::<*mut (dyn FnMut() + Send + '_), *mut (dyn FnMut() + Send)>(work)
        })));
        if let ToSuite::Answer { text, .. } = wait() {
            crate::serve::give_up(format!("its callback said {text:.80?}; it must say `entered`"));
        }
    }
}
