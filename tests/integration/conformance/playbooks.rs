//! `refit run` against `ansible-playbook`: the exit code, the recap and the files under `out/`.

use regex::Regex;
use serde_json::{Map, Value, json};

use super::{Stage, cases, compare};
use crate::support::ansible::Core;
use crate::support::arm64::{self, Arm64};
use crate::support::sshd::Sshd;

/// One test for each family of cases, which is the first word of a case's name.
macro_rules! families {
    ($($family:ident),*) => {
        $(#[test]
        fn $family() {
            compare(&cases("cases", concat!(stringify!($family), "-")), run);
        })*

        #[test]
        fn every_case_is_in_a_family() {
            let in_families = [$(stringify!($family)),*].map(|name| cases("cases", name).len());
            assert_eq!(in_families.iter().sum::<usize>(), cases("cases", "").len());
        }
    };
}

families!(
    args, cli, config, error, facts, filter, flow, handlers, include, inventory, jinja, lookup,
    meta, module, python, roles, tags, vars, vault, yaml
);

#[test]
fn module_through_the_agent_on_a_host_without_python() {
    compare(&cases("cases", "module-"), |stage| run_over_ssh(stage, &[], |_| ()));
}

#[test]
#[ignore = "builds and emulates another agent: scripts/test --full runs it"]
fn module_through_the_arm64_agent() {
    let (emulation, agents) = (Arm64::emulate(), arm64::agent_dir());
    compare(&cases("cases", "module-"), |stage| {
        let starts = emulation.starts();
        let observed =
            run_over_ssh(stage, &[("REFIT_AGENT_DIR", &agents)], |node| emulation.convert(node));
        assert!(emulation.starts() > starts, "no arm64 agent ran:\n{}", observed.1);
        observed
    });
}

#[test]
#[ignore = "takes about a minute: scripts/test --full runs it"]
fn module_through_the_shell_fallback_on_a_host_without_python() {
    // A shell reports a command that a signal ended as 128 + N, where Ansible has -N.
    let mut cases = cases("cases", "module-");
    cases.retain(|case| !case.ends_with("module-command-signal"));
    compare(&cases, |stage| run_over_ssh(stage, &[("REFIT_NO_AGENT", "1")], |_| ()));
}

fn run_over_ssh(
    stage: &Stage,
    environment: &[(&str, &str)],
    prepare: impl Fn(&Sshd),
) -> (Value, String) {
    // The answers were recorded locally, so the login gets that folder and that environment.
    let sshd = Sshd::with_config(&format!(
        "SetEnv TZ=UTC LC_ALL=C.UTF-8\n\
         ForceCommand cd {} && ! command -v python3 && eval \"$SSH_ORIGINAL_COMMAND\"",
        stage.folder.display()
    ));
    sshd.remove_python();
    prepare(&sshd);
    let local = stage.lines("hosts.ini").join("\n");
    let remote = local.replace("ansible_connection=local", &sshd.host_vars("root"));
    std::fs::write(stage.folder.join("hosts.ini"), remote).unwrap();
    let logins = sshd.logins();
    let observed = run_with(stage, environment);
    assert!(sshd.logins() > logins, "nothing logged in:\n{}", observed.1);
    observed
}

/// The family `python` has ansible-core on its `PATH`.
fn run(stage: &Stage) -> (Value, String) {
    if stage.name.starts_with("python-") {
        return run_with(stage, &[("PATH", &Core::chosen().path())]);
    }
    run_with(stage, &[])
}

fn run_with(stage: &Stage, environment: &[(&str, &str)]) -> (Value, String) {
    let out = stage.folder.join("out");
    let mut inventories = ["hosts.ini", "hosts.yml", "inventory"].into_iter();
    let inventory = inventories.find(|name| stage.folder.join(name).exists()).unwrap();
    let output = stage
        .refit()
        .args(["run", "-i", inventory, "play.yml", "-e", &format!("out={}", out.display())])
        .args(stage.lines("args"))
        .envs(environment.iter().copied())
        .output()
        .unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    let observed = json!({ "exit": output.status.code(), "recap": recap(&stdout), "out": stage.tree(&out, "") });
    (observed, format!("{stdout}{stderr}"))
}

fn recap(stdout: &str) -> Map<String, Value> {
    let row = Regex::new(r"(?m)^(\S+) +: ((?:\w+=\d+ *)+)$").unwrap();
    let counter = |text: &str| {
        let (name, count) = text.split_once('=').unwrap();
        (name.to_owned(), count.parse::<u64>().unwrap())
    };
    let (_, rows) = stdout.rsplit_once("PLAY RECAP").unwrap_or_default();
    row.captures_iter(rows)
        .map(|row| (row[1].to_owned(), row[2].split_whitespace().map(counter).collect()))
        .collect()
}
