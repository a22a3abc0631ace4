//! Plans on real nodes: a script that reboots, and containers.

use std::fs;

use super::harness::Lab;
use super::run::{Run, assert_mentions};
use crate::plan::{LICENCE, plan_file};

const WORKERS: &str = "
nodeSelector:
  matchExpressions: [{key: node-role.kubernetes.io/control-plane, operator: DoesNotExist}]";

/// w1's script outlives its own request, and is ended by the shutdown. w2's exits at once.
const REBOOTING: &str = r#"
    echo "$(date +%s) $(cat /proc/sys/kernel/random/boot_id)" >>/var/log/plan-runs
    echo "the licence is $(cat "$(dirname "$0")/licence")"
    sync
    systemctl reboot
    case $SYSTEM_UPGRADE_NODE_NAME in ip-*) sleep 600 ;; esac"#;

const CONTAINERS: &str = r#"
apiVersion: upgrade.cattle.io/v1
kind: Plan
metadata: {name: boxed, namespace: default}
spec:
  version: "1"
  concurrency: 2
  nodeSelector:
    matchExpressions: [{key: plan.upgrade.cattle.io/work, operator: Exists}]
  cordon: true
  secrets: [{name: stored, path: /host/run/boxed/stored}]
  prepare:
    image: registry.lab:5000/lab/web
    command: [sh, -c]
    args: ['echo prepared $(SYSTEM_UPGRADE_PLAN_NAME) >>/logs/boxed']
    volumes: [{name: logs, source: /var/log, destination: /logs}]
  upgrade:
    image: registry.lab:5000/lab/web
    command: [sh, -c]
    args:
      - |
        read -r word </host/run/boxed/stored/word
        echo "the word is $word"
        [ -e /usr/local/bin/web ] && [ "$word" = "$WORD" ] || exit 9
        read -r first </proc/1/comm
        echo "upgraded $(hostname) $first $(stat -c %a /host/run/boxed/stored/word)" >>/host/var/log/boxed
    envs: [{name: WORD, valueFrom: {secretKeyRef: {name: stored, key: word}}}]
"#;

impl Lab {
    fn apply(&self, plan: &str, arguments: &[&str]) -> Run<'_> {
        let path = self.folder.join("plan.yaml");
        fs::write(&path, plan).expect("write the Plan");
        let file = path.to_str().expect("a path in UTF-8");
        self.start_refit(&["plan", "apply"], &[&[file, "--stream"], arguments].concat())
    }

    fn assert_no_plan_left_anything(&self, host: &str) {
        let left = "grep refit-plan /proc/mounts; ctr -n k8s.io containers list -q | grep refit-plan; \
                    ls -d /run/system-upgrade /run/boxed /run/refit-plan-* 2>/dev/null; true";
        assert_eq!(self.ssh(host, left), "");
    }
}

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn a_script_that_reboots_runs_once_and_containers_run_in_the_runtime() {
    let lab = Lab::up("plan", 1, 2);
    let spec = format!("version: v1\nconcurrency: 1\ndrain: {{force: true}}{WORKERS}");
    let plan = plan_file(REBOOTING, &spec);
    let revision = lab.shell("kubectl get node cp1 -o 'jsonpath={.metadata.resourceVersion}'");

    lab.without_failed_requests(|| {
        let mut first = lab.apply(&plan, &[]);
        first.reaches(&["ssh", "w2", "test -e /var/log/plan-runs"]);
        first.kill();
        let printed = lab.apply(&plan, &[]).succeeds();
        assert_mentions(&printed, &["done: w1", "left unfinished: w2"]);
        assert!(!printed.contains(LICENCE), "{printed}");
    });
    assert_eq!(most_cordoned_at_once(&lab, &revision), 1);
    assert_mentions(&lab.apply(&plan, &[]).succeeds(), &["done: w1, w2", "Nothing to do"]);
    for host in ["w1", "w2"] {
        let runs = lab.ssh(host, "cat /var/log/plan-runs");
        assert_eq!(runs.lines().count(), 1, "{runs}");
        assert!(!runs.contains(&lab.ssh(host, "cat /proc/sys/kernel/random/boot_id")), "{runs}");
        lab.assert_no_plan_left_anything(host);
    }
    lab.ssh("cp1", "test ! -e /var/log/plan-runs");

    containers_run(&lab);
    assert_eq!(lab.cordoned_nodes(), [""; 0]);
    a_container_ends_at_the_deadline(&lab);
}

fn containers_run(lab: &Lab) {
    lab.shell("kubectl create secret generic stored --from-literal word=tangerine-77");
    let printed = lab.apply(CONTAINERS, &[]).succeeds();
    assert_mentions(&printed, &["to do: w1 + w2", "the word is ********"]);
    assert!(!printed.contains("tangerine-77"), "{printed}");
    for host in ["w1", "w2"] {
        let expected =
            format!("prepared boxed\nupgraded {} systemd 600", lab.ssh(host, "hostname"));
        assert_eq!(lab.ssh(host, "cat /var/log/boxed"), expected);
        lab.assert_no_plan_left_anything(host);
    }
}

/// The image is one that workers lack, and its own entrypoint never ends.
fn a_container_ends_at_the_deadline(lab: &Lab) {
    let plan = "
        apiVersion: upgrade.cattle.io/v1
        kind: Plan
        metadata: {name: endless}
        spec:
          version: 3.5.16-0
          concurrency: 1
          nodeSelector: {matchLabels: {kubernetes.io/hostname: w2}}
          jobActiveDeadlineSecs: 5
          upgrade: {image: 'registry.lab:5000/registry.k8s.io/etcd', args: [--name=from-the-plan]}";
    let printed = lab.apply(plan, &["-v"]).fails();
    let pulled = "pulling registry.lab:5000/registry.k8s.io/etcd:3.5.16-0";
    assert_mentions(&printed, &[pulled, "from-the-plan", "was ended at its deadline"]);
    lab.assert_no_plan_left_anything("w2");
    lab.ssh("w2", "! grep -qsx etcd /proc/[0-9]*/comm");
}

/// From the history of Node writes, which misses no moment.
fn most_cordoned_at_once(lab: &Lab, revision: &str) -> usize {
    let history = lab.shell(&format!(
        "kubectl get --raw '/api/v1/nodes?watch=1&timeoutSeconds=2&resourceVersion={revision}'"
    ));
    let mut cordoned = std::collections::BTreeSet::new();
    let counts = history.lines().map(|line| {
        let event: serde_json::Value = serde_json::from_str(line).expect("an event in JSON");
        assert_ne!(event["type"], "ERROR", "{line}");
        let name = event["object"]["metadata"]["name"].to_string();
        if event["object"]["spec"]["unschedulable"] == true {
            cordoned.insert(name);
        } else {
            cordoned.remove(&name);
        }
        cordoned.len()
    });
    counts.max().unwrap_or_default()
}
