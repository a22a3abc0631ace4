//! The health gate's queries, against a real Prometheus on the control plane's node.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::plan::cluster::{Cluster, programs};
use crate::support::cache;
use crate::support::project::Output;

const PASSWORD: &str = "Tq7-lantern-91x";
const TWO_JOBS: &str = r#"label_replace(vector(0), "job", "web", "", "") or label_replace(vector(1), "job", "db", "", "")"#;
/// Tries each of `cases`, and keeps what was said of them.
const TRY_EACH: &str = "
- hosts: cp1
  gather_facts: false
  roles: [kubernetes_cluster]
  tasks:
    - refit.k8s.health_queries: {prometheus: '{{ cases[item] }}'}
      loop: '{{ range(cases | length) }}'
      register: tried
      ignore_errors: true
    - delegate_to: localhost
      copy:
        content: \"{{ tried.results | map(attribute='msg', default='passes') | list | to_json }}\"
        dest: said.json
";
/// Prometheus restarts, and then stays away.
const OUTAGES: &str = "
- hosts: cp1
  gather_facts: false
  become: true
  roles: [kubernetes_cluster]
  tasks:
    - import_role: {name: cluster_health, tasks_from: baseline}
    - shell: sh /run/prometheus/stop; (sleep 2; touch /run/prometheus/back; sh /run/prometheus/start) >/dev/null 2>&1 &
    - import_role: {name: cluster_health}
    - shell: test -e /run/prometheus/back && sh /run/prometheus/stop && touch /run/prometheus/away
    - {import_role: {name: cluster_health}, vars: {health_timeout: 1}}
";

/// `wrapper` goes before the program. It ends with the node.
fn start_prometheus(cluster: &Cluster, wrapper: &str, flags: &str) {
    let program = cache().join("prometheus");
    assert!(program.exists(), "this test needs Prometheus: run scripts/setup");
    let script = format!(
        "mkdir -p /run/prometheus; cd /run/prometheus; touch prometheus.yml
         echo 'cd /run/prometheus; {wrapper} {} {flags} >log 2>&1 & echo $! >pid' >start
         echo 'pid=$(cat /run/prometheus/pid); kill $pid; while kill -0 $pid; do sleep 0.1; done' >stop
         sh start
         until grep -qs 'Server is ready' log; do kill -0 $(cat pid) || exit; sleep 0.1; done",
        program.display()
    );
    cluster.on("cp1", &script);
}

/// Serves TLS and wants a login. Returns the settings that reach it.
fn start_guarded_prometheus(cluster: &Cluster) -> Value {
    let folder = cluster.project.path("").display().to_string();
    cluster.on(
        "cp1",
        &format!(
            "cd {folder}; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes \
             -keyout key.pem -out ca.pem -subj /CN=prometheus -addext subjectAltName=IP:127.0.0.1 \
             -addext basicConstraints=critical,CA:FALSE"
        ),
    );
    let login = cluster.on("cp1", &format!("htpasswd -nbB -C 4 refit {PASSWORD}"));
    let web = json!({
        "tls_server_config": {"cert_file": "ca.pem", "key_file": "key.pem"},
        "basic_auth_users": {"refit": login.trim_start_matches("refit:")},
    });
    cluster.project.write("web.yml", web.to_string());
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let flags = format!("--web.listen-address {address} --web.config.file {folder}web.yml");
    start_prometheus(cluster, "", &flags);
    json!({
        "url": format!("https://{address}"), "username": "refit", "password": PASSWORD,
        "ca_file": "ca.pem", "queries": [{"query": "vector(1)", "min": 1}],
    })
}

fn play(cluster: &Cluster, playbook: &str, variables: &Value) -> Output {
    cluster.project.write("play.yml", playbook);
    cluster.project.write("variables.json", variables.to_string());
    cluster.project.play(&["-e", "@variables.json"])
}

/// Each case is what differs from `usual`, and a part of what is then said.
#[track_caller]
fn assert_says(cluster: &Cluster, usual: &Value, cases: &[(Value, &str)]) -> Output {
    let whole = |(changes, _): &(Value, &str)| {
        let mut settings = usual.as_object().unwrap().clone();
        settings.extend(changes.as_object().unwrap().clone());
        settings
    };
    let variables = json!({"cases": cases.iter().map(whole).collect::<Vec<_>>()});
    let output = play(cluster, TRY_EACH, &variables);
    output.succeeds();
    let said: Vec<String> = serde_json::from_str(&cluster.project.read("said.json")).unwrap();
    assert_eq!(said.len(), cases.len());
    for (said, (changes, expected)) in said.iter().zip(cases) {
        assert!(said.contains(expected), "{changes} gave: {said}");
    }
    output
}

fn between(min: f64, query: &str, max: f64) -> Value {
    json!({"queries": [{"query": query, "min": min, "max": max}]})
}

