//! What the system says of this process, and its link to the one that started it.

use std::fs::{File, OpenOptions};
use std::os::windows::io::{AsRawHandle, FromRawHandle, HandleOrNull, OwnedHandle};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::{DUPLICATE_SAME_ACCESS, DuplicateHandle};
use windows_sys::Win32::System::Memory::*;
use windows_sys::Win32::System::ProcessStatus::K32GetMappedFileNameW;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcess, PROCESS_DUP_HANDLE, TerminateProcess};

/// The runs of like pages from `start` on, each with the address of its end.
fn regions(start: usize) -> impl Iterator<Item = (MEMORY_BASIC_INFORMATION, usize)> {
    let mut next = Some(start);
    std::iter::from_fn(move || {
        let mut region = MEMORY_BASIC_INFORMATION::default();
        // SAFETY: any address may be asked about, and the record has the size that is given.
        let is_known = unsafe { VirtualQuery(next? as _, &mut region, size_of_val(&region)) } != 0;
        next = (region.BaseAddress as usize).checked_add(region.RegionSize);
        is_known.then_some((region, next.unwrap_or(usize::MAX)))
    })
}

/// Whether these addresses can be read. It does not try, since touching a guard page has effects.
pub fn is_readable(range: std::ops::Range<usize>) -> bool {
    let is_open = |(region, _): &(MEMORY_BASIC_INFORMATION, usize)| {
        region.State == MEM_COMMIT && region.Protect & (PAGE_NOACCESS | PAGE_GUARD | PAGE_EXECUTE) == 0
    };
    regions(range.start).take_while(is_open).any(|(_, end)| end >= range.end)
}

/// The process's own memory, whichever allocator it came from.
pub fn private_bytes() -> Option<u64> {
    let own = regions(0).filter(|(region, _)| region.State == MEM_COMMIT && region.Type == MEM_PRIVATE);
    Some(own.map(|(region, _)| region.RegionSize as u64).sum())
}

/// The offset of `address` in its module, whose file name goes into `name` as UTF-16. It uses no heap memory, so it
/// works after a crash.
pub fn module_at(address: usize, name: &mut [u16]) -> Option<usize> {
    let (region, _) = regions(address).next().filter(|(region, _)| region.Type == MEM_IMAGE)?;
    let mut path = [0; 512];
    // SAFETY: it takes any address, and is given the size of its buffer.
    let length = unsafe { K32GetMappedFileNameW(GetCurrentProcess(), address as _, path.as_mut_ptr(), 512) };
    let file_name = path.get(..length as usize)?.rsplit(|unit| *unit == u16::from(b'\\')).next()?;
    name.iter_mut().zip(file_name).for_each(|(to, from)| *to = *from);
    Some(address - region.AllocationBase as usize)
}

/// Opens a pipe of another process's. Its address is `PROCESS#HANDLE` on Windows, and a FIFO's path under Wine.
pub fn open_pipe(address: &str, options: &OpenOptions) -> Option<File> {
    let numbers = address.split_once('#').and_then(|(id, handle)| id.parse().ok().zip(handle.parse::<usize>().ok()));
    let Some((id, handle)) = numbers else { return options.open(address).ok() };
    // SAFETY: each handle is checked before it is owned, and nothing else owns it.
    unsafe {
        let owner =
            OwnedHandle::try_from(HandleOrNull::from_raw_handle(OpenProcess(PROCESS_DUP_HANDLE, 0, id))).ok()?;
        let (from, to, mut copy) = (owner.as_raw_handle(), GetCurrentProcess(), null_mut());
        let is_copied = DuplicateHandle(from, handle as _, to, &mut copy, 0, 0, DUPLICATE_SAME_ACCESS) != 0;
        is_copied.then(|| File::from_raw_handle(copy))
    }
}

/// Ends the process at once. No exit handler runs.
pub fn exit_now(status: u8) -> ! {
    // SAFETY: ending the process is always sound.
    unsafe { TerminateProcess(GetCurrentProcess(), status.into()) };
    std::process::abort()
}
