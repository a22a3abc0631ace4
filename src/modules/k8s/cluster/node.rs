use std::time::Duration;

use super::session::Session;
use crate::kube::Version;
use crate::kube::maintenance::boot;
use crate::kube::objects::Node;
use crate::modules::{Context, Module, ModuleResult, Outcome, Params};

/// Returns the Node's `name`, `kubelet_version`, `ready`, `cordoned`, `boot_id`, whether it is
/// a `control_plane`, and whether its kubelet `is_behind`.
#[derive(Params)]
pub struct NodeInfo {
    /// The version that the kubelet may be behind.
    version: Option<Version>,
}

register!(NodeInfo);

impl Module for NodeInfo {
    const NAMES: &[&str] = &["refit.k8s.node_info"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let member = session.member()?;
        let node = session.api().node(&member.node)?;
        Ok(Outcome::unchanged()
            .with("name", node.name())
            .with("kubelet_version", node.kubelet().map(|version| version.to_string()))
            .with("is_behind", node.kubelet() < self.version)
            .with("ready", node.is_ready())
            .with("cordoned", node.spec.unschedulable)
            .with("boot_id", &node.status.node_info.boot_id)
            .with("control_plane", member.is_control_plane))
    }
}

/// Waits until the Node is Ready. The kubelet reports its version and boot id with its readiness,
/// so asking for either rules out a Ready from before a restart.
#[derive(Params)]
pub struct NodeWait {
    /// The kubelet version that it must report, at least.
    version: Option<Version>,
    /// A boot id that it must no longer report.
    previous_boot_id: Option<String>,
    /// How long to wait.
    #[param(default = 600)]
    timeout: Duration,
}

register!(NodeWait);

impl Module for NodeWait {
    const NAMES: &[&str] = &["refit.k8s.node_wait"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (api, member) = (session.api(), session.member()?);
        let stale = |node: &Node| {
            let info = &node.status.node_info;
            if node.kubelet() < self.version {
                return Some(format!("it still reports kubelet {}", info.kubelet_version));
            }
            let is_old_boot = self.previous_boot_id.as_ref() == Some(&info.boot_id);
            is_old_boot.then(|| boot::NOT_SINCE_REBOOT.to_owned())
        };
        boot::await_ready(api, &member.machine, &member.node, stale, self.timeout)?;
        Ok(Outcome::unchanged())
    }
}

/// Puts back the labels and taints that the upgrade's record has and the Nodes have lost.
/// Returns `restored`.
#[derive(Params)]
pub struct RestoreLabels {}

register!(RestoreLabels);

impl Module for RestoreLabels {
    const NAMES: &[&str] = &["refit.k8s.restore_labels"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (api, member) = (session.api(), session.member()?);
        let recorded =
            session.upgrade().map(|upgrade| upgrade.record.marks.clone()).unwrap_or_default();
        let mut restored = Vec::new();
        for node in api.nodes()? {
            // `kubeadm upgrade apply` edits the Nodes of the other control planes too.
            let is_affected = node.name() == member.node
                || (session.cluster.members.iter()).any(|other| {
                    member.is_control_plane && other.is_control_plane && other.node == node.name()
                });
            let Some(marks) = recorded.get(node.name()).filter(|_| is_affected) else { continue };
            let lost = marks.lost_from(&node).names();
            if !lost.is_empty() {
                session.change(|| {
                    api.patch_node(node.name(), |node| marks.lost_from(node).patch(node))
                })?;
                cx.warn(format!("{} had lost {}; restored", node.name(), lost.join(", ")));
                restored.extend(lost);
            }
        }
        Ok(Outcome::new(cx.changed()).with("restored", restored))
    }
}
