# shellcheck shell=bash source-path=SCRIPTDIR
# System packages: which are missing, and installing them with apt.

source "${BASH_SOURCE[0]%/*}/common.sh"

missing_packages=()

# want PROGRAM PACKAGE...: notes the packages as missing unless the program is on PATH.
want() { have "$1" || missing_packages+=("${@:2}"); }

want_wine() {
    want wine wine wine32:i386
    # Debian's `wine` may be installed with its 64-bit half alone.
    if have wine && have dpkg && [[ -d /usr/lib/wine && ! -d /usr/lib/i386-linux-gnu/wine ]]; then
        missing_packages+=(wine32:i386)
    fi
}

install_missing_packages() {
    ((${#missing_packages[@]} > 0)) || return 0
    local names=${missing_packages[*]} steps=() step by_hand='' as_root=()
    have apt-get || die "install your system's equivalents of these Debian packages: $names"

    [[ $names != *:i386* ]] || steps+=('dpkg --add-architecture i386')
    steps+=('apt-get update' "apt-get install -y --no-install-recommends $names")

    if ((EUID != 0)); then
        as_root=(sudo -n)
        if ! sudo -n true 2>/dev/null; then
            for step in "${steps[@]}"; do by_hand+="${by_hand:+ && }sudo $step"; done
            die "packages are missing, and installing them needs root. Run:"$'\n'"    $by_hand"
        fi
    fi

    say "installing $names"
    for step in "${steps[@]}"; do
        [[ $step != 'apt-get install'* ]] || step+=' -o DPkg::Lock::Timeout=600'
        quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive sh -c "$step" && continue
        # One broken source fails the update, though the others may have all that is needed.
        [[ $step == 'apt-get update' ]] || die "this failed: $step"
    done
}
