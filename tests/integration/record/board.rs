//! The board, on a real terminal and in a pipe.

use std::fs::File;
use std::process::Child;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::live::Terminal;
use super::{WAIT, events};
use crate::connection::signal;
use crate::support::Project;
use crate::support::ansible::with_ansible;
use crate::support::relay::Relay;
use crate::support::sshd::{Sshd, wait_until};

const PLAYBOOK: &str = "copy/playbooks/patch_nodes.yml";
const RUN: [&str; 4] = ["run", "-i", "hosts", PLAYBOOK];
const LOCAL: &str = "ansible_connection=local";

/// A copy from `refit init` whose `patch_nodes` is edited to run these tasks, `serial` hosts at a time.
fn edited_copy(hosts: &str, serial: usize, tasks: &str) -> Project {
    let project = Project::new().file("hosts", hosts);
    project.refit(["init", "copy"]).succeeds();
    let tasks = textwrap::indent(&textwrap::dedent(&tasks.replace("WAIT", WAIT)), "  ");
    let plays = format!(
        "- {{name: Reach, hosts: all, gather_facts: no, tasks: [{{refit.k8s.connect: {{}}, when: no, run_once: yes}}]}}\n\
         - name: Roll\n  hosts: all\n  gather_facts: no\n  serial: {serial}\n  tasks:{tasks}"
    );
    project.write(PLAYBOOK, plays.replace("play.yml", &project.path("hosts").to_string_lossy()));
    project
}

fn start_in_a_pipe(project: &Project) -> Child {
    let printed = File::create(project.path("printed")).unwrap();
    project.command(RUN).stdout(printed).spawn().unwrap()
}

fn wait_for_line(project: &Project, text: &str) {
    wait_until(text, || project.read("printed").contains(text));
}

/// Whether some line of the screen has all these words, in this order.
fn has_row(screen: &str, parts: &[&str]) -> bool {
    let after = |rest: &'_ str, part: &&str| Some(rest.split_once(part)?.1.to_owned());
    screen.lines().any(|line| {
        parts.iter().try_fold(line.to_owned(), |rest, part| after(&rest, part)).is_some()
    })
}

#[test]
fn an_upgrade_shows_its_hop_and_every_node() {
    let cluster = crate::upgrade::cluster();
    let project = &cluster.project;
    let hook = format!(
        "- {{name: Smoke test, delegate_to: localhost, become: no, when: inventory_hostname == 'w1',\n   \
           shell: 'echo probing the shop; {}'}}",
        WAIT.replace("play.yml", "hosts")
    );
    project.write("hook.yml", hook);
    let arguments = "run -i hosts upgrade_cluster -e @settings.json -e kubernetes_version=1.33.4 \
                     -e '{kubernetes_upgrade_path: []}'";
    let terminal = Terminal::run(project, arguments);
    terminal.wait_for(|screen| {
        has_row(screen, &["Hop 1 of 1, to 1.33.4", "1 of 3 done", "left"])
            && has_row(screen, &["cp1   1.33.4", "done"])
            && has_row(screen, &["w1    1.32.3", "Smoke test", "probing the shop"])
            && has_row(screen, &["w2    1.32.3", "queued"])
    });
    terminal.resize(40, 6);
    terminal
        .wait_for(|screen| has_row(screen, &["w1  ", "Smoke test"]) && !screen.contains("1.32.3"));
    terminal.resize(80, 24);
    terminal.wait_for(|screen| screen.matches("NODE  VERSION").count() == 1);
    project.write("go", "");
    let history = terminal.history();
    assert!(has_row(&history, &["[w1] done in", "at 1.33.4"]), "{history}");
    for noise in ["Validating", "skipped ", "TASK", "NODE", "queued"] {
        assert!(!history.contains(noise), "{noise:?} in {history}");
    }
    let rows = |update: &serde_json::Value| update["rows"].as_array().map_or(0, Vec::len);
    assert!(events(project, "board").iter().map(rows).sum::<usize>() <= 3 * 8);
}

