//! `refit vault` against files that `ansible-vault` wrote, with a fixed salt so that bytes compare.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::{Stage, folder};

fn stage() -> Stage {
    Stage::new(&folder("vault"))
}

impl Stage {
    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.join(name)).unwrap()
    }

    fn vault(&self, arguments: &str) -> String {
        let output = self.run(&format!("vault {arguments}"));
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn refusal(&self, arguments: &str) -> String {
        let output = self.run(arguments);
        assert!(!output.status.success());
        String::from_utf8(output.stderr).unwrap()
    }
}

#[test]
fn encrypts_to_the_bytes_that_ansible_does() {
    let stage = stage();
    for (arguments, answer) in [
        ("encrypt plain.yml --output - --vault-password-file password", "default.vault"),
        ("encrypt plain.yml --output - --vault-id prod@keys-client", "prod.vault"),
        ("encrypt_string --vault-id password -n one -n two first 0123456789abcdef", "strings.yml"),
    ] {
        assert_eq!(stage.vault(arguments), stage.read(answer));
    }
}

#[test]
fn the_salt_is_random_unless_it_is_set() {
    let stage = stage();
    fs::remove_file(stage.folder.join("ansible.cfg")).unwrap();
    let encrypt = || stage.vault("encrypt plain.yml --output - --vault-id password");
    assert_ne!(encrypt(), encrypt());
}

#[test]
fn every_password_is_tried_unless_ids_must_match() {
    let stage = stage();
    let both = "view default.vault prod.vault --vault-id x@password --vault-id prod@keys-client";
    assert_eq!(stage.vault(both), stage.read("plain.yml").repeat(2));
    fs::write(stage.folder.join("ansible.cfg"), "[defaults]\nvault_id_match = yes").unwrap();
    assert!(stage.refusal(&format!("vault {both}")).contains("decryption failed"));
}

#[test]
fn rekey_and_decrypt_keep_the_mode() {
    let stage = stage();
    stage.vault("rekey default.vault --vault-id password --new-vault-id prod@keys-client");
    assert_eq!(stage.read("default.vault"), stage.read("prod.vault"));
    stage.vault("decrypt default.vault --vault-id prod@keys-client");
    assert_eq!(stage.read("default.vault"), stage.read("plain.yml"));
    let metadata = stage.folder.join("default.vault").metadata().unwrap();
    assert_eq!(metadata.permissions().mode() & 0o777, 0o644);
}

#[test]
fn the_editor_changes_and_creates_files() {
    let stage = stage();
    stage.vault("edit prod.vault --vault-id password --vault-id prod@keys-client");
    assert!(stage.read("prod.vault").starts_with("$ANSIBLE_VAULT;1.2;AES256;prod\n"));
    let edited = stage.vault("view prod.vault --vault-id prod@keys-client");
    assert_eq!(edited, stage.read("plain.yml") + "added: true\n");
    stage.vault("create new/file.yml --skip-tty-check --vault-id password");
    assert_eq!(stage.vault("view new/file.yml --vault-id password"), "added: true\n");
}

#[test]
fn a_refusal_says_why_and_changes_no_file() {
    let stage = stage();
    fs::write(stage.folder.join("cut.vault"), &stage.read("default.vault")[..101]).unwrap();
    let before = ["default.vault", "plain.yml"].map(|name| stage.read(name));
    for (arguments, cause) in [
        ("vault decrypt default.vault prod.vault --vault-id password", "decryption failed"),
        ("vault decrypt cut.vault --vault-id password", "damaged"),
        ("vault decrypt plain.yml --vault-id password", "not vault-encrypted"),
        ("vault encrypt plain.yml default.vault --vault-id password", "already encrypted"),
        (
            "vault encrypt plain.yml --vault-id a@password --vault-id b@password",
            "--encrypt-vault-id",
        ),
        ("vault encrypt plain.yml", "no terminal; use --vault-password-file"),
        ("vault view default.vault --vault-id other@keys-client", "the script failed"),
    ] {
        let refusal = stage.refusal(arguments);
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert_eq!(["default.vault", "plain.yml"].map(|name| stage.read(name)), before);
}

#[test]
fn only_the_hosts_in_use_need_their_vault_password() {
    let stage = stage();
    fs::write(stage.folder.join("hosts"), "test1\n[prod]\nprod1").unwrap();
    fs::create_dir(stage.folder.join("group_vars")).unwrap();
    fs::rename(stage.folder.join("prod.vault"), stage.folder.join("group_vars/prod")).unwrap();
    assert!(stage.run("inventory -i hosts --host test1").status.success());
    assert!(stage.refusal("inventory -i hosts --host prod1").contains("group_vars/prod"));
    let output = stage.run("inventory -i hosts --host prod1 --yaml --vault-id prod@keys-client");
    assert_eq!(String::from_utf8_lossy(&output.stdout), stage.read("plain.yml"));
}

#[test]
fn a_password_can_be_piped_and_an_included_vault_is_not_shown() {
    let stage = stage();
    fs::write(stage.folder.join("twice.yml"), "shelf: teapot\nshelf: kettle\n").unwrap();
    stage.vault("encrypt twice.yml --vault-id password");
    let output =
        (stage.refit().args(["exec", "localhost", "-m", "include_vars", "-a", "twice.yml"]))
            .args(["-v", "--ask-vault-pass"])
            .stdin(fs::File::open(stage.folder.join("password")).unwrap())
            .output()
            .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success(), "{text}");
    assert!(text.contains("output has been hidden") && text.contains("duplicate"), "{text}");
    assert!(!text.contains("shelf") && !text.contains("kettle"), "{text}");

    let task = "{include_vars: twice.yml, register: it, until: it.attempts == 2, delay: 0}";
    let play = format!("- {{hosts: localhost, gather_facts: false, tasks: [{task}]}}");
    fs::write(stage.folder.join("again.yml"), play).unwrap();
    let text =
        String::from_utf8(stage.run("run again.yml -vv --vault-id password").stdout).unwrap();
    assert!(text.contains("Result was") && !text.contains("kettle"), "{text}");
}
