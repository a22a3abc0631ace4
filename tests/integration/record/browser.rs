//! The report, in headless Chromium.

use std::fmt::Write;
use std::path::Path;

use serde_json::json;

use crate::support::Project;
use crate::support::project::Output;

/// The page as headless Chromium has it once its script ran, without the script and its data.
pub fn rendered(project: &Project, page: &Path, search: &str) -> String {
    let output = project
        .program("chromium")
        .args(["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"])
        .args(["--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"])
        .arg(format!("file://{}#{search}", page.display()))
        .output()
        .expect("Chromium, from Debian's package `chromium`");
    let dom = Output::from(output).stdout;
    dom.split_once("<script").expect("a page").0.to_owned()
}

#[test]
fn a_hundred_thousand_results_are_searched_and_few_are_drawn() {
    let mut events = String::new();
    let start =
        json!({"event": "run_started", "refit": "0", "playbooks": ["big.yml"], "check": false});
    let common = r#""version":1,"run":"big","time":"2026-01-01T00:00:00Z""#;
    _ = writeln!(events, "{{{common},{}", &start.to_string()[1..]);
    for (task, host) in (1..=200).flat_map(|task| (1..=500).map(move |host| (task, host))) {
        let status = if task == 200 { "failed" } else { "ok" };
        _ = writeln!(
            events,
            r#"{{{common},"event":"host_finished","play":"p","task":"t","task_number":{task},"host":"h{host}","attempt":1,"status":"{status}","ignored":false,"elapsed_ms":1,"result":{{"msg":"said-{task}-{}."}}}}"#,
            if task == 200 { 0 } else { host }
        );
    }
    let project = Project::new();
    project.write("big/events.jsonl", events);
    project.refit(["report", "big"]).succeeds();

    let page = rendered(&project, &project.path("big/report.html"), "said-199-49");
    for text in ["100,000 results", "on h1 and 499 other hosts", ">11 results<", "said-199-499."] {
        assert!(page.contains(text), "{text:?} is not in {page}");
    }
    let page = rendered(&project, &project.path("big/report.html"), "");
    assert_eq!(page.matches("<details").count(), 100);
}
