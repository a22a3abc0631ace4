//! What the hops of an upgrade would write on a node, worked out before any of them has run.

use serde_json::Value;

use super::render::Objects;
use super::tree::unkeyed;
use super::{Kubeadm, Note, Site, Stored};
use crate::KubeError;

impl Site<'_> {
    /// For each kubeadm in turn, its objects by target, with the patches and the edits. Each goes on
    /// from the files and the configuration that the one before it leaves.
    pub fn foresee(
        &self,
        kubeadms: &[Kubeadm<'_>],
        discards_edits: bool,
    ) -> Result<Vec<Objects>, KubeError> {
        let machine = &self.member.machine;
        let (mut note, mut running) = (Note::load(machine)?, self.running()?);
        if let Some(version) = machine.kubeadm_version().filter(|_| !discards_edits) {
            match self.ask(Kubeadm { program: "kubeadm", version }, &mut note) {
                // The upgrade goes on without its answer too.
                Err(KubeError::Command { .. } | KubeError::Patch { .. }) => {}
                other => other?,
            }
        }
        let mut stored =
            Stored { cluster: self.stored.cluster.clone(), kubelet: self.stored.kubelet.clone() };
        let mut foreseen = Vec::new();
        for (index, &kubeadm) in kubeadms.iter().enumerate() {
            let site = Site { stored: &stored, ..*self };
            let written = if discards_edits {
                site.render_files(kubeadm, self.patches)?
            } else {
                site.carry_from(running.clone(), kubeadm, &mut note)?.written
            };
            for (target, object) in &mut running {
                *object = written.get(*target).unwrap_or(object).clone();
            }
            note.defaults.retain(|version, _| *version == kubeadm.version);
            if self.member.is_control_plane && index + 1 < kubeadms.len() {
                stored.cluster = site.migrated(kubeadm)?;
            }
            let plain = |(target, object): (String, Value)| (target, unkeyed(&object));
            foreseen.push(written.into_iter().map(plain).collect());
        }
        Ok(foreseen)
    }
}
