# shellcheck shell=bash source-path=SCRIPTDIR
# Rust's standard library for a 32-bit target: downloaded, or else built from source.

source "${BASH_SOURCE[0]%/*}/conda.sh"
source "${BASH_SOURCE[0]%/*}/rustup.sh"

need_rust_std() {
    local target=$1 sysroot folder
    sysroot=$(rustc --print sysroot) || die "rustc does not run. Try: rustup default stable"
    folder=$sysroot/lib/rustlib/$target
    remove_outdated_build "$folder"
    ! has_std "$folder" || return 0

    [[ -w ${folder%/*} ]] || die "Rust's library for $target is missing, and $sysroot is" \
        "read-only. As its owner, run:"$'\n'"    rustup target add $target"
    # rustup can succeed and not help, when the rustc on PATH is not one of its own.
    if try_rustup target add "$target" && has_std "$folder"; then return 0; fi
    build_std "$target" "$sysroot"
}

has_std() { first_file "$1"/lib/libstd{-*,}.rlib >/dev/null; }

# rustup knows nothing of a library built here. It leaves it behind in an update, and installs
# its own beside it; rustc accepts neither.
remove_outdated_build() {
    local record=$1/built-by-callconv cores=("$1"/lib/libcore-*.rlib)
    [[ -d $record ]] || return 0
    if [[ $(<"$record/rustc") != "$(rustc -V)" || ${#cores[@]} -gt 1 ]]; then
        say "removing the outdated library that was built in $1"
        (cd "$1/lib" && xargs rm -f -- <"$record/files")
        rm -r "$record"
    fi
}

build_std() (
    target=$1 sysroot=$2
    folder=$sysroot/lib/rustlib/$target
    work=$(scratch_dir)
    stage=$folder.partial
    trap 'rm -rf "$work" "$stage"' EXIT

    source_root=$sysroot
    if [[ ! -d $sysroot/lib/rustlib/src/rust/library ]]; then
        read -r _ version _ < <(rustc -V)
        source_root=$work/conda
        conda_install "$source_root" "rust-src=$version" "run: rustup target add $target"
    fi
    cp -RL "$source_root/lib/rustlib/src/rust" "$work/rust"
    chmod -R u+w "$work/rust"
    library=$work/rust/library
    # std as a DLL is not needed, and could not be linked before the rest is in place.
    sed -i 's/^crate-type = .*/crate-type = ["rlib"]/' "$library/std/Cargo.toml"

    say "building Rust's library for $target from source (a minute or two)"
    # The library uses unstable features. The caller's flags are meant for other code.
    export RUSTC_BOOTSTRAP=1 RUSTFLAGS='-Zforce-unstable-if-unmarked -Cembed-bitcode=yes'
    unset CARGO_ENCODED_RUSTFLAGS RUSTC_WRAPPER RUSTC_WORKSPACE_WRAPPER CARGO_BUILD_BUILD_DIR
    quietly cargo build --release --manifest-path "$library/sysroot/Cargo.toml" \
        --features backtrace --target "$target" --target-dir "$work/out" ||
        die "could not build Rust's library. Run: rustup target add $target"

    rm -rf "$stage"
    mkdir -p "$stage/lib" "$stage/built-by-callconv"
    cp "$work/out/$target/release/deps/"*.{rlib,rmeta} "$stage/lib"
    if [[ $target == *-windows-gnu ]]; then
        for name in rsbegin rsend; do
            quietly rustc --target "$target" --emit=obj -o "$stage/lib/$name.o" \
                "$library/rtstartup/$name.rs"
        done
    fi
    rustc -V >"$stage/built-by-callconv/rustc"
    ls "$stage/lib" >"$stage/built-by-callconv/files"
    rm -rf "$folder"
    mv -T "$stage" "$folder"
)
