//! Where the rules end, their gaps, and what only the newest versions remove.

use super::{found, lines, scan};
use crate::support::Project;

fn node(runtime: &str) -> String {
    format!(
        "apiVersion: v1\nkind: Node\nstatus:\n  nodeInfo:\n    containerRuntimeVersion: {runtime}"
    )
}

#[test]
fn a_target_past_the_rules_blocks_until_it_is_waived() {
    let project = Project::new().file("app.yml", "apiVersion: v1\nkind: Service\n");
    let at = |arguments| {
        let (code, findings) = scan(&project, &format!("app.yml --target {arguments}"));
        (code, lines(&findings, "kind id").join(" "))
    };
    assert_eq!(at("1.37"), (0, String::new()));
    assert_eq!(at("1.38"), (1, "blocker | unknown-version:Kubernetes/1.38".into()));
    assert_eq!(at("1.45 --waive unknown-version").0, 0);
}

#[test]
fn each_removal_blocks_from_its_own_version() {
    let kubeadm = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\n";
    let kubelet = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n";
    let flag =
        |section, name| format!("{kubeadm}{section}: {{extraArgs: [{{name: {name}, value: x}}]}}");
    let of_type = |version, kind| format!("apiVersion: {version}\nkind: {kind}\n");
    let join = of_type("kubeadm.k8s.io/v1beta4", "JoinConfiguration");
    for (since, rule, manifest) in [
        (24, "config-version", of_type("audit.k8s.io/v1beta1", "Policy")),
        (27, "config-version", of_type("kubeadm.k8s.io/v1beta2", "ClusterConfiguration")),
        (
            23,
            "config-version",
            of_type("kubescheduler.config.k8s.io/v1beta1", "KubeSchedulerConfiguration"),
        ),
        (33, "flag", flag("apiServer", "cloud-provider")),
        (33, "feature-gate", format!("{kubelet}featureGates: {{SidecarContainers: false}}")),
        (
            35,
            "feature-gate",
            format!("{kubeadm}featureGates: {{WaitForAllControlPlaneComponents: true}}"),
        ),
        (36, "feature-gate", format!("{kubelet}featureGates: {{MemoryManager: true}}")),
        (37, "feature-gate", format!("{kubelet}featureGates: {{SidecarContainers: true}}")),
        (37, "flag", flag("controllerManager", "concurrent-service-syncs")),
        (37, "flag", format!("{join}nodeRegistration: {{kubeletExtraArgs: [name: containerd]}}")),
        (37, "api", of_type("scheduling.k8s.io/v1alpha2", "Workload")),
        (37, "config-version", of_type("kubeadm.k8s.io/v1beta3", "InitConfiguration")),
    ] {
        let at = |minor: u32| found(&manifest, &format!("--target 1.{minor}"), "kind rule");
        assert_eq!(at(since - 1), [""; 0], "{manifest}");
        for minor in [since, 37] {
            assert_eq!(at(minor), [format!("blocker | removed-{rule}")], "{manifest}");
        }
    }
}

#[test]
fn inside_a_gap_of_the_table_a_removal_only_warns() {
    let manifest = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n\
                    featureGates: {EphemeralContainers: true}";
    let at = |minor: u32| found(manifest, &format!("--target 1.{minor}"), "kind message");
    let message =
        "the feature gate EphemeralContainers is removed after 1.25, and in 1.29 at the latest";
    assert_eq!(at(25), [""; 0]);
    assert_eq!(at(26), [format!("warning | {message}")]);
    assert_eq!(at(29), [format!("blocker | {message}")]);
}

#[test]
fn only_the_first_hop_must_read_kubeadms_stored_configuration() {
    let manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: kubeadm-config}\ndata:\n  \
                    ClusterConfiguration: '{apiVersion: kubeadm.k8s.io/v1beta3, kind: ClusterConfiguration}'";
    assert_eq!(found(manifest, "--from 1.30 --target 1.37", "kind"), [""; 0]);
    assert_eq!(found(manifest, "--from 1.36 --target 1.37", "kind"), ["blocker"]);
}

#[test]
fn runtimes_must_keep_up() {
    for (runtime, span, expected) in [
        ("containerd://1.7.28", "1.37", &["warning | move to containerd 2.2.0+ or 2.3.0+"][..]),
        (
            "containerd://1.7.28",
            "1.38",
            &["blocker | move the node to containerd 2, with upgrade_runtime"],
        ),
        (
            "containerd://1.7.28",
            "1.38 --from 1.38",
            &["blocker | move the node to containerd 2, with upgrade_runtime"],
        ),
        ("containerd://2.1.9", "1.38", &["warning | move to containerd 2.2.0+ or 2.3.0+"]),
        ("cri-o://1.31.2", "1.37", &["warning | move to cri-o 1.37"]),
        ("cri-o://1.31.2-3.el9", "1.31", &[]),
    ] {
        let mut findings = found(&node(runtime), &format!("--target {span}"), "kind fix");
        findings.retain(|finding| !finding.contains("unknown-version"));
        assert_eq!(findings, expected, "{runtime} {span}");
    }
}
