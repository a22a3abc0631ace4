//! `REFIT_LOG`.

use serde_json::json;

use super::{assert_not_kept, events, tasks};
use crate::support::sshd::Sshd;

#[test]
fn they_are_chosen_by_part_and_masked() {
    let sshd = Sshd::start();
    let variables = "api_token=sesame-42 ansible_ssh_extra_args='-o SetEnv=A=sesame-42'";
    let project =
        tasks("\n- ping:").file("hosts", &format!("node {} {variables}\n", sshd.host_vars("ops")));
    assert_eq!(project.play(&[]).succeeds().stderr, "");

    let project = project.env("REFIT_LOG", "refit::host=debug");
    let output = project.play(&[]);
    output.succeeds().never_says("sesame-42").never_says("refit::engine");
    assert!(output.stderr.contains("debug refit::host::ssh: ssh "), "{}", output.stderr);
    assert!(output.stderr.contains("SetEnv=A=********"), "{}", output.stderr);
    assert_eq!(events(&project, "trace")[0]["level"], "debug");
    assert_not_kept(&project, "sesame-42");
}

/// With two hosts, one of them works on another thread than the play, under either strategy.
#[test]
fn a_line_names_its_run_play_task_and_host_on_any_thread() {
    let sshd = Sshd::start();
    let (ops, hosts) = (sshd.host_vars("ops"), ["one", "two"]);
    let inventory =
        hosts.map(|host| format!("{host} {ops} ansible_ssh_extra_args=-oSetEnv=H={host}\n"));
    for strategy in ["linear", "free"] {
        let play = format!(
            "- {{name: Greet, hosts: all, gather_facts: false, strategy: {strategy}, vars: {{word: hello}},\n   \
             tasks: [{{name: 'Say {{{{ word }}}}', command: echo argument}}]}}\n"
        );
        let project = tasks("")
            .file("play.yml", &play)
            .file("hosts", &inventory.concat())
            .env("REFIT_LOG", "refit::host=debug");
        project.play(&[]).succeeds();
        let traces = events(&project, "trace");
        for host in hosts {
            let is_login = |message: &str| message.contains(&format!("SetEnv=H={host}"));
            let login =
                traces.iter().find(|it| it["message"].as_str().is_some_and(is_login)).unwrap();
            let spans = json!({"run": login["run"], "play": "Greet", "task": "Say {{ word }}", "host": host});
            assert_eq!(login["spans"], spans, "{strategy}");
        }
    }
}

#[test]
fn a_command_without_a_run_has_them_too_and_a_faulty_filter_is_refused() {
    let list = ["inventory", "-i", "hosts", "--list"];
    tasks("")
        .env("REFIT_LOG", "info")
        .refit(list)
        .succeeds()
        .says("info refit::inventory: 1 hosts");
    tasks("").env("REFIT_LOG", "refit=loud").refit(list).exits(1).says("REFIT_LOG: ");
}

#[test]
fn a_line_names_its_play_task_and_host_whatever_the_filter() {
    let sshd = Sshd::start();
    let project = tasks("\n- {name: Greet, ping: {}}")
        .file("hosts", &format!("node {}\n", sshd.host_vars("ops")))
        .env("REFIT_LOG", "refit::host=debug");
    project.play(&[]).succeeds().says(" > task Greet > host node] debug refit::host::ssh: ssh ");
    let trace = events(&project, "trace").remove(0);
    let spans = json!({"run": trace["run"], "play": "all", "task": "Greet", "host": "node"});
    assert_eq!(trace["spans"], spans);
}
