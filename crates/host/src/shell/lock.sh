# shellcheck shell=sh
# The lock under which a file is compared and replaced. The agent's files/lock.rs takes the same one, and explains it.

# DEVICE-INODE SECONDS: locks the file that is open as descriptor 9, until this shell or subshell ends.
r_lock() {
    r_marker=/tmp/.refit-lock-$1
    r_deadline=
    until r_try_lock "${1#*-}"; do
        : "${r_deadline:=$(($(date +%s) + $2))}"
        [ "$(date +%s)" -le "$r_deadline" ] || return
        sleep 0.05 2>/dev/null || sleep 1
    done
}

# INODE. The marker is made even with flock, because /proc/locks in a container omits a lock whose taker has exited.
r_try_lock() {
    r_has_flock=1
    if ! r_said=$(flock -n 9 2>&1); then
        # flock says nothing if the lock is merely taken.
        [ -n "$r_said" ] || return
        r_has_flock=
    fi
    if [ -L "$r_marker" ]; then
        r_holder=$(readlink "$r_marker") && [ ! -e "/proc/$r_holder" ] || return
        [ "$(readlink "$r_marker")" = "$r_holder" ] || return
        # Its holder is gone. If that was another account, the marker stays, and keeps out those without flock.
        rm -f "$r_marker" 2>/dev/null || { [ -n "$r_has_flock" ]; return; }
    fi
    if ! r_said=$(ln -s $$ "$r_marker" 2>&1); then
        # A full or read-only /tmp is no reason to stop.
        case $r_said in *'File exists') return 1 ;; *) return 0 ;; esac
    fi
    if [ -z "$r_has_flock" ] && grep -q "FLOCK.*:$1 " /proc/locks 2>/dev/null; then
        rm -f "$r_marker"
        return 1
    fi
    trap 'rm -f "$r_marker"' EXIT
    trap exit HUP INT PIPE TERM
}
