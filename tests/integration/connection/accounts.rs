//! Each task gets what a new sudo would give it, and refit's own sessions are in nobody's way.

use super::{both_ways, project};
use crate::support::sshd::Sshd;

#[test]
fn changes_to_an_account_reach_its_next_task_and_its_session_stops_none() {
    let tasks = r#"
        - shell: echo session required pam_limits.so >>/etc/pam.d/sudo; groupadd extra
          become: true
        - &look
          shell: echo $(id -u) $(id -Gn) $(ulimit -n) $SHELL ${HOME##*/} >>/run/seen
          become: true
          become_user: app
        - {user: {name: app, groups: extra, shell: /bin/bash}, become: true}
        - *look
        - {copy: {dest: /etc/security/limits.d/app.conf, content: "app - nofile 777\n"}, become: true}
        - *look
        - {command: sudo usermod -u 61009 app}
        - *look
        - {user: {name: app, home: "~ops/../moved", move_home: true}, become: true}
        - *look
        - {script: remove.sh, become: true}
        - {command: id app, register: gone, failed_when: gone.rc == 0}
    "#;
    both_ways(tasks, |sshd, project| {
        project.write("remove.sh", "#!/bin/sh\nuserdel app\n");
        sshd.exec("install -m 666 /dev/null /run/seen; echo app - nofile 888 >/etc/security/limits.d/app.conf");
        project.play(&[]).succeeds();
        assert_eq!(
            sshd.exec("cat /run/seen"),
            "61003 app 888 /bin/sh app\n\
             61003 app extra 888 /bin/bash app\n\
             61003 app extra 777 /bin/bash app\n\
             61009 app extra 777 /bin/bash app\n\
             61009 app extra 777 /bin/bash moved\n"
        );
        assert_eq!(sshd.logins(), 1);
    });
}

#[test]
fn sudo_is_asked_again_only_when_its_answer_may_differ() {
    let tasks = r"
        - {command: 'true', loop: [1, 2, 3]}
        - copy: {dest: /run/file, content: text}
        - {command: 'true', vars: {ansible_become: false}}
        - shell: groupadd extra; usermod -aG extra root
        - {shell: id -Gn | grep extra, loop: [1, 2, 3]}
        - lineinfile: {path: /etc/sudoers, regexp: ^ops, state: absent}
        - command: 'true'
    ";
    both_ways(tasks, |sshd, project| {
        sshd.exec("echo 'Defaults logfile=/run/sudo.log, !log_denied' >>/etc/sudoers");
        project.write("group_vars/all.json", r#"{"ansible_become": true}"#);
        project.play(&[]).exits(2).recap("node", "ok=6 failed=1").says("cannot become root");
        assert_eq!(sshd.exec("grep -c COMMAND= /run/sudo.log"), "2\n");
        assert_eq!(sshd.logins(), 1);
    });
}

#[test]
fn a_task_keeps_its_session_while_other_hosts_work_on_the_same_machine() {
    let tasks = r#"
        - copy: {dest: ~/checked, content: text, validate: "sh -c 'touch /run/lock/begun; until [ -e /run/lock/go ]; do sleep 0.1; done' %s"}
          become: true
          become_user: app
          when: inventory_hostname == 'node'
        - shell: until [ -e /run/lock/begun ]; do sleep 0.1; done; groupadd extra
          become: true
          when: inventory_hostname == 'other'
        - shell: touch /run/lock/go
          become: true
          become_user: app
    "#;
    both_ways(tasks, |sshd, project| {
        sshd.exec("mkdir -m 777 /run/lock");
        project
            .write("hosts", format!("{}other {}\n", project.read("hosts"), sshd.host_vars("ops")));
        project.write("ansible.cfg", "[defaults]\nstrategy = free\n");
        project.play(&[]).succeeds();
        assert_eq!(sshd.exec("cat home/app/checked"), "text");
    });
}

#[test]
fn the_account_of_an_earlier_login_can_be_removed() {
    let tasks = r"
        - {ping: , vars: {ansible_user: app}}
        - {user: {name: app, state: absent}, become: true}
    ";
    both_ways(tasks, |_, project| _ = project.play(&[]).succeeds().recap("node", "changed=1"));
}

#[test]
fn login_shells_and_programs_with_arguments_become_the_account() {
    let tasks = r#"
        - become: true
          become_user: app
          vars: {ansible_become_password: "{{ known }}"}
          block:
            - {shell: 'echo export STAGE=1 >.profile', become_flags: -i}
            - {shell: '[ $STAGE = 1 ] && [ $PWD = $HOME ] && echo export STAGE=2 >.profile', become_flags: -i}
            - {shell: '[ $STAGE = 2 ]', become_flags: -i}
            - {shell: '[ $(id -un) = app ]', become_flags: -H -S -n --shell}
            - {shell: '[ $(id -un)$STAGE = app2 ]', become_method: su, become_exe: sudo su -}
            - {shell: '[ $(id -un) = app ]', become_method: su, become_exe: 'sudo -p "Password: " su'}
            - {shell: '[ $(id -un) = root ]', become_user: ''}
            - {shell: '[ $PWD = /var ]', vars: {ansible_sudo_chdir: /var}}
    "#;
    both_ways(tasks, |_, project| {
        project.play(&["-e", "ansible_user=careful"]).succeeds().recap("node", "ok=8");
    });
}

#[test]
fn a_command_gets_an_empty_folder_where_it_cannot_read_that_of_the_login() {
    let tasks = r#"
        - become: true
          become_user: app
          block:
            - command: find /etc/hostname
            - shell: '[ -z "$(ls -A)" ] && echo text >relative'
              loop: [1, 2]
            - find: {paths: /etc/pam.d}
    "#;
    both_ways(tasks, |sshd, project| {
        sshd.exec("chmod 700 home/ops");
        project.play(&[]).succeeds();
        assert_eq!(sshd.exec("find home -name relative"), "");
    });
}

#[test]
fn user_expands_paths_keeps_a_public_key_and_needs_no_shadow_entry() {
    let sshd = Sshd::start();
    sshd.exec(
        "echo plain:hash:4321:4321::/nonexistent:/bin/sh >>/etc/passwd
         mkdir home/app/.ssh; echo kept >kept; ln -s $PWD/kept home/app/.ssh/id_rsa.pub",
    );
    let tasks = r"
        - user: {name: app, shell: ~/own, generate_ssh_key: true}
        - user: {name: plain, expires: -1, password_lock: true, create_home: false}
    ";
    project(&sshd, "root", "", tasks).play(&[]).succeeds().says("so no key is made");
    assert_eq!(
        sshd.exec("cat home/app/.ssh/*; getent passwd app | cut -d: -f7"),
        format!("kept\n{}/own\n", sshd.home("root").display())
    );
    sshd.exec("grep -q '^plain:!hash:' /etc/passwd /etc/shadow");
}
