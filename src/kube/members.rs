//! Matching the user's hosts to the cluster's Nodes.

use std::collections::BTreeMap;

use super::KubeError;
use super::machine::Identity;
use super::objects::Node;

/// A host as the user listed it. One that cannot be reached has no identity.
pub struct Listed<'a> {
    pub name: &'a str,
    pub is_control_plane: bool,
    pub identity: Option<&'a Identity>,
}

/// The Node of each host, in the hosts' order. Every host must be one Node, and every Node one host.
pub fn match_nodes(hosts: &[Listed<'_>], nodes: &[Node]) -> Result<Vec<String>, KubeError> {
    let mut problems: Vec<_> = hosts.iter().filter_map(wrong_group).collect();
    problems.extend(strangers(hosts));

    let mut names: Vec<_> = hosts.iter().map(|host| node_of(host, nodes)).collect();
    let mut unclaimed: Vec<_> =
        nodes.iter().map(Node::name).filter(|node| !names.contains(&Some(node))).collect();
    // A host that is down cannot say who it is, but may be the only one left.
    let mut nameless = hosts.iter().zip(&mut names).filter(|(_, name)| name.is_none());
    if let (Some((host, name)), None, 1) = (nameless.next(), nameless.next(), unclaimed.len())
        && host.identity.is_none()
    {
        *name = unclaimed.pop();
    }

    let mut claims = BTreeMap::new();
    for (host, name) in hosts.iter().zip(&names) {
        match name.map(|node| (node, claims.insert(node, host.name))) {
            None => problems.push(format!("host {} is no Node of this cluster", host.name)),
            Some((node, Some(other))) => {
                problems.push(format!("hosts {other} and {} are both Node {node}", host.name));
            }
            Some(_) => {}
        }
    }
    problems.extend(unclaimed.iter().map(|node| format!("Node {node} is not in the inventory")));
    if problems.is_empty() {
        Ok(names.into_iter().flatten().map(str::to_owned).collect())
    } else {
        Err(KubeError::Mismatch(problems))
    }
}

pub fn node_of<'a>(host: &Listed<'_>, nodes: &'a [Node]) -> Option<&'a str> {
    let named = |name: &str| nodes.iter().map(Node::name).find(|node| *node == name);
    let short = |name: &str| name.split('.').next().unwrap_or_default().to_lowercase();
    let alike = |name: &str| nodes.iter().map(Node::name).find(|node| short(node) == short(name));
    match host.identity {
        Some(Identity { certified_name: Some(name), .. }) => named(name),
        Some(Identity { hostname, .. }) => named(hostname).or(named(host.name)).or(alike(hostname)),
        None => named(host.name).or(alike(host.name)),
    }
}

fn wrong_group(host: &Listed<'_>) -> Option<String> {
    // The reverse is allowed: a control plane may have lost its manifest to an interrupted upgrade.
    (host.identity?.api_server.is_some() && !host.is_control_plane)
        .then(|| format!("host {} runs an API server but is listed as a worker", host.name))
}

/// Hosts that trust another authority than the first control plane does.
fn strangers(hosts: &[Listed<'_>]) -> Vec<String> {
    let mut known = (hosts.iter())
        .filter_map(|host| Some((host.name, &host.identity?.authority)))
        .filter(|(_, authority)| !authority.is_empty());
    let Some((first, ours)) = known.next() else { return Vec::new() };
    known
        .filter(|(_, theirs)| !theirs.iter().any(|certificate| ours.contains(certificate)))
        .map(|(name, _)| format!("host {name} belongs to another cluster than {first}: their certificate authorities differ"))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::objects::saved;
    use super::*;

    fn identity(node: &str, authority: u8) -> Identity {
        let authority = vec![vec![authority]];
        Identity { certified_name: Some(node.into()), authority, ..Identity::default() }
    }

    fn matched(hosts: &[(&str, Option<Identity>)], nodes: &[&str]) -> Result<Vec<String>, String> {
        let hosts: Vec<_> = (hosts.iter())
            .map(|(name, id)| Listed { name, is_control_plane: false, identity: id.as_ref() })
            .collect();
        let nodes: Vec<_> = nodes.iter().map(|n| saved(json!({"metadata": {"name": n}}))).collect();
        match_nodes(&hosts, &nodes).map_err(|error| error.to_string())
    }

    #[test]
    fn names_may_differ_even_for_a_host_that_is_down() {
        let hosts = [("a", Some(identity("ip-2", 1))), ("b", None)];
        assert_eq!(matched(&hosts, &["ip-1", "ip-2"]).unwrap(), ["ip-2", "ip-1"]);
    }

    #[test]
    fn refuses_another_cluster_and_missing_nodes() {
        let hosts = [("a", Some(identity("a", 1))), ("b", Some(identity("b", 2)))];
        let error = matched(&hosts, &["a", "b", "c"]).unwrap_err();
        assert!(error.contains("host b belongs to another cluster than a"), "{error}");
        assert!(error.contains("Node c is not in the inventory"), "{error}");
    }
}
