# shellcheck shell=bash source-path=SCRIPTDIR
# Zig, as its makers package it for pip.

source "${BASH_SOURCE[0]%/*}/common.sh"

newest_zig=0.17.1

# need_zig [VERSION]: puts that version in $cache/zig/VERSION. With none, the newest becomes the one that --cc zig finds.
need_zig() {
    local version=${1:-$newest_zig}
    cached "$cache/zig/$version" fetch_zig "$version"
    (($# > 0)) || ln -sfn "$version" "$cache/zig/current"
}

fetch_zig() {
    say "fetching Zig $2"
    quietly python3 -m pip install --no-deps --target "$1/pip" "ziglang==$2" ||
        die "pip could not fetch Zig $2. Install Zig yourself, and put it on PATH."
    mv "$1"/pip/ziglang/{zig,lib} "$1"
    rm -rf "$1/pip"
}
