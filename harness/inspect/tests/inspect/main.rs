//! Inspects DLLs that MinGW's gcc and clang 19 build on the spot.
#![cfg(target_os = "linux")]

mod bad_input;
mod build;
mod control_flow;
mod conventions;
mod declarations;
mod fuzz;
mod magic;
mod names;
