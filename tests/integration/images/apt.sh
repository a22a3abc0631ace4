#!/bin/sh
# apt.sh FOLDER URL, on a test node: builds the unpacked packages under FOLDER into flat repositories,
# which URL serves, and installs Kubernetes 1.32.3 on an otherwise empty package database.
set -eu
folder=$1
url=$2

mkdir /run/usr /run/usr-work
mount -t overlay overlay -o lowerdir=/usr,upperdir=/run/usr,workdir=/run/usr-work /usr
for private in /usr/local /var/cache /var/lib/apt /var/lib/dpkg /etc/apt; do
    mount -t tmpfs -o mode=755 tmpfs "$private"
done
mkdir -p /etc/apt/apt.conf.d /etc/apt/preferences.d /etc/apt/sources.list.d /var/lib/dpkg/updates /var/lib/dpkg/info
touch /var/lib/dpkg/status
echo 'Acquire::http::Proxy "DIRECT"; Acquire::http::Pipeline-Depth "0";' >/etc/apt/apt.conf.d/direct

find "$folder" -name DEBIAN -printf '%h\n' | while read -r package; do
    dpkg-deb -Znone --build "$package" "$package.deb"
    {
        cat "$package/DEBIAN/control"
        echo "Filename: ${package##*/}.deb"
        echo "Size: $(wc -c <"$package.deb")"
        echo "SHA256: $(sha256sum <"$package.deb" | cut -d' ' -f1)"
        echo
    } >>"${package%/*}/Packages"
done

echo "deb [trusted=yes] $url/debian/ /" >/etc/apt/sources.list.d/debian.list
echo "deb [trusted=yes] $url/core:/stable:/v1.32/deb/ /" >/etc/apt/sources.list.d/kubernetes.list
apt-get -q update
apt-get -qy install kubeadm kubelet kubectl
apt-mark hold kubeadm kubelet kubectl
