//! The files and add-ons that kubeadm writes anew: which edits are kept, and which cannot be.

use refit_value::yaml::Node;

use super::NodeCheck;
use crate::edits::addons::Addon;
use crate::edits::{
    self, Bindings, Carried, Cause, KUBELET, Kubeadm, Note, STATIC_PODS, file_of, title_of,
};
use crate::kubelet::Kubelet;
use crate::preflight::checks::{self, Check};
use crate::preflight::object::Object;
use crate::preflight::{Finding, Severity};
use crate::{Api, KubeError, Version};

/// The flags of static pods that name a file whose version a release may drop.
const FILE_FLAGS: [&str; 8] = [
    "admission-control-config-file",
    "audit-policy-file",
    "authentication-config",
    "authorization-config",
    "config",
    "egress-selector-config-file",
    "encryption-provider-config",
    "tracing-config-file",
];

/// The edits of one component that the upgrade carries forward.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kept {
    pub component: String,
    pub names: Vec<String>,
    /// An add-on is the whole cluster's.
    pub is_of_node: bool,
}

#[derive(Default)]
pub struct Review {
    pub findings: Vec<Finding>,
    pub kept: Vec<Kept>,
}

impl Review {
    fn keep(&mut self, component: &str, names: Vec<String>, is_of_node: bool) {
        if !names.is_empty() {
            self.kept.push(Kept { component: component.to_owned(), names, is_of_node });
        }
    }
}

fn check_of(target: &str) -> &'static Check {
    if target == KUBELET { &checks::KUBELET_EDIT } else { &checks::MANIFEST_EDIT }
}

