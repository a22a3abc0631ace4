use std::time::Duration;

use refit_event::Event;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

use crate::modules::cluster::params::{Hosts, Nodes};
use crate::restore::{Part, revival};
use crate::selector::Selection;
use crate::{Api, KubeError, Survey, diagnostics, health};

/// The controllers need a moment to notice that the snapshot's pods are gone.
const STEADY_HEALTH: Duration = Duration::from_secs(5);

/// Waits until an external etcd and every restored API server are ready, and then removes the Lease,
/// the record and the cordons of the upgrade that took the backup.
#[derive(Params)]
pub struct RestoreApiWait {
    #[param(flatten)]
    hosts: Hosts,
    /// How long to wait.
    #[param(default = 600)]
    timeout: Duration,
}

refit_module::register!(RestoreApiWait);

impl Module for RestoreApiWait {
    const NAMES: &[&str] = &["refit.k8s.restore_api_wait"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let survey = self.hosts.survey(cx)?;
        let api = Api { kubectl: &survey.kubectl, observer: cx, patience: self.timeout };
        revival::await_external_etcd(api, &survey, self.timeout)
            .and_then(|()| revival::await_servers(api, &survey, self.timeout))
            .map_err(|e| diagnosed(cx, &survey, e))?;
        cx.change(|| Ok(revival::forget_upgrade(api)?))?;
        Ok(Outcome::new(true))
    }
}

/// Waits until the kubelets have reported and the static pods are steady, and then for the
/// workloads. These may have been unhealthy at the time of the backup, so they only give a warning.
#[derive(Params)]
pub struct RestoreSettle {
    #[param(flatten)]
    hosts: Hosts,
    /// Every node's part.
    #[param(required)]
    parts: Vec<Part>,
    /// Whether etcd's revision was bumped. If not, the workloads of kube-system are restarted.
    bumped: bool,
    /// How long to wait for the nodes.
    #[param(default = 600)]
    timeout: Duration,
    /// How long the static pods must run without a restart.
    #[param(default = 0)]
    steady: Duration,
    /// How long to wait for the workloads.
    #[param(default = 180)]
    health_timeout: Duration,
    /// The nodes and workloads that do not count.
    ignore: Selection,
    /// The Nodes that are left out.
    unmanaged: Nodes,
}

refit_module::register!(RestoreSettle);

impl Module for RestoreSettle {
    const NAMES: &[&str] = &["refit.k8s.restore_settle"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let survey = self.hosts.survey(cx)?;
        let api = Api { kubectl: &survey.kubectl, observer: cx, patience: self.timeout };
        if !self.bumped {
            let restarted = cx.change(|| Ok(revival::restart_system_watchers(api)?))?;
            cx.warn(format!(
                "this etcd's tool cannot bump the revision, so whatever watched the API before the \
                 restore misses changes until it restarts. In kube-system that is done ({}); \
                 restart the controllers and operators of other namespaces",
                restarted.unwrap_or_default().join(", ")
            ));
        }
        revival::await_nodes(api, &self.parts, &self.ignore, self.timeout, self.steady)
            .map_err(|error| diagnosed(cx, &survey, error))?;
        let wait = api.wait("a healthy cluster", self.health_timeout).steady_for(STEADY_HEALTH);
        let ailments = || health::examine(api, &self.ignore.and(&self.unmanaged.0));
        match wait.until(|| Ok(ailments()?.iter().map(ToString::to_string).collect())) {
            Err(late @ KubeError::GaveUp(_)) => {
                cx.warn(format!("the control plane is restored, but refit {late}"));
            }
            other => other?,
        }
        Ok(Outcome::new(cx.changed()))
    }
}

/// Keeps the control planes' journals and static pod logs in the run folder.
fn diagnosed(cx: &Context<'_>, survey: &Survey, error: KubeError) -> Failure {
    for machine in &survey.machines {
        for (name, text) in diagnostics::of_machine(machine) {
            let name = &format!("{}-{name}", machine.name);
            cx.sink().emit(Event::Attachment { step: cx.step, name, bytes: text.as_bytes() });
        }
    }
    error.into()
}
