//! Starting a run while a reboot that an earlier one caused is still under way.

use std::time::Duration;

use super::{Note, boot};
use crate::selector::Selection;
use crate::{Api, KubeError, Machine, Observer, Survey};

/// Enough for etcd to elect a leader in place of one that has gone.
const API_PATIENCE: Duration = Duration::from_secs(10);

/// Waits for those of the `needed` machines that may be rebooting. Whatever else is wrong is left
/// for [`crate::Cluster::open`] to report.
pub fn await_absentees(
    survey: &Survey,
    needed: &[String],
    unmanaged: &Selection,
    observer: &dyn Observer,
    timeout: Duration,
) -> Result<(), KubeError> {
    // refit never reboots all machines at once, so if none answers, a reboot is not the cause.
    if survey.machines.len() > 1 && survey.identities.iter().all(Result::is_err) {
        return Ok(());
    }
    let api = Api { kubectl: &survey.kubectl, observer, patience: API_PATIENCE };
    let suspects: Vec<String> = match api.nodes() {
        Ok(nodes) => (nodes.iter().filter(|node| !unmanaged.includes("Node", &node.metadata)))
            .filter_map(Note::of)
            .map(|note| note.host)
            .collect(),
        // Without the API the notes cannot be read. A control plane that reboots would explain it.
        Err(_) => (survey.machines.iter().take(survey.control_planes))
            .map(|machine| machine.name.clone())
            .collect(),
    };
    for (machine, identity) in survey.machines.iter().zip(&survey.identities) {
        if suspects.contains(&machine.name)
            && needed.contains(&machine.name)
            && !identity.as_ref().is_err_and(is_refusal)
        {
            boot::await_up(machine, None, observer, timeout)?;
        }
    }
    Ok(())
}

/// A host that only runs etcd has no Node to hold a note, so any that is away may be rebooting.
pub fn await_etcd_host(
    machine: &Machine,
    observer: &dyn Observer,
    timeout: Duration,
) -> Result<(), KubeError> {
    match boot::id(machine) {
        Err(error) if is_refusal(&error) => Err(KubeError::Blocked {
            what: format!("{} cannot be reached; leave it out with --limit", machine.name),
            causes: vec![error.to_string()],
        }),
        _ => boot::await_up(machine, None, observer, timeout).map(drop),
    }
}

/// The fault is in the user's settings, and waiting will not cure it.
fn is_refusal(error: &KubeError) -> bool {
    matches!(error, KubeError::Host(error) if error.is_refusal())
}
