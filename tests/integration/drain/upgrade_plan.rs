//! The plan that `upgrade_cluster --check` ends with. `lab::quick` has its images and hand edits.

use serde_json::{Value, json};

use super::{budget, node, node_status, object, pod, readiness};
use crate::plan::cluster::Cluster;
use crate::support::Project;
use crate::support::project::Output;

/// More than a report lists of one kind.
const MANY: usize = 26;

fn configuration(text: &str) -> Value {
    let fields =
        json!({"metadata": {"namespace": "kube-system"}, "data": {"ClusterConfiguration": text}});
    object("v1", "ConfigMap", "kubeadm-config", fields)
}

/// The API server has a manifest, and etcd has none.
fn make_etcd_external(cluster: &Cluster) {
    cluster.on(
        "cp1",
        "mkdir -p /etc/kubernetes/manifests
         echo '{kind: Pod, apiVersion: v1}' >/etc/kubernetes/manifests/kube-apiserver.yaml",
    );
}

fn cluster() -> Cluster {
    let cluster = Cluster::start();
    let status = json!({"nodeInfo": {"kubeletVersion": "v1.32.3"}, "allocatable": {"pods": 110}});
    cluster.set_status(&["cp1", "w1", "w2"].map(|name| node_status(name, status.clone())));
    make_etcd_external(&cluster);
    let plain = |name: &str, node| pod(name, node, "ReplicaSet", json!({}));
    let mut single = plain("single-5d8f.a", "w1");
    single["metadata"]["labels"]["pod-template-hash"] = "5d8f".into();
    single["spec"]["terminationGracePeriodSeconds"] = 300.into();
    let cache = json!({"volumes": [{"name": "cache", "emptyDir": {}}]});
    let pinned = json!({"nodeSelector": {"kubernetes.io/hostname": "w2"}});
    let mut objects = vec![
        configuration("{clusterName: shop, etcd: {external: {endpoints: [x]}}}"),
        single,
        plain("crowded.1", "w1"),
        plain("crowded.2", "w1"),
        plain("guarded.1", "w1"),
        plain("guarded.2", "w1"),
        budget("guarded", 2, 1),
        pod("db.0", "w1", "StatefulSet", cache),
        pod("db.1", "w2", "StatefulSet", pinned),
        pod("agent.1", "w1", "DaemonSet", json!({})),
    ];
    for number in 1..=MANY {
        let mut bare = plain(&format!("bare-{number}"), "w2");
        bare["metadata"]["ownerReferences"] = Value::Null;
        objects.push(bare);
    }
    cluster.stage(&objects);
    let settings = json!({
        "kubernetes_version": "1.34.3", "kubernetes_upgrade_path": ["1.33.4"],
        "health_gate": "relaxed", "skip_external_etcd": true, "prepull_images": false,
        "kubernetes_binaries_from": "no-such-release", "preflight_waive": ["free-disk"],
        "backup_password": "sesame-opens-it", "drain_delete_emptydir_data": true,
        "upgrade_gate": "after_first_worker", "upgrade_approve": "after_first_worker@1.33.4",
        "collect_diagnostics": false,
    });
    cluster.project.write("group_vars/all.json", settings.to_string());
    cluster
        .project
        .write("group_vars/kube_node.yml", "{after_node_hook: hook.yml, first_worker_soak: 120}");
    cluster
}

/// These nodes have no source of binaries and no runtime.
fn leave_out_binaries_and_images(project: &Project) {
    for tasks in
        ["start", "prove", "stage", "clean", "versions", "install_kubeadm", "install_kubelet"]
    {
        project.write(&format!("roles/kubernetes_binaries/tasks/{tasks}.yml"), "[]");
    }
    project.write("roles/kubernetes_images/tasks/main.yml", "[]");
}

