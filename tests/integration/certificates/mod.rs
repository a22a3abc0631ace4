//! What a renewal refuses or leaves alone, and what it does to the files. `lab::certificates` has the rest.

use crate::restore::on_system;
use crate::support::project::Output;

fn on_node(script: &str) -> Output {
    on_system("certificates/node.sh", script)
}

#[test]
#[ignore = "boots a system and takes several seconds: scripts/test --full runs it"]
fn only_what_is_due_is_renewed_and_it_keeps_its_names_and_kind_of_key() {
    on_node(
        "shape() { openssl x509 -in $pki/apiserver.crt -noout -text | grep -E 'DNS:|Subject:|Public-Key'; }
         rm $pki/apiserver.*; echo 'apiServer: {certSANs: [api.example]}' >>kubeadm.yml
         kubeadm init phase certs apiserver --config kubeadm.yml
         age 240h apiserver super-admin.conf; age 1000h etcd-peer
         before=$(shape); digests >before
         steps
         ends_after 360 $pki/apiserver.crt
         test \"$(shape)\" = \"$before\"; grep api.example <<<$before
         echo changed: $(digests | comm -13 before - | cut -c 67- | sort)
         digests >before; steps; digests | cmp - before",
    )
    .says("work: [renew super-admin.conf, apiserver (the first ends on")
    .says("; restart kube-apiserver]")
    .says(
        "changed: /etc/kubernetes/pki/apiserver.crt /etc/kubernetes/pki/apiserver.key \
         /etc/kubernetes/super-admin.conf\n",
    )
    .says("work: []");
}

#[test]
#[ignore = "boots a system and takes several seconds: scripts/test --full runs it"]
fn authorities_and_what_others_issue_are_named_and_left_alone() {
    on_node(
        "age 240h front-proxy-client apiserver-etcd-client
         rm $pki/front-proxy-ca.key /etc/kubernetes/manifests/etcd.yaml
         openssl req -x509 -key $pki/apiserver.key -subj /CN=corporate -days 9 -out $pki/apiserver.crt
         openssl x509 -in $pki/ca.crt -key $pki/ca.key -days 20 -out short; mv short $pki/ca.crt
         echo torn >$pki/apiserver-kubelet-client.crt
         digests >before; steps; digests | cmp - before",
    )
    .says("work: []")
    .says("left alone: its CA is external, since there is no /etc/kubernetes/pki/front-proxy-ca.key")
    .says("left alone: it belongs to an external etcd")
    .says("left alone: an external CA issued it")
    .says("left alone: it is an authority")
    .says("apiserver-kubelet-client.crt cannot be read");
}

#[test]
#[ignore = "boots a system and takes several seconds: scripts/test --full runs it"]
fn a_rescue_that_cannot_bring_the_api_back_changes_nothing() {
    on_node(
        "expire apiserver etcd-peer; digests >before
         renew_certificates --check
         renew_certificates -e node_selector=a=b && exit 1
         renew_certificates -e renew_within_days=-1 && exit 1
         printf '[kube_node]\\nw1\\n' >>hosts
         renew_certificates --limit w1 && exit 1
         digests | cmp - before
         rm $pki/ca.key; digests >before
         renew_certificates --limit cp1 && exit 1
         digests | cmp - before; test ! -e /var/lib/refit/certificate-rescue",
    )
    .says("cp1: renew apiserver, etcd-peer (the first expired on")
    .says("`node_selector` needs the API")
    .says("within_days")
    .says("--limit leaves the host out")
    .says("its CA is external");
}

#[test]
#[ignore = "boots a system and takes several seconds: scripts/test --full runs it"]
fn a_rescue_stops_once_another_has_taken_over() {
    on_node(
        "expire apiserver; digests >before
         steps -e '{meanwhile: echo rival >/var/lib/refit/certificate-rescue}' && exit 1
         digests | cmp - before",
    )
    .says("rival has taken its rescue over");
}

#[test]
#[ignore = "boots a system and takes several seconds: scripts/test --full runs it"]
fn a_kubelet_whose_restart_failed_is_restarted_by_the_next_run() {
    on_node(
        "conf=/etc/kubernetes/kubelet.conf current=/var/lib/kubelet/pki/kubelet-client-current.pem
         kubeadm kubeconfig user --config kubeadm.yml --org system:nodes \\
             --client-name system:node:ip-1 --validity-period 240h >$conf
         mv /etc/systemd/system/kubelet.service .; systemctl daemon-reload
         steps && exit 1
         mv kubelet.service /etc/systemd/system; systemctl daemon-reload
         steps; systemctl is-active kubelet; steps
         grep \"client-key: $current\" $conf; grep -e client-.*-data $conf && exit 1
         openssl verify -CAfile $pki/ca.crt $current; ends_after 360 $current
         openssl x509 -in $current -noout -subject; stat -Lc 'mode %a' $current $conf",
    )
    .says("work: [renew kubelet (it ends on")
    .says("work: [restart kubelet]")
    .says("work: []")
    .says("O = system:nodes, CN = system:node:ip-1")
    .says("mode 600\nmode 600");
}

