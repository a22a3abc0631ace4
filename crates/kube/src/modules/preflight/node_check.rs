use std::path::PathBuf;
use std::sync::Arc;

use refit_module::{Context, Module, ModuleResult, Outcome, Params};

use super::{Gathered, missing_patches, patches, skipped_patches, span_to};
use crate::edits::{Site, Stored};
use crate::kubeadm::Settings;
use crate::modules::cluster::params::KubeadmFiles;
use crate::modules::cluster::session::Session;
use crate::preflight::node::{self, Review};
use crate::preflight::{Finding, Judge, Report, Rules, Waivers};
use crate::{KubeError, Version};

/// Looks for what would break the node on the way: flags and feature gates that the target removes,
/// cgroup v1, too little disk, expiring certificates, and hand edits that cannot be kept.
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
    /// The checks of kubeadm whose errors are only warnings.
    ignore_preflight_errors: Vec<String>,
    /// Files or folders of further rules, on the jump host.
    rules: Vec<PathBuf>,
    /// Leave the findings to the report of `refit.k8s.preflight`, instead of failing on them.
    defer: bool,
}

refit_module::register!(NodeCheck);

impl Module for NodeCheck {
    const NAMES: &[&str] = &["refit.k8s.node_check"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let Some(&target) = self.hops.iter().max() else {
            return session.verdict(Ok(()));
        };
        let (member, mut settings) = (session.member()?, self.files.settings(cx)?);
        settings.ignored_checks = self.ignore_preflight_errors;
        let (rules, span) = (Rules::load(&self.rules, cx.files)?, span_to(&session, target));
        let source = self.patches_src.filter(|folder| !folder.as_os_str().is_empty());
        let stored = stored(cx, &session)?;
        let patches = patches(cx, &session, &settings, source.as_deref())?;
        let check = node::NodeCheck {
            judge: &Judge::new(&rules, span),
            site: Site { member, stored: &stored, patches: &patches },
            settings: &settings,
            hops: &self.hops,
            is_halfway: (session.upgrade())
                .is_ok_and(|upgrade| upgrade.interrupted().any(|node| node.node == member.node)),
            discards_edits: self.discard_manifest_edits,
        };

        let Review { mut findings, kept } = check.run(session.api())?;
        // Check mode has skipped the task that would have made the folder.
        let is_yet_to_come = source.is_some() || (cx.check && !self.defer);
        if !is_yet_to_come {
            findings.extend(missing_patches(member, &settings)?);
        }
        findings.extend(skipped_patches(member, &patches, source.as_deref(), target)?);
        findings.extend(forgotten_inputs(&session, &check, &settings));

        if self.defer {
            let gathered = cx.run_state::<Gathered>();
            gathered.findings.lock().extend(findings);
            for edits in kept {
                let host = edits.is_of_node.then(|| member.machine.name.clone());
                gathered.kept.lock().entry(edits).or_default().extend(host);
            }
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

fn stored(cx: &Context<'_>, session: &Session<'_>) -> Result<Arc<Stored>, KubeError> {
    let gathered = cx.run_state::<Gathered>();
    let mut known = gathered.stored.lock();
    let stored = match known.take() {
        Some(stored) => stored,
        None => Arc::new(Stored::load(session.api())?),
    };
    Ok(Arc::clone(known.insert(stored)))
}

/// Records whether this run gives kubeadm patches or a configuration file, and reports any that
/// an earlier run of the same upgrade gave it and this one does not.
fn forgotten_inputs(
    session: &Session<'_>,
    check: &node::NodeCheck<'_>,
    settings: &Settings,
) -> Vec<Finding> {
    let Ok(mut upgrade) = session.upgrade() else { return Vec::new() };
    let given = settings.inputs(check.site.member);
    let earlier =
        upgrade.record.kubeadm_inputs.insert(check.site.member.node.clone(), given.clone());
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
