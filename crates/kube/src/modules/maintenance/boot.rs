use std::time::Duration;

use refit_module::{Context, Module, ModuleResult, Outcome, Params, Traits};

use crate::Machine;
use crate::maintenance::{self, Note, boot};
use crate::modules::cluster::params::{Hosts, Nodes};
use crate::modules::cluster::session::Session;
use crate::objects::Node;

/// Waits for the hosts that an earlier run left rebooting. It comes before `refit.k8s.connect`,
/// which refuses hosts that are down.
#[derive(Params)]
pub struct Rejoin {
    #[param(flatten)]
    hosts: Hosts,
    /// The inventory's group etcd.
    etcd: Vec<String>,
    /// The hosts that the run may change.
    needed: Vec<String>,
    /// The Nodes that are left out, and so not waited for.
    unmanaged: Nodes,
    /// How long to wait for each.
    #[param(default = 900)]
    timeout: Duration,
}

refit_module::register!(Rejoin);

impl Module for Rejoin {
    const NAMES: &[&str] = &["refit.k8s.rejoin"];
    const TRAITS: Traits = Traits::OPENING_BOARD;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let survey = self.hosts.survey(cx)?;
        for name in self.etcd.into_iter().filter(|name| self.needed.contains(name)) {
            if survey.machines.iter().all(|node| node.name != name) {
                let machine = Machine { host: cx.connect(&name)?, name };
                maintenance::await_etcd_host(&machine, cx, self.timeout)?;
            }
        }
        maintenance::await_absentees(&survey, &self.needed, &self.unmanaged.0, cx, self.timeout)?;
        Ok(Outcome::unchanged())
    }
}

/// Waits until the node is up and not about to go down, and its Node has reported Ready in this
/// boot. Returns whether it has `rebooted` since `refit.k8s.maintenance` noted its boot id, whether
/// it is a `control_plane`, and how many `watchers` of endpoints were noted.
#[derive(Params)]
pub struct BootWait {
    /// Insist on another boot than the noted one.
    expect_reboot: bool,
    /// How long to wait for the machine.
    #[param(default = 900)]
    timeout: Duration,
    /// How long to wait for its Node after that.
    #[param(default = 600)]
    ready_timeout: Duration,
}

refit_module::register!(BootWait);

impl Module for BootWait {
    const NAMES: &[&str] = &["refit.k8s.boot_wait"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (api, member) = (session.api(), session.member()?);
        let (mut has_rebooted, mut watchers) = (false, 0_u64);
        if !cx.check {
            // The machine comes first: the only API server, and so the note, may be on it.
            let mut boot_id = boot::await_up(&member.machine, None, cx, self.timeout)?;
            let note = Note::of(&api.node(&member.node)?);
            let before = note.as_ref().map(|note| note.boot_id.as_str());
            if self.expect_reboot {
                boot_id = boot::await_up(&member.machine, before, cx, self.timeout)?;
            }
            let stale = |node: &Node| {
                (node.status.node_info.boot_id != boot_id)
                    .then(|| boot::NOT_SINCE_REBOOT.to_owned())
            };
            boot::await_ready(api, &member.machine, &member.node, stale, self.ready_timeout)?;
            has_rebooted = before.is_some_and(|before| before != boot_id);
            watchers = note.map_or(0, |note| note.watchers);
        }
        Ok(Outcome::unchanged()
            .with("rebooted", has_rebooted)
            .with("control_plane", member.is_control_plane)
            .with("watchers", watchers))
    }
}
