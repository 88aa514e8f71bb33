//! Drives the compiled callees and callers that `callconv_compile::recorders` describes.

use std::sync::Mutex;

use callconv_abi::{Dialect, Scalar, Type};
use callconv_cases::Case;
use callconv_findings::Verdict;
use callconv_protocol::Compiled;
use callconv_thunk::raw::{Exit, Image, call_words};
use callconv_thunk::{Address, Crash, Guarded, Library};

use super::Unusable;
use crate::threads::lock;

/// A DLL of recorders.
struct Dll {
    library: Library,
    /// Its callees all share the one array of slots.
    slots: Mutex<Address>,
}

/// The DLLs of a [`Compiled`].
pub struct Recorders {
    own: Dll,
    callees: Option<Dll>,
}

/// One signature's callee and caller.
pub struct Recorder<'a> {
    slots: &'a Mutex<Address>,
    callee: Address,
    /// A DLL that only another's callers call has none.
    caller: Option<Address>,
}

/// The suite has the library's names checked, and knows if a callee is missing for having a wrong one.
fn missing() -> Verdict {
    Verdict::NotRun("the compiler cannot express it, or it rests on a disputed rule".into())
}

impl Dll {
    fn open(path: &str) -> Result<Self, Unusable> {
        // SAFETY: recorders have no start-up code but that of their language's runtime.
        let library = unsafe { Library::open(path) }?;
        Ok(Self { slots: library.export("slots")?.into(), library })
    }

    fn find(&self, case: &Case, number: u64) -> Result<Recorder<'_>, Verdict> {
        let caller = self.library.export(&format!("c{number}")).ok();
        let callee = match self.library.export(&format!("g{number}")) {
            // SAFETY: that export takes nothing and gives the callee's address.
            Ok(getter) => unsafe { std::mem::transmute::<Address, extern "C" fn() -> Address>(getter)() },
            Err(_) => self.library.find(&format!("f{number}"), &case.signature, case.dialect).map_err(|_| missing())?,
        };
        Ok(Recorder { slots: &self.slots, callee, caller })
    }
}

impl Recorders {
    /// Loads them.
    pub fn open(compiled: &Compiled) -> Result<Self, Unusable> {
        Ok(Self { own: Dll::open(&compiled.dll)?, callees: compiled.callees.as_deref().map(Dll::open).transpose()? })
    }

    /// Recorder `number` in each DLL, or the verdict if it is not there.
    pub fn find(&self, case: &Case, number: u64) -> Result<(Recorder<'_>, Option<Recorder<'_>>), Verdict> {
        let own = Some(self.own.find(case, number)?).filter(|own| own.caller.is_some()).ok_or_else(missing)?;
        Ok((own, self.callees.as_ref().map(|dll| dll.find(case, number)).transpose()?))
    }
}

/// One scalar field. Recorders may use aligned vector moves on it.
#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct Slot(u128);

/// The slots for a case's values. The values at the positions that `spoil` picks are made wrong in every field.
fn scatter(case: &Case, spoil: impl Fn(usize) -> bool) -> Vec<Slot> {
    let mut slots = Vec::with_capacity(32);
    for (position, (ty, image)) in case.signature.types().zip(&case.values).enumerate() {
        ty.for_each_leaf(case.dialect, |leaf| {
            let flip = if leaf.scalar == Scalar::Bool { 1 } else { 0x45 };
            let bits = leaf.read(image) ^ if spoil(position) { flip } else { 0 };
            slots.push(Slot(if leaf.bits.is_some() { leaf.integer(bits) as u128 } else { bits }));
        });
    }
    slots
}

/// Fills the memory image of a value from the next slots.
fn gather<'a>(ty: &Type, dialect: Dialect, slots: &mut impl Iterator<Item = &'a Slot>, image: &mut [u8]) {
    ty.for_each_leaf(dialect, |leaf| leaf.write(image, slots.next().map_or(0, |slot| slot.0)));
}

/// What a compiled callee did.
pub struct Recording {
    /// How it returned.
    pub outcome: Result<(Exit, Guarded), Crash>,
    slots: Vec<Slot>,
}

impl Recording {
    /// The arguments as the callee saw them.
    pub fn arguments(&self, received: &Case) -> Vec<Vec<u8>> {
        let (mut images, mut slots) = (received.values.clone(), self.slots.iter());
        for (ty, image) in received.signature.arguments.iter().zip(&mut images) {
            gather(ty, received.dialect, &mut slots, image);
        }
        images
    }
}

impl Recorder<'_> {
    /// Makes the call in `image` to the compiled callee. It returns the case's result only if `truthfully`.
    pub fn answer(&self, received: &Case, image: &Image, stack_bytes: u32, truthfully: bool) -> Recording {
        let count = received.signature.arguments.len();
        let mut slots = scatter(received, |position| position < count || !truthfully);
        let shared = lock(self.slots);
        // SAFETY: the DLL's array has a slot for each field of any of its signatures, and the guard is around the call.
        let outcome = unsafe {
            (*shared as *mut Slot).copy_from(slots.as_ptr(), slots.len());
            let outcome = image.call(self.callee, stack_bytes, 0, 0);
            (*shared as *const Slot).copy_to(slots.as_mut_ptr(), slots.len());
            outcome
        };
        Recording { outcome, slots }
    }

    /// Has the compiled caller call `target` with the case's values, and gives the result as it saw it.
    pub(super) fn call(&self, case: &Case, target: Address) -> Result<(Vec<u8>, Guarded), Crash> {
        let count = case.signature.arguments.len();
        let mut slots = scatter(case, |position| position == count);
        let caller = self.caller.expect("`Recorders::find` gives only a first recorder that has a caller");
        // SAFETY: the caller takes these two words, and there is a slot for each field.
        let (_, guarded) = unsafe { call_words(caller, [target, slots.as_mut_ptr() as usize]) }?;
        let mut result = case.result().to_vec();
        if let Some(ty) = &case.signature.result {
            let mut fields = 0;
            ty.for_each_leaf(case.dialect, |_| fields += 1);
            gather(ty, case.dialect, &mut slots[slots.len() - fields..].iter(), &mut result);
        }
        Ok((result, guarded))
    }
}
