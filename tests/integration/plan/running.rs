//! A script on the node itself: its Secrets, its failures, and an apply that is killed.

use std::process::Stdio;

use serde_json::{Value, json};

use super::cluster::Cluster;
use super::{LICENCE, plan_file};
use crate::support::sshd::wait_until;

const WORKERS: &str = "
nodeSelector:
  matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}]";

fn pod(name: &str) -> Value {
    json!({
        "kind": "Pod",
        "metadata": {"name": name, "labels": {"app": name}},
        "spec": {"nodeName": "w1", "containers": [{"name": "main", "image": "none"}]},
    })
}

#[test]
fn a_script_runs_once_with_its_secrets() {
    let cluster = Cluster::start();
    let settings = json!({"kind": "ConfigMap", "data": {"COLOUR": "green"},
        "metadata": {"name": "settings", "namespace": "system-upgrade"}});
    cluster.create(&[pod("moved"), pod("spared"), settings]);
    let script = r#"
        folder=$(dirname "$0")
        echo "the licence is $(cat "$folder/licence")"
        echo $(stat -c %a "$folder" "$folder"/*) $SYSTEM_UPGRADE_NODE_NAME $COLOUR $KEY >>/var/log/runs
        cat /proc/[0-9]*/cmdline >/var/log/command-lines || true"#;
    let spec = format!(
        "version: 1.30\nconcurrency: 2{WORKERS}
postCompleteDelay: 500ms
postCompleteLabels: {{example.com/os: v$(LATEST_VERSION)}}
drain: {{force: true, gracePeriod: 0, podSelector: {{matchLabels: {{app: moved}}}}}}"
    );
    let plan = plan_file(script, &spec).replace(
        "    image:",
        "    envFrom: [configMapRef: {name: settings}]
    envs: [{name: KEY, valueFrom: {secretKeyRef: {name: work, key: licence}}}]
    image:",
    );

    let output = cluster.apply(&plan, &["--stream", "-vvv"]);

    output.succeeds().says("the licence is ********").never_says(LICENCE);
    for (path, content) in cluster.project.run_files() {
        assert!(!String::from_utf8_lossy(&content).contains(LICENCE), "{}", path.display());
    }
    assert_eq!(cluster.kubectl("get pods -o name"), "pod/spared");
    assert_eq!(cluster.states(), ["not selected", "done", "done"]);
    let node = cluster.node("w1");
    assert_eq!(node["metadata"]["labels"]["example.com/os"], "v1.30");
    assert_eq!((&node["spec"], &node["metadata"]["annotations"]), (&json!({}), &Value::Null));
    assert!(!cluster.on("w1", "cat /var/log/command-lines").contains(LICENCE));

    cluster.apply(&plan, &[]).succeeds().says("Nothing to do").recap("w1", "changed=0");
    for host in ["w1", "w2"] {
        let runs = cluster.on(host, "cat /var/log/runs; ls /var/lib | grep refit || true");
        assert_eq!(runs, format!("700 600 600 {host} green {LICENCE}"));
        cluster.assert_holds_no_secret(host);
    }
    cluster.project.write("plan.yaml", plan.replace(LICENCE, "another-licence"));
    assert_eq!(cluster.states(), ["not selected", "pending", "pending"]);
}

#[test]
fn a_node_that_fails_stays_cordoned_and_is_tried_again() {
    let cluster = Cluster::start();
    let script = "
        echo ran >>/var/log/runs
        [ ! -e /run/slow ] || sleep 600
        [ ! -e /run/broken ] || { echo 'the mirror is down'; exit 3; }";
    let plan = plan_file(script, &format!("version: v1\nconcurrency: 2\ncordon: true{WORKERS}"));
    let is_cordoned = |host| cluster.node(host)["spec"]["unschedulable"] == true;

    cluster.on("w1", "touch /run/broken");
    let failed = cluster.apply(&plan, &[]);
    failed.exits(2).says("`upgrade` exited with 3").concludes("the mirror is down");
    failed.concludes("w1 - unfinished Ready, cordoned w2 - done Ready Still cordoned: w1 by refit");
    assert_eq!(cluster.states(), ["not selected", "failed", "done"]);
    assert!(is_cordoned("w1") && !is_cordoned("w2"));
    cluster.assert_holds_no_secret("w1");

    cluster.on("w1", "mv /run/broken /run/slow");
    let hurried = format!("{plan}  jobActiveDeadlineSecs: 3\n");
    cluster.apply(&hurried, &[]).exits(2).says("was ended at its deadline");
    cluster.assert_holds_no_secret("w1");

    cluster.on("w1", "rm /run/slow; : >/var/log/runs");
    cluster.project.write("plan.yaml", &plan);
    cluster.project.paste(failed.next_command()).succeeds();
    assert_eq!(["w1", "w2"].map(|host| cluster.on(host, "cat /var/log/runs")), ["ran", "ran"]);
    assert!(!is_cordoned("w1"));
}

#[test]
fn a_killed_apply_is_finished_without_running_the_script_again() {
    let cluster = Cluster::start();
    let script = "
        echo ran >>/var/log/runs
        until [ -e /run/go ]; do sleep 0.1; done
        echo printed while nobody watched";
    let plan = plan_file(script, &format!("version: v1\nconcurrency: 1\ndrain: {{}}{WORKERS}"));
    cluster.project.write("plan.yaml", &plan);
    let runs = |host| cluster.on(host, "cat /var/log/runs 2>/dev/null || true");

    let mut refit = cluster.command().stdout(Stdio::null()).spawn().unwrap();
    wait_until("the script starts", || runs("w1") == "ran");
    refit.kill().and_then(|()| refit.wait()).unwrap();
    assert_eq!(runs("w2"), "");
    cluster.apply(&plan, &["--limit", "w2"]).exits(2).says("its concurrency is used up by w1");
    assert_eq!(cluster.states(), ["not selected", "unfinished", "pending"]);

    cluster.on("w1", "touch /run/go");
    wait_until("the node removes the Secret", || {
        !cluster.on("w1", "ls /run").contains("system-up")
    });
    cluster.assert_holds_no_secret("w1");

    let output = cluster.apply(&plan, &["--stream", "--limit", "w1"]);
    output.succeeds().says("left unfinished: w1").says("printed while nobody watched");
    assert_eq!(runs("w1"), "ran");
    assert_eq!(cluster.states(), ["not selected", "done", "pending"]);
}
