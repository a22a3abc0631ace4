#!/bin/bash
# build.sh OUT DEBIAN: the nodes' system in OUT/root, with the programs that the system modules drive.
set -euo pipefail
root=$1/root
cp -a "$2/root" "$root"

# Python is for dnf, and for ansible-core when it records answers.
packages=(ca-certificates cpio createrepo-c cron dnf ethtool git gnupg kmod openssl pciutils
    python3-apt python3-debian rpm zypper)

# The machine's apt fetches them, so that its sources and credentials stay out of the root.
archives=$root/var/cache/apt/archives
apt-get install -y -qq --download-only --no-install-recommends -o Dir::State::status="$root/var/lib/dpkg/status" \
    -o Dir::Cache::archives="$archives" -o Debug::NoLocking=true "${packages[@]}"
printf '#!/bin/sh\nexit 101\n' | install /dev/stdin "$root/usr/sbin/policy-rc.d"
DEBIAN_FRONTEND=noninteractive unshare --mount --net --pid --kill-child \
    chroot "$root" sh -c 'mount -t proc proc /proc
        dpkg --unpack --force-depends /var/cache/apt/archives/*.deb && dpkg --configure -a'
rm "$root/usr/sbin/policy-rc.d" "$archives"/*.deb

# The package of dnf's plugins conflicts with zypper, over a program that is not needed here.
cd "$archives"
apt-get download -qq dnf-plugins-core
python=./usr/lib/python3/dist-packages
dpkg-deb --fsys-tarfile ./*.deb | tar -x -C "$root" "$python"/{dnfpluginscore,dnf-plugins/{download,needs_restarting}.py}
rm ./*.deb
