//! Names with quotes, `$`, newlines or a leading dash stay data, and so does output that is not
//! UTF-8. The playbooks beside this file hold the assertions.

use std::fs;
use std::path::Path;

use crate::support::Project;
use crate::support::project::{Output, files_below};
use crate::support::sshd::Sshd;

fn project(tasks: &str) -> Project {
    let playbook = "
        - hosts: all
          gather_facts: false
          vars_files: [names.yml]
          tasks:
            - include_tasks: tasks.yml
              loop: '{{ names }}'
              loop_control: {loop_var: odd, index_var: number}
    ";
    Project::local(playbook).file("names.yml", include_str!("names.yml")).file("tasks.yml", tasks)
}

/// Each name would make this file if a shell read it.
fn assert_nothing_ran(folder: &Path) {
    let ran = files_below(folder).into_iter().find(|path| path.ends_with("ran"));
    assert_eq!(ran, None);
}

#[test]
fn in_files_and_commands() {
    for no_agent in ["", "1"] {
        let project = project(include_str!("odd_files.yml"));
        let project =
            if no_agent.is_empty() { project } else { project.env("REFIT_NO_AGENT", "1") };
        project.play(&[]).succeeds();
        assert_nothing_ran(&project.path(""));
    }
}

#[test]
fn in_modules_that_change_a_system() {
    let project = project(include_str!("odd_system.yml"));
    let refit = Path::new(env!("CARGO_BIN_EXE_refit"));
    let mut throwaway =
        project.program(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/throwaway"));
    // The built system is cached in the user's own home.
    throwaway
        .envs(std::env::vars_os().filter(|(name, _)| name == "HOME" || name == "XDG_CACHE_HOME"));
    throwaway.env("THROWAWAY_SHARE", refit.with_file_name(""));
    throwaway.arg(refit).args(["run", "-i", "hosts", "play.yml"]);
    Output::from(throwaway.output().unwrap()).succeeds();
    assert_nothing_ran(&project.path(""));
}

#[test]
fn on_the_ssh_command_line() {
    let sshd = Sshd::start();
    let project = Project::local("- hosts: all\n  gather_facts: false\n  tasks: [ping: ]\n")
        .file("hosts", &format!("node {}\n", sshd.host_vars("ops")))
        .file("ssh_config", "ProxyCommand false %h %r\n");
    let key = project.path("-it's a \"$key\"");
    fs::copy(sshd.key(), &key).unwrap();
    let extra = serde_json::json!({ "ansible_ssh_private_key_file": key }).to_string();
    project.play(&["-e", &extra]).succeeds();

    for variable in ["ansible_host", "ansible_user"] {
        for name in ["a;touch ran", "$(touch ran)", "`touch ran`", "a\ntouch ran"] {
            let extra =
                serde_json::json!({ variable: name, "ansible_ssh_common_args": "-F ssh_config" });
            project.play(&["-e", &extra.to_string()]).exits(4);
        }
    }
    assert_nothing_ran(&project.path(""));
}

#[test]
fn output_that_is_not_utf8_is_kept() {
    const BYTES: &[u8] = b"caf\xe9 \xff\xfe end";
    let project = Project::local(
        r#"
        - hosts: all
          gather_facts: false
          tasks:
            - {command: cat bytes, register: read}
            - copy: {content: "{{ read.stdout }}", dest: copied}
            - command: {cmd: dd of=piped, stdin: "{{ read.stdout }}", stdin_add_newline: false}
            - shell: echo {{ read.stdout | b64encode }} | base64 -d >encoded
        "#,
    );
    project.write("bytes", BYTES);
    project.play(&[]).succeeds();
    for name in ["copied", "piped", "encoded"] {
        assert_eq!(fs::read(project.path(name)).unwrap(), BYTES, "{name}");
    }
    let has_them = |log: &[u8]| log.windows(BYTES.len()).any(|window| window == BYTES);
    assert!(
        project.run_files().iter().any(|(path, log)| path.starts_with("logs") && has_them(log))
    );
}

#[test]
fn a_name_that_is_not_utf8_fails_the_task_rather_than_meaning_another_file() {
    let project = Project::local(
        r#"
        - hosts: all
          gather_facts: false
          ignore_errors: true
          tasks:
            - shell: mkdir old; touch old/$(printf 'caf\351')
            - {command: ls old, register: listed}
            - command: "rm -f old/{{ listed.stdout }}"
            - shell: "rm -f old/{{ listed.stdout }}"
            - file: {path: "old/{{ listed.stdout }}", state: absent}
            - find: {paths: old}
            - find: {paths: old, patterns: "*.log"}
        "#,
    );
    project.play(&[]).says("an argument is not UTF-8: old/caf").says("ignored=4");
}
