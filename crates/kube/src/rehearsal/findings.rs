//! Why a rehearsal ends early, and what it has to report.

use refit_host::HostError;

use crate::preflight::{Finding, checks};
use crate::{KubeError, Version, cause};

#[derive(Debug)]
pub enum Halt {
    /// The target's fault. `what` follows the component's name, as in "exits with code 1".
    Failed {
        component: String,
        what: String,
        words: String,
    },
    /// The node cannot hold the rehearsal, so nothing is known of the target.
    Impossible(String),
    Error(KubeError),
}

impl Halt {
    pub fn failed(component: &str, what: impl Into<String>, words: impl Into<String>) -> Self {
        Self::Failed { component: component.to_owned(), what: what.into(), words: words.into() }
    }
}

impl From<KubeError> for Halt {
    fn from(error: KubeError) -> Self {
        Self::Error(error)
    }
}

impl From<HostError> for Halt {
    fn from(error: HostError) -> Self {
        Self::Error(error.into())
    }
}

/// The line of a log that says why the program failed, or else its last lines.
pub fn last_words(log: &str) -> String {
    cause::last_words(log).unwrap_or_else(|| match cause::quote(log).join("\n").trim() {
        "" => "it printed nothing".to_owned(),
        lines => lines.to_owned(),
    })
}

/// Those of one host.
pub struct Findings {
    host: String,
    pub all: Vec<Finding>,
}

impl Findings {
    pub fn new(host: &str) -> Self {
        Self { host: host.to_owned(), all: Vec::new() }
    }

    /// It names no host, so that what several hosts leave out is reported once.
    pub fn not_checked(&mut self, object: impl Into<String>, why: impl Into<String>) {
        self.all.push(checks::NOT_REHEARSED.warning("These were not checked").about(object, why));
    }

    pub fn failed(&mut self, version: Version, component: &str, what: &str, words: &str) {
        let finding = checks::REHEARSAL.blocker(format!("{component} of {version} {what}"));
        let finding = finding.about(format!("{} {component}", self.host), words);
        self.all.push(Finding { host: Some(self.host.clone()), ..finding });
    }

    /// Keeps the target's fault as a blocker, and passes any other halt on.
    pub fn keep_failure(&mut self, version: Version, result: Result<(), Halt>) -> Result<(), Halt> {
        let Err(Halt::Failed { component, what, words }) = result else { return result };
        self.failed(version, &component, &what, &words);
        Ok(())
    }

    /// Keeps a halt as a blocker, unless it is an error of the run.
    pub fn settle(&mut self, version: Version, result: Result<(), Halt>) -> Result<(), KubeError> {
        match result {
            Ok(()) => {}
            Err(Halt::Failed { component, what, words }) => {
                self.failed(version, &component, &what, &words);
            }
            Err(Halt::Impossible(why)) => {
                let finding = checks::REHEARSAL_IMPOSSIBLE.blocker("the rehearsal cannot run");
                self.all.push(finding.about(&self.host, why));
            }
            Err(Halt::Error(error)) => return Err(error),
        }
        Ok(())
    }

    pub fn has_blocker(&self) -> bool {
        self.all.iter().any(Finding::blocks)
    }
}
