//! Which machines take part in a restore, and what the workers must install.

use super::inspection::Inspected;
use super::plan::Findings;
use super::progress::Stage;
use super::{Binaries, Request};
use crate::program::in_parallel;
use crate::{KubeError, Survey, Version};

impl Request<'_> {
    pub(super) fn gives_up(&self, name: &str) -> bool {
        self.without.iter().any(|given_up| given_up == name)
    }

    pub(super) fn is_chosen(&self, name: &str) -> bool {
        self.chosen.iter().any(|chosen| chosen == name)
    }

    /// The machines that are not given up.
    pub(super) fn inspect<'a>(
        &self,
        survey: &'a Survey,
        found: &mut Findings,
    ) -> Vec<Inspected<'a>> {
        let indices: Vec<_> = (0..survey.machines.len()).collect();
        let inspections = in_parallel(&indices, |&index| match &survey.identities[index] {
            Err(KubeError::Host(error)) => Err(format!("cannot be reached ({error})")),
            _ => Inspected::of(&survey.machines[index], index < survey.control_planes)
                .map_err(|error| format!("cannot be inspected ({error})")),
        });
        let mut inspected = Vec::new();
        for (machine, inspection) in survey.machines.iter().zip(inspections) {
            let name = &machine.name;
            match (inspection, self.gives_up(name)) {
                (Ok(one), true) if one.has_static_pods => found.blockers.push(format!(
                    "{name} is in restore_without, but would go on serving its own data: \
                     run `kubeadm reset` there, or switch it off"
                )),
                (_, true) => found.warnings.push(format!(
                    "{name} is left as it is. Before it comes back, a control plane needs \
                     `kubeadm reset`, and a worker a kubelet no newer than the control plane"
                )),
                (Err(why), false) => found
                    .blockers
                    .push(format!("{name} {why}; to go on without it, name it in restore_without")),
                (Ok(one), false) if one.is_control_plane && !self.is_chosen(name) => {
                    let rule = "control planes are restored all together";
                    found.blockers.push(format!("--limit leaves out {name}, and {rule}"));
                }
                (Ok(one), false) if !one.is_control_plane && one.has_static_pods => {
                    found
                        .blockers
                        .push(format!("{name} is a control plane, but is listed as a worker"));
                }
                (Ok(one), false) => inspected.push(one),
            }
        }
        inspected
    }

    /// What a worker must install, if it takes part.
    pub(super) fn roll_back(
        &self,
        worker: &Inspected<'_>,
        ceiling: Version,
        found: &mut Findings,
    ) -> Option<Binaries> {
        let (name, is_chosen) = (worker.name(), self.is_chosen(worker.name()));
        let capped = |version: Option<Version>| Some(version?.min(ceiling));
        let obstacle = match (is_chosen, self.may_roll_back_workers) {
            (false, _) => Some("--limit leaves it out"),
            (_, false) => Some("restore_roll_back_workers is false"),
            _ => None,
        };
        let was_begun = worker.progress.as_ref().is_some_and(|begun| begun.stage < Stage::Done);
        match (worker.kubelet, obstacle) {
            (None, _) if !was_begun => found.blockers.push(format!(
                "{name} does not tell its kubelet's version; to go on without it, name it in restore_without"
            )),
            (Some(kubelet), Some(obstacle)) if kubelet > ceiling => found.blockers.push(format!(
                "{name} has kubelet {kubelet}, newer than the restored control plane's {ceiling}, and {obstacle}"
            )),
            _ if !is_chosen => found.warnings.push(format!(
                "--limit leaves out {name}: restart its kubelet afterwards, or it will miss changes"
            )),
            (_, Some(_)) => return Some(Binaries::new()),
            (_, None) => return Some(worker.binaries(capped(worker.kubeadm), capped(worker.kubelet))),
        }
        None
    }
}
