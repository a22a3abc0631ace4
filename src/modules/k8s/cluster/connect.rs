use std::sync::Arc;
use std::time::Duration;

use super::params::Hosts;
use super::session::Shared;
use crate::kube::selector::LabelSelector;
use crate::kube::{Cluster, KubeError};
use crate::modules::{Context, Failure, Module, ModuleResult, Outcome, Params};
use crate::value::Map;

/// Reaches the cluster for the rest of the run, and matches the inventory's hosts to its Nodes.
/// It fails unless they match one to one. Returns `nodes`, each host's Node; `selected`; and
/// `control_host`, a control plane that can be reached.
#[derive(Params)]
pub struct Connect {
    #[param(flatten)]
    hosts: Hosts,
    /// The hosts that the run may change, which must be reachable. Others may be down.
    needed: Vec<String>,
    /// Narrows `needed` to the Nodes with these labels; the result is `selected`.
    selector: Option<LabelSelector>,
    /// How long the API may be away before a task fails.
    #[param(default = 420)]
    api_timeout: Duration,
}

register!(Connect);

impl Module for Connect {
    const NAMES: &[&str] = &["refit.k8s.connect"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let cluster = Cluster::open(self.hosts.survey(cx)?, self.api_timeout, cx)?;
        let mut selected = self.needed;
        if let Some(selector) = &self.selector {
            let mut nodes = cluster.api(cx).nodes()?;
            nodes.retain(|node| selector.matches(&node.metadata.labels));
            let matches = |node: &str| nodes.iter().any(|found| found.name() == node);
            selected.retain(|host| cluster.member(host).is_ok_and(|member| matches(&member.node)));
            if selected.is_empty() {
                return Err(Failure::new("the node selector matches none of the play's hosts"));
            }
        }

        let mut causes = Vec::new();
        for member in &cluster.members {
            match &member.fault {
                Some(fault) if selected.contains(&member.machine.name) => {
                    causes.push(fault.clone());
                }
                Some(fault) => cx.warn(format!("going on without {fault}")),
                None => {}
            }
        }
        KubeError::unless_blocked(
            "some hosts cannot be reached; leave them out with --limit",
            causes,
        )?;

        let nodes: Map =
            cluster.members.iter().map(|member| (&member.machine.name, &member.node)).collect();
        let control_host = cluster.reachable().next().map(|member| member.machine.name.clone());
        *cx.run_state::<Shared>().cluster.lock() = Some(Arc::new(cluster));
        Ok(Outcome::unchanged()
            .with("nodes", nodes)
            .with("selected", selected)
            .with("control_host", control_host))
    }
}
