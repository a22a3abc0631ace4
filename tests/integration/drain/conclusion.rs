//! What a drain says at its end, and `refit cluster status` after it.

use std::process::Command;

use serde_json::json;

use super::{node, pod};
use crate::plan::cluster::Cluster;
use crate::support::project::Output;
use crate::support::sshd::wait_until;

#[test]
fn an_interrupted_drain_names_its_cordon_and_the_ways_on_and_back() {
    let cluster = Cluster::start();
    let project = &cluster.project;
    let mut slow = pod("slow", "w1", "ReplicaSet", json!({}));
    slow["spec"]["terminationGracePeriodSeconds"] = 600.into();
    let spare = (0..30).map(|number| node(&format!("x{number:02}"), json!({"a": "b"}), json!({})));
    cluster.stage(&spare.chain([slow]).collect::<Vec<_>>());
    project.write("group_vars/all.yml", "unmanaged_nodes: [a=b]");

    let drain = cluster.spawn_drain(&["--limit", "w1", "-e", "db_password=hunter-two"]);
    let interrupt = || Command::new("kill").args(["-INT", &drain.id().to_string()]).status();
    let is_evicted = || cluster.pods()[0]["metadata"]["deletionTimestamp"].is_string();
    wait_until("the pod is evicted", is_evicted);
    assert!(interrupt().unwrap().success());
    cluster.await_words("interrupt again to end them");
    assert!(interrupt().unwrap().success());
    let stopped = Output::from(drain.wait_with_output().unwrap());
    (stopped.exits(99).never_says("hunter"))
        .concludes("Stopped: the run was interrupted at \"Drain\" on w1.")
        .concludes("w1 - Ready, cordoned w2 - Ready x00, x01, x02, x03, x04 and 25 more - NotReady")
        .concludes("Still cordoned: w1 by refit (maintenance).");

    let status = || project.refit(["cluster", "status", "-i", "hosts"]);
    assert_eq!(
        status().says("Stopped: the run was interrupted").next_command(),
        stopped.next_command()
    );
    cluster.kubectl("delete pod slow --force");
    let drained = project.paste(stopped.next_command());
    drained.succeeds().concludes("Done: drain_workers succeeded. Still cordoned: w1 by refit");
    status().says("run uncordon_workers -i hosts --limit w1").never_says("Stopped");

    let uncordoned = project.paste(drained.command_with("uncordon_workers"));
    assert_eq!(uncordoned.succeeds().conclusion(), "Done: uncordon_workers succeeded.");

    let claim = json!({"purpose": "maintenance", "by": "ops", "since": "2026-01-01T00:00:00Z"});
    let cordon = json!({
        "metadata": {"annotations": {"refit/cordon": claim.to_string()}},
        "spec": {"unschedulable": true},
    });
    cluster.kubectl(&format!("patch node cp1 --field-manager refit --patch '{cordon}'"));
    status().says("kubectl uncordon cp1").never_says("uncordon_workers");
}
