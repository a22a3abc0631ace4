//! The order of an upgrade and its state, against a real API server. The roles that need kubeadm or a
//! kubelet are overridden by the project's own, as a user may do. `lab` runs the real ones.

use serde_json::{Value, json};

use crate::plan::cluster::Cluster;

const PREPARE: &str = "- {refit.k8s.record: {event: upgrade_started}, run_once: true}";
const REPORT_NEW_KUBELET: &str = r#"
- delegate_to: cp1
  command: >-
    kubectl --kubeconfig /etc/kubernetes/admin.conf --cache-dir /run/api/cache
    patch node {{ inventory_hostname }} --subresource status
    --patch '{"status": {"nodeInfo": {"kubeletVersion": "v{{ kubernetes_hop }}"} } }'
"#;
/// Tries to end the upgrade early, notes what it then sees, and fails if it is told to.
const HOOK: &str = "
- set_fact: {upgrade_plan: {hops_left: 0}}
- delegate_to: localhost
  become: false
  shell: echo {{ hook }} {{ inventory_hostname }} {{ kubernetes_hop }} {{ upgrade_plan.hops_left }} >>ran
  failed_when: hook == failing_hook | default('')
";
/// Skips the upgrade twice: while `upgrade_plan` is the user's own variable, and after planning one.
const SKIPPING: &str = "
- {import_playbook: upgrade_cluster, when: false}
- hosts: kube_control_plane:kube_node
  gather_facts: false
  roles: [kubernetes_cluster, upgrade_plan]
- {import_playbook: upgrade_cluster, when: false}
";

pub fn cluster() -> Cluster {
    let cluster = Cluster::start();
    let status = json!({"status": {"nodeInfo": {"kubeletVersion": "v1.32.3"}}});
    cluster.kubectl(&format!("patch node cp1 w1 w2 --subresource status --patch '{status}'"));
    for (file, tasks) in [
        ("upgrade_prepare/tasks/main.yml", PREPARE),
        ("control_plane_backup/tasks/main.yml", "[]"),
        ("cluster_health/tasks/main.yml", "[]"),
        ("kubeadm_upgrade/tasks/main.yml", "[]"),
        ("kubeadm_upgrade/tasks/note.yml", "[]"),
        ("kubelet_upgrade/tasks/main.yml", REPORT_NEW_KUBELET),
    ] {
        cluster.project.write(&format!("roles/{file}"), tasks);
    }
    cluster.project.write("hook.yml", HOOK);
    let settings = json!({
        "kubernetes_version": "1.34.3",
        "kubernetes_upgrade_path": ["1.33.4"],
        "kubernetes_cache_dir": "/var/lib/cache",
        "before_hop_hook": "hook.yml",
        "after_node_hook": "hook.yml",
        "after_control_plane_hook": "hook.yml",
        "after_hop_hook": "hook.yml",
        "upgrade_plan": {"hops_left": 0},
    });
    cluster.project.write("settings.json", settings.to_string());
    cluster
}

#[test]
fn a_failed_upgrade_goes_on_from_its_record_and_no_variable_overrides_its_plan() {
    let cluster = cluster();
    let project = &cluster.project;
    let run = |arguments: &str| {
        let common = ["run", "-i", "hosts", "-e", "@settings.json"];
        project.refit(common.into_iter().chain(arguments.split(' ')))
    };
    let stored = "-n kube-system get configmap refit-upgrade --ignore-not-found \
                  -o 'jsonpath={.data.record\\.json}'";

    cluster.create(&[json!({"kind": "Node", "metadata": {"name": "virtual"}})]);
    project.write("group_vars/all.yml", "unmanaged_nodes: [virtual]");
    project.write("skipping.yml", SKIPPING);
    run("skipping.yml -e upgrade_plan=gold -v").succeeds().never_says("Begin the hop");
    run("upgrade_cluster --check -v").succeeds().says("Hop to 1.34.3").never_says("Begin the hop");

    run("upgrade_cluster -e failing_hook=after_node").exits(2).concludes("cp1 1.33.4 unfinished");
    let record: Value = serde_json::from_str(&cluster.kubectl(stored)).unwrap();
    assert_eq!(record["steps"], json!({"1.33.4": ["before_hop", "control_plane_begun"]}));
    assert_eq!(record["unfinished"]["cp1"]["steps"], json!(["kubeadm"]));

    (project.refit(["resume", "last", "-e", "failing_hook=none"]).succeeds())
        .concludes("Done: every managed node runs 1.34.3. Left out as unmanaged: virtual.");
    assert_eq!(
        project.read("ran").lines().collect::<Vec<_>>(),
        [
            "before_hop cp1 1.33.4 1",
            "after_node cp1 1.33.4 1",
            "after_node cp1 1.33.4 1",
            "after_control_plane cp1 1.33.4 1",
            "after_node w1 1.33.4 1",
            "after_node w2 1.33.4 1",
            "after_hop cp1 1.33.4 1",
            "before_hop cp1 1.34.3 0",
            "after_node cp1 1.34.3 0",
            "after_control_plane cp1 1.34.3 0",
            "after_node w1 1.34.3 0",
            "after_node w2 1.34.3 0",
            "after_hop cp1 1.34.3 0",
        ]
    );
    assert_eq!(cluster.kubectl(stored), "");

    // With no plan made, the variable from `-e` says that nothing is left. That is not believed.
    project.write("roles/upgrade_plan/tasks/main.yml", "[]");
    project.write("roles/upgrade_prepare/tasks/main.yml", "[]");
    run("upgrade_cluster").exits(2).says("no record of an upgrade");
}

#[test]
fn a_rehearsal_ends_with_what_it_left_out_and_the_upgrade_of_the_same_nodes() {
    // These nodes have no kubelet, which is a finding.
    const REHEARSAL: &str = "
- refit.k8s.rehearse_kubelet: {source: {}, patches_src: '{{ src | default(omit) }}'}
- {refit.k8s.rehearsal_report: {version: '{{ upgrade_plan.target }}'}, run_once: true}
";
    let cluster = cluster();
    let project = &cluster.project;
    project.write("roles/kubernetes_binaries/tasks/start.yml", "[]");
    project.write("roles/kubernetes_binaries/tasks/prove.yml", "[]");
    project.write("roles/kubernetes_images/tasks/main.yml", "[]");
    project.write("roles/upgrade_rehearsal/tasks/main.yml", REHEARSAL);

    let arguments = "run rehearse_upgrade -i hosts -e @settings.json --limit cp1,w1";
    let rehearsed = project.refit(arguments.split(' '));
    (rehearsed.succeeds())
        .concludes("Done: rehearsed the upgrade from 1.32.3 to 1.34.3: 0 blockers, 2 warnings.")
        .concludes("Nothing could be tried. Not checked")
        .concludes("kubelet on w1: systemd shows no unit kubelet");
    let next = "run upgrade_cluster -i hosts -e @settings.json --limit cp1,w1 \
                -e kubernetes_upgrade_path=1.33.4";
    assert!(rehearsed.next_command().ends_with(next), "{}", rehearsed.text());

    project.write("patches/kube-apiserver0+json.yml", "[]");
    (project.refit(arguments.split(' ').chain(["-e", "src=patches"])).exits(2)).concludes(
        "kubeadm would skip a patch: patches/kube-apiserver0+json.yml: its name must end",
    );
}
