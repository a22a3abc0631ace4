//! What is tried again after a failure, and what comes back without running.

use super::{Running, failed, project, ran, resume};

#[test]
fn only_the_failed_host_goes_on_and_with_all_that_it_had() {
    let project = failed(project(
        "
        - hosts: all
          tasks:
            - {name: First, shell: 'TRACE first; echo said', register: first, notify: later}
            - set_fact: {kept: \"{{ lookup('pipe', 'echo >>lookups; echo looked') }}\"}
            - {name: Second, shell: 'TRACE second; SOUND'}
            - shell: TRACE {{ first.stdout }} {{ kept }}
          handlers:
            - {name: later, shell: 'TRACE handler'}
        - hosts: all
          tasks:
            - shell: TRACE end
        ",
    ));
    resume(&project, &[])
        .succeeds()
        .says("TASK [Second]")
        .never_says("TASK [First]")
        .never_says("[b]")
        .never_says("refit resume")
        .recap("a", "ok=6 changed=5 failed=0")
        .recap("b", "ok=6 changed=5");
    assert_eq!(ran(&project, "a"), "first second second said looked handler end");
    assert_eq!(ran(&project, "b"), "first second said looked handler end");
    assert_eq!(project.read("lookups"), "\n\n");
    resume(&project, &[]).succeeds().says("has finished, so there is nothing to resume");
}

#[test]
fn a_loop_tries_only_its_failed_items_again() {
    let project = failed(project(
        "
        - hosts: a
          tasks:
            - shell: TRACE {{ item }}; echo {{ item }}; [ {{ item }} != 2 ] || SOUND
              loop: '{{ [1, 2, 3, 4, 5] | shuffle }}'
              register: all
            - debug: {msg: \"got {{ all.results | map(attribute='stdout') | sort | join }}\"}
        ",
    ));
    let before = ran(&project, "a");
    resume(&project, &[]).succeeds().says("got 12345");
    assert_eq!(ran(&project, "a"), before + " 2");
}

#[test]
fn a_failure_that_was_rescued_or_ignored_stays_and_always_runs_again() {
    let project = failed(project(
        "
        - hosts: a
          tasks:
            - {shell: 'TRACE ignored; false', ignore_errors: true}
            - block: [shell: 'TRACE body; false']
              rescue:
                - shell: TRACE rescue
                - shell: TRACE {{ ansible_failed_result.rc }}; SOUND
              always: [shell: 'TRACE always']
        ",
    ));
    resume(&project, &["--blocks", "continue"])
        .succeeds()
        .recap("a", "rescued=1 ignored=1 failed=0");
    assert_eq!(ran(&project, "a"), "ignored body rescue 1 always 1 always");
}

#[test]
fn a_rescue_that_ends_in_fail_has_not_rescued() {
    let project = failed(project(
        "
        - hosts: a
          tasks:
            - block:
                - shell: TRACE before
                - shell: TRACE body; SOUND
              rescue:
                - shell: TRACE diagnose
                - fail:
        ",
    ));
    resume(&project, &["--blocks", "continue"]).succeeds().recap("a", "rescued=0");
    assert_eq!(ran(&project, "a"), "before body diagnose body");
}

#[test]
fn hosts_that_a_fatal_error_took_along_go_on_too() {
    for rule in ["any_errors_fatal: true", "max_fail_percentage: 0"] {
        let project = failed(project(&format!(
            "
            - hosts: all
              {rule}
              tasks:
                - shell: TRACE one; SOUND
                - shell: TRACE two
            "
        )));
        resume(&project, &[]).succeeds();
        assert_eq!([ran(&project, "a"), ran(&project, "b")], ["one one two", "one two"]);
    }
}

#[test]
fn an_always_that_a_fatal_error_led_to_does_not_pass_for_the_next_task() {
    let project = failed(project(
        "
        - hosts: all
          any_errors_fatal: true
          tasks:
            - block: [shell: 'TRACE one; SOUND', shell: 'TRACE two']
              always: [shell: 'TRACE always']
        ",
    ));
    resume(&project, &[]).exits(1).says("`shell` on b");
    resume(&project, &["--blocks", "restart"]).succeeds();
    assert_eq!(ran(&project, "b"), "one always one two always");
}

#[test]
fn a_host_that_was_sent_to_a_rescue_keeps_to_that_path() {
    let project = project(
        "
        - hosts: all
          any_errors_fatal: true
          tasks:
            - block: [shell: 'TRACE one', shell: 'TRACE two']
              rescue: [shell: 'TRACE rescue']
            - shell: TRACE last
        ",
    )
    .script("ssh", "#!/bin/sh\nexit 255\n");
    let hosts = project.read("hosts");
    project.write("hosts", hosts.replacen("connection=local", "ssh_executable=./ssh", 1));
    project.play(&[]).exits(4);
    project.write("hosts", hosts);
    resume(&project, &[]).succeeds();
    assert_eq!([ran(&project, "a"), ran(&project, "b")], ["one two last", "one rescue last"]);
}

#[test]
fn a_kill_in_an_always_lets_that_finish_before_anything_is_tried_again() {
    let project = project(
        "
        - hosts: a
          tasks:
            - block: [shell: 'TRACE body; test -e go']
              always: [shell: 'TRACE always; WAIT']
        ",
    );
    Running::waiting(&project).kill();
    project.write("go", "");
    resume(&project, &[]).exits(2);
    assert_eq!(ran(&project, "a"), "body always");
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "a"), "body always body always");
}

