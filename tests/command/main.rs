//! End-to-end tests of the command. On Linux they need what `ci/setup` installs, and on Windows Visual Studio.
#![cfg(any(target_pointer_width = "64", feature = "end-to-end"))]

mod bad_adapters;
mod baseline;
mod causes;
#[cfg(unix)]
mod cl;
mod compilers;
mod containment;
#[cfg(has_linux)]
mod explain;
#[cfg(unix)]
mod files;
mod gate;
mod header;
mod headlines;
#[cfg(unix)]
mod installation;
#[cfg(unix)]
mod libffi;
#[cfg(has_linux)]
mod linux;
mod load;
mod modules;
#[cfg(unix)]
mod pascal;
mod processes;
#[cfg(unix)]
mod real_ffis;
mod reports;
mod rules;
mod sandbox;
mod saved;
#[cfg(unix)]
mod signals;
mod soundness;
#[cfg(has_linux)]
mod toolchains;
mod tools;
