//! What holds an upgrade back: its gates, and the Prometheus queries of the health gate. The
//! cluster is that of `upgrade`, with a real API server.

mod prometheus;
mod terminal;

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::plan::cluster::Cluster;
use crate::support::project::Output;
use crate::support::sshd::wait_until;

const RUN: &str = "run -i hosts -e @gateless.json";
const LEASE: &str = "-n kube-system get lease refit-upgrade --ignore-not-found -o name";

/// Two hops, with both workers in one batch but for the gates, which `gates.json` sets.
fn cluster(gates: &Value) -> Cluster {
    let cluster = crate::upgrade::cluster();
    let settings = json!({
        "kubernetes_version": "1.34.3",
        "kubernetes_upgrade_path": ["1.33.4"],
        "kubernetes_cache_dir": "/var/lib/cache",
        "max_parallel_workers": 2,
    });
    cluster.project.write("gateless.json", settings.to_string());
    cluster.project.write("gates.json", json!({"upgrade_gate": gates}).to_string());
    cluster
}

fn run(cluster: &Cluster, arguments: &str) -> Output {
    cluster.project.refit(RUN.split(' ').chain(arguments.split(' ')))
}

/// Those of cp1, w1 and w2.
fn versions(cluster: &Cluster) -> String {
    cluster.kubectl("get nodes -o 'jsonpath={.items[*].status.nodeInfo.kubeletVersion}'")
}

