# shellcheck shell=bash
# The control plane of the restore's tests, with kubeconfigs and a kubelet's certificate. No API answers.
# shellcheck source=SCRIPTDIR/../restore/node.sh
source "$(dirname "${BASH_SOURCE[0]}")/../restore/node.sh"
cases=$(dirname "${BASH_SOURCE[0]}")
kubeadm init phase kubeconfig all --config kubeadm.yml >/dev/null
export pki=/etc/kubernetes/pki

# age VALIDITY NAME...: has kubeadm issue these anew, for so long.
age() {
    { cat kubeadm.yml && echo "certificateValidityPeriod: $1"; } >aged.yml
    for name in "${@:2}"; do kubeadm certs renew "$name" --config aged.yml >/dev/null; done
}

expire() { age 1ns "$@"; }

# further_pod NAME PATH: a static pod that mounts the path.
further_pod() {
    cat >"/etc/kubernetes/manifests/$1.yml" <<END
metadata: {name: $1}
spec:
  containers: [{name: main, volumeMounts: [{name: it, mountPath: /it}]}]
  volumes: [{name: it, hostPath: {path: $2}}]
END
}

# As Kubespray has it. kubeadm's own files for etcd stay behind.
move_to_external_etcd() {
    rm /etc/kubernetes/manifests/etcd.yaml
    cp $pki/etcd/ca.crt /etc/ssl/certs/etcd-ca.pem
    cp $pki/apiserver-etcd-client.crt /etc/ssl/certs/node-cp1.pem
    sed -i 's|etcd-cafile=.*|etcd-cafile=/etc/ssl/certs/etcd-ca.pem|
            s|etcd-certfile=.*|etcd-certfile=/etc/ssl/certs/node-cp1.pem|' /etc/kubernetes/manifests/kube-apiserver.yaml
}

digests() { find /etc/kubernetes -type f -exec sha256sum {} + | sort; }

renew_certificates() { "$REFIT" run renew_certificates -i hosts "$@" 2>&1; }

# The steps that need no API.
steps() {
    start_runtime
    "$REFIT" run "$cases/steps.yml" -i hosts "$@" 2>&1
}

ends_after() { openssl x509 -noout -checkend $(($1 * 86400)) -in "$2" >/dev/null; }
