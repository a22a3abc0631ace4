//! The files in `examples/` satisfy their own tools, and their commands run.

use std::fs;
use std::path::Path;

use super::play;
use crate::support::project::Output;
use crate::support::{Project, cache};

const REFIT: &str = env!("CARGO_BIN_EXE_refit");

fn example(name: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name);
    fs::read_to_string(path).expect("an example")
}

/// A project laid out as the examples expect, with refit on its `PATH`.
fn site() -> Project {
    let project = play("\ntasks:\n- copy: {content: x, dest: made}");
    project.write("site.yml", project.read("play.yml"));
    project.write("inventory", project.read("hosts"));
    let programs = Path::new(REFIT).parent().expect("a folder").display();
    project.env("PATH", format!("{programs}:/usr/bin:/bin"))
}

fn shell(project: &Project, script: &str) -> Output {
    project.program("bash").args(["-ec", script]).output().expect("bash").into()
}

/// Evaluates an expression on the example, with refit's own YAML reader.
fn part(project: &Project, name: &str, expression: &str) -> String {
    project.write("example.yml", example(name));
    let text = format!("{{{{ (lookup('file', 'example.yml') | from_yaml){expression} }}}}");
    let arguments = serde_json::json!({ "content": text, "dest": "part" }).to_string();
    project.refit(["exec", "web1", "-i", "hosts", "-m", "copy", "-a", &arguments]).succeeds();
    project.read("part")
}

/// Verifies a service and its timer, and gives the commands of the service for a shell.
fn verified_commands(project: &Project, unit: &str) -> Vec<String> {
    let service =
        example(&format!("systemd/{unit}.service")).replace("/usr/local/bin/refit", REFIT);
    project.write(&format!("{unit}.service"), &service);
    project.write(&format!("{unit}.timer"), example(&format!("systemd/{unit}.timer")));
    let output = shell(project, &format!("systemd-analyze verify ./{unit}.service ./{unit}.timer"));
    output.succeeds().never_says(unit);

    let service = service.replace("\\\n", "").replace("/var/lib/prometheus/", "");
    let commands = service.lines().filter_map(|line| line.strip_prefix("ExecStart="));
    commands.map(|command| command.trim_start_matches('-').to_owned()).collect()
}

#[test]
fn the_systemd_units_verify_and_their_command_runs() {
    let project = site();
    let output = shell(&project, &verified_commands(&project, "refit-site")[0]);
    assert!(matches!(output.code, Some(0 | 12)), "{}", output.text());
    assert!(project.read("node-exporter/refit-site.prom").contains("refit_last_run_success"));
}

#[test]
fn the_upkeep_units_verify_and_each_command_reports_a_cluster_that_is_down() {
    let project = site().script("ssh", "#!/bin/sh\necho 'No route to host' >&2\nexit 255\n");
    project.write(
        "inventory",
        "[kube_control_plane]\ncp1\n[kube_node]\nw1\n[all:vars]\nansible_ssh_executable=./ssh\n",
    );
    for command in verified_commands(&project, "refit-upkeep") {
        // The last --window counts.
        let output = shell(&project, &format!("{command} --window 00:00-24:00"));
        output.exits(2).says("no control plane answers");
    }
    for (name, playbook) in [
        ("backup", "backup_cluster"),
        ("certificates", "renew_certificates"),
        ("patching", "patch_nodes"),
    ] {
        let metrics = project.read(&format!("node-exporter/refit-{name}.prom"));
        let success = metrics.lines().find(|line| line.starts_with("refit_last_run_success"));
        assert!(success.is_some_and(|it| it.contains(playbook) && it.ends_with(" 0")), "{metrics}");
    }
}

#[test]
fn the_github_workflow_passes_actionlint_and_its_command_runs() {
    let project = site().env("GITHUB_STEP_SUMMARY", "page.md");
    project.write("workflow.yml", example("github/refit.yml"));
    let mut lint = project.program(cache().join("actionlint"));
    Output::from(lint.arg("workflow.yml").output().expect("actionlint, from scripts/setup"))
        .succeeds();

    let script =
        |step| part(&project, "github/refit.yml", &format!(".jobs.site.steps[{step}].run"));
    shell(&project, &format!("MODE='--check --fail-on-change'\n{}", script(1))).exits(10);
    assert!(project.read("page.md").contains("found drift"));
    shell(&project, &format!("MODE=\n{}", script(1))).succeeds();
    shell(&project, &script(2)).succeeds();
    assert!(project.path("out/report.html").exists() && project.path("out/junit.xml").exists());
}

#[test]
fn the_gitlab_jobs_run() {
    let project = site();
    let script = |job| part(&project, "gitlab/gitlab-ci.yml", &format!("{job} | join('\\n')"));
    shell(&project, &script(".drift.script")).exits(10);
    shell(&project, &script(".apply.script")).succeeds();
    shell(&project, &script(".drift.script")).succeeds();
    shell(&project, &script("['.refit'].after_script")).succeeds();
    assert!(project.path("out/report.html").exists() && project.path("out/junit.xml").exists());
}