#[test]
fn a_gate_holds_until_its_own_approval_or_its_command_succeeds() {
    let command = "echo $REFIT_GATE $REFIT_HOP >>tries; [ $(wc -l <tries) -gt 1 ]";
    let cluster =
        cluster(&json!({"after_control_plane": "ask", "after_first_worker": {"command": command}}));
    let project = &cluster.project;
    let approval = "upgrade_approve=after_control_plane@1.33.4";

    let outputs = "--junit junit.xml --prometheus run.prom --summary summary.md";
    run(&cluster, &format!("upgrade_cluster -e @gates.json {outputs}")).exits(15).says(approval);
    assert_eq!(versions(&cluster), "v1.33.4 v1.32.3 v1.32.3");
    assert_eq!(cluster.kubectl(LEASE), "");
    project.refit(["runs"]).succeeds().says(" held ");
    for (file, text) in [
        ("junit.xml", r#"type="held""#),
        ("run.prom", r#"outcome="held"} 1"#),
        ("run.prom", r#"state="failed"} 0"#),
        ("summary.md", "held at a gate"),
    ] {
        assert!(project.read(file).contains(text), "{text} is not in {}", project.read(file));
    }

    // The approval is still there when the next hop comes to the same gate.
    let resumed = project.refit(["resume", "last", "-e", approval]);
    resumed.exits(15).says("after_control_plane@1.34.3").says("[w1] begun").says("[w1] done in");
    assert_eq!(versions(&cluster), "v1.34.3 v1.33.4 v1.33.4");
    assert_eq!(project.read("tries"), "after_first_worker 1.33.4\n".repeat(2));
}

#[test]
#[ignore = "runs a dozen upgrades: scripts/test --full runs it"]
fn no_way_of_going_on_slips_past_a_gate() {
    let waiting = "touch waiting; sleep 1; false";
    let cluster = cluster(&json!({"after_first_worker": {"command": waiting}}));
    let project = &cluster.project;

    // A record from before there were gates, of an upgrade whose control plane is done.
    let old = json!({
        "target": "1.34.3", "hops": ["1.33.4", "1.34.3"], "started": "2026-12-01T10:00:00Z",
        "started_by": "ops@jump", "is_paused": false, "unfinished": {}, "baseline": {}, "marks": {},
        "steps": {"1.33.4": ["before_hop", "control_plane_begun", "after_control_plane"]},
    });
    let metadata = json!({"name": "refit-upgrade", "namespace": "kube-system"});
    let data = json!({"record.json": old.to_string()});
    cluster.create(&[json!({"kind": "ConfigMap", "metadata": metadata, "data": data})]);
    let status = json!({"status": {"nodeInfo": {"kubeletVersion": "v1.33.4"}}});
    cluster.kubectl(&format!("patch node cp1 --subresource status --patch '{status}'"));

    let mut killed = project.command(RUN.split(' '));
    killed.args(["upgrade_cluster", "-e", "@gates.json"]).stdout(Stdio::null());
    let mut killed = killed.spawn().unwrap();
    wait_until("the command runs", || project.path("waiting").exists());
    killed.kill().unwrap();
    killed.wait().unwrap();

    std::fs::remove_file(project.path("waiting")).unwrap();
    let mut cut = project.command(RUN.split(' '));
    cut.args(["upgrade_cluster", "-e", "@gates.json"]).stdout(Stdio::piped());
    let cut = cut.spawn().unwrap();
    wait_until("the command runs again", || project.path("waiting").exists());
    assert!(Command::new("kill").args(["-INT", &cut.id().to_string()]).status().unwrap().success());
    Output::from(cut.wait_with_output().unwrap()).exits(99).never_says("upgrade_approve");
    project.refit(["cluster", "status", "-i", "hosts"]).never_says("upgrade_approve");

    // None of these runs is given `upgrade_gate`.
    let approval = "upgrade_approve=after_first_worker@1.33.4";
    for arguments in [
        "upgrade_cluster",
        "upgrade_control_plane",
        "upgrade_cluster --limit cp1",
        "upgrade_workers -e kubernetes_version=1.33.4 --limit w2",
    ] {
        run(&cluster, arguments).exits(15).says(approval);
    }
    run(&cluster, "upgrade_cluster -e upgrade_approve=after_first_worker@1.33.5")
        .exits(15)
        .says("opens nothing");

    for (command, cause) in [
        ("echo checkout is down; false", "checkout is down"),
        ("sleep 60", "did not succeed within 2 s"),
        ("./absent", "could not be started"),
    ] {
        let gates = json!({"after_first_worker": {"command": command, "timeout": 2}});
        project.write("gates.json", json!({"upgrade_gate": gates}).to_string());
        run(&cluster, "upgrade_cluster -e @gates.json").exits(2).says(cause);
    }

    let without_gates = "
- hosts: kube_control_plane:kube_node
  gather_facts: false
  roles: [kubernetes_cluster, upgrade_plan, upgrade_prepare]
- hosts: w2
  gather_facts: false
  tasks: [{refit.k8s.record: {event: hop_started}}, {import_role: {name: upgrade_node}}]
";
    project.write("own.yml", without_gates);
    run(&cluster, "own.yml").exits(2).says("w2 may not be begun");
    assert_eq!(versions(&cluster), "v1.33.4 v1.33.4 v1.32.3");

    // With no node behind it, the next hop's gate is left to the run that has one.
    run(&cluster, &format!("upgrade_cluster -e {approval} --limit cp1,w2")).succeeds();
    run(&cluster, "upgrade_workers").exits(15).says("after_first_worker@1.34.3");
    assert_eq!(versions(&cluster), "v1.34.3 v1.33.4 v1.34.3");
    run(&cluster, "upgrade_workers -e upgrade_approve=after_first_worker@1.34.3").succeeds();
    assert_eq!(cluster.kubectl("-n kube-system get cm refit-upgrade --ignore-not-found"), "");
}

#[test]
#[ignore = "starts an API server for refusals alone: scripts/test --full runs it"]
fn a_faulty_gate_or_approval_is_refused_before_any_change() {
    let cluster = cluster(&json!({}));
    let gate = |opener: Value| json!({"upgrade_gate": {"after_first_worker": opener}});
    for (variables, message) in [
        (json!({"upgrade_gate": "after_control_planes"}), "did you mean `after_control_plane`?"),
        (json!({"upgrade_gate": true}), "is not a gate"),
        (gate("./smoke".into()), "must be `ask`, or a dict"),
        (gate(json!({"comand": "./smoke"})), "has no key `comand`"),
        (gate(json!({"timeout": 5})), "lacks `command`"),
        (gate(json!({"command": " "})), "must be a line"),
        (gate(json!({"command": "./smoke", "timeout": "soon"})), "soon"),
        (json!({"upgrade_approve": "after_first_worker"}), "does not name a gate and its hop"),
    ] {
        cluster.project.write("faulty.json", variables.to_string());
        run(&cluster, "upgrade_cluster -e @faulty.json").exits(2).says(message);
    }
    assert_eq!(versions(&cluster), "v1.32.3 v1.32.3 v1.32.3");
}
