//! What a Plan asks for, checked, with the controller's defaults filled in.

use std::time::Duration;

use refit_config::schedule::Window;
use refit_value::source::Position;

use super::store::Source;
use crate::objects::Taint;
use crate::registry::Reference;
use crate::selector::LabelSelector;

pub struct Plan {
    pub name: String,
    pub namespace: Option<String>,
    pub position: Position,
    pub release: Release,
    pub service_account: String,
    /// The fields that the digest annotation names, as the hash takes them.
    pub digested: String,
    pub concurrency: usize,
    pub node_selector: Selector,
    pub tolerations: Vec<Toleration>,
    pub window: Option<Window>,
    pub secrets: Vec<SecretMount>,
    pub pull_secrets: Vec<Source>,
    pub prepare: Option<Container>,
    pub upgrade: Container,
    pub cordon: bool,
    pub drain: Option<Drain>,
    pub deadline: Option<Duration>,
    pub delay: Duration,
    pub labels: Vec<(String, String, Position)>,
}

pub enum Release {
    Version(String),
    Channel(url::Url, Position),
}

pub struct Selector {
    /// In kubectl's syntax.
    pub text: String,
    pub labels: LabelSelector,
    pub position: Position,
}

pub struct Toleration {
    pub key: String,
    /// Absent if any will do.
    pub value: Option<String>,
    pub effect: String,
}

pub struct SecretMount {
    /// It is optional exactly if its updates are ignored.
    pub source: Source,
    /// As a container sees it.
    pub path: String,
    pub mode: u32,
}

#[derive(Default)]
pub struct Drain {
    pub timeout: Option<Duration>,
    pub grace_period: Option<u64>,
    pub skip_wait_after: Option<u64>,
    pub delete_emptydir_data: bool,
    pub force: bool,
    pub disable_eviction: bool,
    pub pod_selector: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Prepare,
    Upgrade,
}

pub struct Container {
    pub position: Position,
    pub place: Place,
    /// On the node, both lack the leading `chroot /host`.
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub variables: Vec<(String, Origin)>,
    /// Each with the prefix of its variables.
    pub imports: Vec<(Source, String)>,
    pub volumes: Vec<Volume>,
    pub security: Security,
}

pub enum Place {
    Node,
    /// With no tag and no digest, the Plan's version is the tag.
    Image(Reference),
}

#[derive(Clone)]
pub enum Origin {
    Text(String),
    Key(Source, String),
    NodeName,
    PodName,
    PodUid,
    Namespace,
    ServiceAccount,
}

pub struct Volume {
    pub source: String,
    pub destination: String,
}

#[derive(Default)]
pub struct Security {
    pub privileged: bool,
    pub read_only_root: bool,
    pub no_new_privileges: bool,
    /// `UID` or `UID:GID`.
    pub user: Option<String>,
    pub added: Vec<String>,
    pub dropped: Vec<String>,
}

impl Plan {
    pub fn container(&self, step: Step) -> Option<&Container> {
        match step {
            Step::Prepare => self.prepare.as_ref(),
            Step::Upgrade => Some(&self.upgrade),
        }
    }

    pub fn containers(&self) -> impl Iterator<Item = &Container> {
        self.prepare.iter().chain([&self.upgrade])
    }

    /// The controller watches one namespace, and this is its usual one.
    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("system-upgrade")
    }

    /// What its cordons and maintenance notes say that they are for.
    pub fn purpose(&self) -> String {
        format!("plan/{}", self.name)
    }
}

impl Step {
    pub fn name(self) -> &'static str {
        match self {
            Self::Prepare => "prepare",
            Self::Upgrade => "upgrade",
        }
    }
}

impl Container {
    pub fn runs_on_node(&self) -> bool {
        matches!(self.place, Place::Node)
    }
}

impl Toleration {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        (self.key.is_empty() || self.key == taint.key)
            && (self.effect.is_empty() || self.effect == taint.effect)
            && self.value.as_ref().is_none_or(|value| *value == taint.value)
    }
}

impl SecretMount {
    /// Where a command that runs on the node finds the Secret, if it does.
    pub fn path_on_node(&self) -> Option<&str> {
        below_host(&self.path).or(self.path.starts_with("/run/").then_some(&self.path))
    }
}

/// The node's own name for a path that a container reaches through `/host`.
pub fn below_host(path: &str) -> Option<&str> {
    path.strip_prefix("/host").filter(|rest| rest.starts_with('/'))
}
