#!/bin/sh
# The first process of a machine for containers: podman.sh FOLDER, in new mount, PID and network namespaces.
# It sets podman up with one image, `box`, says "ready", and ends all containers when its input closes.
set -eu
folder=$1

ip link set lo up
for scratch in /run /var/lib /var/tmp /dev/shm "$folder"; do
    mount -t tmpfs tmpfs "$scratch"
done
cd "$folder"
# crun takes cgroups of version 1 or of version 2, but not both.
if mountpoint -q /sys/fs/cgroup/unified; then umount /sys/fs/cgroup/unified; fi

# Without cgroups, nothing is left outside these namespaces.
mount -t tmpfs tmpfs /etc/containers
cat >/etc/containers/containers.conf <<EOF
[containers]
cgroups = "disabled"
netns = "none"
default_ulimits = []
[engine]
runtime = "crun"
cgroup_manager = "cgroupfs"
events_logger = "file"
EOF
cat >/etc/containers/storage.conf <<EOF
[storage]
driver = "vfs"
graphroot = "$folder/storage"
runroot = "/run/containers"
EOF
echo '{"default": [{"type": "insecureAcceptAnything"}]}' >/etc/containers/policy.json

mkdir -p image/bin image/etc/pam.d image/root image/home/app
mkdir -m 1777 image/tmp
busybox=$(command -v busybox)
# Debian's BusyBox has no su, and util-linux's needs PAM.
su=$(command -v su)
permit=$(find /usr/lib -maxdepth 3 -name pam_permit.so | head -n 1)
cp "$busybox" "$su" "$permit" image/bin
ldd "$busybox" "$su" "$permit" | grep -o '[[:space:]]/[^ ]*' | sort -u | xargs -r cp --parents -L -t image
printf '%s required /bin/pam_permit.so\n' auth account session >image/etc/pam.d/su
chroot image /bin/busybox --install -s /bin
printf '%s\n' root:x:0:0::/root:/bin/sh app:x:1000:1000::/home/app:/bin/sh >image/etc/passwd
printf '%s\n' root:x:0: app:x:1000: >image/etc/group
chown 1000:1000 image/home/app
tar -C image -c . | podman import --quiet --change 'CMD ["/bin/sleep", "1d"]' - box >/dev/null

echo ready
# While the shell waits for this, it also reaps the orphans.
cat >/dev/null
exit
