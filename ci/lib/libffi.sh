# shellcheck shell=bash source-path=SCRIPTDIR
# Building libffi for the platform in use.

source "${BASH_SOURCE[0]%/*}/platform.sh"

# build_libffi PREFIX SOURCE: fills PREFIX with include/ and lib/libffi.a. SOURCE is not changed.
build_libffi() (
    work=$(scratch_dir)
    trap 'rm -rf "$work"' EXIT
    mkdir "$work/source" "$work/build"
    tar -C "$2" --exclude=.git -cf - . | tar -C "$work/source" -xf -
    chmod -R u+w "$work/source"

    cd "$work/source"
    [[ -e configure ]] || quietly autoreconf --install || die "libffi's autoreconf failed"
    cd "$work/build"
    # CC and its flags, if set, are for the host.
    unset CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS
    quietly sh ../source/configure --host="$triple" --build="$(cc -dumpmachine)" \
        --disable-shared --with-pic --disable-docs --disable-dependency-tracking ||
        die "libffi's configure failed"
    quietly make -j"$(nproc)" libffi.la || die "libffi does not build"

    # Not `make install`: where that puts the headers depends on the version.
    mkdir -p "$1/include" "$1/lib"
    cp -L include/ffi.h include/ffitarget.h fficonfig.h "$1/include"
    cp .libs/libffi.a "$1/lib"
)
