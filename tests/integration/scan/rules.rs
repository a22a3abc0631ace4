//! The bundled rules, on saved objects.

use super::found;

fn deployment(pod_spec: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web}}\nspec:\n  replicas: 2\n  \
         template:\n    metadata: {{labels: {{app: web}}}}\n    spec: {pod_spec}\n"
    )
}

#[test]
fn an_api_goes_by_group_version_and_kind() {
    for (version, kind, removed) in [
        ("extensions/v1beta1", "Deployment", 16),
        ("extensions/v1beta1", "Ingress", 22),
        ("rbac.authorization.k8s.io/v1alpha1", "Role", 23),
        ("rbac.authorization.k8s.io/v1beta1", "ClusterRoleBinding", 22),
        ("storage.k8s.io/v1beta1", "CSIDriver", 22),
        ("storage.k8s.io/v1beta1", "CSIStorageCapacity", 27),
        ("resource.k8s.io/v1alpha2", "ResourceClass", 31),
        ("flowcontrol.apiserver.k8s.io/v1beta3", "FlowSchema", 32),
        ("storage.k8s.io/v1beta1", "VolumeAttributesClass", 37),
    ] {
        let manifest = format!("apiVersion: {version}\nkind: {kind}\nspec: {{replicas: 2}}\n");
        let at = |minor: u32| found(&manifest, &format!("--target 1.{minor}"), "kind message");
        assert_eq!(at(removed - 1), [""; 0]);
        assert_eq!(at(removed), [format!("blocker | {version} {kind} is removed in 1.{removed}")]);
    }
}

#[test]
fn cert_managers_old_versions_block_for_any_target() {
    let manifest = ["v1alpha2", "v1alpha3", "v1beta1", "v1"]
        .map(|version| format!("apiVersion: cert-manager.io/{version}\nkind: Certificate\n"))
        .join("---\n");
    let lines = found(&manifest, "--target 1.16", "kind rule line");
    assert_eq!(lines, [1, 4, 7].map(|line| format!("blocker | cert-manager-api | {line}")));
}

#[test]
fn pod_security_policies_warn_and_then_block() {
    let at =
        |target| found("apiVersion: policy/v1beta1\nkind: PodSecurityPolicy", target, "kind rule");
    assert_eq!(at("--target 1.20"), [""; 0]);
    assert_eq!(at("--target 1.24"), ["warning | pod-security-policy"]);
    assert_eq!(at("--target 1.25"), ["blocker | pod-security-policy"]);
}

#[test]
fn roles_that_name_a_pod_security_policy_warn_with_their_bindings() {
    let object = |kind: &str, namespace: &str, name: &str, rest: String| {
        format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: {kind}, \
             metadata: {{namespace: {namespace}, name: {name}}}, {rest}}}\n"
        )
    };
    let binds = |kind: &str, name: &str| format!("roleRef: {{kind: {kind}, name: {name}}}");
    let grants = |group: &str, more: &str| {
        format!("rules: [{{apiGroups: [{group}], resources: [pods, podsecuritypolicies]{more}}}]")
    };
    let manifest = [
        object("RoleBinding", "a", "before", binds("ClusterRole", "wide")),
        object("ClusterRole", "stray", "wide", grants("extensions", "")),
        object("Role", "a", "psp", grants("policy", ", resourceNames: [strict]")),
        object("RoleBinding", "a", "here", binds("Role", "psp")),
        object("RoleBinding", "b", "elsewhere", binds("Role", "psp")),
        object("ClusterRoleBinding", "''", "namesake", binds("ClusterRole", "psp")),
        object("Role", "a", "foreign", grants("example.com", "")),
    ]
    .join("---\n");
    assert_eq!(found(&manifest, "--target 1.20", "kind"), [""; 0]);
    assert_eq!(
        found(&manifest, "--target 1.25", "kind line object evidence"),
        [
            "warning | 1 | RoleBinding a/before | it binds the ClusterRole wide",
            "warning | 3 | ClusterRole stray/wide | it has a rule for podsecuritypolicies",
            "warning | 5 | Role a/psp | it grants the policy strict",
            "warning | 7 | RoleBinding a/here | it binds the Role psp",
        ]
    );
}

#[test]
fn in_tree_volumes_are_found_wherever_they_are_named() {
    let manifest = deployment("{volumes: [{name: a, csi: {}}, {name: b, rbd: {}}]}")
        + "---\n{apiVersion: v1, kind: PersistentVolume, spec: {cinder: {volumeID: a}}}
---\n{apiVersion: v1, kind: PersistentVolume, spec: {cinder: {}}, metadata: {annotations: {pv.kubernetes.io/migrated-to: x}}}
---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: kubernetes.io/cinder}
---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: kubernetes.io/no-provisioner}";
    assert_eq!(
        found(&manifest, "--target 1.26", "kind evidence"),
        [
            "blocker | it has spec.cinder",
            "warning | it has spec.template.spec.volumes[1].rbd",
            "warning | provisioner has `kubernetes.io/cinder`"
        ]
    );
}

