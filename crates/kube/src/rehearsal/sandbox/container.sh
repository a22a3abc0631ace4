#!/bin/sh
# What a program's script builds its root with. It runs in the program's folder, in namespaces of its
# own, so every mount ends with the program.
#
# The node's folders are shown through overlays, with the changes in memory. Unlike a read-only bind
# mount, an overlay also keeps a program from connecting to the sockets in the folder.
set -eu
# The newer mount API takes no option longer than 256 bytes, which a list of layers is.
export LIBMOUNT_FORCE_MOUNT2=always
setpriv=$(command -v setpriv)
chroot=$(command -v chroot)
# /proc is still the node's, so this is the id by which the node knows the program.
read -r pid _ </proc/self/stat
echo "$pid" >pid
mkdir memory
mount -n -t tmpfs -o mode=700,size=512m tmpfs memory
root=$PWD/memory/root
mkdir "$root"
count=0

# locate PATH: sets $target to where PATH is under the root. A link must not lead out to the node.
locate() {
    rest=$1 target='' links=0
    while [ -n "$rest" ]; do
        part=${rest%%/*}
        case $rest in */*) rest=${rest#*/} ;; *) rest='' ;; esac
        if [ "$part" = .. ]; then
            target=${target%/*}
        elif [ -z "$part" ] || [ "$part" = . ]; then
            continue
        elif [ -L "$root$target/$part" ]; then
            link=$(readlink "$root$target/$part")
            case $link in /*) target='' ;; esac
            rest=$link/$rest links=$((links + 1))
            [ "$links" -lt 40 ] || { echo "$1: too many links" >&2 && exit 1; }
        else
            target=$target/$part
        fi
    done
    target=$root$target
}

folder() {
    locate "$1"
    mkdir -p "$target"
}

# overlay LOWER AT MODEL: LOWER is a list of layers. The top folder gets the owner and mode of MODEL.
overlay() {
    count=$((count + 1))
    mkdir "memory/upper$count" "memory/work$count"
    chown --reference="$3" "memory/upper$count"
    chmod --reference="$3" "memory/upper$count"
    folder "$2"
    mount -n -t overlay -o "lowerdir=$1,upperdir=memory/upper$count,workdir=memory/work$count" overlay "$target"
}

# An overlay's options cannot hold every path, so the folder is given a plain name first.
overlay_folder() {
    mkdir "memory/lower$count"
    mount -n --bind "$1" "memory/lower$count"
    overlay "memory/lower$count" "$2" "$1"
}

# layers LOWER: an image as the root.
layers() {
    overlay "$1" / /
}

# show FROM AT: a file or folder of the node, with the disks that are mounted below it.
show() {
    if [ -f "$1" ]; then
        put "$1" "$2"
    elif [ -d "$1" ]; then
        from=$(realpath "$1")
        overlay_folder "$from" "$2"
        findmnt -rn -o TARGET -t btrfs,ext2,ext3,ext4,f2fs,overlay,ramfs,tmpfs,xfs,zfs >memory/mounts
        sort -u -o memory/mounts memory/mounts
        while read -r below; do
            case $below in
            / | /dev | /dev/* | /proc/* | /run | /run/* | /sys/* | /tmp | */refit-rehearsal-*) ;;
            */kubelet/p* | */containerd/* | */containers/* | */docker/*) ;;
            "${from%/}"/*) [ ! -d "$below" ] || overlay_folder "$below" "$2/${below#"$from"}" ;;
            esac
        done <memory/mounts
    elif [ ! -e "$1" ]; then
        empty "$2"
    fi
}

# put FROM AT: a copy of a file.
put() {
    folder "${2%/*}"
    locate "$2"
    rm -f "$target"
    cp --preserve=mode,ownership "$1" "$target"
}

hide() {
    locate "$1"
    rm -f "$target"
}

# share FROM AT: a folder of the scratch, in which what is written lasts.
share() {
    folder "$2"
    mount -n --bind "$1" "$target"
}

empty() {
    count=$((count + 1))
    mkdir -m 777 "memory/empty$count"
    share "memory/empty$count" "$1"
}

# seal AT: makes what is there read-only.
seal() {
    locate "$1"
    [ -e "$target" ] || return 0
    mountpoint -q "$target" || mount -n --rbind "$target" "$target"
    mount -n -o remount,bind,ro "$target"
}

kernel() {
    folder /proc
    mount -n -t proc proc "$target"
    seal /proc
    folder /sys
    mount -n -t sysfs -o ro sysfs "$target"
    empty /dev
    cp -a /dev/null /dev/zero /dev/random /dev/urandom "$target"
    cp -a /dev/null "$target/kmsg"
    ln -s /proc/self/fd/1 "$target/stdout"
    ln -s /proc/self/fd/2 "$target/stderr"
}

cgroups() {
    findmnt -Rrn -o TARGET /sys/fs/cgroup >memory/mounts
    while read -r below; do
        share "$below" "$below"
        seal "$below"
    done <memory/mounts
}

# enter UID:GID GROUPS COMMAND...: the variables come from a file, which keeps them off command lines.
enter() {
    user=$1 groups=$2
    shift 2
    : >entered
    unset LIBMOUNT_FORCE_MOUNT2
    # shellcheck source=/dev/null
    . ./variables
    exec "$setpriv" --no-new-privs --bounding-set=-sys_admin,-net_admin,-mknod,-setpcap,-dac_read_search \
        "$chroot" --userspec="$user" --groups="$groups" "$root" "$@"
}
