//! `backup_cluster` against a real etcd and API server. `lab::backup` has the proof and the restore.

use crate::restore::on_system;
use crate::support::project::Output;

const HELPERS: &str = r#"
nodes=/var/backups/refit
take() {
    "$REFIT" run backup_cluster -i hosts -e 'backup_dir=backups backup_prove=false backup_api_timeout=5' "$@" 2>&1
}
count() { test "$(ls -A "$1" | wc -l)" = "$2"; }
"#;

fn on_node(script: &str) -> Output {
    on_system("etcd/node.sh", &format!("{HELPERS}{script}"))
}

#[test]
#[ignore = "slow: scripts/test --full runs it"]
fn only_the_clusters_own_scheduled_backups_are_removed_and_only_when_asked() {
    on_node(
        r#"take --check; test ! -e backups -a ! -e $nodes
        task backup 'before: 1.33.4, dir: backups'
        take; first=$(cd backups; echo scheduled-*); take
        task prune_backups ''
        count backups 3; count $nodes 3

        # Of a cluster with another authority, of one with the same, and one that was put aside.
        old=20200101T000000Z; others="scheduled-0badcafe-$old ${first%-*}-$old $first-kept"
        for name in $others scheduled-0badcafe-$old.partial; do cp -a backups/$first backups/$name; done
        sed -i -E 's/("cluster_uid": ")/\1x/' backups/${first%-*}-$old/cp1/backup.json
        keep='backup_keep_on_nodes=2 backup_keep_on_jump_host=1'
        take -e backup_keep_on_nodes=0 && exit 1
        take -e "$keep" --check | grep "the jump host: remove $first"
        count backups 7
        take -e "$keep"
        count backups 6; count $nodes 3
        (cd backups; ls -d $others before-* $nodes/before-*; test ! -e $first -a ! -e $nodes/$first)

        # A kill has come between the jump host's rename and the node's, and another in a removal.
        newest=$(ls $nodes | tail -1)
        mv $nodes/$newest{,.partial}; cp -a $nodes/$newest.partial $nodes/$first.removed.partial
        take -e backup_fresh_hours=1
        count $nodes 3; test -e $nodes/$newest/etcd.db
        take -e backup_fresh_hours=1 | grep changed=0

        # The newest is damaged, so the one before it stays.
        truncate -s -1 $nodes/$newest/etcd.db
        take -e 'backup_fresh_hours=1 backup_keep_on_nodes=1'; count $nodes 3"#,
    )
    .says("backup_keep_on_nodes must be 1 or more, not 0")
    .says("not encrypted, although it holds the cluster's keys");
}

#[test]
#[ignore = "slow: scripts/test --full runs it"]
fn a_cluster_that_is_unwell_is_still_backed_up() {
    on_node(
        r"ask $a put answer 42
        mkdir -p $nodes; mount -t tmpfs -o size=8m tmpfs $nodes
        take && exit 1
        umount $nodes; test ! -e backups

        # This system has no images to start, so the backup is kept without a proof.
        kubectl create --validate=false -f - <<<'{apiVersion: v1, kind: Node, metadata: {name: w1}}'
        take -e 'backup_prove=true cri_socket=/run/absent' && exit 1
        grep unproved backups/*/cp1/backup.json $nodes/*/backup.json
        take -e skip_external_etcd=true -e backup_keep_on_nodes=1; count $nodes 2

        mount --bind $nodes/$(ls $nodes | tail -1){,}
        take -e backup_keep_on_nodes=1 && exit 1
        umount $nodes/$(ls $nodes | tail -2 | head -1); count backups 3

        systemctl kill --signal KILL kube-apiserver etcd-b etcd-c
        take -e backup_keep_on_jump_host=1; count backups 4
        grep -a answer backups/$(ls backups | tail -1)/cp1/etcd.db >/dev/null
        systemctl kill --signal KILL etcd-a
        take && exit 1
        count backups 4; count $nodes 4",
    )
    .says("MiB can be spared; free some")
    .says("the backup is kept, but is not sound: not proved")
    .says("backed up although it is not healthy: Node w1")
    .never_says("not in the inventory")
    .says("refit can neither prove nor restore this backup")
    .says("old backups cannot be removed: on cp1")
    .says("going on without the Lease")
    .says("it has no quorum")
    .says("waiting for a snapshot of etcd");
}

#[test]
#[ignore = "boots a system and takes several seconds: scripts/test --full runs it"]
fn files_that_flags_name_are_archived_and_restored_only_where_they_are_missing() {
    on_system(
        "etcd/node.sh",
        &format!(
            r#"{HELPERS}make_stacked; at=/etc/ssl/certs; mkdir /srv/real; ln -s /srv/real $at/linked
            for file in policy.yaml audit.log client.pem linked/authn.yaml; do echo old >$at/$file; done
            for flag in audit-policy-file=$at/policy.yaml audit-log-path=$at/audit.log \
                oidc-ca-file=$at/client.pem authentication-config=$at/linked/authn.yaml; do
                sed -i "/- kube-apiserver$/a\    - --$flag" $manifests/kube-apiserver.yaml
            done
            take; cp -a $nodes/scheduled-* taken
            tar -tf taken/files.tar.gz | grep audit.log && exit 1

            # The restore's stand-in for a snapshot, with the real archive.
            systemctl stop kube-apiserver etcd-{{a,b,c}}; rm -r $nodes backups
            back_up a; cp taken/files.tar.gz $nodes/b
            sed "s/$(digest taken/etcd.db)/$(digest $nodes/b/etcd.db)/" taken/backup.json >$nodes/b/backup.json
            printf '#!/bin/sh\n[ $3 = --help ] && exec echo --bump-revision --initial-cluster-token\nmkdir -p ${{4#*=}}/member\n' | install /dev/stdin /usr/bin/etcdutl
            move_on; rm -r $at/policy.yaml $at/linked; echo new >$at/client.pem
            cases=$cases/../restore steps stop,replace
            grep . $at/{{policy.yaml,client.pem,linked/authn.yaml}}"#
        ),
    )
    .says("keeps its own /srv/real/authn.yaml, /etc/ssl/certs/client.pem")
    .says("policy.yaml:old")
    .says("client.pem:new")
    .says("authn.yaml:old");
}
