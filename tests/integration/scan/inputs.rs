//! The forms that manifests come in, the report's two forms, and the exit codes.

use std::fs::File;

use super::{CRON_JOB, lines, scan};
use crate::support::Project;
use crate::support::project::Output;

#[test]
fn the_report_has_the_place_the_evidence_and_the_fix() {
    let project = Project::new().file("app.yml", &format!("# Jobs\n---\n---\n{CRON_JOB}---\n"));
    let output = project.refit(["scan", "app.yml", "--target", "v1.25.3"]);
    assert_eq!(
        output.exits(1).stdout,
        "blocker removed-api: batch/v1beta1 CronJob is removed in 1.25
  - app.yml:4: CronJob nightly: it has that apiVersion
  fix: use batch/v1

Kubernetes 1.25: 1 blocker, 0 warnings in 1 object
"
    );
    assert_eq!(scan(&project, "app.yml --target 1.24"), (0, Vec::new()));
}

#[test]
fn every_form_gives_its_line() {
    let project = Project::new();
    let job = r#"{"apiVersion": "batch/v1beta1", "kind": "CronJob", "note": "\ud83d\ude00 ]"}"#;
    let windows = format!("\u{feff}#\n{CRON_JOB}").replace('\n', "\r\n");
    project.write("all/bom.yaml", &windows);
    project.write(
        "all/utf16.YML",
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    project.write(
        "all/deep/list.json",
        format!("{{\"apiVersion\": \"v1\", \"kind\": \"List\",\n\t\"items\": [\n\t\t{job}]}}"),
    );
    project.write("all/lines.json", format!("{job}\n{job}\n"));
    project.write(
        "all/raw.yml",
        "apiVersion: batch/v1beta1\nkind: CronJobList\nitems:\n- metadata: {name: a}\n",
    );
    for skipped in ["all/.git/old.yml", "all/notes.txt"] {
        project.write(skipped, CRON_JOB);
    }
    project.write("all/values.yaml", "replicas: 1\nkind: small\n");
    std::os::unix::fs::symlink("..", project.path("all/deep/loop")).unwrap();

    let (code, findings) = scan(&project, "all --target 1.25");
    assert_eq!(code, 1);
    assert_eq!(
        lines(&findings, "file line"),
        [
            "all/bom.yaml | 2",
            "all/deep/list.json | 3",
            "all/lines.json | 1",
            "all/lines.json | 2",
            "all/raw.yml | 4",
            "all/utf16.YML | 2"
        ]
    );
}

#[test]
fn standard_input_is_read_for_a_dash_or_no_path() {
    let project = Project::new().file("app.yml", CRON_JOB);
    for arguments in ["scan - --target 1.25", "scan --target 1.25"] {
        let input = File::open(project.path("app.yml")).unwrap();
        let output = project.command(arguments.split(' ')).stdin(input).output().unwrap();
        Output::from(output).exits(1).says("<stdin>:1: CronJob nightly");
    }
}

#[test]
fn a_scan_of_nothing_does_not_pass() {
    let project = Project::new().file("app.yml", CRON_JOB).file("none/values.yml", "# empty\n");
    project.refit(["scan", "--target", "1.24"]).exits(2).says("holds no Kubernetes object");
    project.refit(["scan", "none", "--target", "1.24"]).exits(2);
    project.refit(["scan", "none", "--target", "1.24", "--waive", "not-checked"]).succeeds();
    project
        .refit(["scan", "none", "app.yml", "--target", "1.24"])
        .succeeds()
        .says("none: it holds no");
}

#[test]
fn a_bad_file_is_named_and_the_rest_still_scanned() {
    let project = Project::new()
        .file("torn.yml", &format!("{CRON_JOB}---\nkind: Secret\nstringData:\n  db: hunter2: x\n"))
        .file("half.yml", "kind: Job\nmetadata: {name: a}\n");
    let (code, findings) = scan(&project, "absent.yml torn.yml half.yml --target 1.25");
    assert_eq!(code, 2);
    assert_eq!(
        lines(&findings, "kind file line"),
        [
            "error | torn.yml | 7",
            "error | absent.yml | null",
            "blocker | torn.yml | 1",
            "warning | half.yml | 1",
            "warning | half.yml | null"
        ]
    );
    project
        .refit(["scan", "torn.yml", "--target", "1.25"])
        .says("YAML parsing failed")
        .never_says("hunter2");
}

#[test]
fn a_misspelt_type_does_not_pass_in_silence() {
    for (right, wrong) in [("batch", "Batch"), ("v1beta1", "v1beta1."), ("CronJob", "cronjob")] {
        let project = Project::new().file("app.yml", &CRON_JOB.replace(right, wrong));
        project
            .refit(["scan", "app.yml", "--target=1.25"])
            .says("app.yml:1: its apiVersion or kind");
    }
}

#[test]
fn versions_are_checked() {
    let project = Project::new();
    project.refit(["scan", "--target", "latest"]).exits(2).says("such as 1.33");
    project.refit(["scan", "--target", "1.30", "--from", "1.31"]).exits(2).says("later version");
    project.refit(["scan", "--target", "1.2"]).exits(2).says("For 1.20, put it in quotes");
    project.refit(["scan", "--target=1.34", "--from=1.3"]).exits(2).says("For 1.30");
    project.write("app.yml", CRON_JOB);
    for package in ["1.33.4-00", "1.33.4-1.1"] {
        project.refit(["scan", "app.yml", "--target", package]).exits(1).says("Kubernetes 1.33:");
    }
}
