//! A write never widens access or drops metadata, also where Ansible's does.

use super::{BACKENDS, local, project, shell};
use crate::support::sshd::Sshd;

/// `show FILE` prints all that a write should keep, on one line.
const SHOW: &str = r#"show() {
    echo $(stat -c '%a %u:%g' "$1"; getfacl -cnsE "$1"; getfattr -d "$1" | grep =; getcap "$1" | cut -d ' ' -f 2)
}"#;

/// `dress FILE` makes a file with every kind of metadata, which `show` prints as [`DRESSED`].
const DRESS: &str = r#"dress() {
    echo old >"$1"; chown 12:34 "$1"; setfacl --set u::rwx,u:56:r,g::-,m::rx,o::- "$1"
    setfattr -n user.note -v kept "$1"; setcap cap_net_raw=p "$1"
}"#;
const DRESSED: &str = "750 12:34 user::rwx user:56:r-- group::--- mask::r-x other::--- \
    user.note=\"kept\" cap_net_raw=p\n";

#[test]
fn every_way_of_writing_keeps_it_all_and_so_does_the_backup() {
    for no_agent in BACKENDS {
        let project = local(
            no_agent,
            "
            - lineinfile: {path: d/edited, line: new, backup: true}
            - copy: {dest: d/validated, content: new, validate: cat %s, backup: true}
            - copy: {dest: d/large, src: large}
            - copy: {dest: d/remote, src: hosts, remote_src: true}
            - lineinfile: {path: d/plain, line: new, backup: true}",
        );
        project.write("large", vec![0; 2 << 20]);
        shell(
            &project,
            &format!(
                "{DRESS}; mkdir d; for f in edited validated large remote; do dress d/$f; done
                 echo old >d/plain; chmod 640 d/plain; setfacl -d -m u:78:rwx d"
            ),
        );
        project.play(&[]).succeeds().recap("node", "changed=5");
        let shown = |files| shell(&project, &format!("{SHOW}; for f in {files}; do show $f; done"));
        assert_eq!(shown("d/edited* d/validated* d/large d/remote"), DRESSED.repeat(6));
        assert_eq!(shown("d/plain*"), "640 0:0\n".repeat(2));
        assert_eq!(shell(&project, "ls -A d | wc -l"), "8\n");
    }
}

#[test]
fn a_copy_within_the_node_brings_its_own_but_opens_no_existing_file() {
    for no_agent in BACKENDS {
        let project = local(
            no_agent,
            "
            - copy: {src: source, dest: new, remote_src: true, mode: preserve, owner: '12', group: '34'}
            - copy: {src: source, dest: private, remote_src: true}",
        );
        shell(&project, &format!("{DRESS}; dress source; echo >private; chmod 600 private"));
        project.play(&[]).succeeds();
        assert_eq!(
            shell(&project, &format!("{SHOW}; show new; show private")),
            format!("{DRESSED}600 0:0 user.note=\"kept\" cap_net_raw=p\n")
        );
    }
}

#[test]
fn a_new_owner_gets_no_privilege_and_a_new_mode_caps_the_acl() {
    for no_agent in BACKENDS {
        let project = local(
            no_agent,
            "
            - copy: {content: new, dest: given, owner: root}
            - copy: {content: new, dest: closed, mode: '0700'}",
        );
        shell(&project, &format!("{DRESS}; dress given; chmod u+s given; dress closed"));
        project.play(&[]).succeeds();
        assert_eq!(
            shell(&project, &format!("{SHOW}; show given; show closed")),
            DRESSED.replace("12:34", "0:34").replace(" cap_net_raw=p", "")
                + &DRESSED.replace("750", "700").replace("mask::r-x", "mask::---")
        );
    }
}

#[test]
fn a_link_lends_nothing_unless_the_module_reads_through_it() {
    for no_agent in BACKENDS {
        let project = local(
            no_agent,
            "
            - copy: {content: new, dest: to-dressed}
            - copy: {content: new, dest: to-device}
            - ini_file: {path: to-private, option: a, value: b}
            - ini_file: {path: to-open, option: a, value: b}",
        );
        shell(
            &project,
            &format!(
                "{DRESS}; dress dressed; mknod -m 666 device c 1 3
                 touch private open; chmod 600 private; chmod 666 open
                 for f in dressed device private open; do ln -s $f to-$f; done"
            ),
        );
        project.play(&[]).succeeds();
        assert_eq!(
            shell(&project, &format!("{SHOW}; for f in to-*; do show $f; done")),
            "644 0:0\n644 0:0\n664 0:0\n600 0:0\n"
        );
    }
}

#[test]
fn an_account_without_privileges() {
    let sshd = Sshd::start();
    for no_agent in BACKENDS {
        sshd.exec(
            "set -e; cd home/app; rm -rf fixed plain listed
             mkdir fixed; echo old >fixed/conf; chmod 666 fixed/conf
             echo old >plain; chmod 2674 plain; echo old >listed; setfacl --set u::rw,u:app:rw,g::rw,o::- listed",
        );
        let tasks = "
            - lineinfile: {path: '{{ item }}', line: new}
              loop: [plain, listed]
            - copy: {dest: fixed/conf, content: \"new\\n\", validate: grep new %s}
              environment: {ANSIBLE_UNSAFE_WRITES: '1'}
            - lineinfile: {path: fixed/conf, line: more, unsafe_writes: true}
            - copy: {dest: fixed/conf, content: refused, unsafe_writes: false}
              environment: {ANSIBLE_UNSAFE_WRITES: '1'}";
        project(&format!("node {}", sshd.host_vars("app")), no_agent, tasks)
            .play(&[])
            .exits(2)
            .says("Destination fixed not writable")
            .recap("node", "changed=3");
        // The account cannot keep the group, and its own group gets no more than others had.
        assert_eq!(
            sshd.exec(&format!("{SHOW}; cd home/app; show plain; show listed; cat fixed/conf")),
            "644 61003:61003\n\
             660 61003:61003 user::rw- user:61003:rw- group::--- mask::rw- other::---\n\
             new\nmore\n"
        );
    }
}

#[test]
fn a_bind_mount_is_written_in_place_but_a_full_disk_is_not() {
    let sshd = Sshd::start();
    sshd.exec(
        "set -e; cd /run; touch real bound; mount --bind real bound
         mkdir small; mount -t tmpfs -o size=64k tmpfs small; echo old >small/file",
    );
    for no_agent in BACKENDS {
        sshd.exec("echo a long old line >/run/real; chmod 644 /run/real");
        let tasks = "
            - replace: {path: /run/bound, regexp: .+, replace: new, mode: '0600', unsafe_writes: true}
            - copy: {dest: /run/small/file, content: \"{{ 'x' * 200000 }}\", unsafe_writes: true}";
        let project = project(&format!("node {}", sshd.host_vars("root")), no_agent, tasks);
        project.play(&[]).exits(2).says("No space left on device");
        assert_eq!(sshd.exec("cd /run; stat -c %a real; cat real small/file"), "600\nnew\nold\n");
    }
}
