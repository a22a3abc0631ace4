//! The server that keeps Python warm on the node.

use std::process::Stdio;

use super::{play, with_ansible};
use crate::support::Project;
use crate::support::sshd::{Sshd, wait_until};

/// Runs its argument, and gives what that sets in `result`.
const RUN: &str = r#"
    #!/usr/bin/python
    import os, random, subprocess, sys, time
    from ansible.module_utils import basic, tally
    from ansible.module_utils.common import warnings
    import ansible.module_utils.tally.empty
    module = basic.AnsibleModule(dict(code=dict(default="")))
    result = dict(server=os.getppid(), dice=random.random(), drawn=tally.DRAWN)
    exec(module.params["code"])
    module.exit_json(**result)
"#;

/// Python is not its first process, so it cannot be a server.
const WRAPPER: &str = "#!/bin/sh\necho >>\"$0.starts\"\ncat | /usr/bin/python3 \"$@\"\n";

fn project(tasks: &str) -> Project {
    with_ansible(Project::local(&play(tasks)))
        .file("library/run.py", RUN)
        .file(
            "module_utils/tally/__init__.py",
            "import random\nDRAWN = random.random()\nSEEN = []\n",
        )
        .file("module_utils/tally/empty/__init__.py", "")
        .file("group_vars/all.yml", "ansible_python_interpreter: /usr/bin/python3\n")
}

#[test]
fn tasks_share_a_server_and_no_state() {
    let tasks = r#"
        - run:
            code: |
              result["found"] = [
                  os.getcwd(), os.umask(0o777), os.environ.get("MESS"), len(tally.SEEN), hasattr(basic, "mess"),
                  "socket" in subprocess.getoutput("ls -l /proc/%d/fd" % os.getpid()), os.getpgid(0) == os.getpid(),
              ]
              os.chdir("/"); os.environ["MESS"] = basic.mess = "left"; tally.SEEN.append(1); random.seed(1)
              module.warn("from item {{ item }}")
          loop: [1, 2, 3]
          register: messy
        - assert:
            that:
              - messy.results | map(attribute='server') | unique | length == 1
              - messy.results | map(attribute='dice') | unique | length == 3
              - messy.results | map(attribute='drawn') | unique | length == 3
              - messy.results | map(attribute='found') | unique | length == 1
              - messy.results[2].found[2:] == [none, 0, false, false, true]
        - run: {code: 'result["given"] = len(warnings.get_warning_messages())'}
          register: quiet
          failed_when: quiet.given != 0 or quiet.server != messy.results[0].server
        - run:
            code: |
              import atexit, tempfile, threading
              os.mkdir("temporary"); tally.SEEN.append(tempfile.NamedTemporaryFile(dir="temporary"))
              basic.unclosed = open("unclosed", "w"); basic.unclosed.write("flushed")
              atexit.register(os.mkdir, "at_exit")
              threading.Timer(0.05, os.mkdir, ["by_thread"]).start()
        - run: {code: 'result["encoding"] = sys.getfilesystemencoding()'}
          environment: {LC_ALL: C, PYTHONUTF8: "0"}
          register: plain
          failed_when: plain.encoding != 'ascii'
        - {run: {code: 'os.kill(os.getpid(), 9)'}, register: killed, failed_when: killed.rc != -9}
        - {run: {code: 'sys.exit(7)'}, register: exited, failed_when: exited.rc != 7}
        - run: {code: 'os.killpg(0, 15); time.sleep(60)'}
          environment: {TMPDIR: "{{ playbook_dir }}/temporary"}
          vars: {ansible_python_interpreter: "{{ playbook_dir }}/wrapper"}
          register: ended
          failed_when: ended.rc != -15
        - {run: {}, async: 60, poll: 0, vars: {ansible_python_interpreter: /no/python}, register: job, ignore_errors: true}
        - assert: {that: "job is failed and '/no/python' in job.msg"}
        "#;
    let project = project(tasks).script("wrapper", WRAPPER);
    project.play(&[]).succeeds().says("from item 3");
    assert_eq!(project.path("temporary").read_dir().unwrap().count(), 0);
    assert_eq!(project.read("unclosed"), "flushed");
    assert!(project.path("at_exit").is_dir() && project.path("by_thread").is_dir());
}

