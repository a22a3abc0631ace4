# shellcheck shell=bash
# Starts, enters and ends the hub: the namespaces that hold the whole lab.

SYSTEM_PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

# Prints the id of the hub's first process. Its start time tells it from a later one with that id.
hub_pid() {
    local pid started
    [[ -s $STATE/hub.pid ]] || return 1
    read -r pid started <"$STATE/hub.pid"
    [[ $(cut -d' ' -f22 "/proc/$pid/stat" 2>/dev/null) == "$started" ]] || return 1
    echo "$pid"
}

require_hub() {
    hub_pid >/dev/null || die "no lab is running: start one with '$LAB/lab up'"
}

hub_has_ended() {
    ! hub_pid
}

# The hub outlives `up`, so it must keep none of the caller's descriptors.
start_hub() {
    setsid --fork env -i PATH="$SYSTEM_PATH" unshare --net --mount --uts --ipc --pid --fork \
        "$LAB/hub/init.sh" </dev/null >"$STATE/logs/hub.log" 2>&1 8>&-
    await 60 "the hub" hub_is_ready
}

hub_is_ready() {
    cat "$STATE/logs/hub.log"
    [[ -e $STATE/hub.ready ]]
}

# The kernel ends every process of the lab with this one, and with them its mounts and network.
stop_hub() {
    local pid
    if pid=$(hub_pid); then
        kill -KILL "$pid"
        await 120 "the lab's processes to end" hub_has_ended
    fi
}

# in_hub COMMAND...: runs a command among the lab's own processes and mounts.
in_hub() {
    nsenter --target "$(hub_pid)" --net --mount --uts --ipc --pid "$@" 8>&-
}

# stop_services NAME...: ends those of the hub's services that still run.
stop_services() {
    local name
    for name; do
        # shellcheck disable=SC2016 # The hub's shell expands these.
        in_hub bash -ec '[[ -e $1 ]] || exit 0
            kill -KILL "$(<"$1")"
            tail --pid "$(<"$1")" --sleep-interval 0.1 --follow /dev/null
            rm "$1"' - "$STATE/memory/$name.pid"
    done
}

# restart_services NAME...: starts those of the hub's services that were stopped.
restart_services() {
    local name
    for name; do
        # shellcheck disable=SC2016 # The hub's shell expands these.
        in_hub bash -ec '[[ -e $1.pid ]] || source "$1.start"' - "$STATE/memory/$name" </dev/null
    done
}

# reset_node NODE: the kernel ends a node's processes with its first, the grandchild of power.sh.
reset_node() {
    # shellcheck disable=SC2016 # The hub's shell expands these.
    in_hub bash -ec 'unshare=$(ps -o pid= --ppid "$(<"$1")")
        kill -KILL $(ps -o pid= --ppid $unshare)' - "$STATE/memory/$1.pid"
}

# on_node NODE COMMAND...: runs a shell command as root, over SSH and sudo, with the whole PATH.
on_node() {
    local node=$1 command="export PATH=$SYSTEM_PATH KUBECONFIG=/etc/kubernetes/admin.conf; ${*:2}"
    nsenter --target "$(hub_pid)" --net ssh -F "$STATE/ssh_config" "$node" "sudo bash -c ${command@Q}"
}

# on_jump_host COMMAND...: becomes a command that has the lab's network and the caller's files.
on_jump_host() {
    exec nsenter --target "$(hub_pid)" --net --uts unshare --mount "$LAB/hub/jump.sh" "$@"
}
