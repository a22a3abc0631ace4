//! What a failure says first. The statuses are worded as a kubelet words them.

use serde_json::{Value, json};

use super::{budget, node_status, object, pod, readiness};
use crate::plan::cluster::Cluster;
use crate::support::Project;

/// Keeps the message of one task that fails.
const PLAY: &str = "
- hosts: w1
  gather_facts: false
  become: true
  roles: [kubernetes_cluster]
  tasks:
    - {refit.k8s.cordon: {purpose: drain}}
    - refit.k8s.health_wait:
        timeout: 0
        ignore: [{kind: Deployment, selector: 'app!={{ item }}'}]
      loop: [image, crash, crowded, evicted, slow]
      ignore_errors: true
      register: gates
    - {refit.k8s.drain: {timeout: 0}, ignore_errors: true, register: drain}
    - delegate_to: localhost
      become: false
      copy:
        content: '{{ (gates.results + [drain]) | map(attribute=\"msg\") | to_json }}'
        dest: messages.json
";

fn deployment(app: &str) -> Value {
    let labels = json!({"app": app});
    let containers = json!([{"name": "c", "image": "i"}]);
    let fields = json!({
        "metadata": {"labels": labels},
        "spec": {
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": containers}},
        },
    });
    object("apps/v1", "Deployment", app, fields)
}

fn ailing(name: &str, node: &str, status: Value) -> Value {
    let mut pod = pod(name, node, "ReplicaSet", json!({}));
    pod["status"] = status;
    pod
}

fn waiting(name: &str, state: Value, last_state: Value) -> Value {
    let container = json!({
        "name": "c", "image": "registry.test/web:2", "imageID": "", "ready": false, "restartCount": 2,
        "state": {"waiting": state}, "lastState": last_state,
    });
    ailing(name, "cp1", json!({"conditions": readiness(false), "containerStatuses": [container]}))
}

