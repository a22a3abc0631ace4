//! Work that other hosts did while a host had failed.

use super::{failed, project, ran, resume};

/// `a` fails before `tasks`, and `b` then runs `later` in a play of its own.
fn two_plays(tasks: &str, later: &str) -> String {
    format!("[{{hosts: all, tasks: [shell: 'SOUND', {tasks}]}}, {{hosts: b, tasks: [{later}]}}]")
}

#[test]
fn a_task_that_saw_the_fleet_without_a_host_stops_the_run() {
    for (earlier, seen, complaint) in [
        (
            "set_fact: {port: 80}",
            "groups.all | map('extract', hostvars) | selectattr('port', 'defined') | map(attribute='inventory_hostname')",
            "`port` of a",
        ),
        ("group_by: {key: ready}", "groups.ready", "the group `ready`"),
        ("group_by: {key: ready}", "groups.get('ready')", "the group `ready`"),
        ("group_by: {key: ready}", "hostvars.b.groups.ready", "the hosts in `groups`"),
        ("group_by: {key: ready}", "lookup('vars', 'groups').ready", "the hosts in `groups`"),
        ("group_by: {key: ready}", "query('inventory_hostnames', 'ready')", "match `ready`"),
    ] {
        let later = format!("{{name: List, shell: \"TRACE {{{{ {seen} | sort | join }}}}\"}}");
        let project = failed(project(&two_plays(earlier, &later)));
        resume(&project, &[]).exits(1).says(&format!("{complaint} changed after `List`"));
        resume(&project, &["--edited", "redo"]).succeeds().never_says("WARNING");
        assert_eq!(ran(&project, "b"), "b ab");
    }
}

#[test]
fn a_task_that_is_redone_with_the_hosts_of_the_play_runs_its_handler_again() {
    let project = failed(project(
        "
        - hosts: all
          tasks:
            - shell: SOUND
            - {shell: 'TRACE once {{ ansible_play_batch | join }}', run_once: true}
            - set_fact: {peers: '{{ ansible_play_hosts | join }}'}
            - {shell: 'TRACE {{ peers }}', notify: reload}
          handlers:
            - {name: reload, shell: 'TRACE reload'}
        ",
    ));
    resume(&project, &[]).exits(1).says("the hosts in `ansible_play_batch` changed");
    resume(&project, &["--edited", "redo"]).succeeds();
    assert_eq!(ran(&project, "a"), "ab reload");
    assert_eq!(ran(&project, "b"), "once b b reload once ab ab reload");
}

#[test]
fn a_variable_of_many_hosts_counts_for_their_group_alone() {
    let play = "
        - hosts: all
          tasks:
            - {assert: {that: \"(inventory_hostname ~ '.broken') is not exists\"}}
            - set_fact: {port: 80}
        - hosts: b
          tasks:
            - shell: TRACE {{ groups.web | map('extract', hostvars, 'port') | select('defined') | sum }}
    ";
    for (member, exit_code) in [("", 0), ("a", 1)] {
        let hosts = format!("a\nb ansible_connection=local\n[web]\nw[1:9]\n{member}");
        let project = failed(project(play).file("hosts", &hosts));
        resume(&project, &[]).exits(exit_code);
        assert_eq!(ran(&project, "b"), "720");
    }
}

#[test]
fn what_the_failed_host_has_no_part_in_stops_nothing_and_is_named() {
    let project = failed(project(&two_plays(
        "set_fact: {port: 80}, group_by: {key: ready}",
        "{name: Other, shell: \"TRACE {{ hostvars.b.port }} {{ groups['all'] | join }}\"}",
    )));
    resume(&project, &[])
        .succeeds()
        .says("these tasks ran while a had failed")
        .says("`Other` on b")
        .says("--from-start");
    assert_eq!(ran(&project, "b"), "80 ab");
}

#[test]
fn a_host_that_is_back_does_not_take_files_that_were_cleaned_up_for_none() {
    for removed in ["build", "build/one.conf"] {
        let play = two_plays(
            "{shell: 'TRACE {{ item | basename }}', with_fileglob: 'build/*.conf'}",
            &format!("file: {{path: {removed}, state: absent}}"),
        );
        let project = failed(project(&play).file("build/one.conf", "").file("build/two.conf", ""));
        resume(&project, &[]).exits(1).says("build/*.conf is no longer what other hosts found");
        project.write("build/one.conf", "");
        project.write("build/two.conf", "");
        resume(&project, &[]).succeeds();
        assert_eq!(ran(&project, "a"), ran(&project, "b"));
    }
}
