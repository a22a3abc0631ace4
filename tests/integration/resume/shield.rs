//! What signals do to kubeadm and to a drain, against a real API server. kubeadm is stood in for,
//! so that it can be held half-way.

use rustix::process::Signal;
use serde_json::json;

use super::Running;
use crate::plan::cluster::Cluster;
use crate::support::sshd::wait_until;

/// It prints more than any pipe holds after `/run/go`, and stops at a write that fails.
const KUBEADM: &str = r#"#!/bin/sh
[ "$1" = version ] && exec echo v1.33.4
touch /run/started
until [ -e /run/go ]; do sleep 0.05; done
yes swapping the manifests | head -c 1000000 >&2 && touch /run/finished
"#;
const UPGRADE: &str = "refit.k8s.kubeadm_upgrade: {version: 1.33.4, discard_manifest_edits: true}";
const WAITING: &str = "waiting for kubeadm on w1";

#[test]
fn signals_end_a_drain_but_never_kubeadm() {
    let cluster = Cluster::start();
    cluster.stand_in_for_kubeadm("w1", KUBEADM);

    write_play(&cluster, UPGRADE);
    two_signals_wait_for_kubeadm(&cluster);
    for fallback in ["", "1"] {
        a_third_at_the_nodes_own_terminal_leaves_it_running(&cluster, fallback);
    }
    a_drain_is_recorded_as_interrupted(&cluster);
}

fn write_play(cluster: &Cluster, task: &str) {
    let connect = "refit.k8s.connect: {control_planes: [cp1], workers: [w1, w2]}";
    let play =
        format!("- {{hosts: w1, gather_facts: no, become: yes, tasks: [{connect}, {task}]}}");
    cluster.project.write("play.yml", play);
}

fn has(cluster: &Cluster, file: &str) -> bool {
    !cluster.on("w1", &format!("ls /run/{file} 2>/dev/null || true")).is_empty()
}

fn two_signals_wait_for_kubeadm(cluster: &Cluster) {
    let running = Running::play(&cluster.project).until(|| has(cluster, "started"));
    let running = running.signal(Signal::HUP).until_it_says("is gone");
    let running = running.signal(Signal::INT).until_it_says("except for kubeadm on w1");
    let running = running.signal(Signal::TERM).until_it_says(WAITING);
    // Time for refit to end it, if it were going to.
    cluster.on("w1", "sleep 1; touch /run/go");
    running.finish().exits(99).recap("w1", "changed=1 failed=0");
    assert!(has(cluster, "finished"));
}

/// A terminal signals its whole foreground group, and hangs up on its session when refit has gone.
fn a_third_at_the_nodes_own_terminal_leaves_it_running(cluster: &Cluster, fallback: &str) {
    let project = &cluster.project;
    project.write("host_vars/w1.yml", "ansible_connection: local");
    project.write("printed", "");
    let (folder, state) = (project.path(""), project.state());
    cluster.on(
        "w1",
        &format!(
            "cd {} && rm -f /run/started /run/go /run/finished /run/keys /run/code && mkfifo /run/keys
             (env -i PATH=/usr/local/sbin:/usr/bin:/bin HOME=/run REFIT_STATE_DIR={} REFIT_NO_AGENT={fallback} \
                script -qfec 'exec {} run -i hosts play.yml' /dev/null; echo $? >/run/code) 0<>/run/keys >printed 2>&1 &",
            folder.display(),
            state.display(),
            project.binary.display()
        ),
    );
    let until = |condition: &dyn Fn() -> bool| {
        wait_until("refit gets there", || condition() || has(cluster, "code"));
        assert!(condition(), "{}", project.read("printed"));
    };
    until(&|| has(cluster, "started"));
    for answer in ["except for kubeadm", WAITING, "without the result of kubeadm"] {
        cluster.on("w1", r"printf '\003' >/run/keys");
        until(&|| project.read("printed").contains(answer));
    }
    wait_until("refit has left", || cluster.on("w1", "cat /run/code 2>/dev/null || true") == "99");
    cluster.on("w1", "touch /run/go");
    wait_until("kubeadm finishes", || has(cluster, "finished"));
    project.write("host_vars/w1.yml", "{}");
}

/// With no kubelet, an evicted pod never goes.
fn a_drain_is_recorded_as_interrupted(cluster: &Cluster) {
    let spec = json!({"nodeName": "w1", "containers": [{"name": "web", "image": "web"}]});
    cluster.create(&[json!({"kind": "Pod", "metadata": {"name": "web"}, "spec": spec})]);
    cluster.kubectl("cordon w1");
    write_play(cluster, "refit.k8s.drain: {force: true}");
    let is_evicted = || cluster.kubectl("get pod web -o json").contains("deletionTimestamp");
    let running = Running::play(&cluster.project).until(is_evicted);
    let output =
        running.signal(Signal::INT).until_it_says("interrupted").signal(Signal::INT).finish();
    output.exits(99).says("the task was interrupted").says(r#""interrupted": true"#);
    output.never_says("timed out").never_says("timedout");
}
