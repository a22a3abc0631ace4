//! Asking, backing up and restoring a real etcd of three members. `lab::external_etcd` has the rest.

use crate::restore::on_system;
use crate::support::project::Output;

fn on_node(script: &str) -> Output {
    on_system("etcd/node.sh", script)
}

#[test]
fn etcd_is_asked_as_the_api_server_asks_it() {
    on_node(
        r#"export REFIT_STATE_DIR=/run/state
        # The snapshot outgrows the window of flow control.
        for key in 1 2 3 4 5 6; do head -c 1000000 /dev/zero | ask $a put $key; done
        task etcd_quorum ''
        task backup 'before: 1.33.4, dir: backups'
        REFIT_NO_AGENT=1 task backup 'before: 1.34.3, dir: backups' -vvv
        for version in 1.33.4 1.34.3; do
            test $(stat -c %s backups/before-v$version-*/cp1/etcd.db) -gt 6000000
            etcdctl snapshot status backups/before-v$version-*/cp1/etcd.db
        done
        grep -rF "$(sed -n 2p $pki/apiserver-etcd-client.key)" /run/state && exit 1

        # The member that is down is the machine's own, whatever its name.
        systemctl stop etcd-a
        task etcd_quorum 'timeout: 30'
        task etcd_wait 'timeout: 0' && exit 1
        systemctl start etcd-a
        task etcd_wait 'timeout: 30'
        systemctl stop etcd-c
        eventually ask $a,$b endpoint health
        task etcd_quorum 'timeout: 0' && exit 1
        task preflight 'version: 1.33.4, hosts: [cp1], patience: 0' && exit 1
        "$REFIT" cluster status -i hosts

        mv $pki/apiserver-etcd-client.key key && echo garbled >$pki/apiserver-etcd-client.key
        task etcd_quorum 'timeout: 0' && exit 1
        task preflight 'version: 1.33.4, hosts: [cp1], patience: 0' && exit 1
        task etcd_quorum '' -e skip_external_etcd=true
        make_stacked
        task etcd_quorum 'timeout: 0' -e skip_external_etcd=true && exit 1
        mv key $pki/apiserver-etcd-client.key

        task backup 'before: 1.35.0, dir: backups'
        echo 'quota-backend-bytes: 1' >>/etc/etcd-c.yml && systemctl start etcd-c
        ask $c put one more && exit 1
        task preflight 'version: 1.34.3, hosts: [cp1], patience: 0' && exit 1
        "$REFIT" cluster status -i hosts --format json
        test -s backups/before-v1.35.0-*/cp1/etcd.db"#,
    )
    .says("a is not healthy (https://192.0.2.1:2379")
    .says("2 of 3 members must stay healthy, and 1 would; c is not healthy")
    .says("etcd-health:EtcdMember/c")
    .says("etcd:    external, 2 of 3 members healthy, no alarm")
    .says("healthy, leader")
    .says("Trouble: etcd members that are not healthy: c")
    .says("etcd's alarms: c has raised NOSPACE")
    .never_says("nothing is left to do")
    .says("kubeadm 1.33 needs an external etcd of 3.5.11 or later")
    .says("etcd cannot be asked (from cp1: cannot make sense of /etc/kubernetes/pki/apiserver-etcd")
    .says("set `skip_external_etcd`")
    .says("etcd's quorum is not checked")
    .says("has raised NOSPACE")
    .says("1.34 brings etcd 3.6, a step that is unsafe from before 3.5.26")
    .says("etcd-version:Node/cp1")
    .says("it runs 3.4.");
}

#[test]
#[ignore = "takes about a minute: scripts/test --full runs it"]
fn a_second_etcd_blocks_unless_it_holds_only_events() {
    on_node(
        r#"sed -i "/--etcd-servers=/a\    - --etcd-servers-overrides=/events#$b;$c" $manifests/kube-apiserver.yaml
        task preflight 'version: 1.33.4, hosts: [cp1], patience: 0' >events || true
        grep etcd-version events
        grep second-etcd events && exit 1
        sed -i "s|--etcd-servers-overrides=.*|&,apps/deployments#$c|" $manifests/kube-apiserver.yaml
        task preflight 'version: 1.33.4, hosts: [cp1], patience: 0' && exit 1
        task backup 'before: 1.33.4, dir: backups'"#,
    )
    .says("second-etcd:etcd")
    .says("the backup would lack apps/deployments")
    .says("the backup of cp1 lacks apps/deployments, which is in a second etcd");
}

