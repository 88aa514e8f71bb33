//! Work on further stacks of one thread. A switch between them is far cheaper than one between threads.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use callconv_thunk::raw::FloatControl;
use callconv_thunk::system::{self, current_fiber, switch_to_fiber};

/// Signatures with large structs take several copies of 56 KiB, at each depth of nesting.
const STACK_BYTES: usize = 4 << 20;

/// A fiber that is waiting for its turn.
pub(crate) struct Waiting(AtomicPtr<c_void>);

impl Waiting {
    pub(crate) const fn none() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    /// Makes this a new fiber, which runs `work` when its turn first comes.
    pub(crate) fn start(&self, work: impl FnOnce() + 'static) {
        let fiber = Box::leak(Box::new(Fiber::new(move |_| work())));
        self.0.store(fiber.stack.handle(), Relaxed);
    }

    /// Lets `next` go on, and waits here until some fiber switches to this one.
    ///
    /// # Safety
    /// `next` holds a live fiber of this thread's, which is not the running one.
    pub(crate) unsafe fn switch_to(&self, next: &Self) {
        // Each side has its own, as it would on a thread of its own.
        let control = FloatControl::read();
        self.0.store(current_fiber(), Relaxed);
        // SAFETY: the caller vouches for `next`.
        unsafe { switch_to_fiber(next.0.load(Relaxed)) };
        control.write();
    }
}

/// Work on a stack of its own, which runs only while its owner waits for it.
pub(crate) struct Fiber<'a> {
    /// First, so that it is dropped first. If its work is unfinished, what that holds is leaked.
    stack: system::Fiber,
    shared: Box<Shared<'a>>,
}

/// The work is given a function that pauses it.
type Work<'a> = Box<dyn FnOnce(&dyn Fn()) + 'a>;

struct Shared<'a> {
    work: std::cell::Cell<Option<Work<'a>>>,
    owner: Waiting,
    own: Waiting,
}

impl<'a> Fiber<'a> {
    /// It does not run until it is resumed.
    pub(crate) fn new(work: impl FnOnce(&dyn Fn()) + 'a) -> Self {
        unsafe extern "system" fn start(shared: *mut c_void) {
            // SAFETY: the fiber runs only while its owner, who keeps this alive, waits.
            let shared = unsafe { &*shared.cast::<Shared<'_>>() };
            // SAFETY: likewise.
            let pause = || unsafe { shared.own.switch_to(&shared.owner) };
            FloatControl::DEFAULT.write();
            shared.work.take().into_iter().for_each(|work| work(&pause));
            // To return would end the thread.
            loop {
                pause();
            }
        }
        let shared = Box::new(Shared {
            work: Some(Box::new(work) as Work<'a>).into(),
            owner: Waiting::none(),
            own: Waiting::none(),
        });
        // SAFETY: the fiber is deleted before `shared` is dropped.
        let stack = unsafe { system::Fiber::new(STACK_BYTES, start, ptr::from_ref(&*shared).cast_mut().cast()) };
        let stack =
            stack.unwrap_or_else(|error| crate::process::give_up(format!("no memory for another stack: {error}")));
        shared.own.0.store(stack.handle(), Relaxed);
        Self { stack, shared }
    }

    /// Runs the work until it pauses or ends.
    pub(crate) fn resume(&self) {
        // SAFETY: the fiber is this thread's, and waits.
        unsafe { self.shared.owner.switch_to(&self.shared.own) }
    }
}
