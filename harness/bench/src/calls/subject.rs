//! One call, prepared for both contestants.

use std::cell::Cell;

use callconv_abi::Signature;
use callconv_thunk::{Address, Plan};

use super::libffi::{Cif, Libffi};
use super::timing::Loop;
use super::{DIALECT, Outcome};

pub struct Subject {
    pub signature: Signature,
    pub target: Address,
    pub cif: Cif,
    /// The first byte of the right result; 0 if there is none.
    pub first_byte: u8,
    /// Readies the callee to give that result.
    pub set_up: Box<dyn Fn()>,
    plan: Plan,
    libffi: Libffi,
    pointers: Vec<*const u8>,
    /// The memory images that `pointers` lead to.
    _values: Vec<Vec<u8>>,
    result: Vec<Cell<u64>>,
}

impl Subject {
    /// # Safety
    /// `target` has this signature, and is safe to call with these values.
    pub unsafe fn new(
        libffi: &Libffi,
        signature: Signature,
        target: Address,
        values: Vec<Vec<u8>>,
        first_byte: u8,
    ) -> Outcome<Self> {
        let result_size = signature.result.as_ref().map_or(0, |ty| ty.size(DIALECT));
        Ok(Self {
            plan: Plan::new(&signature, DIALECT)?,
            cif: libffi.prepare(&signature)?,
            set_up: Box::new(|| ()),
            libffi: *libffi,
            pointers: values.iter().map(|value| value.as_ptr()).collect(),
            result: vec![Cell::new(0); result_size as usize / 8 + 1],
            signature,
            target,
            _values: values,
            first_byte,
        })
    }

    /// The result of the last call, which this wipes.
    pub fn take_result(&self) -> Vec<u8> {
        self.result.iter().flat_map(|word| word.take().to_le_bytes()).collect()
    }

    /// libffi's call, the plain call and the guarded one.
    pub fn loops(&self) -> [Loop<'_>; 3] {
        let (target, arguments, result) = (self.target, &self.pointers[..], self.result.as_ptr() as *mut u8);
        // SAFETY: for all three, the maker of this subject vouched for the call, and `result` has room.
        unsafe {
            let plain = move |plan: &Plan| plan.call(target, arguments, result).is_ok();
            let guarded = move |plan: &Plan| {
                plan.call_guarded(target, arguments, result).is_ok_and(|seen| seen.conforms(plan.placement()))
            };
            [
                Loop::new(self.first_byte, move |count| {
                    (self.libffi.repeat)(self.cif, target, arguments.as_ptr(), result, count)
                }),
                Loop::new(self.first_byte, move |count| repeat(&self.plan, plain, result, count)),
                Loop::new(self.first_byte, move |count| repeat(&self.plan, guarded, result, count)),
            ]
            .map(|contestant| contestant.after(&self.set_up))
        }
    }
}

/// The twin of `peer_repeat`. The plan is fetched anew each time, so that no part of a call is lifted out of the loop.
#[inline(never)]
unsafe fn repeat(plan: &Plan, call: impl Fn(&Plan) -> bool, result: *const u8, count: u32) -> u32 {
    // SAFETY: `plan` is a local, and the caller's result has at least one byte.
    (0..count).fold(0_u32, |sum, _| unsafe {
        assert!(call((&raw const plan).read_volatile()), "a callee broke its convention");
        sum.wrapping_add(result.read().into())
    })
}
