# shellcheck shell=bash source-path=SCRIPTDIR
# Packages from conda-forge, for what Debian lacks.

source "${BASH_SOURCE[0]%/*}/common.sh"

# conda_install DIR PACKAGE ADVICE: ADVICE is the other way to get it, shown on failure.
conda_install() {
    have micromamba || die "$2 is missing, and so is micromamba, which could fetch it." \
        "Put micromamba on PATH, or $3."
    say "fetching $2 from conda-forge"
    quietly micromamba create --yes --prefix "$1" --channel conda-forge --no-deps "$2" ||
        die "micromamba could not fetch $2. Try again, or $3."
}
