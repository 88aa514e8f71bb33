//! Times the thunk core beside libffi. `ci/bench-calls` runs it twice: on the host for the C source of the random callees,
//! and then as a 32-bit program on the DLL that it has built from that and from `c/`.

use std::error::Error;
use std::process::ExitCode;

mod callees;
#[cfg(target_arch = "x86")]
mod calls;

fn run(arguments: &[String]) -> Result<(), Box<dyn Error>> {
    match arguments {
        [command, dialect] if command == "source" => print!("{}", callees::source(dialect.parse()?)?),
        #[cfg(target_arch = "x86")]
        [command, library] if command == "measure" => calls::measure(library)?,
        _ => return Err("usage: callconv-bench source DIALECT, or as a 32-bit program, measure DLL".into()),
    }
    Ok(())
}

fn main() -> ExitCode {
    run(&std::env::args().skip(1).collect::<Vec<_>>()).map_or_else(
        |error| {
            eprintln!("callconv-bench: {error}");
            ExitCode::from(2)
        },
        |()| ExitCode::SUCCESS,
    )
}
