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

# Without cgroups, nothing is left outside these namespaces.
cat >containers.conf <<EOF
[containers]
cgroups = "disabled"
netns = "none"
default_ulimits = []
[engine]
runtime = "crun"
cgroup_manager = "cgroupfs"
events_logger = "file"
EOF
cat >storage.conf <<EOF
[storage]
driver = "vfs"
graphroot = "$folder/storage"
runroot = "/run/containers"
EOF
mount -t tmpfs tmpfs /etc/containers
cp containers.conf storage.conf /etc/containers
echo '{"default": [{"type": "insecureAcceptAnything"}]}' >/etc/containers/policy.json

mkdir -p image/bin image/etc image/root image/home/app
mkdir -m 1777 image/tmp
busybox=$(command -v busybox)
cp "$busybox" image/bin
ldd "$busybox" | grep -o '/[^ ]*' | xargs -r cp --parents -L -t image
chroot image /bin/busybox --install -s /bin
printf '%s\n' root:x:0:0::/root:/bin/sh app:x:1000:1000::/home/app:/bin/sh >image/etc/passwd
printf '%s\n' root:x:0: app:x:1000: >image/etc/group
chown 1000:1000 image/home/app
tar -C image -c . | podman import --quiet --change 'CMD ["/bin/sleep", "1d"]' - box >/dev/null

echo ready
# While the shell waits for this, it also reaps the orphans.
cat >/dev/null
exit
