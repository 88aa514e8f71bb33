//! Gives each probe an address of its own. No page is ever writable and executable at once: a block's code is
//! written once and sealed, and only the data beside it changes.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};
use std::{io, ptr};

use windows_sys::Win32::System::Diagnostics::Debug::FlushInstructionCache;
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_EXECUTE_READ, PAGE_READWRITE, VirtualAlloc, VirtualFree, VirtualProtect,
};

use crate::Address;
use crate::probe::Handler;

/// A block is this much code and then as much data: 64 KiB, the unit in which Windows hands out addresses.
const HALF_BLOCK: usize = 32 * 1024;
/// Each stub's handler lies `HALF_BLOCK` above it.
const STUB: usize = 16;

/// The oldest is reused first, so that a call through a stale address most likely meets [`Handler::DROPPED`].
static UNUSED: Mutex<VecDeque<Address>> = Mutex::new(VecDeque::new());

/// `push <its handler>; jmp [<its handler>]`
pub(crate) struct Trampoline(Address);

impl Trampoline {
    pub(crate) fn new(handler: Handler) -> io::Result<Self> {
        let mut unused = UNUSED.lock().unwrap_or_else(PoisonError::into_inner);
        if unused.is_empty() {
            let block = new_block()?;
            unused.extend((block..block + HALF_BLOCK).step_by(STUB));
        }
        let trampoline = Self(unused.pop_front().expect("a block has many stubs"));
        trampoline.set(handler);
        Ok(trampoline)
    }

    pub(crate) fn address(&self) -> Address {
        self.0
    }

    fn set(&self, handler: Handler) {
        // SAFETY: this trampoline alone owns that slot in the writable half of its block.
        unsafe { ((self.0 + HALF_BLOCK) as *mut Handler).write(handler) }
    }
}

impl Drop for Trampoline {
    fn drop(&mut self) {
        self.set(Handler::DROPPED);
        UNUSED.lock().unwrap_or_else(PoisonError::into_inner).push_back(self.0);
    }
}

fn new_block() -> io::Result<Address> {
    const CURRENT_PROCESS: isize = -1;
    // SAFETY: all writes are to the block that was just allocated, before anyone else knows of it.
    unsafe {
        let block = VirtualAlloc(ptr::null(), 2 * HALF_BLOCK, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
        if block.is_null() {
            return Err(io::Error::last_os_error());
        }
        for stub in (block as usize..block as usize + HALF_BLOCK).step_by(STUB) {
            let mut code = [0xCC; STUB];
            let [a, b, c, d] = (stub + HALF_BLOCK).to_le_bytes();
            code[..11].copy_from_slice(&[0x68, a, b, c, d, 0xFF, 0x25, a, b, c, d]);
            (stub as *mut [u8; STUB]).write(code);
        }
        if VirtualProtect(block, HALF_BLOCK, PAGE_EXECUTE_READ, &mut 0) == 0 {
            let error = io::Error::last_os_error();
            VirtualFree(block, 0, MEM_RELEASE);
            return Err(error);
        }
        FlushInstructionCache(CURRENT_PROCESS as _, block, HALF_BLOCK);
        Ok(block as Address)
    }
}
