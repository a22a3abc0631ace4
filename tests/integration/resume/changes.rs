//! A module's change that reached the node is not made again.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::{Running, failed, project, ran, resume};
use crate::support::Project;
use crate::support::project::files_below;
use crate::support::relay::Relay;
use crate::support::sshd::Sshd;

const QUIET: &str = "CMDLINE=\"quiet\"\n";
const EDITED: &str = "CMDLINE=\"quiet cgroup_enable=memory\"\n";

type Condition = Arc<dyn Fn() -> bool + Send + Sync>;

/// A node that sees the project's folder, behind a link that can hold back the answer to a change.
struct Scene {
    project: Project,
    holds: Arc<Mutex<Option<Condition>>>,
    _link: Relay,
    _sshd: Sshd,
}

impl Scene {
    fn new(hosts: &str, play: &str, no_agent: &str) -> Self {
        let (sshd, holds) = (Sshd::start(), Arc::new(Mutex::new(None::<Condition>)));
        let shared = Arc::clone(&holds);
        let link = Relay::link(sshd.port, Duration::ZERO, move || {
            shared.lock().as_ref().is_some_and(|holds| holds())
        });
        let project = Project::new()
            .file("hosts", &format!("{hosts} {}\n", link.host_vars(&sshd, "root")))
            .file("play.yml", play)
            .file("grub", QUIET)
            .env("REFIT_NO_AGENT", no_agent);
        Self { project, holds, _link: link, _sshd: sshd }
    }

    /// Kills refit once the node has changed the project's folder so, before refit hears of it.
    fn kill_when(&self, running: fn(&Project) -> Running<'_>, has_changed: fn(&Path) -> bool) {
        let folder = self.project.path("");
        let condition: Condition = Arc::new(move || has_changed(&folder));
        *self.holds.lock() = Some(Arc::clone(&condition));
        running(&self.project).until(&*condition).kill();
        *self.holds.lock() = None;
    }

    fn play_until(&self, has_changed: fn(&Path) -> bool) {
        self.kill_when(|project| Running::play(project), has_changed);
    }

    fn resume_until(&self, has_changed: fn(&Path) -> bool) {
        self.kill_when(|project| Running::resume(project), has_changed);
    }
}

fn holds(folder: &Path, file: &str, text: &str) -> bool {
    fs::read_to_string(folder.join(file)).is_ok_and(|content| content.contains(text))
}

