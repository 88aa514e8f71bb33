# shellcheck shell=bash source-path=SCRIPTDIR
# Building LuaJIT for 32-bit Windows.

source "${BASH_SOURCE[0]%/*}/ffi-sources.sh"
source "${BASH_SOURCE[0]%/*}/wine.sh"

luajit=$cache/luajit/$(crate_version luajit-src)/luajit.exe

need_luajit() { cached "${luajit%/*}" build_luajit; }

build_luajit() (
    "$root/ci/setup" make
    crate=$(crate_source luajit-src)
    use_wine
    say "building LuaJIT (a minute or two)"
    work=$(scratch_dir)
    trap 'rm -rf "$work"' EXIT
    cp -R "$crate/luajit2/." "$work"
    chmod -R u+w "$work"
    # The release number, which LuaJIT otherwise takes from git.
    cp "$crate/luajit_relver.txt" "$work/.relver"

    cd "$work/src"
    unset CFLAGS LDFLAGS
    quietly cc -O2 -o "$work/minilua" host/minilua.c -lm || die "minilua does not build"
    # buildvm needs the target's pointer size. Under Wine, it needs no 32-bit Linux compiler.
    quietly make -j"$(nproc)" CROSS=i686-w64-mingw32- TARGET_SYS=Windows BUILDMODE=static \
        HOST_CC=i686-w64-mingw32-gcc HOST_LUA="$work/minilua" BUILDVM_T=host/buildvm.exe \
        BUILDVM_X='wine host/buildvm.exe' TARGET_LDFLAGS=-static-libgcc ||
        die "LuaJIT does not build"

    # It looks for modules such as jit.dump in lua/, beside itself.
    mkdir "$1/lua"
    cp -R jit "$1/lua"
    cp luajit.exe "$1"
)
