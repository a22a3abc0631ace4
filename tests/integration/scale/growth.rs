//! Work that is repeated many times takes room in proportion, and still gives the right values.

use std::fs;

use super::bench_play;
use crate::support::Project;
use crate::support::ansible::with_ansible;

fn journal_size(project: &Project) -> u64 {
    fs::metadata(project.last_run().join("journal")).unwrap().len()
}

/// Fails a play of `tasks` and a last `assert` before that, and resumes it. Gives the journal's size.
fn resumed(tasks: &str, conditions: &str, size: usize) -> u64 {
    let project = Project::local("")
        .file("item.yml", "- set_fact: {users: \"{{ users | default([]) + [{'uid': item}] }}\"}");
    let play = format!(
        "- hosts: all\n  gather_facts: false\n  vars: {{size: {size}, all: '{{{{ range(size) | list }}}}'}}\n  tasks:\n{}\
         \n  - {{fail: , when: stop | default(true) | bool}}\n  - assert: {{that: \"{conditions}\"}}\n",
        textwrap::indent(&textwrap::dedent(tasks), "  ")
    );
    project.write("play.yml", play);
    project.play(&[]).exits(2);
    let size = journal_size(&project);
    project.refit(["resume", "last", "-e", "stop=false"]).succeeds().never_says("(item=");
    size
}

fn grows_in_proportion(tasks: &str, conditions: &str) {
    let [small, large] = [80, 320].map(|size| resumed(tasks, conditions, size));
    assert!(large < small * 5, "the journal has grown from {small} to {large} bytes");
}

#[test]
fn a_list_that_is_built_up_is_journalled_once() {
    let project = Project::new();
    let play = bench_play("growth/accumulate.yml");
    project.refit(["run", "-i", "host,", "-e", "size=400 stop=true", &play]).exits(2);
    assert!(journal_size(&project) < 400 * 500);
    project.refit(["resume", "last", "-e", "stop=false"]).succeeds().never_says("(item=");
}

#[test]
fn so_is_one_that_an_included_file_builds_up() {
    grows_in_proportion(
        "- {include_tasks: item.yml, loop: '{{ all }}'}",
        "users | map(attribute='uid') | list == all",
    );
}

#[test]
fn so_is_one_that_many_hosts_build_up_on_a_delegate() {
    const PLAY: &str = r#"
- hosts: all
  gather_facts: false
  serial: "{{ batch }}"
  tasks:
    - set_fact: {done: "{{ hostvars.localhost.done | default([]) + [{'host': inventory_hostname}] }}"}
      delegate_to: localhost
      delegate_facts: true
      register: own
    - assert: {that: "not stop | bool or inventory_hostname != groups.all[-1]"}
- hosts: all
  gather_facts: false
  tasks:
    - assert: {that: "own.ansible_facts.done[-1].host == inventory_hostname"}
    - assert: {that: "hostvars.localhost.done | length == (groups.all | length) // batch | int"}
"#;
    let resumed = |hosts: usize, batch: usize| {
        let project = Project::new().file("play.yml", PLAY).file("hosts", &format!("h[1:{hosts}]"));
        let batch = format!("batch={batch} stop=true");
        project.refit(["run", "play.yml", "-c", "local", "-i", "hosts", "-e", &batch]).exits(2);
        let size = journal_size(&project);
        project.refit(["resume", "last", "-e", "stop=false"]).succeeds();
        size
    };
    let [small, large] = [80, 320].map(|hosts| resumed(hosts, 1));
    assert!(large < small * 5, "the journal has grown from {small} to {large} bytes");
    resumed(320, 8);
}

#[test]
fn so_are_dicts_text_and_the_items_of_an_extended_loop() {
    grows_in_proportion(
        r#"
        - set_fact:
            site: "{{ site | default({}) | combine({'users': {item: [item]} }, recursive=true) }}"
            text: "{{ text | default('') }}server é{{ item }} with a long line;"
            backwards: "{{ [item] + backwards | default([]) }}"
          loop: "{{ all }}"
          loop_control: {extended: true}
        "#,
        "site.users | list == all and site.users.values() | flatten == all \
         and backwards | reverse | list == all \
         and text == 'server é' ~ all | join(' with a long line;server é') ~ ' with a long line;'",
    );
}

#[test]
fn an_edit_deep_in_a_large_variable_is_noticed() {
    let play = |last| {
        format!(
            "- hosts: all\n  gather_facts: false\n  vars: {{ports: [{:?}, {{http: [{last}]}}]}}\n  tasks:\n\
             \x20 - command: echo {{{{ ports[1].http }}}}\n  - fail:\n",
            (0..50).collect::<Vec<_>>()
        )
    };
    let project = Project::local("");
    project.write("play.yml", play(80));
    project.play(&[]).exits(2);
    project.refit(["resume", "last"]).exits(2).never_says("`ports`");
    project.write("play.yml", play(8080));
    project.refit(["resume", "last"]).says("the variable `ports`");
}

#[test]
fn a_registered_loop_and_a_rescue_see_every_stage() {
    resumed(
        r#"
        - set_fact: {one: "{{ one | default([]) + [item] }}"}
          loop: "{{ all }}"
          loop_control: {extended: true}
          register: built
        - block:
            - set_fact: {other: "{{ other | default([]) + [item] }}"}
              loop: "{{ all }}"
              failed_when: item == size - 1
          rescue:
            - meta: noop
        "#,
        "built.results[50].ansible_facts.one == all[:51] and other is undefined \
         and built.results[50].ansible_loop.allitems == all \
         and ansible_failed_result.results[50].ansible_facts.other == all[:51]",
        60,
    );
}

