#!/bin/sh
# A node's side of a Plan. refit appends calls of these functions and sends it all to a shell's
# input, so no value reaches a command line, and a step ends tidily even if refit has gone.
PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin
export PATH
umask 077

use_plan() {
    state=/var/lib/refit/plans/$1
    mount_name=refit-plan/$1
}

refuse() {
    echo "refit: $*" >&2
    exit 125
}

make_folder() {
    [ ! -d "$1" ] || return 0
    make_folder "$(dirname "$1")"
    echo "$1" >>"$state/folders"
    mkdir -m 755 "$1" || exit 125
}

# A volume's source is made if it is missing, and stays, as with a pod.
provide_volume() {
    [ -e "$1" ] || (umask 022 && mkdir -p "$1") || exit 125
}

require_vacant() {
    [ -z "$(ls -A "$1" 2>/dev/null)" ] || refuse "a Secret cannot be put at $1, which is in use"
}

# secret_folder PATH MODE. It is in memory, so no reboot or power cut leaves a value behind.
secret_folder() {
    require_vacant "$1"
    make_folder "$1"
    mount -t tmpfs -o "mode=$2,nosuid,nodev" "$mount_name" "$1" || exit 125
}

# secret_file PATH MODE CONTENT, with the content in printf's escapes.
secret_file() {
    # shellcheck disable=SC2059
    printf "$3" >"$1" && chmod "$2" "$1" || exit 125
}

# note_container SOCKET ID
note_container() {
    echo "$1 $2" >"$state/container"
}

tidy() {
    grep -F "$mount_name " /proc/self/mounts | sort -r | while read -r name place _; do
        [ "$name" = "$mount_name" ] || continue
        find "$place" -xdev -type f -delete
        umount -l "$place"
    done
    if [ -s "$state/container" ]; then
        read -r socket id <"$state/container"
        ctr --address "$socket" --namespace k8s.io task delete --force "$id"
        ctr --address "$socket" --namespace k8s.io container delete "$id"
    fi >/dev/null 2>&1
    [ ! -f "$state/folders" ] || sort -r "$state/folders" | xargs rmdir 2>/dev/null
    rm -f "$state/container" "$state/folders"
    ! grep -qF "$mount_name " /proc/self/mounts
}

forget() {
    tidy || return
    rm -rf "$state"
    rmdir /var/lib/refit/plans /var/lib/refit 2>/dev/null || true
}

is_stopping() {
    case $(systemctl is-system-running 2>/dev/null) in
    stopping) true ;;
    # A shutdown that has ended the step may end this question too.
    '') [ -n "$was_signalled" ] && [ -d /run/systemd/system ] ;;
    *) is_about_to_stop ;;
    esac
}

# logind holds a shutdown back for as long as the kubelet asks.
is_about_to_stop() {
    busctl get-property org.freedesktop.login1 /org/freedesktop/login1 \
        org.freedesktop.login1.Manager PreparingForShutdown 2>/dev/null | grep -q true
}

# As `systemd-run --on-active=10 reboot` leaves.
has_timer_to_stop() {
    find /run/systemd/transient -name '*.service' -newer "$state/job" \
        -exec grep -E '^ExecStart=.*(reboot|shutdown|kexec)' {} + 2>/dev/null | grep -q .
}

# begin ID
begin() {
    job=$1
    ! grep -qs "^$job " "$state/job" || exit 0
    mkdir -p "$state" || exit 125
    tidy
    was_signalled=
    trap 'was_signalled=1' HUP INT TERM
    trap tidy EXIT
}

# Calls `step`. That it was started is on disk first, since it may restart the node at once.
perform() {
    rm -f "$state/exit"
    echo "$job $(cat /proc/sys/kernel/random/boot_id) $$" >"$state/job" || exit 125
    sync "$state/job" "$state" 2>/dev/null || sync
    (umask 022 && cd / && step)
    code=$?
    if is_stopping; then system=stopping; else system=running; fi
    echo "$code $system" >"$state/exit"
    sync "$state/exit" 2>/dev/null
    exit "$code"
}

# Prints the boot id, and of the last step: what is left of it, how it began, and how it ended.
look() {
    cat /proc/sys/kernel/random/boot_id || exit
    [ -s "$state/job" ] || return 0
    read -r job boot pid <"$state/job"
    if [ ! -s "$state/exit" ] && kill -s 0 "$pid" 2>/dev/null; then
        left=itself
    elif kill -s 0 -- "-$pid" 2>/dev/null || has_timer_to_stop || is_about_to_stop; then
        left=sequel
    else
        left=nothing
    fi
    echo "$left $job $boot"
    cat "$state/exit" 2>/dev/null || true
}
