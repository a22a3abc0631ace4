//! The node is a real sshd. A script stands in for the reboot: it changes the file that holds the boot id.

use crate::support::Project;
use crate::support::sshd::Sshd;

fn reboot_with(node: &Sshd, new_id: &str, timeout: u32) -> Project {
    let folder = node.path("").display().to_string();
    node.exec(&format!(
        "echo first >id; printf '#!/bin/sh\\nprintf \"{new_id}\" >{folder}/id\\n' >restart; chmod +x restart"
    ));
    let play = format!(
        "
        - hosts: all
          gather_facts: false
          tasks:
            - reboot:
                reboot_command: restart
                search_paths: [{folder}]
                boot_time_command: cat {folder}/id
                reboot_timeout: {timeout}
            - wait_for_connection:
        "
    );
    Project::new()
        .file("hosts", &format!("node {}", node.host_vars("root")))
        .file("play.yml", &play)
}

#[test]
fn a_changed_boot_id_ends_the_wait() {
    let node = Sshd::start();
    reboot_with(&node, "second", 120).play(&[]).succeeds().recap("node", "ok=2 changed=1");
}

#[test]
fn an_empty_boot_id_is_not_a_new_one() {
    let node = Sshd::start();
    reboot_with(&node, "", 5).play(&[]).exits(2).says("Timed out waiting").says("no valid boot id");
}

#[test]
fn a_node_whose_boot_id_cannot_be_read_is_not_rebooted() {
    let node = Sshd::start();
    let project = reboot_with(&node, "second", 120);
    node.exec(": >id");
    project.play(&[]).exits(2).says("no valid boot id").never_says("Timed out");
    assert_eq!(node.exec("cat id"), "");
}

#[test]
fn the_jump_host_is_never_rebooted() {
    let play = "[{hosts: all, gather_facts: false, tasks: [reboot: {reboot_command: 'true'}]}]";
    Project::local(play).play(&[]).exits(2).says("would reboot the jump host");
}
