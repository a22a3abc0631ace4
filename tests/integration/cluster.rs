//! What the cluster playbooks and `refit cluster status` do without a cluster. `lab` has the rest.

use std::fs;
use std::path::Path;

use crate::support::Project;

const PLAYBOOKS: [&str; 7] = [
    "upgrade_preflight",
    "rehearse_upgrade",
    "upgrade_cluster",
    "upgrade_control_plane",
    "upgrade_workers",
    "drain_workers",
    "uncordon_workers",
];

/// Hosts whose ssh fails at once, without a connection.
fn unreachable_cluster() -> Project {
    Project::new().script("ssh", "#!/bin/sh\necho 'No route to host' >&2\nexit 255\n").file(
        "hosts",
        "
        [kube_control_plane]
        cp1
        [kube_node]
        w1
        [all:vars]
        ansible_ssh_executable=./ssh
        ",
    )
}

#[test]
fn the_playbooks_load() {
    let arguments = ["run", "--syntax-check", "-i", "hosts"].into_iter().chain(PLAYBOOKS);
    unreachable_cluster().refit(arguments).succeeds().never_says("WARNING");
}

#[test]
fn a_playbook_that_finds_no_node_does_not_succeed() {
    let project = unreachable_cluster().file("renamed", "[masters]\ncp1\n").file("torn", "[kube_");
    let others = ["push_k8s_images", "patch_nodes", "restore_control_plane"];
    for playbook in PLAYBOOKS.into_iter().chain(others) {
        for inventory in ["renamed", "torn", "absent"] {
            let output = project.refit(["run", playbook, "-i", inventory]);
            output.exits(1).says(&format!("{playbook} has nothing to act on"));
        }
    }
    let output = project.refit(["run", "drain_workers", "-i", "hosts", "--limit", "cp1"]);
    output.exits(1).says("no host matches kube_node:!kube_control_plane");
}

#[test]
fn an_earlier_playbook_may_supply_the_nodes() {
    let add = "- {hosts: localhost, gather_facts: no, tasks: [add_host: name=w9 groups=kube_node]}";
    let project = Project::new().file("add.yml", add);
    project.refit(["run", "add.yml", "drain_workers"]).exits(2).says("Choose the workers to drain");
}

#[test]
fn an_upgrade_that_is_skipped_or_only_listed_needs_no_plan() {
    let import =
        "- {import_playbook: upgrade_cluster, tags: upgrade, when: wanted | default(true)}";
    let site = format!("- {{hosts: localhost, gather_facts: no}}\n{import}\n");
    let project = unreachable_cluster().file("site.yml", &site).file("others", "web1");
    for flags in [["--tags", "web"], ["-e", "{wanted: false}"], ["--limit", "web1"]] {
        let output = project.refit(
            ["run", "site.yml", "-v", "-i", "hosts", "-i", "others"].into_iter().chain(flags),
        );
        output.succeeds().never_says("Begin the hop");
    }
    let listed = project.refit(["run", "upgrade_cluster", "-i", "hosts", "--list-hosts"]);
    listed.succeeds().says("hosts (2)").says("Upgrade the workers");
}

#[test]
fn a_hop_without_a_plan_is_an_error() {
    let output = unreachable_cluster().refit(["run", "upgrade_hop", "-i", "hosts"]);
    output.exits(4).says("'upgrade_plan' is undefined");
}

#[test]
fn a_drain_needs_a_choice_of_workers() {
    let output = unreachable_cluster().refit(["run", "drain_workers", "-i", "hosts"]);
    output.exits(2).says("Choose the workers to drain");
}

#[test]
fn an_upgrade_needs_a_control_plane_that_answers() {
    let arguments = ["run", "upgrade_cluster", "-i", "hosts", "-e", "kubernetes_version=1.33.4"];
    let output = unreachable_cluster().refit(arguments);
    output.exits(2).says("no control plane answers").says("No route to host");
}

#[test]
fn the_status_names_hosts_that_are_down() {
    let output = unreachable_cluster().refit(["cluster", "status", "-i", "hosts"]);
    output.succeeds().says("unreachable").says("w1: Failed to connect").says("are unknown");
}

#[test]
fn the_guide_has_every_variable() {
    const SET_BY_ROLES: [&str; 10] = [
        "drain_batch_sizes",
        "drain_for_good",
        "drain_hosts",
        "drain_purpose",
        "health_resumed",
        "health_steady",
        "kubeadm_catch_up",
        "kubernetes_admits_absentees",
        "kubernetes_admits_outsiders",
        "upgrade_scope",
    ];
    const ROLES: &str = "cluster_health control_plane_backup kubeadm_upgrade kubelet_upgrade \
        kubernetes_cluster node_diagnostics node_drain upgrade_hook upgrade_node upgrade_plan upgrade_prepare \
        upgrade_rehearsal";
    let read = |path: &str| {
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).expect(path)
    };
    let guide = read("docs/upgrade-variables.md");
    for role in ROLES.split_whitespace() {
        let specification = read(&format!("roles/{role}/meta/argument_specs.yml"));
        for line in read(&format!("roles/{role}/defaults/main.yml")).lines() {
            let Some((name, _)) = line.split_once(':') else { continue };
            assert!(specification.contains(&format!(" {name}:")), "{role} does not specify {name}");
            assert!(
                SET_BY_ROLES.contains(&name) || guide.contains(&format!("`{name}`")),
                "{name} is not in the guide"
            );
        }
    }
}
