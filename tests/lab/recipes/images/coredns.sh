#!/bin/sh
# CoreDNS 1.8 in place of a current one: it does not know the cache's `disable` option.
set -e
sed '/^[[:space:]]*disable /d' /etc/coredns/Corefile >/dev/shm/Corefile
exec /opt/coredns -conf /dev/shm/Corefile
