//! Walks every path through one function, tail calls included.

use iced_x86::{Code, FlowControl, Instruction, Mnemonic, OpKind, Register};
use rustc_hash::FxHashMap;

use super::boundary::{self, AfterCall};
use super::folder::Module;
use super::state::{State, Value};
use super::summary::{Findings, Outcome, Return, Route, Summary};
use super::{Analyser, Place, Registers, delay, known};
use crate::file::Link;

/// A block is walked again only with a new ESP or newly untouched registers, and at most this often.
const MAX_VISITS: usize = 4;
const MAX_STEPS_IN_FUNCTION: u32 = 1_000_000;
/// `int 0x29` ends the process at once.
const FAST_FAIL: u8 = 0x29;

pub(super) fn walk(analyser: &mut Analyser, entry: Place) -> Summary {
    let mut walk =
        Walk { analyser, pending: Vec::new(), visits: FxHashMap::default(), steps: 0, findings: Findings::new() };
    walk.enqueue(entry, State::at_entry());
    while let Some((place, state)) = walk.pending.pop() {
        walk.follow_block(place, state);
        if walk.is_exhausted() {
            let mut unfinished = Findings::new();
            unfinished.note_loss(Outcome::Lost(entry, "there is too much code to follow"));
            return unfinished.conclude();
        }
    }
    walk.findings.conclude()
}

#[derive(Default)]
struct Visits {
    count: usize,
    states: [(Option<i32>, Registers); MAX_VISITS],
}

impl Visits {
    fn admit(&mut self, state: &State) -> bool {
        let (offset, untouched) = (state.stack_offset(), state.untouched);
        let covers = |seen: &(Option<i32>, Registers)| seen.0 == offset && seen.1.contains(untouched);
        let is_new = self.count < MAX_VISITS && !self.states[..self.count].iter().any(covers);
        if is_new {
            self.states[self.count] = (offset, untouched);
            self.count += 1;
        }
        is_new
    }
}

/// What a caller may rely on after a call.
#[derive(Clone, Copy, Default)]
pub(super) struct CallEffect {
    never_returns: bool,
    popped: Option<u16>,
    reads: Registers,
    kept: Registers,
}

struct Walk<'a> {
    analyser: &'a mut Analyser,
    pending: Vec<(Place, State)>,
    visits: FxHashMap<Place, Visits>,
    steps: u32,
    findings: Findings,
}

