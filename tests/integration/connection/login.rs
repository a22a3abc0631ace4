use std::fmt::Write;
use std::net::TcpListener;
use std::process::Stdio;

use super::{WHO, project, run_folder_holds};
use crate::support::sshd::{Sshd, wait_until};

const NO_KEY: &str = "ansible_ssh_private_key_file=/nonexistent";

#[test]
fn all_tasks_and_accounts_of_a_host_share_one_login() {
    let sshd = Sshd::start();
    let tasks = r#"
        - raw: echo raw
        - command: id -un
          become: true
          become_user: "{{ item }}"
          loop: [root, app, ops, root]
          register: who
        - ping:
        - debug: {msg: "{{ who.results | map(attribute='stdout') | join('+') }}"}
    "#;
    project(&sshd, "ops", "", tasks).play(&[]).succeeds().says("root+app+ops+root");
    assert_eq!(sshd.logins(), 1);
}

#[test]
fn reset_connection_logs_in_again() {
    let sshd = Sshd::start();
    project(&sshd, "ops", "", "- ping:\n- meta: reset_connection\n- ping:\n").play(&[]).succeeds();
    assert_eq!(sshd.logins(), 2);
}

#[test]
fn a_password_logs_in_and_is_never_shown() {
    let sshd = Sshd::start();
    let project =
        project(&sshd, "app", &format!("{NO_KEY} ansible_password='{{{{ known }}}}'"), WHO);
    project.play(&["-vvv"]).succeeds().says("ran as app").never_says("s3cret");
    assert!(sshd.log().contains("Accepted password for app"));
    assert!(!run_folder_holds(&project, "s3cret"));
}

#[test]
fn a_wrong_password_is_tried_once() {
    let sshd = Sshd::start();
    let project = project(&sshd, "app", &format!("{NO_KEY} ansible_password=mistaken"), WHO);
    project.play(&[]).exits(4).says("Permission denied");
    assert_eq!(sshd.log().matches("Failed password").count(), 1);
}

#[test]
fn ssh_agent_supplies_a_key() {
    let sshd = Sshd::start();
    let known_hosts = sshd.known_hosts();
    let arguments = format!(
        "ansible_ssh_common_args='-F /dev/null -o UserKnownHostsFile={}'",
        known_hosts.display()
    );
    let project = project(&sshd, "ops", &format!("{NO_KEY} {arguments}"), WHO);
    project.play(&[]).exits(4).says("Permission denied");

    let socket = sshd.path("agent").display().to_string();
    sshd.exec(&format!("ssh-agent -a {socket} && SSH_AUTH_SOCK={socket} ssh-add key"));
    project.env("SSH_AUTH_SOCK", socket).play(&[]).succeeds().says("ran as ops");
}

