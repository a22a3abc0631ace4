//! The hand edits of a cluster that people have lived in, and how to see that they are in force.

use std::fs;

use serde_json::{Value, json};

use super::harness::Lab;
use super::run::assert_mentions;

pub const PROXY_PASSWORD: &str = "pr0xy-s3cret";

const UNIT_FILES: &str = "/lib/systemd/system/kubelet.service{,.d/10-kubeadm.conf}";

const AUDIT_POLICY: &str = "apiVersion: audit.k8s.io/v1
kind: Policy
rules: [{level: Metadata, verbs: [create], resources: [{resources: [configmaps]}]}, {level: None}]";

/// What the plan says of these edits.
pub const KEPT: [&str; 8] = [
    "RBAC: kubeadm:node-autoapprove-bootstrap stays absent\n",
    "etcd on cp1: --quota-backend-bytes\n",
    "kube-apiserver on cp1: --audit-log-path, mount /etc/kubernetes/audit.yaml, mount /var/log/audit, \
     variable HTTPS_PROXY, variable NO_PROXY, volume audit-policy, volume audit-log",
    "kube-scheduler on cp1: --bind-address, livenessProbe, resources\n",
    "kubelet on w2: maxPods\n",
    "kubelet's unit on w1: ",
    "coredns: Corefile, nodeSelector, replicas, resources\n",
    "kube-proxy: kubeconfig.conf, resources\n",
];

impl Lab {
    /// Replaces the first of each text in a file of a node.
    pub fn edit_file(&self, host: &str, path: &str, replacements: &[(&str, &str)]) {
        let mut text = self.ssh(host, &format!("cat {path}"));
        for (old, new) in replacements {
            assert!(text.contains(old), "{old:?} is not in {path}:\n{text}");
            text = text.replacen(old, new, 1);
        }
        self.ssh(host, &format!("cat >/root/edited <<'END'\n{text}\nEND\nmv /root/edited {path}"));
    }

    /// Replaces the first such text in a ConfigMap of kube-system.
    pub fn edit_config_map(&self, name: &str, key: &str, old: &str, new: &str) {
        let text = self.system_object(&format!("configmap/{name}"))["data"][key].clone();
        let text = text.as_str().expect("a key of the ConfigMap");
        assert!(text.contains(old), "{old:?} is not in {name}:\n{text}");
        self.patch(
            &format!("configmap/{name}"),
            &json!({"data": {key: text.replacen(old, new, 1)}}),
        );
    }

    pub fn system_object(&self, name: &str) -> Value {
        let text = self.shell(&format!("kubectl --namespace kube-system get {name} -o json"));
        serde_json::from_str(&text).expect("an object in JSON")
    }

    pub fn patch(&self, name: &str, patch: &Value) {
        let path = self.folder.join("patch.json");
        fs::write(&path, patch.to_string()).expect("write the patch");
        self.shell(&format!("kubectl -n kube-system patch {name} --patch-file {}", path.display()));
    }

    pub fn eventually(&self, command: &str) {
        self.shell(&format!("for _ in $(seq 180); do {command} && exit; sleep 1; done; exit 1"));
    }

    pub fn live_in(&self) {
        self.edit_addons();
        self.shell(
            r#"kubectl delete clusterrolebinding kubeadm:node-autoapprove-bootstrap
               kubectl -n kube-public patch rolebinding kubeadm:bootstrap-signer-clusterinfo \
                   --patch '{"subjects": [{"kind": "Group", "name": "joiners"}]}'"#,
        );
        self.ssh("w2", &format!("chmod 600 {UNIT_FILES}"));
        self.ssh(
            "w2",
            "echo 'maxPods: 77' >>/var/lib/kubelet/config.yaml && systemctl restart kubelet",
        );
        let drop_in = "/usr/lib/systemd/system/kubelet.service.d/10-kubeadm.conf";
        self.edit_file("w1", drop_in, &[("$KUBELET_EXTRA_ARGS", "$KUBELET_EXTRA_ARGS --v=1")]);
        self.ssh("w1", "systemctl daemon-reload && systemctl restart kubelet");
        // One of the two flags is declared too, without its volume.
        let declared =
            "  extraArgs:\n  - {name: audit-policy-file, value: /etc/kubernetes/audit.yaml}\n";
        // Other control planes would lack a flag that is declared for all.
        if self.control_planes == 1 {
            self.edit_config_map(
                "kubeadm-config",
                "ClusterConfiguration",
                "  extraArgs:\n",
                declared,
            );
        }
        self.edit_static_pods();

        self.eventually(
            "kubectl -n kube-system get pods -l tier=control-plane -o yaml |
             grep -c -e audit-log-path -e quota-backend -e bind-address=0.0.0.0 | grep -qx 3",
        );
        self.eventually(
            "kubectl -n kube-system wait pods --all --for condition=Ready --timeout 5s",
        );
    }

