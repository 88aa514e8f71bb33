//! A program that speaks the protocol, as an [`Ffi`].
//!
//! The program loads the worker as a DLL and calls [`exchange`] in a loop. The suite runs on a fiber of that
//! thread, and the two take turns. Values travel through memory, so they are exact and the program's output is its own.

use std::collections::HashMap;
use std::ffi::{CString, c_char};
use std::path::Path;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, OnceLock};
use std::thread::ThreadId;

use callconv_abi::{Dialect, Fault, Signature};
use callconv_cases::{Abilities, Feature, Room};
use callconv_thunk::Address;
use callconv_thunk::raw::drain_x87;
use callconv_thunk::system::prefer_earlier_handlers;

use super::library::read_text;
use super::requests::{Declarations, describe, new_name};
use crate::ffi::{Call, Ffi, Handler, Refusal};
use crate::fiber::Waiting;
use crate::memory::Buffers;
use crate::threads::lock;

/// Many runtimes cannot write a call with more arguments, whatever their FFI could do.
const MOST_ARGUMENTS: usize = 200;
/// Each takes a declaration, which a runtime may never free.
const MOST_CALLBACKS: usize = 40;

/// Where the worker's export `callconv_target` jumps to: the target of the innermost call in progress.
pub static TARGET: AtomicUsize = AtomicUsize::new(0);

/// A closure that its owner lends to the other side, and waits for.
struct Borrowed<T: ?Sized>(*mut T);

// SAFETY: both sides are on one thread, and the owner keeps the closure alive until the other has finished with it.
unsafe impl<T: ?Sized> Send for Borrowed<T> {}

enum ToProgram {
    Request(String),
    Run(Borrowed<dyn FnMut() + Send>),
}

enum ToSuite {
    Answer { text: String, x87_depth: u32 },
    Ran,
}

/// One side of the conversation: where it waits, and the message that it is to find when it goes on.
struct Side<T> {
    waiting: Waiting,
    inbox: Mutex<Option<T>>,
}

static PROGRAM: Side<ToProgram> = Side { waiting: Waiting::none(), inbox: Mutex::new(None) };
static SUITE: Side<ToSuite> = Side { waiting: Waiting::none(), inbox: Mutex::new(None) };

impl<T> Side<T> {
    /// Gives the other side a message, and its turn. It comes back with that side's next message.
    fn tell<U>(&self, other: &Side<U>, message: U) -> T {
        *lock(&other.inbox) = Some(message);
        // SAFETY: the other side has given up its turn in the same way, or has been set up to start.
        unsafe { self.waiting.switch_to(&other.waiting) };
        lock(&self.inbox).take().expect("a turn comes with a message")
    }
}

/// What to do when the program says that a callback was entered.
type OnEntry = Borrowed<dyn Fn()>;

/// The live callbacks by name, oldest first.
static LIVE: Mutex<Vec<(String, OnEntry)>> = Mutex::new(Vec::new());

/// The request that the program is reading.
static REQUEST: Mutex<Option<CString>> = Mutex::new(None);

/// Serves the suite with the program as its FFI, or with the reason why it cannot be one.
pub type Serve = fn(Result<&dyn Ffi, String>) -> !;

/// Takes the program's answer to the last request, and gives the next one. The first answer is its description, and
/// starts `serve` on a fiber.
pub fn exchange(answer: *const c_char, serve: Serve) -> *const c_char {
    static THREAD: OnceLock<ThreadId> = OnceLock::new();
    let x87_depth = drain_x87();
    prefer_earlier_handlers();
    let text = read_text(answer as usize).unwrap_or_else(|| "(a bad pointer)".into());
    let thread = std::thread::current().id();
    if THREAD.set(thread).is_ok() {
        SUITE.waiting.start(move || start(serve));
    } else if THREAD.get() != Some(&thread) {
        crate::process::give_up("it called callconv_exchange from a second thread".into());
    }
    let mut message = ToSuite::Answer { text, x87_depth };
    loop {
        match PROGRAM.tell(&SUITE, message) {
            ToProgram::Request(text) => return lock(&REQUEST).insert(CString::new(text).unwrap_or_default()).as_ptr(),
            // SAFETY: the suite waits for `Ran`.
            ToProgram::Run(work) => unsafe { (*work.0)() },
        }
        message = ToSuite::Ran;
    }
}

