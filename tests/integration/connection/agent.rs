//! The agent's place on a node.

use std::fs;

use super::{WHO, finish_play, forbid_execution, is_running, project, start_play};
use crate::support::sshd::{Sshd, wait_until};

#[test]
fn the_agent_is_uploaded_once_and_again_when_damaged() {
    let sshd = Sshd::start();
    let project = project(&sshd, "ops", "", WHO);
    project.play(&["-v"]).succeeds().says("using the agent (uploaded)");
    project.play(&["-v"]).succeeds().says("using the agent (cached)");
    for damage in [
        "truncate -s 1000 $agent",
        "cp /bin/true $agent",
        "printf X | dd of=$agent seek=9 conv=notrunc",
        "chown app $agent",
    ] {
        wait_until("the agent exits", || !is_running(&sshd, "refit/agent-"));
        sshd.exec(&format!("agent=$(echo home/ops/.cache/refit/agent-*); {damage}"));
        project.play(&["-v"]).succeeds().says("using the agent (uploaded)").says("ran as ops");
    }
    assert_eq!(sshd.exec("ls -A home/ops/.cache/refit/spool"), "");
}

#[test]
fn a_home_that_is_open_to_others_or_read_only_or_full_is_passed_over() {
    let homes = [
        "install -d -o ops -m 777 home/ops/.cache home/ops/.cache/refit",
        "mount -t tmpfs -o ro,uid=61001 tmpfs home/ops",
        "mount -t tmpfs -o size=64k,uid=61001 tmpfs home/ops",
    ];
    for home in homes {
        let sshd = Sshd::start();
        sshd.exec(home);
        project(&sshd, "ops", "", WHO).play(&["-v"]).succeeds().says("using the agent");
        assert_eq!(
            sshd.exec("find home/ops -type f; ls /var/tmp/refit-ops | cut -c -5"),
            "agent\nspool\n"
        );
    }
}

#[test]
fn remote_tmp_is_the_first_choice() {
    let sshd = Sshd::start();
    project(&sshd, "ops", r#"ansible_remote_tmp="~/it's here""#, WHO).play(&[]).succeeds();
    assert!(sshd.home("ops").join("it's here/refit-ops/spool").is_dir());
}

#[test]
fn another_architecture_gets_the_shell_or_the_agent_that_the_user_supplies() {
    let sshd = Sshd::with_config("SetEnv PATH=/run/tools:/usr/bin:/bin");
    let project = project(&sshd, "ops", "", WHO);
    project.play(&[]).succeeds();
    let agents = project.path("agents").display().to_string();
    sshd.exec(&format!(
        r"mkdir /run/tools {agents}; mv home/ops/.cache/refit/agent-* {agents}/refit-agent-vax
          printf '#!/bin/sh\necho Linux vax' >/run/tools/uname; chmod 755 /run/tools/uname"
    ));
    project
        .play(&["-v"])
        .succeeds()
        .says("shell fallback as ops, because there is no agent for Linux vax");
    project
        .env("REFIT_AGENT_DIR", agents)
        .play(&["-v"])
        .succeeds()
        .says("using the agent (uploaded)");
}

#[test]
fn nodes_of_two_architectures_that_share_a_home_folder_leave_each_others_agent_alone() {
    let sshd = Sshd::with_config("SetEnv PATH=/run/tools:/usr/bin:/bin");
    let project = project(&sshd, "ops", "", WHO);
    project.play(&[]).succeeds();
    // 75 is a VAX in an ELF header.
    sshd.exec(
        r"cd home/ops/.cache/refit; cp /bin/true agent-stale; cp /bin/true agent-vax
          printf '\113' | dd of=agent-vax bs=1 seek=18 conv=notrunc; touch -d '8 days ago' agent-*",
    );
    project.play(&["-v"]).succeeds().says("using the agent (cached)");
    wait_until("the agent exits", || !is_running(&sshd, "refit/agent-"));
    let exists = |name| sshd.home("ops").join(".cache/refit").join(name).exists();
    assert!(exists("agent-vax") && !exists("agent-stale"));

    sshd.exec(r"mkdir /run/tools; printf '#!/bin/sh\necho Linux vax' >/run/tools/uname; chmod 755 /run/tools/uname");
    project.play(&["-v"]).succeeds().says("because there is no agent for Linux vax");
}

#[test]
fn a_node_that_allows_no_execution_runs_commands_and_scripts_with_become() {
    let sshd = Sshd::start();
    forbid_execution(&sshd);
    let tasks = format!("    - script: hello.sh 'a b'\n{WHO}");
    let project = project(
        &sshd,
        "careful",
        "ansible_become=true ansible_become_password='{{ known }}'",
        &tasks,
    )
    .file("files/hello.sh", "#!/bin/bash\necho \"${1^^}\" >/run/hello\n");
    project.play(&["-v"]).succeeds().says("no private folder allows execution").says("ran as root");
    assert_eq!(sshd.exec("cat /run/hello; find home/root/.cache/refit -type f"), "A B\n");
}

#[test]
fn an_edit_of_etc_environment_reaches_the_next_command() {
    let sshd = Sshd::start();
    sshd.exec("echo 'KEPT=1\nCHANGED=1\nREMOVED=1' >/etc/environment");
    let tasks = r#"
        - shell: printf 'KEPT=1\nCHANGED="2"\nADDED=3\n' >/etc/environment
        - shell: echo "$KEPT,$CHANGED,$ADDED,$REMOVED" >seen
    "#;
    project(&sshd, "root", "", tasks).play(&[]).succeeds();
    assert_eq!(sshd.exec("cat home/root/seen"), "1,2,3,\n");
}

#[test]
fn environment_and_input_reach_no_command_line_and_no_file() {
    let tasks = r"
        - shell: touch started; until [ -e go ]; do sleep 0.1; done
          args: {stdin: hush-hush}
          environment: {TOKEN: hush-hush}
    ";
    for no_agent in ["", "1"] {
        let sshd = Sshd::start();
        let project = project(&sshd, "ops", "", tasks).env("REFIT_NO_AGENT", no_agent);
        let refit = start_play(&project, &sshd);
        assert!(!is_running(&sshd, "hush-hush"));
        assert_eq!(sshd.exec("grep -rl hush-hush home /var/tmp || true"), "");
        finish_play(refit, &sshd).succeeds();
    }
}

#[test]
fn hosts_that_delegate_to_one_node_do_not_wait_for_each_other() {
    let sshd = Sshd::start();
    let tasks = r"
        - shell: touch {{ inventory_hostname }}; until [ -e a -a -e b -a -e c ]; do sleep 0.1; done
          delegate_to: node
          timeout: 100
    ";
    let project = project(&sshd, "ops", "", tasks);
    project.write("hosts", project.read("hosts") + "a\nb\nc\n");
    project.play(&["--limit", "a,b,c"]).succeeds();
    assert_eq!(sshd.logins(), 1);
    assert_eq!(fs::read_dir(sshd.home("ops")).unwrap().count(), 4);
}
