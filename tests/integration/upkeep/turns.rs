//! The roles that order work and take it from node to node.

use crate::plan::cluster::Cluster;

const PLAYBOOK: &str = "
- hosts: kube_control_plane:kube_node
  <<: &settings {gather_facts: false, become: true, any_errors_fatal: true}
  vars: &purpose {maintenance_purpose: paint}
  roles: [kubernetes_cluster]
  tasks:
    - stat: path=/var/lib/painted
      register: paint
    - import_role: {name: maintenance_plan}
      vars:
        maintenance_title: Paint the workers
        maintenance_work: \"{{ '' if paint.stat.exists or inventory_hostname == 'cp1' else 'one coat' }}\"
        maintenance_details: {Colour: green}
- hosts: \"{{ hostvars.localhost.maintenance_order | default('!all', true) }}\"
  serial: \"{{ hostvars.localhost.maintenance_batch_sizes | default(1, true) }}\"
  <<: *settings
  vars: *purpose
  roles: [{role: maintenance_turn, maintenance_role: paint}]
";

const WORK: &str = "
- copy: {dest: /var/lib/painted, content: green}
- fail: {msg: the ladder broke}
  when: inventory_hostname == broken | default('')
";

#[test]
#[ignore = "slow: scripts/test --full runs it"]
fn a_node_that_was_left_unfinished_is_finished_though_it_lacks_nothing() {
    let cluster = Cluster::start();
    cluster.project.write("paint.yml", PLAYBOOK);
    cluster.project.write("roles/paint/tasks/main.yml", WORK);
    let run = |more: &[&str]| {
        cluster.project.refit([&["run", "paint.yml", "-i", "hosts"], more].concat())
    };
    let is_cordoned = |host| cluster.node(host)["spec"]["unschedulable"] == true;

    run(&["--check"])
        .succeeds()
        .says("Paint the workers: ready")
        .says("2. w2: one coat")
        .says("green");
    assert_eq!(cluster.on("w1", "ls /var/lib"), "");

    run(&["-e", "broken=w1"]).exits(2).says("the ladder broke");
    assert!(is_cordoned("w1") && !is_cordoned("w2"));

    run(&[]).succeeds().says("1. w1: left unfinished").says("2. w2: one coat");
    assert!(!is_cordoned("w1") && !is_cordoned("w2"));
    assert_eq!(cluster.on("w2", "cat /var/lib/painted"), "green");
    run(&[]).succeeds().says("Paint the workers: nothing to do");
}