#[test]
fn a_library_that_is_installed_or_upgraded_is_seen_by_the_next_task() {
    let tasks = r#"
        - vars:
            look:
              code: |
                import importlib.util
                was_kept = "lxml" in sys.modules
                import lxml
                result["seen"] = [was_kept, lxml.VERSION, bool(importlib.util.find_spec("newcomer"))]
          environment: {PYTHONPATH: "{{ playbook_dir }}/site:{{ playbook_dir }}/later", PYTHONDONTWRITEBYTECODE: "1"}
          block:
            - {run: {code: "{{ look.code }}"}, loop: [1, 2], register: before}
            - shell: echo 'VERSION = 2' >site/lxml/__init__.py
            - {run: {code: "{{ look.code }}"}, register: upgraded}
            - shell: mkdir later && touch later/newcomer.py
            - {run: {code: "{{ look.code }}"}, register: installed}
        - assert:
            that:
              - before.results[1].seen == [true, 1, false]
              - upgraded.seen[1:] == [2, false]
              - installed.seen[1:] == [2, true]
        "#;
    project(tasks).file("site/lxml/__init__.py", "VERSION = 1\n").play(&[]).succeeds();
}

#[test]
fn a_module_respawns_and_finds_its_files_with_or_without_a_server() {
    const PLUGINS: &str = "collections/ansible_collections/acme/things/plugins";
    let module = r#"
        #!/usr/bin/python
        import pkgutil
        from ansible.module_utils.basic import AnsibleModule
        from ansible.module_utils.common import respawn
        from ..module_utils import words
        module = AnsibleModule(dict(text={}))
        if not respawn.has_respawned():
            respawn.respawn_module(respawn.probe_interpreters_for_module(["/usr/bin/python3"], "json"))
        source = pkgutil.get_data(words.__package__, "words.py").decode()
        module.exit_json(said=[module.params["text"], words.WORD, source.strip()])
    "#;
    let tasks = r#"
        - acme.things.again: {text: é}
          vars: {ansible_python_interpreter: "{{ item }}"}
          loop: [/usr/bin/python3, "{{ playbook_dir }}/wrapper", "{{ playbook_dir }}/wrapper"]
          register: again
          failed_when: again.said != ['é', 7, 'WORD = 7']
        "#;
    let project = project(tasks)
        .file(&format!("{PLUGINS}/modules/again.py"), module)
        .file(&format!("{PLUGINS}/module_utils/words.py"), "WORD = 7\n")
        .script("wrapper", WRAPPER);
    project.play(&[]).succeeds().recap("node", "ok=1");
    // Once to find that it cannot be a server.
    assert_eq!(project.read("wrapper.starts").lines().count(), 1 + 2);
    project.env("REFIT_NO_AGENT", "1").play(&[]).succeeds().recap("node", "ok=1");
}

#[test]
fn a_module_outlives_its_server_and_refit_but_not_its_deadline_and_nothing_is_left() {
    let tasks = r#"
        - run: {code: 'os.kill(os.getppid(), 9); time.sleep(0.1)'}
          register: orphan
        - run: {code: 'subprocess.run(["sleep", "601"])'}
          timeout: 1
          register: slow
          failed_when: slow.timedout is undefined
          ignore_errors: true
        - run: {code: 'import shutil; shutil.rmtree(sys.path[0])'}
        - run:
            code: |
              print("begun", file=open("log", "a"), flush=True)
              while not os.path.exists("go"): time.sleep(0.02)
              result["word"] = "late"
          register: awaited
        - assert: {that: awaited.word == 'late' and awaited.server != orphan.server}
        "#;
    let sshd = Sshd::start();
    let project = project(tasks).file("hosts", &format!("node {}\n", sshd.host_vars("ops")));
    let mut command = project.command(["run", "-i", "hosts", "play.yml"]);
    let mut refit = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let log = sshd.home("ops").join("log");
    wait_until("the module begins", || log.exists() || refit.try_wait().unwrap().is_some());
    assert!(log.exists(), "{}", project.refit(["logs", "last"]).text());
    refit.kill().unwrap();
    refit.wait().unwrap();
    let runs = |word: &str| sshd.processes().iter().any(|line| line.contains(word));
    assert!(runs("python3 -c") && !runs("sleep 601"));

    sshd.exec("touch home/ops/go");
    project.refit(["resume", "last"]).succeeds().recap("node", "failed=0");
    assert_eq!(sshd.exec("cat home/ops/log"), "begun\n");
    wait_until("the agents end", || !runs("refit/agent-"));
    assert!(!runs("python3 -c"));
    assert_eq!(sshd.exec("ls home/ops/.cache/refit/servers"), "");
}
