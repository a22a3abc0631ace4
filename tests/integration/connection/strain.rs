//! Hosts that are shared, full, oddly named or changed, and sudo that is not the usual one.

use std::process::Stdio;

use super::{WHO, project};
use crate::support::project::Output;
use crate::support::sshd::Sshd;

#[test]
fn runs_that_share_a_new_host_each_get_their_own_output() {
    let tasks = r"
        - shell: touch here-{{ me }}; until [ $(ls here-* | wc -l) = 3 ]; do sleep 0.1; done; echo {{ me }} | tee -a ran
          register: said
          failed_when: said.stdout != me
        - copy: {content: '{{ me * 100000 }}', dest: shared}
    ";
    for no_agent in ["", "1"] {
        let sshd = Sshd::start();
        let project = project(&sshd, "ops", "", tasks).env("REFIT_NO_AGENT", no_agent);
        let runs = ["me=a", "me=b", "me=c"].map(|me| {
            let mut refit = project.command(["run", "-i", "hosts", "play.yml", "-e", me]);
            refit.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
        });
        for run in runs {
            Output::from(run.wait_with_output().unwrap()).succeeds();
        }
        assert_eq!(sshd.exec("sort home/ops/ran"), "a\nb\nc\n");
        let shared = sshd.exec("cat home/ops/shared");
        assert!(["a", "b", "c"].iter().any(|me| shared == me.repeat(100_000)));
    }
}

#[test]
fn a_full_disk_on_the_jump_host_fails_a_fetch_and_keeps_the_old_file() {
    let sshd = Sshd::start();
    sshd.exec("head -c 300000 /dev/zero >home/ops/large");
    let project = project(&sshd, "ops", "", "- fetch: {src: large, dest: small/file, flat: true}");
    let script = r#"mkdir small; mount -t tmpfs -o size=64k tmpfs small; echo old >small/file
        "$0" run -i hosts play.yml; echo "exit $?:" $(ls -A small) $(cat small/file)"#;
    let mut unshare = project.program("unshare");
    unshare.args(["--mount", "sh", "-c", script, env!("CARGO_BIN_EXE_refit")]);
    Output::from(unshare.output().unwrap()).says("No space left").says("exit 2: file old");
}

#[test]
fn a_long_host_name_and_a_long_home_need_no_long_socket_path() {
    let sshd = Sshd::start();
    let (name, project) = ("n".repeat(240), project(&sshd, "ops", "", WHO));
    project.write("hosts", format!("{name} {} ansible_become=true\n", sshd.host_vars("ops")));
    project.write(&format!("{name}/keep"), "");
    let long = project.path(&name).display().to_string();
    project
        .env("TMPDIR", &long)
        .env("XDG_RUNTIME_DIR", long)
        .play(&[])
        .succeeds()
        .says("ran as root");
}

#[test]
fn sudo_may_wrap_the_prompt_in_words_of_its_own() {
    let sshd = Sshd::start();
    // sudo-rs shows the prompt that it is given as "[sudo: PROMPT] Password:".
    sshd.exec(
        r#"cat >wrapping-sudo <<'END'
#!/bin/sh
for word; do
    shift
    [ "$last" = -p ] && set -- "$@" "[sudo: $word] Password: " || set -- "$@" "$word"
    last=$word
done
exec sudo "$@"
END
chmod 755 wrapping-sudo"#,
    );
    let variables = format!(
        "ansible_become=true ansible_become_password='{{{{ known }}}}' ansible_become_exe={}",
        sshd.path("wrapping-sudo").display()
    );
    let project = project(&sshd, "careful", &variables, WHO);
    project.play(&[]).succeeds().says("ran as root");
    project
        .play(&["-e", "ansible_become_password=mistaken"])
        .exits(2)
        .says("Incorrect sudo password");
}

#[test]
fn a_host_key_that_changes_over_a_reboot_is_named() {
    let sshd = Sshd::start();
    let folder = sshd.path("").display().to_string();
    sshd.exec(&format!(
        r"echo first >id; cat >restart <<'END'
#!/bin/sh
cd {folder}; rm host_key*; ssh-keygen -q -t ed25519 -N '' -f host_key
END
chmod 755 restart"
    ));
    let tasks = format!(
        "- reboot: {{reboot_command: restart, search_paths: [{folder}], boot_time_command: cat {folder}/id, reboot_timeout: 5}}"
    );
    project(&sshd, "root", "", &tasks)
        .play(&[])
        .exits(2)
        .says("Timed out waiting")
        .says("Host key verification failed");
}
