#!/bin/bash
# boot.sh NODE: the node's first process. Mounts the kernel's file systems and becomes systemd.
# shellcheck source=SCRIPTDIR/../lib/all.sh
source "$(dirname "$0")/../lib/all.sh"
node=$1

# A cgroup namespace is rooted where its first process is, so the move comes before it.
if [[ ${2:-} != --in-cgroups ]]; then
    join_cgroups "$node"
    exec unshare --cgroup "$0" "$node" --in-cgroups
fi

mount_dev() {
    mount -t tmpfs -o mode=755 tmpfs dev
    cp -a /dev/{null,zero,full,random,urandom,tty} dev
    # The kubelet insists on a kernel log, and must not have the machine's.
    cp -a /dev/null dev/kmsg
    mount --mkdir -t devpts -o newinstance,ptmxmode=666,mode=620,gid=5 devpts dev/pts
    ln -s pts/ptmx dev/ptmx
}

# Only the network's sysctls are the node's own. The others are read-only, and plain files stand
# in for those that the kubelet would set for the whole machine.
mount_proc() {
    local setting file
    mount -t proc proc proc
    mount --bind proc/sys/net proc/sys/net
    mount --rbind proc/sys proc/sys
    mount -o remount,bind,ro proc/sys
    mkdir run/sysctl
    for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
        kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000 \
        "kernel/random/boot_id=$(</proc/sys/kernel/random/uuid)"; do
        file=run/sysctl/$(basename "${setting%=*}")
        echo "${setting#*=}" >"$file"
        mount --bind "$file" "proc/sys/${setting%=*}"
    done
}

cd "$(root_of "$node")" || exit
mount -t tmpfs -o mode=755 tmpfs run
mount_dev
mount_proc
mount -t sysfs -o ro sysfs sys
mount_cgroups sys/fs/cgroup
hostname --file etc/hostname

pivot_root . mnt
hash -r
umount --lazy /mnt
mount --make-rshared /
exec env -i container=refit-lab /usr/bin/setpriv \
    --bounding-set -sys_boot,-sys_module,-sys_rawio,-sys_time,-syslog /lib/systemd/systemd --unit=multi-user.target
