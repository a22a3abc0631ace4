use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use refit_event::Event;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params, Traits};
use refit_value::Map;

use super::board;
use super::params::{Hosts, Nodes};
use super::session::ClusterState;
use crate::objects::Node;
use crate::selector::LabelSelector;
use crate::{Api, Cluster, KubeError, Survey};

/// Reaches the cluster for the rest of the run, and matches the inventory's hosts to its Nodes.
/// It fails unless they match one to one. Returns `nodes`, each host's Node; `selected`;
/// `unmanaged`, the hosts that are left out; and `control_host`, a control plane that can be reached.
#[derive(Params)]
pub struct Connect {
    #[param(flatten)]
    hosts: Hosts,
    /// The hosts that the run may change, which must be reachable. Others may be down.
    needed: Vec<String>,
    /// Narrows `needed` to the Nodes with these labels; the result is `selected`.
    selector: Option<LabelSelector>,
    /// The Nodes that are left out. They need no host, and do not count for the health gate.
    unmanaged: Nodes,
    /// Hosts may be no Nodes, as when they are added or removed.
    outsiders: bool,
    /// The `needed` hosts may be down too.
    absentees: bool,
    /// How long the API may be away before a task fails.
    #[param(default = 420)]
    api_timeout: Duration,
}

refit_module::register!(Connect);

impl Module for Connect {
    const NAMES: &[&str] = &["refit.k8s.connect"];
    const TRAITS: Traits = Traits::OPENING_BOARD;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let shared = cx.run_state::<ClusterState>();
        let survey = Survey { admits_outsiders: self.outsiders, ..self.hosts.survey(cx)? };
        shared.closing.lock().note_survey(&survey);
        let cluster = Cluster::open(survey, self.unmanaged.0, self.api_timeout, cx)?;
        shared.closing.lock().note_members(&cluster.members);
        if shared.cluster.lock().is_none() {
            announce(cx, &cluster.unmanaged_nodes);
        }
        board::show_versions(cx, cluster.members.iter().map(|it| (&it.machine.name, it.kubelet)));
        let mut selected = self.needed;
        let had_hosts = !selected.is_empty();
        selected.retain(|host| !cluster.unmanaged_hosts.contains(host));
        if had_hosts && selected.is_empty() {
            return Err(Failure::new("`unmanaged_nodes` leaves out all of the play's hosts"));
        }
        if let Some(selector) = &self.selector {
            let mut nodes = cluster.api(cx).nodes()?;
            nodes.retain(|node| selector.matches(&node.metadata.labels));
            let names: BTreeSet<_> = nodes.iter().map(Node::name).collect();
            let matches = |node: &str| names.contains(node);
            selected.retain(|host| cluster.member(host).is_ok_and(|member| matches(&member.node)));
            if selected.is_empty() {
                return Err(Failure::new("the node selector matches none of the play's hosts"));
            }
        }

        let mut causes = Vec::new();
        let members = cluster.members.iter().map(|it| (&it.machine.name, &it.fault));
        for (host, fault) in
            members.chain(cluster.outsiders.iter().map(|it| (&it.machine.name, &it.fault)))
        {
            match fault {
                Some(fault) if !selected.contains(host) => {
                    cx.warn(format!("going on without {fault}"))
                }
                Some(fault) if !self.absentees => causes.push(fault.clone()),
                _ => {}
            }
        }
        KubeError::unless_blocked(
            "some hosts cannot be reached; leave them out with --limit, or with `unmanaged_nodes` if they stay down",
            causes,
        )?;

        let nodes: Map =
            cluster.members.iter().map(|member| (&member.machine.name, &member.node)).collect();
        let control_host = cluster.reachable().next().map(|member| member.machine.name.clone());
        let unmanaged = cluster.unmanaged_hosts.clone();
        *shared.cluster.lock() = Some(Arc::new(cluster));
        Ok(Outcome::unchanged()
            .with("nodes", nodes)
            .with("selected", selected)
            .with("unmanaged", unmanaged)
            .with("control_host", control_host))
    }
}

/// Finds the hosts of the Nodes that are left out, for playbooks that must work without the API
/// server. If that is down, they are matched by host name alone. Returns them as `hosts`.
#[derive(Params)]
pub struct Unmanaged {
    #[param(flatten)]
    hosts: Hosts,
    /// The Nodes that are left out.
    nodes: Nodes,
}

refit_module::register!(Unmanaged);

impl Module for Unmanaged {
    const NAMES: &[&str] = &["refit.k8s.unmanaged"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let survey = self.hosts.survey(cx)?;
        let api = Api { kubectl: &survey.kubectl, observer: cx, patience: Duration::ZERO };
        let nodes = match api.nodes() {
            Err(KubeError::Unavailable(_)) => {
                cx.warn("the API does not answer, so `unmanaged_nodes` is matched by hosts' names alone");
                Vec::new()
            }
            other => other?,
        };
        let hosts = survey.left_out(&nodes, &self.nodes.0);
        announce(cx, &hosts);
        Ok(Outcome::unchanged().with("hosts", hosts))
    }
}

fn announce(cx: &Context<'_>, names: &[String]) {
    if !names.is_empty() {
        let message = &format!("Left out by unmanaged_nodes: {}", names.join(", "));
        cx.sink().emit(Event::Note { verbosity: 0, host: None, message });
    }
}
