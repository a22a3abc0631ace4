//! The body of a notification.

use serde_json::{Value, json};

use super::{Case, Digest, shortened};

/// Receivers limit the size of a request.
const MOST_LISTED: usize = 10;
const LONGEST_MESSAGE: usize = 1000;

impl Digest {
    pub fn json(&self) -> Value {
        let failure = |case: &Case| {
            let message = shortened(&case.message, LONGEST_MESSAGE);
            json!({ "host": case.host, "play": case.play, "task": case.task, "message": message })
        };
        let errors = self.errors.iter().take(MOST_LISTED).map(|it| shortened(it, LONGEST_MESSAGE));
        json!({
            // Chat services show this field, and ignore the rest.
            "text": format!("{} {}", self.subject(), self.ending()),
            "headline": self.conclusion.as_ref().map(|it| shortened(&it.headline, LONGEST_MESSAGE)),
            "outcome": self.verdict().word(),
            "exit_code": self.exit_code,
            "run": self.run,
            "machine": rustix::system::uname().nodename().to_string_lossy(),
            "playbooks": self.playbooks,
            "check": self.check,
            "slice": self.slice,
            "started": self.started,
            "finished": self.finished,
            "elapsed_ms": self.elapsed_ms(),
            "hosts": self.hosts(),
            "stopped": self.stopped,
            "failures": self.failures().take(MOST_LISTED).map(failure).collect::<Vec<_>>(),
            "errors": errors.collect::<Vec<_>>(),
        })
    }
}
