//! Action plugins, and native modules that hand a task to Ansible. Their results are compared with
//! Ansible's in the conformance cases `python-action-*` and `python-handed-over`.

use std::fs;
use std::process::Stdio;

use super::{play, with_ansible, without_ansible};
use crate::support::Project;
use crate::support::project::Output;
use crate::support::sshd::{Sshd, wait_until};

/// Runs each of `lines` as a command, or through the `shell` module if it starts with `!`. With `?`
/// it goes straight to the connection, `>` names a file to send, and a list is a module's call.
const STEPS: &str = r#"
    from ansible.plugins.action import ActionBase
    class ActionModule(ActionBase):
        def run(self, tmp=None, task_vars=None):
            folder, said = self._make_tmp_path(), []
            self._transfer_data(folder + "note", "from the plugin\n")
            for line in self._task.args["lines"]:
                if isinstance(line, list):
                    made = self._execute_module(*line)
                    said += [made["path"]] if line[0] == "tempfile" else []
                    continue
                line = line.replace("FOLDER/", folder).replace("LAST", "".join(said[-1:]))
                if line.startswith(">"):
                    self._transfer_data(line[1:], "sent\n")
                    continue
                if line.startswith("?"):
                    ran = dict(stdout_lines=self._connection.exec_command(line[1:])[1].decode().split())
                elif line.startswith("!"):
                    ran = self._execute_module("command", dict(_raw_params=line[1:], _uses_shell=True))
                else:
                    ran = self._low_level_execute_command(line, sudoable="as login" not in line)
                said += ran["stdout_lines"]
            return dict(said=said, changed=True, diff=dict(prepared="-as it was laid out"))
"#;

const COPIED: &str = "from ansible.plugins.action.copy import ActionModule\n";

fn project(tasks: &str) -> Project {
    let project = Project::local(&play(tasks)).file("action_plugins/steps.py", STEPS);
    with_ansible(project.file("action_plugins/copied.py", COPIED))
}

fn over_ssh(sshd: &Sshd, tasks: &str) -> Project {
    project(tasks).file("hosts", &format!("node {}\n", sshd.host_vars("ops")))
}

#[test]
fn a_plugin_works_through_the_open_connection_of_a_node_without_python() {
    let sshd = Sshd::start();
    sshd.remove_python();
    let project = over_ssh(
        &sshd,
        r#"
        - steps: {lines: [id -un, "id -un # as login", "!id -un", cat FOLDER/note, "?id -un", ">/var/tmp/sent", "stat -c %U /var/tmp/sent", "echo {{ db_password }}"]}
          diff: true
          become: true
          become_user: app
          vars: {db_password: Tr0ub4dor-and-3}
          register: steps
        - assert: {that: "steps.said[:6] == ['app', 'ops', 'app', 'from the plugin', 'ops', 'ops']"}
        - steps: {lines: ["echo $((6000 * 7))-unseen"]}
          no_log: true
        - copied: {content: "new line\n", dest: /etc/note}
          become: true
          diff: true
        - steps: {lines: ["echo started-$((1 + 1)); sleep 600"]}
          timeout: 1
          ignore_errors: true
        "#,
    );
    let logins = sshd.logins();
    let output = project.play(&[]);
    output.succeeds().says("+new line").says("Timed out after 1 second").never_says("Tr0ub4dor");
    output.says("-as it was laid out").never_says("+-as it was");
    assert_eq!(sshd.logins(), logins + 1);
    assert_eq!(sshd.exec("stat -c '%U %a' /etc/note").trim(), "root 644");
    let left =
        sshd.exec(&format!("find {} /var/tmp -name 'action-tmp-*'", sshd.path("home").display()));
    assert_eq!(left.trim(), "");
    let kept: String =
        project.run_files().iter().map(|(_, it)| String::from_utf8_lossy(it)).collect();
    assert!(kept.contains("from the plugin") && kept.contains("started-2"));
    assert!(!kept.contains("Tr0ub4dor") && !kept.contains("42000-unseen"));

    drop(sshd);
    project.play(&[]).exits(4).says("UNREACHABLE");
}

#[test]
fn a_resumed_plugin_repeats_and_undoes_none_of_its_commands() {
    let project = project(
        r#"
        - steps:
            lines:
              - [file, {path: "{{ playbook_dir }}/built", state: absent}]
              - ">{{ playbook_dir }}/sent"
              - [tempfile, {path: "{{ playbook_dir }}"}]
              - "echo zero >>ran; touch LAST built; echo edited >sent; echo edited >FOLDER/note"
              - [tempfile, {path: "{{ playbook_dir }}"}]
              - "echo one >>ran; echo kept >FOLDER/made"
              - "!echo two >>ran; echo second"
              - "!echo three >>ran; touch started; until [ -e go -o ! -e started ]; do sleep 0.02; done; echo third"
              - "echo four >>ran; cat FOLDER/made FOLDER/note sent; ls built"
          register: steps
        - assert: {that: "steps.said[2:] == ['second', 'third', 'kept', 'edited', 'edited', 'built']"}
        "#,
    );
    let mut command = project.command(["run", "-i", "hosts", "play.yml"]);
    let mut refit = command.stdout(Stdio::null()).spawn().unwrap();
    wait_until("the third command starts", || project.path("started").exists());
    refit.kill().unwrap();
    refit.wait().unwrap();
    project.write("go", "");
    project.refit(["resume", "last"]).succeeds();
    assert_eq!(project.read("ran"), "zero\none\ntwo\nthree\nfour\n");
}

