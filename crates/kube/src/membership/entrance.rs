//! Whether the nodes that stay can reach the API without the control planes that leave.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{Leaver, host_and_port};
use crate::api::from_yaml;
use crate::certificate::{FurtherPod, KUBELET_KUBECONFIG};
use crate::objects::ConfigMap;
use crate::program::{in_parallel, output};
use crate::proposal::abridged;
use crate::{Api, KubeError, Machine, Member};

/// The ConfigMaps that hold a kubeconfig, and its key.
const KUBECONFIGS: [(&str, &str, &str); 2] = [
    ("kube-public", "cluster-info", "kubeconfig"),
    ("kube-system", "kube-proxy", "kubeconfig.conf"),
];

/// `staying` begins with a control plane that works.
pub fn refusals(
    api: Api<'_>,
    leaving: &[&Leaver<'_>],
    staying: &[&Member],
    configuration: &Value,
) -> Result<Vec<String>, KubeError> {
    let mut lost: BTreeSet<_> = leaving.iter().flat_map(|it| it.addresses()).cloned().collect();
    for machine in leaving.iter().filter_map(|leaver| leaver.reachable()) {
        lost.extend(unshared_addresses(machine, staying)?);
    }
    let mut refusals = Vec::new();
    for (name, users) in servers(api, staying, configuration)? {
        let behind = staying[0].machine.resolve(&name);
        if !behind.is_empty() && behind.iter().all(|address| lost.contains(address)) {
            refusals.push(format!(
                "{name} leads only to a host that would be removed; point these at a control plane \
                 that stays: {}",
                abridged(users)
            ));
        }
    }
    Ok(refusals)
}

/// Each name by which the API is reached, and what uses it.
fn servers(
    api: Api<'_>,
    staying: &[&Member],
    configuration: &Value,
) -> Result<BTreeMap<String, Vec<String>>, KubeError> {
    let server = |text: &str| {
        let kubeconfig: Value = from_yaml("a kubeconfig", text).ok()?;
        Some(kubeconfig["clusters"][0]["cluster"]["server"].as_str()?.to_owned())
    };
    let endpoint = configuration["controlPlaneEndpoint"].as_str().map(str::to_owned);
    let mut all = vec![("controlPlaneEndpoint".to_owned(), endpoint)];
    for (namespace, name, key) in KUBECONFIGS {
        let stored: ConfigMap = api
            .get(&format!("/api/v1/namespaces/{namespace}/configmaps/{name}"))?
            .unwrap_or_default();
        all.push((format!("the ConfigMap {name}"), stored.data.get(key).and_then(|it| server(it))));
    }
    for (member, text) in
        staying.iter().zip(in_parallel(staying, |it| it.machine.read(KUBELET_KUBECONFIG)))
    {
        all.push((
            format!("kubelet.conf on {}", member.machine.name),
            text?.and_then(|it| server(&it)),
        ));
    }
    let mut servers = BTreeMap::<_, Vec<_>>::new();
    for (user, server) in all {
        if let Some((name, _)) = server.as_deref().and_then(host_and_port) {
            servers.entry(name).or_default().push(user);
        }
    }
    Ok(servers)
}

/// A virtual address moves to another host, unless a static pod holds it that no other runs.
fn unshared_addresses(machine: &Machine, staying: &[&Member]) -> Result<Vec<String>, KubeError> {
    let mut own = further_pods(machine)?;
    for member in staying.iter().filter(|member| member.is_control_plane) {
        own = &own - &further_pods(&member.machine)?;
    }
    if own.is_empty() {
        return Ok(Vec::new());
    }
    let listed = output(&*machine.host, &["ip", "-o", "address", "show", "scope", "global"])?;
    let address = |row: &str| Some(row.split_whitespace().nth(3)?.split('/').next()?.to_owned());
    Ok(listed.lines().filter_map(address).collect())
}

fn further_pods(machine: &Machine) -> Result<BTreeSet<String>, KubeError> {
    Ok(FurtherPod::all_on(machine)?.into_iter().map(|pod| pod.manifest).collect())
}
