//! Where each node stands with each Plan.

use std::collections::BTreeSet;
use std::time::Duration;

use refit_event::Sink;
use serde::Serialize;

use super::progress::{ANNOTATION_PREFIX, Progress};
use super::resolve::LABEL_PREFIX;
use super::{Manifests, Resolved, Standing};
use crate::members::node_of;
use crate::objects::Node;
use crate::{Api, KubeError, Survey, Unobserved, lease};

#[derive(Serialize)]
pub struct PlanStatus {
    pub name: String,
    /// These two are known only from the Plan's file.
    pub version: Option<String>,
    pub hash: Option<String>,
    pub nodes: Vec<NodeStatus>,
}

#[derive(Serialize)]
pub struct NodeStatus {
    pub host: Option<String>,
    pub node: String,
    pub state: &'static str,
    pub detail: String,
    /// The value of the Plan's label.
    pub label: Option<String>,
    pub is_cordoned: bool,
}

/// With no Plan in `manifests`, of every Plan that has left a mark on a Node.
pub fn of_plans(
    survey: &Survey,
    manifests: &Manifests,
    sink: &dyn Sink,
) -> Result<Vec<PlanStatus>, KubeError> {
    let listed = survey.listed();
    if !listed.iter().any(|host| host.is_control_plane && host.identity.is_some()) {
        let errors = survey.identities.iter().filter_map(|identity| identity.as_ref().err());
        let causes = errors.zip(&listed).take(survey.control_planes);
        return Err(KubeError::Unavailable(
            causes.map(|(error, host)| format!("{}: {error}", host.name)).collect(),
        ));
    }
    let api = Api { kubectl: &survey.kubectl, observer: &Unobserved, patience: Duration::ZERO };
    let nodes = api.nodes()?;
    let is_running = lease::current(api)?.as_ref().is_some_and(lease::is_in_force);
    let status = |name: &str, resolved: Option<&Resolved>| {
        let row = |node: &Node| {
            let label = node.metadata.labels.get(&format!("{LABEL_PREFIX}{name}"));
            let (state, detail) = match (resolved, Progress::of(node, name)) {
                (Some(resolved), _) => describe(Standing::of(node, resolved), label, is_running),
                (None, Some(progress)) => describe_begun(&progress, is_running),
                (None, None) => describe_label(label),
            };
            let host = listed.iter().find(|host| node_of(host, &nodes) == Some(node.name()));
            NodeStatus {
                host: host.map(|host| host.name.to_owned()),
                node: node.name().to_owned(),
                state,
                detail,
                label: label.cloned(),
                is_cordoned: node.spec.unschedulable,
            }
        };
        PlanStatus {
            name: name.to_owned(),
            version: resolved.map(|resolved| resolved.version.clone()),
            hash: resolved.map(|resolved| resolved.hash.clone()),
            nodes: nodes.iter().map(row).collect(),
        }
    };
    if manifests.plans.is_empty() {
        return Ok(marked_plans(&nodes).into_iter().map(|name| status(name, None)).collect());
    }
    (manifests.plans.iter())
        .map(|plan| Ok(status(&plan.name, Some(&Resolved::new(plan, manifests, api, sink)?))))
        .collect()
}

fn marked_plans(nodes: &[Node]) -> BTreeSet<&str> {
    let labels = nodes.iter().flat_map(|node| node.metadata.labels.keys());
    let annotations = nodes.iter().flat_map(|node| node.metadata.annotations.keys());
    (labels.filter_map(|key| key.strip_prefix(LABEL_PREFIX)))
        .chain(annotations.filter_map(|key| key.strip_prefix(ANNOTATION_PREFIX)))
        .collect()
}

fn describe(
    standing: Standing,
    label: Option<&String>,
    is_running: bool,
) -> (&'static str, String) {
    match standing {
        Standing::NotSelected => ("not selected", String::new()),
        Standing::Disabled => ("disabled", String::new()),
        Standing::Done => ("done", String::new()),
        Standing::Tainted(taint) => ("tainted", format!("the Plan does not tolerate {taint}")),
        Standing::Pending if label.is_some_and(|label| is_hash(label)) => {
            ("pending", "it ran with another version or Secret".to_owned())
        }
        Standing::Pending => ("pending", String::new()),
        Standing::Begun { progress, .. } => describe_begun(&progress, is_running),
    }
}

fn describe_begun(progress: &Progress, is_running: bool) -> (&'static str, String) {
    let state = match progress.failure {
        Some(_) => "failed",
        None if is_running => "applying",
        None => "unfinished",
    };
    (state, progress.to_string())
}

fn describe_label(label: Option<&String>) -> (&'static str, String) {
    match label {
        Some(label) if label == "disabled" => ("disabled", String::new()),
        Some(label) if is_hash(label) => ("done", format!("with the hash {label}")),
        _ => ("not run", String::new()),
    }
}

/// Some Plans select the nodes that were given their label by hand, with any value.
fn is_hash(label: &str) -> bool {
    label.len() == 56 && label.bytes().all(|byte| byte.is_ascii_hexdigit())
}
