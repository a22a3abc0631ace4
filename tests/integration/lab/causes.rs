//! Ten failures, each of which must lead with its cause.
//!
//! Once a fault is removed, a shell runs the command that refit printed, and meets the next fault.

use std::fs;
use std::path::PathBuf;

use super::harness::Lab;
use super::run::{Run, assert_mentions, conclusion_of, first_lines};

const HOOK: &str = "
- name: Ask the load balancer
  shell: |
    if [ -e /root/refuse ]; then echo asking >&2; echo 'pool edge cannot spare a member' >&2; exit 7; fi
    while [ -e /root/hold ]; do touch /root/held; sleep 1; done
";
const KUBEADM_CONFIG: &str = "kubectl -n kube-system get configmap kubeadm-config -o yaml";

/// The command that the last failure suggested.
struct Chain<'lab> {
    lab: &'lab Lab,
    next: String,
}

impl<'lab> Chain<'lab> {
    fn begin(lab: &'lab Lab, arguments: &str) -> Self {
        Self { lab, next: format!("{} run {arguments} -i inventory/lab", lab.binary.display()) }
    }

    fn start(&self) -> Run<'lab> {
        self.lab.paste(&self.next)
    }

    #[track_caller]
    fn fails_with(&mut self, cause: &[&str]) {
        self.has_failed(&self.start().fails(), cause);
    }

    #[track_caller]
    fn has_failed(&mut self, printed: &str, cause: &[&str]) {
        let conclusion = conclusion_of(printed);
        let logs = self.lab.shell(&format!("{} logs last --failed", self.lab.binary.display()));
        for text in [conclusion, &logs] {
            assert_mentions(&first_lines(text), cause);
        }
        for noise in ["round_trippers.go", "runtime.goexit"] {
            assert!(!conclusion.contains(noise), "{conclusion}");
        }
        let command = conclusion.trim_end().lines().last().expect(printed);
        command.trim().clone_into(&mut self.next);
    }
}

/// The files that the upgrade is given. A wait is short only while it is meant to run out.
struct Settings(PathBuf);

impl Settings {
    fn write(lab: &Lab) -> Self {
        let settings = Self(lab.folder.clone());
        fs::write(settings.0.join("hook.yml"), HOOK).expect("write the hook");
        settings.set("{}");
        settings.let_kubeadm_wait("5m");
        settings
    }

    fn arguments(&self) -> String {
        let folder = self.0.display();
        format!(
            "-e @{folder}/variables.yml -e before_node_hook={folder}/hook.yml \
             -e kubeadm_upgrade_config={folder}/kubeadm.yml"
        )
    }

    fn set(&self, variables: &str) {
        fs::write(self.0.join("variables.yml"), variables).expect("write the variables");
    }

