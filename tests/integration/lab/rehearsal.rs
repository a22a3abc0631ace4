//! Faults that no rule knows are refused by the rehearsal, and a sound cluster passes it.

use std::fs;

use serde_json::{Value, json};

use super::harness::Lab;
use super::run::assert_mentions;

const FOLDER: &str = "/etc/kubernetes/site";
const AUDIT_POLICY: &str = "apiVersion: audit.k8s.io/v1
kind: Policy
rules: [{level: Metadata, verbs: [list], resources: [{resources: [limitranges]}]}, {level: None}]";
const ENCRYPTION: &str = "apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
- resources: [secrets]
  providers:
  - aescbc: {keys: [{name: one, secret: MDEyMzQ1Njc4OWFiY2RlZg==}]}
  - identity: {}";
const KMS: &str = "- resources: [podtemplates]
  providers:
  - kms:
      apiVersion: v2
      name: absent
      endpoint: unix:///run/absent.sock
      timeout: 1s
  - identity: {}";
const SCHEDULER: &str = "apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}
percentageOfNodesToScore: 50";
/// 1.32 starts with these. In 1.33 the option is a beta one.
const KUBELET_FLAGS: &str = "--cpu-manager-policy=static --reserved-cpus=0 \
    --cpu-manager-policy-options=distribute-cpus-across-numa=true \
    --feature-gates=CPUManagerPolicyAlphaOptions=true,CPUManagerPolicyBetaOptions=false";
/// Prints whatever is left of a rehearsal on a node.
const LEFTOVERS: &str = "find /var/lib /etc/tmpfiles.d -maxdepth 1 -name 'refit-rehearsal*'
    systemctl list-units --all --no-legend 'refit-rehearsal*'
    ctr -n k8s.io snapshots list | grep refit || true";

/// Also mounts the folder of the files that the flags name.
fn add_flags(lab: &Lab, host: &str, component: &str, flags: &str) {
    let mount = format!("    volumeMounts:\n    - {{name: site, mountPath: {FOLDER}}}\n");
    let volume = format!("  volumes:\n  - {{name: site, hostPath: {{path: {FOLDER}}}}}\n");
    let program = format!("- {component}\n");
    let edits = [
        (program.as_str(), &*format!("{program}    - {flags}\n")),
        ("    volumeMounts:\n", &mount),
        ("  volumes:\n", &volume),
    ];
    lab.edit_file(host, &format!("/etc/kubernetes/manifests/{component}.yaml"), &edits);
}

/// Gives the control plane files that its components read only when they start.
fn configure(lab: &Lab) {
    for (name, text) in [("audit", AUDIT_POLICY), ("keys", ENCRYPTION), ("scheduler", SCHEDULER)] {
        lab.ssh("cp1", &format!("mkdir -p {FOLDER} && echo '{text}' >{FOLDER}/{name}.yaml"));
    }
    let server_flags = format!(
        "--audit-policy-file={FOLDER}/audit.yaml\n    - --audit-log-path={FOLDER}/audit.log
    - --encryption-provider-config={FOLDER}/keys.yaml"
    );
    let scheduler_flags = format!("--config={FOLDER}/scheduler.yaml");
    add_flags(lab, "cp1", "kube-scheduler", &scheduler_flags);
    add_flags(lab, "cp1", "kube-apiserver", &server_flags);
    // A kubeconfig that names the controlPlaneEndpoint, which the copy cannot reach.
    lab.edit_file("cp1", "/etc/kubernetes/scheduler.conf", &[("10.77.0.11", "api.lab")]);
    lab.eventually(
        "kubectl -n kube-system get pods -l tier=control-plane -o yaml |
         grep -c -e keys.yaml -e site/scheduler.yaml | grep -qx 2",
    );
    lab.eventually("kubectl -n kube-system wait pods --all --for condition=Ready --timeout 5s");
    // One more Widget than a page holds.
    lab.shell(
        r"kubectl create secret generic sealed --from-literal word=opaque
          kubectl apply -f tests/integration/lab/rehearsal.yml
          kubectl wait --for condition=Established crd --all
          { printf 'apiVersion: refit.test/v1beta1\nkind: Gadget\nmetadata: {name: g}\n'
            printf -- '---\napiVersion: refit.test/v1\nkind: Widget\nmetadata: {name: w%s}\n' $(seq 501)
          } | kubectl create --validate=false -f -",
    );
}

