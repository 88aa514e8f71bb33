//! What the system says of this process, and its link to the one that started it.

use std::ffi::CStr;
use std::fs::{File, OpenOptions};
use std::{mem, ptr};

use super::thread::{last_error, set_last_error};
use crate::system::PAGE;

/// Whether these addresses can be read. It does not try, since touching a guard page has effects.
pub fn is_readable(range: std::ops::Range<usize>) -> bool {
    const NO_SUCH_ACTION: i32 = -1;
    const MASK_BYTES: usize = 8;
    // The kernel reads the mask before it looks at the action, so the error tells whether it could.
    let can_read = |page: usize| {
        // SAFETY: with no valid action, it changes nothing.
        unsafe { libc::syscall(libc::SYS_rt_sigprocmask, NO_SUCH_ACTION, page, ptr::null_mut::<u8>(), MASK_BYTES) };
        page != 0 && last_error() == libc::EINVAL as u32
    };
    let error_before = last_error();
    let is_readable = (range.start & !(PAGE - 1)..range.end).step_by(PAGE).all(can_read);
    set_last_error(error_before);
    is_readable
}

/// The process's own memory, whichever allocator it came from. It is not known where /proc is missing.
pub fn private_bytes() -> Option<u64> {
    const DATA_AND_STACK: usize = 5;
    let counts = std::fs::read_to_string("/proc/self/statm").ok()?;
    Some(counts.split(' ').nth(DATA_AND_STACK)?.parse::<u64>().ok()? * PAGE as u64)
}

/// The offset of `address` in its module, whose file name goes into `name` as UTF-16. It uses no heap memory, so it
/// works after a crash.
pub fn module_at(address: usize, name: &mut [u16]) -> Option<usize> {
    // SAFETY: it takes any address, and on success gives a string that lasts as long as the module.
    let (path, base) = unsafe {
        let mut module: libc::Dl_info = mem::zeroed();
        let is_known = libc::dladdr(address as _, &mut module) != 0 && !module.dli_fname.is_null();
        is_known.then(|| (CStr::from_ptr(module.dli_fname), module.dli_fbase as usize))?
    };
    let file_name = path.to_bytes().rsplit(|byte| *byte == b'/').next()?;
    let units = file_name.utf8_chunks().flat_map(|chunk| chunk.valid().encode_utf16());
    name.iter_mut().zip(units).for_each(|(to, from)| *to = from);
    Some(address - base)
}

/// Opens a pipe of another process's. Its address is a FIFO's path.
pub fn open_pipe(address: &str, options: &OpenOptions) -> Option<File> {
    options.open(address).ok()
}

/// Ends the process at once. No exit handler runs.
pub fn exit_now(status: u8) -> ! {
    // SAFETY: ending the process is always sound.
    unsafe { libc::_exit(status.into()) }
}
