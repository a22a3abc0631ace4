//! Metrics for node_exporter's textfile collector.

use std::fmt::Write;
use std::time::Duration;

use super::{Digest, Verdict};

impl Digest {
    /// `name` keeps the series of two files apart, which the collector demands.
    pub fn prometheus(&self, name: &str) -> String {
        let labels = format!(
            r#"name="{}",playbook="{}""#,
            escaped(name),
            escaped(&self.playbooks.join(" "))
        );
        let mut text = String::new();
        let mut gauge = |metric: &str, help: &str, samples: &[(String, String)]| {
            let metric = format!("refit_last_run_{metric}");
            _ = writeln!(text, "# HELP {metric} {help}\n# TYPE {metric} gauge");
            for (label, value) in samples {
                _ = writeln!(text, "{metric}{{{labels}{label}}} {value}");
            }
        };
        let single = |value: &dyn ToString| [(String::new(), value.to_string())];

        let outcomes = Verdict::ALL.map(|verdict| {
            let is_it = u8::from(verdict == self.verdict());
            (format!(r#",outcome="{}""#, verdict.word()), is_it.to_string())
        });
        gauge("outcome", "1 for the outcome that the last run had.", &outcomes);
        gauge("success", "1 if it succeeded.", &single(&u8::from(self.exit_code == 0)));
        gauge("exit_code", "Its exit code.", &single(&self.exit_code));
        let seconds = Duration::from_millis(self.elapsed_ms()).as_secs_f64();
        gauge("duration_seconds", "How long it took.", &single(&seconds));
        gauge("timestamp_seconds", "When it ended.", &single(&self.finished.timestamp()));
        let hosts = self
            .hosts()
            .named()
            .map(|(state, count)| (format!(r#",state="{state}""#), count.to_string()));
        gauge("hosts", "Its hosts, by the worst that happened to each.", &hosts);
        text
    }
}

fn escaped(label: &str) -> String {
    label.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n")
}
