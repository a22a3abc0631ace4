//! Nodes that are removed, and added again.

use super::cluster::FIRST_WORKER;
use super::harness::Lab;
use super::run::{Run, assert_mentions};

const POLICY: &str = "/etc/kubernetes/audit.yaml";

/// It differs from node to node as kube-vip's does.
const FURTHER_POD: &str = "apiVersion: v1
kind: Pod
metadata: {name: vip, namespace: kube-system}
spec:
  hostNetwork: true
  volumes: [{name: kubeconfig, hostPath: {path: /etc/kubernetes/@KUBECONFIG@, type: File}}]
  containers:
  - name: vip
    image: registry.lab:5000/registry.k8s.io/pause:3.10
    volumeMounts: [{name: kubeconfig, mountPath: /kubeconfig}]
    env:
    - name: vip_nodename
      value: @NODE@";

impl Lab {
    fn remove(&self, host: &str) -> Run<'_> {
        self.start("remove_nodes", &["--limit", host, "-e", "remove_confirm=true"])
    }

    /// As if the operating system had been installed anew, with a runtime and a package source.
    fn strip(&self, host: &str) {
        self.ssh(
            host,
            "apt-get purge -qy --allow-change-held-packages kubeadm kubelet kubectl && \
             rm -rf /etc/kubernetes /etc/default/kubelet /var/lib/kubelet",
        );
    }

    fn edit_peers(&self) {
        for (host, address) in [("cp1", 11), ("cp2", 12), ("cp3", 13)] {
            let policy = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]";
            self.ssh(host, &format!("echo '{policy}' >{POLICY}"));
            let flag = format!("- kube-apiserver\n    - --audit-policy-file={POLICY}\n");
            let mount = format!(
                "    volumeMounts:\n    - {{name: policy, mountPath: {POLICY}, readOnly: true}}\n"
            );
            let volume = format!(
                "  volumes:\n  - {{name: policy, hostPath: {{path: {POLICY}, type: File}}}}\n"
            );
            let edits = [
                ("- kube-apiserver\n", &*flag),
                ("    volumeMounts:\n", &mount),
                ("  volumes:\n", &volume),
            ];
            self.edit_file(host, "/etc/kubernetes/manifests/kube-apiserver.yaml", &edits);
            let metrics = format!("http://127.0.0.1:2381,http://10.77.0.{address}:2381");
            self.edit_file(
                host,
                "/etc/kubernetes/manifests/etcd.yaml",
                &[("http://127.0.0.1:2381", &metrics)],
            );
            let kubeconfig = if host == "cp1" { "super-admin.conf" } else { "admin.conf" };
            let pod = FURTHER_POD.replace("@NODE@", host).replace("@KUBECONFIG@", kubeconfig);
            self.ssh(host, &format!("echo '{pod}' >/etc/kubernetes/manifests/vip.yaml"));
        }
        for host in ["w1", "w2"] {
            self.ssh(
                host,
                "echo 'maxPods: 77' >>/var/lib/kubelet/config.yaml && \
                 echo KUBELET_EXTRA_ARGS=--v=1 >/etc/default/kubelet && systemctl restart kubelet",
            );
        }
        self.eventually(
            "kubectl -n kube-system get pods -l tier=control-plane -o yaml |
             grep -c -e audit-policy-file -e '2381,http' | grep -qx 6",
        );
        self.eventually(
            "kubectl -n kube-system wait pods --all --for condition=Ready --timeout 5s",
        );
    }

    fn etcd_members(&self) -> String {
        let pki = "/etc/kubernetes/pki/etcd";
        let members = self.ssh(
            "cp1",
            &format!(
                "curl -sS --cacert {pki}/ca.crt --cert {pki}/peer.crt --key {pki}/peer.key \
                 -d {{}} https://127.0.0.1:2379/v3/cluster/member/list"
            ),
        );
        let members: serde_json::Value = serde_json::from_str(&members).expect("etcd's members");
        let members = members["members"].as_array().expect("a list").iter();
        let voters = members.filter(|member| member["isLearner"].is_null());
        let mut names: Vec<_> = voters.filter_map(|member| member["name"].as_str()).collect();
        names.sort_unstable();
        names.join(" ")
    }
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn a_dead_control_plane_and_a_worker_are_replaced() {
    let lab = Lab::up("nodes", 3, 2);
    lab.edit_peers();
    lab.call(&["traffic", "start"]);
    replace_dead_control_plane(&lab);
    replace_worker(&lab);
    lab.call(&["traffic", "stop"]);

    let before = lab.fingerprint();
    assert_mentions(&lab.start("add_nodes", &[]).succeeds(), &["nothing to do"]);
    assert_eq!(lab.fingerprint(), before);
    lab.assert_upgraded_to("1.32.3");
    for left in ["secrets -l refit/join-token", "configmaps -l refit/removed-node"] {
        assert_eq!(lab.list(&format!("-n kube-system {left}"), "{.kind}"), [""; 0]);
    }
    let key = lab.ssh("cp3", "sed -n 2p /etc/kubernetes/pki/ca.key");
    let token = r"\b[a-f0-9]{6}\.[a-f0-9]{16}\b";
    lab.shell(&format!(
        "! grep -rE -e '{token}' {0} && ! grep -rF -e '{key}' {0}",
        lab.folder.display()
    ));
}

