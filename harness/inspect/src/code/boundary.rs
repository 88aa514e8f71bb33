//! Whether the code after a call still belongs to the caller.
//!
//! A compiler puts nothing after a call that it knows never to return, so the next bytes can be another
//! function, with another `ret`.

use iced_x86::{Code, Instruction, Mnemonic, OpKind, Register};

use super::folder::Module;

const FUNCTION_ALIGNMENT: u32 = 16;
const MAX_PADDING_INSTRUCTIONS: usize = 32;
const MAX_LOOP_INSTRUCTIONS: usize = 1000;

/// `push ebp; mov ebp, esp` in both its encodings, and the hot-patch prologue.
const PROLOGUES: [&[u8]; 3] = [&[0x55, 0x8b, 0xec], &[0x55, 0x89, 0xe5], &[0x8b, 0xff, 0x55]];
const INT3: u8 = 0xcc;

pub(super) enum AfterCall {
    SameFunction,
    /// A trap or the start of another function: the call does not return.
    End,
    /// Padding before what is either another function or a label that a jump reaches anyway.
    Gap,
}

/// `spend` is told of any long search, which counts against the walk's limit.
pub(super) fn after_call(module: &Module, return_address: u32, spend: impl FnMut(u32)) -> AfterCall {
    let starts_function = |address| {
        let bytes = module.image.bytes_at(address);
        bytes.first().is_none_or(|&byte| byte == INT3)
            || PROLOGUES.iter().any(|prologue| bytes.starts_with(prologue))
            || module.exports_address(address)
    };
    for next in module.decoder(return_address).into_iter().take(MAX_PADDING_INSTRUCTIONS) {
        if starts_function(next.ip32()) {
            return AfterCall::End;
        }
        if is_padding(&next) {
            continue;
        }
        // Unoptimised GCC code has single nops that align nothing.
        let padded = match next.ip32().wrapping_sub(return_address) {
            0 => false,
            1 => next.mnemonic() == Mnemonic::Push || next.mnemonic() == Mnemonic::Sub,
            _ => true,
        };
        let is_gap = padded && next.ip32() % FUNCTION_ALIGNMENT == 0 && !starts_loop(module, next.ip32(), spend);
        return if is_gap { AfterCall::Gap } else { AfterCall::SameFunction };
    }
    AfterCall::Gap
}

pub(super) fn starts_epilogue(module: &Module, address: u32) -> bool {
    module.decoder(address).decode().mnemonic() == Mnemonic::Leave
}

fn starts_loop(module: &Module, address: u32, mut spend: impl FnMut(u32)) -> bool {
    let mut following = module.decoder(address).into_iter().take(MAX_LOOP_INSTRUCTIONS).inspect(|_| spend(1));
    following.any(|instruction| !instruction.is_call_near() && instruction.near_branch_target() == address.into())
}

/// The instructions that assemblers fill gaps with. They name registers without using them.
pub(super) fn is_padding(instruction: &Instruction) -> bool {
    match instruction.mnemonic() {
        Mnemonic::Nop => true,
        Mnemonic::Mov | Mnemonic::Xchg => has_twin_operands(instruction),
        _ => {
            instruction.code() == Code::Lea_r32_m
                && instruction.memory_base() == instruction.op0_register()
                && instruction.memory_index() == Register::None
                && instruction.memory_displacement32() == 0
        }
    }
}

pub(super) fn has_twin_operands(instruction: &Instruction) -> bool {
    instruction.op_count() == 2
        && instruction.op0_kind() == OpKind::Register
        && instruction.op1_kind() == OpKind::Register
        && instruction.op0_register() == instruction.op1_register()
}
