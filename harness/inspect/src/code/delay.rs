//! Delay-loaded imports that no table lists, as the GNU linker and Visual C++ 6 leave them.
//!
//! Such an import's slot points at `mov eax, slot; jmp loader`, and the loader pushes the DLL's descriptor.

use iced_x86::Code;

use super::folder::Module;
use crate::file::{Link, Symbol};

const MAX_LOADER_INSTRUCTIONS: usize = 8;
const MAX_NAME_BYTES: usize = 4096;

// Offsets in the descriptor, which starts with its attributes.
const DLL_NAME: u32 = 4;
const SLOTS: u32 = 12;
const NAMES: u32 = 16;
const RELATIVE_ADDRESSES: u32 = 1;
const BY_ORDINAL: u32 = 1 << 31;
const HINT_BYTES: u32 = 2;

pub(super) fn import_in(module: &Module, slot: u32) -> Option<Link> {
    let descriptor = descriptor(module, slot)?;
    let image = &module.image;
    let base = if image.u32_at(descriptor)? == RELATIVE_ADDRESSES { image.base } else { 0 };
    let field = |offset| Some(image.u32_at(descriptor.wrapping_add(offset))?.wrapping_add(base));
    let entry = image.u32_at(field(NAMES)?.wrapping_add(slot.checked_sub(field(SLOTS)?)?))?;
    let symbol = match entry & BY_ORDINAL {
        0 => Symbol::Name(image.string_at(entry.wrapping_add(base).wrapping_add(HINT_BYTES), MAX_NAME_BYTES)?),
        _ => Symbol::Ordinal(entry as u16),
    };
    Some(Link { dll: image.string_at(field(DLL_NAME)?, MAX_NAME_BYTES)?.into(), symbol })
}

fn descriptor(module: &Module, slot: u32) -> Option<u32> {
    let mut stub = module.decoder(module.code_pointer_in(slot)?);
    let (load, jump) = (stub.decode(), stub.decode());
    if load.code() != Code::Mov_r32_imm32 || load.immediate32() != slot || !jump.is_jmp_short_or_near() {
        return None;
    }
    let mut loader = module.decoder(jump.near_branch32()).into_iter().take(MAX_LOADER_INSTRUCTIONS);
    loader.find(|instruction| instruction.code() == Code::Pushd_imm32).map(|push| push.immediate32())
}
