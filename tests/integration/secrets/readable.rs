//! What is no secret stays readable.

use super::all_that_is_kept;
use crate::support::Project;

#[test]
fn names_that_the_user_wrote_are_never_masked() {
    let project = Project::local(
        "
        - name: Set up admin
          hosts: web1
          gather_facts: false
          vars: {grafana_password: admin, odd_password: web1}
          tasks:
            - name: Let admin in with {{ db_password }}
              command: echo admin administrator /etc/kubernetes/admin.conf
            - name: Mention Late-w0rd-9
              command: echo Late-w0rd-9
            - set_fact: {late_token: Late-w0rd-9}
            - import_role: {name: pgpass}
            - name: Stop admin
              fail:",
    )
    .file("hosts", "web1 ansible_connection=local db_password=Zk3vQ9xw")
    .file(
        "roles/pgpass/tasks/main.yml",
        "
        - {name: 'Create {{ 1 }} ({{ db_password }})', ping: }
        - {name: 'Go on {{ \"\" }}', include_role: {name: more}, when: false}",
    )
    .env("ANSIBLE_LOG_PATH", "ansible.log");
    let output = project.play(&[]);
    output.exits(2).recap("web1", "failed=1");
    for text in [output.text(), project.read("ansible.log")] {
        for line in [
            "[Set up admin]",
            "[Let admin in with ********]",
            "[Mention Late-w0rd-9]",
            "[pgpass : Create 1 (********)]",
            "TASK [Go on]",
            "fatal: [web1]",
        ] {
            assert!(text.contains(line), "{line} is not in {text}");
        }
    }
    (project.refit(["logs", "--host", "web1", "--task", "let admin"]).succeeds())
        .says("log | task: Let admin in with ********\n")
        .says("log | host: web1\n")
        .says("out | ******** administrator /etc/kubernetes/admin.conf\n");
    project.refit(["logs", "--task", "Late-w0rd-9"]).succeeds().says("out | ***");
    assert!(project.last_run().join("logs/00002-Mention_Late-w0rd-9-web1.log").is_file());

    project.refit(["resume", "last"]).exits(2).says("[Stop admin]");
    project
        .refit(["logs", "--task", "let admin"])
        .succeeds()
        .says("task: Let admin in with ********\n");
    project.play(&["--list-tasks"]).succeeds().says("Stop admin");
}

#[test]
fn a_vault_s_ordinary_values_are_no_secrets() {
    let project = Project::local(
        "
        - hosts: all
          gather_facts: false
          tasks:
            - command: echo {{ user }} {{ stage }} {{ port }} {{ server }} and {{ db.password }} {{ unnamed }}",
    )
    .file("key", "open the vault")
    .file(
        "group_vars/all.yml",
        "{user: deploy, stage: production, port: 5432, server: db.example.com,
          db: {password: swordfish}, unnamed: Zk3vQ9xw}",
    );
    let key = "--vault-password-file=key";
    project.refit(["vault", "encrypt", key, "group_vars/all.yml"]).succeeds();
    let output = project.play(&["--stream", key]);
    output.succeeds().says("deploy production 5432 db.example.com and ******** ********\n");
}

#[test]
fn facts_make_no_secrets_of_packages() {
    let project = Project::local(
        "
        - hosts: all
          tasks:
            - {package_facts: , register: found}
            - set_fact: {installed: '{{ ansible_facts.packages }}'}
            - command: echo {{ installed.passwd[0].arch }} {{ found.ansible_facts.packages.passwd[0].version }} $PWD",
    );
    let output = project.play(&["--stream"]);
    let all = all_that_is_kept(&project, output.succeeds());
    assert!(
        all.contains("out | ") && !all.contains("| ****") && !all.contains(" ******** "),
        "{all}"
    );
}
