//! `ipaddr` and the filters that are forms of it.

use super::address::{Address, LINK_LOCAL, LOOPBACK, MULTICAST, big_number};
use crate::Result;
use crate::call::Argument;
use crate::object::Object;
use crate::plugins::Table;

pub const FILTERS: Table = &[
    ("ipaddr", |call| {
        let [value, query, version] = call.bind(["value", "query", "version"])?;
        filter(&value, &query, version.int_or(0)?)
    }),
    ("ipv4", |call| {
        call.bind(["value", "query"]).and_then(|[value, query]| filter(&value, &query, 4))
    }),
    ("ipv6", |call| {
        call.bind(["value", "query"]).and_then(|[value, query]| filter(&value, &query, 6))
    }),
    ("ipwrap", |call| {
        let [value, _] = call.bind(["value", "query"])?;
        let wrap = |item: Object| match item.as_str().and_then(|text| Subject::parse(text, 6)) {
            Some(subject) if subject.text.contains(':') && subject.address.is_v6() => {
                subject.wrapped()
            }
            _ => item,
        };
        Ok(match value.object()? {
            Object::List(list) => list.iter(value.cx).map(wrap).collect(),
            single => wrap(single),
        })
    }),
];

/// A list keeps the answers that are true.
fn filter(value: &Argument<'_>, query: &Argument<'_>, version: i64) -> Result<Object> {
    let query = query.string_or("")?;
    let answer = |item: Object| {
        let subject = Subject::parse(&item.string(value.cx)?, version);
        match subject.filter(|subject| version == 0 || (version == 6) == subject.address.is_v6()) {
            Some(subject) => subject.answer(&query),
            None => Ok(false.into()),
        }
    };
    match value.object()? {
        Object::List(list) => (list.iter(value.cx).map(answer))
            .filter(|found| {
                !found.as_ref().is_ok_and(|found| matches!(found.truth(value.cx), Ok(false)))
            })
            .collect(),
        other @ (Object::None | Object::Dict(_)) => {
            Err(value.mistyped("a string or a list", &other))
        }
        single => answer(single),
    }
}

struct Subject {
    address: Address,
    /// As it was written, unless that was as a number.
    text: String,
    has_prefix: bool,
}

impl Subject {
    fn parse(text: &str, version: i64) -> Option<Self> {
        let has_prefix = text.contains('/');
        if let Some(address) = Address::parse(text) {
            return Some(Self { address, text: text.to_owned(), has_prefix });
        }
        let address = Address::parse_number(text, version == 6)?;
        Some(Self { address, text: address.cidr(), has_prefix })
    }

    /// `head`, with the prefix length if one was written.
    fn as_written(&self, head: String) -> Object {
        if self.has_prefix { format!("{head}/{}", self.address.prefix) } else { head }.into()
    }

    fn wrapped(&self) -> Object {
        self.as_written(format!("[{}]", self.address))
    }

    fn answer(&self, query: &str) -> Result<Object> {
        let address = self.address;
        if let Some(answer) = self.describe(query).or_else(|| self.classify(query)) {
            return Ok(answer);
        }
        if let Ok(index) = query.parse() {
            return Ok(match address.nth(index) {
                _ if address.span() == 0 => self.as_written(address.to_string()),
                found => found.map_or(false.into(), |found| found.cidr().into()),
            });
        }
        if let Some(network) = Address::parse(query) {
            return Ok(network.contains(address).then_some(self.text.as_str()).into());
        }
        self.neighbour(query)
    }

