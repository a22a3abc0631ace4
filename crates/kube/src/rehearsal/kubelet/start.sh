#!/bin/sh
# start.sh SOCKETS COMMAND...: runs a kubelet in a sandbox, beside an empty containerd that answers at
# each of the SOCKETS. Without a runtime, a kubelet stops before it has read most of its settings.
sockets=$1
shift
folder=/run/refit-runtime
mkdir -p $folder
cat >$folder/config.toml <<END
version = 2
root = "$folder/root"
state = "$folder/state"
[grpc]
address = "$folder/socket"
[plugins."io.containerd.grpc.v1.cri".containerd]
snapshotter = "native"
END
if command -v containerd >/dev/null; then
    : >$folder/log
    containerd --config $folder/config.toml >$folder/log 2>&1 &
    for _ in $(seq 100); do
        [ -S $folder/socket ] && grep -q 'Start streaming server' $folder/log && break
        sleep 0.1
    done
fi
for socket in $sockets; do
    mkdir -p "${socket%/*}" && ln -sf $folder/socket "$socket"
done 2>/dev/null
exec "$@"
