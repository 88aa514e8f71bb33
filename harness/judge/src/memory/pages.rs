//! Memory between two pages that must not be touched. A touch is noted and then allowed, so the call goes on.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use callconv_thunk::system::{PAGE, on_access_violation};
use region::Protection;
use smallvec::SmallVec;

use crate::threads::lock;

/// Those that nobody is using. They are never given back, since getting them takes system calls.
static UNUSED: Mutex<Vec<Range<usize>>> = Mutex::new(Vec::new());
/// The address of every guard page, in pairs.
static GUARDS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
static TOUCHES: Mutex<Vec<Touch>> = Mutex::new(Vec::new());
/// Spares the lock in a process where no guard page was ever touched.
static EVER_TOUCHED: AtomicBool = AtomicBool::new(false);

/// One for each value of a call, with no allocation for most.
pub type Few<T> = SmallVec<[T; 12]>;

/// The first access to a guard page.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub(super) address: usize,
    pub(super) wrote: bool,
}

/// The addresses that may be used.
pub(super) struct Pages(pub(super) Range<usize>);

impl Pages {
    /// Memory of at least each of these sizes.
    pub(super) fn take(sizes: impl Iterator<Item = usize>) -> Few<Self> {
        let mut unused = lock(&UNUSED);
        let take = |size: usize| {
            let size = size.next_power_of_two().max(PAGE);
            let position = unused.iter().rposition(|range| range.len() == size);
            Self(position.map_or_else(|| allocate(size), |position| unused.swap_remove(position)))
        };
        sizes.map(take).collect()
    }

    /// Hands them in for other values to use.
    pub(super) fn give_back(all: &mut Few<Self>) {
        all.iter().for_each(|pages| _ = pages.take_touch());
        lock(&UNUSED).extend(all.drain(..).map(|pages| pages.0));
    }

    /// The first touch of either guard page, both of which are then closed again.
    pub(super) fn take_touch(&self) -> Option<Touch> {
        if !EVER_TOUCHED.load(SeqCst) {
            return None;
        }
        let with_guards = self.0.start - PAGE..self.0.end + PAGE;
        let own: Vec<Touch> = lock(&TOUCHES).extract_if(.., |touch| with_guards.contains(&touch.address)).collect();
        for touch in &own {
            let page = (touch.address & !(PAGE - 1)) as *mut u8;
            // SAFETY: the page is one of these two guards. It is wiped, so that no later case reads what this one wrote.
            unsafe {
                page.write_bytes(0, PAGE);
                let _ = region::protect(page, PAGE, Protection::NONE);
            }
        }
        own.first().copied()
    }
}

/// Whether the range lies within the pages of one value. That is quicker to tell than to ask the system.
pub(crate) fn is_in_pages(range: &Range<usize>) -> bool {
    lock(&GUARDS).as_chunks().0.iter().any(|[below, above]| below + PAGE <= range.start && range.end <= *above)
}

fn allocate(size: usize) -> Range<usize> {
    on_access_violation(allow_touch);
    let add_guards = |memory: region::Allocation| {
        let start = memory.as_range().start + PAGE;
        std::mem::forget(memory);
        // SAFETY: the memory is new.
        let close = |page: usize| unsafe { region::protect(page as *const u8, PAGE, Protection::NONE) };
        close(start - PAGE).and(close(start + size)).map(|()| start)
    };
    let Ok(start) = region::alloc(size + 2 * PAGE, Protection::READ_WRITE).and_then(add_guards) else {
        std::alloc::handle_alloc_error(std::alloc::Layout::new::<[u8; PAGE]>());
    };
    lock(&GUARDS).extend([start - PAGE, start + size]);
    start..start + size
}

/// Gives whether the address is in a guard page, which is then open.
fn allow_touch(address: usize, wrote: bool) -> bool {
    let page = address & !(PAGE - 1);
    // SAFETY: the page is ours, and holds nothing.
    let is_open = lock(&GUARDS).contains(&page)
        && unsafe { region::protect(page as *const u8, PAGE, Protection::READ_WRITE) }.is_ok();
    if is_open {
        lock(&TOUCHES).push(Touch { address, wrote });
        EVER_TOUCHED.store(true, SeqCst);
    }
    is_open
}
