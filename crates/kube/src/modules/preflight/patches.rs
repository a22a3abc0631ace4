//! The user's patches for a node, and those that would not be applied.

use std::path::Path;

use refit_module::{Context, Failure};

use crate::edits::{Patches, Skipped};
use crate::kubeadm::Settings;
use crate::modules::cluster::session::Session;
use crate::preflight::saved::{all_files_below, files_below};
use crate::preflight::{Finding, Severity, checks};
use crate::{KubeError, Member, Version};

/// The patches that the node will have once those in `source`, on the jump host, are copied to it.
pub fn patches(
    cx: &Context<'_>,
    session: &Session<'_>,
    settings: &Settings,
    source: Option<&Path>,
) -> Result<Patches, Failure> {
    let mut patches = settings.patches_on(session.member()?)?;
    let Some(folder) = source else { return Ok(patches) };
    for path in files_below(folder)? {
        patches.0.insert(name_within(folder, &path), cx.files.source(&path)?);
    }
    Ok(patches)
}

fn name_within(folder: &Path, path: &Path) -> String {
    path.strip_prefix(folder).unwrap_or(path).to_string_lossy().into_owned()
}

/// The files that look like patches, but that kubeadm would skip. The node's own only warn, since
/// kubeadm has always skipped them.
pub fn skipped_patches(
    member: &Member,
    patches: &Patches,
    source: Option<&Path>,
    kubeadm: Version,
) -> Result<Vec<Finding>, Failure> {
    let judge = |name: &str, path: &Path, host: Option<&String>| {
        let is_empty = patches.0.get(name).is_some_and(|patch| patch.text().is_empty());
        let skipped = Skipped::find(path, is_empty, kubeadm)?;
        let severity = Severity::blocker_if(skipped.is_surely_meant && host.is_none());
        let finding = checks::SKIPPED_PATCH.finding(severity, "kubeadm would skip a patch");
        let finding = finding.about(format!("Patch {name}"), skipped.cause);
        Some(Finding { host: host.cloned(), file: Some(path.display().to_string()), ..finding })
    };
    let (mut findings, mut on_node) = (Vec::new(), patches.0.clone());
    if let Some(folder) = source {
        for path in all_files_below(folder)? {
            let name = name_within(folder, &path);
            findings.extend(judge(&name, &path, None));
            on_node.remove(&name);
        }
    }
    let host = Some(&member.machine.name);
    findings.extend(on_node.iter().filter_map(|(name, patch)| judge(name, patch.path(), host)));
    Ok(findings)
}

/// A blocker if the node lacks the folder of patches that it is said to have.
pub fn missing_patches(member: &Member, settings: &Settings) -> Result<Option<Finding>, KubeError> {
    let Some(folder) = settings.patches(member) else { return Ok(None) };
    if member.machine.host.stat(folder)?.is_some() {
        return Ok(None);
    }
    let finding = checks::KUBEADM_INPUTS.blocker("the folder of kubeadm's patches is missing");
    let finding = finding.about(format!("Node {}", member.node), format!("there is no {folder}"));
    let fix = "correct `kubeadm_patches_dir`, or the folder that `kubeadm_upgrade_config` names. If \
               there are no patches, name no folder";
    Ok(Some(Finding { host: Some(member.machine.name.clone()), fix: fix.to_owned(), ..finding }))
}
