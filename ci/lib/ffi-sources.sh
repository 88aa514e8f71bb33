# shellcheck shell=bash source-path=SCRIPTDIR
# The sources of other people's FFIs, as pinned in ci/ffi-sources.

source "${BASH_SOURCE[0]%/*}/common.sh"

# Read from the lock file, so that finding a cached build needs neither cargo nor a network.
crate_version() {
    sed -n "/^name = \"$1\"\$/{n;s/^version = \"\(.*\)\"\$/\1/p}" "$root/ci/ffi-sources/Cargo.lock"
}

# crate_source NAME: prints the crate's folder, downloading it if need be.
crate_source() {
    cargo metadata --locked --format-version 1 --manifest-path "$root/ci/ffi-sources/Cargo.toml" |
        jq --exit-status --raw-output --arg name "$1" \
            '.packages[] | select(.name == $name) | .manifest_path | rtrimstr("/Cargo.toml")' ||
        die "cargo could not fetch $1"
}
