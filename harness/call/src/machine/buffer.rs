//! Memory that a callee may overrun without harm.
//!
//! A buffer is followed by a canary up to the end of a page, and then by a page that cannot be touched.

use std::cell::RefCell;
use std::{ptr, slice};

use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_NOACCESS, PAGE_READWRITE, VirtualAlloc, VirtualFree,
};

use crate::Error;

const PAGE: usize = 4096;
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
}

impl Region {
    fn new(size: usize) -> Option<Self> {
        // SAFETY: this reserves fresh addresses.
        let start = unsafe { VirtualAlloc(ptr::null(), size + PAGE, MEM_RESERVE, PAGE_NOACCESS) };
        let region = (!start.is_null()).then(|| Self { start: start.cast(), size })?;
        // SAFETY: this commits all of the reservation but its last page.
        (!unsafe { VirtualAlloc(start, size, MEM_COMMIT, PAGE_READWRITE) }.is_null()).then_some(region)
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        // SAFETY: the reservation is this region's own.
        unsafe { VirtualFree(self.start.cast(), 0, MEM_RELEASE) };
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
