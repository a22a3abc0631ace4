//! Interfaces, addresses and default routes, as `ip` reports them.

use ipnet::Ipv4Net;

use super::snapshot::{Needs, Snapshot, word_after};
use crate::map;
use crate::value::{Map, Value};

/// `route get` only consults the routing table. The addresses are the ones that Ansible asks about.
pub const NETWORK: Needs = Needs {
    files: &[],
    paths: &[],
    globs: &["/sys/class/net/*/bridge", "/sys/class/net/*/bonding"],
    contents: &["/sys/class/net/*/speed"],
    script: "section addresses; ip addr show
section ipv4; ip -4 route get 8.8.8.8
section ipv6; ip -6 route get 2404:6800:400a:800::1012",
};

#[derive(Default)]
struct Interface<'a> {
    name: &'a str,
    heading: &'a str,
    link: &'a str,
    /// Each with its label, which differs from the interface's name for an alias.
    ipv4: Vec<(&'a str, Map)>,
    ipv6: Vec<Map>,
}

fn parse(listing: &str) -> Vec<Interface<'_>> {
    let mut interfaces: Vec<Interface<'_>> = Vec::new();
    for line in listing.lines() {
        if !line.starts_with(' ') {
            let name = line.split(": ").nth(1).and_then(|name| name.split('@').next());
            let name = name.unwrap_or_default();
            interfaces.push(Interface { name, heading: line, ..Interface::default() });
        }
        let Some(interface) = interfaces.last_mut() else { continue };
        if line.trim_start().starts_with("link/") {
            interface.link = line.trim();
        } else if let Some(address) = word_after(line, "inet") {
            let label = line.split_whitespace().last().unwrap_or(interface.name);
            interface.ipv4.extend(ipv4(address, line).map(|facts| (label, facts)));
        } else if let Some(address) = word_after(line, "inet6") {
            let (address, prefix) = address.split_once('/').unwrap_or((address, "128"));
            let scope = word_after(line, "scope");
            interface
                .ipv6
                .push(map! { "address" => address, "prefix" => prefix, "scope" => scope });
        }
    }
    interfaces
}

fn ipv4(address: &str, line: &str) -> Option<Map> {
    let net: Ipv4Net = address.parse().or_else(|_| format!("{address}/32").parse()).ok()?;
    Some(map! {
        "address" => net.addr().to_string(),
        "broadcast" => word_after(line, "brd").unwrap_or_default(),
        "netmask" => net.netmask().to_string(),
        "network" => net.network().to_string(),
        "prefix" => net.prefix_len().to_string(),
    })
}

impl Interface<'_> {
    fn is_a(&self, node: &Snapshot, kind: &str) -> bool {
        let own = format!("/sys/class/net/{}/{kind}", self.name);
        node.glob(&format!("/sys/class/net/*/{kind}")).any(|path| path == own)
    }

    /// What the default route repeats.
    fn link_facts(&self, node: &Snapshot) -> Map {
        let mut link = self.link.trim_start_matches("link/").split(' ');
        let kind = match link.next() {
            _ if self.is_a(node, "bridge") => "bridge",
            _ if self.is_a(node, "bonding") => "bonding",
            Some(kind @ ("ether" | "loopback" | "infiniband" | "ppp")) => kind,
            Some("none") => "tunnel",
            _ => "unknown",
        };
        let mtu = word_after(self.heading, "mtu").and_then(|mtu| mtu.parse::<i64>().ok());
        let mut facts = map! { "mtu" => mtu, "type" => kind };
        if let Some(address) = link.next().filter(|address| *address != "00:00:00:00:00:00") {
            facts.set("macaddress", address);
        }
        facts
    }

    fn facts(&self, node: &Snapshot, all: &[Self]) -> Map {
        let mut facts = (self.link_facts(node))
            .with("device", self.name)
            .with("active", word_after(self.heading, "state") != Some("DOWN"))
            .with("promisc", self.heading.contains("PROMISC"));
        if let Some(speed) = node.number(&format!("/sys/class/net/{}/speed", self.name)) {
            facts.set("speed", speed);
        }
        for (kind, key) in [("bridge", "interfaces"), ("bonding", "slaves")] {
            if self.is_a(node, kind) {
                let ports =
                    all.iter().filter(|i| word_after(i.heading, "master") == Some(self.name));
                facts.set(key, ports.map(|port| port.name).collect::<Value>());
            }
        }
        let own = self.ipv4.iter().filter(|(label, _)| *label == self.name);
        let mut own = own.map(|(_, address)| address.clone());
        facts.extend(own.next().map(|primary| ("ipv4".into(), primary.into())));
        for (key, addresses) in [("ipv4_secondaries", own.collect()), ("ipv6", self.ipv6.clone())] {
            if !addresses.is_empty() {
                facts.set(key, addresses);
            }
        }
        facts
    }
}

