//! Where the pods of a drained node would go. The real scheduler checks the answers.

use serde_json::{Value, json};

use super::{budget, name, node, node_status, object, pod, readiness};
use crate::plan::cluster::Cluster;
use crate::support::sshd::wait_until;

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const HOSTNAME: &str = "kubernetes.io/hostname";
const PREFLIGHT: &str = "
- hosts: all
  gather_facts: false
  roles: [kubernetes_cluster]
  tasks:
    - refit.k8s.preflight: {version: 1.33.4, hosts: [w1], waive: '{{ waive | default([]) }}'}
      run_once: true
";

fn requests(amounts: Value) -> Value {
    json!({"containers": [{"resources": {"requests": amounts, "limits": amounts}}]})
}

fn near(kind: &str, app: &str) -> Value {
    let term = json!({"topologyKey": HOSTNAME, "labelSelector": {"matchLabels": {"app": app}}});
    json!({"affinity": {kind: {REQUIRED: [term]}}})
}

fn nodes_with(key: &str, operator: &str, value: &str) -> Value {
    let requirement = json!({"key": key, "operator": operator, "values": [value]});
    json!({"nodeSelectorTerms": [{"matchExpressions": [requirement]}]})
}

fn spread(app: &str, skew: i32) -> Value {
    json!({"topologySpreadConstraints": [{
        "maxSkew": skew, "topologyKey": HOSTNAME, "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": app}},
    }]})
}

/// The pods of w1, each with what keeps it from the other nodes, if anything does.
fn cases() -> Vec<(&'static str, Value, Option<&'static str>)> {
    let generation = |operator| json!({"affinity": {"nodeAffinity": {REQUIRED: nodes_with("generation", operator, "4")}}});
    let on = |pool, tolerations: Value| json!({"nodeSelector": {"pool": pool}, "tolerations": tolerations});
    let port =
        |number| json!({"containers": [{"ports": [{"containerPort": 80, "hostPort": number}]}]});
    let claim =
        |name| json!({"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": name}}]});
    let init =
        json!({"name": "init", "image": "i", "resources": {"requests": {"memory": "1100M"}}});
    let mut urgent = requests(json!({"example.com/gpu": 1}));
    urgent["priorityClassName"] = "system-cluster-critical".into();
    vec![
        ("small", requests(json!({"cpu": "500m", "memory": "1050M"})), None),
        ("large", requests(json!({"cpu": "1.6"})), Some("no room for more cpu")),
        ("slow-start", json!({"initContainers": [init]}), Some("no room for more memory")),
        ("urgent", urgent, None),
        ("picky", json!({"nodeSelector": {"disk": "ssd"}}), Some("its node selector")),
        ("modern", generation("Gt"), None),
        ("dated", generation("Lt"), Some("its node selector or affinity")),
        ("tolerant", on("batch", json!([{"key": "batch", "value": "yes"}])), None),
        (
            "intolerant",
            on("batch", json!([{"key": "batch", "value": "no"}])),
            Some("the taint batch"),
        ),
        ("crowded", on("control", json!([{"operator": "Exists"}])), Some("no room for more pods")),
        ("apart.1", near("podAntiAffinity", "apart"), Some("pod anti-affinity")),
        ("shunned", json!({}), Some("pod anti-affinity")),
        ("friend", near("podAffinity", "apart"), None),
        ("follower", near("podAffinity", "agent"), Some("its pod affinity")),
        ("port-free", port(81), None),
        ("port-taken", port(80), Some("its host port")),
        ("even.1", spread("even", 1), Some("its topology spread")),
        ("uneven.1", spread("uneven", 2), None),
        ("local", claim("local"), Some("the place of its volume local")),
        ("zonal", claim("zonal"), None),
    ]
}

fn volume(name: &str, key: &str, value: &str) -> [Value; 2] {
    let volume = json!({"spec": {
        "capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "local": {"path": "/data"},
        "claimRef": {"namespace": "default", "name": name},
        "nodeAffinity": {"required": nodes_with(key, "In", value)},
    }});
    let claim = json!({
        "metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
        "spec": {
            "accessModes": ["ReadWriteOnce"], "volumeName": name,
            "resources": {"requests": {"storage": "1Gi"}},
        },
    });
    [
        object("v1", "PersistentVolume", name, volume),
        object("v1", "PersistentVolumeClaim", name, claim),
    ]
}

