//! Where the meaning is in doubt, the message names the cause and the line.

use crate::support::Project;

const PLAYBOOK: &str = "- hosts: all\n  gather_facts: false\n  tasks: [debug: {msg: done}]\n";

#[test]
fn variable_files() {
    for (content, line, cause, code) in [
        (&b"a:\n\tb: 1\n"[..], 2, "indented with a tab", 4),
        (b"a:\r\tb: 1\r", 2, "indented with a tab", 4),
        (b"a: 1\nb: caf\xe9\n", 2, "not UTF-8", 4),
        (b"a\0:\0 \x001\0", 1, "UTF-16 without a byte-order mark", 4),
        (b"```yaml\na: 1\n```\n", 1, "Markdown", 4),
        (b"{\n// why\n\"a\": 1}", 3, "JSON has no comments", 4),
        (b"// why\n{\"a\": 1, \"b\": [2]}", 2, "see line 1: JSON has no comments", 4),
        ("a:\u{a0}1\nb: 2\n".as_bytes(), 2, "see line 1: it holds a no-break space", 4),
        ("a:\u{a0}1\n\n# why\nb: 2\n".as_bytes(), 4, "see line 1: it holds a no-break space", 4),
        ("a:\u{a0}1\n".as_bytes(), 1, "no-break space", 4),
        ("a:\n  b:\u{a0}1\n".as_bytes(), 2, "read as text, not as a key and its value", 0),
        ("a: 1\n\u{feff}b: 2\n".as_bytes(), 2, "byte-order mark", 4),
        ("a:\n\u{a0}\u{a0}b: 1\n".as_bytes(), 2, "no-break space", 0),
        ("a: 1\nb\u{200b}: 2\n".as_bytes(), 2, "zero-width", 0),
        ("a: 1\nb: “x”\n".as_bytes(), 2, "typographic quotes", 0),
        ("a:\n- “x”\n".as_bytes(), 2, "typographic quotes", 0),
        (b"a: 1\nkubernetes_version: 1.30\n", 2, "read as the number 1.3, not as 1.30", 0),
        (b"versions:\n- 1.29\n- 1.30\n", 3, "read as the number 1.3", 0),
        (b"image_tag: 2.10\n", 1, "read as the number 2.1", 0),
        (b"{\"a\": 1,\n\"kubernetes_version\": 1.30}", 2, "read as the number 1.3", 0),
    ] {
        let project = Project::local(PLAYBOOK);
        project.write("vars.yml", content);
        project
            .play(&["-e", "@vars.yml"])
            .exits(code)
            .says(&format!("vars.yml:{line}:"))
            .says(cause);
    }
}

#[test]
fn what_is_meant_gets_no_warning() {
    let variables = "version: '1.30'\napi_version: 2.0\nratio: 1.50\ntext: a:\u{a0}“b” c\n";
    let project = Project::local(PLAYBOOK).file("vars.yml", variables);
    project.play(&["-e", "@vars.yml", "-e", "version=1.30"]).succeeds().never_says("WARNING");
}

#[test]
fn inventories_and_configuration() {
    for (name, content, cause) in [
        ("hosts", "[web]\nh note=“a b”\n", "typographic quotes"),
        ("hosts", "[web]\nh\u{a0}port=1\n", "no-break space"),
        ("hosts", "[all:vars]\nversion=v1.30.2  # checked\n", "the comment is part of the value"),
        ("hosts", "[all:vars]\nkubernetes_version=1.30\n", "read as the number 1.3"),
        ("ansible.cfg", "[defaults]\nremote_user = “ann”\n", "typographic quotes"),
        ("ansible.cfg", "[defaults]\rforks = many\r", "whole number"),
    ] {
        let project = Project::local(PLAYBOOK).file(name, content);
        project
            .refit(["inventory", "-i", "hosts", "--list"])
            .says(&format!("{name}:2:"))
            .says(cause);
    }
}

#[test]
fn the_command_line_and_templates() {
    let project = Project::local(PLAYBOOK);
    project.play(&["-e", r#"{"kubernetes_version": 1.30}"#]).says("read as the number 1.3");
    project.play(&["-e", "a=“b”"]).says("typographic quotes");
    Project::local(&PLAYBOOK.replace("done", "\"{{ a | default(‘b’) }}\""))
        .play(&[])
        .exits(2)
        .says("play.yml:3:")
        .says("typographic quotes");
}

#[test]
fn a_script_with_windows_line_ends() {
    let project = Project::local(&PLAYBOOK.replace("debug: {msg: done}", "script: run.sh"));
    project.write("source", "#!/bin/sh\r\necho '{}'\r\n");
    let mut install = project.program("install");
    assert!(install.args(["source", "run.sh"]).status().unwrap().success());
    project.play(&[]).exits(2).says("Windows line end");
    project.play(&["--vault-password-file", "run.sh"]).exits(1).says("Windows line end");
    project.refit(["inventory", "-i", "run.sh", "--list"]).says("Windows line end");
}

#[test]
fn a_comment_in_json_that_still_reads_as_yaml() {
    let project = Project::local(PLAYBOOK).file("vars.json", "{\n\"b\": 2 // the port\n}\n");
    let output = project.play(&["-e", "@vars.json"]);
    output.succeeds().says("vars.json:2:").says("JSON has no comments");
    project.write("vars.json", "");
    project.play(&["-e", "@vars.json"]).succeeds().never_says("WARNING");
}
