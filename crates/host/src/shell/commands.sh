# shellcheck shell=sh
# The commands of the shell fallback. Each has a folder, $r_job, that holds its output and its state.
# The caller defines r_input and r_exec, so that no secret is ever an argument of a program.
: "${r_job=}" "${r_boot=}" "${r_moved=}"

# FOLDER PROGRAM: says why the program cannot be started, if it cannot.
r_refuse() {
    if ! cd "$1" 2>/dev/null; then
        [ -e "$1" ] && echo 'folder Permission denied' || echo 'folder No such file or directory'
        return
    fi
    case $2 in
    */*)
        [ -e "$2" ] || { echo 'program No such file or directory' && return; }
        [ -f "$2" ] && [ -x "$2" ] || echo 'program Permission denied'
        ;;
    *)
        set -f
        IFS=:
        for r_folder in $PATH; do
            [ -f "$r_folder/$2" ] && [ -x "$r_folder/$2" ] && return
        done
        echo 'program No such file or directory'
        ;;
    esac
}

r_is_readable() {
    [ -r "$PWD" ] && [ -x "$PWD" ]
}

# FOLDER: leaves a folder that the account cannot read, since find and others fail there. Relative paths must still
# lead nowhere, so the new one is empty and read-only.
r_settle() {
    r_is_readable && return
    r_moved=1
    mkdir -m 500 "$1"
    cd "$1" || cd / || return
} 2>/dev/null

# As in Ansible, a command then gets a temporary folder.
r_enter() {
    [ -z "$r_moved" ] && r_is_readable && return
    mkdir "$r_job/work" && cd "$r_job/work" || return
}

# SECONDS|'' LATE_SECONDS LATE_BYTES: starts the command, unless that was done before.
r_start() {
    mkdir -m 700 "$r_job" 2>/dev/null || { [ -d "$r_job" ] && return; } || (umask 077 && mkdir -p "$r_job") || return
    mkfifo "$r_job/out.pipe" "$r_job/err.pipe" || { rm -rf "$r_job" && return 1; }
    r_watch "$@" &
    echo "$! $r_boot" >"$r_job/watcher"
}

r_watch() {
    exec </dev/null >/dev/null 2>&1 3>&-
    r_collect out &
    r_out=$!
    r_collect err &
    r_err=$!
    r_input | r_exec >"$r_job/out.pipe" 2>"$r_job/err.pipe" &
    r_group=$!
    echo "$r_group" >"$r_job/group"
    r_timer=
    if [ -n "$1" ]; then
        r_enforce "$1" &
        r_timer=$!
    fi
    wait "$r_group"
    r_status=$?
    true >"$r_job/exited"
    r_linger "$2" "$3" &
    r_listener=$!
    wait "$r_out" "$r_err"
    kill "$r_listener"
    wait "$r_listener"
    if [ -n "$r_timer" ]; then
        [ -e "$r_job/late" ] || kill "$r_timer"
        wait "$r_timer"
    fi
    for r_mark in late cut lost; do
        [ -e "$r_job/$r_mark" ] && r_status="$r_status $r_mark"
    done
    echo "$r_status" >"$r_job/status"
}

# STREAM: copies it to its file, until its end or TERM. Only a pipe shows when the last writer has gone, and only a
# pipe survives `>/dev/stdout`. What comes later is thrown away, so that a daemon does not die of SIGPIPE.
r_collect() {
    exec 4<"$r_job/$1.pipe"
    r_stopped=
    cat <&4 >"$r_job/$1" &
    r_copier=$!
    trap 'r_stopped=1; kill -KILL "$r_copier"' TERM
    wait "$r_copier" && true >"$r_job/$1.ended" && return
    [ -n "$r_stopped" ] || true >"$r_job/lost"
    cat <&4 &
}

r_measure() {
    r_size=0
    for r_part in $(stat -c %s "$r_job/out" "$r_job/err"); do
        r_size=$((r_size + r_part))
    done
}

# SECONDS BYTES: once the command has exited, stops collecting after a silent second, or at either limit.
r_linger() {
    r_inherited=$!
    trap '[ "$!" = "$r_inherited" ] || kill -KILL $!; exit' TERM
    r_waited=0
    r_measure
    r_most=$((r_size + $2))
    while :; do
        sleep 1 &
        wait $!
        r_before=$r_size
        r_measure
        [ "$r_size" = "$r_before" ] && break
        r_waited=$((r_waited + 1))
        [ -e "$r_job/due" ] && set -- 2
        if [ "$r_waited" -ge "$1" ] || [ "$r_size" -gt "$r_most" ]; then
            [ -e "$r_job/late" ] || true >"$r_job/cut"
            break
        fi
    done
    [ -e "$r_job/out.ended" ] || kill "$r_out"
    [ -e "$r_job/err.ended" ] || kill "$r_err"
}

r_enforce() {
    trap 'kill $!; exit' TERM
    sleep "$1" &
    wait $!
    true >"$r_job/due"
    [ -e "$r_job/exited" ] && return
    true >"$r_job/late"
    r_end
}

# Without setsid the command has no group of its own, and only its first process is ended.
r_signal() {
    kill "-$1" "-$r_group" 2>/dev/null || kill "-$1" "$r_group" 2>/dev/null
}

r_end() {
    r_signal TERM
    r_signal CONT
    for _ in 1 2 3; do
        sleep 1
        r_signal 0 || return 0
    done
    r_signal KILL
}

r_terminate() {
    [ ! -s "$r_job/status" ] && read -r r_group <"$r_job/group" || return 0
    true >"$r_job/due"
    [ -e "$r_job/exited" ] && return
    (
        exec </dev/null >/dev/null 2>&1 3>&-
        r_end
    ) &
}

r_state() {
    if [ ! -d "$r_job" ]; then
        echo absent
    elif [ ! -s "$r_job/status" ] && read -r r_pid r_then <"$r_job/watcher" && [ "$r_then" = "$r_boot" ] &&
        kill -0 "$r_pid"; then
        echo running
    elif read -r r_status <"$r_job/status"; then
        echo "exited $r_status"
    else
        echo unknown
    fi
}

# STDOUT_OFFSET STDERR_OFFSET LIMIT SEPARATOR. The state comes first, so that an end is never seen before its output.
r_poll() {
    r_state
    [ -s "$r_job/out" ] && r_read "$r_job/out" "$1" "$3"
    printf %s "$4"
    [ -s "$r_job/err" ] && r_read "$r_job/err" "$2" "$3"
    true
}

# FILE...: prints something that differs once any of them, or a file in one of them, has changed. Some stat programs
# give whole seconds, so the content counts too.
r_fingerprint() {
    for r_file; do
        set -- "$@" "$r_file"/*
    done
    stat -L -c '%i %s %z' "$@"
    cat "$@" | cksum
    true
} 2>/dev/null
