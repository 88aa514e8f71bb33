//! Threads that are kept from one case to the next, since starting one under Wine costs as much as a hundred cases.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Mutex, MutexGuard, PoisonError};

type Work<'a> = Box<dyn FnOnce() + Send + 'a>;

static IDLE: Mutex<Vec<Thread>> = Mutex::new(Vec::new());

/// A crash under the guard may leave a lock poisoned, and the worker must still be able to report it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Thread {
    work: Sender<Work<'static>>,
    done: Receiver<()>,
}

impl Thread {
    fn start() -> Self {
        let ((work, queue), (finished, done)) = (channel::<Work<'static>>(), channel());
        std::thread::spawn(move || {
            for work in queue {
                work();
                let _ = finished.send(());
            }
        });
        Self { work, done }
    }
}

/// Work in progress on another thread. Dropping this waits for its end.
pub(crate) struct Running<'a>(Option<Thread>, std::marker::PhantomData<Work<'a>>);

impl<'a> Running<'a> {
    /// # Safety
    /// The result must be dropped, and not leaked.
    pub(crate) unsafe fn start(work: impl FnOnce() + Send + 'a) -> Self {
        let thread = lock(&IDLE).pop().unwrap_or_else(Thread::start);
        // SAFETY: only the lifetime changes, and `drop` waits until the work is gone.
        let work = unsafe { std::mem::transmute::<Work<'a>, Work<'static>>(Box::new(work)) };
        let _ = thread.work.send(work);
        Self(Some(thread), std::marker::PhantomData)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if let Some(thread) = self.0.take().filter(|thread| thread.done.recv().is_ok()) {
            lock(&IDLE).push(thread);
        }
    }
}
