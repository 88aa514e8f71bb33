//! Faults that change registers or the stack as a call passes.

use std::arch::x86::__m128;

use callconv_abi::Convention::{Cdecl, Fastcall, Stdcall, Thiscall};
use callconv_abi::Dialect::{Gnu, Msvc, Sysv};
use callconv_abi::{Check, Location, Return, Rule, Scalar, Slot, Type};
use callconv_cases::Direction::{Call, Callback};
use callconv_cases::Trait;

use super::Injection::{After, Before};
use super::{Relayed, Sabotage, sabotage};

impl Relayed<'_> {
    fn has(&self, scalar: Scalar) -> bool {
        self.signature.arguments.contains(&scalar.into())
    }

    fn returns(&self, scalars: &[Scalar]) -> bool {
        self.signature.result.as_ref().and_then(Type::as_scalar).is_some_and(|result| scalars.contains(&result))
    }

    /// The first stack argument that passes `test`, with the index of its first word.
    fn on_stack(&self, test: impl Fn(&Type, u32) -> bool) -> Option<(Type, usize)> {
        self.signature.arguments.iter().zip(&self.placement.arguments).find_map(|(ty, location)| match location {
            Location::Value(Slot::Stack(offset)) if test(ty, *offset) => Some((ty.clone(), *offset as usize / 4)),
            _ => None,
        })
    }

    fn pops_more(&mut self, when: bool, bytes: i32) {
        self.exit.popped += if when { bytes } else { 0 };
    }
}

fn is_int64(ty: &Type) -> bool {
    matches!(ty.as_scalar(), Some(Scalar::I64 | Scalar::U64))
}

