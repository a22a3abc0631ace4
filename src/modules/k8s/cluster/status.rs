use super::params::Hosts;
use crate::kube::status::Status;
use crate::modules::{Context, Failure, Module, ModuleResult, Outcome, Params};
use crate::value::Value;

/// Returns the `status` of each node and of an unfinished upgrade, as `refit cluster status` shows
/// it. It needs neither the API server nor every host.
#[derive(Params)]
pub struct ClusterStatus {
    #[param(flatten)]
    hosts: Hosts,
}

impl Module for ClusterStatus {
    const NAMES: &[&str] = &["refit.k8s.status"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let status = Value::from_serde(&Status::of(&self.hosts.survey(cx)?));
        Ok(Outcome::unchanged()
            .with("status", status.map_err(|error| Failure::new(error.to_string()))?))
    }
}