fn cluster() -> Cluster {
    let cluster = Cluster::start();
    let room = |cpu, memory| json!({"allocatable": {"cpu": cpu, "memory": memory, "pods": 50, "example.com/gpu": 1}});
    cluster.set_status(&[
        node_status("cp1", json!({"allocatable": {"pods": 1}})),
        node_status("w1", room(8, "8Gi")),
        node_status("w2", room(2, "1Gi")),
    ]);
    cluster.kubectl("label node cp1 pool=control");
    cluster.kubectl("label node w1 disk=ssd zone=a generation=3");
    cluster.kubectl("label node w2 zone=a generation=10");
    let status = json!({"allocatable": {"pods": 5}, "conditions": readiness(true)});
    let mut batch = node("batch", json!({"pool": "batch"}), status);
    batch["spec"] = json!({"taints": [{"key": "batch", "value": "yes", "effect": "NoSchedule"}]});

    let on_w2 = [
        ("filler", requests(json!({"cpu": "500m"}))),
        ("trainer", requests(json!({"example.com/gpu": 1}))),
        ("apart.2", json!({})),
        ("loner", near("podAntiAffinity", "shunned")),
        ("proxy", json!({"containers": [{"ports": [{"containerPort": 80, "hostPort": 80}]}]})),
        ("even.2", json!({})),
        ("uneven.2", json!({})),
    ];
    let mut objects = vec![batch];
    objects.extend([volume("local", HOSTNAME, "w1"), volume("zonal", "zone", "a")].concat());
    objects.extend(on_w2.map(|(name, spec)| pod(name, "w2", "ReplicaSet", spec)));
    objects.extend(
        [("agent", "w1"), ("tenant", "cp1")]
            .map(|(name, node)| pod(name, node, "DaemonSet", json!({}))),
    );
    objects.extend(cases().into_iter().map(|(name, spec, _)| pod(name, "w1", "ReplicaSet", spec)));
    cluster.stage(&objects);
    cluster.project.write("group_vars/all.yml", "unmanaged_nodes: [batch]");
    cluster
}

#[test]
#[ignore = "takes about a minute: scripts/test --full runs it"]
fn the_pods_that_find_no_node_are_named_and_a_budget_that_needs_them_blocks() {
    let cluster = cluster();
    a_budget_blocks_only_when_that_is_sure(&cluster);

    let drained = cluster.run("drain_workers", &["--limit", "w1"]);
    let text = drained.succeeds().text();
    for (name, _, cause) in cases() {
        let warning =
            text.lines().find(|line| line.contains(&format!("default/{name} on w1: no node")));
        assert_eq!(warning.is_some(), cause.is_some(), "{name} in:\n{text}");
        assert!(
            warning.zip(cause).is_none_or(|(line, cause)| line.contains(cause)),
            "{name} in:\n{text}"
        );
    }

    let replacement = |(name, spec, _)| pod(name, "", "ReplicaSet", spec);
    cluster.send("create", &cases().into_iter().map(replacement).collect::<Vec<_>>());
    cluster.start_component("kube-scheduler", "");
    let mut stranded: Vec<_> = cases().iter().filter_map(|case| case.2.map(|_| case.0)).collect();
    stranded.sort_unstable();
    wait_until("the scheduler leaves just those pods Pending", || {
        let mut pods = cluster.pods();
        pods.retain(|pod| pod["spec"]["nodeName"].is_null());
        pods.iter().all(|pod| pod["status"]["conditions"][0]["reason"] == "Unschedulable")
            && pods.iter().map(name).eq(stranded.iter().copied())
    });
}

fn a_budget_blocks_only_when_that_is_sure(cluster: &Cluster) {
    const BLOCKER: &str = "budget default/web can spare 1 of its pods, but 2 must leave";
    let web = |name| pod(name, "w1", "ReplicaSet", json!({"nodeSelector": {"disk": "ssd"}}));
    // The budget of `apart` can spare the one pod that waits.
    cluster.stage(&[web("web.1"), web("web.2"), budget("web", 2, 1), budget("apart", 2, 1)]);
    let refused = cluster.run("drain_workers", &["--limit", "w1"]);
    refused.exits(2).says(BLOCKER).never_says("budget default/apart").never_says("] Cordon");

    cluster.project.write("preflight.yml", PREFLIGHT);
    let id = "drain-blocked:PodDisruptionBudget/default/web";
    cluster.run("preflight.yml", &[]).exits(2).says(id).says(BLOCKER).says("default/local on w1");
    cluster.run("preflight.yml", &["-e", &format!("waive={id}")]).succeeds();

    let check = ["--limit", "w1", "--check", "-e", "drain_bypass_budgets=app=web"];
    cluster.run("drain_workers", &check).succeeds().never_says(BLOCKER);
    cluster.kubectl("create configmap --namespace kube-system cluster-autoscaler-status");
    cluster
        .run("drain_workers", &check[..3])
        .succeeds()
        .never_says(BLOCKER)
        .says("default/web.2 on w1");
    cluster.kubectl("delete pods web.1 web.2");
}
