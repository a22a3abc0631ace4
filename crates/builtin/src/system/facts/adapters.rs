//! What the kernel and `ethtool` tell about a network interface, apart from its addresses.

use std::collections::HashMap;

use refit_value::map;
use refit_value::{Map, Value};

use super::snapshot::{Needs, Snapshot, field, links_in};
use crate::files::shared::path::base_name;

pub const ADAPTERS: Needs = Needs {
    contents: &[
        "/sys/class/net/*/address",
        "/sys/class/net/*/flags",
        "/sys/class/net/*/speed",
        "/sys/class/net/*/type",
        "/sys/class/net/*/bridge/bridge_id",
        "/sys/class/net/*/bridge/stp_state",
        "/sys/class/net/*/bonding/*",
        "/sys/class/net/*/bonding_slave/perm_hwaddr",
    ],
    ..Needs::script(
        r#"section adapters; ls -ld /sys/class/net/*/device /sys/class/net/*/device/driver/module
command -v ethtool >/dev/null && for d in /sys/class/net/*/; do
  d=${d%/}; d=${d##*/}; section "features $d"; ethtool -k "$d"; section "clock $d"; ethtool -T "$d"
done"#,
    )
};

pub struct Adapters<'a> {
    node: &'a Snapshot,
    links: HashMap<&'a str, &'a str>,
}

impl<'a> Adapters<'a> {
    pub fn of(node: &'a Snapshot) -> Self {
        Self { node, links: links_in(node.section("adapters")).collect() }
    }

    pub fn read(&self, interface: &str, file: &str) -> Option<&'a str> {
        self.node.file(&format!("/sys/class/net/{interface}/{file}"))
    }

    pub fn kind(&self, interface: &str) -> &'static str {
        match self.read(interface, "type") {
            _ if self.read(interface, "bonding/mode").is_some() => "bonding",
            _ if self.read(interface, "bridge/bridge_id").is_some() => "bridge",
            Some("1") => "ether",
            Some("32") => "infiniband",
            Some("512") => "ppp",
            Some("772") => "loopback",
            Some("65534") => "tunnel",
            _ => "unknown",
        }
    }

    pub fn facts(&self, interface: &str) -> Map {
        let read = |file| self.read(interface, file);
        let text = |file| read(file).filter(|it| !it.is_empty()).map(Value::from);
        let first_word = |file| read(file)?.split(' ').next().map(Value::from);
        let is_on = |file| read(file).map(|it| Value::from(it == "1"));
        let link = |name| {
            let target = self.links.get(format!("/sys/class/net/{interface}/{name}").as_str());
            target.map(|target| base_name(target).into())
        };
        let primary = text("bonding/primary");
        let facts = [
            ("macaddress", text("address").filter(|it| it.as_str() != Some("00:00:00:00:00:00"))),
            ("speed", read("speed").and_then(|it| it.parse::<i64>().ok()).map(Value::from)),
            ("module", link("device/driver/module")),
            ("pciid", link("device")),
            ("id", text("bridge/bridge_id")),
            ("stp", is_on("bridge/stp_state")),
            ("slaves", read("bonding/slaves").map(|it| it.split_whitespace().collect())),
            ("mode", first_word("bonding/mode")),
            ("miimon", first_word("bonding/miimon")),
            ("lacp_rate", first_word("bonding/lacp_rate")),
            ("all_slaves_active", primary.as_ref().and(is_on("bonding/all_slaves_active"))),
            ("primary", primary),
            ("perm_macaddress", text("bonding_slave/perm_hwaddr")),
        ];
        let mut facts: Map = facts.into_iter().filter_map(|(key, it)| Some((key, it?))).collect();
        facts.extend(self.offloads(interface).into_iter().chain(self.clock(interface)));
        facts.with("type", self.kind(interface))
    }

    fn offloads(&self, interface: &str) -> Map {
        let listing = self.node.section(&format!("features {interface}"));
        let features = listing.lines().filter_map(|line| line.split_once(": "));
        let features: Map =
            features.map(|(name, state)| (name.trim().replace('-', "_"), state.trim())).collect();
        if listing.is_empty() {
            Map::new()
        } else {
            map! { "features" => features }
        }
    }

    fn clock(&self, interface: &str) -> Map {
        let listing = self.node.section(&format!("clock {interface}"));
        if listing.is_empty() {
            return Map::new();
        }
        let constants = |prefix| -> Value {
            let words = listing.split(['(', ')', ' ', '\n', '\t']);
            words.filter_map(|word| word.strip_prefix(prefix)).map(str::to_lowercase).collect()
        };
        let mut facts = map! {
            "timestamping" => constants("SOF_TIMESTAMPING_"),
            "hw_timestamp_filters" => constants("HWTSTAMP_FILTER_"),
        };
        let index = field(listing, "PTP Hardware Clock", ':').and_then(|it| it.parse::<i64>().ok());
        facts.extend(index.map(|index| ("phc_index".into(), index.into())));
        facts
    }
}
