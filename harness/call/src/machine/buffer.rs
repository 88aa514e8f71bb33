//! Memory that a callee may overrun without harm.
//!
//! A buffer is followed by a canary up to the end of a page, and then by a page that cannot be touched.

use std::cell::RefCell;
use std::slice;

use callconv_thunk::system::PAGE;
use region::{Allocation, Protection};

use crate::Error;

const LEAST_CANARY: usize = 256;
/// No UTF-8 text has this byte.
const CANARY: u8 = 0xFD;
/// Enough for a Magic function's 30 arguments, what they point to, and its result.
const MOST_SPARES: usize = 64;

thread_local! {
    /// One-page regions to use again, since asking the system for one costs many times a call.
    static SPARES: RefCell<Vec<Region>> = const { RefCell::new(Vec::new()) };
}

/// `size` usable bytes, and then the fence.
struct Region {
    start: *mut u8,
    size: usize,
    _memory: Allocation,
}

impl Region {
    fn new(size: usize) -> Option<Self> {
        let mut memory = region::alloc(size + PAGE, Protection::READ_WRITE).ok()?;
        let start: *mut u8 = memory.as_mut_ptr();
        // SAFETY: the memory is new.
        unsafe { region::protect(start.add(size), PAGE, Protection::NONE) }.ok()?;
        Some(Self { start, size, _memory: memory })
    }
}

/// A copy of some bytes, aligned for any type.
pub(super) struct Buffer {
    region: Region,
    length: usize,
}

impl Buffer {
    pub fn new(bytes: &[u8]) -> Result<Self, Error> {
        let size = (bytes.len() + LEAST_CANARY).next_multiple_of(PAGE);
        let spare = if size == PAGE { SPARES.with_borrow_mut(Vec::pop) } else { None };
        let exhausted = || Error::Unavailable(format!("there is no memory for a buffer of {} bytes", bytes.len()));
        let region = spare.or_else(|| Region::new(size)).ok_or_else(exhausted)?;
        // SAFETY: the region has `size` writable bytes, and nothing else refers to them.
        let (contents, canary) = unsafe { slice::from_raw_parts_mut(region.start, size) }.split_at_mut(bytes.len());
        contents.copy_from_slice(bytes);
        canary.fill(CANARY);
        Ok(Self { region, length: bytes.len() })
    }

    pub fn address(&self) -> *mut u8 {
        self.region.start
    }

    fn split(&self) -> (&[u8], &[u8]) {
        // SAFETY: `new` filled the region, and the callee is not running while it is read.
        unsafe { slice::from_raw_parts(self.region.start, self.region.size) }.split_at(self.length)
    }

    pub fn contents(&self) -> &[u8] {
        self.split().0
    }

    /// How far past its end the buffer was written, as far as the canary shows.
    pub fn overrun(&self) -> Option<usize> {
        let canary = self.split().1;
        // Comparing slices is much the faster way to learn that nothing changed.
        if canary.chunks(PAGE).all(|chunk| chunk == &[CANARY; PAGE][..chunk.len()]) {
            return None;
        }
        canary.iter().rposition(|byte| *byte != CANARY).map(|last| last + 1)
    }

    /// Keeps the memory for a later buffer, if it is worth keeping.
    pub fn recycle(self) {
        if self.region.size == PAGE {
            SPARES.with_borrow_mut(|spares| spares.extend((spares.len() < MOST_SPARES).then_some(self.region)));
        }
    }
}
