use std::thread::sleep;
use std::time::Duration;

use super::{play, with_ansible};
use crate::support::Project;

const STARTS: &str = "for ansible-core";
const GREET: &str = "
    #!/usr/bin/python
    from ansible.module_utils.basic import AnsibleModule
    from ansible.module_utils.words import WORD
    module = AnsibleModule(dict(pin=dict(no_log=True)))
    module.exit_json(said='hello ' + WORD)
";

/// A project whose module is packed and kept.
fn packed() -> Project {
    let tasks = "
        - greet: {pin: correct-horse-battery}
          register: greeting
        - debug: {msg: '{{ greeting.said }}, correct-horse-battery'}
    ";
    let project = Project::local(&play(tasks))
        .file("library/greet.py", GREET)
        .file("ansible.cfg", "[defaults]\nmodule_utils = first:second\n")
        .file("second/words.py", "WORD = 'world'")
        .env("REFIT_LOG", "refit::python::process=debug");
    let project = with_ansible(project);
    // Nothing is kept of files that changed in the second in which the run began.
    sleep(Duration::from_millis(1100));
    project.play(&[]).succeeds().says("hello world").says(STARTS);
    project
}

#[test]
fn a_later_run_needs_no_ansible_to_pack_and_mask_until_the_shared_code_changes() {
    let project = packed();
    project.play(&[]).succeeds().says("hello world").never_says(STARTS).never_says("correct-horse");
    project.file("second/words.py", "WORD = 'earth'").play(&[]).succeeds().says("hello earth");
}

#[test]
fn an_edited_module_is_packed_again() {
    let project = packed().file("library/greet.py", &GREET.replace("hello", "howdy"));
    project.play(&[]).succeeds().says("howdy world");
}

#[test]
fn new_shared_code_hides_what_was_packed() {
    for folder in ["first", "module_utils"] {
        let project = packed().file(&format!("{folder}/words.py"), "WORD = 'moon'");
        project.play(&[]).succeeds().says("hello moon");
    }
}

#[test]
fn a_damaged_entry_is_packed_again() {
    let project = packed();
    let entry = project.home().join(".cache/refit/modules").read_dir().unwrap().next().unwrap();
    let file = std::fs::File::options().write(true).open(entry.unwrap().path()).unwrap();
    file.set_len(file.metadata().unwrap().len() - 100).unwrap();
    project.play(&[]).succeeds().says("hello world").says(STARTS);
}
