//! Deliberate faults, which prove that the suite bites. Each is laid on top of a working FFI and does real harm to
//! real calls; the suite is told nothing about it.

use std::path::Path;

use callconv_abi::{Answer, Answers, Check, Convention, Dialect, Placement, Rule, RuleSet, Signature};
use callconv_cases::{Abilities, Direction, Feature, Features, Room};
use callconv_judge::{Buffers, Call, CoreUnder, Ffi, Handler, Refusal};
use callconv_thunk::Address;
use callconv_thunk::raw::{Entry, Exit, Frame, Image, Probe};
use callconv_thunk::system::{PLATFORM, raise, set_last_error};

use crate::SabotageInfo;

mod answers;
mod around_calls;
mod closures;
mod misreading;
mod tampering;

/// A call on its way through a relay.
struct Relayed<'a> {
    signature: &'a Signature,
    dialect: Dialect,
    placement: &'a Placement,
    /// ESP at the relay's entry.
    esp: usize,
    image: Image,
    /// How far below a 64-byte boundary the stack arguments are passed on.
    misalignment: u32,
    /// Memory that lasts as long as the call.
    spare: Option<Vec<u8>>,
    /// What comes back, which is known only afterwards.
    exit: Exit,
    saved_registers: [u32; 4],
    last_error: u32,
}

