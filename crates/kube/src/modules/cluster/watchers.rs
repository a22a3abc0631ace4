use std::time::Duration;

use refit_module::{Context, Module, ModuleResult, Outcome, Params};

use super::session::Session;
use crate::{KubeError, watchers};

/// Returns the `count` of clients that watch the Services' endpoints, such as kube-proxy, through any
/// API server. In an upgrade it is the most since the node was begun.
#[derive(Params)]
pub struct EndpointWatchers {
    /// Waits until there are this many. A client may be gone for good, so a timeout only warns.
    #[param(default = 0)]
    at_least: u64,
    /// How long to wait.
    #[param(default = 150)]
    timeout: Duration,
}

refit_module::register!(EndpointWatchers);

impl Module for EndpointWatchers {
    const NAMES: &[&str] = &["refit.k8s.endpoint_watchers"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (api, wanted, mut count) = (session.api(), self.at_least, 0);
        let outcome =
            api.wait("the watchers of endpoints to reconnect", self.timeout).until(|| {
                count = watchers::count(api)?;
                Ok((count < wanted)
                    .then(|| format!("{count} of {wanted} are back"))
                    .into_iter()
                    .collect())
            });
        match outcome {
            Err(late @ KubeError::GaveUp(_)) => cx.warn(late.to_string()),
            Ok(()) if wanted > 0 => api.kubectl.outage.forget(),
            other => other?,
        }
        if wanted == 0
            && !cx.check
            && let Ok(mut upgrade) = session.upgrade()
        {
            count = upgrade.most_watchers(api, &session.member()?.node, count)?;
        }
        Ok(Outcome::unchanged().with("count", count))
    }
}
