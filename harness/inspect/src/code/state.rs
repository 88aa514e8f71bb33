//! What is known about the registers at one point of one path, and how an instruction changes it.

use iced_x86::{Code, Instruction, InstructionInfo, Mnemonic, OpAccess, OpKind, Register};

use super::Registers;
use super::boundary::has_twin_operands;
use super::summary::Usage;

#[derive(Clone, Copy, PartialEq, Default)]
pub(super) enum Value {
    #[default]
    Unknown,
    Constant(u32),
    /// ESP at entry, plus this.
    Stack(i32),
    /// Whatever is stored at this address.
    Loaded(u32),
    /// This address, plus an unknown index.
    InTable(u32),
    /// Whatever is stored at some index of the table at this address.
    TableEntry(u32),
}

impl Value {
    fn plus(self, amount: u32) -> Self {
        match self {
            Self::Stack(offset) => Self::Stack(offset.wrapping_add_unsigned(amount)),
            _ if amount == 0 => self,
            // Not even a constant: in a loop, the first round's value would pass for that of every round.
            _ => Self::Unknown,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct State {
    values: [Value; 8],
    /// The registers that still hold what the caller put there.
    pub untouched: Registers,
    /// Stack slots that hold a pushed, untouched register. `push ecx` is also the shortest way to make room
    /// for a local variable, so it counts as a read only when the slot is used as it is.
    pushed: [Option<(i32, Registers)>; 4],
}

impl State {
    pub fn at_entry() -> Self {
        let mut state = Self { values: Default::default(), untouched: Registers::all(), pushed: [None; 4] };
        state.set(Register::ESP, Value::Stack(0));
        state
    }

    pub fn get(&self, register: Register) -> Value {
        if register.is_gpr32() { self.values[register.number()] } else { Value::Unknown }
    }

    fn set(&mut self, register: Register, value: Value) {
        if register.is_gpr() {
            self.values[register.full_register32().number()] = value;
        }
    }

    /// ESP, relative to its value at entry.
    pub fn stack_offset(&self) -> Option<i32> {
        if let Value::Stack(offset) = self.get(Register::ESP) { Some(offset) } else { None }
    }

    pub fn operand(&self, instruction: &Instruction, index: u32) -> Value {
        match instruction.op_kind(index) {
            OpKind::Register => self.get(instruction.op_register(index)),
            OpKind::NearBranch32 => Value::Constant(instruction.near_branch32()),
            OpKind::Immediate32 | OpKind::Immediate8to32 => Value::Constant(instruction.immediate(index) as u32),
            OpKind::Memory => match self.address(instruction) {
                Value::Constant(address) => Value::Loaded(address),
                Value::InTable(table) => Value::TableEntry(table),
                _ => Value::Unknown,
            },
            _ => Value::Unknown,
        }
    }

    /// Where the instruction's memory operand is.
    fn address(&self, instruction: &Instruction) -> Value {
        let (base, index) = (instruction.memory_base(), instruction.memory_index());
        let displacement = instruction.memory_displacement32();
        match (self.get(base), index) {
            _ if matches!(instruction.segment_prefix(), Register::FS | Register::GS) => Value::Unknown,
            (_, Register::None) if base == Register::None => Value::Constant(displacement),
            // A zeroed register is the first index of a loop, not an address.
            (Value::Constant(0), _) => Value::InTable(displacement),
            (Value::Constant(start), Register::None) => Value::Constant(start.wrapping_add(displacement)),
            (Value::Constant(start), _) => Value::InTable(start.wrapping_add(displacement)),
            (stack @ Value::Stack(_), Register::None) => stack.plus(displacement),
            (Value::Stack(_), _) => Value::Unknown,
            (table @ Value::InTable(_), Register::None) if displacement == 0 => table,
            _ => Value::InTable(displacement),
        }
    }

    /// Notes what the instruction reads. A jump or a call needs no more than this.
    pub fn observe(&mut self, instruction: &Instruction, info: &InstructionInfo, usage: &mut Usage) {
        if !self.untouched.is_empty() && !self.ignores_its_input(instruction) {
            for used in info.used_registers() {
                if reads_value(instruction, used.register(), used.access()) {
                    usage.reads |= self.untouched & Registers::containing(used.register());
                }
            }
        }
        let Some(operand) = (0..instruction.op_count()).find(|&index| instruction.op_kind(index) == OpKind::Memory)
        else {
            return;
        };
        let Value::Stack(offset) = self.address(instruction) else { return };
        let size = instruction.memory_size().size() as i32;
        match info.op_access(operand) {
            OpAccess::NoMemAccess => self.use_as_local(offset, ADDRESSED_LOCAL_BYTES, usage),
            OpAccess::Write | OpAccess::CondWrite => self.use_as_local(offset, size, usage),
            _ if self.ignores_its_input(instruction) => self.use_as_local(offset, size, usage),
            _ => {
                usage.note_stack_read(offset, size);
                usage.reads |= self.take_pushed(|slot| slot == offset);
            }
        }
    }

    /// Applies an instruction that does not transfer control.
    pub fn execute(&mut self, instruction: &Instruction, info: &InstructionInfo, usage: &mut Usage) {
        self.observe(instruction, info, usage);
        let result = self.result(instruction);
        let before = self.stack_offset();
        let stack = match instruction.code() {
            Code::Leaved => self.get(Register::EBP).plus(4),
            _ => self.get(Register::ESP).plus(instruction.stack_pointer_increment() as u32),
        };
        for used in info.used_registers().iter().filter(|used| writes(used.access())) {
            self.untouched -= Registers::containing(used.register());
            self.set(used.register(), Value::Unknown);
        }
        let target = instruction.op0_register();
        if instruction.is_stack_instruction() && !(instruction.mnemonic() == Mnemonic::Pop && target == Register::ESP) {
            self.set(Register::ESP, stack);
        }
        if let Some(value) = result {
            self.set(target, value);
        }
        match (instruction.code(), before, result) {
            (Code::Push_r32, Some(top), _) => self.note_push(top.wrapping_sub(4), Registers::containing(target)),
            (Code::Pop_r32, Some(top), _) => {
                let restored = self.take_pushed(|slot| slot == top);
                self.untouched |= restored & Registers::containing(target);
            }
            (Code::Mov_r32_rm32 | Code::Mov_rm32_r32, _, Some(Value::Stack(offset))) if target != Register::EBP => {
                self.use_as_local(offset, ADDRESSED_LOCAL_BYTES, usage);
            }
            _ => {}
        }
        if let Some(top) = self.stack_offset() {
            self.take_pushed(|slot| slot < top);
        }
    }

    /// The new value of the first operand, for the few instructions whose result is followed.
    fn result(&self, instruction: &Instruction) -> Option<Value> {
        let target = instruction.op0_register();
        if !target.is_gpr32() || instruction.op_count() != 2 {
            return None;
        }
        let is_immediate = !matches!(instruction.op1_kind(), OpKind::Register | OpKind::Memory);
        match (instruction.mnemonic(), self.get(target), self.operand(instruction, 1)) {
            (Mnemonic::Mov, _, source) => Some(source),
            (Mnemonic::Or, _, all_ones @ Value::Constant(u32::MAX)) => Some(all_ones),
            (Mnemonic::Xor, ..) if has_twin_operands(instruction) => Some(Value::Constant(0)),
            (Mnemonic::Lea, ..) => Some(self.address(instruction)),
            (Mnemonic::Add, stack @ Value::Stack(_), Value::Constant(bytes)) if is_immediate => Some(stack.plus(bytes)),
            (Mnemonic::Sub, stack @ Value::Stack(_), Value::Constant(bytes)) if is_immediate => {
                Some(stack.plus(bytes.wrapping_neg()))
            }
            (Mnemonic::Add, _, Value::Constant(table)) => Some(Value::InTable(table)),
            _ => None,
        }
    }

    /// Applies a call. `popped` is None unless the callee is known to leave the stack in order.
    pub fn return_from_call(&mut self, popped: Option<u16>, kept: Registers, usage: &mut Usage) {
        let top = self.stack_offset().zip(popped).map(|(top, popped)| top.wrapping_add(popped.into()));
        usage.reads |= self.take_pushed(|slot| top.is_some_and(|top| slot < top));
        for &(slot, register) in self.pushed.iter().flatten() {
            usage.note_possible_argument(slot, register);
        }
        self.set(Register::ESP, top.map_or(Value::Unknown, Value::Stack));
        self.untouched &= kept;
        for register in [Register::EAX, Register::ECX, Register::EDX] {
            if !kept.contains(Registers::containing(register)) {
                self.set(register, Value::Unknown);
            }
        }
    }

    /// Idioms that name a register or a slot whose value does not matter to them.
    fn ignores_its_input(&self, instruction: &Instruction) -> bool {
        match instruction.mnemonic() {
            Mnemonic::Push => instruction.op0_kind() == OpKind::Register,
            Mnemonic::Pushad | Mnemonic::Cpuid => true,
            Mnemonic::Sbb => has_twin_operands(instruction),
            Mnemonic::Or => self.operand(instruction, 1) == Value::Constant(u32::MAX),
            Mnemonic::And => self.operand(instruction, 1) == Value::Constant(0),
            _ => false,
        }
    }

    fn note_push(&mut self, slot: i32, register: Registers) {
        if self.untouched.intersects(register)
            && let Some(free) = self.pushed.iter_mut().find(|entry| entry.is_none())
        {
            *free = Some((slot, register));
        }
    }

    fn use_as_local(&mut self, offset: i32, size: i32, usage: &mut Usage) {
        let bytes = offset.saturating_sub(3)..offset.saturating_add(size);
        self.take_pushed(|slot| bytes.contains(&slot));
        usage.note_local(bytes);
    }

    fn take_pushed(&mut self, selects: impl Fn(i32) -> bool) -> Registers {
        let taken = self.pushed.iter_mut().filter_map(|entry| entry.take_if(|(slot, _)| selects(*slot)));
        taken.map(|(_, register)| register).collect()
    }
}

/// Compilers make room with pushes for at most this much.
const ADDRESSED_LOCAL_BYTES: i32 = 8;

fn writes(access: OpAccess) -> bool {
    matches!(access, OpAccess::Write | OpAccess::CondWrite | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
}

fn reads_value(instruction: &Instruction, register: Register, access: OpAccess) -> bool {
    use Mnemonic::{
        Addpd, Addps, Addsd, Addss, Divpd, Divps, Divsd, Divss, Mulpd, Mulps, Mulsd, Mulss, Subpd, Subps, Subsd, Subss,
    };
    match access {
        OpAccess::Read => true,
        // Most SSE instructions read their target only to keep the lanes that they do not write.
        OpAccess::ReadWrite if register.is_vector_register() => [
            Addpd, Addps, Addsd, Addss, Divpd, Divps, Divsd, Divss, Mulpd, Mulps, Mulsd, Mulss, Subpd, Subps, Subsd,
            Subss,
        ]
        .contains(&instruction.mnemonic()),
        OpAccess::ReadWrite | OpAccess::ReadCondWrite => true,
        _ => false,
    }
}
