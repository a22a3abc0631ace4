//! An API server that is away for a while in the middle of a node's turn.

use serde_json::json;

use super::{budget, pod};
use crate::plan::cluster::Cluster;
use crate::support::project::Output;

/// It fails once with the words in `/run/verdict`.
const KUBEADM: &str = r#"#!/bin/sh
[ "$1" = version ] && exec echo v1.33.4
[ -e /run/verdict ] || exit 0
cat /run/verdict >&2 && rm /run/verdict && exit 1
"#;
/// kubeadm 1.33.4's own words.
const UNANSWERED: &str = r#"Get "https://127.0.0.1:9/version": dial tcp 127.0.0.1:9: connect: connection refused
failed to get server version"#;
const PLAY: &str = "
- hosts: w1
  gather_facts: false
  become: true
  tasks:
    - refit.k8s.connect: {control_planes: [cp1], workers: [w1, w2]}
    - refit.k8s.kubeadm_upgrade: {version: 1.33.4, discard_manifest_edits: true}
";

#[test]
#[ignore = "slow: scripts/test --full runs it"]
fn no_pod_is_evicted_until_the_watchers_have_had_time_to_reconnect() {
    let cluster = Cluster::start();
    cluster.stage(&[pod("web", "w1", "ReplicaSet", json!({})), budget("web", 2, 1)]);
    // A budget whose status is behind allows nothing, and passes the drain's check.
    cluster.kubectl(r#"patch pdb web --type merge --patch '{"spec": {"minAvailable": 0}}'"#);
    let drain = cluster.spawn_drain(&["--limit", "w1"]);
    cluster.await_words("waiting for w1 to drain");

    let kubeconfig = "/etc/kubernetes/admin.conf";
    cluster.on(
        "cp1",
        &format!(
            "cp {kubeconfig} /run/api/kept && sed -i 's/127.0.0.1:[0-9]*/127.0.0.1:9/' {kubeconfig}
             kubectl --kubeconfig /run/api/kept delete pdb web && sleep 8
             mv /run/api/kept {kubeconfig}"
        ),
    );
    cluster.await_words("the API was away, and kube-proxy may not have reconnected");
    assert_eq!(cluster.pod_names(), ["web"]);
    Output::from(drain.wait_with_output().unwrap()).succeeds();
    assert_eq!(cluster.pod_names(), [""; 0]);
}

#[test]
#[ignore = "slow: scripts/test --full runs it"]
fn kubeadm_runs_again_if_it_only_lacked_the_api() {
    let cluster = Cluster::start();
    cluster.stand_in_for_kubeadm("w1", KUBEADM);
    cluster.project.write("play.yml", PLAY);
    let run = |verdict: &str| {
        cluster.on("w1", &format!("cat >/run/verdict <<'END'\n{verdict}\nEND"));
        cluster.run("play.yml", &[])
    };

    run(UNANSWERED).succeeds().says("the API server did not answer kubeadm; trying again");
    let rolled_back = "couldn't upgrade control plane. kubeadm has tried to recover everything";
    run(&format!("{UNANSWERED}\n{rolled_back}")).exits(2).never_says("trying again");
}
