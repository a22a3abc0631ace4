//! What add_nodes and remove_nodes refuse, and the removal of a dead worker.

use serde_json::json;

use crate::plan::cluster::Cluster;
use crate::support::kubeadm::kubeadm;
use crate::support::project::Output;

const CONFIRMED: [&str; 2] = ["-e", "remove_confirm=true"];

fn run(cluster: &Cluster, playbook: &str, more: &[&str]) -> Output {
    cluster.project.refit([&["run", playbook, "-i", "hosts"], more].concat())
}

fn remove(cluster: &Cluster, host: &str, more: &[&str]) -> Output {
    run(cluster, "remove_nodes", &[&["--limit", host], more].concat())
}

#[test]
#[ignore = "slow: scripts/test --full runs it"]
fn only_a_host_that_is_really_dead_is_removed_without_its_help() {
    let cluster = Cluster::start();
    cluster.kubectl("label node w2 rack=7");
    cluster.kubectl("taint node w2 gpu=yes:NoExecute");
    run(&cluster, "remove_nodes", &CONFIRMED).exits(2).says("Choose the hosts to remove");
    remove(&cluster, "cp1", &CONFIRMED).exits(2).says("no control plane that is Ready");
    remove(&cluster, "w2", &[]).exits(2).says("remove_confirm=true").says("delete the Node w2");

    let manifests = "/etc/kubernetes/manifests";
    cluster.on("w1", &format!("mkdir -p {manifests} && echo 'kind: Pod' >{manifests}/etcd.yaml"));
    remove(&cluster, "w1", &CONFIRMED).exits(2).says("external etcd");

    cluster.project.write("host_vars/w2.yml", "ansible_ssh_executable: /bin/false");
    remove(&cluster, "w2", &CONFIRMED).exits(2).says("it still works for the cluster");
    let down = json!({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}});
    cluster.kubectl(&format!("patch node w2 --subresource status --patch '{down}'"));
    remove(&cluster, "w2", &["--check"])
        .succeeds()
        .says("label rack=7")
        .says("Make sure that it is off");
    assert_eq!(cluster.kubectl("get nodes -o name"), "node/cp1\nnode/w1\nnode/w2");

    remove(&cluster, "w2", &CONFIRMED).succeeds();
    assert_eq!(cluster.kubectl("get nodes -o name"), "node/cp1\nnode/w1");
    let kept = cluster.kubectl("-n kube-system get configmaps -l refit/removed-node -o yaml");
    assert!(
        kept.contains("rack") && kept.contains("NoExecute") && !kept.contains("hostname"),
        "{kept}"
    );
    remove(&cluster, "w2", &[]).succeeds().says("nothing to do");
    run(&cluster, "drain_workers", &["--limit", "w1"]).exits(2).says("join it with add_nodes");
}

#[test]
#[ignore = "slow: scripts/test --full runs it"]
fn a_host_is_checked_before_it_joins() {
    let cluster = Cluster::start();
    cluster.on("cp1", &format!("ln -s {} /usr/local/bin", kubeadm("1.33.4").display()));
    let version = cluster.on("cp1", "kubeadm version -o short");
    let stored = |namespace, name, key: &str, text: String| json!({"kind": "ConfigMap", "metadata": {"namespace": namespace, "name": name}, "data": {key: text}});
    let configuration = format!(
        "{{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, kubernetesVersion: {version}, networking: {{}}}}"
    );
    cluster.create(&[
        stored("kube-system", "kubeadm-config", "ClusterConfiguration", configuration),
        stored(
            "kube-public",
            "cluster-info",
            "kubeconfig",
            "clusters: [{cluster: {server: 'https://127.0.0.1:1'}}]".into(),
        ),
    ]);
    let add = |more: &[&str]| {
        let settings = [
            "--limit",
            "w2",
            "-e",
            "join_address=127.0.0.1",
            "-e",
            "join_node_name=w2",
            "-e",
            "join_like=cp1",
        ];
        run(&cluster, "add_nodes", &[&settings, more].concat())
    };
    add(&[]).exits(2).says("there is a Node w2").says("remove_nodes with --limit w2");

    cluster.kubectl("delete node w2");
    add(&["--check", "-e", "join_replaces=w9", "-e", "cri_socket=/run/none.sock"])
        .exits(2)
        .says("/run/none.sock")
        .says("cannot reach the cluster")
        .says("kubeadm:kubelet-bootstrap")
        .says("to replace w9");

    for host in ["cp1", "w2"] {
        cluster.on(host, "mkdir -p /etc/kubernetes/pki && cd /etc/kubernetes/pki && openssl req -x509 -newkey ed25519 -nodes -keyout ca.key -out ca.crt -subj /CN=kubernetes 2>&1");
    }
    add(&[]).exits(2).says("host w2 belongs to another cluster");
    assert_eq!(cluster.kubectl("-n kube-system get secrets -o name"), "");
}
