//! `refit init`, `refit doc` and `refit completions`.

use serde_json::json;

use crate::support::Project;
use crate::support::project::Output;
use crate::support::sshd::Sshd;

fn refit_in(project: &Project, folder: &str, arguments: &[&str]) -> Output {
    project.command(arguments).current_dir(project.path(folder)).output().unwrap().into()
}

#[test]
fn init_writes_a_project_whose_roles_override_the_bundled_ones() {
    let project = Project::new();
    project.refit(["init", "site"]).succeeds();
    refit_in(&project, "site", &["inventory", "--graph"]).succeeds().says("worker1");
    refit_in(&project, "site", &["check", "playbooks/push_k8s_images.yml"]).succeeds();
    project.write("site/roles/kubernetes_images/tasks/main.yml", "- {name: Our own, debug: {}}");
    refit_in(&project, "site", &["run", "push_k8s_images", "--list-tasks"]).says("Our own");
    project.refit(["init", "site"]).exits(1).says("site is not empty");
}

#[test]
fn init_reads_the_inventory_from_what_kubectl_lists() {
    let node = |name: &str, label: &str, address: &str| {
        let addresses = json!([{"type": "Hostname", "address": name}, {"type": "InternalIP", "address": address}]);
        json!({"metadata": {"name": name, "labels": {label: ""}}, "status": {"addresses": addresses}})
    };
    let items = [
        node("cp", "node-role.kubernetes.io/control-plane", "192.0.2.1"),
        node("w", "a", "192.0.2.2"),
    ];
    let sshd = Sshd::start();
    let (port, key, ssh) = (sshd.port, sshd.key(), sshd.ssh_args());
    let (from, key) = (format!("ops@127.0.0.1:{port}"), key.to_str().unwrap());
    let arguments =
        ["init", "site", "--from", &from, "--private-key", key, "--ssh-common-args", &ssh];
    let project = Project::new();

    sshd.exec("mount -t tmpfs tmpfs /usr/local/sbin; install /bin/false /usr/local/sbin/kubectl");
    project.refit(arguments).exits(2);
    assert!(!project.path("site").exists());

    std::fs::write(
        sshd.path("kubectl"),
        format!("#!/bin/sh\necho '{}'\n", json!({"items": items})),
    )
    .unwrap();
    sshd.exec("install kubectl /usr/local/sbin");
    project.refit(arguments).succeeds();
    let listed = refit_in(&project, "site", &["inventory", "--list"]);
    let listed: serde_json::Value = serde_json::from_str(&listed.succeeds().stdout).unwrap();
    assert_eq!(listed["kube_control_plane"]["hosts"], json!(["cp"]));
    assert_eq!(listed["kube_node"]["hosts"], json!(["w"]));
    assert_eq!(listed["_meta"]["hostvars"]["w"]["ansible_host"], "192.0.2.2");
    assert_eq!(listed["_meta"]["hostvars"]["w"]["ansible_user"], "ops");
}

#[test]
fn doc_describes_modules_roles_and_playbooks() {
    let project = Project::new().file("roles/web/defaults/main.yml", "web_port: 80").file(
        "roles/web/meta/argument_specs.yml",
        "
        argument_specs:
          main:
            short_description: Serve pages
            options:
              web_port: {type: int, description: [Where to listen.]}
              web_mode: {required: true, choices: [a, b]}
        ",
    );
    let doc = |name| project.refit(["doc", name]);
    doc("ping").succeeds().says("ansible.builtin.ping").says(r#"data (text; default "pong")"#);
    doc("web")
        .succeeds()
        .says("Serve pages")
        .says("web_port (int; default 80)")
        .says("Where to listen.");
    doc("roles/web").succeeds().says(r#"web_mode (str; required; one of ["a","b"])"#);
    doc("node_drain").succeeds().says("drain_timeout");
    doc("upgrade_cluster").succeeds().says("kubeadm cluster").says("drain_timeout");
    doc("pong").exits(1).says("did you mean `ping`");
    project.refit(["doc"]).succeeds().says("  push_k8s_images").says("  ansible.builtin.copy");
}

#[test]
fn bash_completes_a_command() {
    let project = Project::new();
    project.write("refit.bash", &project.refit(["completions", "bash"]).succeeds().stdout);
    let script = ". ./refit.bash; COMP_WORDS=(refit roles ins) COMP_CWORD=2; _refit refit ins roles; echo $COMPREPLY";
    let output = Output::from(project.program("bash").args(["-c", script]).output().unwrap());
    assert_eq!(output.succeeds().stdout, "install\n");
}
