# shellcheck shell=bash source-path=SCRIPTDIR
# Downloading with rustup, which can wait for ever on a network that drops packets.

source "${BASH_SOURCE[0]%/*}/common.sh"

# try_rustup ARGS: fails once rustup has written nothing for a while. A limit on the total time
# would also cut off a download that is merely slow.
try_rustup() {
    have rustup || return 1
    local home=${RUSTUP_HOME:-$HOME/.rustup} patience=${CALLCONV_RUSTUP_PATIENCE:-30}
    local pid size last_size='' last_change=$SECONDS
    say "running rustup $*"
    RUST_BACKTRACE=0 rustup "$@" </dev/null >&2 &
    pid=$!
    while kill -0 "$pid" 2>/dev/null; do
        size=$(du -sb "$home/downloads" "$home/tmp" 2>/dev/null || true)
        if [[ $size != "$last_size" ]]; then
            last_size=$size last_change=$SECONDS
        elif ((SECONDS - last_change >= patience)); then
            say "rustup has made no progress in $patience s"
            kill "$pid"
            break
        fi
        sleep 0.25
    done
    wait "$pid"
}