impl Walk<'_> {
    fn enqueue(&mut self, place: Place, state: State) {
        self.spend(1);
        if self.visits.entry(place).or_default().admit(&state) {
            self.pending.push((place, state));
        }
    }

    fn spend(&mut self, steps: u32) {
        self.steps = self.steps.saturating_add(steps);
        self.analyser.steps_left = self.analyser.steps_left.saturating_sub(steps);
    }

    fn is_exhausted(&self) -> bool {
        self.steps > MAX_STEPS_IN_FUNCTION || self.analyser.steps_left == 0
    }

    fn lose(&mut self, loss: Outcome) {
        self.findings.note_loss(loss);
        self.findings.note_exit(Registers::empty(), None);
    }

    fn follow_block(&mut self, start: Place, mut state: State) {
        let module = self.analyser.folder.module(start);
        let mut decoder = module.decoder(start.address);
        let mut instruction = Instruction::default();
        while !self.is_exhausted() {
            let follows_push = instruction.mnemonic() == Mnemonic::Push;
            decoder.decode_out(&mut instruction);
            self.spend(1);
            let (here, next) = (start.at(instruction.ip32()), start.at(instruction.next_ip32()));
            if let Some(reason) = obstacle(&instruction) {
                return self.lose(Outcome::Lost(here, reason));
            }
            if boundary::is_padding(&instruction) {
                continue;
            }
            let (info, usage) = (self.analyser.info.info(&instruction), &mut self.findings.usage);
            match instruction.flow_control() {
                FlowControl::Exception => return,
                FlowControl::Interrupt
                    if instruction.code() == Code::Int_imm8 && instruction.immediate8() == FAST_FAIL =>
                {
                    return;
                }
                FlowControl::Return => return self.leave(here, &instruction, &state, follows_push),
                FlowControl::ConditionalBranch => {
                    state.execute(&instruction, info, usage);
                    self.enqueue(start.at(instruction.near_branch32()), state);
                    return self.enqueue(next, state);
                }
                FlowControl::UnconditionalBranch | FlowControl::IndirectBranch => {
                    state.observe(&instruction, info, usage);
                    return self.jump(&module, here, &instruction, state);
                }
                FlowControl::Call | FlowControl::IndirectCall => {
                    state.observe(&instruction, info, usage);
                    return self.call(&module, here, &instruction, state);
                }
                // One is a breakpoint; several are the gap before the next function.
                FlowControl::Interrupt if instruction.code() == Code::Int3 => return self.resume(&module, next, state),
                _ => state.execute(&instruction, info, usage),
            }
        }
    }

    fn leave(&mut self, place: Place, ret: &Instruction, state: &State, follows_push: bool) {
        let result = if let Value::Constant(constant) = state.get(Register::EAX) { Some(constant) } else { None };
        self.findings.note_exit(state.untouched, result);
        if follows_push && state.stack_offset().is_none() {
            return self.findings.note_loss(Outcome::Lost(place, "it returns to an address that it pushed itself"));
        }
        let popped = if ret.code() == Code::Retnd_imm16 { ret.immediate16() } else { 0 };
        self.note_return(place, popped, state);
    }

    fn note_return(&mut self, place: Place, popped: u16, state: &State) {
        match state.stack_offset() {
            offset @ (None | Some(0)) => {
                self.findings.note_return(Return { place, popped, balanced: offset.is_some() })
            }
            Some(_) => self.findings.note_loss(Outcome::Lost(place, "it returns with ESP moved")),
        }
    }

    fn jump(&mut self, module: &Module, here: Place, instruction: &Instruction, state: State) {
        let (targets, complete) = match state.operand(instruction, 0) {
            Value::Constant(target) => (vec![target], instruction.op0_kind() == OpKind::NearBranch32),
            Value::Loaded(slot) => {
                if let Some(link) = module.import_in(slot).cloned().or_else(|| delay::import_in(module, slot)) {
                    return self.jump_to_import(here, &link, state);
                }
                // The pointer may change later, but only to a function of the same type.
                let initial = module.code_pointer_in(slot).inspect(|_| self.findings.note_route(Route::Pointer));
                (Vec::from_iter(initial), false)
            }
            Value::TableEntry(table) => {
                let (targets, complete) = module.jump_table(table);
                if !targets.is_empty() {
                    self.findings.note_route(Route::JumpTable);
                }
                (targets, complete)
            }
            _ => (Vec::new(), false),
        };
        if !complete {
            self.lose(Outcome::Lost(here, "it jumps to an address that is known only at run time"));
        }
        for target in targets {
            self.enqueue(here.at(target), state);
        }
    }

    fn jump_to_import(&mut self, here: Place, link: &Link, state: State) {
        if known::never_returns(link) {
            self.findings.note_route(Route::Import(link.clone()));
        } else if let Some(target) = self.analyser.folder.resolve(link) {
            self.findings.note_route(Route::Import(link.clone()));
            self.enqueue(target, state);
        } else if let Some((popped, reads)) = known::contract(link) {
            self.findings.note_route(Route::NamedImport(link.clone()));
            self.findings.usage.reads |= reads & state.untouched;
            self.findings.note_exit(Registers::empty(), None);
            self.note_return(here, popped, &state);
        } else {
            self.lose(Outcome::Leaves(link.clone()));
        }
    }

    fn call(&mut self, module: &Module, here: Place, instruction: &Instruction, mut state: State) {
        let next = here.at(instruction.next_ip32());
        let effect = match (instruction.op_count() > 0).then(|| state.operand(instruction, 0)) {
            // A call to the next instruction only fetches EIP.
            Some(Value::Constant(target)) if target == next.address && !module.exports_address(target) => {
                CallEffect { kept: Registers::all(), ..CallEffect::default() }
            }
            Some(Value::Constant(target)) if instruction.is_call_near() => self.effect_of(here.at(target)),
            Some(Value::Loaded(slot)) if module.import_in(slot).is_some() => {
                self.effect_of_import(module, here.at(slot))
            }
            _ => CallEffect::default(),
        };
        self.findings.usage.reads |= effect.reads & state.untouched;
        state.return_from_call(effect.popped, effect.kept, &mut self.findings.usage);
        // An epilogue shows that the compiler expected a return, by some means that cannot be followed.
        if effect.never_returns && !boundary::starts_epilogue(module, next.address) {
            self.findings.note_route(Route::CallWithoutReturn);
        } else {
            self.resume(module, next, state);
        }
    }

    fn resume(&mut self, module: &Module, next: Place, state: State) {
        match boundary::after_call(module, next.address, |steps| self.spend(steps)) {
            AfterCall::SameFunction => self.enqueue(next, state),
            AfterCall::End => self.findings.note_route(Route::CallWithoutReturn),
            AfterCall::Gap => self.findings.note_loss(Outcome::Lost(next, "a call is followed by padding")),
        }
    }

    fn effect_of(&mut self, callee: Place) -> CallEffect {
        let Some(summary) = self.analyser.summary(callee) else { return CallEffect::default() };
        CallEffect {
            never_returns: matches!(summary.outcome, Outcome::NeverReturns),
            popped: match summary.outcome {
                Outcome::Returns(exit) if exit.balanced => Some(exit.popped),
                _ => None,
            },
            reads: summary.reads,
            kept: summary.kept,
        }
    }

    fn effect_of_import(&mut self, module: &Module, slot: Place) -> CallEffect {
        if let Some(&effect) = self.analyser.import_effects.get(&slot) {
            return effect;
        }
        let Some(link) = module.import_in(slot.address) else { return CallEffect::default() };
        let effect = if known::never_returns(link) {
            CallEffect { never_returns: true, ..CallEffect::default() }
        } else if let Some((popped, reads)) = known::contract(link) {
            CallEffect { popped: Some(popped), reads, ..CallEffect::default() }
        } else if let Some(callee) = self.analyser.folder.resolve(link) {
            // The caller was compiled against the interface: a stub in this copy of the DLL does not end it,
            // and it cannot know which registers survive.
            CallEffect { never_returns: false, kept: Registers::empty(), ..self.effect_of(callee) }
        } else {
            CallEffect::default()
        };
        self.analyser.import_effects.insert(slot, effect);
        effect
    }
}

/// Why a path cannot be followed past this instruction.
fn obstacle(instruction: &Instruction) -> Option<&'static str> {
    let is_zero_bytes = instruction.code() == Code::Add_rm8_r8
        && (instruction.memory_base(), instruction.op1_register()) == (Register::EAX, Register::AL);
    let is_far = instruction.is_jmp_far() || instruction.is_jmp_far_indirect();
    let is_odd_return = instruction.flow_control() == FlowControl::Return
        && !matches!(instruction.code(), Code::Retnd | Code::Retnd_imm16);
    if instruction.is_invalid() || is_zero_bytes || instruction.is_privileged() {
        Some("the file holds no ordinary code")
    } else if is_far || is_odd_return {
        Some("it leaves its code segment")
    } else if instruction.mnemonic() == Mnemonic::Xchg
        && [instruction.op0_register(), instruction.op1_register()].contains(&Register::ESP)
    {
        Some("it swaps ESP for another value")
    } else {
        None
    }
}
