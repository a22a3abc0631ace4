//! Replacing an add-on's pods without a gap in its service.

use std::time::Duration;

use serde_json::{Value, json};

use crate::cause::Inquiry;
use crate::{Api, KubeError};

/// Holds a Deployment's own `maxUnavailable` while refit has it at zero.
const ANNOTATION: &str = "refit/max-unavailable";
/// kube-proxy goes node by node, which takes long in a large cluster. The health gate sees the end.
const DAEMON_SET_PATIENCE: Duration = Duration::from_mins(2);

/// kubeadm's Deployment lets one pod be away, which is all of DNS where there is only one.
pub fn begin(object: &mut Value) {
    let allowed = object["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"].clone();
    let is_alone = object["kind"] == "Deployment" && object["spec"]["replicas"] == 1;
    let can_surge = object["spec"]["strategy"]["rollingUpdate"]["maxSurge"] != 0;
    if is_alone && can_surge && allowed.as_u64().is_some_and(|pods| pods > 0) {
        object["metadata"]["annotations"][ANNOTATION] = allowed.to_string().into();
        object["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] = 0.into();
    }
}

/// Waits for the new pods, so that no drain begins in the middle, and undoes [`begin`].
pub fn finish(api: Api<'_>, path: &str, timeout: Duration) -> Result<(), KubeError> {
    let Some(mut workload) = api.get::<Value>(path)? else { return Ok(()) };
    let is_daemon_set = workload["kind"] == "DaemonSet";
    let name = workload["metadata"]["name"].as_str().unwrap_or_default().to_owned();
    let timeout = if is_daemon_set { timeout.min(DAEMON_SET_PATIENCE) } else { timeout };
    let selector = serde_json::from_value(workload["spec"]["selector"].clone()).unwrap_or_default();
    let explain = || Inquiry::new(api).of_workload("kube-system", &name, &selector);
    let wait = api.wait(format!("the new pods of {name}"), timeout).explained_by(&explain);
    let waited = wait.until(|| {
        workload = api.get(path)?.unwrap_or_default();
        Ok(missing(&workload).into_iter().collect())
    });
    match waited {
        Err(KubeError::GaveUp(_)) if is_daemon_set => {}
        other => other?,
    }

    let held = workload["metadata"]["annotations"][ANNOTATION].as_str();
    let Some(allowed) = held.and_then(|text| text.parse::<u64>().ok()) else { return Ok(()) };
    let patch = json!({
        "metadata": {"annotations": {ANNOTATION: null}},
        "spec": {"strategy": {"rollingUpdate": {"maxUnavailable": allowed}}},
    });
    let arguments = ["patch", "deployment", &name, "-n", "kube-system", "--type=merge", "-p"];
    api.run(&[&arguments[..], &[&patch.to_string()]].concat(), Duration::from_secs(20)).map(drop)
}

/// A pod that cannot start does not count once no old one is left: the health gate judges that.
fn missing(workload: &Value) -> Option<String> {
    let (spec, status) = (&workload["spec"], &workload["status"]);
    let count = |name: &str| status[name].as_u64().unwrap_or(0);
    if spec["paused"] == true || spec["updateStrategy"]["type"] == "OnDelete" {
        return None;
    }
    let (all, new, available) = match workload["kind"].as_str()? {
        "DaemonSet" => ("desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable"),
        _ => ("replicas", "updatedReplicas", "availableReplicas"),
    };
    let (all, new, available) = (count(all), count(new), count(available));
    let is_seen = count("observedGeneration") >= workload["metadata"]["generation"].as_u64()?;
    let needed = if workload["kind"] == "DaemonSet" { all } else { all.min(1) };
    (!is_seen || new < all || available < needed)
        .then(|| format!("{new} of {all} are new, and {available} are available"))
}
