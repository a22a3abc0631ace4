//! Cluster DNS under Kubernetes' own controllers and scheduler.

use serde_json::{Value, json};

use super::{name, node_status, object, readiness};
use crate::plan::cluster::Cluster;
use crate::support::project::Output;
use crate::support::sshd::wait_until;

const LAST: &str = "is the last ready pod of cluster DNS";
const HASTY: &str = "drain_timeout=1 drain_force=true drain_bypass_budgets=true";

/// Its DNS can be known only by the address that the kubelets ask.
fn cluster() -> Cluster {
    let cluster = Cluster::start();
    cluster.start_component("kube-controller-manager", "--controllers deployment,replicaset");
    cluster.start_component("kube-scheduler", "");
    let room = |node| node_status(node, json!({"allocatable": {"pods": "10"}}));
    cluster.set_status(&["cp1", "w1", "w2"].map(room));
    let labels = json!({"app": "resolver"});
    let pod =
        json!({"terminationGracePeriodSeconds": 0, "containers": [{"name": "c", "image": "i"}]});
    let deployment = json!({"spec": {
        "replicas": 0, "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }});
    let service =
        json!({"spec": {"clusterIP": "10.96.0.10", "selector": labels, "ports": [{"port": 53}]}});
    let kubelet = json!({
        "metadata": {"namespace": "kube-system"}, "data": {"kubelet": "clusterDNS: [10.96.0.10]"},
    });
    cluster.stage(&[
        object("apps/v1", "Deployment", "resolver", deployment),
        object("v1", "Service", "resolver", service),
        object("v1", "ConfigMap", "kubelet-config", kubelet),
    ]);
    cluster
}

fn is_ready(pod: &Value) -> bool {
    pod["status"]["phase"] == "Running"
}

/// The nodes of the ready pods.
fn serving(cluster: &Cluster) -> Vec<Value> {
    cluster.pods().into_iter().filter(is_ready).map(|pod| pod["spec"]["nodeName"].clone()).collect()
}

/// Waits until there are that many pods, each with a node, and makes them ready.
fn start_pods(cluster: &Cluster, count: usize) {
    let mut pods = Vec::new();
    wait_until("the pods have nodes", || {
        pods = cluster.pods();
        pods.len() == count && pods.iter().all(|pod| pod["spec"]["nodeName"].is_string())
    });
    let status = json!({"status": {"phase": "Running", "conditions": readiness(true)}});
    let ready: Vec<_> =
        pods.iter().map(|pod| object("v1", "Pod", &name(pod), status.clone())).collect();
    cluster.set_status(&ready);
}

/// Starts afresh, with a ready pod on each of the nodes.
fn place(cluster: &Cluster, nodes: &[&str]) {
    cluster.kubectl("scale deployment resolver --replicas 0");
    wait_until("the pods are gone", || cluster.pods().is_empty());
    for (count, node) in (1..).zip(nodes) {
        cluster.kubectl("cordon cp1 w1 w2");
        cluster.kubectl(&format!("uncordon {node}"));
        cluster.kubectl(&format!("scale deployment resolver --replicas {count}"));
        start_pods(cluster, count);
    }
    cluster.kubectl("uncordon cp1 w1 w2");
    assert_eq!(serving(cluster).len(), nodes.len());
}

#[test]
fn no_drain_takes_the_last_ready_pod_of_dns() {
    let cluster = cluster();
    place(&cluster, &["w1", "w1"]);
    let refused = cluster.run("drain_workers", &["--limit", "w1,w2", "-e", HASTY]);
    refused.exits(2).says("(Service default/resolver), which has nowhere else to run");
    refused.never_says("] Cordon");

    // Both on one node: the second waits for the replacement of the first.
    let drain = cluster.spawn_drain(&["--limit", "w1"]);
    cluster.await_words(LAST);
    assert_eq!(serving(&cluster), ["w1"]);
    start_pods(&cluster, 2);
    Output::from(drain.wait_with_output().unwrap()).succeeds();
    assert_eq!(serving(&cluster), ["w2"]);

    // One on each node of a batch, and no replacement gets ready.
    place(&cluster, &["w1", "w2"]);
    cluster.kubectl("taint node cp1 node-role.kubernetes.io/control-plane-");
    cluster.run("drain_workers", &["--limit", "w1,w2", "-e", HASTY]).exits(2).says(LAST);
    assert_eq!(serving(&cluster).len(), 1);

    a_single_replica_gets_a_stand_in(&cluster);
}

fn a_single_replica_gets_a_stand_in(cluster: &Cluster) {
    place(cluster, &["w1"]);
    let generation =
        || cluster.kubectl("get deployment resolver -o jsonpath={.metadata.generation}");
    let (before, original) = (generation(), cluster.pod_names());
    let has_stand_in = || cluster.pod_names().contains(&"resolver-stand-in".to_owned());

    let mut killed = cluster.spawn_drain(&["--limit", "w1"]);
    wait_until("there is a stand-in", has_stand_in);
    killed.kill().unwrap();
    killed.wait().unwrap();
    assert_eq!(serving(cluster), ["w1"]);
    cluster.run("uncordon_workers", &[]).succeeds();
    assert_eq!(cluster.pod_names(), original);

    let drain = cluster.spawn_drain(&["--limit", "w1"]);
    start_pods(cluster, 2);
    cluster.await_words("resolver-stand-in serves until a replacement is ready");
    assert!(has_stand_in() && !cluster.pod_names().contains(&original[0]));
    start_pods(cluster, 2);
    Output::from(drain.wait_with_output().unwrap()).succeeds();
    assert!(!has_stand_in());
    assert!(matches!(&serving(cluster)[..], [node] if node != "w1"));
    assert_eq!(generation(), before);
}