#[test]
#[ignore = "boots a system and takes several seconds: scripts/test --full runs it"]
fn a_further_static_pod_counts_as_a_user_of_what_it_mounts() {
    on_node(
        "expire super-admin.conf; further_pod exporter /; further_pod proxy /etc/nginx
         \"$REFIT\" cluster status hosts >said; grep 'run renew_certificates' said && exit 1
         further_pod kube-vip /etc/kubernetes/super-admin.conf
         ln -s /etc/kubernetes /srv/link; further_pod linked /srv/link
         \"$REFIT\" cluster status hosts | grep 'run renew_certificates'
         renew_certificates --check; steps",
    )
    .says("cp1: renew super-admin.conf (it expired on")
    .says("; restart kube-vip, linked]");
}

#[test]
#[ignore = "boots a system and takes several seconds: scripts/test --full runs it"]
fn an_api_server_is_restarted_for_its_loopback_certificate() {
    on_node(
        "for days in 40 -1; do
             openssl x509 -in $pki/apiserver.crt -key $pki/apiserver.key -days $days -out loopback.crt
             systemd-run --quiet --unit server$days openssl s_server -www -accept 127.0.0.1:6443 \\
                 -cert $pki/apiserver.crt -key $pki/apiserver.key \\
                 -servername apiserver-loopback-client -cert2 $PWD/loopback.crt -key2 $pki/apiserver.key
             timeout 60 bash -c 'until : </dev/tcp/127.0.0.1/6443; do sleep 0.1; done' 2>/dev/null
             echo \"$days days: $(steps | grep -o 'work: .*]')\"
             systemctl stop server$days
         done",
    )
    .says("40 days: work: []")
    .says("-1 days: work: [restart kube-apiserver]");
}

#[test]
#[ignore = "boots a system and takes several seconds: scripts/test --full runs it"]
fn an_external_etcds_certificates_are_those_that_the_api_server_names() {
    on_node(
        "move_to_external_etcd; expire etcd-server etcd-peer apiserver-etcd-client apiserver
         renew_certificates --check | tee said; grep -E 'pki/etcd|etcd-client' said && exit 1
         client=/etc/ssl/certs/node-cp1.pem
         openssl x509 -in $client -key $pki/apiserver.key -days -1 -out $client
         \"$REFIT\" cluster status hosts
         digests >before; renew_certificates && exit 1
         digests | cmp - before",
    )
    .says("cp1: renew apiserver (it expired on")
    .says("have expired: apiserver on cp1, apiserver-etcd-client on cp1")
    .says("this run cannot bring it back")
    .says("on cp1, /etc/ssl/certs/node-cp1.pem expired on");
}

#[test]
#[ignore = "boots a system and takes several seconds: scripts/test --full runs it"]
fn only_the_containers_that_need_it_are_restarted() {
    on_system(
        "certificates/pods.sh",
        r"echo '{metadata: {name: vip, namespace: kube-system}, spec: {terminationGracePeriodSeconds: 1,
            containers: [{name: main, volumeMounts: [{name: it, mountPath: /it}]}],
            volumes: [{name: it, hostPath: {path: /etc/kubernetes/admin.conf}}]}}' >$manifests/vip.json
        sed -i '/^spec:/a\  terminationGracePeriodSeconds: 1' $manifests/kube-apiserver.yaml
        keep_running kube-apiserver-cp1 a1 kube-apiserver
        keep_running vip-cp1 b2 main; keep_running vip-daemon c-3 main
        touch $KUBECONFIG $pki/apiserver.crt
        load renewed 'component: others'; load again 'component: others'
        load valid 'component: kube-apiserver, restart: false'

        # The real server makes way on loopback for one whose certificate for itself has expired.
        systemctl stop kube-apiserver; systemctl reset-failed
        start_component kube-apiserver --bind-address=192.0.2.1
        openssl x509 -in $pki/apiserver.crt -key $pki/apiserver.key -days -1 -out /run/old.crt
        systemd-run --quiet openssl s_server -www -accept 127.0.0.1:6443 \
            -cert $pki/apiserver.crt -key $pki/apiserver.key \
            -servername apiserver-loopback-client -cert2 /run/old.crt -key2 $pki/apiserver.key
        eventually kubectl get --raw /readyz; eventually curl -k https://127.0.0.1:6443
        load expired 'component: kube-apiserver, restart: false'",
    )
    .says("renewed: 1 kube-apiserver-cp1 2 vip-cp1 1 vip-daemon")
    .says("again: 1 kube-apiserver-cp1 2 vip-cp1 1 vip-daemon")
    .says("valid: 1 kube-apiserver-cp1 2 vip-cp1 1 vip-daemon")
    .says("expired: 2 kube-apiserver-cp1 2 vip-cp1 1 vip-daemon");
}
