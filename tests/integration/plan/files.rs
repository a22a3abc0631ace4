//! Mistakes in a Plan's file, which are named before any host is reached.

use super::{LICENCE, plan_file};
use crate::support::Project;
use crate::support::project::Output;

const USUAL: &str = "version: v1\nconcurrency: 1\nnodeSelector: {}";

fn apply(text: &str) -> Output {
    let project = Project::new()
        .script("ssh", "#!/bin/sh\necho 'No route to host' >&2\nexit 255\n")
        .file("hosts", "[kube_control_plane]\ncp1 ansible_ssh_executable=./ssh\n");
    project.write("plan.yaml", text);
    project.refit(["plan", "apply", "plan.yaml", "-i", "hosts", "-e", "node_reboot_timeout=0"])
}

/// The usual file, with one more field of `spec` on line 23.
fn with(field: &str) -> String {
    plan_file("true", &format!("{USUAL}\n{field}"))
}

#[test]
fn a_bad_field_is_refused_with_its_line() {
    for (field, complaint) in [
        ("cordn: true", "did you mean `cordon`?"),
        ("cordon: perhaps", "`spec.cordon` must be true or false"),
        ("postCompleteDelay: 30", "must be a time with a unit"),
        ("postCompleteDelay: -5s", "must be a time with a unit"),
        ("drain: {deleteLocalData: true, deleteEmptydirData: true}", "has both"),
        ("drain: {podSelector: {matchExpressions: [{key: a, operator: In}]}}", "needs `values`"),
        ("tolerations: [{effect: NoSchedule}]", "needs a `key`"),
        ("window: {days: [someday]}", "`spec.window.days[0]` is not valid"),
        ("window: {timeZone: Mars/Olympus}", "`spec.window.timeZone` is not valid"),
        ("postCompleteLabels: {'a b': c}", "is not a label's key"),
        ("prepare: {command: [sh]}", "`spec.prepare` lacks `image`"),
        ("prepare: {image: a, command: [chroot, /host]}", "no command after"),
        (
            "prepare: {image: a, envs: [{name: A, valueFrom: {resourceFieldRef: {}}}]}",
            "not supported",
        ),
    ] {
        apply(&with(field)).exits(1).says(complaint).says("plan.yaml:23:").never_says("PLAY");
    }
}

#[test]
fn a_field_without_effect_is_named_with_its_line() {
    for (field, name) in [
        ("priorityClassName: high", "`spec.priorityClassName` has no effect"),
        ("drain: {ignoreDaemonSets: false}", "`spec.drain.ignoreDaemonSets` has no effect"),
        ("drain: {timeout: 60}", "is 60 nanoseconds"),
        ("prepare: {image: a, securityContext: {seLinuxOptions: {}}}", "seLinuxOptions` has no"),
    ] {
        apply(&with(field)).says(name).says("plan.yaml:23:").says("PLAY");
    }
}

#[test]
fn a_file_must_hold_whole_plans() {
    let usual = with("");
    for (text, complaint) in [
        (String::new(), "there is no Plan in plan.yaml"),
        (usual.replace("---\n", ""), "key 'apiVersion', which is already on line 1"),
        (usual.replace("version: v1\n", "\n"), "needs `version` or `channel`"),
        (usual.replace("kind: Secret", "kind: SECRET"), "did you mean `Secret`?"),
        (usual.replace("nodeSelector: {}", ""), "lacks `nodeSelector`"),
        (usual.replace("cattle.io/v1", "cattle.io/v2"), "must be upgrade.cattle.io/v1"),
        (usual.replace("/host/run/system-upgrade", "/host/run/../etc"), "a path without `..`"),
        (format!("{usual}---\n{usual}"), "is a second Secret named work"),
    ] {
        let output = apply(&text);
        assert!(matches!(output.code, Some(1 | 4)), "{}", output.text());
        output.says(complaint).never_says("PLAY");
    }
}

#[test]
fn a_mistake_in_a_secret_is_not_quoted() {
    let usual = with("");
    for (text, complaint) in [
        (usual.replace("stringData", "data"), "`data.licence` is not base64"),
        (usual.replace(LICENCE, &format!("{LICENCE}: x: y")), "plan.yaml:5:"),
        (usual.replace(LICENCE, &format!("[{LICENCE}]")), "`stringData.licence` must be text"),
    ] {
        apply(&text).says(complaint).never_says(LICENCE);
    }
}
