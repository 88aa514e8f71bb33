//! Calls and callbacks allocate nothing.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use callconv_thunk::argument;
use callconv_thunk::system::stack_top;

use super::caller::{callers, give};

/// Counts for one thread, since other tests run meanwhile. A thread-local would itself allocate on the gnu target.
struct Counting {
    thread: AtomicU32,
    count: AtomicU32,
}

#[global_allocator]
static ALLOCATOR: Counting = Counting { thread: AtomicU32::new(0), count: AtomicU32::new(0) };

/// Each thread has a stack of its own.
fn this_thread() -> u32 {
    stack_top() as u32
}

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if self.thread.load(Relaxed) == this_thread() {
            self.count.fetch_add(1, Relaxed);
        }
        // SAFETY: the contract is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the contract is the same.
        unsafe { System.dealloc(block, layout) }
    }
}

fn allocations(work: impl FnOnce()) -> u32 {
    ALLOCATOR.thread.store(this_thread(), Relaxed);
    work();
    ALLOCATOR.thread.store(0, Relaxed);
    ALLOCATOR.count.swap(0, Relaxed)
}

#[test]
fn neither_end_of_a_call_allocates() {
    assert_eq!(allocations(|| drop(std::hint::black_box(Box::new(1)))), 1);
    let zeros = [0_u32; 2000];
    for caller in callers() {
        for declaration in [
            "int __stdcall f(int, int)",
            "double __fastcall f(char, Mixed)",
            "Triple f(int, ... /* passing: float a */)",
            "struct __declspec(align(16)) A { int a; }; __m128 f(A, __m128)",
            "struct Large { int a[2000]; }; int f(int, Large)",
        ] {
            let callback = caller.callback(declaration, |call| give(call, call.argument(1)));
            let (function, mut result) = (caller.function_at(callback.address(), declaration), [0_u32; 4]);
            // SAFETY: the zeros are enough for any of the arguments, and `result` for any of the results.
            let call = || _ = unsafe { function.call_into(&[argument(&zeros); 2], (&raw mut result).cast()) };
            assert_eq!(allocations(call), 0, "{declaration}");
        }
    }
}
