//! Where the rules treat a real API server's objects otherwise than saved ones.

use serde_json::{Value, json};

use super::lines;
use crate::plan::cluster::Cluster;

const PREFLIGHT: &str = "- hosts: cp1
  gather_facts: false
  become: true
  check_mode: true
  roles: [kubernetes_cluster]
  tasks:
    - refit.k8s.preflight: {version: '{{ target }}', waive: '{{ waive.split() }}', report: report.json, patience: 0}
";

#[test]
fn the_preflight_knows_where_the_rules_end_and_trusts_no_etcd_tag() {
    let cluster = Cluster::start();
    let container = json!({"name": "etcd", "image": "r.example/etcd:3.5.16-0"});
    cluster.create(&[
        json!({"kind": "Pod", "metadata": {"name": "etcd"}, "spec": {"containers": [container]}}),
    ]);
    cluster.kubectl(
        "create --validate=false -f - <<'END'
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: psp},
 rules: [{apiGroups: [policy], resources: [podsecuritypolicies], verbs: [use]}]}
END",
    );
    cluster.kubectl("-n default create rolebinding psp --clusterrole psp --user someone");
    cluster.project.write("play.yml", PREFLIGHT);
    let run =
        |variables| cluster.project.refit(["run", "play.yml", "-i", "hosts", "-e", variables]);
    run("target=1.38.0 waive=single-replica").exits(2).says("unknown-version:Kubernetes/1.38");
    run("target=1.38.0 waive=unknown-version").succeeds();
    let report: Value = serde_json::from_str(&cluster.project.read("report.json")).unwrap();
    let mut findings = lines(report["findings"].as_array().unwrap(), "kind rule");
    findings.retain(|finding| !finding.ends_with("not-checked"));
    let grant = "warning | pod-security-policy-rbac";
    // This cluster has no static pod that says where its etcd is.
    assert_eq!(findings, ["warning | etcd-health", grant, grant, "waived | unknown-version"]);

    run("target=1.33.4-00 waive=unknown-version")
        .exits(2)
        .says("no suffix such as a package's -00");
}

#[test]
fn a_kube_proxy_that_cannot_find_the_api_blocks_unless_it_is_parked() {
    let cluster = Cluster::start();
    cluster.project.write("play.yml", PREFLIGHT);
    let run = || {
        cluster.project.refit(["run", "play.yml", "-i", "hosts", "-e", "target=1.33.4 waive=''"])
    };
    let point_at = |server: &str| {
        let authority = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt";
        let entry = json!({"cluster": {"server": server, "certificate-authority": authority}});
        let data = json!({"kubeconfig.conf": json!({"clusters": [entry]}).to_string()});
        let metadata = json!({"name": "kube-proxy", "namespace": "kube-system"});
        cluster.kubectl("-n kube-system delete configmap kube-proxy --ignore-not-found");
        cluster.create(&[json!({"kind": "ConfigMap", "metadata": metadata, "data": data})]);
    };
    cluster.kubectl(
        "-n kube-system create --validate=false -f - <<'END'
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: kube-proxy}, spec: {selector: {matchLabels: {a: b}},
 template: {metadata: {labels: {a: b}}, spec: {containers: [{name: proxy, image: r.example/proxy}]}}}}
END",
    );

    point_at("https://127.0.0.1:9");
    run().succeeds();
    cluster.kubectl(
        r#"-n kube-system patch daemonset kube-proxy --subresource status --type merge \
           --patch '{"status": {"desiredNumberScheduled": 3}}'"#,
    );
    run().exits(2).says("kube-proxy-server:ConfigMap/kube-system/kube-proxy").says("refused");
    point_at(&cluster.kubectl("config view -o 'jsonpath={.clusters[0].cluster.server}'"));
    run().succeeds();
}
