//! Interfaces, addresses and default routes, as `ip` reports them.

use indexmap::IndexSet;
use ipnet::Ipv4Net;
use refit_value::map;
use refit_value::{Map, Value};

use super::adapters::Adapters;
use super::snapshot::{Needs, Snapshot, word_after};

/// `route get` only consults the routing table. The addresses are the ones that Ansible asks about.
pub const NETWORK: Needs = Needs::script(
    "section addresses; ip addr show
section ipv4; ip -4 route get 8.8.8.8
section ipv6; ip -6 route get 2404:6800:400a:800::1012
section local_ipv4; ip -4 route show table local
section local_ipv6; ip -6 route show table local",
);

#[derive(Default)]
struct Interface<'a> {
    name: &'a str,
    heading: &'a str,
    /// Each with its label, which differs from the interface's name for an alias.
    ipv4: Vec<(&'a str, Map)>,
    /// The addresses that share a network with an earlier one.
    secondaries: Vec<(&'a str, Map)>,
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
        if let Some(address) = word_after(line, "inet") {
            let label = line.split_whitespace().last().unwrap_or(interface.name);
            let is_secondary = line.contains(" secondary ");
            let list = if is_secondary { &mut interface.secondaries } else { &mut interface.ipv4 };
            list.extend(ipv4(address, line).map(|facts| (label, facts)));
        } else if let Some(address) = word_after(line, "inet6") {
            let network = word_after(line, "peer").unwrap_or(address);
            let prefix = network.split_once('/').map_or("128", |(_, prefix)| prefix);
            let address = address.split('/').next();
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
    fn mtu(&self) -> Option<i64> {
        word_after(self.heading, "mtu")?.parse().ok()
    }

    fn all_ipv4(&self) -> impl Iterator<Item = &(&str, Map)> {
        self.ipv4.iter().chain(&self.secondaries)
    }

    fn facts(&self, adapters: &Adapters<'_>, all: &[Self]) -> Map {
        let mut facts = (adapters.facts(self.name))
            .with("device", self.name)
            .with("mtu", self.mtu())
            .with("active", word_after(self.heading, "state") != Some("DOWN"))
            .with("promisc", is_promiscuous(adapters.read(self.name, "flags")));
        if adapters.kind(self.name) == "bridge" {
            let ports = all.iter().filter(|it| word_after(it.heading, "master") == Some(self.name));
            facts.set("interfaces", ports.map(|port| port.name).collect::<Value>());
        }
        let mut own = self.ipv4.iter().filter(|(label, _)| *label == self.name);
        facts.extend(own.next().map(|(_, primary)| ("ipv4".into(), primary.clone().into())));
        let others = own.chain(&self.secondaries).map(|(_, address)| address.clone()).collect();
        for (key, addresses) in [("ipv4_secondaries", others), ("ipv6", self.ipv6.clone())] {
            if !addresses.is_empty() {
                facts.set(key, addresses);
            }
        }
        facts
    }

    fn aliases(&self) -> impl Iterator<Item = (&str, Map)> {
        let primaries = self.ipv4.iter().map(|(label, it)| (*label, map! { "ipv4" => it.clone() }));
        let secondaries = (self.secondaries.iter())
            .map(|(label, it)| (*label, map! { "ipv4_secondaries" => vec![it.clone()] }));
        primaries.chain(secondaries).filter(|(label, _)| *label != self.name)
    }
}

/// `ip` shows the flag only if a user set it, and not where a bridge did.
fn is_promiscuous(flags: Option<&str>) -> bool {
    let flags = flags.and_then(|it| u32::from_str_radix(it.trim_start_matches("0x"), 16).ok());
    flags.is_some_and(|flags| flags & 0x100 != 0)
}

fn default_route(route: &str, interfaces: &[Interface<'_>], adapters: &Adapters<'_>) -> Map {
    let route = route.lines().next().unwrap_or_default();
    let mut facts: Map = [("interface", "dev"), ("address", "src"), ("gateway", "via")]
        .into_iter()
        .filter_map(|(key, word)| Some((key, word_after(route, word)?)))
        .collect();
    let source = facts.get("address").cloned();
    for interface in interfaces {
        let ipv4 = interface.all_ipv4().map(|(label, a)| a.clone().with("alias", *label));
        let mut addresses = ipv4.chain(interface.ipv6.iter().cloned());
        if let Some(address) = addresses.find(|address| address.get("address") == source.as_ref()) {
            facts.extend(address);
            facts.extend(map! {
                "macaddress" => adapters.read(interface.name, "address").unwrap_or_default(),
                "mtu" => interface.mtu(),
                "type" => adapters.kind(interface.name),
            });
            break;
        }
    }
    facts
}

pub fn network(node: &Snapshot) -> Map {
    let (interfaces, adapters) = (parse(node.section("addresses")), Adapters::of(node));
    // As in Ansible, a node without `ip` has none of these facts, rather than empty ones.
    if interfaces.is_empty() {
        return Map::new();
    }
    let (mut facts, mut names) = (Map::new(), IndexSet::new());
    for interface in &interfaces {
        let own = (interface.name, interface.facts(&adapters, &interfaces));
        for (name, details) in std::iter::once(own).chain(interface.aliases()) {
            names.insert(name.replace(':', "_"));
            facts.set(name.replace(['-', ':'], "_"), details);
        }
    }
    let reachable = |addresses: Vec<&Map>| -> Value {
        let addresses = addresses.into_iter().filter_map(|facts| facts.get("address")?.as_str());
        addresses.filter(|address| !address.starts_with("127.") && *address != "::1").collect()
    };
    let local = |section| -> Value {
        let routes = node.section(section).lines().filter_map(|it| it.strip_prefix("local "));
        routes.filter_map(|it| it.split(' ').next()).collect::<IndexSet<_>>().into_iter().collect()
    };
    let ipv4 = interfaces.iter().flat_map(Interface::all_ipv4).map(|(_, address)| address);
    facts
        .with("interfaces", names.into_iter().collect::<Value>())
        .with("all_ipv4_addresses", reachable(ipv4.collect()))
        .with("all_ipv6_addresses", reachable(interfaces.iter().flat_map(|i| &i.ipv6).collect()))
        .with("default_ipv4", default_route(node.section("ipv4"), &interfaces, &adapters))
        .with("default_ipv6", default_route(node.section("ipv6"), &interfaces, &adapters))
        .with(
            "locally_reachable_ips",
            map! { "ipv4" => local("local_ipv4"), "ipv6" => local("local_ipv6") },
        )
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
        assert_eq!(facts["interfaces"].repr(), "['br-a', 'br-a_1']");
        assert_eq!(facts["br_a"].get("ipv4_secondaries").unwrap().one_or_many().len(), 1);
        assert_eq!(facts["default_ipv4"].get("network").unwrap().to_string(), "10.0.0.0");
        assert_eq!(facts["default_ipv6"].repr(), "{}");
    }
}