/// Makes the call through the working FFI.
type Proceed<'a> = &'a dyn Fn(&mut Call<'_>) -> Result<(), Refusal>;

/// Makes, hands over and frees a callback of the working FFI's, with this body.
type MakeCallback<'a> = &'a mut dyn FnMut(&Handler<'_>) -> Result<(), Refusal>;

#[derive(Clone, Copy)]
enum Injection {
    /// The FFI misunderstands a signature.
    Misread(Direction, fn(&mut Signature, Dialect)),
    /// It does so when it decorates a name.
    MisreadInLookup(fn(&mut Signature, Dialect)),
    /// It looks for the wrong names.
    Lookup(fn(&Signature, &str, Dialect) -> String),
    /// It gives other answers to some rules. The thunk core makes the calls and callbacks that they change.
    Answers(Answers),
    /// Registers or stack are changed on the way to the callee.
    Before(Direction, fn(&mut Relayed<'_>)),
    /// Or on the way back.
    After(Direction, fn(&mut Relayed<'_>)),
    /// Anything else about making a call.
    Around(unsafe fn(&mut Call<'_>, Proceed<'_>) -> Result<(), Refusal>),
    /// Anything else about making a callback with this signature.
    AroundCallback(fn(&Signature, Dialect, &Handler<'_>, MakeCallback<'_>) -> Result<(), Refusal>),
}

struct Sabotage {
    name: &'static str,
    /// Those in which it is a fault, as long as they have its rule. It is tried in the first of each platform.
    dialects: &'static [Dialect],
    check: Check,
    rule: Option<Rule>,
    injection: Injection,
}

const fn sabotage(name: &'static str, check: Check, injection: Injection) -> Sabotage {
    Sabotage { name, dialects: &[Dialect::Msvc, Dialect::Sysv], check, rule: None, injection }
}

impl Sabotage {
    const fn only_in(mut self, dialects: &'static [Dialect]) -> Self {
        self.dialects = dialects;
        self
    }

    const fn breaking(mut self, rule: Rule) -> Self {
        self.rule = Some(rule);
        self
    }
}

fn all() -> impl Iterator<Item = &'static Sabotage> {
    [tampering::ALL, misreading::ALL, around_calls::ALL, closures::ALL].into_iter().flatten()
}

pub(super) fn list() -> Vec<SabotageInfo> {
    let describe = |&Sabotage { name, dialects, check, rule, injection }: &Sabotage| {
        let has_rule = |dialect: Dialect| rule.is_none_or(|rule| rule.ruling(dialect).is_some());
        let dialect = *dialects.iter().find(|dialect| dialect.platform() == PLATFORM && has_rule(**dialect))?;
        // A misread call may still land every argument. The core's own ESP check then reports the wrong size.
        let by_its_own_check = matches!(injection, Injection::Misread(Direction::Call, _)).then_some(Check::Error);
        Some(SabotageInfo {
            name: name.into(),
            dialect,
            checks: [check].into_iter().chain(by_its_own_check).collect(),
            rule,
        })
    };
    all().filter_map(describe).chain(answers::list()).collect()
}

/// The FFI with the faults whose `names` are given, with commas between them. It lasts as long as the process.
pub fn lay_on<'a>(mut ffi: &'a dyn Ffi, names: &str) -> Result<&'a dyn Ffi, String> {
    let (mut injections, mut answers) = (Vec::new(), Answers::empty());
    for name in names.split(',') {
        match (all().find(|sabotage| sabotage.name == name), answers::named(name)) {
            (Some(sabotage), _) => injections.push((sabotage.injection, sabotage.rule.into_iter().collect())),
            (None, Some(answer)) => answers |= answer,
            (None, None) => return Err(format!("there is no fault called `{name}`; `callconv selftest` lists them")),
        }
    }
    // It passes nothing on, so it must be the innermost.
    let answering = (Injection::Answers(answers), answers.iter().map(Answer::rule).collect());
    for (injection, rules) in (!answers.is_empty()).then_some(answering).into_iter().chain(injections) {
        ffi = Box::leak(Box::new(Broken { inner: ffi, injection, rules }));
    }
    Ok(ffi)
}

/// An FFI with one fault added.
struct Broken<'a> {
    inner: &'a dyn Ffi,
    injection: Injection,
    /// Those that the fault breaks.
    rules: RuleSet,
}

impl Broken<'_> {
    /// The thunk core under this fault's answers, if they change the signature's placement.
    fn substitute(&self, signature: &Signature, dialect: Dialect) -> Option<CoreUnder> {
        let Injection::Answers(answers) = self.injection else { return None };
        let (placement, _) = signature.place_under(dialect.abi().with(answers));
        (placement != signature.place(dialect)).then_some(CoreUnder(answers))
    }

    fn misread(&self, direction: Direction, signature: &Signature, dialect: Dialect) -> Signature {
        let mut signature = signature.clone();
        if let Injection::Misread(way, misread) = self.injection
            && way == direction
        {
            misread(&mut signature, dialect);
        }
        signature
    }

    /// Gives `with` the address to use for `target`: that of a relay, if this fault needs one.
    fn relayed<T>(
        &self,
        direction: Direction,
        signature: &Signature,
        dialect: Dialect,
        target: Address,
        with: impl FnOnce(Address) -> T,
    ) -> T {
        let harmless: fn(&mut Relayed<'_>) = |_| {};
        let (before, after) = match self.injection {
            Injection::Before(way, before) if way == direction => (before, harmless),
            Injection::After(way, after) if way == direction => (harmless, after),
            _ => return with(target),
        };
        let placement = &signature.place(dialect);
        let relay = Probe::new(|mut entry: Entry<'_>| {
            let (esp, stack_bytes) = (entry.esp(), placement.stack_bytes + 16);
            let mut image = Image::of_entry(&entry, stack_bytes);
            let saved_registers = image.registers().saved;
            let mut call = Relayed {
                signature,
                dialect,
                placement,
                esp,
                image,
                misalignment: (esp + 4).wrapping_neg() as u32 % 64,
                spare: None,
                exit: Exit::filled_with(0),
                saved_registers,
                last_error: 0,
            };
            before(&mut call);
            // SAFETY: the call is made under the guard, and the frame is the relay's own.
            unsafe {
                // The relay must not hide a crash of the FFI underneath.
                match call.image.call(target, stack_bytes, call.misalignment, 0) {
                    Ok((exit, guarded)) => {
                        (call.exit, call.last_error) = (exit, guarded.last_error);
                        // Nor a register that it overwrote.
                        for (index, register) in call.saved_registers.iter_mut().enumerate() {
                            *register ^= u32::from(guarded.damage.registers >> index & 1) << 31;
                        }
                    }
                    Err(crash) => raise(crash),
                }
                after(&mut call);
                let frame: *mut Frame = entry.frame();
                (*frame).saved = call.saved_registers;
            }
            *entry.exit() = call.exit;
            drop(call.image);
            set_last_error(call.last_error);
        });
        with(relay.as_ref().map_or(target, Probe::address))
    }
}

impl Ffi for Broken<'_> {
    fn abilities(&self) -> Abilities {
        // Of the compilers' types, a fault is written for only those that its rule is about.
        let needed: Features = self.rules.iter().map(|rule| Feature::of_signature(&rule.example_signature())).collect();
        let (unneeded, own) = (Feature::OF_COMPILERS - needed, self.inner.abilities());
        Abilities {
            calls: own.calls - unneeded,
            callbacks: own.callbacks - unneeded,
            lookup: own.lookup - unneeded,
            ..own
        }
    }

    unsafe fn call(&self, call: &mut Call<'_>) -> Result<(), Refusal> {
        // SAFETY: this is unsound on purpose, in a process that is there to be lost.
        let proceed = |call: &mut Call<'_>| unsafe { self.inner.call(call) };
        if let Some(core) = self.substitute(call.signature, call.dialect) {
            // SAFETY: likewise.
            return unsafe { core.call(call) };
        }
        if let Injection::Around(around) = self.injection {
            // SAFETY: likewise.
            return unsafe { around(call, &proceed) };
        }
        let (truth, dialect) = (call.signature, call.dialect);
        let signature = self.misread(Direction::Call, truth, dialect);
        if signature == *truth {
            let target = call.target;
            return self.relayed(Direction::Call, truth, dialect, target, |relay| {
                call.target = relay;
                proceed(call)
            });
        }
        // The misread types may be larger, so the values move to buffers of those sizes for each turn.
        let buffers = Buffers::for_signature(&signature, dialect, Room::Spare);
        let size = truth.result.as_ref().map_or(0, |ty| ty.size(dialect) as usize).min(buffers.result_bytes().len());
        (0..call.repeat).try_for_each(|_| {
            for (index, ty) in truth.arguments.iter().enumerate() {
                // SAFETY: the caller vouches for the argument.
                let value = unsafe { std::slice::from_raw_parts(call.arguments[index], ty.size(dialect) as usize) };
                buffers.set(index, value);
            }
            let (arguments, result) = (&buffers.arguments(), buffers.result());
            let mut misread = Call { signature: &signature, arguments, result, repeat: 1, ..*call };
            let outcome = proceed(&mut misread);
            // SAFETY: both buffers have at least that size.
            unsafe { call.result.copy_from(buffers.result(), size) };
            call.last_error = misread.last_error;
            outcome
        })
    }

    fn callback(
        &self,
        signature: &Signature,
        dialect: Dialect,
        handler: &Handler<'_>,
        with: &mut dyn FnMut(Address),
    ) -> Result<(), Refusal> {
        if let Some(core) = self.substitute(signature, dialect) {
            return core.callback(signature, dialect, handler, with);
        }
        if let Injection::AroundCallback(around) = self.injection {
            return around(signature, dialect, handler, &mut |body| {
                self.inner.callback(signature, dialect, body, with)
            });
        }
        let misread = self.misread(Direction::Callback, signature, dialect);
        self.inner.callback(&misread, dialect, handler, &mut |callback| {
            self.relayed(Direction::Callback, signature, dialect, callback, &mut *with)
        })
    }

    fn lookup(&self, library: &Path, name: &str, signature: &Signature, dialect: Dialect) -> Result<Address, Refusal> {
        if let Injection::Lookup(decorate) = self.injection {
            let undecorated = signature.with_convention(Convention::Cdecl);
            return self.inner.lookup(library, &decorate(signature, name, dialect), &undecorated, dialect);
        }
        let mut signature = signature.clone();
        if let Injection::MisreadInLookup(misread) = self.injection {
            misread(&mut signature, dialect);
        }
        self.inner.lookup(library, name, &signature, dialect)
    }

    fn on_callback_thread(&self, work: &mut (dyn FnMut() + Send)) {
        self.inner.on_callback_thread(work);
    }

    fn is_a_program(&self) -> bool {
        self.inner.is_a_program()
    }

    fn keep_declarations(&self) {
        self.inner.keep_declarations();
    }
}
