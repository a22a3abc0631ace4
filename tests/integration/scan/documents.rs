//! Files as pipelines leave them: joined, tagged, and mixed with what the tools print.

use super::{CRON_JOB, found, helm_record, lines, scan};
use crate::support::Project;

fn dump(item: &str) -> String {
    format!("apiVersion: v1\nitems:\n- {item}\nkind: List\nmetadata:\n  resourceVersion: ''\n")
}

#[test]
fn objects_joined_without_a_marker_are_all_read() {
    let old = dump("{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: a}}");
    let new = dump("{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}");
    let kind_first = "kind: CronJob\napiVersion: batch/v1beta1\n";
    let warning = "Warning: batch/v1beta1 CronJob is deprecated\n";
    for (text, expected) in [
        (format!("{old}{new}"), &["3"][..]),
        (old.replace("List", "LIST"), &["3"]),
        (format!("{new}{old}{new}{old}"), &["9", "21"]),
        (format!("{warning}{warning}{old}{warning}{new}"), &["5"]),
        (format!("{CRON_JOB}{kind_first}{new}"), &["1", "5"]),
        (format!("{CRON_JOB}\u{feff}{new}\u{feff}---\n{CRON_JOB}"), &["1", "11"]),
        // A key that is merely repeated does not cut its object in two.
        ("metadata: {}\napiVersion: batch/v1beta1\nmetadata: {}\nkind: CronJob\n".into(), &["2"]),
        (format!("%YAML 1.1\n---\n{CRON_JOB}...\n%YAML 1.1\n--- # b\n{CRON_JOB}"), &["3", "9"]),
    ] {
        assert_eq!(found(&text, "--target 1.34", "line"), expected, "{text}");
    }
}

#[test]
fn what_helm_prints_hides_no_object() {
    let chatter = "Pulling r.example/shop:1.0.0\nPulled: r.example/shop:1.0.0\nDigest: sha256:00\n";
    let project = Project::new().file("app.yml", &format!("{chatter}---\n{CRON_JOB}"));
    let (code, findings) = scan(&project, "app.yml --target 1.34");
    assert_eq!(code, 1);
    assert_eq!(lines(&findings, "rule line"), ["removed-api | 5", "not-checked | 1"]);
    assert_eq!(scan(&project, "app.yml --target 1.24").0, 0);
}

#[test]
fn a_foreign_tag_counts_for_nothing() {
    let text = format!("{CRON_JOB}spec: !Spec {{a: !Ref x, b: !If [c], d: !vault e}}\n");
    assert_eq!(found(&text, "--target 1.34", "kind"), ["blocker"]);
    let record = helm_record("shop", "deployed", &text).to_string();
    assert_eq!(found(&record, "--target 1.34", "kind"), ["blocker"]);
}

#[test]
fn a_bad_document_hides_no_other() {
    let torn = "---\nkind: Job\nspec: [a\nb: c\n";
    let text = format!("{CRON_JOB}{torn}---\n{CRON_JOB}");
    assert_eq!(
        found(&text, "--target 1.34", "kind line"),
        ["error | 7", "blocker | 1", "blocker | 9"]
    );
    assert!(found(&text, "--target 1.34", "message")[0].ends_with("starts on line 6"));

    let messages = found(&torn.repeat(30), "--target 1.34", "message");
    assert_eq!(messages.len(), 21);
    let gives_up = |message: &String| message.ends_with("the rest of the file is not read");
    assert!(messages.iter().any(gives_up), "{messages:?}");
}
