# shellcheck shell=bash source-path=SCRIPTDIR
# Cargo's settings: where it builds, and how it links and runs 32-bit programs.

source "${BASH_SOURCE[0]%/*}/msvc-runtime.sh"
source "${BASH_SOURCE[0]%/*}/platform.sh"

# Made absolute here, because scripts change folder before they start cargo.
target_dir=${CARGO_TARGET_DIR:-$root/target}
[[ $target_dir == /* ]] || target_dir=$PWD/$target_dir
[[ -z ${CARGO_TARGET_DIR:-} ]] || export CARGO_TARGET_DIR=$target_dir

use_32_bit_targets() {
    PATH=$root/ci/bin:$PATH
    # Cargo splits a runner at blanks, so it gets a name on PATH rather than a path.
    export CARGO_TARGET_I686_PC_WINDOWS_GNU_RUNNER=callconv-wine
    export CARGO_TARGET_I686_PC_WINDOWS_GNU_LINKER=i686-w64-mingw32-gcc
    export CARGO_TARGET_I686_PC_WINDOWS_MSVC_RUNNER=callconv-wine
    export CARGO_TARGET_I686_PC_WINDOWS_MSVC_LINKER=lld-link-19
    # The linker's search path. A flag would be lost to anyone who sets RUSTFLAGS.
    export LIB=$msvc_runtime${LIB:+;$LIB}
    export CARGO_TARGET_I686_UNKNOWN_LINUX_GNU_LINKER=i686-linux-gnu-gcc
    # Cargo builds again when this changes, as it does once another platform's tools are installed.
    local name installed=
    for name in windows linux; do
        if is_installed "$name"; then installed+=${installed:+,}$name; fi
    done
    export CALLCONV_PLATFORMS=${CALLCONV_PLATFORMS:-$installed}
}

# build_command [CARGO ARGS]: builds from the root, out of reach of the caller's .cargo folder.
build_command() (
    cd "$root"
    unset CARGO_BUILD_TARGET
    use_32_bit_targets
    cargo build --release --locked -p callconv --target-dir "$target_dir" "$@" </dev/null >&2 ||
        die "the build failed"
)