#[test]
fn retired_labels_come_with_their_replacement() {
    let manifest = deployment(
        "
      nodeSelector: {beta.kubernetes.io/os: linux, node-role.kubernetes.io/master: '', beta.kubernetes.io/fluentd-ds-ready: 'true'}
      tolerations: [{key: node-role.kubernetes.io/master}]
      topologySpreadConstraints: [{topologyKey: failure-domain.beta.kubernetes.io/zone}]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: beta.kubernetes.io/instance-type}]}]",
    );
    assert_eq!(
        found(&manifest, "--target 1.24", "kind line fix"),
        [
            "blocker | 9 | select on node-role.kubernetes.io/control-plane",
            "warning | 9 | select on a label of your own, since this one has no successor",
            "warning | 15 | select on node.kubernetes.io/instance-type",
            "warning | 9 | select on kubernetes.io/os",
            "warning | 11 | select on topology.kubernetes.io/zone",
        ]
    );
}

#[test]
fn bitnami_images_need_a_group_across_1_20() {
    let containers = "containers: [{image: docker.io/bitnami/redis:6}, {image: redis}, \
                      {image: bitnami/nginx, securityContext: {runAsGroup: 0}}]";
    let manifest = deployment(&format!("{{{containers}}}"));
    for crossing in ["--target 1.20", "--from 1.19 --target 1.22"] {
        assert_eq!(found(&manifest, crossing, "rule"), ["bitnami-run-as-group"]);
    }
    for beside in ["--target 1.19", "--target 1.33", "--from 1.20 --target 1.21"] {
        assert_eq!(found(&manifest, beside, "rule"), [""; 0]);
    }
    let grouped = deployment(&format!("{{securityContext: {{runAsGroup: 1}}, {containers}}}"));
    assert_eq!(found(&grouped, "--target 1.20", "rule"), [""; 0]);
}

#[test]
fn flags_and_gates_are_found_in_pods_and_configurations() {
    let manifest = r#"
        apiVersion: v1
        kind: Pod
        spec:
          containers:
            - command: [/bin/kube-apiserver, --enable-admission-plugins, "NodeRestriction,SecurityContextDeny"]
              args: ["--feature-gates=AppArmorX=true,KMSv2=true"]
            - command: [cloud-thing, --cloud-config=/c]
        ---
        apiVersion: kubeadm.k8s.io/v1beta3
        kind: ClusterConfiguration
        controllerManager:
          extraArgs: {pod-eviction-timeout: 1m, cloud-config: /c}
        ---
        apiVersion: kubeadm.k8s.io/v1beta4
        kind: ClusterConfiguration
        apiServer:
          extraArgs: [{name: cloud-config, value: /c}]
        ---
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: kubelet-config}
        data:
          kubelet: |
            apiVersion: kubelet.config.k8s.io/v1beta1
            kind: KubeletConfiguration
            featureGates: {CPUManager: true, SizeMemoryBackedVolumes: true}
        "#;
    assert_eq!(
        found(manifest, "--target 1.33", "line evidence"),
        [
            "23 | kubelet is given the feature gate CPUManager",
            "6 | kube-apiserver is given the feature gate KMSv2",
            "17 | kube-apiserver is given --cloud-config",
            "12 | kube-controller-manager is given --pod-eviction-timeout",
            "5 | kube-apiserver is given SecurityContextDeny in --enable-admission-plugins",
        ]
    );
}

#[test]
fn a_runtime_is_held_to_the_targets_list() {
    for (version, warnings) in
        [("1.6.39~ds1", 1), ("1.7.27", 1), ("1.7.28", 0), ("2.0.9", 1), ("2.4.0", 0)]
    {
        let node = format!(
            "apiVersion: v1\nkind: Node\nstatus:\n  nodeInfo:\n    containerRuntimeVersion: containerd://{version}"
        );
        assert_eq!(
            found(&node, "--target 1.35", "rule"),
            vec!["runtime-version"; warnings],
            "{version}"
        );
    }
}

#[test]
fn a_budget_is_impossible_by_itself_or_for_its_workload() {
    for (limit, blockers) in [
        ("maxUnavailable: 0", 1),
        ("maxUnavailable: 1", 0),
        ("minAvailable: 100%", 1),
        ("minAvailable: 2", 1),
        ("minAvailable: 1", 0),
        ("minAvailable: 51%", 1),
        ("minAvailable: 50%", 0),
    ] {
        let manifest = format!(
            "apiVersion: policy/v1\nkind: PodDisruptionBudget\nspec:\n  {limit}\n  \
             selector: {{matchLabels: {{app: web}}}}\n---\n{}",
            deployment("{}")
        );
        let expected = vec!["blocker | impossible-budget | 4"; blockers];
        assert_eq!(found(&manifest, "--target 1.33", "kind rule line"), expected, "{limit}");
    }
}

#[test]
fn one_replica_warns_whether_written_or_implied() {
    for replicas in ["replicas: 1", "paused: false"] {
        let manifest = deployment("{}").replace("replicas: 2", replicas);
        assert_eq!(found(&manifest, "--target 1.33", "kind rule"), ["warning | single-replica"]);
    }
}
