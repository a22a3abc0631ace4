# shellcheck shell=bash
# Ages the lab's certificates by signing them anew, from the jump host. No clock is moved.
set -euo pipefail
shopt -s inherit_errexit
K=/etc/kubernetes
CURRENT=/var/lib/kubelet/pki/kubelet-client-current.pem
LEAVES=(ca:apiserver ca:apiserver-kubelet-client front-proxy-ca:front-proxy-client
    etcd/ca:{apiserver-etcd-client,etcd/server,etcd/peer,etcd/healthcheck-client})

on() { ssh "$1" sudo bash -ec "$(printf %q "$2")"; }
get() { on "$1" "cat $2" </dev/null; }
put() { on "$1" "cat >/run/aged && test -s /run/aged && cat /run/aged >$2 && rm /run/aged"; }

# sign AUTHORITY DAYS: the certificate on standard input, with another end.
sign() {
    local old key
    old=$(cat) key=$(get cp1 "$K/pki/$1.key")
    # A request must match the key that signs it, so the certificate's own is put back at the end.
    openssl x509 -key <(echo "$key") <<<"$old" |
        openssl x509 -x509toreq -copy_extensions copy -key <(echo "$key") |
        openssl x509 -req -copy_extensions copy -force_pubkey <(openssl x509 -noout -pubkey <<<"$old") \
            -CA <(get cp1 "$K/pki/$1.crt") -CAkey <(echo "$key") -days "$2"
}

embedded() { get "$1" "$2" | sed -n 's/.*client-certificate-data: //p' | base64 -d; }

# age_control_plane HOST DAYS
age_control_plane() {
    local leaf file new
    for leaf in "${LEAVES[@]}"; do
        file=$K/pki/${leaf#*:}.crt
        get "$1" "$file" | sign "${leaf%:*}" "$2" | put "$1" "$file"
    done
    for file in $(on "$1" "ls $K/{*admin,controller-manager,scheduler}.conf"); do
        new=$(embedded "$1" "$file" | sign ca "$2" | base64 -w0)
        get "$1" "$file" | sed "s|\(client-certificate-data:\).*|\1 $new|" | put "$1" "$file"
    done
}

# embed_in_kubelet_conf HOST DAYS: as kubeadm before 1.17 left it.
embed_in_kubelet_conf() {
    local certificate key
    certificate=$(get "$1" $CURRENT | sign ca "$2" | base64 -w0)
    key=$(get "$1" $CURRENT | openssl ec 2>/dev/null | base64 -w0)
    get "$1" $K/kubelet.conf |
        sed "s|client-certificate:.*|client-certificate-data: $certificate|; s|client-key:.*|client-key-data: $key|" |
        put "$1" $K/kubelet.conf
}

# A kubelet does not start with this.
expire_kubelet() {
    { get "$1" $CURRENT | sign ca -1 && get "$1" $CURRENT | openssl ec 2>/dev/null; } | put "$1" $CURRENT
    on "$1" "systemctl restart kubelet"
}

# Open connections outlive their certificates, until the programs restart.
take_manifests_away() {
    on "$1" "mv $K/manifests/{etcd,kube-*}.yaml /root
             while ps -C etcd,kube-apiserver,kube-controller,kube-scheduler >/dev/null; do sleep 1; done"
}
put_manifests_back() { on "$1" "mv /root/*.yaml $K/manifests"; }

# add_further_pod HOST: like kube-vip, it mounts admin.conf.
add_further_pod() {
    put "$1" $K/manifests/vip.yaml <<END
apiVersion: v1
kind: Pod
metadata: {name: vip, namespace: kube-system}
spec:
  hostNetwork: true
  containers:
    - name: holder
      image: $(get "$1" /etc/containerd/config.toml | grep -om1 "[^\"' ]*/pause:[^\"']*")
      volumeMounts: [{name: kubeconfig, mountPath: /.kube/config}]
  volumes: [{name: kubeconfig, hostPath: {path: $K/admin.conf}}]
END
    kubectl wait -n kube-system "pod/vip-$1" --for create --timeout 1m
    kubectl wait -n kube-system "pod/vip-$1" --for condition=Ready --timeout 1m
}

assert_further_pod_is_newer_than_admin_conf() {
    local started
    started=$(kubectl get -n kube-system "pod/vip-$1" -o 'jsonpath={.status.containerStatuses[0].state.running.startedAt}')
    test -n "$started"
    test "$(date -d "$started" +%s)" -ge "$(on "$1" "stat -c %Y $K/admin.conf")"
}

# Each certificate of a control plane, for openssl to look at.
describe() {
    local host=$1 leaf file
    shift
    for leaf in "${LEAVES[@]}"; do
        get "$host" "$K/pki/${leaf#*:}.crt" | openssl x509 -noout "$@"
    done
    for file in $(on "$host" "ls $K/{*admin,controller-manager,scheduler}.conf"); do
        embedded "$host" "$file" | openssl x509 -noout "$@"
    done
}

# What a renewal must keep.
identities() {
    describe "$1" -text | grep -E 'Issuer:|Subject:|DNS:|TLS Web|Public-Key:' | tr ',' '\n' | tr -d ' ' | sort
}

A_LONG_TIME=$((300 * 86400))

assert_control_plane_renewed() {
    local port
    describe "$1" -checkend $A_LONG_TIME
    for port in 6443 2379 2380; do
        { openssl s_client -connect "10.77.0.1${1#cp}:$port" </dev/null 2>/dev/null || true; } |
            openssl x509 -noout -checkend $A_LONG_TIME
    done
}

assert_kubelet_renewed() {
    get "$1" $K/kubelet.conf | grep -c "client-certificate: $CURRENT"
    get "$1" $CURRENT | openssl x509 -noout -checkend $A_LONG_TIME
    on "$1" "test ! -e /var/lib/refit/certificate-rescue"
}

# assert_key_is_not_in FOLDER HOST: neither as PEM, nor as a kubeconfig has it.
assert_key_is_not_in() {
    local key
    key=$(get "$2" $CURRENT | sed -n '/BEGIN.*PRIVATE/,$p')
    ! grep -rlF -e "$(sed -n 2p <<<"$key")" -e "$(base64 -w0 <<<"$key" | cut -c 61-100)" "$1"
}
