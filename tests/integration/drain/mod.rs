//! Drains, the health gate and the choice of Nodes, against a real API server. There is no kubelet:
//! a pod is ready when the test says so.

mod admission;
mod causes;
mod conclusion;
mod dns;
mod forecast;
mod large;
mod outage;
mod unmanaged;
mod upgrade_plan;

use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::plan::cluster::Cluster;
use crate::support::project::Output;
use crate::support::sshd::wait_until;

impl Cluster {
    /// kube-scheduler or kube-controller-manager, which ends with the node.
    fn start_component(&self, name: &str, flags: &str) {
        let script = format!(
            "$(dirname $(readlink /usr/local/bin/kubectl))/{name} {flags} --secure-port 0 \
             --leader-elect=false --kubeconfig /etc/kubernetes/admin.conf >/run/api/{name}.log 2>&1 &"
        );
        self.on("cp1", &script);
    }

    /// Creates objects of any API, and then gives each its `status`.
    fn stage(&self, objects: &[Value]) {
        self.send("create", objects);
        let mut stateful = objects.to_vec();
        stateful.retain(|object| object.get("status").is_some() && object["kind"] != "Node");
        if !stateful.is_empty() {
            self.set_status(&stateful);
        }
    }

    fn set_status(&self, objects: &[Value]) {
        self.send("apply --server-side --force-conflicts --subresource status", objects);
    }

    fn send(&self, verb: &str, objects: &[Value]) {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        self.project.write("objects.json", list.to_string());
        let file = self.project.path("objects.json");
        self.kubectl(&format!("{verb} --validate=false -f {}", file.display()));
    }

    fn pods(&self) -> Vec<Value> {
        let list: Value = serde_json::from_str(&self.kubectl("get --raw /api/v1/pods")).unwrap();
        list["items"].as_array().unwrap().clone()
    }

    fn pod_names(&self) -> Vec<String> {
        self.pods().iter().map(name).collect()
    }

    fn refit(&self, playbook: &str, more: &[&str]) -> Command {
        self.project.command(["run", playbook, "-i", "hosts"].iter().chain(more))
    }

    fn run(&self, playbook: &str, more: &[&str]) -> Output {
        self.refit(playbook, more).output().unwrap().into()
    }

    fn spawn_drain(&self, more: &[&str]) -> Child {
        self.refit("drain_workers", more).stdout(Stdio::piped()).spawn().unwrap()
    }

    /// Waits until some run has recorded the words.
    fn await_words(&self, words: &str) {
        let mut grep = Command::new("grep");
        grep.args(["-rqsF", words]).arg(self.project.state());
        wait_until(&format!("refit says {words:?}"), || grep.status().unwrap().success());
    }
}

fn name(object: &Value) -> String {
    object["metadata"]["name"].as_str().unwrap().to_owned()
}

fn object(api_version: &str, kind: &str, name: &str, mut fields: Value) -> Value {
    (fields["apiVersion"], fields["kind"]) = (api_version.into(), kind.into());
    fields["metadata"]["name"] = name.into();
    fields
}

fn readiness(is_ready: bool) -> Value {
    json!([{"type": "Ready", "status": if is_ready { "True" } else { "False" }}])
}

/// A ready pod, whose label `app` and whose owner have its name up to the first dot.
fn pod(name: &str, node: &str, owner: &str, mut spec: Value) -> Value {
    let app = name.split('.').next().unwrap();
    spec["containers"] = json!([spec["containers"][0].as_object().cloned().unwrap_or_default()]);
    (spec["containers"][0]["name"], spec["containers"][0]["image"]) = ("c".into(), "i".into());
    // So that it goes without a kubelet.
    spec["terminationGracePeriodSeconds"] = 0.into();
    spec["nodeName"] = node.into();
    let owner = json!({"apiVersion": "apps/v1", "kind": owner, "name": app, "uid": app, "controller": true});
    let fields = json!({
        "metadata": {"labels": {"app": app}, "ownerReferences": [owner]},
        "spec": spec,
        "status": {"phase": "Running", "conditions": readiness(true)},
    });
    object("v1", "Pod", name, fields)
}

fn budget(app: &str, pods: i32, needed: i32) -> Value {
    let fields = json!({
        "spec": {"minAvailable": needed, "selector": {"matchLabels": {"app": app}}},
        "status": {
            "observedGeneration": 1, "expectedPods": pods, "currentHealthy": pods,
            "desiredHealthy": needed, "disruptionsAllowed": pods - needed,
        },
    });
    object("policy/v1", "PodDisruptionBudget", app, fields)
}

fn node(name: &str, labels: Value, status: Value) -> Value {
    object("v1", "Node", name, json!({"metadata": {"labels": labels}, "status": status}))
}

fn node_status(name: &str, status: Value) -> Value {
    object("v1", "Node", name, json!({"status": status}))
}
