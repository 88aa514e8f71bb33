//! `callconv-wine PROGRAM.exe [ARGUMENTS]` runs a program in callconv's Wine prefix. `ci/wine` builds and starts this.

use std::error::Error;
use std::process::{Command, ExitCode};

use callconv_host::{Launcher, Wine, build_shim, cache_folder};

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        say(&error.to_string());
        ExitCode::from(2)
    })
}

fn say(message: &str) {
    eprintln!("callconv: {message}");
}

fn run() -> Result<ExitCode, Box<dyn Error + Send + Sync>> {
    let mut arguments = std::env::args_os().skip(1);
    let program = arguments.next().ok_or("usage: callconv-wine PROGRAM.exe [ARGUMENTS]")?;
    let mut launcher = Launcher { program: program.into(), arguments: arguments.collect(), ..Launcher::default() };
    let shim = || build_shim(Command::new("i686-w64-mingw32-gcc").args(["-Wall", "-Wextra"]));
    Wine::in_cache(&cache_folder()?).adapt(&mut launcher, shim, say)?;
    let mut command = launcher.command();
    // Printing a backtrace can crash inside Wine 8's dbghelp.
    command.env("RUST_BACKTRACE", "0").env("RUST_LIB_BACKTRACE", "0");
    #[cfg(unix)]
    return Err(std::os::unix::process::CommandExt::exec(&mut command).into());
    #[cfg(not(unix))]
    return Err("Windows runs its programs without Wine".into());
}
