//! The shortcuts of a large cluster: they spare the lists, and see every change all the same.

use std::fs;
use std::net::TcpListener;
use std::process::{Child, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{budget, node, node_status, object, pod, readiness};
use crate::plan::cluster::{Cluster, programs};
use crate::support::relay::{Action, Relay};
use crate::support::sshd::wait_until;

/// Just enough for a long list.
const MANY: usize = 200;
const HEALTHY: &str = "healthy";
const GONE: &str = r#"{"type":"ERROR","object":{"kind":"Status","status":"Failure","code":410}}"#;

const PLAY: &str = "
- hosts: cp1
  gather_facts: false
  become: true
  tasks:
    - refit.k8s.connect:
        control_planes: [cp1]
        workers: [w1, w2]
        unmanaged: [type=spare]
        kubeconfig: '{{ kubeconfig | default(omit) }}'
    - ansible.builtin.include_tasks: look.yml
      loop: '{{ range(30) | list }}'
";
const LOOK: &str = "
- ansible.builtin.shell: until [ -e {{ playbook_dir }}/go{{ item }} ]; do sleep 0.05; done
- refit.k8s.health_wait: {timeout: 0, ignore: [tier=batch]}
  register: look
  ignore_errors: true
- ansible.builtin.copy:
    content: '{{ look.msg | default(\"healthy\") }}'
    dest: '{{ playbook_dir }}/verdict{{ item }}'
";

/// One run, which looks at the cluster's health whenever the test asks.
struct Gate<'a> {
    cluster: &'a Cluster,
    run: Child,
    looks: usize,
}

impl<'a> Gate<'a> {
    fn open(cluster: &'a Cluster, more: &[&str]) -> Self {
        cluster.project.write("gate.yml", PLAY);
        cluster.project.write("look.yml", LOOK);
        let run = cluster.refit("gate.yml", more).stdout(Stdio::null()).spawn().unwrap();
        Self { cluster, run, looks: 0 }
    }

    #[track_caller]
    fn says(&mut self, words: &str) {
        let project = &self.cluster.project;
        let file = project.path(&format!("verdict{}", self.looks));
        project.write(&format!("go{}", self.looks), "");
        self.looks += 1;
        wait_until("the look is over", || {
            assert_eq!(self.run.try_wait().unwrap(), None, "the run has ended");
            file.exists()
        });
        let verdict = fs::read_to_string(file).unwrap();
        let is_right = if words == HEALTHY { verdict == HEALTHY } else { verdict.contains(words) };
        assert!(is_right, "expected {words:?}, but: {verdict}");
    }
}

impl Drop for Gate<'_> {
    fn drop(&mut self) {
        drop((self.run.kill(), self.run.wait()));
    }
}

fn deployment(namespace: &str, name: &str, replicas: u32, available: u32) -> Value {
    let labels = json!({"app": name});
    let containers = json!([{"name": "a", "image": "i"}, {"name": "b", "image": "j"}]);
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": containers}});
    let fields = json!({
        "metadata": {"namespace": namespace},
        "spec": {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template},
        "status": {
            "observedGeneration": 1, "replicas": replicas, "readyReplicas": replicas,
            "availableReplicas": available,
        },
    });
    object("apps/v1", "Deployment", name, fields)
}

impl Cluster {
    /// It has the Deployment `web` in the namespaces `shop` and `shop-test`.
    fn start_large() -> Self {
        let cluster = Self::start();
        let namespace = |name| object("v1", "Namespace", name, json!({}));
        cluster.stage(&["shop", "shop-test"].map(namespace));
        let spare = |n| node(&format!("spare{n}"), json!({"type": "spare"}), json!({}));
        let idle = |n| {
            let mut idle = deployment("default", &format!("idle{n}"), 0, 0);
            // So that a list is larger than a table even when it is compressed.
            let noise: String = std::iter::repeat_with(fastrand::alphanumeric).take(2000).collect();
            idle["metadata"]["annotations"] = json!({"noise": noise});
            idle
        };
        let mut objects: Vec<_> = (0..MANY).flat_map(|n| [spare(n), idle(n)]).collect();
        objects.extend(["shop", "shop-test"].map(|it| deployment(it, "web", 2, 2)));
        cluster.stage(&objects);
        cluster
    }