    /// What `api.lab` resolves to: the only control plane, or the load balancer.
    fn endpoint_address(&self) -> &'static str {
        if self.control_planes == 1 { "10.77.0.11" } else { "10.77.0.1" }
    }

    fn edit_addons(&self) {
        let hosts =
            "hosts {\n       10.1.2.3 db.site.example\n       fallthrough\n    }\n    ready\n";
        self.edit_config_map("coredns", "Corefile", "ready\n", hosts);
        // The API servers' certificates do not have the load balancer's address.
        let server = format!("{}:6443\n    tls-server-name: api.lab", self.endpoint_address());
        self.edit_config_map("kube-proxy", "kubeconfig.conf", "api.lab:6443", &server);
        self.shell("kubectl label nodes --all dns=yes");
        let resources =
            |name, limit| json!([{"name": name, "resources": {"limits": {"memory": limit}}}]);
        let pod =
            json!({"containers": resources("coredns", "1Gi"), "nodeSelector": {"dns": "yes"}});
        self.patch(
            "deployment/coredns",
            &json!({"spec": {"replicas": 3, "template": {"spec": pod}}}),
        );
        let pod = json!({"containers": resources("kube-proxy", "2Gi")});
        self.patch("daemonset/kube-proxy", &json!({"spec": {"template": {"spec": pod}}}));
        self.shell("kubectl -n kube-system rollout status deployment/coredns daemonset/kube-proxy --timeout 3m");
    }

    fn edit_static_pods(&self) {
        let edit = |component, replacements: &[(&str, &str)]| {
            self.edit_file(
                "cp1",
                &format!("/etc/kubernetes/manifests/{component}.yaml"),
                replacements,
            );
        };
        self.ssh("cp1", &format!("echo '{AUDIT_POLICY}' >/etc/kubernetes/audit.yaml"));
        let flags = "- kube-apiserver
    - --audit-policy-file=/etc/kubernetes/audit.yaml
    - --audit-log-path
    - /var/log/audit/api.log\n";
        let mounts = format!(
            "    env:
    - {{name: HTTPS_PROXY, value: 'http://site:{PROXY_PASSWORD}@127.0.0.1:9'}}
    - {{name: NO_PROXY, value: '*'}}
    volumeMounts:
    - {{name: audit-policy, mountPath: /etc/kubernetes/audit.yaml, readOnly: true}}
    - {{name: audit-log, mountPath: /var/log/audit, readOnly: false}}\n"
        );
        let volumes = "  volumes:
  - {name: audit-policy, hostPath: {path: /etc/kubernetes/audit.yaml, type: File}}
  - {name: audit-log, hostPath: {path: /var/log/audit, type: DirectoryOrCreate}}\n";
        edit(
            "kube-apiserver",
            &[
                ("- kube-apiserver\n", flags),
                ("    volumeMounts:\n", &mounts),
                ("  volumes:\n", volumes),
            ],
        );
        edit("etcd", &[("- etcd\n", "- etcd\n    - --quota-backend-bytes=4294967296\n")]);
        edit(
            "kube-scheduler",
            &[
                ("--bind-address=127.0.0.1", "--bind-address=0.0.0.0"),
                ("failureThreshold: 8", "failureThreshold: 11"),
                ("cpu: 100m", "cpu: 0.05"),
            ],
        );
    }

    /// Asks what runs, not the files.
    pub fn assert_edits_in_force(&self, coredns_tag: &str) {
        let pod = |name: &str| self.system_object(&format!("pod/{name}-cp1"))["spec"].to_string();
        assert_mentions(&pod("etcd"), &["--quota-backend-bytes=4294967296"]);
        assert_mentions(&pod("kube-apiserver"), &[PROXY_PASSWORD, "NO_PROXY"]);
        assert_mentions(
            &pod("kube-scheduler"),
            &["--bind-address=0.0.0.0", r#""failureThreshold":11"#, r#""cpu":"50m""#],
        );
        self.ssh(
            "cp1",
            r#"name=audited-$(date +%s)
               kubectl --server https://10.77.0.11:6443 create configmap $name &&
               timeout 20 sh -c "until grep -q $name /var/log/audit/api.log; do sleep 1; done""#,
        );

        assert_eq!(self.ssh("w2", &format!("stat -c %a {UNIT_FILES}")), "600\n600");
        let approvers = "clusterrolebindings --field-selector 'metadata.name=kubeadm:node-autoapprove-bootstrap'";
        assert_eq!(self.list(approvers, "{.kind}"), [""; 0]);
        let readers = self.list("rolebindings -n kube-public", "{.subjects[*].name}");
        assert_eq!(readers, ["joiners", "bootstrap-signer"]);

        let capacities = self.list("nodes", "{.metadata.name}={.status.capacity.pods}");
        let edited: Vec<_> = capacities.iter().filter(|it| !it.ends_with("=110")).collect();
        assert_eq!(edited, ["w2=77"]);
        assert_mentions(&self.ssh("w1", "ps -ww -C kubelet -o args"), &["--v=1"]);

        let fields = "{.status.phase} {.spec.containers[0].resources.limits.memory}";
        let live = |selector| {
            let all = format!("pods -n kube-system -l k8s-app={selector}");
            self.list(
                &all,
                &format!("{fields}{{.spec.nodeSelector.dns}}{{.metadata.deletionTimestamp}}"),
            )
        };
        self.eventually("! kubectl -n kube-system get pods | grep -q Terminating");
        assert_eq!(live("kube-dns"), ["Running 1Giyes"; 3]);
        assert_eq!(live("kube-proxy"), vec!["Running 2Gi"; self.hosts().len()]);
        let images =
            self.list("pods -n kube-system -l k8s-app=kube-dns", "{.spec.containers[0].image}");
        assert_eq!(
            images,
            vec![format!("registry.lab:5000/registry.k8s.io/coredns:{coredns_tag}"); 3]
        );
        let data =
            |name: &str| self.system_object(&format!("configmap/{name}"))["data"].to_string();
        assert_mentions(&data("coredns"), &["db.site.example"]);
        assert_mentions(
            &data("kube-proxy"),
            &[&format!("server: https://{}:6443", self.endpoint_address())],
        );
    }
}
