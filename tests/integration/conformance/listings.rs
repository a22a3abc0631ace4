//! `refit inventory` against `ansible-inventory`.

use std::fs;

use serde_json::Map;

use super::{Stage, cases, compare, folder};

#[test]
fn listings_are_those_of_ansible() {
    compare(&cases("listings", ""), |stage| {
        let (mut answers, mut complaints) = (Map::new(), String::new());
        for command in stage.lines("commands") {
            let output = stage.run(&format!("inventory {command}"));
            let content = stage.content(&output.stdout, true);
            answers.insert(command, if output.status.success() { content } else { "fails".into() });
            complaints += &String::from_utf8_lossy(&output.stderr);
        }
        (answers.into(), complaints)
    });
}

#[test]
fn a_yaml_listing_reads_back_as_the_same_inventory() {
    for (case, source) in [("ini-values", "hosts"), ("yaml-forms", "hosts.yml")] {
        let stage = Stage::new(&folder("listings").join(case));
        stage.run(&format!("inventory -i {source} --list --yaml --export --output copy.yml"));
        let variables = |source| {
            let output = stage.run(&format!("inventory -i {source} --list"));
            stage.content(&output.stdout, true)["json"]["_meta"]["hostvars"].take()
        };
        assert!(!variables(source).as_object().unwrap().is_empty());
        assert_eq!(variables("copy.yml"), variables(source));
    }
}

#[test]
fn files_saved_on_windows_give_the_same_listing() {
    for (case, source) in [("ini-sections", "hosts"), ("yaml-forms", "hosts.yml")] {
        let stage = Stage::new(&folder("listings").join(case));
        let list = || stage.run(&format!("inventory -i {source} --list")).stdout;
        let clean = list();
        let text = format!("\u{feff}{}", stage.lines(source).join("\r\n"));
        let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for saved in [text.into_bytes(), utf16] {
            fs::write(stage.folder.join(source), saved).unwrap();
            assert_eq!(list(), clean);
        }
    }
}

#[test]
fn faults_name_their_place_and_cause() {
    let stage = Stage::new(&folder("listings/ini-faults"));
    for (name, text, words) in [
        ("hosts", "[a]\nh word", ["hosts:2:1", "name=value"]),
        ("hosts", "h kube_version=1.30", ["hosts:1:1", "read as the number 1.3"]),
        ("hosts", "h[0:999][0:999]", ["hosts:1:1", "limit of 100000 hosts"]),
        ("hosts", "h[0:99999999999999]", ["hosts:1:1", "limit of 100000 hosts"]),
        ("hosts.yml", "all:\n\thosts:", ["hosts.yml:2:1", "tab"]),
        ("hosts.yml", "all:\n  host: {a: }", ["hosts.yml:2:3", "did you mean `hosts`"]),
        (
            "hosts.yml",
            "plugin: amazon.aws.aws_ec2",
            ["hosts.yml:1:1", "the inventory plugin `amazon.aws.aws_ec2`"],
        ),
        ("ansible.cfg", "[defaults]\nprecedence = x", ["ansible.cfg:2:1", "does not honour"]),
        ("ansible.cfg", "[defaults]\nforks = many", ["ansible.cfg:2:1", "whole number"]),
    ] {
        fs::write(stage.folder.join(name), text).unwrap();
        let output = stage.run(&format!("inventory -i {name} --list"));
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(words.iter().all(|word| stderr.contains(word)), "{stderr}");
    }
}