/// The suite's side, from the program's first answer on.
fn start(serve: Serve) {
    let description = match lock(&SUITE.inbox).take() {
        Some(ToSuite::Answer { text, .. }) => text,
        _ => String::new(),
    };
    let program = description.parse().and_then(ProgramFfi::new);
    serve(program.as_ref().map(|ffi| ffi as &dyn Ffi).map_err(String::clone))
}

/// The live callback that an answer says was entered. With no name, it is the newest.
fn entered_by(answer: &str) -> Option<*mut dyn Fn()> {
    let name = answer.strip_prefix("entered")?.trim();
    lock(&LIVE).iter().rev().find(|(own, _)| name.is_empty() || own == name).map(|(_, on_entry)| on_entry.0)
}

/// Tells the program something, and gives its next message that is not about a live callback.
fn tell(mut message: ToProgram) -> ToSuite {
    loop {
        let answer = SUITE.tell(&PROGRAM, message);
        let ToSuite::Answer { text, .. } = &answer else { return answer };
        let Some(on_entry) = entered_by(text) else { return answer };
        // SAFETY: `callback` takes the pointer off the list before the closure goes.
        unsafe { (*on_entry)() };
        message = ToProgram::Request("return\n".into());
    }
}

/// Sends a request, and gives the number after `ok`, or 0 if there is none.
fn ask(request: String) -> Result<usize, Refusal> {
    let done = ask_for_number(request)?;
    done.check_x87().map(|()| done.number)
}

/// The program's `ok`.
struct Done {
    number: usize,
    /// How many values it had left on the x87 stack.
    x87_depth: u32,
}

impl Done {
    fn check_x87(&self) -> Result<(), Refusal> {
        if self.x87_depth == 0 { Ok(()) } else { Err(Refusal::Broke(vec![Fault::x87_depth(0, self.x87_depth)])) }
    }
}

/// The same, where the number counts even if the program has left something on the x87 stack.
fn ask_for_number(request: String) -> Result<Done, Refusal> {
    let job = request.lines().next().unwrap_or_default().to_owned();
    let ToSuite::Answer { text, x87_depth } = tell(ToProgram::Request(request)) else {
        return Err(Refusal::Nonsense("it answered out of turn".into()));
    };
    let (verb, rest) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
    let number =
        if rest.is_empty() && job != "callback" && job != "lookup" { Ok(0) } else { rest.trim().parse::<i64>() };
    match (verb, number) {
        // A runtime may print an address or an error code as a signed number.
        ("ok", Ok(number)) => Ok(Done { number: number as usize, x87_depth }),
        ("decline", _) => Err(Refusal::Declined(rest.to_owned())),
        ("error", _) => Err(Refusal::Error(rest.to_owned())),
        _ => Err(Refusal::Nonsense(format!(
            "it answered a `{job}` request with {text:.80?}; it must say `ok` (with a decimal address for callback \
             and lookup), `decline REASON` or `error MESSAGE`"
        ))),
    }
}

struct ProgramFfi {
    abilities: Abilities,
    /// The name under which each signature was declared, once declarations are kept.
    declared: Mutex<Option<HashMap<Signature, String>>>,
}

impl ProgramFfi {
    fn new(mut abilities: Abilities) -> Result<Self, String> {
        if (abilities.calls | abilities.callbacks).contains(Feature::Threads) {
            return Err("it declares `threads`, but the protocol runs on one thread".into());
        }
        if !abilities.calls.is_empty() {
            abilities.calls |= Feature::Repeat;
        }
        abilities.most_arguments.get_or_insert(MOST_ARGUMENTS);
        abilities.most_callbacks = Some(abilities.most_callbacks.unwrap_or(1).min(MOST_CALLBACKS));
        Ok(Self { abilities, declared: Mutex::new(None) })
    }

