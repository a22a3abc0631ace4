#!/bin/bash
# jump.sh COMMAND...: in a mount namespace of its own, sets up the jump host and becomes the command.
# shellcheck source=SCRIPTDIR/../lib/all.sh
source "$(dirname "$0")/../lib/all.sh"
load_settings

mount --bind "$STATE/hosts" /etc/hosts
mount --bind "$STATE/ssh_config" /etc/ssh/ssh_config
mount --bind "$STATE/hosts.ini" "$LAB/../../inventory/lab/hosts.ini"

# The machine's proxies are out of reach from here.
unset {all,http,https}_proxy {ALL,HTTP,HTTPS}_PROXY
export KUBECONFIG=$STATE/kubeconfig KUBECACHEDIR=$STATE/kubectl-cache PATH=$STATE/bin:$PATH
exec "$@"