#[test]
fn a_task_that_another_host_ran_once_is_not_run_by_the_one_that_is_back() {
    let project = failed(project(
        "
        - hosts: all
          tasks:
            - shell: SOUND
            - {shell: 'TRACE once; echo shared', run_once: true, register: once}
            - add_host: {name: c, groups: added, ansible_connection: local, word: '{{ once.stdout }}'}
            - group_by: {key: sound}
            - shell: TRACE {{ once.stdout }}
        - hosts: sound:added
          serial: 1
          tasks:
            - shell: TRACE {{ word | default('grouped') }}
        ",
    ));
    resume(&project, &[]).succeeds();
    let all = ["a", "b", "c"].map(|host| ran(&project, host));
    assert_eq!(all, ["shared grouped", "once shared grouped", "shared"]);
}

#[test]
fn a_failure_that_was_cleared_is_not_tried_again() {
    let project = failed(project(
        "
        - hosts: all
          tasks:
            - shell: TRACE early; SOUND
            - meta: clear_host_errors
        - hosts: a
          tasks:
            - shell: TRACE late; SOUND
        ",
    ));
    resume(&project, &[]).succeeds();
    assert_eq!(ran(&project, "a"), "early late late");
}

#[test]
fn a_run_can_be_resumed_again_and_again() {
    let project = project(
        "
        - hosts: all
          serial: 1
          tasks:
            - include_role: {name: step}
              loop: [one, two]
        ",
    );
    let task = "- shell: echo {{ item }} >>{{ inventory_hostname }}.ran; test -e {{ inventory_hostname }}{{ item }}";
    project.write("roles/step/tasks/main.yml", task);
    project.play(&[]).exits(2);
    for file in ["aone", "atwo", "bone"] {
        project.write(file, "");
        resume(&project, &[]).exits(2).says("To go on from here");
    }
    project.write("btwo", "");
    resume(&project, &[]).succeeds().recap("a", "changed=2").recap("b", "changed=2");
    assert_eq!([ran(&project, "a"), ran(&project, "b")], ["one one two two"; 2]);
}

#[test]
fn what_was_drawn_by_lot_is_not_drawn_again() {
    let project = project(
        "
        - hosts: \"{{ (groups.all | shuffle)[:6] }}\"
          vars_prompt: [{name: answer, default: '{{ 1000000000 | random }}'}]
          order: shuffle
          serial: 1
          tasks:
            - shell: echo {{ inventory_hostname }} {{ answer }} >>order; [ $(wc -l <order) != 3 ]
            - shell: TRACE {{ now() }}
              when: 2 | random == 1
        ",
    )
    .file("hosts", "h[10:29] ansible_connection=local\n");
    project.play(&[]).exits(2);
    resume(&project, &[]).succeeds();
    let order = project.read("order");
    let mut lines: Vec<_> = order.lines().filter_map(|line| line.split_once(' ')).collect();
    assert_eq!(lines.remove(2), lines[2], "{order}");
    assert!(lines.iter().all(|(_, answer)| *answer == lines[0].1), "{order}");
    lines.sort_unstable();
    lines.dedup();
    assert_eq!((lines.len(), order.lines().count()), (6, 7), "{order}");
}

#[test]
fn cached_facts_do_not_upset_the_order_of_tasks() {
    let settings =
        "[defaults]\ngathering = smart\nfact_caching = jsonfile\nfact_caching_connection = cache\n";
    let play = "[{hosts: a, gather_subset: [min], tasks: [shell: 'TRACE one', shell: 'SOUND']}]";
    let project = failed(project(play).file("ansible.cfg", settings));
    assert!(project.read("cache/a").contains("ansible_hostname"));
    resume(&project, &[]).succeeds().recap("a", "ok=3");
    assert_eq!(ran(&project, "a"), "one");
}
