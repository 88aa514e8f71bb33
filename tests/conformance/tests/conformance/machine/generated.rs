//! The conformance suite in its simplest form. proptest draws a compiled signature and values for it, and the thunk core
//! makes the call or is called. `callconv_compile::recorders` describes the other end, which keeps one field in each
//! 16-byte slot.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use callconv_abi::{Convention, Dialect, Leaf, Signature, Type};
use callconv_cases::{Case, Direction, cases_among};
use callconv_fixtures::{SIGNATURES, SIGNATURES_PER_DLL, corpus, dialects, generated_dll};
use callconv_thunk::system::PLATFORM;
use callconv_thunk::{Address, Callback, Plan};
use proptest::prelude::*;
use proptest::test_runner::{Config, FileFailurePersistence};

use super::caller::{Caller, fixture};
use crate::seeded;

/// Enough to draw nearly every compiled signature several times.
const CASES: u32 = 10_000;

/// A compiled callee records into its DLL's one array.
static SLOTS: Mutex<()> = Mutex::new(());

/// The compiled code for one signature.
#[derive(Clone, Copy)]
struct Compiled {
    caller: Caller,
    number: u64,
}

impl Compiled {
    fn callee(self, signature: &Signature) -> Address {
        let Self { caller, number } = self;
        match caller.library.export(&format!("g{number}")) {
            Ok(getter) => caller.function_at(getter, "void *f(void)").call(&[]),
            Err(_) => caller.library.find(&format!("f{number}"), signature, caller.dialect).unwrap(),
        }
    }
}

/// cl leaves out free thiscall functions, and whatever rests on a disputed rule.
fn compiled_signatures(dialect: Dialect) -> HashMap<Signature, Compiled> {
    let (mut all, mut left_out) = (HashMap::new(), 0);
    for first in (0..SIGNATURES).step_by(SIGNATURES_PER_DLL as usize) {
        let caller = Caller { dialect, guarded: true, library: fixture(&generated_dll(dialect, first)) };
        for number in first..first + SIGNATURES_PER_DLL {
            match caller.library.export(&format!("c{number}")) {
                Ok(_) => _ = all.insert(corpus(dialect).signature(number), Compiled { caller, number }),
                Err(_) => left_out += 1,
            }
        }
    }
    println!("{dialect}: {left_out} of {SIGNATURES} signatures were not compiled, and are not run");
    assert!(left_out < SIGNATURES / 4);
    all
}

/// Runs `check` on random cases in each dialect, among the signatures that `is_fit` takes.
fn for_all(direction: Direction, is_fit: impl Fn(&Signature) -> bool, check: impl Fn(Compiled, &Case)) {
    for dialect in dialects(PLATFORM) {
        let compiled = compiled_signatures(dialect);
        let signatures = (0..SIGNATURES).map(|number| corpus(dialect).signature(number));
        let signatures = signatures.filter(|it| compiled.contains_key(it) && is_fit(it));
        let config = Config {
            failure_persistence: Some(Box::new(FileFailurePersistence::Direct("proptest-regressions/generated.txt"))),
            max_shrink_iters: 1_000_000,
            ..seeded(CASES)
        };
        proptest!(config, |(case in cases_among(signatures, dialect, direction))| check(compiled[&case.signature], &case));
    }
}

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
    let declared = || Type::from(leaf.scalar).size(Dialect::Msvc);
    u128::MAX >> (128 - 8 * leaf.bits.map_or(leaf.size, |_| declared()))
}

/// The slots without the bytes that their fields do not cover.
fn trimmed(leaves: &[(usize, Leaf)], slots: &[Slot]) -> Vec<Slot> {
    leaves.iter().zip(slots).map(|((_, leaf), slot)| Slot(slot.0 & mask(leaf))).collect()
}

/// The opposite of each, so that a slot that nobody writes shows.
fn inverted(slots: &[Slot]) -> Vec<Slot> {
    slots.iter().map(|slot| Slot(!slot.0)).collect()
}

