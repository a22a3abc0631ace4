//! `upgrade_preflight` on a clean cluster, and on one with a case of each finding.

use std::fs;

use serde_json::{Value, json};

use super::cluster::FIRST_WORKER;
use super::harness::Lab;
use super::run::assert_mentions;
use crate::scan::{HELM_PASSWORD, helm_record};

/// No release of 1.35 is on offer, which is one more finding.
const TARGET: &str = r#"{"kubernetes_version": "1.35.0"}"#;
const POLICY: &str = "apiVersion: admissionregistration.k8s.io/v1beta1
kind: ValidatingAdmissionPolicy
metadata: {name: NAME}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [none], apiVersions: [v1], operations: [CREATE], resources: [none]}]
  validations: [{expression: 'true'}]
";

/// The kind, the id and some words of each finding that `seed` causes. `W1` is the worker's Node.
const SEEDED: &str = "\
blocker removed-api:API/admissionregistration.k8s.io/v1beta1/validatingadmissionpolicies apiserver_requested_deprecated_apis on cp1
warning removed-api:ValidatingAdmissionPolicy/server-side managedFields say that `flux`
warning removed-api:ValidatingAdmissionPolicy/client-side last-applied annotation
blocker removed-api:HelmRelease/default/shop ValidatingAdmissionPolicy of-helm
blocker cert-manager-api:API/cert-manager.io/v1alpha2/certificates POST
warning cert-manager-api:Certificate/default/shop use cert-manager.io/v1
warning in-tree-volume:PersistentVolume/cinder cinder.csi.openstack.org
blocker in-tree-volume:Deployment/default/idle gitRepo
warning retired-node-label:Deployment/default/idle node-role.kubernetes.io/control-plane
warning single-replica:Deployment/default/lonely spec.replicas
blocker impossible-budget:PodDisruptionBudget/default/web too strict
blocker drain-blocked:Pod/default/bare no controller
blocker unhealthy:Deployment/default/broken has 0 of 1
blocker removed-flag:Node/W1 /etc/kubernetes/kubelet.env
blocker removed-feature-gate:Node/cp1 CPUManager
blocker manifest-edit:Node/cp1 kube-apiserver --request-timeout collides
blocker manifest-edit:Node/cp1 discard hand edits to kube-scheduler hostNetwrk
blocker kubelet-config-edit:Node/W1 syncFrequency collides
blocker unavailable-release:Node/W1 1.35.0
warning runtime-version:Node/W1 containerd
warning etcd-version:Node/cp1 etcd 3.6
blocker free-disk:Node/cp1 /var/backups/refit
warning certificate-expiry:Node/cp1 front-proxy-client.crt
blocker kubeadm-inputs:Node/cp1 /absent
warning kube-proxy-ipvs:ConfigMap/kube-system/kube-proxy nftables
blocker kube-proxy-server:ConfigMap/kube-system/kube-proxy not 127.0.0.1
warning not-checked:Secret/default/sh.helm.release.v1.torn.v1 not valid YAML
blocker our-rule:Service/default/web spec.ports[0].port";

fn apply(lab: &Lab, options: &str, manifest: &str) {
    let path = lab.folder.join("manifest.yml");
    fs::write(&path, manifest).expect("write the manifest");
    lab.shell(&format!("kubectl apply {options} -f {}", path.display()));
}

fn add_flag(lab: &Lab, component: &str, flag: &str) {
    let manifest = format!("/etc/kubernetes/manifests/{component}.yaml");
    let edit = format!("s|- {component}$|&\\n    - {}|", flag.replace(' ', "\\n    - "));
    lab.ssh("cp1", &format!("sed '{edit}' {manifest} >/root/edited && cp /root/edited {manifest}"));
}

