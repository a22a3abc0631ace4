//! What `refit cluster status` says of certificates, backups, unfinished work and a fleet.

use serde_json::{Value, json};

use crate::plan::cluster::Cluster;
use crate::restore::on_system;
use crate::support::Project;

const NO_ROUTE: &str = "#!/bin/sh\necho 'No route to host' >&2\nexit 255\n";
const DOWN: &str = "[kube_control_plane]\ncp1 ansible_ssh_executable=./ssh\n";

#[test]
fn certificates_and_backups_are_told_without_an_api() {
    on_system(
        "restore/node.sh",
        r#"back_up cp1; pki=/etc/kubernetes/pki
        sed -i -E "s/[0-9-]{10}T[0-9:]{8}Z/$(date -ud '-49 hours' +%FT%TZ)/" /var/backups/refit/b/backup.json
        openssl req -x509 -key $pki/apiserver.key -subj /CN=a -days 10 -out $pki/apiserver.crt
        end=$(date -ud "$(openssl x509 -noout -enddate -in $pki/apiserver.crt | cut -d= -f2)" +%FT%TZ)
        "$REFIT" cluster status -i hosts | tee said
        grep "control planes until ${end%T*}, in 9 days (apiserver on cp1)" said
        "$REFIT" cluster status -i hosts --format json | tee said
        grep "\"first_certificate_end\": \"$end\"" said

        openssl x509 -in $pki/apiserver.crt -key $pki/apiserver.key -days -1 -out $pki/apiserver.crt
        echo garbled >$pki/etcd/peer.crt
        "$REFIT" cluster status hosts"#,
    )
    .says("certificates that end within 30 days: apiserver on cp1")
    .says("the newest is b, taken 2 days ago, not proved")
    .says("\"age_seconds\": 176")
    .says("certificates that have expired: apiserver on cp1")
    .says("certificates that cannot be read: etcd-peer on cp1")
    .says("run renew_certificates -i hosts");
}

#[test]
fn several_inventories_are_one_cluster_after_i_and_a_fleet_without() {
    let workers = "[kube_node]\nw1 ansible_ssh_executable=./ssh\n";
    let project =
        Project::new().script("ssh", NO_ROUTE).file("a", DOWN).file("b", DOWN).file("w", workers);
    let status = |more: &[&str]| project.refit([&["cluster", "status"], more].concat());

    status(&["-i", "a", "-i", "w"]).succeeds().says("w1: Failed").never_says("fleet");
    status(&["-i", "a", "-i", "b"]).succeeds().says("cluster status a b").says("HOST");
    status(&["a", "b", "-i", "w"]).succeeds().says("CLUSTER").says("unreachable: cp1, w1");
    status(&["absent", "a"]).exits(1).says("no host in the group").says("unreachable: cp1");
}

#[test]
#[ignore = "slow: scripts/test --full runs it"]
fn unfinished_work_is_named_though_another_cluster_is_down() {
    let mut cluster = Cluster::start();
    cluster.project = cluster.project.script("ssh", NO_ROUTE).file("down", DOWN);
    for (host, version) in [("w1", "v1.32.3"), ("w2", "v1.33.4")] {
        let status = json!({"status": {"nodeInfo": {"kubeletVersion": version}}});
        cluster.kubectl(&format!("patch node {host} --subresource status --patch '{status}'"));
    }
    for (playbook, limit) in [
        ("add_nodes", " --limit w1"),
        ("remove_nodes", " --limit w1"),
        ("renew_certificates", ""),
        ("reconfigure_cluster", ""),
        ("upgrade_runtime", ""),
        ("rollback_workers", " --limit w1"),
    ] {
        let note = json!({"purpose": playbook});
        cluster.kubectl(&format!("annotate node w1 --overwrite 'refit/maintenance={note}'"));
        let output =
            cluster.project.refit(["cluster", "status", "down", "hosts", "--format", "json"]);
        let fleet: Value = serde_json::from_str(&output.succeeds().stdout).unwrap();
        let [down, up] = [0, 1].map(|index| &fleet["clusters"][index]["status"]);
        assert!(down["api_fault"].is_string() && up["api_fault"].is_null(), "{fleet:#}");
        let command = up["next"]["command"].as_str().unwrap();
        assert!(command.ends_with(&format!(" run {playbook} -i hosts{limit}")), "{command}");
    }
    let text = cluster.project.refit(["cluster", "status", "down", "hosts"]);
    text.succeeds().says("1.32.3, 1.33.4").says("3/3").says("-e kubernetes_version=VERSION");

    // A host that is joining or leaving may have no Node.
    cluster.kubectl("delete node w1");
    let status = || cluster.project.refit(["cluster", "status", "-i", "hosts"]);
    cluster.on("w1", "mkdir -p /var/lib/refit && echo {} >/var/lib/refit/join.json");
    status().says("run add_nodes -i hosts --limit w1");
    cluster.on("w1", "mv /var/lib/refit/join.json /var/lib/refit/certificate-rescue");
    status().says("run renew_certificates -i hosts");
    cluster.on("w1", "rm /var/lib/refit/certificate-rescue");
    cluster.create(&[json!({
        "kind": "ConfigMap",
        "metadata": {"name": "a", "namespace": "kube-system", "labels": {"refit/removed-node": ""}},
        "data": {"departure": json!({"host": "w1", "stage": "emptied"}).to_string()},
    })]);
    status().says("run remove_nodes -i hosts --limit w1");
}

#[test]
#[ignore = "boots a system and takes several seconds: scripts/test --full runs it"]
fn a_renewal_is_not_advised_for_what_it_would_leave_alone() {
    on_system(
        "etcd/node.sh",
        r#"expire() { openssl x509 -in $pki/$1.crt -key $pki/$1.key -days -1 -out $pki/$1.crt; }
        expire etcd/peer; expire front-proxy-client
        "$REFIT" cluster status hosts"#,
    )
    .says("certificates that have expired: front-proxy-client on cp1")
    .never_says("etcd-peer")
    .never_says("renew_certificates");
}
