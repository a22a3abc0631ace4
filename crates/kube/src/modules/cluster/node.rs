use std::time::Duration;

use refit_module::{Context, Module, ModuleResult, Outcome, Params};

use super::board;
use super::session::Session;
use crate::maintenance::boot;
use crate::marks::Marks;
use crate::objects::Node;
use crate::{KubeError, Member, Version};

/// Returns the Node's `name`, `kubelet_version`, `ready`, `cordoned`, `boot_id`, whether it is
/// a `control_plane`, and whether its kubelet `is_behind`.
#[derive(Params)]
pub struct NodeInfo {
    /// The version that the kubelet may be behind.
    version: Option<Version>,
}

refit_module::register!(NodeInfo);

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
    /// A newer version will not do.
    exactly: bool,
    /// A boot id that it must no longer report.
    previous_boot_id: Option<String>,
    /// How long to wait.
    #[param(default = 600)]
    timeout: Duration,
}

refit_module::register!(NodeWait);

impl Module for NodeWait {
    const NAMES: &[&str] = &["refit.k8s.node_wait"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (api, member) = (session.api(), session.member()?);
        let stale = |node: &Node| {
            let info = &node.status.node_info;
            if node.kubelet() < self.version || (self.exactly && node.kubelet() != self.version) {
                return Some(format!("it still reports kubelet {}", info.kubelet_version));
            }
            let is_old_boot = self.previous_boot_id.as_ref() == Some(&info.boot_id);
            is_old_boot.then(|| boot::NOT_SINCE_REBOOT.to_owned())
        };
        boot::await_ready(api, &member.machine, &member.node, stale, self.timeout)?;
        if self.exactly {
            board::show_versions(cx, [(&member.machine.name, self.version)]);
        }
        Ok(Outcome::unchanged())
    }
}

/// The task's Node. For a control plane also the others, which `kubeadm upgrade apply` edits too.
fn affected_nodes<'a>(session: &'a Session<'_>) -> Result<Vec<&'a str>, KubeError> {
    let own = session.member()?;
    let is_affected = |other: &&Member| {
        other.node == own.node || (own.is_control_plane && other.is_control_plane)
    };
    Ok(session.cluster.members.iter().filter(is_affected).map(|it| it.node.as_str()).collect())
}

/// Records the Node's labels and taints as they are now, for `refit.k8s.restore_labels`. Outside an
/// upgrade it does nothing.
#[derive(Params)]
pub struct NoteLabels {}

refit_module::register!(NoteLabels);

impl Module for NoteLabels {
    const NAMES: &[&str] = &["refit.k8s.note_labels"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        if let Ok(mut upgrade) = session.upgrade() {
            for node in affected_nodes(&session)? {
                upgrade.record.marks.insert(node.to_owned(), Marks::of(&session.api().node(node)?));
            }
        }
        Ok(Outcome::unchanged())
    }
}

/// Puts back the labels and taints that the Nodes have lost since `refit.k8s.note_labels`.
/// Returns `restored`.
#[derive(Params)]
pub struct RestoreLabels {}

refit_module::register!(RestoreLabels);

impl Module for RestoreLabels {
    const NAMES: &[&str] = &["refit.k8s.restore_labels"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (api, mut restored) = (session.api(), Vec::new());
        for name in affected_nodes(&session)? {
            let noted = session.upgrade().ok().and_then(|mut it| it.record.marks.remove(name));
            let Some(marks) = noted else { continue };
            let lost = marks.lost_from(&api.node(name)?).names();
            if !lost.is_empty() {
                session
                    .change(|| api.patch_node(name, |node| marks.lost_from(node).patch(node)))?;
                cx.warn(format!("{name} had lost {}; restored", lost.join(", ")));
                restored.extend(lost);
            }
        }
        Ok(Outcome::new(cx.changed()).with("restored", restored))
    }
}
