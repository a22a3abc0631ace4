use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Gathered, span_to};
use crate::kube::kubeadm::Settings;
use crate::kube::preflight::node::{self, Patches, Stored};
use crate::kube::preflight::saved::files_below;
use crate::kube::preflight::{Finding, Judge, Report, Rules, Span, Waivers};
use crate::kube::{KubeError, Version};
use crate::modules::k8s::cluster::params::KubeadmFiles;
use crate::modules::k8s::cluster::session::Session;
use crate::modules::{Context, Failure, Module, ModuleResult, Outcome, Params};

/// Looks for what would break the node on the way: flags and feature gates that the target removes,
/// cgroup v1, too little disk, expiring certificates, and hand edits that kubeadm would discard.
#[derive(Params)]
pub struct NodeCheck {
    /// The versions on the way, and the target.
    #[param(required)]
    hops: Vec<Version>,
    #[param(flatten)]
    files: KubeadmFiles,
    /// A folder on the jump host whose patches are yet to be copied to the node.
    patches_src: Option<PathBuf>,
    /// Let kubeadm drop what was put into the manifests or the kubelet's configuration by hand.
    discard_manifest_edits: bool,
    /// Files or folders of further rules, on the jump host.
    rules: Vec<PathBuf>,
    /// Leave the findings to the report of `refit.k8s.preflight`, instead of failing on them.
    defer: bool,
}

register!(NodeCheck);

impl Module for NodeCheck {
    const NAMES: &[&str] = &["refit.k8s.node_check"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let Some(&target) = self.hops.iter().max() else {
            return session.verdict(Ok(()));
        };
        let (member, settings) = (session.member()?, self.files.settings(cx)?);
        let (rules, span) = (Rules::load(&self.rules, cx.files)?, span_to(&session, target));
        let source = self.patches_src.filter(|folder| !folder.as_os_str().is_empty());
        let stored = stored(cx, &session, span)?;
        let check = node::NodeCheck {
            judge: &Judge::new(&rules, span),
            member,
            stored: &stored,
            patches: patches(cx, &session, &settings, source.as_deref())?,
            hops: self.hops.len() as u64,
            is_halfway: (session.upgrade())
                .is_ok_and(|upgrade| upgrade.interrupted().any(|node| node.node == member.node)),
            discards_edits: self.discard_manifest_edits,
        };

        let mut findings = check.run()?;
        // Check mode has skipped the task that would have made the folder.
        let is_yet_to_come = source.is_some() || (cx.check && !self.defer);
        if let Some(folder) = settings.patches().filter(|_| !is_yet_to_come)
            && member.machine.host.stat(folder)?.is_none()
        {
            let evidence = format!("the folder of kubeadm patches, {folder}, does not exist");
            findings.push(check.wrong_inputs(evidence));
        }
        findings.extend(forgotten_inputs(&session, &check, &settings));

        if self.defer {
            cx.run_state::<Gathered>().findings.lock().extend(findings);
            return Ok(Outcome::unchanged());
        }
        let (is_clean, waivers) = (findings.is_empty(), Waivers::new(&[], &rules)?);
        let report = Report::new(span, findings, &waivers);
        if !is_clean {
            cx.warn(report.text(usize::MAX));
        }
        let what = format!("{} is not fit to upgrade", member.machine.name);
        session.verdict(KubeError::unless_blocked(what, report.blockers()))
    }
}

fn stored(cx: &Context<'_>, session: &Session<'_>, span: Span) -> Result<Arc<Stored>, KubeError> {
    let gathered = cx.run_state::<Gathered>();
    let mut known = gathered.stored.lock();
    let stored = match known.take() {
        Some(stored) => stored,
        None => Arc::new(Stored::load(session.api(), span.from)?),
    };
    Ok(Arc::clone(known.insert(stored)))
}

/// As they will be once those of the jump host are copied over those of the node.
fn patches(
    cx: &Context<'_>,
    session: &Session<'_>,
    settings: &Settings,
    source: Option<&Path>,
) -> Result<Patches, Failure> {
    let mut patches = match settings.patches() {
        Some(folder) => Patches::on(&session.member()?.machine, folder)?,
        None => Patches::default(),
    };
    for path in source.map(files_below).transpose()?.unwrap_or_default() {
        patches.0.retain(|patch| patch.path().file_name() != path.file_name());
        patches.0.push(cx.files.source(&path)?);
    }
    Ok(patches)
}

/// Notes what this run gives kubeadm, and finds what an earlier run gave it besides.
fn forgotten_inputs(
    session: &Session<'_>,
    check: &node::NodeCheck<'_>,
    settings: &Settings,
) -> Vec<Finding> {
    let Ok(mut upgrade) = session.upgrade() else { return Vec::new() };
    let given = settings.inputs();
    let earlier = upgrade.record.kubeadm_inputs.insert(check.member.node.clone(), given.clone());
    let finding = |kind: &String| {
        let evidence =
            format!("the upgrade was begun with {kind} for kubeadm, and this run has none");
        let mut finding = check.wrong_inputs(evidence);
        if check.discards_edits {
            finding.waive("discard_manifest_edits");
        }
        finding
    };
    earlier.unwrap_or_default().difference(&given).map(finding).collect()
}