#[rustfmt::skip]
pub(super) const ALL: &[Sabotage] = &[
    sabotage("callback-pops-its-padding", Check::Stack, After(Callback, |call| {
        call.pops_more(call.signature.convention == Stdcall, -call.exit.popped & 15);
    })).breaking(Rule::CleanupStdcall),
    sabotage("callback-pops-half-a-slot-for-a-short", Check::Stack, After(Callback, |call| {
        call.pops_more(call.signature.convention == Stdcall && call.has(Scalar::I16), -2);
    })).breaking(Rule::StackNarrow),
    sabotage("callback-pops-4-more-for-a-double", Check::Stack, After(Callback, |call| {
        call.pops_more(call.signature.convention == Stdcall && call.has(Scalar::Double), 4);
    })).breaking(Rule::StackWide),
    sabotage("callback-pops-its-register-arguments", Check::Stack, After(Callback, |call| {
        let registers = call.placement.arguments.iter().filter(|at| matches!(at, Location::Value(Slot::Ecx | Slot::Edx)));
        call.pops_more(call.signature.convention == Fastcall, 4 * registers.count() as i32);
    })).breaking(Rule::CleanupRegisterConventions),
    sabotage("thiscall-callback-pops-nothing", Check::Stack, After(Callback, |call| {
        call.pops_more(call.signature.convention == Thiscall, -call.exit.popped);
    })).breaking(Rule::CleanupRegisterConventions),
    sabotage("fastcall-left-to-the-caller-to-clean-up", Check::Stack, After(Callback, |call| {
        call.pops_more(call.signature.convention == Fastcall, -call.exit.popped);
    })).breaking(Rule::CleanupRegisterConventions),
    sabotage("cdecl-callback-pops-the-hidden-pointer", Check::Stack, After(Callback, |call| {
        call.pops_more(call.signature.convention == Cdecl && matches!(call.placement.result, Return::Memory(_)), 4);
    })).breaking(Rule::CleanupHiddenPointer),
    sabotage("callback-pop-wraps-at-256", Check::Stack, After(Callback, |call| call.exit.popped &= 0xFF)).breaking(Rule::CleanupStdcall),
    sabotage("callback-forgets-the-hidden-pointer-in-eax", Check::Result, After(Callback, |call| {
        if matches!(call.placement.result, Return::Memory(_)) {
            call.exit.eax = 0;
        }
    })).breaking(Rule::ResultPointerInEax),
    sabotage("callback-loses-the-high-half", Check::Result, After(Callback, |call| {
        if call.returns(&[Scalar::I64, Scalar::U64]) {
            call.exit.edx = 0;
        }
    })).breaking(Rule::ResultInt64),
    sabotage("callback-returns-an-int-in-edx", Check::Result, After(Callback, |call| {
        if call.returns(&[Scalar::I32]) {
            (call.exit.eax, call.exit.edx) = (call.exit.edx, call.exit.eax);
        }
    })).breaking(Rule::ResultInteger),
    sabotage("callback-overwrites-ebx", Check::Register, After(Callback, |call| call.saved_registers[0] = 0)).breaking(Rule::SavedRegisters),
    sabotage("callback-overwrites-esi-for-a-float-result", Check::Register, After(Callback, |call| {
        call.saved_registers[1] ^= u32::from(call.returns(&[Scalar::Float]));
    })).breaking(Rule::SavedRegisters),
    sabotage("callback-leaves-a-value-on-the-x87-stack", Check::X87, After(Callback, |call| {
        if call.signature.result.is_none() {
            call.exit.st0_size = 8;
        }
    })).breaking(Rule::X87Stack),
    sabotage("callback-assumes-an-aligned-stack", Check::Crash, Before(Callback, |call| {
        // SAFETY: it is not: this is an aligned load from a stack that may be unaligned.
        unsafe { (((call.esp + 4) & !3) as *const __m128).read_volatile() };
    })).breaking(Rule::StackAlignment).only_in(&[Msvc]),
    sabotage("bool-result-read-as-all-of-eax", Check::Result, After(Call, |call| {
        if call.returns(&[Scalar::Bool]) {
            call.exit.eax = u32::from(call.exit.eax != 0);
        }
    })).breaking(Rule::ResultNarrow),
    sabotage("last-error-overwritten", Check::LastError, After(Call, |call| call.last_error = 0)),
    sabotage("int64-aligned-to-8", Check::Argument, Before(Call, |call| {
        if let Some((_, word)) = call.on_stack(|ty, offset| is_int64(ty) && offset % 8 == 4) {
            call.image.stack()[word..].rotate_right(1);
        }
    })).breaking(Rule::StackWide),
    sabotage("int64-halves-swapped", Check::Argument, Before(Call, |call| {
        if let Some((_, word)) = call.on_stack(|ty, _| is_int64(ty)) {
            call.image.stack().swap(word, word + 1);
        }
    })).breaking(Rule::StackWide),
    sabotage("int64-takes-both-registers", Check::Argument, Before(Call, |call| {
        if call.signature.convention == Fastcall && call.signature.arguments.first().is_some_and(is_int64) {
            let [low, high] = [call.image.stack()[0], call.image.stack()[1]];
            call.image.stack().rotate_left(2);
            (call.image.registers().ecx, call.image.registers().edx) = (low, high);
        }
    })).breaking(Rule::FastcallInt64),
    sabotage("fastcall-registers-swapped", Check::Argument, Before(Call, |call| {
        if call.signature.convention == Fastcall {
            let registers = call.image.registers();
            (registers.ecx, registers.edx) = (registers.edx, registers.ecx);
        }
    })).breaking(Rule::FastcallRegisters),
    sabotage("regparm-registers-swapped", Check::Argument, Before(Call, |call| {
        if call.signature.convention.registers().starts_with(&[Slot::Eax, Slot::Edx]) {
            let registers = call.image.registers();
            (registers.eax, registers.edx) = (registers.edx, registers.eax);
        }
    })).breaking(Rule::RegparmRegisters),
    sabotage("two-ints-pushed-left-to-right", Check::Argument, Before(Call, |call| {
        if call.signature.arguments == [Scalar::I32; 2].map(Type::from) && call.placement.stack_bytes == 8 {
            call.image.stack().swap(0, 1);
        }
    })).breaking(Rule::StackOrder),
    sabotage("this-in-eax", Check::Argument, Before(Call, |call| {
        if call.signature.convention == Thiscall && call.placement.arguments[0] == Location::Value(Slot::Ecx) {
            let registers = call.image.registers();
            (registers.eax, registers.ecx) = (registers.ecx, 0);
        }
    })).breaking(Rule::ThiscallThis),
    sabotage("struct-copied-without-its-padding", Check::Argument, Before(Call, |call| {
        let dialect = call.dialect;
        let Some((ty, word)) = call.on_stack(|ty, _| Trait::of(ty, dialect).contains(Trait::Padding)) else { return };
        let stack = &mut call.image.stack()[word..];
        let mut bytes: Vec<u8> = stack.iter().flat_map(|word| word.to_le_bytes()).collect();
        let mut end = 0;
        ty.for_each_leaf(dialect, |leaf| {
            let (start, size) = (leaf.offset as usize, leaf.size as usize);
            bytes.copy_within(start..start + size, end.min(start));
            end += size;
        });
        stack.iter_mut().zip(bytes.as_chunks().0).for_each(|(word, bytes)| *word = u32::from_le_bytes(*bytes));
    })).breaking(Rule::LayoutPadding),
    sabotage("negative-zero-loses-its-sign", Check::Argument, Before(Call, |call| {
        if let Some((_, word)) = call.on_stack(|ty, _| *ty == Scalar::Double.into())
            && call.image.stack()[word..word + 2] == [0, 1 << 31]
        {
            call.image.stack()[word + 1] = 0;
        }
    })),
    sabotage("plus-infinity-clamped", Check::Argument, Before(Call, |call| {
        if let Some((_, word)) = call.on_stack(|ty, _| *ty == Scalar::Double.into())
            && call.image.stack()[word..word + 2] == [0, 0x7FF0_0000]
        {
            call.image.stack()[word..word + 2].copy_from_slice(&[u32::MAX, 0x7FEF_FFFF]);
        }
    })),
    sabotage("callback-reads-a-bool-as-32-bits", Check::Argument, Before(Callback, |call| {
        if let Some((_, word)) = call.on_stack(|ty, _| *ty == Scalar::Bool.into()) {
            call.image.stack()[word] = u32::from(call.image.stack()[word] != 0);
        }
    })).breaking(Rule::ArgumentNarrow),
    sabotage("struct-cut-at-1024-bytes", Check::Argument, Before(Call, |call| {
        let dialect = call.dialect;
        if let Some((ty, word)) = call.on_stack(|ty, _| ty.size(dialect) > 1024) {
            call.image.stack()[word + 256..word + ty.size(dialect).div_ceil(4) as usize].fill(0);
        }
    })),
    sabotage("second-use-of-a-struct-repeats-the-first", Check::Argument, Before(Call, |call| {
        let Some((first, from)) = call.on_stack(|ty, _| ty.as_record().is_some()) else { return };
        if let Some((_, to)) = call.on_stack(|ty, offset| *ty == first && offset as usize / 4 != from) {
            call.image.stack()[to] = call.image.stack()[from];
        }
    })),
    sabotage("stack-misaligned-by-2", Check::Alignment, Before(Call, |call| call.misalignment += 2)).breaking(Rule::StackAlignment),
    sabotage("stack-aligned-only-to-4", Check::Alignment, Before(Call, |call| call.misalignment += 4)).breaking(Rule::StackAlignment).only_in(&[Sysv]),
    sabotage("m128-on-a-misaligned-stack", Check::Alignment, Before(Call, |call| call.misalignment += 4)).breaking(Rule::ArgumentVectorInMemory).only_in(&[Gnu]),
    sabotage("over-aligned-copy-misaligned", Check::Alignment, Before(Call, |call| {
        for (ty, location) in call.signature.arguments.iter().zip(&call.placement.arguments) {
            if let Location::Pointer(slot) = *location {
                let (copy, size) = (call.image.word(slot) as *mut u8, ty.size(call.dialect) as usize);
                let moved = call.spare.insert(Vec::with_capacity(size + 8)).as_mut_ptr().map_addr(|address| address | 4);
                // SAFETY: the copy has the type's size, and so has the rest of the new memory.
                unsafe { moved.copy_from(copy, size) };
                return call.image.set_word(slot, moved as u32);
            }
        }
    })).breaking(Rule::ArgumentOverAligned).only_in(&[Msvc]),
    sabotage("argument-count-wraps-at-256", Check::Argument, Before(Call, |call| {
        if let Some(Location::Value(Slot::Stack(offset))) = call.placement.arguments.get(256) {
            call.image.stack()[*offset as usize / 4..].fill(0);
        }
    })),
    sabotage("twentieth-argument-dropped", Check::Argument, Before(Call, |call| {
        if let Some(Location::Value(Slot::Stack(offset))) = call.placement.arguments.get(19) {
            call.image.stack()[*offset as usize / 4] = 0;
        }
    })),
];
