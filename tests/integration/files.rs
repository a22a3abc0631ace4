//! What the file modules promise beyond Ansible's recorded answers.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use crate::support::Project;
use crate::support::sshd::Sshd;

fn with_tasks(tasks: &str) -> Project {
    Project::local(&format!("- hosts: all\n  gather_facts: false\n  tasks:{tasks}"))
}

#[test]
fn a_large_file_goes_there_and_back() {
    let project = with_tasks(
        "
        - copy: {src: large, dest: there}
        - copy: {src: large, dest: there}
        - fetch: {src: there, dest: back, flat: true}",
    );
    let content: Vec<u8> = (0..1_500_000_u32).flat_map(u32::to_be_bytes).collect();
    project.write("large", &content);
    project.play(&[]).succeeds().recap("node", "ok=3 changed=2");
    assert!(fs::read(project.path("back")).unwrap() == content);
}

#[test]
fn fetch_stays_inside_its_destination() {
    let project = with_tasks("\n        - fetch: {src: deep/../../project/hosts, dest: got}")
        .file("deep/file", "");
    project.play(&[]).exits(2).says("directory traversal");
    assert!(!project.path("got").exists());
}

#[test]
fn an_odd_name_stays_data() {
    let project = with_tasks(
        r#"
        - copy: {content: "a\n", dest: &odd "-it's \"$(touch owned)\"\n.$(touch owned)", validate: "sh -c 'grep a %s'"}
        - lineinfile: {path: *odd, line: b, validate: grep b %s}
        - file: {path: *odd, state: touch}"#,
    );
    project.play(&[]).succeeds();
    assert_eq!(project.read("-it's \"$(touch owned)\"\n.$(touch owned)"), "a\nb\n");
    assert!(!project.path("owned").exists());
}

#[test]
fn an_edit_keeps_the_owner_and_mode() {
    let project = with_tasks(
        "\n        - lineinfile: {path: conf, line: b}\n        - copy: {content: c, dest: conf}",
    );
    project.write("conf", "a\n");
    chown(project.path("conf"), Some(12), Some(34)).expect("this test needs root");
    fs::set_permissions(project.path("conf"), fs::Permissions::from_mode(0o2750)).unwrap();
    project.play(&[]).succeeds().recap("node", "changed=2");
    let after = fs::metadata(project.path("conf")).unwrap();
    assert_eq!((after.uid(), after.gid(), after.mode() & 0o7777), (12, 34, 0o2750));
}

#[test]
fn a_rejected_file_leaves_nothing_behind() {
    let project = with_tasks(
        "\n        - copy: {content: new, dest: etc/conf, validate: 'false %s', backup: true}",
    )
    .file("etc/conf", "old");
    project.play(&[]).exits(2).says("failed to validate");
    assert_eq!(project.read("etc/conf"), "old");
    assert_eq!(fs::read_dir(project.path("etc")).unwrap().count(), 1);
}

#[test]
fn check_mode_shows_the_diff_and_changes_nothing() {
    let project = with_tasks("\n        - copy: {content: \"new\\n\", dest: conf}\n        - file: {path: conf, mode: '0400'}").file("conf", "old\n");
    project.play(&["--check", "--diff"]).succeeds().says("-old").says("+new").says("+mode: 0400");
    assert_eq!(project.read("conf"), "old\n");
}

#[test]
fn a_tilde_in_the_destination_of_a_fetch_is_the_home_folder() {
    let project = with_tasks("\n        - fetch: {src: /etc/passwd, dest: '~'}");
    project.play(&[]).succeeds();
    assert!(project.home().join("node/etc/passwd").is_file());
    assert!(!project.path("~").exists());
}

#[test]
fn a_touch_that_fails_leaves_nothing() {
    let project = with_tasks(
        "
        - file: {path: /var/tmp/flag, state: touch, owner: root}
          become: true
          become_user: nobody",
    );
    let sshd = Sshd::start();
    project.write("hosts", format!("node {}", sshd.host_vars("root")));
    project.play(&[]).exits(2).says("Operation not permitted");
    assert_eq!(sshd.exec("ls /var/tmp/flag 2>/dev/null || echo gone"), "gone\n");
}

#[test]
fn a_copied_folder_keeps_its_acls_and_attributes() {
    let project = with_tasks(
        "
        - shell: |
            mkdir -p from/inner
            setfacl --set u::rwx,u:56:rwx,g::-,o::-,d:u::rwx,d:g::r,d:o::- from/inner
            setfattr -n user.note -v kept from/inner
        - copy: {src: from/, dest: to, remote_src: true}
        - shell: for top in from to; do (cd $top; getfattr -dm- inner; stat -c %a inner) >$top.txt; done",
    );
    project.play(&[]).succeeds();
    assert!(project.read("from.txt").contains("system.posix_acl_default"));
    assert_eq!(project.read("to.txt"), project.read("from.txt"));
}

#[test]
fn a_result_s_diff_is_not_shown_with_the_result() {
    let project = with_tasks(
        "
        - lineinfile: {path: conf, regexp: ^key, line: 'key {{ item }}'}
          loop: [new]",
    )
    .file("conf", "key old\n");
    project.play(&["--diff", "-v"]).succeeds().says("-key old").never_says("before_header");
}