#[test]
fn only_numbers_within_their_bounds_pass() {
    let cluster = Cluster::start();
    let usual = start_guarded_prometheus(&cluster);
    let in_url = usual["url"].as_str().unwrap().replace("//", &format!("//refit:{PASSWORD}@"));
    // The API server stands in for a proxy that wants a token: it knows no such path.
    let api = cluster.kubectl("config view -o 'jsonpath={.clusters[0].cluster.server}'");
    cluster.project.write("api.pem", cluster.on("cp1", "cat /run/api/apiserver.crt"));
    let with_token = |token: &str| json!({"url": api, "ca_file": "api.pem", "token": token, "username": null, "password": null});
    let cases = [
        (between(0.0, TWO_JOBS, 1.0), "passes"),
        (between(1.0, TWO_JOBS, 1.0), r#"gives 0 (below 1) for {job="web"}"#),
        (between(0.0, "1 + 1", 2.0), "passes"),
        (between(0.0, "1 / 0", 2.0), "gives +Inf (above 2)"),
        (between(0.0, "vector(0) / 0", 1.0), "gives NaN (not a number)"),
        (between(0.0, "http_reqests_total", 1.0), "gives no series"),
        (between(0.0, "count(ALERTS) or vector(0)", 0.0), "passes"),
        (between(0.0, "up[5m]", 1.0), "gives a range"),
        (between(0.0, "sum(up", 1.0), "unclosed left parenthesis"),
        (between(1.0, "up", 0.0), "no value is within the bounds"),
        (json!({"queries": [{"query": "up"}]}), "needs `min`, `max` or both"),
        (json!({"queries": [{"query": "up", "mim": 1}]}), "has no key `mim`"),
        (json!({"service": "monitoring/prometheus:9090"}), "either `url` or `service`"),
        (json!({"url": null, "service": "monitoring/prometheus:9090"}), "passes on no login"),
        (json!({"url": in_url, "username": null, "password": null}), "passes"),
        (json!({"password": "another-one-4471"}), "answered 401"),
        (json!({"ca_file": null}), "TLS with 127.0.0.1"),
        (with_token("admin-token"), "answered 404"),
        (with_token("stale-token-8812"), "answered 401"),
    ];
    assert_says(&cluster, &usual, &cases).never_says(PASSWORD);
    for (file, content) in cluster.project.run_files() {
        let text = String::from_utf8_lossy(&content);
        assert!(!text.contains(PASSWORD) && !text.contains("admin-token"), "{}", file.display());
    }
}

#[test]
#[ignore = "waits through a restart: scripts/test --full runs it"]
fn the_gate_waits_through_a_restart_and_fails_without_an_answer() {
    let cluster = Cluster::start();
    let settings = start_guarded_prometheus(&cluster);
    play(&cluster, OUTAGES, &json!({"health_prometheus": settings}))
        .exits(2)
        .says("Prometheus cannot be asked");
    cluster.on("cp1", "test -e /run/prometheus/away");
}

#[test]
#[ignore = "starts a second API server: scripts/test --full runs it"]
fn a_service_is_asked_through_the_api_server() {
    // An endpoint may not be on loopback, so an API server and Prometheus get a network of their own.
    const INSIDE: &str = "nsenter --net=/run/netns/pods";
    const POD_ADDRESS: &str = "192.0.2.1";
    let cluster = Cluster::start();
    let (script, programs) = (cluster.project.path("api_server.sh"), programs());
    let (script, programs) = (script.display(), programs.display());
    cluster.on(
        "cp1",
        &format!(
            "set -e; ip netns add pods
             {INSIDE} ip link set lo up; {INSIDE} ip address add {POD_ADDRESS}/32 dev lo
             cd /usr/local/bin; rm kubectl
             printf '#!/bin/sh\\nexec {INSIDE} {programs}/kubectl \"$@\"\\n' >kubectl; chmod 755 kubectl
             {INSIDE} sh {script} {programs} 6443"
        ),
    );
    start_prometheus(&cluster, INSIDE, "--web.external-url http://localhost/metrics-of/us");

    let named = |name| json!({"name": name, "namespace": "default"});
    let ports = json!([{"name": "web", "port": 9090}]);
    let pod = json!({"kind": "Pod", "name": "prometheus", "namespace": "default"});
    let subset = json!({"addresses": [{"ip": POD_ADDRESS, "targetRef": pod}], "ports": ports});
    let containers = json!([{"name": "prometheus", "image": "prometheus"}]);
    cluster.create(&[
        json!({"kind": "Pod", "metadata": named("prometheus"), "spec": {"containers": containers}}),
        json!({"kind": "Service", "metadata": named("prometheus"), "spec": {"ports": ports}}),
        json!({"kind": "Endpoints", "metadata": named("prometheus"), "subsets": [subset]}),
        json!({"kind": "Service", "metadata": named("drained"), "spec": {"ports": ports}}),
        json!({"kind": "Endpoints", "metadata": named("drained")}),
    ]);
    let status = json!({"status": {"podIP": POD_ADDRESS, "podIPs": [{"ip": POD_ADDRESS}]}});
    cluster.kubectl(&format!("patch pod prometheus --subresource status --patch '{status}'"));

    let mut usual = between(0.0, "1 + 1", 2.0);
    usual["service"] = "default/prometheus:9090/metrics-of/us".into();
    let cases = [
        (json!({}), "passes"),
        (json!({"service": "default/prometheus:web/metrics-of/us"}), "passes"),
        (between(1.0, TWO_JOBS, 1.0), r#"gives 0 (below 1) for {job="web"}"#),
        (between(0.0, "sum(up", 1.0), "the query `sum(up` is refused"),
        (json!({"service": "default/drained:web"}), "no endpoints available"),
        (json!({"service": "default/absent:web"}), r#""absent" not found"#),
        (json!({"service": "prometheus"}), "must be NAMESPACE/NAME:PORT"),
    ];
    assert_says(&cluster, &usual, &cases);
}
