use std::time::Duration;

use refit_module::{Context, Module, ModuleResult, Outcome, Params};

use super::params::KubeadmFiles;
use super::session::Session;
use crate::control_plane::oldest_api_server;
use crate::edits::addons::Addon;
use crate::edits::{Kubeadm, NOTE, Note, Site, Stored};
use crate::kubelet::{self, Kubelet};
use crate::{KubeError, Version, outage};

/// Notes on the node what the installed kubeadm would write, so that hand edits can be told from it
/// once it is replaced. A packaged unit file of the kubelet that was edited is copied to /etc.
#[derive(Params)]
pub struct NoteEdits {
    #[param(flatten)]
    files: KubeadmFiles,
}

refit_module::register!(NoteEdits);

impl Module for NoteEdits {
    const NAMES: &[&str] = &["refit.k8s.note_edits"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (member, stored) = (session.member()?, Stored::load(session.api())?);
        let machine = &member.machine;
        let patches = self.files.settings(cx)?.patches_on(member)?;
        let site = Site { member, stored: &stored, patches: &patches };

        let mut note = Note::load(machine)?;
        let kubelet = Kubelet::on(machine)?;
        note.expect_flags_of(&kubelet);
        note.keep_modes_of(&kubelet, machine)?;
        if let Some(version) = machine.kubeadm_version() {
            match site.ask(Kubeadm { program: "kubeadm", version }, &mut note) {
                // Without its answer, whatever differs from the new kubeadm's files is taken for a
                // hand edit and kept. That may keep too much, but loses nothing.
                Err(error @ (KubeError::Command { .. } | KubeError::Patch { .. })) => {
                    cx.warn(error.to_string());
                }
                other => other?,
            }
        }
        for file in kubelet.edited_package_files(machine)? {
            if let Some(path) = session.change(|| kubelet::override_unit(machine, file))? {
                cx.progress(&format!("the edits to {} are kept in {path}", file.path().display()));
            }
        }
        session.change(|| note.save(machine))?;
        Ok(Outcome::new(true))
    }
}

/// Fails if the node has lost an edit that `refit.k8s.kubeadm_upgrade` was to carry, or its kubelet
/// a flag. The kubelet's unit files get their modes back.
#[derive(Params)]
pub struct ConfirmEdits {
    /// The node is done, so its note is removed.
    finish: bool,
}

refit_module::register!(ConfirmEdits);

impl Module for ConfirmEdits {
    const NAMES: &[&str] = &["refit.k8s.confirm_edits"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let machine = &session.member()?.machine;
        let what = format!(
            "{} has lost hand edits. Put them back from the backup; or, if they are meant to be \
             gone, delete {NOTE} on it",
            machine.name
        );
        let note = Note::load(machine)?;
        note.put_back_modes(machine)?;
        KubeError::unless_blocked(what, note.lost_from(machine)?)?;
        if self.finish {
            Note::remove(machine)?;
        }
        Ok(Outcome::unchanged())
    }
}

/// Gives CoreDNS and kube-proxy their new version and keeps their edits, once every API server runs
/// the hop. One that is absent stays so. Follows `refit.k8s.kubeadm_upgrade` with `addons: false`.
#[derive(Params)]
pub struct AddonUpgrade {
    /// The hop.
    version: Version,
    #[param(flatten)]
    files: KubeadmFiles,
    /// How long to wait for the new pods.
    #[param(default = 600)]
    timeout: Duration,
}

refit_module::register!(AddonUpgrade);

impl Module for AddonUpgrade {
    const NAMES: &[&str] = &["refit.k8s.addon_upgrade"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (api, member, hop) = (session.api(), session.member()?, self.version);
        if !Addon::can_be_skipped_by(hop) || oldest_api_server(api)? < Some(hop) {
            return Ok(Outcome::unchanged());
        }
        let (settings, stored) = (self.files.settings(cx)?, Stored::load(api)?);
        let site = Site { member, stored: &stored, patches: &settings.patches_on(member)? };
        let mut note = Note::load(&member.machine)?;
        site.ask(Kubeadm { program: "kubeadm", version: hop }, &mut note)?;

        let mut is_changed = false;
        for addon in Addon::enabled(&stored.cluster).filter(|addon| !settings.skips(*addon)) {
            if addon.is_installed(api)? {
                api.wait("pods to be safe to replace", self.timeout)
                    .until(|| outage::aftermath(api))?;
                let written = session.change(|| addon.upgrade(api, &note, hop, self.timeout))?;
                is_changed |= written == Some(true);
            }
        }
        Ok(Outcome::new(is_changed))
    }
}
