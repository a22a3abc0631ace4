use chrono::Utc;
use refit_module::{Context, Module, ModuleResult, Outcome, Params};

use crate::maintenance::patching::{FUTILE_REBOOT, History, PURPOSE};
use crate::maintenance::{Note, boot};
use crate::modules::cluster::session::Session;

/// Records on the Node that it is patched, which sends it to the end of the queue. Like the Lease,
/// that is bookkeeping, and does not count as a change.
#[derive(Params)]
pub struct PatchRecord {
    /// The system asks for a reboot. If it has just had one, later runs do not try again.
    reboot_required: bool,
}

refit_module::register!(PatchRecord);

impl Module for PatchRecord {
    const NAMES: &[&str] = &["refit.k8s.patch_record"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (api, member) = (session.api(), session.member()?);
        let node = api.node(&member.node)?;
        let note = Note::of(&node).filter(|note| note.purpose == PURPOSE);
        let mut futile_reboot = None;
        if self.reboot_required {
            let boot_id = boot::id(&member.machine)?;
            let is_futile = note.as_ref().is_some_and(|note| note.has_had_reboot(&boot_id))
                || History::of(&node).futile_reboot.as_ref() == Some(&boot_id);
            futile_reboot = is_futile.then_some(boot_id);
        }
        if futile_reboot.is_some() {
            cx.warn(format!(
                "{} still asks for a reboot after it has had one. It gets no other until it has \
                 packages to install, or you run `kubectl annotate node {} {FUTILE_REBOOT}-`",
                member.machine.name, member.node
            ));
        }
        // Work that was resumed much later has not installed what came out in between.
        let patched = Some(note.map_or_else(Utc::now, |note| note.since));
        session.confirm_lease()?;
        History { patched, futile_reboot }.save(api, &member.node)?;
        Ok(Outcome::unchanged())
    }
}
