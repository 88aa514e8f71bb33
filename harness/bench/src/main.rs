//! Times the thunk core beside libffi. `ci/bench-calls` runs it twice: for the C source of the random callees, and
//! then on the DLL that it has built from that and from `c/`.

use std::process::ExitCode;

#[cfg(target_arch = "x86")]
mod calls;

fn main() -> ExitCode {
    #[cfg(target_arch = "x86")]
    let outcome = calls::run(&std::env::args().skip(1).collect::<Vec<_>>());
    #[cfg(not(target_arch = "x86"))]
    let outcome: Result<(), _> = Err("this is a 32-bit program: run ci/bench-calls");
    outcome.map_or_else(
        |error| {
            eprintln!("callconv-bench: {error}");
            ExitCode::from(2)
        },
        |()| ExitCode::SUCCESS,
    )
}
