# shellcheck shell=bash source-path=SCRIPTDIR
# The linters that do not come from apt.

source "${BASH_SOURCE[0]%/*}/conda.sh"
source "${BASH_SOURCE[0]%/*}/rustup.sh"

PATH=$PATH:$cache/actionlint

need_lint_tools() {
    cargo fmt --version &>/dev/null || need_component rustfmt
    cargo clippy --version &>/dev/null || need_component clippy
    have actionlint || cached "$cache/actionlint" fetch_actionlint
}

need_component() {
    try_rustup component add "$1" || die "$1 is missing. Run: rustup component add $1"
}

fetch_actionlint() {
    conda_install "$1/conda" actionlint "install actionlint yourself"
    cp "$1/conda/bin/actionlint" "$1"
    rm -rf "$1/conda"
}