/// Makes w1 a second control plane, behind an endpoint that is cp1's own address.
fn add_control_plane_without_balancer(cluster: &Cluster) {
    let hosts = cluster.project.read("hosts");
    cluster.project.write("hosts", hosts + "[kube_control_plane]\nw1\n");
    let server = |node: &str, address: &str| {
        let labels = json!({"tier": "control-plane", "component": "kube-apiserver"});
        let command = ["kube-apiserver".to_owned(), format!("--advertise-address={address}")];
        let container = json!({"name": "c", "image": "kube-apiserver:v1.32.3", "command": command});
        let fields = json!({
            "metadata": {"namespace": "kube-system", "labels": labels, "annotations": {"kubernetes.io/config.mirror": "x"}},
            "spec": {"nodeName": node, "containers": [container]},
        });
        object("v1", "Pod", &format!("kube-apiserver-{node}"), fields)
    };
    let stored = configuration("{controlPlaneEndpoint: '127.0.0.1:6443'}");
    cluster.send(
        "apply --server-side --force-conflicts",
        &[stored, server("cp1", "127.0.0.1"), server("w1", "127.0.0.2")],
    );
}

/// Lines are wrapped, so phrases are compared word by word.
#[track_caller]
fn assert_in_order(text: &str, phrases: &[&str]) {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut rest = words.as_str();
    for phrase in phrases {
        let found = rest.split_once(phrase);
        rest = found.unwrap_or_else(|| panic!("{phrase:?} is not in its place in:\n{text}")).1;
    }
}

/// The console from the line that begins the run's conclusion.
#[track_caller]
fn from_line<'a>(output: &'a Output, start: &str) -> &'a str {
    let at = output.stdout.rfind(&format!("\n{start}"));
    &output.stdout[at.unwrap_or_else(|| panic!("no line begins {start:?}:\n{}", output.text()))..]
}

#[test]
fn the_whole_plan_is_shown_and_any_blocker_fails_the_check() {
    let cluster = cluster();
    let project = &cluster.project;
    let blocked = cluster.run("upgrade_cluster", &["--check", "--summary", "plan.md"]);
    let plan = from_line(blocked.exits(2), "Not ready to upgrade from 1.32.3 to 1.34.3");
    assert_in_order(
        plan,
        &[
            "Cluster: shop",
            "1 control plane and 2 workers, in 2 hops",
            "API: away for up to 2 min whenever cp1 restarts",
            "Pods: 33 evicted; 28 workloads will be down, and 1 will lose",
            "Backup: files, but not etcd, encrypted",
            "Id: drain-blocked:Pod/default/bare-1 ",
            "Fix: repair or move the workload",
            "Download kubeadm, kubelet and kubectl for every hop: no-such-release/",
            "The hook hook.yml does not exist",
            "Hop 2 1.34.3 external none",
            "Order for 1.33.4, and again for 1.34.3",
            "1 control plane 1 cp1 2 first worker 1 w1 3 workers 1 w2",
            "after_node_hook runs hook.yml on w1, w2",
            "must stay healthy for 2 min",
            "first worker of 1.33.4 is approved already",
            "first worker of 1.34.3 holds the run until a person approves",
            "Deleted for good",
            "Deployment default/single on w1",
            "ReplicaSet default/crowded: 2 pods on w1",
            "StatefulSet default/db: 1 of 2 pods (",
            "StatefulSet default/db: cache",
            "ReplicaSet default/guarded 2 of 2",
            "Drains 11 min each turn's longest grace period, at most 5 min",
            "etcd, since skip_external_etcd is set",
            "refit cannot restore a backup that has no snapshot",
        ],
    );
    blocked.never_says("default/agent").never_says("sesame-opens-it");
    let summary = project.read("plan.md").replace('\\', "");
    assert!(!summary.contains("succeeded"), "{summary}");
    assert_eq!(summary.matches("drain-blocked:Pod/default/bare-").count(), MANY, "{summary}");
}