fn replace_dead_control_plane(lab: &Lab) {
    let kubeconfig = "/etc/kubernetes/kubelet.conf";
    lab.edit_file("w2", kubeconfig, &[("api.lab", "10.77.0.12")]);
    assert_mentions(&lab.remove("cp2").fails(), &["10.77.0.12 leads only", "kubelet.conf on w2"]);
    lab.edit_file("w2", kubeconfig, &[("10.77.0.12", "api.lab")]);

    lab.call(&["link", "cp3", "down"]);
    lab.eventually("kubectl get node cp3 | grep -q NotReady");
    assert_mentions(&lab.remove("cp2").fails(), &["etcd would lose its quorum"]);
    let mut run = lab.remove("cp3");
    run.reaches(&[
        "exec",
        "bash",
        "-c",
        "kubectl -n kube-system get configmaps | grep refit-removed",
    ]);
    run.kill();
    lab.remove("cp3").succeeds();
    assert_eq!(lab.etcd_members(), "cp1 cp2");

    lab.call(&["link", "cp3", "up"]);
    lab.eventually("ssh cp3 true");
    assert_mentions(&lab.start("add_nodes", &[]).fails(), &["cp3 still has the files of a node"]);
    lab.remove("cp3").succeeds();
    assert_eq!(lab.ssh("cp3", "find /etc/kubernetes/pki /var/lib/etcd -type f"), "");
    lab.strip("cp3");
    let copied = lab.start("add_nodes", &["-e", "join_address=10.77.0.12"]).fails();
    assert_mentions(&copied, &["the address of Node cp2"]);

    let plan = lab.start("add_nodes", &["--check"]).succeeds();
    assert_mentions(
        &plan,
        &["cp3: joins as the control plane", "kube-apiserver: --audit-policy-file", POLICY],
    );
    lab.ssh("cp3", "! test -e /etc/kubernetes && ! command -v kubeadm");
    let mut run = lab.start("add_nodes", &[]);
    run.reaches(&["ssh", "cp3", "test -e /etc/kubernetes/kubelet.conf"]);
    run.kill();
    assert_mentions(&lab.start("add_nodes", &[]).succeeds(), &["cp3: left unfinished"]);
    assert_eq!(lab.etcd_members(), "cp1 cp2 cp3");
    let pod = |name: &str| lab.system_object(&format!("pod/{name}-cp3"))["spec"].to_string();
    assert_mentions(
        &pod("kube-apiserver"),
        &["--audit-policy-file", "--advertise-address=10.77.0.13"],
    );
    lab.eventually("kubectl -n kube-system wait pod/vip-cp3 --for condition=Ready --timeout 5s");
    assert_mentions(&pod("vip"), &[r#""value":"cp3""#, "/etc/kubernetes/admin.conf"]);
    assert_mentions(&pod("etcd"), &["2381,http://10.77.0.13:2381"]);
}

fn replace_worker(lab: &Lab) {
    lab.shell(&format!("kubectl label node {FIRST_WORKER} rack=7 node-role.kubernetes.io/batch="));
    lab.shell(&format!("kubectl taint node {FIRST_WORKER} batch=yes:PreferNoSchedule"));
    let mut run = lab.remove("w1");
    run.reaches(&["exec", "bash", "-c", "kubectl get nodes | grep SchedulingDisabled"]);
    run.kill();
    lab.remove("w1").succeeds();
    assert_eq!(lab.list("nodes", "{.metadata.name}"), ["cp1", "cp2", "cp3", "w2"]);
    lab.strip("w1");

    // kubeadm dies too, halfway, so the next run must begin again.
    let mut run = lab.start("add_nodes", &[]);
    let kubeadm = "$(grep -lsx kubeadm /proc/[0-9]*/comm | cut -d/ -f3)";
    let end = format!(
        "timeout 5 sh -c 'until test -e /var/lib/kubelet/config.yaml; do sleep 0.05; done' && kill -STOP {kubeadm}"
    );
    run.reaches(&["ssh", "w1", &end]);
    run.kill();
    lab.ssh("w1", &format!("kill -KILL {kubeadm}"));
    assert_mentions(&lab.start("add_nodes", &[]).succeeds(), &["w1: left unfinished"]);
    let node = format!("nodes --field-selector metadata.name={FIRST_WORKER}");
    let fields = "{.metadata.labels.rack} {.spec.taints[*].key} {.status.capacity.pods}";
    assert_eq!(lab.list(&node, fields), ["7 batch 77"]);
    assert_eq!(
        lab.list("nodes -l node-role.kubernetes.io/batch", "{.metadata.name}"),
        [FIRST_WORKER]
    );
    lab.ssh("w1", "grep -e --v=1 /var/lib/kubelet/kubeadm-flags.env");
}
