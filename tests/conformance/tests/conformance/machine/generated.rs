//! Every generated signature, with random values and with compiled code at the other end.
//! `callconv_compile::recorders` describes the callees and callers, which keep one field in each 16-byte slot.

use std::sync::Mutex;

use callconv_abi::{Leaf, Type};
use callconv_cases::{Case, Dice, Direction, Scenario};
use callconv_fixtures::{SIGNATURES, SIGNATURES_PER_DLL, corpus, generated_dll};
use callconv_thunk::{Callback, Plan};
use proptest::prelude::*;

use super::rig::{Rig, fixture, guarded_rigs, rigs};
use crate::seeded;

/// A field's value, as [`fields`] gives it. Compiled code may use aligned moves on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(16))]
struct Slot(u128);

fn leaves<'a>(case: &Case, types: impl IntoIterator<Item = &'a Type>) -> Vec<(usize, Leaf)> {
    let mut leaves = Vec::new();
    for (position, ty) in types.into_iter().enumerate() {
        ty.for_each_leaf(case.dialect, |leaf| leaves.push((position, leaf)));
    }
    leaves
}

/// The fields of these memory images. A bitfield is extended, as its slot holds its declared type.
fn fields(leaves: &[(usize, Leaf)], images: &[Vec<u8>]) -> Vec<Slot> {
    let field = |(position, leaf): &(usize, Leaf)| {
        let bits = leaf.read(&images[*position]);
        Slot(if leaf.bits.is_some() { leaf.integer(bits) as u128 & mask(leaf) } else { bits })
    };
    leaves.iter().map(field).collect()
}

fn mask(leaf: &Leaf) -> u128 {
    u128::MAX >> (128 - 8 * leaf.size)
}

/// The slots without the bytes that their fields do not cover.
fn trimmed(leaves: &[(usize, Leaf)], slots: &[Slot]) -> Vec<Slot> {
    leaves.iter().zip(slots).map(|((_, leaf), slot)| Slot(slot.0 & mask(leaf))).collect()
}

/// The opposite of each, so that a slot that nobody writes shows.
fn inverted(slots: &[Slot]) -> Vec<Slot> {
    slots.iter().map(|slot| Slot(!slot.0)).collect()
}

fn for_each_case(rig: Rig, seed: u64, check: impl Fn(Rig, u64, &Case)) {
    for first in (0..SIGNATURES).step_by(SIGNATURES_PER_DLL as usize) {
        let rig = Rig { library: fixture(&generated_dll(rig.dialect, first)), ..rig };
        for number in first..first + SIGNATURES_PER_DLL {
            let signature = corpus(rig.dialect).signature(number);
            check(rig, number, &Dice::new(seed, number).case(rig.dialect, Direction::Call, Scenario::Plain, signature));
        }
    }
}

fn call_the_callee(rig: Rig, number: u64, case: &Case) {
    let (signature, received) = (&case.signature, case.received());
    let (argument_leaves, result_leaves) =
        (leaves(case, &received.signature.arguments), leaves(case, &signature.result));
    let (arguments, result) =
        (fields(&argument_leaves, &received.values), fields(&result_leaves, &[case.result().into()]));
    let callee = if signature.method {
        rig.function_at(rig.library.export(&format!("g{number}")).unwrap(), "void *f(void)").call(&[])
    } else {
        rig.library.find(&format!("f{number}"), signature, rig.dialect).unwrap()
    };
    let pointers: Vec<_> = case.values[..signature.arguments.len()].iter().map(|value| value.as_ptr()).collect();
    let before = [inverted(&arguments), result.clone()].concat();
    let slots = rig.library.export("slots").unwrap() as *mut Slot;
    let mut room = vec![0x33_u8; case.result().len() + 64];
    let start = room.as_ptr().align_offset(64);
    // SAFETY: the values are the signature's, the DLL has a slot for each field, and no other test uses its slots.
    let recorded = unsafe {
        slots.copy_from(before.as_ptr(), before.len());
        rig.with_signature(callee, signature.clone()).call_into(&pointers, room[start..].as_mut_ptr());
        trimmed(&argument_leaves, std::slice::from_raw_parts(slots, arguments.len()))
    };
    let returned = fields(&result_leaves, &[room[start..].into()]);
    assert_eq!((recorded, returned), (arguments, result), "{}", signature.prototype());
}

fn be_called(rig: Rig, number: u64, case: &Case) {
    let (signature, received) = (&case.signature, case.received());
    let sizes = received.values[..signature.arguments.len()].iter().map(Vec::len);
    let arrived = Mutex::new(Vec::new());
    // SAFETY: the sizes are those of the values as they are passed.
    let callback = Callback::new(Plan::new(signature, rig.dialect).unwrap(), |call| unsafe {
        let read = |(index, size)| std::slice::from_raw_parts(call.argument(index), size).to_vec();
        *arrived.lock().unwrap() = sizes.clone().enumerate().map(read).collect();
        call.result().copy_from(case.result().as_ptr(), case.result().len());
    })
    .unwrap();
    let result_leaves = leaves(case, &signature.result);
    let result = fields(&result_leaves, &[case.result().into()]);
    let mut slots = [fields(&leaves(case, &signature.arguments), &case.values), inverted(&result)].concat();
    let caller = rig.function_at(rig.library.export(&format!("c{number}")).unwrap(), "void f(void *, void *)");
    caller.call::<()>(&[&callback.address(), &slots.as_mut_ptr()]);
    let argument_leaves = leaves(case, &received.signature.arguments);
    assert_eq!(
        (
            fields(&argument_leaves, &arrived.lock().unwrap()),
            trimmed(&result_leaves, &slots[slots.len() - result.len()..])
        ),
        (fields(&argument_leaves, &received.values), result),
        "{}",
        signature.prototype()
    );
}

proptest! {
    // A seed has no simpler form, and a failure names its signature.
    #![proptest_config(ProptestConfig { max_shrink_iters: 0, ..seeded(2) })]

    #[test]
    fn compiled_callees_get_their_arguments_and_give_their_results(seed: u64) {
        rigs().for_each(|rig| for_each_case(rig, seed, call_the_callee));
    }

    #[test]
    fn compiled_callers_give_their_arguments_and_get_their_results(seed: u64) {
        guarded_rigs().for_each(|rig| for_each_case(rig, seed, be_called));
    }
}