    fn set_available(&self, namespace: &str, available: u32) {
        self.set_status(&[deployment(namespace, "web", 2, available)]);
    }

    /// The bytes of all answers to lists of a resource in all namespaces.
    fn bytes_listed(&self, resource: &str) -> f64 {
        let resource = format!("resource=\"{resource}\",scope=\"cluster\"");
        let parts = ["apiserver_response_sizes_sum{", &resource, "verb=\"LIST\""];
        let metrics = self.kubectl("get --raw /metrics");
        let line = metrics.lines().find(|line| parts.iter().all(|part| line.contains(part)));
        line.unwrap().rsplit(' ').next().unwrap().parse().unwrap()
    }

    fn stop_server(&self, name: &str) {
        let script = "kill -9 $pid; while kill -0 $pid 2>/dev/null; do sleep 0.05; done";
        self.on(
            "cp1",
            &format!("pid=$(cat /run/api/{name}.pid); rm /run/api/{name}.pid; {script}"),
        );
    }

    /// On a new port. Its cache, as kubeadm's servers have one, knows no earlier change.
    fn start_api_server(&self) {
        let (script, programs) = (self.project.path("api_server.sh"), programs());
        let tries = [(); 3].map(|()| {
            format!("WATCH_CACHE=true sh {} {} {}", script.display(), programs.display(), port())
        });
        self.on("cp1", &tries.join(" || "));
    }

    fn restore_etcd(&self) {
        ["api", "etcd"].into_iter().for_each(|name| self.stop_server(name));
        self.on("cp1", "cd /run/api; rm -r default.etcd client:0 peer:0; cp -a saved default.etcd");
        self.start_api_server();
    }
}

fn port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[test]
#[ignore = "makes 400 objects: scripts/test --full runs it"]
fn later_looks_list_nothing_and_see_every_change() {
    let cluster = Cluster::start_large();
    let mut gate = Gate::open(&cluster, &[]);
    gate.says(HEALTHY);
    let first = cluster.bytes_listed("deployments");

    cluster.set_available("shop-test", 1);
    gate.says("Deployment shop-test/web has 1 of 2 pods available");
    // No table shows these two changes. One that it does show follows each, and is waited for.
    cluster.kubectl("label deployment -n shop-test web tier=batch");
    cluster.set_available("shop-test", 0);
    gate.says(HEALTHY);
    cluster.kubectl("set env deployment -n shop web MODE=new");
    cluster.set_available("shop-test", 1);
    gate.says("Deployment shop/web is being rolled out");
    cluster.kubectl("delete deployment -n shop web");
    gate.says(HEALTHY);
    cluster.stage(&[deployment("shop", "new", 1, 0)]);
    gate.says("Deployment shop/new has 0 of 1 pods available");
    cluster.kubectl("delete deployment -n shop new");
    cluster.kubectl("cordon w1");
    gate.says(HEALTHY);
    cluster.set_status(&[node_status("w1", json!({"conditions": readiness(false)}))]);
    gate.says("Node w1 is not Ready");

    let later = cluster.bytes_listed("deployments") - first;
    assert!(later < first, "seven looks took {later} bytes, and the first {first}");
}

