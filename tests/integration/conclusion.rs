//! How a run on a cluster ends. `drain::conclusion` has the drains, and `lab` the real faults.

use std::fs;

use serde_json::Value;

use crate::pipeline::notify::serve;
use crate::record::browser::rendered;
use crate::support::Project;
use crate::support::project::Output;
use crate::upgrade;

const UPGRADE: [&str; 6] = ["run", "upgrade_cluster", "-i", "hosts", "-e", "@settings.json"];
const LAST_RUN: &str = "/var/lib/refit/last-run.json";
const CAUSE: &str = "<b>disk</b> | *full*";
/// The cluster's state is in use before the command fails. It prints what it was given.
const FAILING: &str = r#"
- hosts: node
  gather_facts: false
  tasks:
    - {refit.k8s.cordon: {}, ignore_errors: true}
    - block: [{fail: {msg: dealt with}}]
      rescue: [{debug: {msg: going on}}]
    - copy: {dest: given, content: "{{ note }} {{ db_password | default('') }}"}
    - name: Fill the disk
      shell: seq 400; printf '<b>disk</b> | *full*\033[2J' >&2; exit 3
"#;

#[test]
fn the_console_the_logs_the_summary_and_the_report_lead_with_the_same_cause() {
    let (url, server) = serve(&[200]);
    let project = Project::local(FAILING).env("REFIT_NOTIFY_URL", url);
    let run = project.play(&["-e", "note=a", "--summary", "summary.md"]);
    run.exits(2).concludes("Step: Fill the disk").never_says("\x1b").never_says("refit resume");
    assert!(run.conclusion().starts_with("Failed on node: "), "{}", run.stdout);
    let (_, shown) = run.stdout.rsplit_once("Run folder: ").unwrap();
    let shown = shown.split_once("\n\n").unwrap().1;
    assert!(shown.lines().take(5).any(|line| line.contains(CAUSE)), "{shown}");

    let logs = project.paste(run.command_with(" logs "));
    assert!(logs.succeeds().stdout.starts_with(shown), "{}", logs.stdout);
    assert!(logs.says("earlier lines are in logs/").stdout.lines().count() < 50, "{}", logs.stdout);
    project.refit(["logs", "--failed", "--host", "*"]).says("out | 7\n").never_says("Step:");

    let notified = server.join().unwrap().remove(0).body;
    assert_eq!(notified["headline"], shown.lines().next().unwrap());
    let summary = project.read("summary.md");
    assert!(summary.lines().nth(2).unwrap().starts_with("**Failed on node: "), "{summary}");
    assert!(summary.contains(&format!("```sh\n{}\n```", run.next_command())), "{summary}");

    project.refit(["report", "-o", "report.html"]).succeeds();
    let page = rendered(&project, &project.path("report.html"), "");
    let top = page.split_once("id=\"causes\"").unwrap().0;
    assert!(top.contains("<h2>Failed on node: ") && top.contains("&lt;b&gt;disk"), "{top}");
}

#[test]
fn the_next_command_works_as_printed_and_holds_no_secret() {
    let project = Project::local(FAILING);
    let given = |output: &Output| {
        output.exits(2).never_says("hunter");
        let text = project.read("given");
        fs::remove_file(project.path("given")).unwrap();
        text
    };
    let note = r#"{"note": "it's $HOME; `a`"}"#;
    let first = project.play(&["-e", note, "--deadline", "90m", "--ssh-extra-args=-o A=b"]);
    assert_eq!(given(&first), "it's $HOME; `a` ");
    let second = project.paste(first.next_command());
    assert_eq!(given(&second), "it's $HOME; `a` ");
    assert_eq!(second.next_command(), first.next_command());

    // Resumed in another folder, it has the flags of both commands.
    let elsewhere = |line: &str| -> Output {
        project.shell(line).current_dir(project.home()).output().unwrap().into()
    };
    let resume = format!("{} resume last --from-start -e note=b", project.binary.display());
    let resumed = elsewhere(&resume);
    assert_eq!(given(&resumed), "b ");
    assert_eq!(given(&elsewhere(resumed.next_command())), "b ");

    let secret = project.play(&["-e", "note=c db_password=hunter"]);
    assert_eq!(given(&secret), "c hunter");
    assert_eq!(given(&project.paste(secret.next_command())), "c hunter");
    secret.concludes("from the start, your own tasks included");

    let alone = project.refit(["exec", "node", "-i", "hosts", "-m", "refit.k8s.cordon"]);
    project.paste(alone.exits(2).next_command()).exits(2).says("no cluster is connected");
}

#[test]
fn a_playbook_that_fails_before_it_connects_has_a_conclusion() {
    let project = Project::new().file("hosts", "[kube_node]\nw1\n");
    let run = project.refit(["run", "drain_workers", "-i", "hosts"]);
    run.exits(2).concludes("Choose the workers to drain").never_says("refit resume");
    assert!(run.next_command().ends_with("refit run drain_workers -i hosts"), "{}", run.stdout);
}

