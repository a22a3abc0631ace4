//! The rules, which are data: refit's own are the YAML files here, and a team adds more like them.

mod generated;
mod load;
mod path;
mod reader;

use std::path::PathBuf;

pub(super) use path::{FieldPath, Found};
use regex::Regex;

use refit_config::vault::Files;
use refit_value::source::{Diagnostic, Source};

use super::object::{Object, group_of};
use super::saved::files_below;
use super::{Minor, Severity, Span};
use crate::Version;

/// The newest version whose removals the bundled rules hold. Raise it together with upstream.yml.
pub(super) const LAST_KNOWN: Minor = Minor(37);

const KEPT_BY_HAND: [(&str, &str); 5] = [
    ("apis.yml", include_str!("apis.yml")),
    ("components.yml", include_str!("components.yml")),
    ("etcd.yml", include_str!("etcd.yml")),
    ("upstream.yml", include_str!("upstream.yml")),
    ("workloads.yml", include_str!("workloads.yml")),
];

pub struct Rules(pub(super) Vec<Rule>);

impl Rules {
    /// The bundled rules, and those in these files or folders.
    pub fn load(paths: &[PathBuf], files: &Files) -> Result<Self, Diagnostic> {
        let mut rules = Self::bundled()?;
        for path in paths {
            let before = rules.0.len();
            for file in files_below(path)? {
                let read = load::rules(&files.source(&file)?);
                rules.0.extend(read.map_err(|error| Files::discreet(&file, error))?);
            }
            if rules.0.len() == before {
                return Err(Diagnostic::invalid(format!("{} holds no rules", path.display())));
            }
        }
        Ok(rules)
    }

    pub(super) fn bundled() -> Result<Self, Diagnostic> {
        let mut rules = Vec::new();
        for (name, text) in KEPT_BY_HAND {
            rules.extend(load::rules(&Source::new(name, text))?);
        }
        rules.extend(generated::beside(&rules)?);
        Ok(Self(rules))
    }

    /// Those that are gone from the kubelet's `kubeadm-flags.env` by this version, without dashes.
    pub(crate) fn flags_that_kubeadm_removes(&self, version: Minor) -> Vec<&str> {
        let due = self.0.iter().filter(|rule| rule.since <= Some(version));
        let flags = due.filter_map(|rule| match &rule.test {
            Test::Flag(test) if test.kubeadm_removes => Some(&test.flags),
            _ => None,
        });
        flags.flatten().map(String::as_str).collect()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|rule| rule.name.as_str())
    }
}

pub(super) struct Rule {
    /// Rules may share one, and are then waived together.
    pub name: String,
    pub severity: Severity,
    pub since: Option<Minor>,
    pub warn_since: Option<Minor>,
    /// The last version known to take it, where those between that and `since` are not known.
    pub last_seen: Option<Minor>,
    pub crossing: Option<Minor>,
    pub message: Option<String>,
    pub fix: Option<String>,
    pub test: Test,
}

pub(super) enum Test {
    Api(ApiTest),
    Object(ObjectTest),
    Flag(FlagTest),
    Runtime(RuntimeTest),
}

pub(super) struct ApiTest {
    pub version: String,
    /// None means all.
    pub kinds: Vec<String>,
    /// Without one, the kind itself goes.
    pub replacement: Option<String>,
}

pub(super) struct ObjectTest {
    /// None means all.
    pub kinds: Vec<KindName>,
    pub fields: Vec<FieldPath>,
    pub matches: Option<Regex>,
    pub except: Option<Regex>,
    pub unless: Vec<FieldPath>,
    pub only_if_drained: bool,
    /// A cluster and its nodes give better evidence, which a check of its own asks for.
    pub only_if_saved: bool,
}

pub(super) struct FlagTest {
    pub component: Option<String>,
    pub flags: Vec<String>,
    /// If there are any, the flag stays, and these go from its list of values. `Name=false` goes
    /// only with that setting.
    pub values: Vec<String>,
    /// A flag or a gate. If there is one, the flags are refused only together with it.
    pub beside: Option<String>,
    /// kubeadm gives its static pod the flag with this value, and stops doing so in time.
    pub kubeadm_writes: Option<String>,
    /// kubeadm takes it out of the kubelet's flags in time.
    pub kubeadm_removes: bool,
}

pub(super) struct RuntimeTest {
    pub name: String,
    /// The oldest supported patch of each series. With none, its minor versions follow Kubernetes'.
    pub versions: Vec<Version>,
}

pub(super) enum KindName {
    /// `Deployment`, of any group, or `Deployment.apps`.
    One { kind: String, group: Option<String> },
    /// `$workloads`: whatever makes pods.
    Workloads,
}

impl KindName {
    pub fn fits(&self, object: &Object<'_>) -> bool {
        match self {
            Self::One { kind, group } => {
                *kind == object.kind
                    && group.as_ref().is_none_or(|group| group == group_of(&object.api_version))
            }
            Self::Workloads => object.pod_spec().is_some(),
        }
    }
}

impl Rule {
    /// What a match weighs on this way, if the rule applies at all.
    pub fn weigh(&self, span: Span) -> Option<Severity> {
        if self.crossing.is_some_and(|version| !span.crosses(version)) {
            None
        } else if self.since.is_some_and(|since| since > span.target) {
            let warns = self.warn_since.is_some_and(|since| since <= span.target)
                || self.last_seen.is_some_and(|seen| seen < span.target);
            warns.then_some(Severity::Warning)
        } else if self.is_past(span) && !matches!(self.test, Test::Flag(_) | Test::Runtime(_)) {
            // Those two keep their weight: the node may be behind, or not restarted since.
            Some(Severity::Warning)
        } else {
            Some(self.severity)
        }
    }

    pub fn is_past(&self, span: Span) -> bool {
        self.since.is_some_and(|since| span.has_passed(since))
    }

    /// The end of a message that says what goes.
    pub fn removal(&self) -> String {
        self.when().map_or_else(|| "is retired".to_owned(), |when| format!("is removed {when}"))
    }

    /// `in 1.33`
    pub fn when(&self) -> Option<String> {
        let version = self.since.or(self.crossing)?;
        Some(match self.last_seen {
            Some(seen) => format!("after {seen}, and in {version} at the latest"),
            None => format!("in {version}"),
        })
    }
}
