//! The command for work that a killed run has left on the Nodes. Their notes and cordons name the
//! playbook, and not its variables.

use refit_kube::status::Status;
use refit_module::Invocation;

/// Each playbook, whether it is run on chosen hosts, and what else it was given.
const PLAYBOOKS: [(&str, bool, Option<&str>); 6] = [
    ("renew_certificates", false, None),
    ("reconfigure_cluster", false, Some("add the variables that named the new configuration")),
    ("remove_nodes", true, None),
    ("add_nodes", true, None),
    (
        "upgrade_runtime",
        false,
        Some("add -e containerd_version=VERSION, unless the inventory sets it"),
    ),
    (
        "rollback_workers",
        true,
        Some("add -e kubernetes_version=VERSION, the version to go back to"),
    ),
];

/// It goes before a mere mixture of versions, which `rollback_workers` makes on purpose.
pub fn command(status: &Status, own: &Invocation) -> Option<(Invocation, Option<&'static str>)> {
    PLAYBOOKS.into_iter().find_map(|(playbook, is_limited, lack)| {
        let left = status.nodes.iter().filter(|node| node.purpose() == Some(playbook));
        let hosts: Vec<_> = left.map(|node| node.host.clone()).collect();
        let command = own.clone().for_playbook(playbook);
        (!hosts.is_empty())
            .then(|| (if is_limited { command.limited_to(&hosts) } else { command }, lack))
    })
}
