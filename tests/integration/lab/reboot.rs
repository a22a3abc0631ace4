//! A node that really reboots.

use std::fs;

use super::harness::Lab;
use super::run::assert_mentions;
use crate::system::{CASES, assert_same_as_ansible};

#[test]
#[ignore = "needs root and minutes of the whole machine: scripts/test --full runs it"]
fn the_module_does_as_ansible_and_a_command_that_is_cut_off_is_not_run_again() {
    let lab = Lab::up("reboot", 1, 1);
    lab.start(&format!("{CASES}/reboot.yml"), &["--limit", "w1", "-e", "out=/root"]).succeeds();
    assert_same_as_ansible("reboot", &lab.ssh("w1", "cat /root/results.json"));

    let playbook = lab.folder.join("cut-off.yml");
    let line = "echo once >>/root/runs; echo going down; sync; systemctl reboot; sleep 600";
    let play = format!("- hosts: w1\n  become: true\n  tasks:\n    - shell: {line}\n");
    fs::write(&playbook, play).expect("write the playbook");
    let printed = lab.start(&playbook.display().to_string(), &[]).fails();
    assert_mentions(&printed, &["going down"]);
    assert_eq!(lab.ssh("w1", "cat /root/runs"), "once");
}
