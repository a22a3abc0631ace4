//! Longer paths and larger control planes.

use super::harness::Lab;
use super::preflight::assert_every_api_server_is_asked;

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn two_hops_from_a_bundle_alone() {
    let lab = Lab::up("bundle", 1, 2);
    let folder = tempfile::tempdir().expect("make a folder for the bundle");
    let bundle = format!("kubernetes_bundle={}/k8s.tar", folder.path().display());
    let contents = r#"{
        "kubernetes_upgrade_path": ["1.33.4", "1.34.3"],
        "kubernetes_binaries_from": "http://upstream.lab/release"
    }"#;
    lab.start("make_k8s_bundle", &["-e", &bundle, "-e", contents]).succeeds();
    lab.call(&["airgap"]);

    lab.without_failed_requests(|| {
        lab.upgrade("1.34.3", &["-e", &bundle]).succeeds();
    });
    lab.assert_upgraded_to("1.34.3");
    lab.assert_backed_up_before("1.33.4");
    lab.assert_backed_up_before("1.34.3");
}

/// With no workers, the workload is on the control planes, so their drains are tested too.
#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn three_control_planes() {
    let lab = Lab::up("three-control-planes", 3, 0);
    lab.without_failed_requests(|| {
        lab.upgrade("1.33.4", &[]).succeeds();
    });
    lab.assert_upgraded_to("1.33.4");
    lab.assert_backed_up_before("1.33.4");
    let members = lab.list(
        "pods --namespace kube-system --selector component=etcd",
        "{.spec.containers[0].image}",
    );
    assert_eq!(members, ["registry.lab:5000/registry.k8s.io/etcd:3.5.21-0"; 3]);
    assert_every_api_server_is_asked(&lab);
}
