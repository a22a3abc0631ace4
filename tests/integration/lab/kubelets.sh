#!/bin/sh
# kubelets.sh CHANGE: changes a node's kubelet set-up, and leaves the running kubelet as it is.
set -eu
drop_in=/etc/systemd/system/kubelet.service.d/90-site.conf
mkdir -p /etc/site "${drop_in%/*}"
header='apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration'

case $1 in
flag-that-1.34-lacks)
    echo "KUBELET_EXTRA_ARGS=--hostname-override=$(hostname) --register-schedulable=true" >/etc/default/kubelet
    ;;
misspelt-provider)
    cp /bin/true /etc/site/login
    cat >/etc/site/providers.yaml <<END
apiVersion: kubelet.config.k8s.io/v1
kind: CredentialProviderConfig
providers:
  - {name: login, matchImage: [r.example], defaultCacheDuration: 1m, apiVersion: credentialprovider.kubelet.k8s.io/v1}
END
    cat >$drop_in <<END
[Service]
Environment="KUBELET_EXTRA_ARGS=--image-credential-provider-config=/etc/site/providers.yaml \\
    --image-credential-provider-bin-dir=/etc/site"
END
    ;;
own-file-with-unknown-setting)
    printf '%s\nfailSwapOn: false\nmaxPod: 90\n' "$header" >/etc/site/kubelet.yaml
    printf 'ARGS="--config=/etc/site/kubelet.yaml --logging-format=json \\\n--kubeconfig=/etc/kubernetes/kubelet.conf"\n' >/etc/site/kubelet.env
    # shellcheck disable=SC2016 # systemd expands it.
    printf '[Service]\nEnvironmentFile=/etc/site/kubelet.env\nExecStart=\nExecStart=/usr/bin/kubelet $ARGS\n' >$drop_in
    ;;
bad-drop-in)
    mkdir /etc/site/conf.d
    printf '%s\nevictionSoft: {memory.available: 1Gi}\n' "$header" >/etc/site/conf.d/soft.conf
    echo KUBELET_EXTRA_ARGS=--config-dir=/etc/site/conf.d >/etc/default/kubelet
    ;;
bad-patch)
    echo 'imageGCHighThresholdPercent: 120' >/etc/site/kubeletconfiguration.yaml
    ;;
undo)
    rm -rf /etc/site /etc/default/kubelet $drop_in
    ;;
esac
