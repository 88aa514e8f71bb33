# shellcheck shell=bash source-path=SCRIPTDIR
# Free Pascal for Win32, out of Debian's compiler for i386 and its sources. Debian has no units for Windows.

source "${BASH_SOURCE[0]%/*}/apt.sh"

fpc_version=3.2.2

need_fpc() { cached "$cache/fpc/current" build_fpc; }

# The packages are only unpacked, since installing the compiler would replace any that the machine has.
build_fpc() (
    stage=$1 work=$(scratch_dir)
    trap 'rm -rf "$work"' EXIT
    say "fetching Free Pascal $fpc_version, and building its units for Win32"
    cd "$work"
    quietly apt-get download "fp-compiler-$fpc_version:i386" "fpc-source-$fpc_version" ||
        die "apt has no Free Pascal $fpc_version for i386. Install a cross compiler for Win32, and put ppcross386 on PATH."
    for package in ./*.deb; do dpkg -x "$package" .; done
    mkdir units "$stage/lib"
    cp "usr/lib/i386-linux-gnu/fpc/$fpc_version/ppc386" "$stage/lib"
    cd "usr/share/fpcsrc/$fpc_version/rtl"
    compile=("$stage/lib/ppc386" -Twin32 -n -di386 -Fi{inc,i386,x86,win,win32,objpas} "-FU$work/units" "-Fu$work/units")
    quietly "${compile[@]}" -Us -Sg win32/system.pp
    for unit in inc/fpintres.pp objpas/objpas.pp win32/sysinitpas.pp; do quietly "${compile[@]}" "$unit"; done
    mv "$work/units" "$stage"
    # shellcheck disable=SC2016
    printf '#!/bin/sh\nexec "${0%%/*}/lib/ppc386" -n "-Fu${0%%/*}/units" "$@"\n' >"$stage/fpc"
    chmod +x "$stage/fpc"
)