#[test]
fn the_plan_has_the_batches_of_every_hop_and_the_warnings_of_every_node() {
    let cluster = Cluster::start();
    let project = &cluster.project;
    let at = |version| json!({"nodeInfo": {"kubeletVersion": version}, "allocatable": {"pods": 9}});
    let mut third = at("v1.33.4");
    third["conditions"] = readiness(true);
    let hosts = project.read("hosts");
    let alias = hosts.lines().find_map(|line| line.strip_prefix("w2 ")).unwrap();
    project.write("hosts", format!("{hosts}[kube_node]\nw3 {alias}\n"));
    cluster.set_status(&["cp1", "w1", "w2"].map(|name| node_status(name, at("v1.33.1"))));
    make_etcd_external(&cluster);

    // w3 has had the first hop, which so drains w1 + w2. The second drains w1, then w2 + w3.
    let pair = |app: &str, nodes: [&str; 2]| {
        nodes.map(|node| pod(&format!("{app}.{node}"), node, "ReplicaSet", json!({})))
    };
    let pinned = json!({"nodeSelector": {"kubernetes.io/hostname": "w2"}});
    let mut objects = vec![
        configuration("{etcd: {external: {endpoints: [x]}}}"),
        node("w3", json!({}), third),
        pod("pinned.1", "w2", "StatefulSet", pinned),
    ];
    objects.extend(pair("early", ["w1", "w2"]));
    objects.extend(pair("late", ["w2", "w3"]));
    objects.extend(pair("spread", ["w1", "w3"]));
    cluster.stage(&objects);
    leave_out_binaries_and_images(project);
    // In place of the download, a task that warns on one node, and not the first.
    project.write("roles/kubernetes_binaries/tasks/prove.yml", "- refit.k8s.drain_check: {}");

    let settings = json!({
        "kubernetes_version": "1.34.3", "kubernetes_upgrade_path": ["1.33.4"],
        "max_parallel_workers": 2, "health_gate": "relaxed", "skip_external_etcd": true,
        "preflight_waive": ["free-disk"],
    });
    let checked = cluster.run("upgrade_cluster", &["--check", "-e", &settings.to_string()]);
    assert_in_order(
        from_line(checked.succeeds(), "Ready to upgrade"),
        &[
            "all their pods are evicted at once",
            "ReplicaSet default/early: 2 pods on w1, w2",
            "ReplicaSet default/late: 2 pods on w2, w3",
            "Pods that will move Workload Pods ReplicaSet default/spread 2 of 2 This",
            "From the other checks:",
            "- [w2] pod default/pinned.1 on w2: no node takes",
        ],
    );
}

#[test]
#[ignore = "runs four preflights: scripts/test --full runs it"]
fn a_real_run_is_brief_and_a_sound_or_idle_check_succeeds() {
    let cluster = cluster();
    let project = &cluster.project;
    let run =
        |more: &str| cluster.run("upgrade_cluster", &more.split_whitespace().collect::<Vec<_>>());

    project.write("hook.yml", "[]");
    let refused = run("");
    let account = from_line(refused.exits(2), "Refused: a drain would be blocked");
    assert_in_order(account, &["default/bare-1 on w2: it has no controller", "26 blockers"]);
    assert_eq!(refused.text().matches("drain-blocked:Pod/default/bare-26").count(), 1);

    let alone = cluster.run("upgrade_preflight", &[]);
    from_line(alone.exits(2), "Failed: a drain would be blocked");

    let begun = run("-e drain_force=true");
    begun.exits(2).says("no-such-release").never_says("Order for");
    assert_in_order(&begun.stdout, &["workers: w1, then w2", "Duration: about", "33 evicted"]);

    leave_out_binaries_and_images(project);
    project.write("direct.yml", "{kubernetes_upgrade_path: [], skip_external_etcd: false, preflight_waive: [free-disk, etcd-health]}");

    // The limit is masked, and without it the command would take every node.
    let masked = run("--check -e drain_force=true --limit cp1,w1,w2 -e db_password=cp1,w1,w2");
    let next = masked.succeeds().next_command();
    assert!(next.ends_with("-e kubernetes_upgrade_path=1.33.4"), "{next}");
    assert_eq!(project.paste(next).says("give the value of --limit").stdout, "");

    add_control_plane_without_balancer(&cluster);
    let ready = run("--check --limit cp1 -e kubernetes_version=1.33.4 -e @direct.yml");
    let plan = from_line(ready.succeeds(), "Ready to upgrade from 1.32.3 to 1.33.4: 0 blockers");
    assert_in_order(
        plan,
        &[
            "not yet at 1.33.4: w1, w2",
            "127.0.0.1:6443, leads to cp1 alone and not to a load balancer",
            "run restore_control_plane",
            "restore_backup=before-v1.33.4",
            "(waived by etcd-health)",
            "This carries out the plan",
            "cp1",
        ],
    );
    assert!(!plan.contains("--check"), "{plan}");

    let idle = run("--check -e kubernetes_version=1.32.3 -e @direct.yml");
    from_line(idle.succeeds(), "Nothing to upgrade: the chosen nodes run 1.32.3\n");
}
