//! End-to-end tests of the command. They need Linux, Wine and the compilers that `ci/setup` installs.
#![cfg(unix)]

mod bad_adapters;
mod compilers;
mod files;
mod gate;
mod headlines;
mod load;
mod processes;
mod reports;
mod sandbox;
mod saved;
mod signals;
mod tools;
