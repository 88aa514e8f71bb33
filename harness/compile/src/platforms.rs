//! For build scripts: the platforms that this build of callconv is to have.

use std::env;
use std::path::Path;
use std::process::Command;

use callconv_abi::{Dialect, Platform};

use crate::Compiler;

/// Names them, with commas between. Without it, the build has each one whose tools are installed.
const VARIABLE: &str = "CALLCONV_PLATFORMS";

/// The platforms to build fixtures and workers for. There is at least one.
pub fn platforms_to_build() -> Result<Vec<Platform>, String> {
    println!("cargo::rerun-if-env-changed={VARIABLE}");
    let target = |name: &str| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    match (target("OS").as_str(), target("ARCH").as_str(), env::var(VARIABLE).ok().filter(|it| !it.is_empty())) {
        ("linux", "x86", _) => Ok(vec![Platform::Linux]),
        ("linux", "x86_64", Some(names)) => names.split(',').map(named).collect(),
        ("linux", "x86_64", None) if can_build_for(Platform::Linux) => Ok(can_build_for(Platform::Windows)
            .then_some(Platform::Windows)
            .into_iter()
            .chain([Platform::Linux])
            .collect()),
        // Its build says what is missing.
        _ => Ok(vec![Platform::Windows]),
    }
}

fn named(name: &str) -> Result<Platform, String> {
    let found = Platform::ALL.into_iter().find(|platform| platform.to_string().eq_ignore_ascii_case(name.trim()));
    found.ok_or_else(|| format!("`{name}` in {VARIABLE} is no platform; write windows, linux or windows,linux"))
}

fn can_build_for(platform: Platform) -> bool {
    Dialect::all_on(platform).take(1).all(|dialect| {
        require_rust_library(dialect).is_ok() && Compiler::reference(dialect).is_ok_and(|it| it.links_programs())
    })
}

/// Fails unless Rust's standard library for the dialect's target is installed.
pub fn require_rust_library(dialect: Dialect) -> Result<(), String> {
    let (target, mut rustc) = (dialect.rust_target(), Command::new(env::var_os("RUSTC").unwrap_or("rustc".into())));
    let output = rustc.args(["--print", "target-libdir", "--target", target]).output();
    if output.is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir()) {
        return Ok(());
    }
    Err(format!("Rust's library for {target} is missing; install it with: rustup target add {target}"))
}
