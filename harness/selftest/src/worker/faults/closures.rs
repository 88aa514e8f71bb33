//! Faults in how the FFI keeps its callbacks.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::sync::Mutex;

use callconv_abi::{Check, Dialect, Scalar, Signature};
use callconv_judge::{Handler, Refusal, lock};

use super::Injection::AroundCallback;
use super::{MakeCallback, Sabotage, sabotage};

type Outcome = Result<(), Refusal>;

pub(super) const ALL: &[Sabotage] = &[
    sabotage("callbacks-share-one-slot", Check::Argument, AroundCallback(share_one_slot)),
    sabotage("pending-callback-result-overwritten", Check::Result, AroundCallback(share_room_for_results)),
    sabotage("callback-memory-never-freed", Check::Leak, AroundCallback(leak)),
];

/// Every callback that takes one pointer runs the body of the newest one.
fn share_one_slot(signature: &Signature, _: Dialect, handler: &Handler<'_>, make: MakeCallback<'_>) -> Outcome {
    static NEWEST: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    let live = || lock(&NEWEST);
    if signature.arguments != [Scalar::Pointer.into()] {
        return make(handler);
    }
    let own = &raw const handler as usize;
    live().push(own);
    let outcome = make(&|arguments, result| {
        let newest = live().last().copied().unwrap_or(own);
        // SAFETY: a body is on the list only while its job runs, and has the same arguments.
        unsafe { (*(newest as *const &Handler<'_>))(arguments, result) }
    });
    live().retain(|body| *body != own);
    outcome
}

/// Each thread has one place where a body's result waits.
fn share_room_for_results(
    signature: &Signature,
    dialect: Dialect,
    handler: &Handler<'_>,
    make: MakeCallback<'_>,
) -> Outcome {
    thread_local!(static ROOM: UnsafeCell<[u8; 8]> = const { UnsafeCell::new([0; 8]) });
    let size = signature.result.as_ref().map_or(0, |ty| ty.size(dialect) as usize);
    if size > 8 {
        return make(handler);
    }
    make(&|arguments, result| {
        let room = ROOM.with(UnsafeCell::get).cast::<u8>();
        handler(arguments, room);
        // SAFETY: both have room for the result.
        unsafe { result.copy_from(room, size) };
    })
}

fn leak(_: &Signature, _: Dialect, handler: &Handler<'_>, make: MakeCallback<'_>) -> Outcome {
    // As in an FFI, the memory comes from the C library's heap, and not from the worker's own.
    // SAFETY: the layout has a size.
    std::hint::black_box(unsafe { System.alloc(Layout::new::<[u8; 24]>()) });
    make(handler)
}