/// The contents of the files in the project whose names start so.
fn contents(project: &Project, start: &str) -> Vec<String> {
    let mut files = files_below(&project.path(""));
    files.retain(|path| path.file_name().unwrap().to_str().unwrap().starts_with(start));
    files.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

#[test]
fn an_edit_whose_answer_was_lost_is_not_made_twice() {
    for no_agent in ["", "1"] {
        let scene = Scene::new("node", include_str!("plays/guarded-edit.yml"), no_agent);
        scene.play_until(|folder| holds(folder, "grub", "cgroup"));
        resume(&scene.project, &[]).succeeds().recap("node", "ok=3 changed=2");
        assert_eq!(contents(&scene.project, "grub"), [EDITED, QUIET]);
    }
}

#[test]
fn other_changes_are_known_too_and_keep_their_results_and_handlers() {
    let play = r#"
        - hosts: all
          gather_facts: false
          vars: {here: "{{ playbook_dir }}"}
          tasks:
            - lineinfile: {path: "{{ here }}/grub", regexp: '^(CMDLINE=".*)"$', line: '\1 cgroup_enable=memory"', backrefs: true, backup: true}
              register: line
              notify: restart
            - {tempfile: {path: "{{ here }}/tmp", prefix: own.}, register: temporary}
            - lineinfile: {path: "{{ here }}/lot", line: "lot {{ 1000000000 | random }}", create: true}
            - copy: {content: "new {{ 1000000000 | random }}", dest: "{{ here }}/conf", backup: true}
              register: conf
            - shell: cat {{ line.backup }} {{ conf.backup_file }} >{{ temporary.path }}
          handlers: [{name: restart, shell: "echo restart >>{{ here }}/node.ran"}]
    "#;
    let scene = Scene::new("node", play, "");
    scene.project.write("conf", "old");
    fs::create_dir(scene.project.path("tmp")).unwrap();
    scene.play_until(|folder| holds(folder, "grub", "cgroup"));
    scene.resume_until(|folder| folder.join("tmp").read_dir().unwrap().count() > 0);
    scene.resume_until(|folder| holds(folder, "lot", "lot"));
    scene.resume_until(|folder| holds(folder, "conf", "new"));
    let project = &scene.project;
    resume(project, &[]).succeeds().recap("node", "ok=6 changed=6");
    assert_eq!(contents(project, "grub"), [EDITED, QUIET]);
    assert_eq!(contents(project, "own."), [format!("{QUIET}old")]);
    assert_eq!(contents(project, "conf."), ["old"]);
    assert_eq!((project.read("lot").lines().count(), &*ran(project, "node")), (1, "restart"));
}

#[test]
fn hosts_that_share_a_file_each_make_their_edit_once() {
    let play = "
        - hosts: all
          gather_facts: false
          tasks: [replace: {path: '{{ playbook_dir }}/grub', regexp: quiet, replace: quiet x}]
    ";
    let scene = Scene::new("n[1:5]", play, "");
    scene.play_until(|folder| holds(folder, "grub", "x x"));
    scene.resume_until(|folder| holds(folder, "grub", "x x x"));
    resume(&scene.project, &[]).succeeds();
    assert_eq!(scene.project.read("grub"), "CMDLINE=\"quiet x x x x x\"\n");
}

#[test]
fn an_edit_in_a_file_that_has_changed_since_is_asked_about() {
    for (answer, edits) in [("node=ran", 1), ("not-run", 2)] {
        let scene = Scene::new("node", include_str!("plays/guarded-edit.yml"), "");
        scene.play_until(|folder| holds(folder, "grub", "cgroup"));
        let project = &scene.project;
        project.write("grub", format!("{EDITED}# by hand\n"));
        resume(project, &[]).exits(1).says("grub has the edit of `replace` on node");
        resume(project, &["--assume", answer]).succeeds();
        assert_eq!(project.read("grub").matches("cgroup").count(), edits);
    }
}

#[test]
fn a_block_that_starts_again_makes_only_the_edits_that_were_undone() {
    let play = r"
        - hosts: a
          tasks:
            - block:
                - {replace: {path: kept, regexp: start, replace: start one}, notify: restart}
                - lineinfile: {path: kept, regexp: '^(start.*)', line: '\1 two', backrefs: true}
                - {replace: {path: undone, regexp: start, replace: start one, backup: true}, register: edit}
                - lineinfile: {path: version, regexp: ^version, line: version=2}
                - shell: SOUND
              rescue:
                - copy: {src: '{{ edit.backup_file }}', dest: undone, remote_src: true}
                - copy: {content: version=1, dest: version}
                - fail:
          handlers: [{name: restart, shell: 'TRACE restart'}]
    ";
    let project = project(play).file("kept", "start\n").file("undone", "start\n");
    let project = failed(project.file("version", "version=0\n"));
    resume(&project, &[]).succeeds().recap("a", "ok=6 changed=6");
    let files = ["kept", "undone", "version"].map(|file| project.read(file));
    assert_eq!(files, ["start one two\n", "start one\n", "version=2\n"]);
    assert_eq!(ran(&project, "a"), "restart");
}

#[test]
fn an_edit_whose_task_failed_afterwards_is_not_made_again() {
    let play = "
        - hosts: a
          tasks:
            - replace: {path: conf, regexp: start, replace: start one}
              failed_when: (playbook_dir ~ '/a.broken') is exists
    ";
    let project = failed(project(play).file("conf", "start"));
    resume(&project, &[]).succeeds().recap("a", "changed=1");
    assert_eq!(project.read("conf"), "start one");
}