fn default_route(node: &Snapshot, interfaces: &[Interface<'_>], family: &str) -> Map {
    let route = node.section(family).lines().next().unwrap_or_default();
    let mut facts: Map = [("interface", "dev"), ("address", "src"), ("gateway", "via")]
        .into_iter()
        .filter_map(|(key, word)| Some((key, word_after(route, word)?)))
        .collect();
    let source = facts.get("address").cloned();
    for interface in interfaces {
        let ipv4 = interface.ipv4.iter().map(|(label, a)| a.clone().with("alias", *label));
        let mut addresses = ipv4.chain(interface.ipv6.iter().cloned());
        if let Some(address) = addresses.find(|address| address.get("address") == source.as_ref()) {
            facts.extend(address.into_iter().chain(interface.link_facts(node)));
            break;
        }
    }
    facts
}

pub fn network(node: &Snapshot) -> Map {
    let interfaces = parse(node.section("addresses"));
    let fact_name = |name: &str| name.replace(['-', ':'], "_");
    let mut facts = Map::new();
    let mut names = Vec::new();
    for interface in &interfaces {
        names.push(interface.name);
        facts.set(fact_name(interface.name), interface.facts(node, &interfaces));
        for (alias, address) in interface.ipv4.iter().filter(|(l, _)| *l != interface.name) {
            names.push(alias);
            facts.set(fact_name(alias), map! { "ipv4" => address.clone() });
        }
    }
    let reachable = |addresses: Vec<&Map>| -> Value {
        let addresses = addresses.into_iter().filter_map(|facts| facts.get("address")?.as_str());
        addresses.filter(|address| !address.starts_with("127.") && *address != "::1").collect()
    };
    let ipv4 = interfaces.iter().flat_map(|i| &i.ipv4).map(|(_, address)| address);
    facts
        .with("interfaces", names)
        .with("all_ipv4_addresses", reachable(ipv4.collect()))
        .with("all_ipv6_addresses", reachable(interfaces.iter().flat_map(|i| &i.ipv6).collect()))
        .with("default_ipv4", default_route(node, &interfaces, "ipv4"))
        .with("default_ipv6", default_route(node, &interfaces, "ipv6"))
}

#[cfg(test)]
mod tests {
    use super::{Snapshot, network};

    #[test]
    fn aliases_and_secondary_addresses_are_told_apart() {
        let facts = network(&Snapshot::of(
            &[],
            "\x1eaddresses
2: br-a@if7: <BROADCAST,UP> mtu 1400 qdisc noqueue state UP
    link/ether 02:00:00:00:00:01 brd ff:ff:ff:ff:ff:ff
    inet 10.0.0.2/24 brd 10.0.0.255 scope global br-a
    inet 10.0.0.3/24 scope global secondary br-a
    inet 10.1.0.1/16 scope global br-a:1
\x1eipv4\n8.8.8.8 via 10.0.0.1 dev br-a src 10.0.0.3 uid 0\n\x1eipv6\n",
        ));
        assert_eq!(facts["interfaces"].repr(), "['br-a', 'br-a:1']");
        assert_eq!(facts["br_a"].get("ipv4_secondaries").unwrap().one_or_many().len(), 1);
        assert_eq!(facts["default_ipv4"].get("network").unwrap().to_string(), "10.0.0.0");
        assert_eq!(facts["default_ipv6"].repr(), "{}");
    }
}
