//! No choice of tasks takes a step out of a bundled playbook or role.

use crate::support::Project;
use crate::support::project::Output;

/// What the first step of `drain_workers` says here.
const FIRST_STEP: &str = "Choose the workers to drain";
const OWN: &str =
    "- {hosts: w1, gather_facts: no, tasks: [{name: Mine, debug: {msg: own step}}]}\n";

fn project() -> Project {
    let project = Project::new().file("hosts", "[kube_node]\nw1 ansible_connection=local\n");
    project.write("own.yml", OWN);
    project.write("site.yml", format!("{OWN}- import_playbook: drain_workers\n"));
    project.write("tagged.yml", "- {import_playbook: drain_workers, tags: drain}\n");
    project.refit(["init", "copy"]).succeeds();
    project
}

fn run(project: &Project, arguments: &str) -> Output {
    project.refit(["run", "-i", "hosts"].into_iter().chain(arguments.split(' ')))
}

#[test]
fn a_setting_does_not_empty_a_bundled_playbook() {
    let with_file = |text| project().file("ansible.cfg", text);
    for project in [
        with_file("[tags]\nrun = web\n"),
        with_file("[tags]\nskip = all\n"),
        project().env("ANSIBLE_RUN_TAGS", "web"),
        project().env("ANSIBLE_SKIP_TAGS", "untagged"),
    ] {
        for playbooks in ["own.yml drain_workers", "copy/playbooks/drain_workers.yml"] {
            let output = run(&project, playbooks);
            output.exits(2).says(FIRST_STEP).says("runs whole").never_says("own step");
        }
        run(&project, "drain_workers --list-tasks").succeeds().says("Refuse to drain");
        run(&project, "site.yml").exits(1).says("_TAGS would skip").never_says("PLAY");
    }
}

#[test]
fn a_flag_that_would_skip_steps_is_refused_by_name() {
    let project = project();
    let copy = "copy/playbooks/drain_workers.yml";
    for playbooks in ["drain_workers", "own.yml drain_workers", "site.yml", copy] {
        for (flag, value) in
            [("--tags", "web"), ("--skip-tags", "untagged"), ("--start-at-task", "Drain")]
        {
            let output = run(&project, &format!("{playbooks} {flag} {value}"));
            output.exits(1).says(&format!("{flag} would skip")).says("playbook drain_workers");
            output.never_says("TASK").never_says(FIRST_STEP);
        }
    }
    run(&project, "drain_workers --start-at-task absent").exits(1).says("would skip");
    let line = format!("{} run -i hosts site.yml --step", project.binary.display());
    let output = project.program("script").args(["-qec", &line, "/dev/null"]).output().unwrap();
    Output::from(output).exits(1).says("--step could skip steps");
}

#[test]
fn what_skips_no_step_keeps_its_meaning() {
    let project = project();
    run(&project, "site.yml --start-at-task Mine").says("own step").says(FIRST_STEP);
    run(&project, "site.yml --skip-tags web").says("own step").says(FIRST_STEP);
    run(&project, "tagged.yml --tags drain").says(FIRST_STEP);
    let output = run(&project, "tagged.yml --tags web -v");
    output.succeeds().says("leaves out the bundled playbook drain_workers").never_says("TASK");

    for namesake in ["playbooks/upgrade_cluster.yml", "copy/playbooks/own.yml"] {
        project.write(namesake, OWN);
        run(&project, &format!("{namesake} --tags web")).succeeds().never_says("own step");
    }
}

#[test]
fn a_bundled_role_runs_whole_with_what_it_includes() {
    let project = project().file(
        "copy/play.yml",
        "
        - hosts: w1
          gather_facts: false
          roles: [{role: node_drain, tags: drain}]
          tasks: [{name: Mine, debug: {msg: own step}, tags: web}]
        ",
    );
    project.write("copy/roles/node_drain/tasks/main.yml", "- include_tasks: ../../../hook.yml");
    project.write(
        "copy/hook.yml",
        "- {name: Plain, debug: {msg: plain step}}\n\
         - {debug: {msg: slow step}, tags: slow}\n\
         - {debug: {msg: rare step}, tags: [never, rare]}\n",
    );
    let play = |flags: &str| run(&project, &format!("copy/play.yml {flags}"));
    play("--tags drain").succeeds().says("plain step").says("slow step").never_says("rare step");
    play("--skip-tags slow").says("plain step").never_says("slow step").says("own step");
    play("--tags drain,rare").says("plain step").says("rare step").never_says("own step");
    let output = play("--tags web,slow");
    output.says("leaves out the bundled role node_drain").never_says("slow step").says("own step");
    play("--start-at-task *include_tasks").exits(1).says("steps of the bundled role node_drain");
    play("--start-at-task Mine").succeeds().never_says("plain step").says("own step");
}
