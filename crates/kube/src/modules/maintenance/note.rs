use std::time::Duration;

use refit_module::{Choice, Context, Failure, Module, ModuleResult, Outcome, Params};

use crate::maintenance::{Note, boot};
use crate::modules::cluster::session::Session;
use crate::watchers;

/// Keeps a note on the Node of work that may reboot it, so that any run can finish that work.
/// Returns whether an earlier run's work is `resumed`, and whether the node has `rebooted` since
/// the note.
#[derive(Params)]
pub struct Maintenance {
    /// What the work is. A node has one note at a time.
    purpose: String,
    /// `begun` notes the boot id, unless there is a note. `rebooting` notes that a reboot follows,
    /// and returns `reboot_allowed`, which is false once the work has had one. `finished` removes
    /// the note.
    #[param(default = "begun")]
    state: State,
    /// How long to wait for a node that is going down.
    #[param(default = 900)]
    timeout: Duration,
}

#[derive(Choice, Clone, Copy)]
enum State {
    Begun,
    Rebooting,
    Finished,
}

refit_module::register!(Maintenance);

impl Module for Maintenance {
    const NAMES: &[&str] = &["refit.k8s.maintenance"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let outcome = match self.state {
            State::Begun => self.begin(cx, &session)?,
            State::Rebooting => self.order_reboot(cx, &session)?,
            State::Finished => self.finish(&session)?,
        };
        Ok(Outcome { changed: cx.changed(), ..outcome })
    }
}

impl Maintenance {
    fn begin(&self, cx: &Context<'_>, session: &Session<'_>) -> ModuleResult {
        let (api, member) = (session.api(), session.member()?);
        session.cluster.kubectl.avoid(&member.machine.name);
        let node = api.node(&member.node)?;
        if let Some(note) = Note::own(&node, &self.purpose)? {
            if note.holds_back(&node) {
                session.shared.baseline.lock().clone_from(&note.baseline);
            }
            let boot_id = boot::await_up(&member.machine, None, cx, self.timeout)?;
            let has_rebooted = boot_id != note.boot_id;
            return Ok(Outcome::unchanged().with("resumed", true).with("rebooted", has_rebooted));
        }
        let mut note = Note::new(&self.purpose, &member.machine.name, &boot::id(&member.machine)?);
        note.baseline.clone_from(&session.shared.baseline.lock());
        if member.is_control_plane {
            note.watchers = watchers::count(api)?;
        }
        session.change(|| note.save(api, &member.node))?;
        Ok(Outcome::unchanged().with("resumed", false).with("rebooted", false))
    }

    fn order_reboot(&self, cx: &Context<'_>, session: &Session<'_>) -> ModuleResult {
        let (api, member) = (session.api(), session.member()?);
        let boot_id = boot::id(&member.machine)?;
        let note = match Note::own(&api.node(&member.node)?, &self.purpose)? {
            Some(note) => note,
            None if cx.check => Note::default(),
            None => return Err(Failure::new("the work is not noted; `state: begun` comes first")),
        };
        let is_allowed = !note.has_had_reboot(&boot_id);
        if is_allowed {
            let ordered = Note { boot_id, is_reboot_ordered: true, ..note };
            session.change(|| ordered.save(api, &member.node))?;
        }
        session.cluster.kubectl.avoid(&member.machine.name);
        Ok(Outcome::unchanged().with("reboot_allowed", is_allowed))
    }

    fn finish(&self, session: &Session<'_>) -> ModuleResult {
        let (api, node) = (session.api(), &session.member()?.node);
        if Note::of(&api.node(node)?).is_some_and(|note| note.purpose == self.purpose) {
            session.change(|| Note::remove(api, node))?;
        }
        let host = session.member()?.machine.name.clone();
        session.shared.closing.lock().turns.entry(host).and_modify(|is_done| *is_done = true);
        Ok(Outcome::unchanged())
    }
}
