//! What a finished task read on the jump host changes before a run is resumed.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{Running, edit, failed, project, ran, resume};
use crate::support::Project;

#[test]
fn a_source_with_an_absolute_path_is_watched() {
    let project = Project::local(include_str!("plays/absolute-src.yml")).file("src.conf", "old");
    project.play(&[]).exits(2);
    project.write("healthy", "");
    project.write("src.conf", "new");
    resume(&project, &[]).exits(1).says("src.conf changed after `copy` finished on localhost");
    resume(&project, &["--edited", "redo"]).succeeds();
    assert_eq!(project.read("node.conf"), "new");
}

#[test]
fn every_kind_of_source_is_watched() {
    let play = r#"
        - hosts: a
          vars: {motd: "{{ lookup('file', 'motd') }}"}
          vars_files: ["{{ playbook_dir }}/play-vars.yml"]
          tasks:
            - {name: Lookup, copy: {content: "{{ motd }} {{ size }}", dest: out1}}
            - {name: Include, template: {src: outer.j2, dest: out2}}
            - {name: Script, script: "{{ playbook_dir }}/setup.sh"}
            - {name: Folder, copy: {src: tree, dest: out3}}
            - {name: Large, copy: {src: large, dest: out4}}
            - {name: Glob, copy: {src: "{{ item }}", dest: out5}, with_fileglob: "conf.d/*"}
            - {name: First, copy: {src: "{{ lookup('first_found', ['own', 'motd']) }}", dest: out6}}
            - include_vars: {dir: "{{ playbook_dir }}/more"}
            - {name: Folder of variables, shell: "TRACE {{ word }}"}
            - {name: Other host, copy: {content: "{{ hostvars.b.port }}", dest: out7}}
            - shell: SOUND
    "#;
    let large = "x".repeat(2 << 20);
    let project = failed(
        project(play)
            .file("motd", "old")
            .file("play-vars.yml", "size: 1")
            .file("outer.j2", "{% include 'inner.j2' %}")
            .file("inner.j2", "old")
            .file("setup.sh", "#!/bin/sh\n")
            .file("tree/deep/leaf", "old")
            .file("large", &large)
            .file("conf.d/one", "old")
            .file("more/main.yml", "word: old")
            .file("host_vars/b.yml", "port: 1"),
    );
    for (file, content, complaint) in [
        ("motd", "new", "motd changed after `Lookup`"),
        ("play-vars.yml", "size: 2", "`size` changed after `Lookup`"),
        ("inner.j2", "new", "inner.j2 changed after `Include`"),
        ("setup.sh", "#!/bin/sh\ntrue\n", "setup.sh changed after `Script`"),
        ("tree/deep/leaf", "new", "tree changed after `Folder`"),
        ("tree/deep/added", "", "tree changed after `Folder`"),
        ("large", &large.replacen('x', "y", 1), "large changed after `Large`"),
        ("conf.d/one", "new", "one changed after `Glob`"),
        ("conf.d/two", "", "conf.d/* changed after `Glob`"),
        ("own", "", "own changed after `First`"),
        ("more/main.yml", "word: new", "`word` changed after `Folder of variables`"),
        ("host_vars/b.yml", "port: 2", "port` changed after `Other host`"),
    ] {
        let before = fs::read(project.path(file));
        project.write(file, content);
        resume(&project, &[]).exits(1).says(complaint);
        match before {
            Ok(before) => project.write(file, before),
            Err(_) => fs::remove_file(project.path(file)).unwrap(),
        }
    }
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "a"), "old");
}

#[test]
fn the_finished_items_of_a_failed_loop_are_watched() {
    let play = "[{hosts: a, tasks: [{copy: {src: '{{ item }}', dest: '{{ item }}.out'}, loop: [one, two, three]}]}]";
    let project = project(play).file("one", "old").file("two", "old");
    project.play(&[]).exits(2);
    project.write("three", "new");
    project.write("two", "new");
    resume(&project, &[]).exits(1).says("two changed after an item of `copy` finished on a");
    resume(&project, &["--edited", "redo"]).succeeds().never_says("item=one");
    assert_eq!([project.read("two.out"), project.read("three.out")], ["new", "new"]);
}

#[test]
fn a_file_that_was_fixed_for_one_host_is_noticed_for_the_other() {
    let play =
        "[{hosts: all, tasks: [template: {src: conf.j2, dest: '{{ inventory_hostname }}.conf'}]}]";
    let project = project(play).file("conf.j2", "{{ port }}").file("host_vars/b.yml", "port: 1");
    project.play(&[]).exits(2);
    project.write("conf.j2", "port {{ port | default(2) }}");
    resume(&project, &[]).exits(1).says("conf.j2 changed after `template` finished on b");
    resume(&project, &["--edited", "redo"]).succeeds();
    assert_eq!([project.read("a.conf"), project.read("b.conf")], ["port 2", "port 1"]);
}

