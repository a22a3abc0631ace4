use super::params::KubeadmFiles;
use super::session::Session;
use crate::kube::{KubeError, Machine, Version, manifest_edits, node_checks};
use crate::modules::{Context, Module, ModuleResult, Params};

/// Looks for what would break the node on the way: kubelet flags that the target removes, cgroup
/// v1, too little disk for the copies of etcd, and hand edits that kubeadm would discard.
#[derive(Params)]
pub struct NodeCheck {
    /// The versions on the way, and the target.
    #[param(required)]
    hops: Vec<Version>,
    #[param(flatten)]
    files: KubeadmFiles,
    /// Let kubeadm drop flags that were put into the manifests by hand.
    discard_manifest_edits: bool,
}

impl Module for NodeCheck {
    const NAMES: &[&str] = &["refit.k8s.node_check"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let member = session.member()?;
        let (machine, settings) = (&member.machine, self.files.settings(cx)?);
        let mut problems = Vec::new();
        if let Some(&target) = self.hops.iter().max() {
            problems.extend(node_checks::kubelet_flags(machine, target)?);
            problems.extend(node_checks::cgroups(session.api(), machine, target)?);
        }
        if let Some(folder) = settings.patches()
            && !cx.check
            && machine.host.stat(folder)?.is_none()
        {
            problems.push(format!("the folder of kubeadm patches, {folder}, does not exist"));
        }
        if let Ok(mut upgrade) = session.upgrade() {
            let given = settings.inputs();
            let earlier = upgrade
                .record
                .kubeadm_inputs
                .insert(member.node.clone(), given.clone())
                .unwrap_or_default();
            problems.extend(earlier.difference(&given).filter(|_| !self.discard_manifest_edits).map(|kind| {
format!("the upgrade was begun with {kind} for kubeadm, and this run has none; give the same variables again, or set `discard_manifest_edits`")
}));
        }
        // Halfway through kubeadm's work, the manifests and the configuration differ by design.
        let is_halfway = session
            .upgrade()
            .is_ok_and(|upgrade| upgrade.interrupted().any(|node| node.node == member.node));
        if member.is_control_plane && !is_halfway {
            problems.extend(node_checks::free_space(machine, self.hops.len() as u64)?);
            let lost = lost_flags(cx, machine, settings.patches())?;
            problems.extend(lost.filter(|_| !self.discard_manifest_edits));
        }
        session.verdict(KubeError::unless_blocked(
            format!("{} is not fit to upgrade", machine.name),
            problems,
        ))
    }
}

fn lost_flags(
    cx: &Context<'_>,
    machine: &Machine,
    patches: Option<&str>,
) -> Result<Option<String>, KubeError> {
    let Some(edits) = manifest_edits::find(machine, patches)? else {
        cx.warn(format!("{}: hand edits to the manifests are not looked for, because kubeadm is of another minor version than the control plane", machine.name));
        return Ok(None);
    };
    if !edits.diff.is_empty() {
        cx.warn(format!("{}: the manifests differ from the cluster's configuration, and kubeadm keeps only what a patch repeats:\n{}", machine.name, edits.diff));
    }
    Ok((!edits.lost_flags.is_empty()).then(|| {
        format!(
            "kubeadm would discard hand edits to {}; put them in the ConfigMap kube-system/kubeadm-config or in a patch, or set `discard_manifest_edits`",
            edits.lost_flags.join(", ")
        )
    }))
}