impl NodeCheck<'_> {
    pub(super) fn edits(&self, api: Api<'_>, kubelet: &Kubelet) -> Result<Review, KubeError> {
        let machine = &self.site.member.machine;
        let mut review = Review { findings: self.judge_files(kubelet)?, kept: Vec::new() };
        let mut note = Note::load(machine)?;
        let Some(version) = machine.kubeadm_version() else {
            review.findings.push(self.unknown_edits(Severity::Warning, "kubeadm does not run"));
            return Ok(review);
        };
        // The next kubeadm will read what is too new for this one.
        let configured = self.site.stored.cluster["kubernetesVersion"].as_str();
        let is_outrun = configured.and_then(Version::reported) > Some(version);
        let severity = Severity::blocker_if(!is_outrun);
        match self.site.carry(Kubeadm { program: "kubeadm", version }, &mut note) {
            Ok(carried) => self.review_files(&carried, &mut review),
            Err(KubeError::Patch { file, reason, .. }) => {
                let message = format!("kubeadm {version} refuses the patch {file}");
                let finding = checks::REFUSED_PATCH.finding(severity, message);
                review.findings.push(self.about_node(finding, reason));
            }
            Err(error @ (KubeError::Command { .. } | KubeError::Unreadable { .. })) => {
                review.findings.push(self.unknown_edits(severity, &error.to_string()));
            }
            Err(error) => return Err(error),
        }
        let units = kubelet.edited_package_files(machine)?;
        let units = units.iter().map(|file| file.path().display().to_string());
        review.keep("kubelet's unit", units.collect(), true);

        if self.discards_edits {
            for finding in review.findings.iter_mut().filter(|finding| finding.blocks()) {
                finding.waive("discard_manifest_edits");
            }
        }
        if self.site.member.is_control_plane {
            self.review_addons(api, &note, version, &mut review)?;
            let bindings = Bindings::read(api)?;
            let absent = bindings.absent().map(|name| format!("{name} stays absent"));
            review.keep("RBAC", absent.collect(), false);
        }
        Ok(review)
    }

    /// The rules find what the target cannot take, such as a flag that it has dropped.
    fn judge_files(&self, kubelet: &Kubelet) -> Result<Vec<Finding>, KubeError> {
        let member = self.site.member;
        let mut paths = vec![kubelet.configuration()];
        if let Some(folder) = kubelet.drop_in_folder() {
            paths.extend(member.machine.host.glob(&format!("{folder}/*.conf"))?);
        }
        for name in STATIC_PODS.into_iter().filter(|_| member.is_control_plane) {
            let pod = member.machine.manifest(name)?.unwrap_or_default();
            paths.push(file_of(name));
            paths.extend(FILE_FLAGS.iter().filter_map(|flag| pod.host_path(pod.flag(flag)?)));
        }
        let mut findings = Vec::new();
        for path in paths {
            let documents = self.source(&path)?.as_ref().map(Node::documents).unwrap_or_default();
            let objects = documents.iter().flatten().filter_map(Object::saved);
            let found = objects.flat_map(|object| self.judge.inspect(&object));
            findings.extend(found.map(|finding| self.on_node(finding)));
        }
        Ok(findings)
    }

    fn unknown_edits(&self, severity: Severity, evidence: &str) -> Finding {
        let message = "kubeadm cannot say what it would write, so hand edits cannot be found";
        self.about_node(checks::NOT_CHECKED.finding(severity, message), evidence)
    }

    fn review_files(&self, carried: &Carried, review: &mut Review) {
        let mut report = |target: &str, finding: Finding, evidence: &str| {
            review.findings.push(self.about_node(finding, evidence).in_file(file_of(target)));
        };
        for (target, comparison) in &carried.comparisons {
            let (check, title) = (check_of(target), title_of(target));
            for name in comparison.names(Cause::Collision) {
                let message = format!("{title} {name} collides with the cluster's configuration");
                let evidence =
                    "what runs is not what is declared, and kubeadm would write the latter";
                report(target, check.blocker(message), evidence);
            }
            let listed =
                |cause| Some(comparison.names(cause).join(", ")).filter(|it| !it.is_empty());
            if let Some(names) = listed(Cause::Patched) {
                let message = format!("a patch replaces {title} {names}");
                let evidence = "what runs is neither kubeadm's own value nor the patch's";
                report(target, checks::MANIFEST_DRIFT.warning(message), evidence);
            }
            if let Some(names) = listed(Cause::Pending) {
                let message = format!("the upgrade brings a change of {title} {names}");
                let evidence = "a patch or a ConfigMap declares it, and it does not run yet";
                report(target, checks::MANIFEST_DRIFT.warning(message), evidence);
            }
            for name in comparison.names(Cause::Edit) {
                let is_dropped = carried.dropped.contains(&(target, name.clone()));
                if self.discards_edits || is_dropped {
                    let message = format!("kubeadm would discard hand edits to {title} {name}");
                    let evidence = if is_dropped {
                        "kubeadm does not know that setting, or is too old to take it as a patch"
                    } else {
                        "the cluster's configuration gives something else"
                    };
                    report(target, check.blocker(message), evidence);
                }
            }
        }
        for (target, comparison) in carried.comparisons.iter().filter(|_| !self.discards_edits) {
            review.keep(edits::title_of(target), comparison.names(Cause::Edit), true);
        }
    }

    fn review_addons(
        &self,
        api: Api<'_>,
        note: &Note,
        installed: Version,
        review: &mut Review,
    ) -> Result<(), KubeError> {
        let too_old = self.hops.iter().filter(|hop| !Addon::can_be_skipped_by(**hop)).max();
        // A control plane that has taken the hop already, with workers yet to follow, loses no more.
        let running =
            self.site.member.machine.manifest("kube-apiserver")?.and_then(|it| it.version());
        for addon in Addon::enabled(&self.site.stored.cluster) {
            let (name, object) = (addon.name, format!("Addon {}", addon.name));
            if self.settings.skips(addon) && too_old.is_none() {
                continue;
            }
            let is_installed = addon.is_installed(api)?;
            if let Some(hop) = too_old {
                let finding = if is_installed {
                    let message = format!("kubeadm {hop} writes {name} anew, and drops its edits");
                    let mut finding =
                        checks::ADDON.finding(Severity::blocker_if(running < Some(*hop)), message);
                    if self.discards_edits {
                        finding.waive("discard_manifest_edits");
                    }
                    finding
                } else {
                    checks::ADDON
                        .blocker(format!("kubeadm {hop} may install {name}, which is absent"))
                };
                let evidence = "before 1.32 kubeadm cannot be told to leave an add-on alone";
                review.findings.push(finding.about(object, evidence));
            } else if is_installed {
                let edits = addon.edits(api, note, installed)?;
                review.findings.extend(edits.collisions.iter().map(|setting| {
                    let message =
                        format!("{name} {setting} collides with the cluster's configuration");
                    let evidence = "it runs from another repository than the one that is declared";
                    checks::MANIFEST_EDIT.blocker(message).about(&object, evidence)
                }));
                review.keep(name, edits.kept, false);
            } else {
                review.keep(name, vec!["stays absent".to_owned()], false);
            }
        }
        Ok(())
    }
}
