//! What an upgrade rehearses, against a real API server. `lab` has the rehearsal itself.

use serde_json::{Value, json};

use crate::plan::cluster::Cluster;

/// Notes what is due before an upgrade is recorded, and what a second run finds after.
const PLAYBOOK: &str = "
- hosts: kube_control_plane:kube_node
  gather_facts: false
  roles: [kubernetes_cluster, upgrade_plan]
  tasks:
    - run_once: true
      block:
        - {refit.k8s.rehearsal_plan: {}, register: checking, check_mode: true}
        - {refit.k8s.rehearsal_plan: {}, register: first}
        - refit.k8s.record: {event: upgrade_started}
        - {refit.k8s.rehearsal_plan: {}, register: second}
        - {refit.k8s.rehearsal_plan: {repeat: true}, register: repeated}
        - delegate_to: localhost
          copy:
            dest: '{{ playbook_dir }}/due.json'
            content: '{{ [checking, first, second, repeated] | to_json }}'
";

#[test]
fn nothing_is_rehearsed_in_check_mode_or_once_the_upgrade_has_begun() {
    let cluster = Cluster::start();
    let status = json!({"status": {"nodeInfo": {"kubeletVersion": "v1.32.3"}}});
    cluster.kubectl(&format!("patch node cp1 w1 w2 --subresource status --patch '{status}'"));
    let project = &cluster.project;
    project.write("due.yml", PLAYBOOK);
    let versions = "kubernetes_version=1.34.3 kubernetes_upgrade_path=1.33.4";
    project
        .refit(["run", "due.yml", "-i", "hosts", "-e", versions])
        .succeeds()
        .says("would now rehearse");

    let due: Vec<Value> = serde_json::from_str(&project.read("due.json")).unwrap();
    let hosts: Vec<_> = due.iter().map(|plan| plan["hosts"].clone()).collect();
    let all = json!(["cp1", "w1", "w2"]);
    assert_eq!(hosts, [json!([]), all.clone(), json!([]), all]);
    assert_eq!(due[1]["control_planes"], json!({"cp1": ["1.33.4", "1.34.3"]}));
    assert_eq!(due[1]["snapshot_hosts"], json!(["cp1"]));
}
