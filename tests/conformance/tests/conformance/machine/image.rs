//! What the thunk core asks of the process's memory and of its linker.

use std::ffi::c_void;

use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEMORY_BASIC_INFORMATION, PAGE_EXECUTE_READ, PAGE_EXECUTE_READWRITE, PAGE_EXECUTE_WRITECOPY,
    VirtualQuery,
};

use super::caller::callers;

fn region_at(address: usize) -> Option<MEMORY_BASIC_INFORMATION> {
    let mut region = MEMORY_BASIC_INFORMATION::default();
    // SAFETY: any address may be asked about.
    (unsafe { VirtualQuery(address as *const c_void, &mut region, size_of_val(&region)) } != 0).then_some(region)
}

#[test]
fn no_page_of_a_callback_is_writable_and_executable() {
    let callback = callers().next().unwrap().callback("void f(void)", |_| ());
    let code = region_at(callback.address()).unwrap();
    assert_eq!(code.Protect, PAGE_EXECUTE_READ);
    let next = |region: &MEMORY_BASIC_INFORMATION| region_at(region.BaseAddress as usize + region.RegionSize);
    let block = std::iter::successors(region_at(code.AllocationBase as usize), next)
        .take_while(|region| region.AllocationBase == code.AllocationBase);
    for region in block.filter(|region| region.State == MEM_COMMIT) {
        assert_eq!((region.Protect | region.AllocationProtect) & (PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY), 0);
    }
}

/// Wine runs a handler whether or not it is listed, but Windows ends the process.
#[cfg(target_env = "msvc")]
#[test]
fn the_safeseh_table_lists_the_handler_of_the_guard() {
    use windows_sys::Win32::System::LibraryLoader::GetModuleHandleW;

    const PE_HEADER: usize = 0x3C;
    const LOAD_CONFIG_DIRECTORY: usize = 0x78 + 8 * 10;
    const HANDLER_TABLE: usize = 0x40;
    // SAFETY: the running image is mapped, and each offset is in a structure that is checked to be there.
    let (base, handlers) = unsafe {
        let word = |address: usize| (address as *const usize).read();
        let base = GetModuleHandleW(std::ptr::null()) as usize;
        let load_config = word(base + word(base + PE_HEADER) + LOAD_CONFIG_DIRECTORY);
        assert_ne!(load_config, 0, "the image has no load configuration");
        let [table, count] = [0, 4].map(|field| word(base + load_config + HANDLER_TABLE + field));
        assert_ne!(table, 0, "the image was linked without /SAFESEH");
        (base, std::slice::from_raw_parts(table as *const usize, count))
    };
    assert!(handlers.contains(&(callconv_thunk::system::handler_address() - base)));
}
