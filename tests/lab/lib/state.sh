# shellcheck shell=bash
# The folder of the running lab: its settings, keys and logs.

# Lets one `up` or `down` work at a time. The lock is descriptor 8.
lock_state() {
    mkdir -p "$STATE"
    exec 8<"$STATE"
    flock 8
}

make_state() {
    local node
    mkdir -p "$STATE"/{backups,bin,keys,logs,memory}
    declare -p VERSION CONTAINERD INSTALL CONTROL_PLANES WORKERS NODES ETCD HOSTS \
        DEBIAN FORKY DOWNLOADS RPMS RUNTIMES NODE_ROOT BINARIES IMAGES |
        sed 's/^declare/declare -g/' >"$STATE/settings"
    print_hosts_file >"$STATE/hosts"
    print_inventory >"$STATE/hosts.ini"
    ln -s "${BINARIES[$VERSION]}/kubectl" "$STATE/bin"

    ssh-keygen -q -t ed25519 -N '' -f "$STATE/keys/ops"
    for node in "${HOSTS[@]}"; do
        ssh-keygen -q -t ed25519 -N '' -f "$STATE/keys/$node"
        echo "$(address_of "$node") $(<"$STATE/keys/$node.pub")" >>"$STATE/known_hosts"
        printf 'Host %s\n  HostName %s\n' "$node" "$(address_of "$node")" >>"$STATE/ssh_config"
    done
    render "$LAB/hub/ssh_config" STATE="$STATE" >>"$STATE/ssh_config"
    if has_external_etcd; then
        make_etcd_certificates
    fi
}

load_settings() {
    # shellcheck source=/dev/null
    source "$STATE/settings"
}

# Ends the lab, or what a crashed one left behind.
remove_lab() {
    stop_hub
    if [[ -e $STATE/cgroups ]]; then
        remove_cgroups ""
    fi
    find "$STATE" -xdev -mindepth 1 -delete
}
