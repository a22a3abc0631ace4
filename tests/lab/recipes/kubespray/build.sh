#!/bin/bash
# build.sh OUT DEBIAN FORKY: what Kubespray installs besides Kubernetes, as a web root.
# OUT/debian is an apt repository, and the other files are laid out as their projects release them.
set -euo pipefail
out=$1 root=$2/root forky=$3

packages=(apparmor apt-transport-https bash-completion e2fsprogs ebtables gnupg ipset iputils-ping kmod
    mergerfs openssl python3 python3-apt rsync socat software-properties-common unzip xfsprogs)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mkdir "$out/debian"
apt-get install -y -qq --download-only --no-install-recommends -o Dir::State::status="$root/var/lib/dpkg/status" \
    -o Dir::Cache::archives="$out/debian" -o Debug::NoLocking=true "${packages[@]}"
(
    cd "$out/debian"
    # The server would read an epoch's %3a as a colon.
    for package in *%3a*; do mv "$package" "${package//%3a/-}"; done
    dpkg-scanpackages . >Packages
)

tar -czf "$out/containerd.tar.gz" -C "$forky/containerd/usr" bin
tar -czf "$out/etcd.tar.gz" -C "$forky" --transform 's/^etcd/etcd-v3.5.30-linux-amd64/' etcd
tar -czf "$out/cni.tar.gz" -C "$root/usr/lib/cni" .
cp "$root/usr/sbin/runc" "$out/runc"
# Neither Debian nor conda-forge has these two clients. With no images to pull, Kubespray needs no answer from them.
for client in crictl nerdctl; do
    printf '#!/bin/sh\n' | install /dev/stdin "$scratch/$client"
    tar -czf "$out/$client.tar.gz" -C "$scratch" "$client"
done