fn seed(lab: &Lab) {
    let flags = "--runtime-config=admissionregistration.k8s.io/v1beta1=true --feature-gates=CPUManager=true --request-timeout=7s";
    add_flag(lab, "kube-apiserver", flags);
    lab.eventually(
        "kubectl get --raw /apis/admissionregistration.k8s.io/v1beta1 && kubectl get nodes",
    );
    apply(lab, "", include_str!("preflight.yml"));
    apply(lab, "--server-side --field-manager flux", &POLICY.replace("NAME", "server-side"));
    apply(lab, "", &POLICY.replace("NAME", "client-side"));
    // The release that matters is on the second page.
    let mut records: Vec<_> =
        (0..21).map(|n| helm_record(&format!("a{n}"), "deployed", "")).collect();
    records.push(helm_record("torn", "deployed", "a: ["));
    records.push(helm_record("shop", "deployed", &POLICY.replace("NAME", "of-helm")));
    apply(lab, "", &json!({"apiVersion": "v1", "kind": "List", "items": records}).to_string());
    lab.shell("kubectl wait crd --all --for condition=Established");
    apply(
        lab,
        "",
        "apiVersion: cert-manager.io/v1alpha2\nkind: Certificate\nmetadata: {name: shop}",
    );
    lab.shell(r#"kubectl patch pdb web --patch '{"spec": {"minAvailable": 2}}'"#);
    lab.shell(
        r#"kubectl -n kube-system get configmap kube-proxy -o yaml |
           sed 's/^    mode: ""/    mode: ipvs/' | kubectl replace -f -"#,
    );
    lab.edit_config_map("kube-proxy", "kubeconfig.conf", "api.lab", "127.0.0.1");

    lab.ssh(
        "w1",
        "echo KUBELET_EXTRA_ARGS=--cloud-config=/c >/etc/kubernetes/kubelet.env
         mkdir -p /etc/systemd/system/kubelet.service.d && cd /etc/systemd/system/kubelet.service.d
         printf '[Service]\\nEnvironmentFile=/etc/kubernetes/kubelet.env\\n' >site.conf
         systemctl daemon-reload",
    );
    let slower = [("syncFrequency: 5s", "syncFrequency: 9s")];
    lab.edit_file("w1", "/var/lib/kubelet/config.yaml", &slower);
    let misspelt = [("  hostNetwork: true", "  hostNetwork: true\n  hostNetwrk: true")];
    lab.edit_file("cp1", "/etc/kubernetes/manifests/kube-scheduler.yaml", &misspelt);
    let pair = lab.shell("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=a -days 5 -keyout -");
    lab.ssh(
        "cp1",
        &format!(
            "echo '{pair}' | tee /etc/kubernetes/pki/front-proxy-client.crt >/etc/kubernetes/pki/front-proxy-client.key
             mkdir -p /var/backups/refit && mount -t tmpfs -o size=1m full /var/backups/refit"
        ),
    );
    lab.eventually("kubectl wait pdb web --for 'jsonpath={.status.desiredHealthy}=2' --timeout 1s");
    lab.shell("kubectl rollout status deployment/lonely --timeout 2m");
}

/// Each finding as its kind, its id, and its JSON.
fn preflight(lab: &Lab, name: &str, passes: bool, arguments: &[&str]) -> Vec<String> {
    let path = lab.folder.join(format!("{name}.json"));
    let report = format!("preflight_report={}", path.display());
    let run = lab.start("upgrade_preflight", &[&["-e", &report], arguments].concat());
    let printed = if passes { run.succeeds() } else { run.fails() };
    let report = fs::read(path).unwrap_or_else(|_| panic!("there is no report:\n{printed}"));
    let report: Value = serde_json::from_slice(&report).expect("a report in JSON");
    let line = |it: &Value| format!("{} {} {it}", it["kind"], it["id"]).replace('"', "");
    report["findings"].as_array().expect("findings").iter().map(line).collect()
}

/// The lines of `expected` that no finding answers to.
fn missing(findings: &[String], expected: &str) -> Vec<String> {
    let is_found = |line: &str| {
        let words: Vec<_> = line.splitn(3, ' ').collect();
        let start = format!("{} {} ", words[0], words[1]);
        findings.iter().any(|finding| finding.starts_with(&start) && finding.contains(words[2]))
    };
    expected
        .replace("W1", FIRST_WORKER)
        .lines()
        .filter(|line| !is_found(line))
        .map(Into::into)
        .collect()
}

/// Calls a retired API on one API server alone, which no other can know of.
pub fn assert_every_api_server_is_asked(lab: &Lab) {
    let (definition, _) = include_str!("preflight.yml").split_once("---").expect("two objects");
    apply(lab, "", definition);
    let path = "/apis/cert-manager.io/v1alpha2/certificates";
    lab.eventually(&format!("kubectl --server https://10.77.0.13:6443 get --raw {path}"));
    let found = preflight(lab, "one-server", false, &["-e", "kubernetes_version=1.33.4"]);
    let expected =
        "blocker cert-manager-api:API/cert-manager.io/v1alpha2/certificates on cp3 shows";
    assert_eq!(missing(&found, expected), [""; 0], "{found:#?}");
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn a_clean_cluster_passes_and_each_seeded_case_is_reported() {
    // containerd 1.6 is one of the findings.
    let lab = Lab::up_with("preflight", 1, 1, &["--containerd", "1"]);
    // Or the workload's budget would wait for a pod that has nowhere to go.
    lab.shell("kubectl taint node cp1 node-role.kubernetes.io/control-plane-");
    let before = lab.fingerprint();
    let clean = preflight(&lab, "clean", true, &["-e", "kubernetes_version=1.34.3"]);
    assert_eq!(lab.fingerprint(), before);

    seed(&lab);
    let rules = lab.folder.join("rules.yml");
    let rule = "- {name: our-rule, kinds: Service, field: spec.ports.*.port, matches: ^80$, message: m, fix: f}";
    fs::write(&rules, rule).expect("write the rule");
    let rules = format!("preflight_rules={}", rules.display());
    let seeded = preflight(
        &lab,
        "seeded",
        false,
        &["-e", TARGET, "-e", &rules, "-e", "kubeadm_patches_dir=/absent"],
    );
    let mut lacking = missing(&seeded, SEEDED);
    let is_cgroup_v1 = lab.ssh("w1", "stat -fc %T /sys/fs/cgroup") != "cgroup2fs";
    if is_cgroup_v1 {
        lacking.extend(missing(&seeded, "blocker cgroup-v1:Node/W1 failCgroupV1"));
    }

    let allowed = "failCgroupV1: false\nkind:";
    lab.edit_config_map("kubelet-config", "kubelet", "kind:", allowed);
    let half = preflight(&lab, "half", false, &["-e", TARGET]);
    lacking.extend(missing(&half, "warning manifest-drift:Node/W1 kubelet failCgroupV1"));
    if is_cgroup_v1 {
        lacking.extend(missing(&half, "blocker cgroup-v1:Node/W1 SystemVerification refuses"));
    }

    let before = lab.fingerprint();
    let refused = lab.upgrade("1.34.3", &["-e", "health_gate=relaxed"]).fails();
    assert_eq!(lab.fingerprint(), before);
    let waivers = "preflight_waive=removed-api,cert-manager-api,in-tree-volume:Deployment/default/*,\
                   removed-flag,free-disk,kube-proxy-server,unavailable-release discard_manifest_edits=true \
                   health_gate=relaxed drain_force=true drain_bypass_budgets=true \
                   kubeadm_ignore_preflight_errors=SystemVerification";
    preflight(&lab, "waived", true, &["-e", TARGET, "-e", waivers]);

    let record = json!({
        "target": "1.35.0", "hops": ["1.33.4", "1.34.3", "1.35.0"], "started": "2026-01-01T00:00:00Z",
        "started_by": "a test", "is_paused": false, "steps": {}, "baseline": {}, "marks": {},
        "unfinished": {"cp1": {"hop": "1.33.4", "steps": []}},
    });
    lab.shell(&format!("kubectl -n kube-system create configmap refit-upgrade --from-literal 'record.json={record}'"));
    let resumed = preflight(&lab, "resumed", false, &["-e", TARGET]);
    lacking.extend(missing(&resumed, "warning removed-api:HelmRelease/default/shop of-helm"));
    lab.shell("kubectl -n kube-system delete configmap refit-upgrade");

    // A quota that the data exceeds already raises an alarm.
    add_flag(&lab, "etcd", "--quota-backend-bytes=1");
    lab.eventually(
        "{ kubectl label node cp1 n=$RANDOM --overwrite 2>&1 || true; } | grep 'space exceeded'",
    );
    let full = preflight(&lab, "etcd", false, &["-e", "kubernetes_version=1.33.4"]);
    lacking.extend(missing(&full, "blocker etcd-health:etcd NOSPACE"));

    assert_eq!(lacking, [""; 0], "{seeded:#?}");
    assert!(!clean.iter().any(|finding| finding.contains("not-checked")), "{clean:#?}");
    assert!(!resumed.iter().any(|finding| finding.contains("manifest-edit:")), "{resumed:#?}");
    assert_mentions(&refused, &["preflight_waive", "removed-api:HelmRelease/default/shop"]);
    let encoded = helm_record("shop", "deployed", &POLICY.replace("NAME", "of-helm"));
    let encoded = encoded["data"]["release"].as_str().expect("a record");
    let folder = lab.folder.display();
    lab.shell(&format!(
        "! grep -r --exclude manifest.yml -e {HELM_PASSWORD} -e {encoded} {folder}"
    ));
}
