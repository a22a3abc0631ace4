#!/bin/sh
# api_server.sh PROGRAMS PORT: starts etcd and an API server on loopback, in a test node, and makes
# kubectl work there. It fails if the port is taken. WATCH_CACHE=true gives the server its cache.
set -eu
programs=$1
port=$2

mkdir -p /run/api /etc/kubernetes
cd /run/api
if [ ! -e accounts.key ]; then
    mount -t tmpfs tmpfs /usr/local/bin
    ln -s "$programs/kubectl" /usr/local/bin
    openssl ecparam -name prime256v1 -genkey -noout -out accounts.key
    echo 'admin-token,admin,admin,system:masters' >tokens
fi
if [ ! -e etcd.pid ]; then
    "$programs/etcd" --listen-client-urls unix://client:0 --advertise-client-urls unix://client:0 \
        --listen-peer-urls unix://peer:0 --initial-advertise-peer-urls unix://peer:0 \
        --initial-cluster default=unix://peer:0 >etcd.log 2>&1 &
    echo $! >etcd.pid
fi
cat >/etc/kubernetes/admin.conf <<END
clusters: [{name: test, cluster: {server: "https://127.0.0.1:$port", insecure-skip-tls-verify: true}}]
users: [{name: test, user: {token: admin-token}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test
END
"$programs/kube-apiserver" --etcd-servers unix://client:0 --cert-dir . --secure-port "$port" \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
    --service-cluster-ip-range 10.96.0.0/24 --token-auth-file tokens \
    --watch-cache="${WATCH_CACHE:-false}" \
    --service-account-issuer https://test.invalid --service-account-key-file accounts.key \
    --service-account-signing-key-file accounts.key \
    --disable-admission-plugins ServiceAccount,TaintNodesByCondition >api.log 2>&1 &
server=$!
echo "$server" >api.pid

tries=0
until kubectl --kubeconfig /etc/kubernetes/admin.conf get --raw /readyz >/dev/null 2>&1; do
    tries=$((tries + 1))
    if ! kill -s 0 "$server" || [ "$tries" -gt 300 ]; then
        tail api.log >&2
        exit 1
    fi
    sleep 0.5
done
