# shellcheck shell=bash source-path=SCRIPTDIR
# Zig, as its makers package it for pip.

source "${BASH_SOURCE[0]%/*}/common.sh"

zig_version=0.17.1

# `--cc zig` looks in $cache/zig/current.
need_zig() {
    cached "$cache/zig/$zig_version" fetch_zig "$zig_version"
    ln -sfn "$zig_version" "$cache/zig/current"
}

fetch_zig() {
    say "fetching Zig $2"
    quietly python3 -m pip install --no-deps --target "$1/pip" "ziglang==$2" ||
        die "pip could not fetch Zig $2. Install Zig yourself, and put it on PATH."
    mv "$1"/pip/ziglang/{zig,lib} "$1"
    rm -rf "$1/pip"
}
