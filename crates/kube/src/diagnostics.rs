//! What an engineer asks for after a failed step. Nothing here fails: what is missing says why.

use std::time::Duration;

use super::edits::STATIC_PODS;
use super::program::{output, text};
use super::{Api, KubeError, Machine};

const JOURNALS: [(&str, &[&str]); 2] = [
    ("kubelet.log", &["-u", "kubelet"]),
    ("runtime.log", &["-u", "containerd", "-u", "crio", "-u", "cri-docker"]),
];
/// Tables only: whole objects would show the environment of pods.
const TABLES: [(&str, &[&str]); 5] = [
    ("nodes.txt", &["nodes"]),
    ("events.txt", &["events", "-A", "--sort-by=.lastTimestamp"]),
    ("pending-pods.txt", &["pods", "-A", "--field-selector=status.phase=Pending"]),
    ("system-pods.txt", &["pods", "-n", "kube-system"]),
    ("budgets.txt", &["poddisruptionbudgets", "-A"]),
];

pub type Document = (&'static str, String);

pub fn of_machine(machine: &Machine) -> Vec<Document> {
    let journal = |units: &[&str]| {
        let options = ["journalctl", "--no-pager", "-o", "short-iso-precise", "-n", "3000"];
        output(&*machine.host, &[&options, units].concat()).map(|it| without_logins(&it))
    };
    let journals = JOURNALS.map(|(name, units)| (name, journal(units)));
    (journals.into_iter().chain([("static-pods.log", static_pod_logs(machine))]))
        .map(|(name, content)| (name, or_why(content)))
        .collect()
}

/// At its start, containerd 1 logs its whole configuration, with the passwords in `registry.auths`.
fn without_logins(journal: &str) -> String {
    const WORDS: &str = "Start cri plugin with config";
    let cut = |line: &str| match line.split_once(WORDS) {
        Some((start, _)) => format!("{start}{WORDS} (left out)"),
        None => line.to_owned(),
    };
    journal.lines().map(cut).collect::<Vec<_>>().join("\n")
}

/// From the kubelet's files, which can be read while the API is down.
fn static_pod_logs(machine: &Machine) -> Result<String, KubeError> {
    let mut files = Vec::new();
    for name in STATIC_PODS {
        files.extend(
            machine.host.glob(&format!("/var/log/pods/kube-system_{name}-*/{name}/*.log"))?,
        );
    }
    if files.is_empty() {
        return Ok("This node has no logs of static pods.".to_owned());
    }
    let argv = ["tail", "-v", "-n", "300"].into_iter().chain(files.iter().map(String::as_str));
    output(&*machine.host, &argv.collect::<Vec<_>>())
}

pub fn of_cluster(api: Api<'_>) -> Vec<Document> {
    // Only the first question waits for an API server that is coming back.
    let mut api = Api { patience: Duration::from_secs(30), ..api };
    let mut table = |what: &[&str]| {
        let answer = api.run(&[&["get", "-o", "wide"], what].concat(), Duration::from_secs(30));
        api = api.impatient();
        answer.map(|ran| text(&[ran.stdout, ran.stderr].concat()))
    };
    TABLES.map(|(name, what)| (name, or_why(table(what)))).into()
}

fn or_why(content: Result<String, KubeError>) -> String {
    content.unwrap_or_else(|error| format!("Not available: {error}")) + "\n"
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_journal_loses_the_configuration_of_containerd() {
        let start = "w1 containerd[674]: level=info msg=\"Start cri plugin with config";
        let journal = format!("a\n{start} {{Auths:map[r:{{Username:ops Password:sesame}}]}}\"\nb");
        assert_eq!(super::without_logins(&journal), format!("a\n{start} (left out)\nb"));
    }
}
