//! Builds the 32-bit workers, so that the installed command is one file.

use std::error::Error;
use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use callconv_abi::{Dialect, Platform};
use callconv_compile::{Compiler, Toolchain, platforms_to_build, require_rust_library};
use callconv_host::{SHIM, build_shim};

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// The crates that go into a worker.
const INPUTS: [&str; 10] =
    ["abi", "call", "cases", "findings", "judge", "magic", "protocol", "selftest", "thunk", "worker"];

/// For each target: the toolchain that links for it, unless rustc finds one by itself, and its own flags.
/// Microsoft's C runtime is linked in, since few machines have it installed for x86. The 300 callbacks that can be
/// alive at once take more than the 1 MiB of stack that its linker gives by default.
fn settings(dialect: Dialect) -> (Option<&'static str>, &'static [&'static str]) {
    match dialect {
        Dialect::Gnu | Dialect::Fpc => (Some("gcc"), &["-Clink-arg=-Wl,--stack,4194304"]),
        Dialect::Msvc => (None, &["-Ctarget-feature=+crt-static", "-Clink-arg=/STACK:4194304"]),
        Dialect::Sysv => (Some("gcc"), &[]),
    }
}

fn main() {
    if let Err(error) = build() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn build() -> Outcome<()> {
    for input in INPUTS {
        println!("cargo::rerun-if-changed=harness/{input}/src\ncargo::rerun-if-changed=harness/{input}/Cargo.toml");
    }
    println!("cargo::rerun-if-changed=Cargo.lock");
    let (out, platforms) = (PathBuf::from(env::var("OUT_DIR")?), platforms_to_build()?);
    let mut files = Vec::new();
    for platform in &platforms {
        files.extend(build_for(*platform, &out)?);
    }

    // The end-to-end tests ignore what this machine cannot run.
    println!("cargo::rustc-check-cfg=cfg(has_gcc_and_clang, has_linux)");
    println!("cargo::rerun-if-env-changed=CC_i686_pc_windows_msvc");
    let is_unlike_cl = |dialect| Compiler::reference(dialect).is_ok_and(|it| !it.toolchain.is_like_cl());
    if Dialect::of_c_on(Platform::Windows).all(is_unlike_cl) {
        println!("cargo::rustc-cfg=has_gcc_and_clang");
    }
    if platforms.contains(&Platform::Linux) {
        println!("cargo::rustc-cfg=has_linux");
    }

    let (mut hasher, mut list) = (DefaultHasher::new(), String::new());
    for path in files {
        fs::read(&path)?.hash(&mut hasher);
        list += &format!("({:?}, include_bytes!({path:?})),", path.file_name().unwrap_or_default());
    }
    let text = format!("static FILES: &[(&str, &[u8])] = &[{list}];\nconst DIGEST: u64 = {};\n", hasher.finish());
    Ok(fs::write(out.join("embedded.rs"), text)?)
}

/// The files that workers on this platform need.
fn build_for(platform: Platform, out: &Path) -> Outcome<Vec<PathBuf>> {
    // The worker is built with the same kind of tools as the command is.
    let triples = [env::var("HOST")?, env::var("TARGET")?];
    let has_same_tools =
        |it: &Dialect| triples.iter().any(|triple| triple.ends_with(it.rust_target().trim_start_matches("i686")));
    let dialect = Dialect::of_c_on(platform).rfind(has_same_tools).or(Dialect::of_c_on(platform).next());
    let dialect = dialect.ok_or("the platform has no dialect")?;
    require_rust_library(dialect)?;
    let linker =
        settings(dialect).0.and_then(|name| Toolchain::named(name, platform)).map(Compiler::find).transpose()?;

    let mut files = build_worker(dialect, linker.as_ref(), out)?;
    if let Some(gcc) = linker.filter(|_| platform == Platform::Windows && !triples[1].contains("windows")) {
        files.push(out.join(SHIM));
        fs::write(out.join(SHIM), build_shim(gcc.command().arg("-w"))?)?;
    }
    Ok(files)
}

fn build_worker(dialect: Dialect, linker: Option<&Compiler>, out: &Path) -> Outcome<Vec<PathBuf>> {
    let (target, platform) = (dialect.rust_target(), dialect.platform());
    // MinGW's dlltool fails in a folder whose path has a blank.
    let elsewhere = (linker.is_some() && out.to_string_lossy().contains(' ')).then(tempfile::tempdir).transpose()?;
    let folder = elsewhere.as_ref().map_or(out, |it| it.path()).join("worker");
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args(["build", "--quiet", "--profile=worker", "--package=callconv-worker", "--target", target]);
    cargo.arg("--target-dir").arg(&folder).env("CARGO_BUILD_BUILD_DIR", &folder);
    // The same instructions as the target's Pentium 4 has, but tuned for processors of today.
    let mut flags = vec!["-Ctarget-cpu=x86-64".to_owned()];
    flags.extend(settings(dialect).1.iter().map(ToString::to_string));
    // On Windows, rustc finds its own MinGW, which suits its library better.
    flags.extend(linker.filter(|_| !cfg!(windows)).map(|linker| format!("-Clinker={}", linker.program.display())));
    // Flags and wrappers that were meant for the host would break or slow a build for another target.
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    cargo.env("RUSTC_WRAPPER", "").env("RUSTC_WORKSPACE_WRAPPER", "");
    let is_inherited = |name: &OsStr| name.to_string_lossy().starts_with("CARGO_PROFILE_") || name == "RUSTFLAGS";
    env::vars_os().filter(|(name, _)| is_inherited(name)).for_each(|(name, _)| _ = cargo.env_remove(name));
    let output = cargo.output()?;
    if !output.status.success() {
        return Err(format!("the worker did not build:\n{}", String::from_utf8_lossy(&output.stderr)).into());
    }
    let built = folder.join(target).join("worker");
    let keep = |name: String| {
        // Cargo gives a shared object's name a prefix.
        let source = [built.join(&name), built.join(format!("lib{name}"))].into_iter().find(|path| path.exists());
        fs::copy(source.ok_or_else(|| format!("cargo made no {name}"))?, out.join(&name))?;
        Ok(out.join(name))
    };
    [platform.program_file("callconv-worker"), platform.library_file("callconv_core")].into_iter().map(keep).collect()
}
