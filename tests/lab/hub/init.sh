#!/bin/bash
# The first process of the lab's namespaces: makes the network, starts the services, boots the nodes.
# shellcheck source=SCRIPTDIR/../lib/all.sh
source "$(dirname "$0")/../lib/all.sh"
load_settings

make_network() {
    sysctl -qw net.ipv4.ip_forward=0
    # Otherwise packets between nodes would also pass the hub's connection tracking.
    sysctl -qew net.bridge.bridge-nf-call-iptables=0
    ip link set lo up
    # A fixed address, since a bridge's own changes as nodes come and go.
    ip link add lab address 02:77:00:00:00:01 up type bridge
    ip address add "$HUB_ADDRESS/24" dev lab
    ip address add "$UPSTREAM_ADDRESS/24" dev lab
    ip route add "$SERVICE_ADDRESS" via "$(address_of cp1)"
    ip route add "$DNS_ADDRESS" via "$(address_of cp1)"
}

# serve NAME COMMAND...
serve() {
    local command=("${@:2}")
    # Kept, so that a service that was stopped can start again.
    echo "${command[*]@Q} >>$STATE/logs/$1.log 2>&1 & echo \$! >$STATE/memory/$1.pid" >"$STATE/memory/$1.start"
    # shellcheck source=/dev/null
    source "$STATE/memory/$1.start"
}

# serve_registry NAME ADDRESS STORAGE...: a writable registry that starts with those images.
serve_registry() {
    local folder=$STATE/memory/$1
    mount_overlay "$folder" "${@:3}"
    render "$LAB/hub/registry.yml" ADDRESS="$2" STORAGE="$folder/merged" >"$folder/config.yml"
    serve "$1" docker-registry serve "$folder/config.yml"
}

serve_load_balancer() {
    local node config=$STATE/memory/haproxy.cfg
    render "$LAB/hub/haproxy.cfg" ADDRESS="$HUB_ADDRESS" >"$config"
    for node in "${CONTROL_PLANES[@]}"; do
        echo "    server $node $(address_of "$node"):6443"
    done >>"$config"
    serve load-balancer haproxy -db -f "$config"
}

# /proc is still the machine's, so it gives the id by which this process is known outside.
read -r -a stat </proc/self/stat
echo "${stat[0]} ${stat[21]}" >"$STATE/hub.pid"
cd /
mount -t proc proc /proc
mount -t tmpfs tmpfs /run
mount -t tmpfs -o size=80%,mode=755 tmpfs "$STATE/memory"
hostname jump

make_network
serve_registry upstream-registry "$UPSTREAM_ADDRESS" "${IMAGES[@]/%//upstream}"
serve_registry local-registry "$HUB_ADDRESS" "${IMAGES[$VERSION]}/local"
mount_overlay "$STATE/memory/downloads" "$DOWNLOADS" ${RPMS:+"$RPMS"} ${RUNTIMES:+"$RUNTIMES"}
serve downloads "$DEBIAN/tools/busybox" httpd -f -vv -p "$UPSTREAM_ADDRESS:80" -h "$STATE/memory/downloads/merged"
if is_highly_available; then
    serve_load_balancer
fi
for node in "${HOSTS[@]}"; do
    serve "$node" "$LAB/node/power.sh" "$node"
done
touch "$STATE/hub.ready"

# As the namespace's init, the shell also reaps orphans while it waits.
sleep infinity &
wait
