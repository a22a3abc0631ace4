//! An IP address with a prefix length, as a number to calculate with.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::Result;
use crate::call::Argument;
use crate::object::Object;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    /// 32 or 128.
    pub bits: u32,
    pub ip: u128,
    pub prefix: u32,
}

/// What IANA lists as not globally reachable.
const PRIVATE: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 \
    192.0.0.0/24 192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 \
    ::/127 ::ffff:0:0/96 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10";
pub const LOOPBACK: &str = "127.0.0.0/8 ::1";
pub const LINK_LOCAL: &str = "169.254.0.0/16 fe80::/10";
pub const MULTICAST: &str = "224.0.0.0/4 ff00::/8";

impl Address {
    /// Reads `ADDRESS`, `ADDRESS/LENGTH` or `ADDRESS/MASK`.
    pub fn parse(text: &str) -> Option<Self> {
        let (ip, length) =
            text.split_once('/').map_or((text, None), |(ip, length)| (ip, Some(length)));
        let host = match ip.parse().ok()? {
            IpAddr::V4(ip) => Self { bits: 32, ip: ip.to_bits().into(), prefix: 32 },
            IpAddr::V6(ip) => Self { bits: 128, ip: ip.to_bits(), prefix: 128 },
        };
        let Some(length) = length else { return Some(host) };
        let mask =
            || length.parse::<IpAddr>().ok().and_then(|_| Self::parse(length)?.mask_length());
        host.with_prefix(length.parse().ok().or_else(mask)?)
    }

    /// Reads an address that is written as one number, perhaps with `/LENGTH`.
    pub fn parse_number(text: &str, wants_v6: bool) -> Option<Self> {
        let (number, length) = text.split_once('/').unwrap_or((text, ""));
        let (ip, length) = (
            number.parse().ok()?,
            if length.is_empty() { None } else { Some(length.parse().ok()?) },
        );
        let is_v6 = wants_v6 || ip > u32::MAX.into() || length.is_some_and(|length| length > 32);
        let bits = if is_v6 { 128 } else { 32 };
        Self { bits, ip, prefix: bits }.with_prefix(length.unwrap_or(bits))
    }

    pub fn from_argument(argument: &Argument<'_>) -> Result<Self> {
        let text = argument.string()?;
        let address = Self::parse(&text).or_else(|| Self::parse_number(&text, false));
        address.ok_or_else(|| invalid!("'{text}' is not an IP address or network"))
    }

    /// The prefix length that this address spells as a netmask or a host mask.
    fn mask_length(self) -> Option<u32> {
        let masks = |matches: &dyn Fn(Self) -> bool| {
            (0..=self.bits).find(|prefix| matches(Self { prefix: *prefix, ..self }))
        };
        masks(&|net| net.netmask().ip == self.ip).or_else(|| masks(&|net| net.span() == self.ip))
    }

    pub fn with_prefix(self, prefix: u32) -> Option<Self> {
        (prefix <= self.bits).then_some(Self { prefix, ..self })
    }

    /// One less than the number of addresses in the network, which is also its host mask.
    pub fn span(self) -> u128 {
        u128::MAX.checked_shr(128 - self.bits + self.prefix).unwrap_or(0)
    }

    pub fn at(self, ip: u128) -> Self {
        Self { ip, ..self }
    }

    pub fn network(self) -> Self {
        self.at(self.ip & !self.span())
    }

    pub fn last(self) -> Self {
        self.at(self.ip | self.span())
    }

    pub fn netmask(self) -> Self {
        self.at(Self { prefix: 0, ..self }.span() & !self.span())
    }

    /// The address that many further on, if there is one.
    pub fn moved(self, by: i128) -> Option<Self> {
        let ip = self.ip.checked_add_signed(by)?;
        (ip <= Self { prefix: 0, ..self }.span()).then_some(self.at(ip))
    }

    /// The network's address with that index, which may count from the end.
    pub fn nth(self, index: i128) -> Option<Self> {
        let found =
            if index < 0 { self.last().moved(index + 1) } else { self.network().moved(index) };
        found.filter(|found| self.contains(*found))
    }

    /// The first and last address that a host can have.
    pub fn usable(self) -> Option<(Self, Self)> {
        match self.span() {
            0 => None,
            1 => Some((self.network(), self.last())),
            _ => self.nth(1).zip(self.nth(-2)),
        }
    }

    /// Moves within the usable addresses.
    pub fn moved_usable(self, by: i128) -> Option<Self> {
        let (first, last) = self.usable()?;
        self.moved(by).filter(|moved| (first..=last).contains(moved))
    }

    pub fn contains(self, other: Self) -> bool {
        self.bits == other.bits
            && self.prefix <= other.prefix
            && self.at(other.ip).network() == self.network()
    }

    /// Whether the address alone is in any of `networks`, which spaces separate.
    pub fn is_in(self, networks: &str) -> bool {
        let host = Self { prefix: self.bits, ..self };
        networks.split(' ').filter_map(Self::parse).any(|network| network.contains(host))
    }

    pub fn is_private(self) -> bool {
        self.is_in(PRIVATE)
    }

    pub fn is_v6(self) -> bool {
        self.bits == 128
    }

    pub fn cidr(self) -> String {
        format!("{self}/{}", self.prefix)
    }
}

/// The address without its prefix length.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match u32::try_from(self.ip) {
            Ok(ip) if !self.is_v6() => Ipv4Addr::from_bits(ip).fmt(f),
            _ => Ipv6Addr::from_bits(self.ip).fmt(f),
        }
    }
}

impl From<Address> for Object {
    fn from(address: Address) -> Self {
        address.to_string().into()
    }
}

pub fn big_number(number: u128) -> Object {
    num_bigint::BigInt::from(number).into()
}
