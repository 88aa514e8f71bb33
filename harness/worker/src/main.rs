//! Loads the library `callconv_core` and lets it serve. Given a fixture, it is a broken runtime for `selftest` instead.

#[cfg(target_arch = "x86")]
fn main() -> Result<(), Box<dyn std::error::Error>> {
    use callconv_thunk::{Address, Library};

    let path = std::env::var_os("CALLCONV_DLL").ok_or("this is a part of callconv, and does not run by itself")?;
    // SAFETY: the DLLs are our own, and export these with these types.
    unsafe {
        let core = Library::open(path)?;
        match std::env::args_os().nth(1) {
            Some(fixture) => callconv_selftest::worker::run_drifting(&core, &Library::open(fixture)?)?,
            None => std::mem::transmute::<Address, extern "C" fn()>(core.export("callconv_serve")?)(),
        }
    }
    Ok(())
}

#[cfg(not(target_arch = "x86"))]
fn main() -> Result<(), &'static str> {
    Err("the worker runs only on 32-bit x86")
}
