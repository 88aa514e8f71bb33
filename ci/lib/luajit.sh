# shellcheck shell=bash source-path=SCRIPTDIR
# Building LuaJIT for the platform in use.

source "${BASH_SOURCE[0]%/*}/ffi-sources.sh"
source "${BASH_SOURCE[0]%/*}/platform.sh"

# Sets `luajit` to the program's path.
need_luajit() {
    luajit=$cache/luajit/$(crate_version luajit-src)-$platform/luajit$program_suffix
    cached "${luajit%/*}" build_luajit
}

build_luajit() (
    "$root/ci/setup" "$platform" make
    crate=$(crate_source luajit-src)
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
    # buildvm needs the target's pointer size, so it is one of the platform's own programs.
    for_windows=()
    if [[ $platform == windows ]]; then
        PATH=$root/ci/bin:$PATH
        for_windows=(TARGET_SYS=Windows BUILDVM_T=host/buildvm.exe BUILDVM_X='callconv-wine host/buildvm.exe')
    fi
    quietly make -j"$(nproc)" CROSS="$triple-" BUILDMODE=static HOST_CC="$triple-gcc" HOST_LUA="$work/minilua" \
        TARGET_LDFLAGS=-static-libgcc "${for_windows[@]}" ||
        die "LuaJIT does not build"

    # It looks for modules such as jit.dump in lua/, beside itself.
    mkdir "$1/lua"
    cp -R jit "$1/lua"
    cp "luajit$program_suffix" "$1"
)