#[test]
fn host_keys_are_checked_unless_that_is_turned_off() {
    let sshd = Sshd::start();
    let project = project(&sshd, "ops", "", WHO);
    sshd.exec(r#"echo "[127.0.0.1]:* $(cat key.pub)" >known_hosts"#);
    project.play(&[]).exits(4).says("Host key verification failed");
    sshd.exec(": >known_hosts");
    project.play(&[]).exits(4).says("Host key verification failed");
    let with_password = ["-e", "ansible_password='{{ known }}'"];
    project.play(&with_password).exits(4).says("Host key verification failed");
    assert_eq!(sshd.logins(), 0);
    project.env("ANSIBLE_HOST_KEY_CHECKING", "False").play(&[]).succeeds();
}

/// An `ssh_config` in which `inner*` lie behind `bastion`.
fn jump_config(bastion: &Sshd, inner: &Sshd) -> String {
    let entry = |name, account, sshd: &Sshd| {
        let (key, known) =
            (sshd.key().display().to_string(), sshd.known_hosts().display().to_string());
        format!(
            "Host {name}\nHostName 127.0.0.1\nPort {}\nUser {account}\nIdentityFile {key}\nUserKnownHostsFile {known}\n",
            sshd.port
        )
    };
    format!(
        "{}{}ProxyJump bastion\n",
        entry("bastion", "ops", bastion),
        entry("inner*", "app", inner)
    )
}

#[test]
fn ssh_config_and_a_busy_bastion_lead_to_every_host() {
    let (bastion, inner) = (Sshd::with_config("MaxStartups 3"), Sshd::start());
    let project = project(&inner, "app", "", WHO)
        .file("hosts", "inner[1:8]\n")
        .file("ssh_config", &jump_config(&bastion, &inner));
    let arguments =
        format!("ansible_ssh_common_args='-F {}'", project.path("ssh_config").display());
    project.play(&["-e", &arguments]).succeeds().says("ran as app").recap("inner8", "ok=2");
    assert_eq!((bastion.logins(), inner.logins()), (8, 8));
}

#[test]
fn dead_and_silent_hosts_are_unreachable_with_the_reason_and_the_rest_go_on() {
    let (sshd, silent) = (Sshd::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let stopped = Sshd::start();
    super::signal(&stopped, "TERM", "[listener]");
    wait_until("sshd stops", || !super::is_running(&stopped, "[listener]"));
    let project = project(&sshd, "ops", "", WHO);
    let mut hosts = project.read("hosts");
    let silent =
        format!("ansible_port={} ansible_ssh_timeout=1", silent.local_addr().unwrap().port());
    for (name, variables) in
        [("dead", format!("ansible_port={}", stopped.port)), ("silent", silent)]
    {
        writeln!(hosts, "{name} {} {variables}", sshd.host_vars("ops")).unwrap();
    }
    let output = project.file("hosts", &hosts).play(&[]);
    output.exits(4).says("Connection refused").says("timed out").recap("node", "ok=2");
    output.recap("dead", "unreachable=1").recap("silent", "unreachable=1");
}

#[test]
fn a_host_name_with_a_dash_is_no_option() {
    let sshd = Sshd::start();
    let project = project(
        &sshd,
        "ops",
        "ansible_host=-V ansible_ssh_extra_args='-o HostName=127.0.0.1'",
        WHO,
    );
    project.play(&[]).never_says("OpenSSH_").recap("node", "failed=0");
}

#[test]
fn noise_from_login_scripts_is_ignored() {
    let sshd = Sshd::with_config(
        "ForceCommand echo welcome; echo warning >&2; printf 'no newline'; eval \"$SSH_ORIGINAL_COMMAND\"",
    );
    project(&sshd, "ops", "", WHO).play(&[]).succeeds().says("ran as ops").never_says("welcome");
}

#[test]
fn raw_works_on_a_host_without_a_shell() {
    let device = r#"ForceCommand [ "$SSH_ORIGINAL_COMMAND" = 'show version' ] && echo switch-9 || ! echo unknown command"#;
    let sshd = Sshd::with_config(device);
    let tasks =
        "- raw: show version\n  register: shown\n- debug: var=shown.stdout_lines\n- ping:\n";
    project(&sshd, "ops", "", tasks)
        .play(&[])
        .exits(2)
        .says("switch-9")
        .says("no shell can be used: unknown command");
}

#[test]
fn a_terminal_is_asked_about_a_new_host_key() {
    let sshd = Sshd::start();
    sshd.exec(": >known_hosts");
    let project = project(&sshd, "ops", "", WHO);
    let line = format!("{} run -i hosts play.yml", env!("CARGO_BIN_EXE_refit"));
    let mut script = project.program("script");
    script.args(["--quiet", "--flush", "--return", "--command", &line, "typescript"]);
    let mut terminal = script.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let shown = || std::fs::read_to_string(project.path("typescript")).unwrap_or_default();
    wait_until("ssh asks", || shown().contains("continue connecting"));
    let mut keyboard = terminal.stdin.take().unwrap();
    std::io::Write::write_all(&mut keyboard, b"yes\n").unwrap();
    assert!(terminal.wait().unwrap().success(), "{}", shown());
    assert_eq!(sshd.logins(), 1);
}

#[test]
fn variables_of_ansibles_plugins_are_followed_or_named() {
    let sshd = Sshd::start();
    let variables = "ansible_async_dir=/x ansible_private_key=hush-hush ansible_ssh_use_tty=false \
                     ansible_pipelining=true ansible_shell_type=csh ansible_paramiko_user=app";
    let project = project(&sshd, "ops", variables, WHO);
    let output = project.play(&[]);
    output.succeeds().says("ran as ops").never_says("hush-hush");
    output.says("variable `ansible_async_dir`").says("variable `ansible_private_key`");
    assert_eq!(output.text().matches("does not honour").count(), 2);
    project.play(&["-c", "paramiko"]).succeeds().says("ran as app");
    project
        .play(&["-e", "ansible_shell_type=powershell"])
        .exits(2)
        .says("`ansible_shell_type` `powershell`");
}