#[test]
fn a_wait_leads_with_the_reason_of_the_pod_the_node_or_the_budget() {
    let cluster = Cluster::start();
    let image = "registry.test/web:2";
    let no_image = json!({"reason": "ImagePullBackOff", "message": format!(
        "Back-off pulling image \"{image}\": ErrImagePull: rpc error: code = NotFound desc = failed to \
         pull and unpack image \"{image}\": failed to resolve reference \"{image}\": {image}: not found"
    )});
    let end = json!({"terminated": {"exitCode": 3, "reason": "Error", "message": "no database"}});
    let no_room = "0/3 nodes are available: 3 Insufficient cpu.";
    let unscheduled = json!([{"type": "PodScheduled", "status": "False", "message": no_room}]);
    let mut strict = budget("db", 2, 1);
    (strict["status"]["currentHealthy"], strict["status"]["disruptionsAllowed"]) =
        (1.into(), 0.into());
    let pods = [
        waiting("image.1", no_image.clone(), json!({})),
        waiting("crash.1", json!({"reason": "CrashLoopBackOff"}), end),
        ailing("crowded.1", "", json!({"conditions": unscheduled})),
        ailing(
            "evicted.1",
            "w2",
            json!({"phase": "Failed", "reason": "Evicted", "message": "Low."}),
        ),
        waiting("slow.1", json!({"reason": "ContainerCreating"}), json!({})),
        pod("db.1", "w1", "ReplicaSet", json!({})),
        waiting("db.2", no_image, json!({})),
        strict,
    ];
    let apps = ["image", "crash", "crowded", "evicted", "slow"];
    cluster.stage(&[&pods[..], &apps.map(deployment)].concat());
    let pressure =
        json!({"type": "DiskPressure", "status": "True", "message": "kubelet has disk pressure"});
    cluster.set_status(&[node_status("w2", json!({"conditions": [readiness(true)[0], pressure]}))]);

    cluster.project.write("play.yml", PLAY);
    cluster.run("play.yml", &[]).succeeds();

    let messages: Vec<String> =
        serde_json::from_str(&cluster.project.read("messages.json")).unwrap();
    let causes: Vec<_> = messages.iter().map(|message| message.lines().next().unwrap()).collect();
    let cannot_pull = format!("on cp1 cannot pull {image} (ImagePullBackOff): not found");
    assert_eq!(causes[0], format!("pod default/image.1 {cannot_pull}"));
    assert!(messages[0].contains("Deployment default/image has 0 of 1 pods"), "{messages:#?}");
    assert_eq!(
        causes[1],
        "pod default/crash.1 on cp1 is in CrashLoopBackOff: container c exits with code 3: no database"
    );
    assert_eq!(causes[2], format!("pod default/crowded.1 is Unschedulable: {no_room}"));
    assert!(causes[3].starts_with("Node w2 has DiskPressure"), "{messages:#?}");
    assert!(messages[3].contains("evicted.1 on w2 was ended (Evicted): Low."), "{messages:#?}");
    // Nothing says why this one is slow, so nothing is blamed.
    assert!(causes[4].starts_with("gave up after"), "{messages:#?}");
    assert!(messages[4].ends_with("default/slow has 0 of 1 pods available"), "{messages:#?}");
    assert_eq!(
        causes[5],
        format!(
            "budget default/db allows no eviction (1 of 2 pods are healthy, and it wants 1): \
             pod default/db.2 {cannot_pull}"
        )
    );

    // A pod that was never made is not among those that the budget expects.
    cluster.kubectl("delete pod db.2");
    cluster.set_status(&[budget("db", 1, 1)]);
    cluster.create(&[json!({
        "kind": "Event", "metadata": {"name": "db.refused"}, "type": "Warning",
        "involvedObject": {"kind": "ReplicaSet", "name": "db", "namespace": "default"},
        "reason": "FailedCreate", "lastTimestamp": "2200-01-01T00:00:00Z",
        "message": "Error creating: pods \"db.3\" is forbidden: exceeded quota: full",
    })]);
    let mut replicas = deployment("db");
    (replicas["kind"], replicas["spec"]["replicas"]) = ("ReplicaSet".into(), 2.into());
    replicas["status"] = json!({"replicas": 1});
    cluster.stage(&[replicas]);
    cluster.run("play.yml", &[]).succeeds();
    let cause = "budget default/db allows no eviction (1 of 1 pods are healthy, and it wants 1): \
                 ReplicaSet default/db cannot create a pod: exceeded quota: full";
    let messages = cluster.project.read("messages.json");
    let symptom = "allows no eviction while ReplicaSet default/db lacks 1 of its 2 pods";
    assert!(messages.contains(cause) && messages.contains(symptom), "{messages}");
    assert!(!messages.contains("too strict"), "{messages}");

    cluster.kubectl("uncordon w1");
    let check = || cluster.run("drain_workers", &["--limit", "w1", "--check"]);
    check().succeeds().says(cause).says(symptom).never_says("too strict");
    // This one would allow nothing even with the missing pod.
    let mut wants_both = budget("db", 1, 2);
    wants_both["status"]["disruptionsAllowed"] = 0.into();
    cluster.set_status(&[wants_both]);
    check().succeeds().says("budget default/db is too strict");
}

#[test]
fn a_rescued_command_is_quoted_unless_it_is_hidden() {
    let play = "
        - hosts: localhost
          gather_facts: false
          tasks:
            - block:
                - name: Ask the balancer
                  shell: echo asking >&2; echo pool {{ item }} is $((6 * 7))% failed >&2; test {{ item }} = a
                  loop: [a, b]
                  no_log: '{{ hidden }}'
              rescue:
                - refit.k8s.stop: {during: the hook}
        ";
    let project = Project::new().file("play.yml", play);
    let run = |hidden: &str| project.refit(["run", "play.yml", "-e", hidden]);
    run("{hidden: false}").exits(2).says("the hook failed at").says(": pool b is 42% failed");
    run("{hidden: true}").exits(2).says("hidden by no_log").never_says("42%");
}
