//! A real API server and three real sshd nodes, with no kubelet: the Nodes are Ready on paper.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::project::Output;
use crate::support::sshd::Sshd;
use crate::support::{Project, cache};

const HOSTS: [&str; 3] = ["cp1", "w1", "w2"];

pub struct Cluster {
    pub project: Project,
    nodes: [Sshd; 3],
}

pub fn programs() -> PathBuf {
    let folder = cache().join("kubernetes/bin");
    assert!(
        folder.join("kube-apiserver").exists(),
        "this test needs Kubernetes: run scripts/setup"
    );
    folder
}

impl Cluster {
    pub fn start() -> Self {
        let nodes = HOSTS.map(|_| Sshd::start());
        nodes.iter().for_each(|node| drop(node.exec("mount -t tmpfs tmpfs /var/lib")));
        let line = |index: usize| format!("{} {}", HOSTS[index], nodes[index].host_vars("ops"));
        let [cp1, w1, w2] = [0, 1, 2].map(line);
        let project = Project::new().file(
            "hosts",
            &format!(
                "[kube_control_plane]\n{cp1}\n[kube_node]\n{w1}\n{w2}\n\
                 [all:vars]\nplan_settle=0\ncollect_diagnostics=false\n"
            ),
        );
        project.write("api_server.sh", include_str!("api_server.sh"));
        let (script, programs) = (project.path("api_server.sh"), programs());
        // Another test may take a port first.
        let tries = [(); 3].map(|()| {
            let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
            format!("sh {} {} {port}", script.display(), programs.display())
        });
        nodes[0].exec(&tries.join(" || "));

        let cluster = Self { project, nodes };
        let namespace = json!({"kind": "Namespace", "metadata": {"name": "system-upgrade"}});
        cluster.create(&[&HOSTS.map(node_object)[..], &[namespace]].concat());
        cluster
    }

    /// Objects of the core API.
    pub fn create(&self, objects: &[Value]) {
        let mut items = objects.to_vec();
        items.iter_mut().for_each(|item| item["apiVersion"] = "v1".into());
        let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
        self.kubectl(&format!("create --validate=false -f - <<'END'\n{list}\nEND"));
    }

    pub fn kubectl(&self, arguments: &str) -> String {
        let kubectl = "kubectl --kubeconfig /etc/kubernetes/admin.conf --cache-dir /run/api/cache";
        self.on("cp1", &format!("{kubectl} {arguments}"))
    }

    pub fn node(&self, host: &str) -> Value {
        serde_json::from_str(&self.kubectl(&format!("get --raw /api/v1/nodes/{host}"))).unwrap()
    }

    pub fn on(&self, host: &str, script: &str) -> String {
        let index = HOSTS.iter().position(|other| *other == host).unwrap();
        self.nodes[index].exec(script).trim().to_owned()
    }

    /// Makes a script the host's kubeadm.
    pub fn stand_in_for_kubeadm(&self, host: &str, script: &str) {
        self.project.write("kubeadm", script);
        let install = format!("install {} /usr/local/sbin", self.project.path("kubeadm").display());
        self.on(host, &format!("mount -t tmpfs tmpfs /usr/local/sbin && {install}"));
    }

    /// `refit plan apply` on `plan.yaml`.
    pub fn command(&self) -> Command {
        self.project.command(["plan", "apply", "plan.yaml", "-i", "hosts"])
    }

    pub fn apply(&self, plan: &str, more: &[&str]) -> Output {
        self.project.write("plan.yaml", plan);
        self.command().args(more).output().unwrap().into()
    }

    /// The state of each node under the first Plan of `plan.yaml`.
    pub fn states(&self) -> Vec<String> {
        let status =
            self.project.refit(["plan", "status", "plan.yaml", "-i", "hosts", "--format", "json"]);
        let status: Value = serde_json::from_str(&status.succeeds().stdout).unwrap();
        let nodes = status["plans"][0]["nodes"].as_array().unwrap();
        nodes.iter().map(|node| node["state"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    pub fn assert_holds_no_secret(&self, host: &str) {
        let left = "grep refit-plan /proc/self/mounts; find /run -path '/run/system-upgrade*'";
        assert_eq!(self.on(host, left), "");
    }
}

fn node_object(host: &str) -> Value {
    let boot_id = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap();
    let role = "node-role.kubernetes.io/control-plane";
    let mut node = json!({
        "kind": "Node",
        "metadata": {"name": host, "labels": {"kubernetes.io/hostname": host}},
        "status": {
            "conditions": [{"type": "Ready", "status": "True"}],
            "nodeInfo": {"bootID": boot_id.trim()},
        },
    });
    if host == "cp1" {
        node["metadata"]["labels"][role] = "".into();
        node["spec"] = json!({"taints": [{"key": role, "effect": "NoSchedule"}]});
    }
    node
}