#[test]
fn among_a_thousand_nodes_the_busy_and_the_failed_are_shown() {
    let tasks = "
        - {name: Break, shell: 'exit 3', when: inventory_hostname == 'w0700'}
        - {name: Linger, shell: 'WAIT', when: \"'w0600' <= inventory_hostname < 'w0603'\"}";
    let project = edited_copy(&format!("w[0001:1000] {LOCAL}\n"), 400, tasks);
    let terminal = Terminal::run(&project, &RUN.join(" "));
    terminal.wait_for(|screen| {
        has_row(screen, &["Roll", "400 of 1000 done"])
            && has_row(screen, &["w0700", "FAILED Break: non-zero return code"])
            && ["w0600", "w0601", "w0602"].iter().all(|host| has_row(screen, &[host, "Linger"]))
            && screen.contains("and 996 more: 396 in the batch, 400 done, 200 queued")
    });
    go(&project);
    let history = terminal.history();
    assert!(history.lines().count() < 60 && history.contains("patch_nodes.yml:7"), "{history}");
}

/// Ends every `WAIT`, which runs in the folder of the copy's playbooks.
fn go(project: &Project) {
    project.write("copy/playbooks/go", "");
}

#[test]
fn a_pipe_gets_what_happened_and_a_failure_once() {
    let tasks = "
        - block:
            - {name: Look, command: 'true', changed_when: no}
            - {name: Pass over, debug: {}, when: no}
            - {name: Alter, command: 'true'}
            - include_tasks: ../../hook.yml
          rescue:
            - import_role: {name: node_diagnostics}
              vars: {collect_diagnostics: no}";
    let project = edited_copy(&format!("a {LOCAL}\nb {LOCAL}\n"), 1, tasks);
    project.write(
        "hook.yml",
        "- {name: Greet, debug: {msg: hello}}\n\
         - {name: Write, copy: {content: new, dest: '{{ inventory_hostname }}'}, diff: yes}\n\
         - {name: Probe, shell: 'echo out of $((6 * 7)); exit 1', when: inventory_hostname == failing}",
    );
    let own =
        "{name: Mine, hosts: a, gather_facts: no, tasks: [{name: Nothing, debug: {}, when: no}]}";
    project.write("site.yml", format!("- import_playbook: {PLAYBOOK}\n- {own}"));
    let run =
        |more: &[&str]| project.refit(["run", "-i", "hosts", "site.yml", "-e"].iter().chain(more));

    run(&["failing=none", "--check"]).succeeds().says("[a] Write: would change");
    let output = run(&["failing=none"]);
    output.succeeds().says("[a] begun").says("[a] Alter: changed").says("[b] done in");
    output.says("[a] hello").says("+new").never_says("Look").never_says("Pass over");
    output.says("TASK [Nothing] ***").says("skipping: [a]").recap("a", "failed=0");

    let output = run(&["failing=b"]);
    output.exits(2).says("[b] FAILED Probe").says("hook.yml:3").says("| out of 42");
    output.never_says("Validating").never_says("[b] done").never_says("{\"");
    assert_eq!(output.stdout.matches("FAILED").count(), 1, "{}", output.stdout);

    run(&["failing=b", "-v"]).says("Validating").says("TASK [Pass over]").says("[a] done in");
}

#[test]
fn a_session_that_ends_shows_at_once_and_so_does_the_next() {
    let sshd = Sshd::start();
    let tasks = "\n- {name: Linger, shell: 'touch started; until [ -e go ]; do sleep 0.05; done'}";
    let project = edited_copy(&format!("w1 {}\n", sshd.host_vars("ops")), 1, tasks);
    let mut refit = start_in_a_pipe(&project);
    wait_until("the command runs", || sshd.home("ops").join("started").exists());
    signal(&sshd, "KILL", "sshd: ops@notty");
    wait_for_line(&project, "[w1] CONNECTION LOST: ");
    wait_for_line(&project, "[w1] the connection is back");
    sshd.exec("touch home/ops/go");
    assert!(refit.wait().unwrap().success());
}

#[test]
#[ignore = "waits out two heartbeats: scripts/test --full runs it"]
fn a_link_that_is_cut_silently_shows_long_before_it_is_given_up() {
    let (sshd, is_cut) = (Sshd::start(), Arc::new(AtomicBool::new(false)));
    let holds = Arc::clone(&is_cut);
    let link = Relay::link(sshd.port, Duration::ZERO, move || holds.load(Ordering::SeqCst));
    let tasks = "\n- {name: Linger, shell: 'echo noise; until [ -e go ]; do sleep 0.05; done'}";
    let hosts = format!("w1 {} ansible_ssh_timeout=600\n", link.host_vars(&sshd, "ops"));
    let project = edited_copy(&hosts, 1, tasks);
    let mut refit = start_in_a_pipe(&project);
    let terminal = Terminal::run(&project, &RUN.join(" "));
    wait_for_line(&project, "[w1] Linger, ");
    terminal.wait_for(|screen| has_row(screen, &["w1 ", "Linger ("]));

    is_cut.store(true, Ordering::SeqCst);
    wait_for_line(&project, "[w1] CONNECTION LOST: no answer for");
    terminal.wait_for(|screen| has_row(screen, &["w1 ", "CONNECTION LOST", "ago"]));
    is_cut.store(false, Ordering::SeqCst);
    wait_for_line(&project, "[w1] the connection is back");
    terminal.wait_for(|screen| has_row(screen, &["w1 ", "Linger ("]));

    sshd.exec("touch home/ops/go");
    assert!(refit.wait().unwrap().success());
    assert!(!terminal.history().contains("noise") && !project.read("printed").contains("noise"));
    assert_eq!(sshd.logins(), 2);
}

#[test]
fn a_stdout_callback_does_not_replace_the_board() {
    let tasks = "\n- {name: Break, shell: 'echo the reason; exit 3'}";
    let project = with_ansible(edited_copy(&format!("w1 {LOCAL}\n"), 1, tasks));
    let output = project.env("ANSIBLE_STDOUT_CALLBACK", "ansible.posix.json").refit(RUN);
    let (board, rest) = output.exits(2).stdout.split_once("\n{\n").unwrap();
    assert!(board.contains("the reason") && rest.contains("\"failures\": 1"), "{}", output.text());
}