    fn describe(&self, query: &str) -> Option<Object> {
        let address = self.address;
        let (network, span) = (address.network(), address.span());
        let is_host = address != network || span <= 1;
        let in_network = is_host && span > 0;
        Some(match query {
            "" => self.as_written(address.to_string()),
            "bool" => true.into(),
            "address" | "ip" => (is_host || address.is_v6()).then_some(address).into(),
            "address/prefix" | "host/prefix" | "hostnet" | "gateway" | "gw" | "router" => {
                let is_edge = span > 1 && (address == network || address == address.last());
                if is_edge { false.into() } else { address.cidr().into() }
            }
            "host" => is_host.then(|| address.cidr()).into(),
            "ip/prefix" => in_network.then(|| address.cidr()).into(),
            "ip_netmask" => in_network.then(|| format!("{address} {}", address.netmask())).into(),
            "cidr" => address.cidr().into(),
            "net" => (span > 0 && address == network).then(|| network.cidr()).into(),
            "network" | "network_id" => network.into(),
            "subnet" | "network/prefix" => network.cidr().into(),
            "network_netmask" => format!("{network} {}", address.netmask()).into(),
            "network_wildcard" => format!("{network} {}", address.at(span)).into(),
            "netmask" => address.netmask().into(),
            "hostmask" | "wildcard" => address.at(span).into(),
            "broadcast" => (span > 1).then(|| address.last()).into(),
            "prefix" => address.prefix.into(),
            "size" => (num_bigint::BigInt::from(span) + 1_u8).into(),
            "size_usable" => {
                big_number(address.usable().map_or(0, |(first, last)| last.ip - first.ip + 1))
            }
            "int" if self.has_prefix => self.as_written(address.ip.to_string()),
            "int" => big_number(address.ip),
            "type" => if span > 0 && address == network { "network" } else { "address" }.into(),
            "version" => Object::Int(if address.is_v6() { 6 } else { 4 }),
            "revdns" => reverse_name(address).into(),
            "wrap" if address.is_v6() => self.wrapped(),
            "wrap" => self.text.as_str().into(),
            "ipv4" | "v4" | "ipv6" | "v6" if query.ends_with('6') == address.is_v6() => {
                self.text.as_str().into()
            }
            "ipv6" | "v6" => format!("::ffff:{address}/{}", address.prefix + 96).into(),
            "ipv4" | "v4" if address.is_in("::/96 ::ffff:0:0/96") => {
                let prefix = address.prefix.saturating_sub(96);
                Address { bits: 32, ip: address.ip & 0xffff_ffff, prefix }.cidr().into()
            }
            "6to4" if address.is_in("2002::/16") => self.text.as_str().into(),
            "6to4"
                if !address.is_v6()
                    && !address.is_in(MULTICAST)
                    && (span == 0 || address != network) =>
            {
                format!("2002:{:04x}:{:04x}::1/48", address.ip >> 16, address.ip & 0xffff).into()
            }
            "ipv4" | "v4" | "6to4" => false.into(),
            _ => return None,
        })
    }

    /// The queries that give the address back if it is of some kind.
    fn classify(&self, query: &str) -> Option<Object> {
        let address = self.address;
        let holds = match query {
            "private" => address.is_private(),
            "public" => !address.is_private() && !address.is_in(MULTICAST),
            "loopback" | "lo" => address.is_in(LOOPBACK),
            "link-local" => address.is_in(LINK_LOCAL),
            "multicast" => address.is_in(MULTICAST),
            "unicast" => !address.is_in(MULTICAST),
            _ => return None,
        };
        Some(holds.then_some(self.text.as_str()).into())
    }

    /// The queries about other addresses of the same network.
    fn neighbour(&self, query: &str) -> Result<Object> {
        let (address, usable) = (self.address, self.address.usable());
        let answer = match query {
            "first_usable" => usable.map(|(first, _)| first).into(),
            "last_usable" => usable.map(|(_, last)| last).into(),
            "range_usable" => usable.map(|(first, last)| format!("{first}-{last}")).into(),
            "next_usable" => address.moved_usable(1).into(),
            "previous_usable" => address.moved_usable(-1).into(),
            "peer" => match usable.filter(|_| address.span() <= 3) {
                Some((first, other) | (other, first)) if first == address => other.into(),
                _ => {
                    return Err(invalid!(
                        "{} is not one end of a point-to-point network",
                        self.text
                    ));
                }
            },
            _ => return Err(invalid!("unknown filter type: {query}")),
        };
        if self.has_prefix { Ok(answer) } else { Err(invalid!("Not a network address")) }
    }
}

fn reverse_name(address: Address) -> String {
    if address.is_v6() {
        let digits = format!("{:032x}", address.ip);
        return digits.chars().rev().flat_map(|digit| [digit, '.']).collect::<String>()
            + "ip6.arpa.";
    }
    address.to_string().rsplit('.').collect::<Vec<_>>().join(".") + ".in-addr.arpa."
}
