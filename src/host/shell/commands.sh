# shellcheck shell=sh
# The commands of the shell fallback. Each has a folder, $r_job, that holds its output and its state.
# The caller defines r_input and r_exec, so that no secret is ever an argument of a program.
: "${r_job=}" "${r_boot=}"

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

# SECONDS|'': starts the command, unless that was done before.
r_start() {
    mkdir -m 700 "$r_job" 2>/dev/null || { [ -d "$r_job" ] && return; } || (umask 077 && mkdir -p "$r_job") || return
    r_watch "$1" &
    echo "$! $r_boot" >"$r_job/watcher"
}

r_watch() {
    exec </dev/null >/dev/null 2>&1 3>&-
    r_input | r_exec >"$r_job/out" 2>"$r_job/err" &
    r_group=$!
    echo "$r_group" >"$r_job/group"
    r_timer=
    if [ -n "$1" ]; then
        r_enforce "$1" &
        r_timer=$!
    fi
    wait "$r_group"
    r_status=$?
    if [ -n "$r_timer" ]; then
        [ -e "$r_job/late" ] || kill "$r_timer"
        wait "$r_timer"
    fi
    [ -e "$r_job/late" ] && r_status="$r_status late"
    echo "$r_status" >"$r_job/status"
}

r_enforce() {
    trap 'kill $!; exit' TERM
    sleep "$1" &
    wait $!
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
