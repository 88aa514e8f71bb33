//! The thunk core against code that a real compiler built, in each dialect that has a compiler.

mod allocation;
mod c_library;
mod callbacks;
mod caller;
mod calls;
mod demanding;
mod faulty;
mod generated;
#[cfg(windows)]
mod image;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(windows)]
mod lookup;
#[cfg(windows)]
mod magic;
mod state;
#[cfg(windows)]
mod windows;
