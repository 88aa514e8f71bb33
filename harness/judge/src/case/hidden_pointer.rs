//! A result that goes through a hidden pointer to memory of the FFI's own.
//!
//! A real callee would write through whatever it found. If the FFI passes no pointer, or takes the type for a smaller
//! one, that would harm it at random, and neither the symptom nor the blame for later failures could be trusted. So
//! the first call gives no result, and only finds out how much room there is. The call is then made again.

use callconv_abi::Signature;
use callconv_thunk::raw::guard_closure;

use super::trial::Trial;
use crate::memory::{Buffers, is_readable};

/// What the callee knows of the hidden pointer, if that does not lead straight to where the result is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HiddenPointer {
    /// Nothing yet.
    Doubtful,
    /// It leads to room for so many bytes.
    Proven { room: usize },
}

/// What became of the result.
#[derive(Clone, Default, PartialEq, Eq)]
pub(super) enum Delivery {
    /// It went to registers, or straight to where the FFI was told to store it.
    #[default]
    Direct,
    /// It went to memory of the FFI's own.
    Indirect,
    /// It was not given. Instead the place where the FFI is to store it was filled with `marker`, which differs in
    /// every byte from what the FFI will find.
    Withheld { marker: Vec<u8> },
}

impl HiddenPointer {
    /// Writes `result` at `pointer`, as far as that is known to be safe.
    pub(super) fn deliver(self, trial: &Trial<'_>, buffers: &Buffers, result: &[u8], pointer: *mut u8) -> Delivery {
        let (delivery, size) = match self {
            _ if pointer == buffers.result() => (Delivery::Direct, result.len()),
            _ if trial.is_an_argument(pointer) || !is_readable(pointer, result.len()) => {
                return Delivery::Withheld { marker: Vec::new() };
            }
            Self::Proven { room } => (Delivery::Indirect, room.min(result.len())),
            Self::Doubtful => {
                // SAFETY: the bytes can be read.
                let found = unsafe { std::slice::from_raw_parts(pointer, result.len()) };
                // An FFI may store 1 for any `bool` that is not 0.
                let marker: Vec<u8> = found.iter().map(|byte| if *byte == !1 { 3 } else { !byte }).collect();
                buffers.set(trial.case.signature.arguments.len(), &marker);
                return Delivery::Withheld { marker };
            }
        };
        // SAFETY: the memory may be read-only, so it is written under the guard.
        let written = unsafe { guard_closure(|| pointer.copy_from(result.as_ptr(), size)) };
        if written.is_ok() { delivery } else { Delivery::Withheld { marker: Vec::new() } }
    }
}

/// The room that the FFI has for a result, going by how much of `marker` it has stored over.
pub(super) fn room_shown(marker: &[u8], buffers: &Buffers) -> usize {
    let last_stored = marker.iter().zip(buffers.result_bytes()).rposition(|(marker, now)| marker != now);
    last_stored.map_or(0, |last| (last + 1).next_multiple_of(4))
}

/// Whether a value could not turn up in the right place by chance, as 0 or a `bool` can.
pub(super) fn is_distinctive(value: &[u8]) -> bool {
    matches!(*value, [a, b, c, d, ..] if a != b && b != c && c != d)
}

/// Whether some argument with a distinctive value would be elsewhere, were there no hidden pointer.
pub(super) fn moves_an_argument(trial: &Trial<'_>) -> bool {
    let case = &*trial.received;
    let abi = case.dialect.abi().with(trial.partner.answers);
    let (without, _) = Signature { result: None, ..case.signature.clone() }.place_under(abi);
    let places = trial.plan.placement().arguments.iter().zip(&without.arguments);
    places.zip(&case.values).any(|((with, without), value)| with != without && is_distinctive(value))
}