fn call_the_callee(compiled: Compiled, case: &Case) {
    let (signature, received) = (&case.signature, case.received());
    let (argument_leaves, result_leaves) =
        (leaves(case, &received.signature.arguments), leaves(case, &signature.result));
    let (arguments, result) =
        (fields(&argument_leaves, &received.values), fields(&result_leaves, &[case.result().into()]));
    let (caller, callee) = (compiled.caller, compiled.callee(signature));
    let _turn = SLOTS.lock().unwrap_or_else(PoisonError::into_inner);
    let pointers: Vec<_> = case.values[..signature.arguments.len()].iter().map(|value| value.as_ptr()).collect();
    let before = [inverted(&arguments), result.clone()].concat();
    let slots = caller.library.export("slots").unwrap() as *mut Slot;
    let mut room = vec![0x33_u8; case.result().len() + 64];
    let start = room.as_ptr().align_offset(64);
    // SAFETY: the values are the signature's, the DLL has a slot for each field, and it is this test's turn.
    let recorded = unsafe {
        slots.copy_from(before.as_ptr(), before.len());
        caller.with_signature(callee, signature.clone()).call_into(&pointers, room[start..].as_mut_ptr());
        trimmed(&argument_leaves, std::slice::from_raw_parts(slots, arguments.len()))
    };
    let returned = fields(&result_leaves, &[room[start..].into()]);
    assert_eq!((recorded, returned), (arguments, result), "{}", signature.prototype());
}

fn be_called(Compiled { caller, number }: Compiled, case: &Case) {
    let (signature, received) = (&case.signature, case.received());
    let sizes = received.values[..signature.arguments.len()].iter().map(Vec::len);
    let arrived = Mutex::new(Vec::new());
    // SAFETY: the sizes are those of the values as they are passed.
    let callback = Callback::new(Plan::new(signature, caller.dialect).unwrap(), |call| unsafe {
        let read = |(index, size)| std::slice::from_raw_parts(call.argument(index), size).to_vec();
        *arrived.lock().unwrap() = sizes.clone().enumerate().map(read).collect();
        call.result().copy_from(case.result().as_ptr(), case.result().len());
    })
    .unwrap();
    let result_leaves = leaves(case, &signature.result);
    let result = fields(&result_leaves, &[case.result().into()]);
    let mut slots = [fields(&leaves(case, &signature.arguments), &case.values), inverted(&result)].concat();
    let caller = caller.function_at(caller.library.export(&format!("c{number}")).unwrap(), "void f(void *, void *)");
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

/// cdecl and stdcall differ only in who pops.
fn call_with_the_other_cleanup(compiled: Compiled, case: &Case) {
    let (actual, callee) = (&case.signature, compiled.callee(&case.signature));
    let other = if actual.convention == Convention::Cdecl { Convention::Stdcall } else { Convention::Cdecl };
    let [right, wrong] = [actual, &actual.with_convention(other)].map(|it| Plan::new(it, case.dialect).unwrap());
    let pointers: Vec<_> = case.values[..actual.arguments.len()].iter().map(|value| value.as_ptr()).collect();
    let mut room = vec![0_u8; case.result().len() + 64];
    let start = room.as_ptr().align_offset(64);
    let _turn = SLOTS.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the values are the signature's, and both plans put them in the same places.
    let (popped, outcome) = unsafe {
        let popped = right.call_guarded(callee, &pointers, room[start..].as_mut_ptr()).unwrap().popped;
        (popped, wrong.call(callee, &pointers, room[start..].as_mut_ptr()))
    };
    assert_eq!(outcome.err().map(|wrong_pop| wrong_pop.popped), Some(popped), "{}", actual.prototype());
}

#[test]
fn compiled_callees_get_their_arguments_give_their_results_and_leave_esp_right() {
    for_all(
        Direction::Call,
        |_| true,
        |compiled, case| {
            // The guard goes first, since it survives a crash.
            call_the_callee(compiled, case);
            call_the_callee(Compiled { caller: Caller { guarded: false, ..compiled.caller }, ..compiled }, case);
        },
    );
}

#[test]
fn compiled_callers_give_their_arguments_get_their_results_and_leave_esp_right() {
    for_all(Direction::Callback, |_| true, be_called);
}

#[test]
fn a_mismatched_cleanup_is_detected() {
    let has_stack_arguments = |signature: &Signature| {
        matches!(signature.convention, Convention::Cdecl | Convention::Stdcall)
            && signature.fixed.is_none()
            && signature.arguments.iter().any(|ty| ty.as_scalar().is_some_and(|scalar| scalar.is_integer()))
    };
    for_all(Direction::Call, has_stack_arguments, call_with_the_other_cleanup);
}
