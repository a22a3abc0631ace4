# shellcheck shell=bash
# Makes a throwaway system the control plane cp1, with kubeadm's files and no pods, and gives it the
# backup `b`. etcd is stood in for: the lab restores the real one.
set -euo pipefail
cases=$(dirname "${BASH_SOURCE[0]}")

ip link add lan type veth peer name router
ip address add 192.0.2.1/24 dev lan
ip link set lan up
ip link set router up
ip route add default dev lan
ln -s "$KUBEADM" /usr/bin/kubeadm
printf '#!/bin/sh\necho Kubernetes v1.32.3\n' | install /dev/stdin /usr/bin/kubelet
printf '[Service]\nExecStart=/bin/sleep infinity\n' >/etc/systemd/system/kubelet.service
printf '[kube_control_plane]\ncp1\n[all:vars]\nansible_connection=local\nansible_become=false\n' >hosts
cat >kubeadm.yml <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
nodeRegistration: {name: cp1}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: v1.32.3
encryptionAlgorithm: ECDSA-P256
END
for phase in "certs all" "etcd local" "control-plane all"; do
    # shellcheck disable=SC2086 # A phase is two words.
    kubeadm init phase $phase --config kubeadm.yml >/dev/null
done

install /dev/stdin /usr/bin/etcdutl <<'END'
#!/bin/sh
[ "$3" = --help ] && exec echo --initial-cluster-token --bump-revision
data=${4#--data-dir=}
mkdir -p "$data/member" && echo "restored with $*" >"$data/member/db"
END

digest() { sha256sum <"$1" | head -c 64; }

# back_up MEMBER...: as an upgrade does, when etcd has these members.
back_up() (
    mkdir -p /var/backups/refit/b && cd /var/backups/refit/b || exit
    tar -czf files.tar.gz -C / etc/kubernetes
    printf '{"id":1,"peerURLs":["https://192.0.2.1:2380"],"name":"%s"}' "$@" >body
    cat body <(openssl dgst -sha256 -binary body) >etcd.db
    cat >backup.json <<END
{"node": "cp1", "taken": "$(date -u +%FT%TZ)", "control_plane": "1.32.3", "kubelet": "1.32.3", "kubeadm": "1.32.3",
 "files": {"etcd.db": "$(digest etcd.db)", "files.tar.gz": "$(digest files.tar.gz)"}}
END
)

# What has happened since the backup.
move_on() {
    mkdir -p /var/lib/etcd/member
    echo current >/var/lib/etcd/member/db
    sed -i s/v1.32.3/v1.33.4/ /etc/kubernetes/manifests/*
}

restore() {
    "$REFIT" run restore_control_plane -i hosts -e restore_backup=b "$@" 2>&1
}

start_runtime() {
    systemctl --quiet unmask containerd
    systemctl start containerd
}

# steps STEP,STEP...: plans, prepares, and takes these steps.
steps() {
    start_runtime
    "$REFIT" run "$cases/steps.yml" -i hosts -e "steps=$1" 2>&1
}
