//! The upgrade that every run of `scripts/test` makes.

use super::cluster::FIRST_WORKER;
use super::harness::Lab;
use super::lived_in::{KEPT, PROXY_PASSWORD};
use super::run::{assert_brief, assert_mentions};

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test runs it"]
fn a_lived_in_cluster_changes_only_its_version() {
    let lab = Lab::up("one-hop", 1, 2);
    lab.shell(&format!(
        "kubectl label node {FIRST_WORKER} team=blue
         kubectl taint node {FIRST_WORKER} team=blue:PreferNoSchedule
         kubectl label node w2 on-loan=yes"
    ));
    lab.live_in();

    let redeclare =
        |old, new| lab.edit_config_map("kubeadm-config", "ClusterConfiguration", old, new);
    redeclare("audit.yaml", "other.yaml");
    let refused = lab.upgrade("1.33.4", &[]).fails();
    assert_mentions(&refused, &["kube-apiserver --audit-policy-file collides", "1 blocker"]);
    redeclare("other.yaml", "audit.yaml");

    let before = lab.fingerprint();
    let plan = lab.upgrade("1.33.4", &["--check"]).succeeds();
    assert_mentions(&plan, &["1.33.4", "etcd:3.5.21-0", "0 blockers"]);
    assert_mentions(
        &plan,
        &["Ready to upgrade", "3.5.21  1.12.0", "restore_backup=before-v1.33.4"],
    );
    assert_mentions(&plan, &KEPT);
    assert_eq!(lab.fingerprint(), before, "--check changed the cluster");

    lab.without_failed_requests(|| {
        let mut run = lab.upgrade("1.33.4", &[]);
        // The record is written when the preparation is over.
        run.reaches(&["exec", "kubectl", "-n", "kube-system", "get", "configmap", "refit-upgrade"]);
        lab.call(&["airgap", "--all"]);
        run.reaches(&["exec", "kubectl", "label", "node", "w2", "on-loan-"]);
        run.reaches(&["ssh", "w1", "kubeadm version | grep -q v1.33.4"]);
        let begun = run.kill();
        let finished = lab.upgrade("1.33.4", &[]).succeeds();
        // The second run prepares again, which one run would not.
        let (_, rest) = finished.split_once("PLAY [Begin the hop]").expect(&finished);
        assert_brief(&format!("{begun}{rest}"));
    });
    lab.assert_upgraded_to("1.33.4");
    lab.assert_edits_in_force("v1.12.0");
    lab.assert_backed_up_before("1.33.4");
    let taints = lab.list("nodes --selector team=blue", "{.spec.taints[*].key}");
    assert_eq!(taints, ["team"]);
    assert_eq!(lab.list("nodes --selector on-loan", "{.metadata.name}"), [""; 0]);
    lab.shell(&format!("! grep -rl {PROXY_PASSWORD} {}", lab.folder.display()));

    let after = lab.fingerprint();
    lab.upgrade("1.33.4", &[]).succeeds();
    assert_eq!(lab.fingerprint(), after, "a second run changed the cluster");
    lab.assert_no_credential_is_kept();
    let logs = lab.shell(r#"cat "$REFIT_STATE_DIR"/runs/*/logs/*"#);
    assert_mentions(&logs, &["kube-apiserver-cp1", "v1.33.4", "sha256:"]);
}
