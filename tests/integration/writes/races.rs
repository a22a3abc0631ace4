//! Edits are atomic against each other.

use std::fs::File;
use std::io::Write;
use std::process::Stdio;

use super::{BACKENDS, local, project, shell};
use crate::support::project::Output;
use crate::support::sshd::{Sshd, wait_until};

#[test]
fn two_hundred_hosts_give_two_hundred_lines_at_a_linear_cost() {
    let tasks = r#"
        - lineinfile:
            path: d/out
            line: "{{ inventory_hostname }} up"
            create: true
            validate: sh -c 'echo %s >>attempts'
          delegate_to: localhost"#;
    let project = project("h[1:200]", "", tasks);
    project.play(&["--forks", "200"]).succeeds();
    assert_eq!(shell(&project, "sort -u d/out | wc -l; ls -A d"), "200\nout\n");
    assert!(project.read("attempts").lines().count() <= 400);
}

#[test]
fn every_module_keeps_the_edits_of_all_names_of_a_machine() {
    let tasks = r#"
        - blockinfile: {path: d/block, marker: "{mark} {{ inventory_hostname }}", block: "x-{{ inventory_hostname }}", create: true}
        - replace: {path: d/replace, regexp: end, replace: "x-{{ inventory_hostname }}\nend", backup: true}
        - ini_file: {path: d/ini, section: s, option: "x-{{ inventory_hostname }}", value: v}
        - authorized_key: {user: root, path: d/keys, manage_dir: false, key: "ssh-ed25519 x-{{ inventory_hostname }}"}
        - cron: {cron_file: "{{ playbook_dir }}/d/cron", user: root, name: "{{ inventory_hostname }}", job: "x-{{ inventory_hostname }}"}
        - sysctl: {sysctl_file: d/sysctl, name: "x-{{ inventory_hostname }}", value: 1, reload: false}
        - mount: {fstab: d/fstab, path: "/x-{{ inventory_hostname }}", src: tmpfs, fstype: tmpfs, state: present}
        - yum_repository: {reposdir: d, file: yum, name: "x-{{ inventory_hostname }}", description: d, baseurl: "file:///none"}
        - lineinfile: {path: d/same, line: x-same, create: true}
        - copy: {dest: d/first, content: "x-{{ inventory_hostname }}", force: false}"#;
    for no_agent in BACKENDS {
        let project = project("h[1:4] ansible_connection=local", no_agent, tasks);
        project.write("d/replace", "end\n");
        let output = project.play(&[]);
        assert_eq!(output.succeeds().stdout.matches("changed: [").count(), 8 * 4 + 2);
        let counts =
            "cd d; grep -c x- block replace ini keys cron sysctl fstab yum.repo same first";
        assert_eq!(
            shell(&project, &format!("echo $({counts})")),
            "block:4 replace:4 ini:4 keys:4 cron:4 sysctl:4 fstab:4 yum.repo:4 same:1 first:1\n"
        );
        assert_eq!(shell(&project, "echo $(grep -hc x- d/replace.*~ | sort)"), "0 1 2 3\n");
    }
}

#[test]
fn an_edit_starts_again_if_the_file_was_changed_made_or_removed_meanwhile() {
    let tasks = r#"
        - lineinfile:
            path: "d/{{ item.key }}"
            line: ours
            create: true
            backup: true
            validate: sh -c 'test -e {{ item.key }} || (touch {{ item.key }}; cd d; {{ item.value }}); cat %s'
          with_dict:
            changed: echo theirs >>changed
            made: echo theirs >made
            removed: rm removed
            done: echo ours >>done
          register: edits
        - assert: {that: "edits.results | map(attribute='changed') == [true, true, true, false]"}"#;
    for no_agent in BACKENDS {
        let project = local(no_agent, tasks);
        shell(&project, "mkdir d; cd d; echo old | tee changed removed done");
        project.play(&[]).succeeds();
        assert_eq!(
            shell(&project, "cd d; for f in $(ls -A); do echo ${f%%.*}: $(cat $f); done"),
            "changed: old theirs ours\nchanged: old theirs\ndone: old ours\n\
             made: theirs ours\nmade: theirs\nremoved: ours\n"
        );
    }
}

#[test]
fn an_edit_waits_for_the_lock_and_a_copy_does_not_wait_long() {
    for no_agent in BACKENDS {
        let tasks = "
            - copy: {dest: held, content: new}
            - lineinfile: {path: d/conf, line: ours}";
        let project = local(no_agent, tasks).file("d/conf", "").file("held", "");
        let [_held, mut conf] = ["held", "d/conf"].map(|name| {
            let file = File::options().append(true).open(project.path(name)).unwrap();
            file.lock().unwrap();
            file
        });
        let mut refit = project.command(["run", "-i", "hosts", "play.yml"]);
        let refit = refit.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        wait_until("the edit is staged", || project.path("d").read_dir().unwrap().count() > 1);
        conf.write_all(b"theirs\n").unwrap();
        conf.unlock().unwrap();
        Output::from(refit.wait_with_output().unwrap()).succeeds();
        assert_eq!(project.read("d/conf"), "theirs\nours\n");
    }
}

#[test]
#[ignore = "it waits half a minute for a lock, twice"]
fn an_edit_gives_up_on_a_lock_that_is_never_released() {
    for no_agent in BACKENDS {
        let project =
            local(no_agent, "- lineinfile: {path: d/conf, line: ours}").file("d/conf", "");
        let conf = File::open(project.path("d/conf")).unwrap();
        conf.lock().unwrap();
        project.play(&[]).exits(2).says("conf: another program holds a lock");
        assert_eq!(shell(&project, "ls -A d; cat d/conf"), "conf\n");
    }
}

#[test]
fn runs_of_different_accounts_and_backends_lose_nothing() {
    // BusyBox has no flock here.
    let sshd = Sshd::with_config("Match User careful\nSetEnv PATH=/run/tools\nMatch all");
    sshd.exec(
        "set -e; mkdir /run/tools; busybox --install -s /run/tools; rm -f /run/tools/flock
         mkdir -m 777 /run/shared; echo end >/run/shared/conf; chmod 666 /run/shared/conf",
    );
    let runs = [("root", ""), ("ops", ""), ("app", "1"), ("careful", "1"), ("careful", "1")];
    // The same edit from each, so that two writes of the same content count as two.
    let tasks = format!(
        r#"
        - shell: mktemp /run/shared/ready.XXXXXX; until [ $(ls /run/shared | wc -l) -gt {} ]; do sleep 0.05; done
          run_once: true
        - replace: {{path: /run/shared/conf, regexp: end, replace: "line\nend"}}
          with_sequence: count=5"#,
        runs.len()
    );
    let projects = runs.map(|(account, no_agent)| {
        let inventory = format!("a {0}\nb {0}", sshd.host_vars(account));
        project(&inventory, no_agent, &tasks)
    });
    std::thread::scope(|scope| {
        for project in &projects {
            scope.spawn(|| {
                project.play(&[]).succeeds();
            });
        }
    });
    assert_eq!(
        sshd.exec("cd /run/shared; rm ready.*; ls -A; stat -c %a conf; grep -c line conf"),
        "conf\n666\n50\n"
    );
}
