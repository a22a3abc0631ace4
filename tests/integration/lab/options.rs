//! Upgrades as a team shapes them: in parts, in batches, with hooks, patches and consent.

use std::fs;

use super::harness::Lab;
use super::run::assert_mentions;

/// Each hook notes that it ran. One drops a label on purpose, and one fails until the file `mended` exists.
const HOOKS: [(&str, &str); 5] = [
    ("before_hop", "true"),
    (
        "before_node",
        "kubectl label node {{ kubernetes_cluster.nodes[inventory_hostname] }} serving-",
    ),
    ("after_node", "true"),
    ("after_control_plane", "test -e mended"),
    ("after_hop", "true"),
];

const PATCH: &str =
    r#"[{"op": "add", "path": "/spec/containers/0/command/-", "value": "--profiling=false"}]"#;

fn write(lab: &Lab, name: &str, content: &str) -> String {
    let path = lab.folder.join("files").join(name);
    fs::create_dir_all(path.parent().expect("a folder")).expect("make the folder");
    fs::write(&path, content).expect("write the file");
    path.display().to_string()
}

/// The argument of `-e` that gives the hooks, the patch and a password for the backup.
fn settings(lab: &Lab) -> String {
    let folder = lab.folder.join("files").display().to_string();
    let mut settings = serde_json::json!({
        "kubernetes_version": "v1.33.4",
        "kubeadm_patches_src": format!("{folder}/patches"),
        "backup_password": "open sesame",
        "max_parallel_workers": "70%",
        "first_worker_soak": 3,
    });
    write(lab, "patches/kube-scheduler+json.json", PATCH);
    for (hook, command) in HOOKS {
        let tasks = format!(
            "- delegate_to: localhost
  become: false
  shell:
    cmd: echo {hook} {{{{ inventory_hostname }}}} {{{{ kubernetes_hop }}}} >>ran && {command}
    chdir: {folder}"
        );
        settings[format!("{hook}_hook")] = write(lab, &format!("{hook}.yml"), &tasks).into();
    }
    settings.to_string()
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn the_parts_run_alone_with_hooks_patches_and_batches() {
    let lab = Lab::up("options", 1, 3);
    let settings = settings(&lab);
    let run = |playbook, more: &[&str]| lab.start(playbook, &[&["-e", &settings], more].concat());
    lab.shell("kubectl label nodes --all rack=7 serving=yes");
    lab.ssh("cp1", "sed -i 's/- kube-scheduler$/&\\n    - --profiling=false/' /etc/kubernetes/manifests/kube-scheduler.yaml");

    let discard = ["--check", "-e", "discard_manifest_edits=true"];
    let printed = lab.upgrade("1.33.4", &discard).succeeds();
    assert_mentions(&printed, &["would discard hand edits to kube-scheduler --profiling"]);
    assert_mentions(&run("upgrade_workers", &[]).fails(), &["version skew"]);
    assert_mentions(&lab.upgrade("1.31.0", &[]).fails(), &["does not downgrade"]);

    lab.shell("kubectl create deployment broken --image registry.lab:5000/absent:1");
    assert_mentions(
        &run("upgrade_control_plane", &[]).fails(),
        &["Deployment default/broken has 0 of 1"],
    );
    let mut relaxed = run("upgrade_control_plane", &["-e", "health_gate=relaxed"]);
    relaxed.reaches(&[
        "ssh",
        "cp1",
        "ps -C kubeadm -o args | grep -q apply && kubectl label node cp1 rack-",
    ]);
    let printed = relaxed.fails();
    assert_mentions(&printed, &["cp1 1.33.4 done", "w1 1.32.3 left out", "w3 1.32.3 left out"]);
    write(&lab, "mended", "");
    run("upgrade_control_plane", &[]).succeeds();
    let count = "grep -ce --profiling=false /etc/kubernetes/manifests/kube-scheduler.yaml";
    assert_eq!(lab.ssh("cp1", count), "1");
    lab.shell(
        "cd /var/lib/refit-lab/backups/before-v1.33.4-*/cp1
         digest=$(openssl enc -d -aes-256-ctr -pbkdf2 -iter 600000 -pass 'pass:open sesame' -in etcd.db.enc | sha256sum)
         grep ${digest%% *} backup.json",
    );
    let status = lab.call(&[
        "exec",
        &lab.binary.to_string_lossy(),
        "cluster",
        "status",
        "-i",
        "inventory/lab",
    ]);
    assert_mentions(
        &status,
        &[
            "Lease:   free",
            // The settings hold a password, so they come from the last run's journal.
            "run upgrade_cluster --extra-vars-of ",
            "-i inventory/lab",
            "-e kubernetes_version=1.33.4",
            "stacked, 1 of 1 members healthy",
        ],
    );
    assert!(!status.contains("sesame"), "{status}");

    lab.shell(
        r#"kubectl delete deployment broken
           kubectl run bare --image registry.lab:5000/lab/web:1 --overrides '{"spec": {"nodeName": "w3"}}'
           kubectl cordon w3"#,
    );
    assert_mentions(
        &run("upgrade_workers", &[]).fails(),
        &["pod default/bare on w3: it has no controller"],
    );
    let consent = ["-e", "drain_force=run=bare"];
    lab.without_failed_requests(|| {
        assert_mentions(
            &run("upgrade_workers", &consent).succeeds(),
            &["workers: w1, then w2 + w3"],
        );
    });
    lab.start("uncordon_workers", &[]).succeeds();
    assert_eq!(lab.cordoned_nodes(), ["w3"]);
    lab.shell("kubectl uncordon w3");
    lab.assert_upgraded_to("1.33.4");
    assert_eq!(lab.list("nodes", "{.metadata.labels.rack}"), ["7"; 4]);
    assert_eq!(lab.list("nodes --selector serving", "{.metadata.name}"), [""; 0]);

    let ran = fs::read_to_string(lab.folder.join("files/ran")).expect("read what the hooks noted");
    let ran = ran.replace(" 1.33.4\n", ", ").replace("w3", "w2");
    assert_eq!(
        ran,
        "before_hop cp1, before_node cp1, after_node cp1, after_control_plane cp1, \
         after_control_plane cp1, before_node w1, after_node w1, before_node w2, before_node w2, \
         after_node w2, after_node w2, after_hop cp1, "
    );
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn a_one_node_cluster_keeps_its_pods_and_a_lost_edit_fails() {
    let lab = Lab::up("one-node", 1, 0);
    let pods = lab.list("pods", "{.metadata.name}");
    lab.patch(
        "daemonset/kube-proxy",
        &serde_json::json!({"spec": {"template": {"spec": {"nodeSelector": {"parked": "no"}}}}}),
    );
    let edit = "echo 'maxPods: 77' >>/var/lib/kubelet/config.yaml && systemctl restart kubelet";
    lab.ssh("cp1", edit);
    // Like a configuration manager, apt undoes the edit once it has installed the new kubelet.
    let (hook, undo) =
        ("/etc/apt/apt.conf.d/undo", "sed -i /maxPods/d /var/lib/kubelet/config.yaml");
    let script = format!("if kubelet --version | grep -q v1.33; then {undo}; fi");
    lab.ssh("cp1", &format!(r#"echo 'DPkg::Post-Invoke {{"{script}";}};' >{hook}"#));

    let printed = lab.upgrade("1.33.4", &[]).fails();
    assert_mentions(&printed, &["cp1 has lost hand edits", "kubelet: maxPods"]);
    assert_mentions(&lab.upgrade("1.33.4", &[]).fails(), &["kubelet: maxPods"]);
    lab.ssh("cp1", &format!("rm {hook} && {edit}"));
    lab.upgrade("1.33.4", &[]).succeeds();

    assert_eq!(
        lab.list("pods --namespace kube-system --selector k8s-app=kube-proxy", "{.kind}"),
        [""; 0]
    );
    lab.shell(
        "kubectl label node cp1 parked=no
         kubectl -n kube-system wait daemonset/kube-proxy --for 'jsonpath={.status.numberReady}=1' --timeout 2m",
    );
    lab.assert_upgraded_to("1.33.4");
    assert_eq!(lab.list("nodes", "{.status.capacity.pods}"), ["77"]);
    assert_eq!(lab.list("pods", "{.metadata.name}"), pods);
}
