//! `refit init`, `refit doc` and `refit completions`.

use serde_json::json;

use crate::support::Project;
use crate::support::project::Output;
use crate::support::sshd::{PASSWORD, Sshd};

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
    let (port, ssh) = (sshd.port, sshd.ssh_args());
    let project = Project::new().file("sudo.txt", PASSWORD);
    std::fs::copy(sshd.key(), project.path("key")).unwrap();
    let from = format!("careful@127.0.0.1:{port}");
    let init = |folder| {
        let flags = ["--private-key", "key", "--ssh-common-args", &ssh, "-T", "20"];
        let arguments = ["init", folder, "--from", &from, "--become-password-file", "sudo.txt"];
        project.refit(arguments.into_iter().chain(flags))
    };

    // Where Flatcar has it, which is not on sudo's PATH.
    sshd.exec(
        "for folder in /usr/local /opt; do mount -t tmpfs tmpfs $folder; done
         [ ! -e /usr/bin/kubectl ] || mount --bind /dev/null /usr/bin/kubectl
         install -D /bin/false /opt/bin/kubectl",
    );
    init("site").exits(2);
    assert!(!project.path("site").exists());

    let inventory_with = |folder, repository: &str| {
        let stored =
            json!({"data": {"ClusterConfiguration": format!("imageRepository: {repository}")}});
        let nodes = json!({"items": items});
        let script =
            format!("#!/bin/sh\ncase $* in *nodes) echo '{nodes}';; *) echo '{stored}';; esac\n");
        std::fs::write(sshd.path("kubectl"), script).unwrap();
        sshd.exec("install kubectl /opt/bin");
        init(folder).succeeds();
        let listed = refit_in(&project, folder, &["inventory", "--list"]);
        serde_json::from_str::<serde_json::Value>(&listed.succeeds().stdout).unwrap()
    };
    let listed = inventory_with("site", "registry.k8s.io");
    assert_eq!(listed["kube_control_plane"]["hosts"], json!(["cp"]));
    assert_eq!(listed["kube_node"]["hosts"], json!(["w"]));
    let mut expected = json!({
        "ansible_host": "192.0.2.2",
        "ansible_user": "careful",
        "ansible_port": port,
        "ansible_ssh_private_key_file": project.path("key"),
        "ansible_ssh_common_args": ssh,
        "ansible_ssh_timeout": 20,
    });
    assert_eq!(listed["_meta"]["hostvars"]["w"], expected);
    let id = ["exec", "cp", "-b", "-a", "id -un", "-e", "ansible_host=127.0.0.1"];
    refit_in(&project, "site", &id).succeeds().says("root");

    expected["local_registry"] = "images.test:5000".into();
    let listed = inventory_with("mirrored", "images.test:5000/k8s");
    assert_eq!(listed["_meta"]["hostvars"]["w"], expected);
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
    doc("kubernetes_image_mirror").succeeds().says("As above: image_archive");
    doc("pong").exits(1).says("did you mean `ping`");
    project.refit(["doc"]).succeeds().says("  push_k8s_images").says("  ansible.builtin.copy");
}

#[test]
fn doc_lists_each_variable_of_a_playbook_once() {
    let page = Project::new().refit(["doc", "upgrade_cluster"]);
    page.succeeds().says("kubeadm cluster").says("drain_timeout: 600").never_says("{{");
    let rows = page.stdout.lines().skip_while(|line| !line.starts_with("role "));
    let names = rows.filter_map(|row| row.strip_prefix("  ")?.split([' ', ':']).next());
    let mut names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
    names.sort_unstable();
    assert!(names.windows(2).all(|pair| pair[0] != pair[1]), "{names:?}");
    assert!(names.contains(&"kubernetes_version") && names.contains(&"health_ignore"));
    // The playbook gives this one to its roles, so it is not the user's to set.
    assert!(!names.contains(&"kubernetes_hop"));
    assert!(page.stdout.lines().count() < 220, "{}", page.stdout);
}

#[test]
fn bash_completes_a_command() {
    let project = Project::new();
    project.write("refit.bash", &project.refit(["completions", "bash"]).succeeds().stdout);
    let script = ". ./refit.bash; COMP_WORDS=(refit roles ins) COMP_CWORD=2; _refit refit ins roles; echo $COMPREPLY";
    let output = Output::from(project.program("bash").args(["-c", script]).output().unwrap());
    assert_eq!(output.succeeds().stdout, "install\n");
}
