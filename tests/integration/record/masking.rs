use serde_json::json;

use super::{assert_not_kept, events, logs, release, start_until_logged, tasks};
use crate::support::sshd::{PASSWORD, Sshd, wait_until};

#[test]
fn a_password_is_masked_in_every_spelling_and_view() {
    let project = tasks(
        r#"
        - name: Log in with {{ db_password }}
          shell: |
            echo plain {{ db_password | quote }}
            printf 'basic '; printf %s admin:{{ db_password | quote }} | base64
            echo json {{ db_password | to_json | quote }} >&2
            echo url {{ db_password | urlencode | quote }}
            echo repr {{ [db_password] | string | quote }}
        - debug: {msg: "{{ {item: item} }}"}
          loop: ["{{ db_password }}"]
        - fail: {msg: "refused {{ db_password }}"}
        "#,
    );
    let variables = json!({ "db_password": r#"Zq9 it's "Xv7" $Kw3é"# }).to_string();
    for flags in [&[][..], &["-vvvv", "--stream"], &["--format", "json", "--stream"]] {
        let output = project.play(&[flags, &["-e", &variables]].concat());
        output.exits(2).says("Log in with ********").says("refused ********");
        for part in ["Zq9", "Xv7", "Kw3", "WnE5IGl0"] {
            output.never_says(part);
            assert_not_kept(&project, part);
        }
    }
    for line in ["plain ********", "basic YWRtaW46********\n", "json \"********\"", "url ********"]
    {
        assert!(logs(&project).contains(line), "{line} is not in {}", logs(&project));
    }
}

#[test]
fn a_failed_loop_shows_its_items_and_its_error_without_their_secrets() {
    let project = tasks(
        "
        - shell: echo {{ item.user }} cannot use {{ item.password }} >&2; exit 3
          loop: [{user: ann, password: sesame-42}]
        ",
    );
    let output = project.play(&[]);
    output.exits(2).says("'user': 'ann'").says("ann cannot use ********").never_says("sesame");
    assert_not_kept(&project, "sesame");
}

#[test]
fn a_secret_split_across_reads_is_masked() {
    let project = tasks("\n- shell: printf 'seen sesa'; WAIT; echo me-42 too");
    project.write("group_vars/all.yml", "api_token: sesame-42");
    let run = start_until_logged(&project, "out | seen ");
    assert!(logs(&project).ends_with("out | seen "));
    release(&project, run).succeeds();
    assert!(logs(&project).ends_with("out | seen ******** too\n"));
}

#[test]
fn a_late_secret_is_scrubbed_while_the_run_goes_on() {
    let project = tasks(
        r"
        - name: Mention {{ 'Tr0ub' ~ '4dor' }}
          shell: |
            word=Tr0ub4dor
            printf %.4s $word; sleep 0.1; echo noise >&2; sleep 0.1; echo ${word#????}
            echo $word | base64
        - {command: echo Tr0ub4dor, register: join_token}
        - shell: echo waiting; WAIT
        ",
    );
    let run = start_until_logged(&project, "out | waiting");
    wait_until("the scrubbing", || !logs(&project).contains("Tr0u"));
    release(&project, run).succeeds();
    for part in ["Tr0u", "b4dor", "VHIwdWI0"] {
        assert_not_kept(&project, part);
    }
    let first = &events(&project, "host_finished")[0];
    assert!(project.last_run().join(first["log"].as_str().expect("a log")).is_file());
    assert!(logs(&project).contains("err | noise"));
}

#[test]
fn masking_leaves_values_and_the_keys_of_events_alone() {
    let project = tasks("\n- shell: printf %s {{ a_password }} > written");
    let secrets = r#"{"a_password": "status", "b_password": "changed", "c_password": "host"}"#;
    project.play(&["-e", secrets]).succeeds().recap("node", "changed=1");
    assert_eq!(project.read("written"), "status");
    let event = &events(&project, "host_finished")[0];
    assert_eq!((&event["status"], &event["host"]), (&json!("changed"), &json!("node")));
}

#[test]
fn trivial_values_do_not_blank_out_the_logs() {
    let project = tasks("\n- command: echo true 1 yes k9Tz");
    let secrets = "a_token=true b_token=1 c_token=yes ansible_password=k9Tz";
    project.play(&["-v", "-e", secrets]).succeeds().says("true 1 yes ********");
    assert!(logs(&project).contains("out | true 1 yes ********\n"));
}

#[test]
fn the_become_password_is_masked_over_ssh() {
    let sshd = Sshd::start();
    let project =
        tasks("\n- shell: id -un; echo \"$WORD\"\n  environment: {WORD: '{{ ansible_become_password }}'}\n  become: true")
            .file("hosts", &format!("node {}\n", sshd.host_vars("careful")));
    let variables = json!({ "ansible_become_password": PASSWORD }).to_string();
    project
        .play(&["-vvvv", "-e", &variables])
        .succeeds()
        .says(r"root\n********")
        .never_says("s3cret");
    assert_not_kept(&project, "s3cret");
}

#[test]
fn a_quoted_source_line_is_masked() {
    let project = tasks("\n- {debug: {msg: '{{ nowhere }}'}, vars: {db_password: on-this-line}}");
    project.play(&[]).exits(2).says("db_password: ********").never_says("on-this-line");
    assert_not_kept(&project, "on-this-line");
}

#[test]
fn no_log_keeps_only_the_status() {
    let project = tasks(
        r"
        - {debug: {msg: private-a}, no_log: true}
        - {stat: {path: private-}, loop: [1], register: found, no_log: true}
        - debug: var=found
        - name: Try
          shell: echo {{ item }}; exit 1
          loop: [private-b]
          retries: 1
          delay: 0
          no_log: true
        ",
    );
    let output = project.play(&["-vvvv", "--stream"]);
    output.exits(2).says("failed: [node]").says("censored").never_says("private-");
    assert_not_kept(&project, "private-");
    assert_eq!(logs(&project), "");
}

#[test]
fn the_log_path_is_masked_and_scrubbed_too() {
    let project = tasks("\n- command: echo late-value\n- set_fact: {my_token: late-value}")
        .env("ANSIBLE_LOG_PATH", "ansible.log");
    project.play(&["-v"]).succeeds();
    let log = project.read("ansible.log");
    assert!(log.contains("PLAY RECAP") && !log.contains("late-value"), "{log}");
}
