//! What a walk collects, and the conclusion drawn from it.

use std::ops::Range;

use super::{Place, Registers};
use crate::file::Link;

/// Reads further above the return address than this are not taken for arguments.
const MAX_ARGUMENT_BYTES: i32 = 0xfff0;
/// Only the top of a frame is made with pushes, and nothing else needs remembering.
const MAX_NOTED_SLOTS: usize = 32;

pub(crate) struct Summary {
    pub outcome: Outcome,
    /// The registers that are read before they are written.
    pub reads: Registers,
    /// The registers that are pushed before a call, as an argument or as mere padding.
    pub may_read: Registers,
    /// The registers that still hold the caller's value at every exit.
    pub kept: Registers,
    /// How far into the stack arguments it was seen to read.
    pub argument_bytes: u16,
    /// EAX, if it is the same constant at every exit.
    pub constant_result: Option<u32>,
    pub routes: Vec<Route>,
}

pub(crate) enum Outcome {
    Returns(Return),
    NeverReturns,
    /// Two returns that pop different amounts.
    Conflict(Return, Return),
    /// No path could be followed to a return. The text says what happens at the place.
    Lost(Place, &'static str),
    /// It ends in a jump to a function that is not in the folder.
    Leaves(Link),
}

#[derive(Clone, Copy)]
pub(crate) struct Return {
    pub place: Place,
    pub popped: u16,
    /// ESP was followed all the way, and is back at its value at entry.
    pub balanced: bool,
}

/// Something that the walk passed through.
#[derive(PartialEq)]
pub(crate) enum Route {
    Import(Link),
    /// An import outside the folder, whose name gave the bytes popped.
    NamedImport(Link),
    JumpTable,
    Pointer,
    CallWithoutReturn,
}

/// How a function uses what its caller gave it.
#[derive(Default)]
pub(super) struct Usage {
    pub reads: Registers,
    argument_bytes: u16,
    possible_arguments: Vec<(i32, Registers)>,
    locals: Vec<Range<i32>>,
}

impl Usage {
    pub fn note_stack_read(&mut self, offset: i32, size: i32) {
        if (4..MAX_ARGUMENT_BYTES).contains(&offset) {
            // The return address is at offset 0, so the last byte's offset, rounded down, is the total.
            let last_byte = (offset + size.max(1) - 1).min(MAX_ARGUMENT_BYTES);
            self.argument_bytes = self.argument_bytes.max(last_byte as u16 & !3);
        }
    }

    pub fn note_possible_argument(&mut self, slot: i32, register: Registers) {
        remember(&mut self.possible_arguments, (slot, register));
    }

    pub fn note_local(&mut self, bytes: Range<i32>) {
        remember(&mut self.locals, bytes);
    }

    fn may_read(&self) -> Registers {
        let is_local = |slot| self.locals.iter().any(|local| local.contains(slot));
        self.possible_arguments.iter().filter(|(slot, _)| !is_local(slot)).map(|(_, register)| *register).collect()
    }
}

fn remember<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if list.len() < MAX_NOTED_SLOTS && !list.contains(&item) {
        list.push(item);
    }
}

/// The ends of all paths through one function.
pub(super) struct Findings {
    pub usage: Usage,
    returns: Vec<Return>,
    loss: Option<Outcome>,
    kept: Registers,
    results: Vec<Option<u32>>,
    routes: Vec<Route>,
}

impl Findings {
    pub fn new() -> Self {
        let (returns, results, routes) = Default::default();
        Self { usage: Usage::default(), returns, loss: None, kept: Registers::all(), results, routes }
    }

    pub fn note_route(&mut self, route: Route) {
        remember(&mut self.routes, route);
    }

    pub fn note_return(&mut self, exit: Return) {
        self.returns.push(exit);
    }

    /// Records the registers at any exit, understood or not.
    pub fn note_exit(&mut self, kept: Registers, result: Option<u32>) {
        self.kept &= kept;
        remember(&mut self.results, result);
    }

    pub fn note_loss(&mut self, loss: Outcome) {
        self.loss.get_or_insert(loss);
    }

    pub fn conclude(mut self) -> Summary {
        // A return with a balanced stack is surely this function's own; another may follow a call that never returns.
        if self.returns.iter().any(|exit| exit.balanced) {
            self.returns.retain(|exit| exit.balanced);
        }
        let outcome = match self.returns.first() {
            None => self.loss.unwrap_or(Outcome::NeverReturns),
            Some(&first) => match self.returns.iter().find(|exit| exit.popped != first.popped) {
                Some(&other) => Outcome::Conflict(first, other),
                None => Outcome::Returns(first),
            },
        };
        Summary {
            outcome,
            reads: self.usage.reads,
            may_read: self.usage.may_read() - self.usage.reads,
            kept: if self.results.is_empty() { Registers::empty() } else { self.kept },
            argument_bytes: self.usage.argument_bytes,
            constant_result: if let [only] = self.results[..] { only } else { None },
            routes: self.routes,
        }
    }
}
