# shellcheck shell=bash
# Turns booted nodes into a cluster, as an operator would: with apt and kubeadm, over SSH.

kubectl() {
    nsenter --target "$(hub_pid)" --net "$STATE/bin/kubectl" \
        --kubeconfig "$STATE/kubeconfig" --cache-dir "$STATE/kubectl-cache" --server "https://$(address_of cp1):6443" "$@"
}

install_kubernetes() {
    local node=$1 packages=(kubeadm kubelet kubectl)
    await 120 "$node to boot (see $STATE/logs/$node.log)" on_node "$node" systemctl is-active containerd
    logged "$node-install" on_node "$node" "export DEBIAN_FRONTEND=noninteractive &&
        apt-get update --error-on=any && apt-get install -y ${packages[*]/%/=$VERSION-1.1} lab-kernel=1 &&
        apt-mark hold ${packages[*]}"
}

create_cluster() {
    local certificate_key node dns
    certificate_key=$("${BINARIES[$VERSION]}/kubeadm" certs certificate-key)
    render "$LAB/cluster/kubeadm.yml" VERSION="$VERSION" IMAGE_REPOSITORY="$IMAGE_REPOSITORY" \
        CERTIFICATE_KEY="$certificate_key" >"$STATE/kubeadm.yml"
    logged cp1-init on_node cp1 <"$STATE/kubeadm.yml" \
        "cat >kubeadm.yml && kubeadm init --config kubeadm.yml --upload-certs --skip-phases addon/coredns"
    on_node cp1 cat /etc/kubernetes/admin.conf </dev/null | install -m 600 /dev/stdin "$STATE/kubeconfig"
    say "cp1 is a control plane"

    add_dns &
    dns=$!
    JOIN_COMMAND=$(grep -m1 -A1 'kubeadm join' "$STATE/logs/cp1-init.log" | tr -d '\\\n')
    in_parallel join_node "${WORKERS[@]}"
    # etcd takes one new member at a time.
    for node in "${CONTROL_PLANES[@]:1}"; do
        join_node "$node" --control-plane --certificate-key "$certificate_key"
    done
    wait "$dns"
    if ((${#WORKERS[@]} == 0)); then
        logged cluster kubectl taint nodes --all node-role.kubernetes.io/control-plane-
    fi
    logged cluster kubectl wait nodes --all --for condition=Ready --timeout 3m
}

# A CoreDNS that starts before kube-proxy's rules exist loses 30 s on its first connection.
add_dns() {
    await 120 "kube-proxy's rules" on_node cp1 "iptables-save | grep 'default/kubernetes:https ->'"
    logged cluster on_node cp1 kubeadm init phase addon coredns --config kubeadm.yml
    # Skipping the phase recorded DNS as disabled, which would keep upgrades away from it.
    logged cluster on_node cp1 kubeadm init phase upload-config kubeadm --config kubeadm.yml
}

# join_node NODE FLAG...
join_node() {
    logged "$1-join" on_node "$1" "$JOIN_COMMAND" "${@:2}"
    say "$1 has joined"
}

deploy_workload() {
    render "$LAB/cluster/workload.yml" REGISTRY="$LOCAL_REGISTRY" ADDRESS="$SERVICE_ADDRESS" |
        logged cluster kubectl apply --filename -
    logged cluster kubectl rollout status deployment/web --timeout 3m
    logged cluster kubectl --namespace kube-system rollout status deployment/coredns daemonset/kube-proxy --timeout 3m
    logged cluster kubectl --namespace kube-system wait pods --all --for condition=Ready --timeout 3m
    await 60 "the Service to answer" on_node cp1 curl --silent --show-error --max-time 2 "$SERVICE_ADDRESS"
}
