//! Runs that are killed, and upgrades that go wrong.

use std::fs;

use super::harness::Lab;
use super::run::assert_mentions;

fn set_finalizers(lab: &Lab, finalizers: &str) {
    lab.shell(&format!(
        r#"kubectl get pods -o name |
           xargs kubectl patch --type merge --patch '{{"metadata": {{"finalizers": {finalizers}}}}}'"#
    ));
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn the_same_command_finishes_after_kills_and_refuses_a_rival() {
    let lab = Lab::up("killed", 1, 2);
    // An evicted pod with a finalizer stays, which holds the drain for as long as the test needs.
    set_finalizers(&lab, r#"["refit.test/hold"]"#);

    let manifest = "/etc/kubernetes/manifests/kube-scheduler.yaml";
    lab.edit_file("cp1", manifest, &[("--bind-address=127.0.0.1", "--bind-address=0.0.0.0")]);
    lab.eventually("kubectl -n kube-system get pod kube-scheduler-cp1 -o yaml | grep -qe =0.0.0.0");
    lab.eventually("kubectl -n kube-system wait pods --all --for condition=Ready --timeout 5s");

    // etcd's is the first of the four manifests that `kubeadm upgrade apply` replaces.
    let mut run = lab.upgrade("1.33.4", &[]);
    run.reaches(&["ssh", "cp1", "grep -q etcd:3.5.21-0 /etc/kubernetes/manifests/etcd.yaml"]);
    run.kill();
    assert_mentions(&lab.ssh("cp1", "ps -C kubeadm -o args"), &["upgrade apply"]);

    let mut run = lab.upgrade("1.33.4", &[]);
    run.reaches(&["exec", "sh", "-c", "kubectl get pods -o yaml | grep -q deletionTimestamp"]);
    let rival = lab.upgrade("1.33.4", &[]).fails();
    assert_mentions(&rival, &["Another run holds the Lease"]);
    run.kill();
    assert_eq!(lab.cordoned_nodes().len(), 1);

    set_finalizers(&lab, "null");
    assert_mentions(&lab.ssh("cp1", &format!("cat {manifest}")), &["v1.33.4", "=0.0.0.0"]);
    lab.upgrade("1.33.4", &[]).succeeds();
    lab.assert_upgraded_to("1.33.4");
    lab.assert_backed_up_before("1.33.4");
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn a_broken_api_server_fails_with_the_evidence_and_no_worker_touched() {
    const ROLLED_BACK: &str = "kubeadm has tried to recover everything into the earlier state";
    let lab = Lab::up("broken-api-server", 1, 2);
    lab.call(&["break-image", "kube-apiserver:v1.33.4"]);
    let config = lab.folder.join("upgrade.yml");
    let shorter_wait = "apiVersion: kubeadm.k8s.io/v1beta4
kind: UpgradeConfiguration
timeouts:
  upgradeManifests: 90s
";
    fs::write(&config, shorter_wait).expect("write the UpgradeConfiguration");
    let workers = || ["w1", "w2"].map(|host| lab.fingerprint_of(host));
    let (before, pods) = (workers(), lab.list("pods", "{.metadata.name}"));

    let config = format!("kubeadm_upgrade_config={}", config.display());
    let printed = lab.upgrade("1.33.4", &["-e", &config, "-e", "upgrade_rehearsal=false"]).fails();

    assert_mentions(&printed, &[ROLLED_BACK, "cp1 1.32.3 unfinished", "w1 1.32.3 to do"]);
    lab.shell(&format!(r#"grep -rq '{ROLLED_BACK}' "$REFIT_STATE_DIR""#));
    assert_mentions(&printed, &["this image was broken on purpose"]);
    let kept = lab.shell(r#"find "$REFIT_STATE_DIR" -type f -size +0"#);
    assert_mentions(
        &kept,
        &[
            "kubelet.log",
            "runtime.log",
            "static-pods.log",
            "events.txt",
            "pending-pods.txt",
            "budgets.txt",
        ],
    );

    assert_eq!(workers(), before);
    lab.shell("timeout 300 sh -c 'until kubectl get nodes; do sleep 1; done'");
    assert_mentions(&lab.shell("kubectl version"), &["Server Version: v1.32.3"]);
    assert_eq!(lab.list("pods", "{.metadata.name}"), pods);
    assert_eq!(lab.cordoned_nodes(), [""; 0]);
}
