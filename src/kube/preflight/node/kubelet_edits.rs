//! Hand edits to the kubelet's configuration, which kubeadm replaces with the cluster's.

use serde_json::Value;

/// kubeadm works these out on each node.
const SYSTEMD_RESOLVER: &str = "/run/systemd/resolve/resolv.conf";
const RUNTIME_SOCKET: &str = "containerRuntimeEndpoint";

/// The settings of the node's file that the stored configuration does not have alike, such as
/// `evictionHard.memory.available`. One that is only stored is a change that is yet to arrive.
pub fn find(own: &Value, stored: &Value) -> Vec<String> {
    let mut lost = Vec::new();
    for (key, value) in own.as_object().into_iter().flatten() {
        let theirs = &stored[key];
        if value.is_object() {
            lost.extend(find(value, theirs).into_iter().map(|inner| format!("{key}.{inner}")));
        } else if key != RUNTIME_SOCKET && !is_alike(value, theirs) {
            lost.push(key.clone());
        }
    }
    lost
}

/// Each version of kubeadm writes other zero values, and spells durations in full.
fn is_alike(own: &Value, stored: &Value) -> bool {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    if stored.is_null() {
        return ["null", "", "0", "0s", "[]", SYSTEMD_RESOLVER].contains(&text(own).as_str());
    }
    let duration = |value: &Value| humantime::parse_duration(value.as_str()?).ok();
    text(own) == text(stored) || (duration(own).is_some() && duration(own) == duration(stored))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_kubeadm_varies_is_no_edit() {
        let stored = json!({"syncFrequency": "5m", "maxPods": 110, "failCgroupV1": false});
        let own = json!({
            "syncFrequency": "5m0s", "resolvConf": SYSTEMD_RESOLVER, "logging": {"verbosity": 0},
            "maxPods": 250, "failSwapOn": false, "evictionHard": {"memory.available": "1Gi"},
        });
        assert_eq!(find(&own, &stored), ["maxPods", "failSwapOn", "evictionHard.memory.available"]);
    }
}