/// `refit cluster status` on a jump host that has the project, under another name, but no run.
fn from_another_jump_host(project: &Project, line: &str) -> Output {
    fs::copy(project.path("hosts"), project.path("copy")).unwrap();
    let mut shell = project.shell(line);
    shell.env("REFIT_STATE_DIR", project.home().join("other")).output().unwrap().into()
}

#[test]
#[ignore = "runs an upgrade many times, and waits for a dead API server: scripts/test --full runs it"]
fn an_upgrade_that_fails_or_stops_says_where_each_node_stands() {
    let cluster = upgrade::cluster();
    let project = &cluster.project;
    let run = |more: &[&str]| project.refit(UPGRADE.iter().chain(more));
    let status = format!("{} cluster status -i copy", project.binary.display());
    let status = |more: &str| from_another_jump_host(project, &format!("{status} {more}"));

    let mut hosts = project.read("hosts");
    hosts += "[down]\nw2 ansible_ssh_executable=/bin/false\n";
    project.write("cut", hosts);
    let cut = project.refit(["run", "upgrade_cluster", "-i", "cut", "-e", "@settings.json"]);
    cut.exits(2).concludes("w1 1.32.3 Ready w2 1.32.3 Ready, unreachable None is cordoned.");

    let hook = project.read("hook.yml");
    let failing = "- {fail: {msg: the mesh is down}, when: \"hook == 'after_node' and \
                   inventory_hostname == 'w1'\"}";
    project.write("hook.yml", failing);
    cluster.kubectl("cordon w2");
    let failed = run(&["-e", "mesh=east"]);
    (failed.exits(2).concludes("Failed on w1: ").concludes("the mesh is down"))
        .concludes(
            "cp1 1.33.4 done Ready w1 1.33.4 unfinished Ready w2 1.32.3 to do Ready, cordoned",
        )
        .concludes("Still cordoned: w2 by somebody else");
    assert!(
        project
            .refit(["cluster", "status", "-i", "hosts"])
            .stdout
            .ends_with(&format!("Next:    {}\n", failed.next_command()))
    );
    let told = status("");
    told.says("Failed on w1: ").says("-i copy -e @settings.json -e mesh=east");
    told.says("read it first");

    // Neither a later mistake nor words that were planted on a node become the next command.
    let own = || project.refit(["cluster", "status", "-i", "hosts"]);
    let plant = |old: &str| {
        cluster.on(
            "cp1",
            &format!("sed -i 's/{old}/planted/; s/\"time\": \"2/\"time\": \"3/' {LAST_RUN}"),
        );
    };
    plant("mesh=east");
    own().never_says("planted");
    plant("upgrade_cluster");
    status("").never_says("planted").says("only on that run's jump host");
    run(&["-e", "kubernetes_version=1.3.4"]).exits(2);
    assert_eq!(own().says("downgrade").next_command(), failed.next_command());

    // The hook outlasts the deadline, once the last worker of the first hop is begun.
    project.write("hook.yml", "- {pause: {seconds: 12}, when: \"inventory_hostname == 'w2'\"}");
    let late = from_another_jump_host(project, &format!("{} --deadline 12", told.next_command()));
    late.exits(13).concludes("Stopped: the deadline of 12s has passed.");
    late.concludes("cp1 1.33.4 to do").never_says("not attempted: cp1");
    status("").says("Stopped: the deadline").never_says("the mesh is down");

    project.write("hook.yml", hook);
    let held = run(&["-e", "upgrade_gate=after_control_plane", "-e", "db_password=hunter-two"]);
    held.exits(15).concludes("waits for approval").concludes("w1 1.33.4 to do");
    status("").says("waits for approval").says("the -e with a secret").never_says("hunter");
    let kept = "kubectl --kubeconfig /etc/kubernetes/admin.conf -n kube-system get configmap \
                refit-upgrade -o yaml; cat /var/lib/refit/last-run.json";
    assert!(!cluster.on("cp1", kept).contains("hunter"));
    let done = project.paste(held.next_command());
    done.succeeds().concludes("Done: every node runs 1.34.3. Still cordoned: w2 by somebody else");
    status("").never_says("Stopped");

    let outage = "- {shell: 'rm /etc/kubernetes/admin.conf; echo it is gone >&2; false', \
                  when: \"hook == 'after_node'\"}";
    project.write("hook.yml", outage);
    let down = run(&["-e", "kubernetes_version=1.34.4", "-e", "{kubernetes_upgrade_path: []}"]);
    down.exits(2).concludes("Nodes, as last known").concludes("unfinished");
    down.concludes("w2 1.34.3 to do Ready, cordoned");
    let told: Value = serde_json::from_str(&status("--format json").stdout).unwrap();
    assert!(told["api_fault"].is_string(), "{told:#}");
    assert!(told["last_run"]["conclusion"].to_string().contains("it is gone"), "{told:#}");
    assert!(told["next"]["command"].to_string().contains("kubernetes_version=1.34.4"), "{told:#}");
}
