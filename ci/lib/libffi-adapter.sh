# shellcheck shell=bash source-path=SCRIPTDIR disable=SC2034
# Building the libffi adapter against an installed libffi.

source "${BASH_SOURCE[0]%/*}/platform.sh"

# need_libffi_adapter PREFIX: sets `adapter` to the library's path.
need_libffi_adapter() {
    local prefix=$1 header library folder
    # Up to 3.2, libffi installed its headers under lib/.
    header=$(first_file "$prefix"/{include/i386-linux-gnu,include,lib/libffi-*/include}/ffi.h) ||
        die "there is no include/ffi.h in $prefix"
    # A distribution's libffi.a for Linux cannot go into a shared object, so there the shared one comes first.
    local shared=("$prefix"/lib{/i386-linux-gnu,32,}/libffi"$library_suffix")
    library=$(first_file "${shared[@]}" "$prefix"/lib{,32}/libffi.a "$prefix"/{bin,lib}/{lib,}ffi*"$library_suffix") ||
        die "there is neither lib/libffi.a nor a libffi*$library_suffix in $prefix"

    # Named after all that goes into it, so it cannot be stale.
    folder=$cache/libffi-adapter/$(digest "${BASH_SOURCE[0]}" "$root"/harness/include/*.h \
        "$root/harness/adapters/libffi.c" "${header%/*}"/ffi*.h "$library" <(echo "$platform ${library##*/}"))
    cached "$folder" build_libffi_adapter "$header" "$library"
    adapter=$folder/libffi-adapter$library_suffix

    # For a libffi DLL, and the DLLs that it needs in turn.
    if [[ $library == *.dll ]]; then
        folder=${library%/*}
        export WINEPATH="Z:${folder//\//\\}${WINEPATH:+;$WINEPATH}"
    fi
}

build_libffi_adapter() {
    local stage=$1 header=$2 library=$3 version defines=()
    # Every release names itself in the header's opening comment.
    version=$(sed -n '1,5s/^ *libffi \([0-9][-0-9A-Za-z.]*\).*/\1/p' "$header")
    [[ -z $version ]] || defines+=("-DLIBFFI_VERSION=\"$version\"")
    say "building the adapter for libffi $version"
    "$triple-gcc" -I "$root/harness/include" -isystem "${header%/*}" "${defines[@]}" \
        -O2 "${warnings[@]}" -fPIC -shared -static-libgcc -o "$stage/libffi-adapter$library_suffix" \
        "$root/harness/adapters/libffi.c" "$library" ||
        die "the libffi adapter does not build; is $library a 32-bit library for $platform?"
    # Beside the adapter, under the name that it asks for.
    case $library in
    *.dll) cp "$library" "$stage" ;;
    *.so) cp "$library" "$stage/$("$triple-objdump" -p "$library" | awk '$1 == "SONAME" { print $2 }')" ;;
    esac
}
