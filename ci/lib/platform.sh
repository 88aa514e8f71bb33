# shellcheck shell=bash source-path=SCRIPTDIR disable=SC2034
# The two platforms: what each one's tools are called, and which one a command line is about.

source "${BASH_SOURCE[0]%/*}/common.sh"

# use_platform windows|linux
use_platform() {
    platform=$1
    case $platform in
    windows) triple=i686-w64-mingw32 rust_target=i686-pc-windows-gnu library_suffix=.dll program_suffix=.exe ;;
    linux) triple=i686-linux-gnu rust_target=i686-unknown-linux-gnu library_suffix=.so program_suffix= ;;
    *) die "there is no platform '$platform'; write windows or linux" ;;
    esac
}
use_platform windows

is_installed() (
    use_platform "$1"
    have "$triple-g++" && [[ -d $(rustc --print sysroot)/lib/rustlib/$rust_target ]]
)

usual_platform() { if is_installed linux && ! is_installed windows; then echo linux; else echo windows; fi; }

# platform_of ARGS: prints the platform that callconv's arguments are about.
platform_of() {
    local argument
    for argument in "$@"; do
        case $argument in
        *.dll | *.exe | *msvc* | *gnu | common | fpc) echo windows && return ;;
        sysv | *=sysv | *-sysv* | *.so | *.so.[0-9]*) echo linux && return ;;
        esac
        [[ -f $argument ]] || continue
        # A Linux program, or a file of known failures or a toolchain for sysv.
        if cmp -s -n 4 -- "$argument" <(printf '\177ELF') || grep -qsE '^(dialect|extends) *= *"([a-z]+-)?sysv"' -- "$argument"; then
            echo linux && return
        fi
    done
    usual_platform
}

# run_program PROGRAM ARGS: runs a 32-bit program of the platform's.
run_program() { if [[ $platform == windows ]]; then "$root/ci/wine" "$@"; else "$@"; fi; }
