//! What the cluster and its nodes say of themselves, asked without refit.

use super::harness::Lab;
use super::run::assert_mentions;

/// The Node of the inventory's `w1`.
pub const FIRST_WORKER: &str = "ip-10-77-0-21";

impl Lab {
    /// One line for each object that `kubectl get` selects.
    pub fn list(&self, selection: &str, fields: &str) -> Vec<String> {
        let format = format!("jsonpath={{range .items[*]}}{fields}{{\"\\n\"}}{{end}}");
        let lines = self.shell(&format!("kubectl get {selection} -o '{format}'"));
        lines.lines().map(|line| line.trim().to_owned()).collect()
    }

    pub fn cordoned_nodes(&self) -> Vec<String> {
        self.list("nodes --field-selector spec.unschedulable=true", "{.metadata.name}")
    }

    /// Differs once the host's binaries, package source or manifests change, or its kubelet restarts.
    pub fn fingerprint_of(&self, host: &str) -> String {
        self.ssh(
            host,
            "systemctl show kubelet --property InvocationID && cat /etc/apt/sources.list.d/* && \
             find /usr/bin/kube* /etc/kubernetes/manifests -printf '%p %C@\\n'",
        )
    }

    /// Differs once any host is changed, or any pod replaced.
    pub fn fingerprint(&self) -> Vec<String> {
        let mut facts =
            self.list("pods --all-namespaces --selector '!job-name'", "{.metadata.uid}");
        facts.extend(self.hosts().iter().map(|host| self.fingerprint_of(host)));
        facts.extend(self.cordoned_nodes());
        facts
    }

    /// Everything runs `version`, the workload is whole, and the upgrade left nothing behind.
    pub fn assert_upgraded_to(&self, version: &str) {
        let tag = format!("v{version}");
        let hosts = self.hosts();
        let nodes = self.list(
            "nodes",
            r#"{.status.nodeInfo.kubeletVersion} {.status.conditions[?(@.type=="Ready")].status} {.spec.unschedulable}{.metadata.annotations.refit/cordon}"#,
        );
        assert_eq!(nodes, vec![format!("{tag} True"); hosts.len()]);

        for (name, selector, count) in [
            ("kube-apiserver", "component", self.control_planes),
            ("kube-controller-manager", "component", self.control_planes),
            ("kube-scheduler", "component", self.control_planes),
            ("kube-proxy", "k8s-app", hosts.len()),
        ] {
            let pods = self.list(
                &format!("pods --namespace kube-system --selector {selector}={name}"),
                "{.status.phase} {.status.containerStatuses[0].image}",
            );
            let expected = format!("Running registry.lab:5000/registry.k8s.io/{name}:{tag}");
            assert_eq!(pods, vec![expected; count]);
        }

        for host in &hosts {
            let versions = self.ssh(host, "kubeadm version -o short && kubectl version --client");
            assert_eq!(versions.matches(&tag).count(), 2, "on {host}: {versions}");
            assert_eq!(self.ssh(host, "apt-mark showhold"), "kubeadm\nkubectl\nkubelet");
        }

        assert_eq!(self.list("deployments", "{.status.availableReplicas}"), ["2"]);
        let records = "leases,configmaps --namespace kube-system --field-selector metadata.name=refit-upgrade";
        assert_eq!(self.list(records, "{.kind}"), [""; 0]);
    }

    /// The jump host holds one private etcd snapshot and PKI archive from before that hop.
    pub fn assert_backed_up_before(&self, version: &str) {
        let folder = format!("/var/lib/refit-lab/backups/before-v{version}-*/cp1");
        let files = self.shell(&format!("stat -c %a {folder}/etcd.db {folder}/files.tar.gz"));
        assert_eq!(files, "600\n600");
        let archived = self.shell(&format!("tar -tf {folder}/files.tar.gz"));
        assert_mentions(&archived, &["pki/ca.key", "manifests/kube-apiserver.yaml"]);
    }
}
