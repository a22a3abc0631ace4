//! Makes a command that the cluster has kept fit for this shell.
//!
//! Whoever can write the record or a control plane's file chooses its words, so they are not trusted.

use std::path::Path;

use refit_kube::APPROVAL_VARIABLE;
use refit_module::{Flag, FlagKind, FlagValue, Invocation};

use crate::{bundled, invocation, resume};

/// The flags with a value that say what a run does, or hold it back.
const TAKEN: [&str; 9] = [
    "-e",
    "--limit",
    "--tags",
    "--skip-tags",
    "--start-at-task",
    "--slice",
    "--lock",
    "--window",
    "--deadline",
];

/// The run's command as this jump host's own journal has it. The cluster only tells which values
/// are secrets, and which gate waits.
pub fn confirmed(kept: &Invocation, own: &Invocation) -> Option<Invocation> {
    let mut command =
        resume::cluster_command_of(&kept.run).filter(|it| Path::new(&it.directory).is_dir())?;
    if let Some(gate) = kept.flags.iter().find_map(approval) {
        command = command.with_variable(APPROVAL_VARIABLE, gate);
    }
    invocation::set_shell_folder(&mut command, Path::new(&own.directory));
    Some(command.redacted_like(kept))
}

fn approval(flag: &Flag) -> Option<&str> {
    let (name, gate) = flag.text()?.split_once('=')?;
    let is_plain = gate.chars().all(|c| c.is_ascii_alphanumeric() || "_@.-".contains(c));
    (flag.kind == FlagKind::AddedVariable && name == APPROVAL_VARIABLE && is_plain).then_some(gate)
}

/// Only a bundled playbook is accepted. The way to the hosts is that of `own`.
pub fn unconfirmed(kept: &Invocation, own: &Invocation) -> Option<Invocation> {
    let [verb, playbook] = &kept.command[..] else { return None };
    if verb != "run" || !bundled::has_playbook(playbook) {
        return None;
    }
    let (site, variables): (Vec<_>, Vec<_>) =
        own.flags.iter().cloned().partition(|flag| flag.kind == FlagKind::Site);
    let taken = kept.flags.iter().filter(|flag| {
        TAKEN.contains(&flag.name.as_str())
            && flag.value != FlagValue::None
            && !variables.contains(flag)
    });
    let flags = [site, taken.cloned().collect(), variables].concat();
    Some(Invocation { command: kept.command.clone(), flags, ..own.clone() })
}
