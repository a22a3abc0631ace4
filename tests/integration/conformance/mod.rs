//! refit against answers recorded from Ansible. `tests/conformance/README.md` describes the cases.

mod listings;
mod matrix;
mod playbooks;
mod stage;
mod vault;

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde_json::Value;
use stage::{ANSWER, Stage};

fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance").join(name)
}

/// The cases in a folder whose names start with `prefix`.
fn cases(kind: &str, prefix: &str) -> Vec<PathBuf> {
    let pattern = format!("{}/{prefix}*", glob::Pattern::escape(folder(kind).to_str().unwrap()));
    let cases: Vec<_> = glob::glob(&pattern).unwrap().map(Result::unwrap).collect();
    assert!(!cases.is_empty(), "nothing matches {pattern}");
    cases
}

/// Tries every case, and reports all that differ. `observe` also gives refit's own output.
fn compare(cases: &[PathBuf], observe: impl Fn(&Stage) -> (Value, String)) {
    let mut report = String::new();
    for case in cases {
        let expected = serde_json::from_slice(&std::fs::read(case.join(ANSWER)).unwrap()).unwrap();
        let (actual, output) = observe(&Stage::new(case));
        let found = differences("", &expected, &actual);
        if !found.is_empty() {
            writeln!(report, "\n=== {}\n{}\n{output}", case.display(), found.join("\n")).unwrap();
        }
    }
    assert!(report.is_empty(), "{report}");
}

fn differences(path: &str, expected: &Value, actual: &Value) -> Vec<String> {
    match (expected, actual) {
        _ if expected == actual => Vec::new(),
        (Value::Object(ours), Value::Object(theirs)) => {
            let keys = ours.keys().chain(theirs.keys().filter(|key| !ours.contains_key(*key)));
            keys.flat_map(|key| match (ours.get(key), theirs.get(key)) {
                (Some(ours), Some(theirs)) => differences(&format!("{path}/{key}"), ours, theirs),
                (Some(_), None) => vec![format!("{path}/{key}: only Ansible has {}", ours[key])],
                _ => vec![format!("{path}/{key}: only refit has {}", theirs[key])],
            })
            .collect()
        }
        _ => vec![format!("{path}:\n  Ansible: {expected}\n  refit:   {actual}")],
    }
}
