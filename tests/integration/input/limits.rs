//! Past a limit comes a refusal that names the file. Each run has little memory, so a limit that
//! is missing ends the run and not the machine.

use std::fs::File;

use crate::support::Project;
use crate::support::project::Output;

fn confined(project: &Project, arguments: &[&str]) -> Output {
    let mut shell = project.program("sh");
    shell.args(["-c", r#"ulimit -v 3000000 -t 120; exec "$0" run -i hosts play.yml "$@""#]);
    shell.arg(env!("CARGO_BIN_EXE_refit")).args(arguments).output().unwrap().into()
}

#[track_caller]
fn refused(project: &Project, arguments: &[&str], file: &str, cause: &str) {
    let output = confined(project, arguments);
    output.says(file).says(cause);
    assert!(matches!(output.code, Some(1 | 2 | 4)), "{:?}: {}", output.code, output.text());
}

fn with_task(task: &str) -> Project {
    Project::local(&format!("- hosts: all\n  gather_facts: false\n  tasks:\n  - {task}\n"))
}

fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|number| line(number, number + 1) + "\n").collect()
}

#[test]
fn files_and_programs_without_end() {
    let project = with_task("debug:").script("endless", "#!/bin/sh\nexec cat /dev/zero\n");
    File::create(project.path("huge.yml")).unwrap().set_len(8 << 30).unwrap();
    refused(&project, &["-e", "@huge.yml"], "huge.yml", "limit of 64 MiB");
    refused(&project, &["-i", "huge.yml"], "huge.yml", "limit of 64 MiB");
    refused(&project, &["--vault-password-file", "/dev/zero"], "/dev/zero", "limit of 64 MiB");
    refused(&project, &["--vault-password-file", "endless"], "endless", "limit of 128 MiB");
    confined(&project, &["-i", "endless"]).says("endless").says("limit of 128 MiB");
    for (task, cause) in [
        (r#"debug: msg="{{ lookup('file', '/dev/zero') }}""#, "limit of 64 MiB"),
        (r#"debug: msg="{{ lookup('pipe', 'cat /dev/zero') }}""#, "limit of 128 MiB"),
        ("copy: src=/dev/zero dest=copy", "limit of 64 MiB"),
        ("script: /dev/zero", "limit of 64 MiB"),
    ] {
        refused(&with_task(task), &[], "/dev/zero", cause);
    }
}

#[test]
fn nesting_and_aliases() {
    let doubling = |count| lines(count, |n, next| format!("a{next}: &a{next} [*a{n}, *a{n}]"));
    let anchors = lines(100, |n, _| format!(" &a{n} ["));
    for (text, cause) in [
        (format!("a: {}", "[".repeat(100_000)), "limit of 128 levels"),
        (
            format!("{{\"a\": {}{}}}", "[".repeat(100_000), "]".repeat(100_000)),
            "limit of 128 levels",
        ),
        (format!("a0: &a0 x\n{}", doubling(60)), "aliases of this file expand"),
        (
            format!("a0: &a0 {}\n{}", "x".repeat(100_000), doubling(16)),
            "aliases of this file expand",
        ),
        (
            format!("a:{anchors} {}{}", "1,".repeat(20_000), "]".repeat(100)),
            "aliases of this file expand",
        ),
    ] {
        refused(
            &with_task("debug:").file("vars.yml", &text),
            &["-e", "@vars.yml"],
            "vars.yml:",
            cause,
        );
    }
}

#[test]
fn files_that_include_themselves() {
    for verb in ["import_tasks", "include_tasks"] {
        let task = format!("{verb}: loop.yml");
        let twice = format!("- {task}\n- {task}\n");
        refused(&with_task(&task).file("loop.yml", &twice), &[], "loop.yml:", "more than 200 deep");
        let in_blocks = format!("{}[{task}]{}", "[{block: ".repeat(60), "}]".repeat(60));
        refused(&with_task(&task).file("loop.yml", &in_blocks), &[], "loop.yml:", "blocks nest");
    }
    let playbook = Project::local(&"- import_playbook: play.yml\n".repeat(2));
    refused(&playbook, &[], "play.yml:", "more than 200 deep");
    let role = with_task("import_role: name=a");
    role.write("roles/a/tasks/main.yml", "- import_role: name=a\n".repeat(2));
    refused(&role, &[], "main.yml:", "more than 200 deep");
}

#[test]
fn the_deepest_include_has_room_for_the_deepest_template() {
    let tasks = "
        - block:
          - include_tasks: loop.yml
            when: n < 195
          - debug: msg='{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}'
    ";
    let counted =
        format!("- set_fact: {{n: '{{{{ n | default(0) + 1 }}}}'}}\n{}", textwrap::dedent(tasks));
    let project = with_task("include_tasks: loop.yml").file("loop.yml", &counted);
    refused(&project, &[], "loop.yml:", "recurses too deeply");
}

/// In DebOps, hundreds of roles each import the same dozens of files.
#[test]
fn many_roles_import_the_same_files() {
    let project = with_task("import_tasks: roles.yml")
        .file("roles.yml", &"- import_tasks: shared.yml\n".repeat(250))
        .file("shared.yml", &"- import_tasks: empty.yml\n".repeat(100))
        .file("empty.yml", "");
    project.play(&["--syntax-check"]).succeeds();
}

#[test]
#[ignore = "loads a million tasks: scripts/test --full runs it"]
fn imports_and_roles_that_multiply() {
    let imports = with_task("import_tasks: 0.yml").file("30.yml", "");
    let roles = with_task("import_role: name=r0").file("roles/r30/tasks/main.yml", "");
    for n in 0..30 {
        let next = n + 1;
        imports.write(&format!("{n}.yml"), format!("- import_tasks: {next}.yml\n").repeat(2));
        roles.write(
            &format!("roles/r{n}/meta/main.yml"),
            format!("dependencies: [r{next}, r{next}]"),
        );
    }
    refused(&imports, &[], ".yml:", "limit of 250000");
    refused(&roles, &[], "main.yml:", "limit of 250000");
    imports.write("30.yml", "- block: []\n".repeat(1000));
    refused(&imports, &[], ".yml:", "limit of 1000000");
}

#[test]
fn host_ranges() {
    let variables = lines(100, |n, _| format!(" v{n}=1")).replace('\n', "");
    for (text, cause) in [
        ("h[0:99999999999]".into(), "limit of 100000 hosts"),
        ("h[0:999][0:999]".into(), "limit of 100000 hosts"),
        (format!("h[0:99999]{}", "x".repeat(100_000)), "limit of 1024 bytes"),
        (format!("h[0:99999]{variables}"), "limit of 2000000 hosts and variables"),
        (lines(200, |n, next| format!("[g{n}]\n[g{next}:children]\ng{n}")), "limit of 100 levels"),
    ] {
        refused(&with_task("debug:").file("hosts", &text), &[], "hosts:", cause);
    }
}

#[test]
fn templates_that_make_too_much() {
    for (expression, cause) in [
        ("'x' * 9999999999", "over 128 MiB"),
        ("range(9999999999)", "over 4 million items"),
        ("['x' * 9999999] * 99999", "over 512 MiB"),
        ("(['x' * 9999999] * 99999) | to_json", "over 512 MiB"),
        ("range(20) | permutations | list", "20 million steps"),
    ] {
        let project = with_task(&format!("set_fact: {{made: \"{{{{ {expression} }}}}\"}}"));
        refused(&project, &[], "play.yml:4:", cause);
    }
}

#[test]
fn variables_that_hold_themselves() {
    let chain = lines(20_000, |n, next| format!("a{n}: '{{{{ a{next} }}}}'"));
    for (text, cause) in [("a0: '{{ a0 }}'", "recursive loop"), (&chain, "recurses too deeply")] {
        let project = with_task("set_fact: {made: '{{ a0 }}'}").file("vars.yml", text);
        refused(&project, &["-e", "@vars.yml"], "vars.yml:", cause);
    }
    let deeper = "{set_fact: {a: '{{ [[[[[[[[a | default(1)]]]]]]]] }}'}, loop: '{{ range(40) }}'}";
    refused(&with_task(deeper), &[], "play.yml:4:", "nests over 200 deep");
}

#[test]
fn timeouts_beyond_the_end_of_the_clock() {
    let (project, forever) = (with_task("ping:"), i64::MAX.to_string());
    confined(&project, &["--timeout", &forever]).exits(2).says("--timeout");
    for setting in ["timeout", "task_timeout"] {
        project.write("ansible.cfg", format!("[defaults]\n{setting} = {forever}\n"));
        project.play(&[]).says("ansible.cfg:2").says("in its range").never_says("PLAY");
    }
    with_task(&format!("{{ping: , timeout: {forever}}}")).play(&[]).succeeds();
}
