#!/bin/sh
# The first process of a test node: node.sh FOLDER PASSWORD_HASH, in new mount and PID namespaces.
# It gives the node an /etc of its own, says "ready", and ends the node when its input closes.
set -eu
folder=$1
hash=$2

mount -t tmpfs tmpfs "$folder/private"
mkdir "$folder/private/etc" "$folder/private/work"
if ! mount -t overlay overlay -o "lowerdir=/etc,upperdir=$folder/private/etc,workdir=$folder/private/work" /etc; then
    cp -a /etc/. "$folder/private/etc"
    mount --bind "$folder/private/etc" /etc
fi
for scratch in /run /var/tmp /var/log /dev/shm; do
    mount -t tmpfs tmpfs "$scratch"
done
mkdir -m 755 /run/sshd

add_account() {
    sed -i "/^$1:/d" /etc/passwd /etc/group /etc/shadow
    echo "$1:x:$2:$2::$folder/home/$1:/bin/sh" >>/etc/passwd
    echo "$1:x:$2:" >>/etc/group
    echo "$1:$hash:20000:0:99999:7:::" >>/etc/shadow
    install -d -o "$2" -g "$2" "$folder/home/$1"
}
add_account root 0
add_account ops 61001
add_account careful 61002
add_account app 61003

rm -f /etc/sudoers
cat >/etc/sudoers <<EOF
Defaults env_reset, !fqdn, !lecture, timestamp_timeout=0
Defaults secure_path="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
root ALL=(ALL:ALL) ALL
ops ALL=(ALL:ALL) NOPASSWD: ALL
careful ALL=(ALL:ALL) ALL
EOF
chmod 440 /etc/sudoers
# sudo looks up the machine's name, and that must not leave loopback.
hosts=$(cat /etc/hosts)
umount /etc/hosts 2>/dev/null || true
rm -f /etc/hosts
printf '%s\n127.0.0.1 %s\n' "$hosts" "$(uname -n)" >/etc/hosts

: >/etc/environment
for service in sshd sudo su; do
    cat >"/etc/pam.d/$service" <<EOF
auth required pam_unix.so nodelay
account required pam_unix.so
session required pam_env.so
EOF
done
sed -i '1i auth sufficient pam_rootok.so' /etc/pam.d/su

echo ready
# While the shell waits for this, it also reaps the node's orphans.
cat >/dev/null
exit