#[test]
#[ignore = "waits for watches that lag: scripts/test --full runs it"]
fn a_watch_that_lags_ends_or_is_gone_hides_nothing() {
    let cluster = Cluster::start_large();
    let proxy =
        "kubectl --kubeconfig /etc/kubernetes/admin.conf proxy --port 0 >/run/api/proxy 2>&1 &
                 until grep -o '127[0-9.:]*' /run/api/proxy; do sleep 0.05; done";
    let of_watch = Arc::new(Mutex::new((|| Action::Pass) as fn() -> Action));
    let decide = Arc::clone(&of_watch);
    let relay = Relay::start(&cluster.on("cp1", proxy), move |request| {
        if request.is("GET", "watch=1") { decide.lock()() } else { Action::Pass }
    });
    let script =
        "sed 's|https://[0-9.:]*|http://ADDRESS|' /etc/kubernetes/admin.conf >/run/api/relayed";
    cluster.on("cp1", &script.replace("ADDRESS", &relay.address));
    let mut gate = Gate::open(&cluster, &["-e", "kubeconfig=/run/api/relayed"]);
    gate.says(HEALTHY);

    let faults: [fn() -> Action; 4] = [
        || Action::Begin,
        || Action::status(200, ""),
        || Action::Answer(200, String::new(), GONE.into()),
        || Action::status(410, ""),
    ];
    for fault in faults {
        *of_watch.lock() = fault;
        let watches = || relay.seen().iter().filter(|it| it.is("GET", "watch=1")).count();
        let before = watches();
        cluster.set_available("shop", 1);
        gate.says("Deployment shop/web has 1 of 2 pods available");
        assert!(watches() > before);
        cluster.set_available("shop", 2);
        gate.says(HEALTHY);
    }
}

#[test]
#[ignore = "restarts the API server: scripts/test --full runs it"]
fn another_server_or_a_restored_etcd_hides_nothing() {
    let cluster = Cluster::start_large();
    cluster.set_available("shop", 1);
    ["api", "etcd"].into_iter().for_each(|name| cluster.stop_server(name));
    cluster.on("cp1", "cp -a /run/api/default.etcd /run/api/saved");
    cluster.restore_etcd();
    cluster.set_available("shop", 2);
    let mut gate = Gate::open(&cluster, &[]);
    gate.says(HEALTHY);

    cluster.set_available("shop-test", 0);
    cluster.stop_server("api");
    cluster.start_api_server();
    gate.says("Deployment shop-test/web has 0 of 2 pods available");
    cluster.set_available("shop-test", 2);
    gate.says(HEALTHY);

    // Its revision is first behind the last look's, and the second time has overtaken it.
    for writes in [0, MANY] {
        cluster.restore_etcd();
        let filler = |n| object("v1", "ConfigMap", &format!("filler{n}"), json!({}));
        cluster.stage(&(0..=writes).map(filler).collect::<Vec<_>>());
        gate.says("Deployment shop/web has 1 of 2 pods available");
        cluster.set_available("shop", 2);
        gate.says(HEALTHY);
    }
}

#[test]
#[ignore = "makes 200 budgets: scripts/test --full runs it"]
fn a_node_is_checked_against_the_budgets_of_its_own_namespaces() {
    let cluster = Cluster::start();
    let mut objects = vec![object("v1", "Namespace", "other", json!({})), budget("web", 1, 1)];
    for n in 0..MANY {
        let mut idle = budget(&format!("idle{n}"), 0, 0);
        idle["metadata"]["namespace"] = "other".into();
        idle.as_object_mut().unwrap().remove("status");
        objects.push(idle);
    }
    objects.push(pod("web.1", "w1", "Job", json!({})));
    cluster.stage(&objects);
    let check = "    - {refit.k8s.drain_check: {patience: 0}, ignore_errors: true}\n";
    let head = "- hosts: w1\n  gather_facts: false\n  roles: [kubernetes_cluster]\n  tasks:\n";
    let listed_with = |checks| {
        cluster.project.write("check.yml", format!("{head}{}", check.repeat(checks)));
        let ran = cluster.run("check.yml", &[]);
        ran.succeeds().says("default/web").recap("w1", &format!("ignored={checks}"));
        cluster.bytes_listed("poddisruptionbudgets")
    };
    let once = listed_with(1);
    assert!(listed_with(4) - once < once * 1.5);
}
