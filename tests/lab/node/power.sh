#!/bin/bash
# power.sh NODE: makes the node's disk, then boots it, and boots it again whenever it shuts down.
# shellcheck source=SCRIPTDIR/../lib/all.sh
source "$(dirname "$0")/../lib/all.sh"
load_settings
node=$1

# A new network namespace each boot, so that a reboot loses its rules and links as a real one does.
plug_in() {
    local peer
    ip netns add "$node"
    ip link add "$node" master lab up type veth \
        peer name eth0 address "02:77:00:00:00:$(number_of "$node")" netns "$node"
    {
        echo "link set lo up"
        echo "link set eth0 up"
        echo "address add $(address_of "$node")/24 dev eth0"
        # kubeadm finds the node's address by this route. It ends at the hub.
        echo "route add default via $HUB_ADDRESS"
        for peer in "${NODES[@]}"; do
            [[ $peer == "$node" ]] || echo "route add $(pod_subnet_of "$peer") via $(address_of "$peer")"
        done
    } | ip -netns "$node" -batch -
}

unplug() {
    ip link delete "$node"
    ip netns delete "$node"
}

make_disk "$node"
while :; do
    plug_in
    status=0
    nsenter --net="/run/netns/$node" unshare --mount --uts --ipc --pid --fork \
        "$LAB/node/boot.sh" "$node" || status=$?
    echo "$(date +%T) $node shut down with status $status"
    unplug
    remove_cgroups "$node"
    sleep 1
done
