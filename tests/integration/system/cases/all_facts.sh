#!/bin/bash
# all_facts.sh ANSIBLE REFIT: gives a throwaway system things to report, and has both gather its facts.
set -euo pipefail

ip link add br-0 address 02:00:00:00:00:01 type bridge
ip link add port address 02:00:00:00:00:02 type veth peer name far address 02:00:00:00:00:03
ip link set port master br-0
ip link set br-0 addrgenmode none up
ip address add 10.0.0.2/24 broadcast + dev br-0
ip address add 10.0.0.3/24 dev br-0
ip address add 10.0.0.4/24 dev br-0 label br-0:2
ip address add 10.1.0.1/16 dev br-0 label br-0:1
ip address add 10.2.0.1 peer 10.2.0.2 dev far
ip address add fd00::2/64 dev br-0 nodad
ip route add default via 10.0.0.1
ip route add default via fd00::1

mkdir -p /etc/iscsi /etc/nvme /dev/disk/by-{id,label} "/srv/a disk" /srv/bound
printf '## generated\nInitiatorName=iqn.2026-01.test:node\n' >/etc/iscsi/initiatorname.iscsi
echo nqn.2014-08.org.nvmexpress:uuid:1 >/etc/nvme/hostnqn
disks=(/sys/block/*)
ln -s "../../${disks[0]##*/}" /dev/disk/by-id/wwn-0x5000
ln -s "../../${disks[0]##*/}" /dev/disk/by-label/data
mount -t tmpfs -o size=1m server:/export "/srv/a disk"
mkdir "/srv/a disk/part"
mount --bind "/srv/a disk/part" /srv/bound
export TZ=CET-1CEST,M3.5.0,M10.5.0/3

# Stands in for Puppet's program, which would bring Ruby with it.
cat >/usr/bin/facter <<'FACTER'
#!/bin/sh
[ "$1" = --json ] && echo '{"rack-name": "r7", "os": {"family": "Debian"}}'
FACTER
chmod +x /usr/bin/facter

play=("${0%.sh}.yml" -c local -i "node," -e "out=$PWD")
LC_ALL=C.UTF-8 "$1" "${play[@]}" -e "by=ansible ansible_pipelining=true" </dev/null 2>&1 | cat
LC_ALL=C.UTF-8 "$2" run "${play[@]}" -e by=refit