#[test]
fn a_sum_of_lists_has_their_templates_and_changes() {
    let project = Project::local(
        r#"
        - hosts: all
          gather_facts: false
          vars: {word: hi, long: [{n: 1}, "{{ word }}", {n: "{{ word }}"}]}
          tasks:
            - set_fact:
                after: "{% set _ = long[0].update(n=2) %}{{ long + [none, 3] }}"
                before: "{% set _ = long[0].update(n=2) %}{{ [0] + long }}"
                shared: "{% set sum = long + [3] %}{% set _ = sum[0].update(n=4) %}{{ long[0].n }}"
            - assert:
                that:
                  - "after == [{'n': 2}, 'hi', {'n': 'hi'}, none, 3]"
                  - "before == [0, {'n': 2}, 'hi', {'n': 'hi'}] and shared == 4"
        "#,
    );
    project.play(&[]).succeeds();
}

#[test]
fn each_delegate_keeps_its_own_value() {
    let project = Project::local(
        "
        - hosts: a
          gather_facts: false
          tasks:
            - set_fact: {numbers: '{{ range(item.1) | list }}'}
              loop: [[a, 40], [b, 50], [b, 60], [a, 70], [c, 80]]
              delegate_to: '{{ item.0 }}'
              delegate_facts: true
            - debug: {msg: \"{{ groups.all | map('extract', hostvars, 'numbers') | map('length') | join('+') }}\"}
        ",
    )
    .file("hosts", "a\nb\nc\n");
    project.play(&[]).succeeds().says("70+60+80");
}

#[test]
fn a_secret_that_joins_a_long_list_is_masked() {
    let project = Project::local(
        "
        - hosts: all
          gather_facts: false
          tasks:
            - set_fact: {users: \"{{ users | default([]) + [{'password': 'Xq7' ~ item ~ 'zK9w2'}] }}\"}
              loop: '{{ range(60) | list }}'
            - debug: {msg: \"seen {{ users | map('dict2items') | map('first') | map(attribute='value') | join(' ') }}\"}
        ",
    );
    project.play(&[]).succeeds().says("seen ******** ").never_says("zK9w2");
}

#[test]
fn long_output_that_nothing_reads_is_only_in_the_log() {
    let project = Project::local("");
    let play = bench_play("growth/unregistered.yml");
    project.refit(["run", "-i", "hosts", "-e", "lines=5000", &play]).succeeds();
    assert!(journal_size(&project) < 10_000);
    let logs = project.run_files().into_iter().filter(|(path, _)| path.starts_with("logs"));
    let printed = |log: &[u8]| memchr::memmem::find_iter(log, " out | ").count();
    assert_eq!(logs.map(|(_, log)| printed(&log)).collect::<Vec<_>>(), [5000]);
    project.refit(["run", "-v", "-i", "hosts", "-e", "lines=5000", &play]).says("number 002500");
}

#[test]
fn a_failure_shows_long_output_and_a_rescue_reads_it() {
    let project = Project::local(
        "
        - hosts: all
          gather_facts: false
          tasks:
            - {shell: 'seq -f a%0999g 100 | sed 50s/$/middle/; false', ignore_errors: true}
            - block:
                - shell: 'seq -f %0999g 1100; false'
              rescue:
                - assert: {that: ansible_failed_result.stdout_lines | length == 1100}
            - {shell: 'seq -f b%0999g 100 | sed 50s/$/judged/', failed_when: true, ignore_errors: true}
            - block:
                - {shell: '{{ item }}', loop: [seq -f %0999g 100, 'false']}
              rescue:
                - assert: {that: 'ansible_failed_result.results[0].stdout_lines | length == 100'}
        ",
    );
    project.play(&[]).succeeds().says("50middle").says("50judged").recap("node", "rescued=2");
}

#[test]
fn a_secret_in_an_earlier_item_is_masked_when_a_rescue_prints_it() {
    let module = r#"#!/bin/sh
# WANT_JSON
grep -q refuse "$1" && echo '{"failed": true}' || printf '{"password": "Zq8%s"}' vLm3Xt9Kw2
"#;
    let project = Project::local(
        "
        - hosts: all
          gather_facts: false
          tasks:
            - block: [{issue: {answer: '{{ item }}'}, loop: [grant, refuse]}]
              rescue: [debug: {msg: 'undo {{ ansible_failed_result.results[0].password }}'}]
        ",
    )
    .file("library/issue", module);
    let project = with_ansible(project);
    project.play(&[]).succeeds().says("undo ********");
    let holds_it = |bytes: &[u8]| memchr::memmem::find(bytes, b"vLm3Xt9Kw2").is_some();
    assert!(project.run_files().into_iter().all(|(_, bytes)| !holds_it(&bytes)));
}

#[test]
fn output_that_was_not_kept_cannot_be_read_after_a_resume() {
    let play = |register: &str| {
        format!(
            "- hosts: all\n  gather_facts: false\n  tasks:\n  - {{command: 'seq -f %0999g 100', {register}}}\n  \
             - debug: {{msg: '{{{{ printed.stdout | length }}}}'}}\n"
        )
    };
    let project = Project::local(&play(""));
    project.play(&[]).exits(2);
    project.write("play.yml", play("register: printed"));
    project
        .refit(["resume", "last"])
        .exits(2)
        .says("its task had no `register`, so it was not kept");
}
