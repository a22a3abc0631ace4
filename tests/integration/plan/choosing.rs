//! Which nodes a Plan runs on, when, and under which hash.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use chrono::{TimeDelta, Utc};
use sha2::{Digest, Sha224};

use super::cluster::Cluster;
use super::plan_file;

const EVERY_NODE: &str = "concurrency: 2\nnodeSelector: {}";

/// An API server takes seconds to start, and none of these changes a node.
#[test]
fn a_plan_is_judged_before_any_node_is_touched() {
    let cluster = Cluster::start();
    the_example_works_as_it_is(&cluster);
    a_selector_must_match(&cluster);
    taints_and_labels_leave_nodes_out(&cluster);
    what_a_plan_refers_to_must_exist(&cluster);
    the_hash_is_the_controllers(&cluster);
    nothing_begins_outside_the_window(&cluster);
}

fn the_example_works_as_it_is(cluster: &Cluster) {
    let page = include_str!("../../../docs/plans.md");
    let example = page.split_once("```yaml\n").unwrap().1.split_once("```").unwrap().0;
    let output = cluster.apply(example, &["--check"]);
    output.succeeds().says("version 2026.1").says("to do: w1 + w2").never_says("WARNING");
    assert_eq!(cluster.states(), ["not selected", "pending", "pending"]);
}

fn a_selector_must_match(cluster: &Cluster) {
    let spec = "
        version: v1
        concurrency: 1
        nodeSelector: {matchLabels: {node-role.kubernetes.io/worker: true}}";
    (cluster.apply(&plan_file("true", spec), &[]).exits(2))
        .says("plan.yaml:22:3: its nodeSelector `node-role.kubernetes.io/worker=true` matches no")
        .says("kubernetes.io/hostname=w2")
        .says("kubeadm sets no worker role");
}

fn taints_and_labels_leave_nodes_out(cluster: &Cluster) {
    let plan = plan_file("true", &format!("version: v1\n{EVERY_NODE}"));
    let tolerant = format!("{plan}  tolerations: [{{operator: Exists}}]\n");
    cluster.apply(&tolerant, &["--check"]).succeeds().says("to do: cp1, then w1 + w2");
    cluster.kubectl("label node w2 plan.upgrade.cattle.io/work=disabled");
    (cluster.apply(&plan, &["--check"]).succeeds())
        .says("to do: w1\n")
        .says("does not tolerate node-role.kubernetes.io/control-plane:NoSchedule");
    assert_eq!(cluster.states(), ["tainted", "pending", "disabled"]);
}

fn what_a_plan_refers_to_must_exist(cluster: &Cluster) {
    let plan = plan_file("true", &format!("version: v1\n{EVERY_NODE}"));
    let (_, alone) = plan.split_once("---\n").unwrap();
    cluster.apply(alone, &[]).exits(2).says("plan.yaml:7:7: Secret work is neither in the files");

    let exposing = plan.replace(
        "upgrade.sh]",
        "upgrade.sh, $(KEY)]\n    envs: [{name: KEY, valueFrom: {secretKeyRef: {name: work, key: licence}}}]",
    );
    cluster.apply(&exposing, &[]).exits(2).says("would put a Secret's value on a command line");
}

/// The controller hashes a Secret with kubectl's code, so kubectl says what to expect.
fn the_hash_is_the_controllers(cluster: &Cluster) {
    let create = "-n system-upgrade create secret generic work --type Opaque \
                  --from-literal 'b=<+>?' --from-literal a=1.30";
    let named = cluster.kubectl(&format!("{create} --append-hash --dry-run=client -o name"));
    let suffix = named.rsplit('-').next().unwrap();
    let hash = hex::encode(Sha224::digest(format!("v1.2-k3s1system-upgradedebian{suffix}")));
    cluster.kubectl(create);

    let channel = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = channel.local_addr().unwrap();
    let server = thread::spawn(move || {
        let (mut stream, _) = channel.accept().unwrap();
        BufReader::new(&stream).lines().map(Result::unwrap).find(String::is_empty);
        let answer = "HTTP/1.1 302 Found\r\nLocation: /tag/v1.2+k3s1\r\nContent-Length: 0\r\n\r\n";
        stream.write_all(answer.as_bytes()).unwrap();
    });
    let plan = |release: &str| {
        let file = plan_file("true", &format!("{release}\n{EVERY_NODE}"));
        let annotated = "annotations: {upgrade.cattle.io/digest: spec.upgrade.image}, name:";
        file.split_once("---\n").unwrap().1.replacen("name:", annotated, 1)
    };
    let from_cluster = plan(&format!("channel: http://{address}/stable"));
    cluster.apply(&from_cluster, &["--check"]).succeeds().says(&format!("k3s1, hash {hash}"));
    server.join().unwrap();

    let secret =
        "{kind: Secret, metadata: {name: work}, data: {b: PCs+Pw==}, stringData: {a: 1.30}}";
    let from_file = format!("{secret}\n---\n{}", plan("version: v1.2+k3s1"));
    cluster.kubectl("-n system-upgrade delete secret work");
    cluster.kubectl(&format!("label node w1 plan.upgrade.cattle.io/work={hash}"));
    cluster.apply(&from_file, &[]).succeeds().says("done: w1").says("Nothing to do");
}

fn nothing_begins_outside_the_window(cluster: &Cluster) {
    let [start, end] = [6, 7].map(|hours| (Utc::now() + TimeDelta::hours(hours)).format("%R"));
    let spec =
        format!("version: v1\n{EVERY_NODE}\nwindow:\n  startTime: {start}\n  endTime: {end}");
    cluster.apply(&plan_file("true", &spec), &[]).exits(12).says("outside the window");
    assert_eq!(cluster.states(), ["tainted", "pending", "disabled"]);
}
