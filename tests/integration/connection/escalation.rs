use super::{WHO, project, run_folder_holds};
use crate::support::sshd::Sshd;

const WITH_PASSWORD: &str = "ansible_become=true ansible_become_password='{{ known }}'";

#[test]
fn sudo_with_a_password_reaches_root_and_another_account() {
    let sshd = Sshd::start();
    let project = project(&sshd, "careful", WITH_PASSWORD, WHO);
    project.play(&["-vvv"]).succeeds().says("ran as root").never_says("s3cret");
    assert!(!run_folder_holds(&project, "s3cret"));
    let ansible_defaults = "ansible_become_user=app ansible_become_flags='-H -S -n'";
    project.play(&["-e", ansible_defaults]).succeeds().says("ran as app");
}

#[test]
fn a_password_that_sudo_does_not_ask_for_goes_nowhere() {
    let sshd = Sshd::start();
    project(&sshd, "ops", WITH_PASSWORD, WHO).play(&[]).succeeds().says("ran as root");
}

#[test]
fn su_takes_the_password_of_the_account() {
    let sshd = Sshd::start();
    let project = project(&sshd, "app", &format!("{WITH_PASSWORD} ansible_become_method=su"), WHO);
    project.play(&[]).succeeds().says("ran as root");
    project
        .play(&["-e", "ansible_become_password=mistaken"])
        .exits(2)
        .says("Authentication failure");
}

#[test]
fn each_refusal_of_sudo_fails_the_task_and_is_named() {
    let sshd = Sshd::start();
    let refusal = |account, variables| {
        let output = project(&sshd, account, variables, WHO).play(&[]);
        output.exits(2).recap("node", "failed=1 unreachable=0").says("cannot become root");
        output
    };
    refusal("careful", "ansible_become=true").says("Missing sudo password");
    refusal("careful", "ansible_become=true ansible_become_password=mistaken")
        .says("Incorrect sudo password");
    refusal("app", WITH_PASSWORD).says("app is not in the sudoers file");
    refusal("ops", "ansible_become=true ansible_become_exe=absent-sudo")
        .says("absent-sudo: not found");
    sshd.exec("echo 'app ALL=(ALL) /usr/bin/id\nDefaults:ops requiretty' >>/etc/sudoers");
    refusal("app", WITH_PASSWORD).says("is not allowed to execute").never_says("r_private");
    refusal("ops", "ansible_become=true").says("requiretty");
}

#[test]
fn an_account_without_a_home_gets_another_folder() {
    let sshd = Sshd::start();
    let project = project(&sshd, "ops", "ansible_become=true ansible_become_user=nobody", WHO);
    project.play(&[]).succeeds().says("ran as nobody");
    assert_eq!(sshd.exec("stat -c '%U %a' /var/tmp/refit-nobody"), "nobody 700\n");
}
