# shellcheck shell=bash
# The nodes' cgroups, on version 1 and version 2 machines. $STATE/cgroups lists the lab's own.

CGROUPS=/sys/fs/cgroup

has_cgroup_v2() {
    [[ $(stat -f -c %T "$CGROUPS") == cgroup2fs ]]
}

# Prints each version 1 hierarchy as: folder name, mount type, mount options, this process's cgroup.
list_hierarchies() {
    local controllers path
    while IFS=: read -r _ controllers path; do
        case $controllers in
        "") echo "unified cgroup2 rw $path" ;;
        name=*) echo "${controllers#name=} cgroup none,$controllers $path" ;;
        *) echo "$controllers cgroup $controllers $path" ;;
        esac
    done </proc/self/cgroup
}

# Prints where the lab's cgroups go: under the caller's, so that its limits hold. Version 2 gives
# no controllers to the children of a cgroup that has processes, so there the lab is at the top.
choose_cgroups() {
    local name path
    if has_cgroup_v2; then
        echo "$CGROUPS/refit-lab"
        return
    fi
    while read -r name _ _ path; do
        if [[ -d $CGROUPS/$name$path ]]; then
            echo "$CGROUPS/$name${path%/}/refit-lab"
        fi
    done < <(list_hierarchies)
}

make_cgroup() {
    local parent=${1%/*} name
    mkdir -p "$1"
    if has_cgroup_v2; then
        for name in cpu cpuset io memory pids; do
            if grep -qw "$name" "$parent/cgroup.controllers"; then
                echo "+$name" >"$parent/cgroup.subtree_control"
            fi
        done
    elif [[ -e $1/cpuset.cpus ]]; then
        # A new cpuset is empty, and takes no process until it is filled.
        for name in cpuset.cpus cpuset.mems; do
            cat "$parent/$name" >"$1/$name"
        done
    fi
}

make_lab_cgroups() {
    local cgroup
    choose_cgroups >"$STATE/cgroups"
    while read -r cgroup; do
        make_cgroup "$cgroup"
        # By default a whole cluster would weigh as much as one busy process beside it.
        if [[ -e $cgroup/cpu.shares ]]; then
            echo 4096 >"$cgroup/cpu.shares"
        elif [[ -e $cgroup/cpu.weight ]]; then
            echo 400 >"$cgroup/cpu.weight"
        fi
    done <"$STATE/cgroups"
}

# join_cgroups NODE: moves this process into the node's cgroups.
join_cgroups() {
    local cgroup
    while read -r cgroup; do
        make_cgroup "$cgroup/$1"
        echo 0 >"$cgroup/$1/cgroup.procs"
    done <"$STATE/cgroups"
}

# remove_cgroups [NODE]: removes a node's cgroups, or all of the lab's.
remove_cgroups() {
    local cgroup
    while read -r cgroup; do
        if [[ -d $cgroup/${1:-} ]]; then
            await 30 "the processes in $cgroup to end" find "$cgroup/${1:-}" -depth -type d -delete
        fi
    done <"$STATE/cgroups"
}

# mount_cgroups FOLDER: mounts the hierarchies that the machine has.
mount_cgroups() {
    local name type options
    if has_cgroup_v2; then
        mount -t cgroup2 cgroup2 "$1"
        return
    fi
    mount -t tmpfs -o mode=755 tmpfs "$1"
    while read -r name type options _; do
        if [[ -d $CGROUPS/$name ]]; then
            mount --mkdir -t "$type" -o "$options" "$type" "$1/$name"
        fi
    done < <(list_hierarchies)
}