    /// The name for a signature, and the lines that describe it.
    fn describe(&self, signature: &Signature, dialect: Dialect, addresses: &[usize]) -> (String, String) {
        let mut declarations = Declarations::LeftOut;
        let mut declare = || {
            declarations = Declarations::Included;
            new_name()
        };
        let name = match lock(&self.declared).as_mut() {
            Some(declared) => declared.entry(signature.clone()).or_insert_with(declare).clone(),
            None => declare(),
        };
        let lines = describe((&name, declarations), signature, dialect, addresses);
        (name, lines)
    }
}

fn addresses(arguments: &[*const u8], result: *mut u8) -> Vec<usize> {
    arguments.iter().map(|pointer| *pointer as usize).chain([result as usize]).collect()
}

impl Ffi for ProgramFfi {
    fn abilities(&self) -> Abilities {
        self.abilities.clone()
    }

    unsafe fn call(&self, call: &mut Call<'_>) -> Result<(), Refusal> {
        let (_, lines) = self.describe(call.signature, call.dialect, &addresses(call.arguments, call.result));
        let outer = TARGET.swap(call.target, SeqCst);
        let answer = ask_for_number(format!("call\n{lines}target {}\nrepeat {}\n", call.target, call.repeat));
        TARGET.store(outer, SeqCst);
        let done = answer?;
        call.last_error = done.number as u32;
        done.check_x87()
    }

    fn callback(
        &self,
        signature: &Signature,
        dialect: Dialect,
        handler: &Handler<'_>,
        with: &mut dyn FnMut(Address),
    ) -> Result<(), Refusal> {
        let shared = Buffers::for_signature(signature, dialect, Room::Spare);
        let on_entry = || {
            // The callback may be entered again while the handler runs, and would overwrite the shared values.
            let own = Buffers::for_signature(signature, dialect, Room::Spare);
            shared.move_arguments_to(&own);
            handler(&own.arguments(), own.result());
            shared.copy_result_from(&own);
        };
        let (name, lines) = self.describe(signature, dialect, &addresses(&shared.arguments(), shared.result()));
        let address = ask(format!("callback\n{lines}"))?;
        // SAFETY: only the lifetime changes, and the pointer is taken off the list below.
        let on_entry = unsafe { std::mem::transmute::<*const (dyn Fn() + '_), *mut dyn Fn()>(&on_entry) };
        lock(&LIVE).push((name.clone(), Borrowed(on_entry)));
        with(address);
        lock(&LIVE).retain(|(own, _)| *own != name);
        ask(if self.abilities.callback_limit() > 1 { format!("free\nid {name}\n") } else { "free\n".into() }).map(drop)
    }

    fn lookup(&self, library: &Path, name: &str, signature: &Signature, dialect: Dialect) -> Result<Address, Refusal> {
        let (_, lines) = self.describe(signature, dialect, &[]);
        ask(format!("lookup\n{lines}library {}\nname {name}\n", library.display()))
    }

    fn is_a_program(&self) -> bool {
        true
    }

    fn keep_declarations(&self) {
        lock(&self.declared).get_or_insert_default();
    }

    fn on_callback_thread(&self, work: &mut (dyn FnMut() + Send)) {
        // SAFETY: only the lifetime changes, and this side waits until the other has finished.
        let work =
            Borrowed(unsafe { std::mem::transmute::<*mut (dyn FnMut() + Send + '_), *mut (dyn FnMut() + Send)>(work) });
        if let ToSuite::Answer { text, .. } = tell(ToProgram::Run(work)) {
            crate::process::give_up(format!(
                "its callback said {text:.80?}; it must say `entered`, and may add its id"
            ));
        }
    }
}
