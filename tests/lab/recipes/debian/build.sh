#!/bin/bash
# build.sh OUT: the nodes' Debian system in OUT/root, and programs for the images in OUT/tools.
set -euo pipefail
out=$1
root=$out/root

node_packages=(conntrack containerd containernetworking-plugins curl dbus iproute2 iptables
    openssh-server procps runc sudo systemd systemd-sysv)
# Real nodes have none of these, and the playbooks must not come to rely on them.
tool_packages=(busybox-static etcd-client etcd-server)

# shellcheck disable=SC2016 # apt expands the field.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
if [[ -z $mirror ]]; then
    echo "apt knows no Debian mirror: add one to its sources, and run apt-get update" >&2
    exit 1
fi

# The namespaces take debootstrap's mounts and processes with them, however it ends.
include=$(IFS=,; echo "${node_packages[*]},${tool_packages[*]}")
unshare --mount --pid --kill-child --mount-proc \
    debootstrap --variant=minbase --include="$include" bookworm "$root" "$mirror"

mkdir "$out/tools"
cp "$root"/usr/bin/{busybox,etcd,etcdctl} "$out/tools"
# Status 101 tells the packages' scripts to leave services alone.
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
chroot "$root" dpkg --purge "${tool_packages[@]}"
rm "$root/usr/sbin/policy-rc.d"
chroot "$root" useradd --create-home --shell /bin/bash --password '*' ops

# Nodes cannot reach Debian, and each gets an identity of its own.
rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/*_* "$root"/etc/ssh/ssh_host_*
rm -f "$root"/etc/{apt/sources.list,hostname,machine-id,resolv.conf} "$root/var/lib/dbus/machine-id"