const REWRITING: &str = r#"
    - hosts: a
      tasks:
        - set_fact: {was: "{{ lookup('file', 'state') }}"}
        - copy: {src: "{{ playbook_dir }}/state", dest: saved}
        - shell: echo later >state
        - shell: SOUND && WAIT
        - shell: TRACE {{ was }}
"#;

#[test]
fn what_the_run_itself_rewrote_is_no_edit() {
    let project = failed(project(&REWRITING.replace(" && WAIT", "")).file("state", "first"));
    resume(&project, &[]).succeeds();
    assert_eq!([ran(&project, "a"), project.read("saved")], ["first", "first"]);
}

#[test]
fn after_a_kill_a_rewritten_file_is_asked_about_and_not_read_again() {
    let project = project(REWRITING).file("state", "first");
    Running::waiting(&project).kill();
    project.write("go", "");
    resume(&project, &[]).exits(1).says("state changed after `set_fact`");
    resume(&project, &["--edited", "keep"]).succeeds();
    assert_eq!(ran(&project, "a"), "first");
}

#[test]
fn what_a_task_consulted_besides_contents_is_watched() {
    let play = r#"
        - hosts: a
          module_defaults: {copy: {mode: "0644"}, uri: {timeout: 1}}
          tasks:
            - {name: Defaults, copy: {content: x, dest: out1}}
            - {name: Mode, copy: {src: tool, dest: out2, mode: preserve}}
            - {name: Absent, shell: 'TRACE', when: "'flag' is exists"}
            - {name: Present, shell: 'TRACE present', when: "'marker' is file"}
            - {name: Group, shell: "TRACE {{ groups.all | join }}"}
            - {name: Environment, shell: "TRACE {{ lookup('env', 'RELEASE') }}"}
            - include_vars: more.yml
            - {name: Included, shell: "TRACE {{ hostvars.a.word }}"}
            - shell: SOUND
    "#;
    let project =
        failed(project(play).file("tool", "").file("marker", "").file("more.yml", "word: old"));
    let stops = |complaint| _ = resume(&project, &[]).exits(1).says(complaint);
    for (file, old, new, complaint) in [
        ("play.yml", "0644", "0600", "`module_defaults` changed after `Defaults`"),
        ("hosts", "b ansible", "c ansible", "the group `all` changed after `Group`"),
        ("more.yml", "old", "new", "`word` of a changed after `Included`"),
    ] {
        edit(&project, file, old, new);
        stops(complaint);
        edit(&project, file, new, old);
    }
    let mode = fs::metadata(project.path("tool")).unwrap().permissions();
    fs::set_permissions(project.path("tool"), fs::Permissions::from_mode(0o700)).unwrap();
    stops("tool changed after `Mode`");
    fs::set_permissions(project.path("tool"), mode).unwrap();
    project.write("flag", "");
    stops("flag changed after `Absent`");
    fs::remove_file(project.path("flag")).unwrap();
    fs::remove_file(project.path("marker")).unwrap();
    stops("marker changed after `Present`");
    project.write("marker", "other content");
    let mut command = project.command(["resume", "last"]);
    command.env("RELEASE", "2");
    Running::start(&project, command).finish().exits(1).says("`RELEASE` changed after");

    edit(&project, "play.yml", "timeout: 1", "timeout: 2");
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "a"), "present ab  old");
}

#[test]
fn a_path_that_the_run_made_or_removed_after_testing_it_is_no_edit() {
    let play = r#"
        - hosts: a
          tasks:
            - {shell: 'TRACE first', when: "'made' is not exists and 'removed' is exists"}
            - shell: touch made; rm removed
            - shell: SOUND
    "#;
    let project = failed(project(play).file("removed", ""));
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "a"), "first");
}

#[test]
fn a_command_in_a_lookup_is_not_run_again_and_its_task_is_named() {
    let play = r#"
        - hosts: a
          tasks:
            - {name: Piped, shell: "TRACE {{ lookup('pipe', 'echo >>asked; echo said') }}"}
            - shell: SOUND
    "#;
    let project = failed(project(play));
    resume(&project, &[]).succeeds().says("lookup gave earlier").says("`Piped` on a");
    assert_eq!(project.read("asked"), "\n");
}

#[test]
fn a_link_that_same_file_looked_at_is_watched() {
    let play = r#"
        - hosts: a
          tasks:
            - {name: Live, shell: 'TRACE', when: "'current' is same_file('two')"}
            - shell: SOUND
    "#;
    let project = project(play).file("one", "").file("two", "");
    let link = project.path("current");
    std::os::unix::fs::symlink("one", &link).unwrap();
    let project = failed(project);
    fs::remove_file(&link).unwrap();
    std::os::unix::fs::symlink("two", &link).unwrap();
    resume(&project, &[]).exits(1).says("current changed after `Live`");
}