/// Runs the modules in `calls`. The first time that it comes to a word, it dies, or kills refit too.
const CALLS: &str = r#"
    import os
    from ansible.plugins.action import ActionBase
    class ActionModule(ActionBase):
        def run(self, tmp=None, task_vars=None):
            for call in self._task.args["calls"]:
                if isinstance(call, list):
                    assert not self._execute_module(*call).get("failed")
                elif not os.path.exists(call):
                    open(call, "w").close()
                    if call.startswith("kill"):
                        os.kill(int(open("pid").read()), 9)
                    os._exit(1)
            return {}
"#;

#[test]
fn a_resumed_plugin_makes_each_of_its_edits_of_one_file_once() {
    let project = project(
        r#"
        - calls:
            calls:
              - [copy, {src: "{{ playbook_dir }}/hosts", dest: "{{ playbook_dir }}/sent", remote_src: true}]
              - [lineinfile, {path: "{{ playbook_dir }}/sent", regexp: node, line: edited}]
              - [lineinfile, {path: "{{ playbook_dir }}/list", line: first}]
              - kill-1
              - [replace, {path: "{{ playbook_dir }}/list", regexp: "^a", replace: aa}]
              - [replace, {path: "{{ playbook_dir }}/list", regexp: "^b", replace: bb}]
              - kill-2
              - [replace, {path: "{{ playbook_dir }}/list", regexp: "^b", replace: bb}]
              - fail
        "#,
    )
    .file("action_plugins/calls.py", CALLS)
    .file("list", "a\nb\n");
    let refit = |line: &str| {
        let script = format!("echo $$ >pid; exec {} {line}", project.binary.display());
        Output::from(project.program("sh").args(["-c", &script]).output().unwrap())
    };
    assert_eq!(refit("run -i hosts play.yml").code, None);
    assert_eq!(refit("resume last").code, None);
    refit("resume last").exits(2);
    refit("resume last").succeeds();
    assert_eq!([project.read("list"), project.read("sent")], ["aa\nbbb\nfirst\n", "edited\n"]);
}

#[test]
fn a_job_has_the_plugins_folder_until_it_ends() {
    let plugin = r#"
        from ansible.plugins.action import ActionBase
        class ActionModule(ActionBase):
            def run(self, tmp=None, task_vars=None):
                note = self._transfer_data(self._make_tmp_path() + "note", "kept")
                line = f"until [ -e go -o ! -e hosts ]; do sleep 0.02; done; cat {note}"
                module, arguments = self._task.args["module"], dict(_raw_params=line, _uses_shell=True)
                arguments = dict(command=arguments, stat=dict(path=note), own=dict(line=line))[module]
                return dict(self._execute_module(module, arguments, wrap_async=self._task.async_val), note=note)
    "#;
    let own = r#"
        #!/usr/bin/python
        import subprocess
        from ansible.module_utils.basic import AnsibleModule
        module = AnsibleModule(dict(line={}))
        module.exit_json(stdout=subprocess.getoutput(module.params["line"]))
    "#;
    let project = project(
        r#"
        - {starter: {module: "{{ item }}"}, loop: [command, own, stat], async: 60, poll: 0, register: jobs}
        - command: touch go
        - async_status: {jid: "{{ item.ansible_job_id }}"}
          loop: "{{ jobs.results[:2] }}"
          register: job
          until: job.finished
          retries: 600
          delay: 0.05
          failed_when: job.finished and job.stdout != 'kept'
        - assert: {that: "item.note | dirname is not exists"}
          loop: "{{ jobs.results }}"
        "#,
    );
    let project = project.file("action_plugins/starter.py", plugin).file("library/own.py", own);
    project.play(&[]).succeeds();
}

#[test]
fn synchronize_uses_the_hosts_ssh_settings_with_become_and_delegate_to() {
    let sshd = Sshd::start();
    let project = over_ssh(
        &sshd,
        "
        - ansible.posix.synchronize: {src: site/, dest: /etc/site, use_ssh_args: true}
          become: true
        - ansible.posix.synchronize: {src: /etc/site/, dest: /etc/second}
          become: true
          delegate_to: node
        - ansible.posix.synchronize: {mode: pull, src: /etc/second/, dest: back, use_ssh_args: true}
        ",
    )
    .file("files/site/page", "text\n");
    project.play(&[]).succeeds().recap("node", "ok=3 changed=3");
    assert_eq!(sshd.exec("cat /etc/second/page").trim(), "text");
    assert_eq!(fs::read_to_string(project.path("back/page")).unwrap(), "text\n");
}

#[test]
fn only_a_reached_task_that_uses_what_is_lacked_needs_ansible() {
    let tasks = r#"
        - uri: {url: "http://127.0.0.1/", use_gssapi: "{{ wanted | default(omit) }}"}
          check_mode: true
        - apt_repository: {repo: "ppa:acme/tools"}
          when: false
        "#;
    let project = without_ansible(Project::local(&play(tasks)));
    project.play(&[]).succeeds();
    project.play(&["-e", "wanted=no"]).succeeds();
    let reached = project.play(&["-e", "wanted=yes"]);
    reached.exits(2).says("the parameter `use_gssapi`").says("pipx install ansible-core");
    project.refit(["check", "play.yml"]).says("0 error, 1 missing").says("`ppa:`");

    let project =
        with_ansible(project).file("slip.yml", &play("\n- group: {name: a, locale: true}\n"));
    project.refit(["check", "play.yml"]).succeeds().says("1 need");
    project.refit(["check", "slip.yml"]).exits(1).says("did you mean `local`");
}