#[test]
fn an_external_etcd_is_restored_across_interruptions() {
    on_node(
        r#"add_etcd_hosts; start_runtime
        ask $a put answer before
        task backup 'before: 1.33.4, dir: backups'
        mv /var/backups/refit/{before-*,b}
        systemctl kill --signal KILL kube-apiserver
        ask $a put answer after
        label() { python3 -c "import os; os.setxattr('$1', 'security.selinux', b'u:r:etcd_t:s0')"; }
        label /var/lib/etcd-b

        restore --check
        restore --check --limit '!host-b' && exit 1
        restore --check -e restore_without=host-c,c && exit 1
        grep -v host-c hosts >fewer
        "$REFIT" run restore_control_plane -i fewer -e restore_backup=b 2>&1 && exit 1

        # One member has lost its data, and another is down.
        systemctl kill --signal KILL etcd-a etcd-c && rm -r /var/lib/etcd-a
        steps() { "$REFIT" run $cases/restore.yml -i hosts -e "steps='$1'" 2>&1; }
        steps ''
        systemctl start etcd-b
        pgrep -x etcd && exit 1
        steps 'replace start'
        eventually ask $a,$b,$c endpoint health
        ask $a put later kept
        steps 'replace start finish'
        for url in $a $b $c; do
            test "$(ask $url get --print-value-only answer)$(ask $url get --print-value-only later)" = beforekept
        done
        grep -qa after /var/lib/etcd-b.before-restore-*/member/wal/*.wal
        test -e $manifests/kube-apiserver.yaml -a -e /var/lib/control-plane.before-restore-*/files.tar.gz
        test -z "$(find /etc/systemd/system /var/lib -name refit-restore.conf -o -name '*.restoring-*')"
        stat -c 'labelled %C' /var/lib/etcd-b/member/snap/db"#,
    )
    .says("host-a: stops etcd-a.service, and restores etcd's member a")
    .says("--limit leaves out host-b, and etcd's members are restored all together")
    .says("run `systemctl disable --now etcd-c.service` there")
    .says("etcd had the member c, which runs on no control plane, and on no host of the group etcd")
    .says("This finishes the restore")
    .says("labelled u:r:etcd_t:s0");
}

#[test]
#[ignore = "waits out the quorum check's minute: scripts/test --full runs it"]
fn no_second_member_is_taken_down() {
    on_node(
        r#"add_etcd_hosts
        rm -rf /etc/apt/sources.list* && touch /run/reboot-required
        patch() { "$REFIT" run patch_nodes -i hosts --limit host-a "$@" 2>&1; }
        patch --check
        patch -e node_selector=tier=batch
        systemctl stop etcd-c
        cat >begin.yml <<END
- hosts: cp1
  gather_facts: false
  tasks:
    - refit.k8s.connect: {control_planes: [cp1]}
    - import_role: {name: node_maintenance, tasks_from: begin}
END
        "$REFIT" run begin.yml -i hosts >begin.log 2>&1 &
        patch && exit 1
        wait $! && exit 1
        cat begin.log"#,
    )
    .says("(reboot pending)")
    .says("host-a is no Node, so node_selector leaves it unpatched")
    .says("s of waiting for an etcd quorum without host-a")
    .says("s of waiting for an etcd quorum without cp1");
}

#[test]
#[ignore = "watches several slow renewals: scripts/test --full runs it"]
fn a_leader_that_renews_slowly_counts_as_one() {
    on_node(
        r#"tuning='--leader-elect-retry-period=15s --leader-elect-renew-deadline=20s --leader-elect-lease-duration=30s'
        cp $KUBECONFIG /etc/kubernetes/controller-manager.conf
        start_component kube-controller-manager --controllers=namespace $tuning
        for name in kube-{apiserver,controller-manager,scheduler}; do
            kubectl create --validate=false -f - <<END
{apiVersion: v1, kind: Pod, metadata: {name: $name, namespace: kube-system,
   labels: {tier: control-plane, component: $name}, annotations: {kubernetes.io/config.mirror: a}},
 spec: {nodeName: cp1, containers: [{name: a, image: a, command: [--leader-elect=true, ${tuning// /, }]}]}}
END
            kubectl -n kube-system patch pod $name --subresource status \
                -p '{"status": {"conditions": [{"type": "Ready", "status": "True"}]}}'
        done
        eventually kubectl -n kube-system get lease kube-controller-manager
        task control_plane_wait 'steady: 20, timeout: 40'
        systemctl kill --signal KILL kube-controller-manager
        task control_plane_wait 'timeout: 2' && exit 1
        echo a dead leader does not"#,
    )
    .says("a dead leader does not");
}
