//! Gives each probe an address of its own. No page is ever writable and executable at once: a block's code is
//! written once and sealed, and only the data beside it changes.

use std::collections::VecDeque;
use std::io;
use std::sync::{Mutex, PoisonError};

use region::Protection;

use crate::Address;

/// A block is this much code and then as much data: 64 KiB, the unit in which Windows hands out addresses.
const HALF_BLOCK: usize = 32 * 1024;
/// Each stub's handler lies `HALF_BLOCK` above it.
const STUB: usize = 16;

/// The oldest is reused first, so that a call through a stale address most likely meets the handler for that.
static UNUSED: Mutex<VecDeque<Address>> = Mutex::new(VecDeque::new());

/// What a stub jumps through: its first word is the address of code.
pub(crate) type Handler = [usize; 3];

/// `push <its handler>; jmp [<its handler>]`
pub(crate) struct Trampoline {
    address: Address,
    /// What it runs once it has been dropped.
    dropped: Handler,
}

impl Trampoline {
    pub(crate) fn new(handler: Handler, dropped: Handler) -> io::Result<Self> {
        let mut unused = UNUSED.lock().unwrap_or_else(PoisonError::into_inner);
        if unused.is_empty() {
            let block = new_block()?;
            unused.extend((block..block + HALF_BLOCK).step_by(STUB));
        }
        let trampoline = Self { address: unused.pop_front().expect("a block has many stubs"), dropped };
        trampoline.set(handler);
        Ok(trampoline)
    }

    pub(crate) fn address(&self) -> Address {
        self.address
    }

    fn set(&self, handler: Handler) {
        // SAFETY: this trampoline alone owns that slot in the writable half of its block.
        unsafe { ((self.address + HALF_BLOCK) as *mut Handler).write(handler) }
    }
}

impl Drop for Trampoline {
    fn drop(&mut self) {
        self.set(self.dropped);
        UNUSED.lock().unwrap_or_else(PoisonError::into_inner).push_back(self.address);
    }
}

fn new_block() -> io::Result<Address> {
    let mut block = region::alloc(2 * HALF_BLOCK, Protection::READ_WRITE).map_err(io::Error::other)?;
    let start = block.as_mut_ptr::<u8>() as Address;
    // SAFETY: all writes are to the block that was just allocated, before anyone else knows of it.
    unsafe {
        for stub in (start..start + HALF_BLOCK).step_by(STUB) {
            let mut code = [0xCC; STUB];
            let [a, b, c, d] = (stub + HALF_BLOCK).to_le_bytes();
            code[..11].copy_from_slice(&[0x68, a, b, c, d, 0xFF, 0x25, a, b, c, d]);
            (stub as *mut [u8; STUB]).write(code);
        }
        region::protect(block.as_ptr::<u8>(), HALF_BLOCK, Protection::READ_EXECUTE).map_err(io::Error::other)?;
    }
    std::mem::forget(block);
    Ok(start)
}
