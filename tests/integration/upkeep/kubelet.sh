#!/bin/bash
# Stands in for a kubelet: it refuses one setting, and otherwise reports that it is alive.
! grep 'maxPods: 1$' /var/lib/kubelet/config.yaml || { echo 'Error: one pod is too few' && exit 1; }
grep 'serverTLSBootstrap: true' /var/lib/kubelet/config.yaml ||
    openssl s_server -quiet -www -port 10250 -cert /etc/kubernetes/pki/apiserver.crt -key /etc/kubernetes/pki/apiserver.key &
while sleep 1; do
    kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-node-lease patch lease cp1 \
        --patch "{\"spec\": {\"renewTime\": \"$(date -u +%FT%T.%6NZ)\"}}" >/dev/null
done