/// The console wraps its lines.
fn squeezed(printed: &str) -> String {
    printed.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn assert_refused(lab: &Lab, arguments: &[&str], phrases: &[&str]) {
    let printed = squeezed(&lab.upgrade("1.33.4", arguments).fails());
    assert_mentions(&printed, &["In the rehearsal on"]);
    assert_mentions(&printed, phrases);
}

fn assert_broken_file_is_refused(lab: &Lab, name: &str, [old, new]: [&str; 2], phrases: &[&str]) {
    let path = format!("{FOLDER}/{name}.yaml");
    lab.edit_file("cp1", &path, &[(old, new)]);
    assert_refused(lab, &["--limit", "cp1"], phrases);
    lab.edit_file("cp1", &path, &[(new, old)]);
}

/// Sets a field of the component's container, where `command/-` adds a flag.
fn assert_patch_is_refused(lab: &Lab, component: &str, field: &str, value: &Value, words: &[&str]) {
    let patches = lab.folder.join("patches");
    let patch =
        json!([{"op": "add", "path": format!("/spec/containers/0/{field}"), "value": value}]);
    fs::create_dir(&patches).expect("make the folder of patches");
    fs::write(patches.join(format!("{component}+json.json")), patch.to_string())
        .expect("write the patch");
    let variable = format!("kubeadm_patches_src={}", patches.display());
    assert_refused(lab, &["--limit", "cp1", "-e", &variable], words);
    fs::remove_dir_all(patches).expect("remove the patches");
}

fn assert_a_waiver_hides_nothing_else(lab: &Lab) {
    let patches = lab.folder.join("two-faults");
    let patch = json!([{"op": "add", "path": "/spec/containers/0/command/-", "value": "--wrong"}]);
    fs::create_dir(&patches).expect("make the folder of patches");
    for component in ["kube-controller-manager", "kube-scheduler"] {
        fs::write(patches.join(format!("{component}+json.json")), patch.to_string())
            .expect("write the patch");
    }
    let variables = format!(
        "kubernetes_version=1.34.3 kubernetes_upgrade_path=1.33.4 kubeadm_patches_src={} \
         preflight_waive=rehearsal:cp1/kube-controller-manager",
        patches.display()
    );
    let printed = lab.start("rehearse_upgrade", &["--limit", "cp1", "-e", &variables]).fails();
    let words = ["kube-scheduler of 1.33.4 exits", "kube-scheduler of 1.34.3 exits"];
    assert_mentions(&squeezed(&printed), &words);
}

/// The running API server does not read the file again.
fn assert_kms_passes(lab: &Lab) {
    let path = format!("{FOLDER}/keys.yaml");
    lab.ssh("cp1", &format!("echo '{KMS}' >>{path}"));
    let arguments = ["-e", "kubernetes_version=1.33.4", "--limit", "cp1"];
    let printed = squeezed(&lab.start("rehearse_upgrade", &arguments).succeeds());
    assert_mentions(&printed, &["The rehearsal passed", "podtemplates"]);
    lab.ssh("cp1", &format!("echo '{ENCRYPTION}' >{path}"));
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn faults_are_refused_and_a_sound_cluster_passes_with_nothing_changed() {
    let lab = Lab::up("rehearsal", 1, 2);
    configure(&lab);
    let state = || {
        let processes = "pgrep -x 'etcd|kube-apiserver'";
        let audited = format!("grep -c '\"username\":\"refit\"' {FOLDER}/audit.log || true");
        let records = "configmaps -n kube-system --field-selector metadata.name=refit-upgrade";
        let on_node = lab.ssh("cp1", &format!("{processes}; {audited}; {LEFTOVERS}"));
        (lab.fingerprint(), lab.list(records, "{.kind}"), on_node)
    };
    let before = state();

    let two_hops = ["-e", "kubernetes_version=1.34.3", "-e", "kubernetes_upgrade_path=1.33.4"];
    let printed = squeezed(&lab.start("rehearse_upgrade", &two_hops).succeeds());
    let passed = ["1.33.4, then 1.34.3 ran on a copy of", "The rehearsal passed"];
    assert_mentions(&printed, &passed);
    assert_mentions(&printed, &["the control plane of 1.34.3, on cp1", "each hop's kubelet, with"]);
    assert_mentions(
        &printed,
        &["admission webhooks", "metrics.refit.test/v1", "gadgets.refit.test"],
    );
    assert_eq!(state(), before);

    let mut run = lab.start("rehearse_upgrade", &two_hops);
    run.reaches(&["ssh", "cp1", "test $(pgrep -cx etcd) = 2"]);
    assert_eq!(lab.ssh("cp1", "stat -c %a /var/lib/refit-rehearsal-control-plane"), "700");
    run.kill();
    lab.ssh(
        "cp1",
        &format!("for _ in $(seq 90); do [ -z \"$({LEFTOVERS})\" ] && exit; sleep 1; done; exit 1"),
    );
    assert_eq!(state(), before);

    // It has the running API server's flag and file, which that has read long ago.
    let words = ["kube-apiserver of 1.33.4 exits", "Everything", "audit.yaml"];
    assert_broken_file_is_refused(&lab, "audit", ["Metadata", "Everything"], &words);
    let words = ["kube-scheduler of 1.33.4 exits", "percentageOfNodesToScore"];
    assert_broken_file_is_refused(&lab, "scheduler", [": 50", ": 500"], &words);

    let words = ["kube-controller-manager of 1.33.4 exits", "unknown flag: --unheard-of"];
    let flag = json!("--unheard-of");
    assert_patch_is_refused(&lab, "kube-controller-manager", "command/-", &flag, &words);

    assert_a_waiver_hides_nothing_else(&lab);

    lab.ssh("w2", &format!("echo 'KUBELET_EXTRA_ARGS={KUBELET_FLAGS}' >/etc/default/kubelet"));
    assert_refused(&lab, &[], &["rehearsal:w2/kubelet", "Beta-level Options not enabled"]);
    lab.ssh("w2", "rm /etc/default/kubelet");

    let words = ["kube-apiserver of 1.33.4 fails its startupProbe", "answers 401"];
    let flag = json!("--anonymous-auth=false");
    assert_patch_is_refused(&lab, "kube-apiserver", "command/-", &flag, &words);
    assert_kms_passes(&lab);

    lab.call(&["break-image", "kube-apiserver:v1.33.4"]);
    let image = "registry.lab:5000/registry.k8s.io/kube-apiserver:v1.33.4";
    lab.ssh("cp1", &format!("ctr -n k8s.io images rm {image}"));
    assert_refused(&lab, &["--limit", "cp1"], &["this image was broken on purpose"]);
    assert_eq!(state(), before);
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn a_stale_key_a_low_limit_and_a_dead_probe_are_refused_with_three_control_planes() {
    let lab = Lab::up("rehearsal-three", 3, 0);
    let key_flag = format!("--encryption-provider-config={FOLDER}/keys.yaml");
    for host in lab.hosts() {
        lab.ssh(&host, &format!("mkdir -p {FOLDER} && echo '{ENCRYPTION}' >{FOLDER}/keys.yaml"));
        add_flags(&lab, &host, "kube-apiserver", &key_flag);
    }
    lab.eventually(
        "kubectl -n kube-system get pods -l tier=control-plane -o yaml | grep -c keys.yaml | grep -qx 3",
    );
    lab.eventually("kubectl -n kube-system wait pods --all --for condition=Ready --timeout 5s");
    lab.shell("kubectl create secret generic sealed --from-literal word=opaque");
    let rehearse = || lab.start("rehearse_upgrade", &["-e", "kubernetes_version=1.33.4"]);

    let printed = squeezed(&rehearse().succeeds());
    let count = |words| printed.matches(words).count();
    assert_eq!((count("ran on a copy of"), count("ran on an empty etcd")), (1, 2), "{printed}");

    // Of two followers the first is given the snapshot, so cp3 never is.
    lab.edit_file("cp3", &format!("{FOLDER}/keys.yaml"), &[("name: one", "name: stale")]);
    let printed = squeezed(&rehearse().fails());
    assert_mentions(&printed, &["rehearsal:cp3/kube-apiserver", "cannot decrypt"]);

    let words = ["kube-apiserver of 1.33.4 would be OOMKilled", "memory is 64 MiB"];
    let limits = json!({"memory": "64Mi"});
    assert_patch_is_refused(&lab, "kube-apiserver", "resources/limits", &limits, &words);
    let words = ["etcd of 1.33.4 fails its startupProbe", "nothing answers at 127.0.0.1:2381"];
    let flag = json!("--listen-metrics-urls=http://127.0.0.1:2382");
    assert_patch_is_refused(&lab, "etcd", "command/-", &flag, &words);
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn a_node_without_room_is_refused_with_nothing_left_behind() {
    let lab = Lab::up("rehearsal-no-room", 1, 0);
    lab.ssh("cp1", "mkdir /srv/small && mount -t tmpfs -o size=50m tmpfs /srv/small");
    let variables = "kubernetes_version=1.33.4 rehearsal_dir=/srv/small";

    let printed = squeezed(&lab.start("rehearse_upgrade", &["-e", variables]).fails());
    assert_mentions(&printed, &["rehearsal-impossible", "of disk in /srv/small"]);
    assert_eq!(lab.ssh("cp1", &format!("ls -A /srv/small; {LEFTOVERS}")), "");
}
