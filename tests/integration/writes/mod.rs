//! What every write promises, through the agent and through the shell fallback.

mod metadata;
mod races;

use crate::support::Project;
use crate::support::project::Output;

/// The values of `REFIT_NO_AGENT`.
const BACKENDS: [&str; 2] = ["", "1"];

/// A play of `tasks` for the hosts of `inventory`.
fn project(inventory: &str, no_agent: &str, tasks: &str) -> Project {
    let project = Project::new().file("hosts", inventory).env("REFIT_NO_AGENT", no_agent);
    let tasks = textwrap::indent(&textwrap::dedent(tasks), "  ");
    project.write("play.yml", format!("- hosts: all\n  gather_facts: false\n  tasks:\n{tasks}"));
    project
}

fn local(no_agent: &str, tasks: &str) -> Project {
    project("node ansible_connection=local", no_agent, tasks)
}

/// Runs a script in the project's folder, and gives its output.
#[track_caller]
fn shell(project: &Project, script: &str) -> String {
    let output = Output::from(project.program("sh").args(["-ec", script]).output().unwrap());
    output.succeeds();
    output.stdout
}