    fn let_kubeadm_wait(&self, time: &str) {
        let text = format!(
            "apiVersion: kubeadm.k8s.io/v1beta4\nkind: UpgradeConfiguration\n\
             timeouts: {{upgradeManifests: {time}}}\n"
        );
        fs::write(self.0.join("kubeadm.yml"), text).expect("write the UpgradeConfiguration");
    }
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn nine_failures_of_one_upgrade_are_named_and_each_next_command_goes_on() {
    let lab = Lab::up("causes", 1, 2);
    let settings = Settings::write(&lab);
    // The rehearsal would refuse the API server's fault and the kubelet's before they do harm.
    let upgrade = "upgrade_cluster -e kubernetes_version=1.33.4 -e upgrade_rehearsal=false \
                   -e control_plane_settle=0";
    let mut chain = Chain::begin(&lab, &format!("{upgrade} {}", settings.arguments()));

    before_any_change(&lab, &mut chain);
    on_the_control_plane(&lab, &mut chain, &settings);
    on_the_workers(&lab, &mut chain, &settings);

    settings.set("{}");
    chain.start().succeeds();
    lab.assert_upgraded_to("1.33.4");
}

fn before_any_change(lab: &Lab, chain: &mut Chain<'_>) {
    lab.shell("kubectl create deployment shop --image registry.lab:5000/lab/web:2");
    chain.fails_with(&["cannot pull registry.lab:5000/lab/web:2", "not found"]);
    lab.shell("kubectl delete deployment shop --cascade=foreground");

    lab.shell(
        "kubectl create deployment db --image registry.lab:5000/lab/web:1 -- \
         sh -c 'echo starting; echo cannot open /data/db >&2; exit 3'",
    );
    chain.fails_with(&["exits with code 3: cannot open /data/db"]);
    lab.shell("kubectl delete deployment db --cascade=foreground");

    lab.ssh("w2", "sed -i.kept 's/.*upstream.lab/127.0.0.1 upstream.lab/' /etc/hosts");
    chain.fails_with(&["w2", "Failed to fetch http://upstream.lab"]);
    lab.ssh("w2", "mv /etc/hosts.kept /etc/hosts");

    lab.call(&["disk", "w2", "/var/cache/refit", "1m"]);
    chain.fails_with(&["the file system /var/cache/refit on w2 is full"]);
    lab.call(&["disk", "w2", "/var/cache/refit", "off"]);
}

fn on_the_control_plane(lab: &Lab, chain: &mut Chain<'_>, settings: &Settings) {
    lab.ssh("cp1", "touch /root/refuse");
    chain.fails_with(&["before_node_hook failed", "pool edge cannot spare a member"]);
    lab.ssh("cp1", "rm /root/refuse");

    let add = r"s|^\( *\)- name: request-timeout|\1- name: audit-policy-file\n\1  value: /etc/audit.yaml\n&|";
    lab.shell(&format!("{KUBEADM_CONFIG} | sed '{add}' | kubectl replace -f -"));
    settings.set("preflight_waive: [manifest-edit]");
    settings.let_kubeadm_wait("60s");
    chain.fails_with(&["kube-apiserver 1.33.4 on cp1 exits", "/etc/audit.yaml: no such file"]);
    lab.eventually("kubectl get nodes");
    lab.shell(&format!("{KUBEADM_CONFIG} | sed '/audit-policy-file/,+1d' | kubectl replace -f -"));
    settings.let_kubeadm_wait("5m");
}

fn on_the_workers(lab: &Lab, chain: &mut Chain<'_>, settings: &Settings) {
    lab.ssh("w1", "echo KUBELET_EXTRA_ARGS=--no-such-flag >/etc/default/kubelet");
    settings.set(r#"node_ready_timeout: "{{ 15 if inventory_hostname == 'w1' else 600 }}""#);
    chain.fails_with(&["kubelet on w1 does not start", "unknown flag: --no-such-flag"]);
    lab.ssh("w1", "echo KUBELET_EXTRA_ARGS= >/etc/default/kubelet");

    lab.ssh("w2", "touch /root/hold");
    settings.set("ansible_ssh_timeout: 4");
    let mut run = chain.start();
    run.reaches(&["ssh", "w2", "test -e /root/held"]);
    lab.call(&["link", "w2", "down"]);
    chain.has_failed(&run.fails(), &["Lost the connection to w2"]);
    lab.call(&["link", "w2", "up"]);
    lab.eventually("ssh w2 sudo rm -f /root/hold");

    // The drain of w1 has left both replicas on w2. One can leave, but gets no replacement.
    lab.shell(
        "kubectl create quota full --hard pods=1
         kubectl wait quota full --for 'jsonpath={.status.used.pods}=2'",
    );
    settings.set("drain_timeout: 20");
    chain.fails_with(&["budget default/web allows no eviction", "exceeded quota: full"]);
    // The ReplicaSet would try again only after its back-off.
    lab.shell("kubectl delete quota full; kubectl annotate replicasets --all refit.test/retry=now");
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn a_dead_etcd_member_is_named_with_its_last_words() {
    const MANIFEST: &str = "/etc/kubernetes/manifests/etcd.yaml";
    let lab = Lab::up("causes-etcd", 3, 0);
    let mut chain = Chain::begin(&lab, "patch_nodes --limit cp1 -e control_plane_settle=0");

    lab.edit_file("cp3", MANIFEST, &[("etcd/peer.key", "etcd/lost.key")]);
    lab.eventually("ssh cp3 \"sudo sh -c 'grep -q lost.key /var/log/pods/*_etcd-*/etcd/*.log'\"");
    chain.fails_with(&["etcd", "on cp3 exits with code", "lost.key: no such file"]);
    assert_eq!(lab.shutdowns_of("cp1"), 0);

    lab.edit_file("cp3", MANIFEST, &[("etcd/lost.key", "etcd/peer.key")]);
    lab.eventually("kubectl -n kube-system get pod etcd-cp3 -o yaml | grep -q etcd/peer.key");
    lab.eventually("kubectl -n kube-system wait pods --all --for condition=Ready --timeout 5s");
    chain.start().succeeds();
    assert_eq!(lab.shutdowns_of("cp1"), 1);
}
