//! Tests of addresses. These follow Python's `ipaddress`, which is stricter than the filters: a
//! network has no host bits set.

use super::address::{Address, LOOPBACK, MULTICAST};
use crate::Result;
use crate::call::{Argument, Call};
use crate::object::Object;
use crate::plugins::Table;

pub const TESTS: Table = &[
    ("ip", |call| Ok(network(&call.only()?)?.is_some().into())),
    ("ipv4", |call| Ok(network(&call.only()?)?.is_some_and(|net| !net.is_v6()).into())),
    ("ipv6", |call| Ok(network(&call.only()?)?.is_some_and(Address::is_v6).into())),
    ("ip_address", |call| address_is(call, |_| true)),
    ("ipv4_address", |call| address_is(call, |address| !address.is_v6())),
    ("ipv6_address", |call| address_is(call, Address::is_v6)),
    ("loopback", |call| address_is(call, |address| address.is_in(LOOPBACK))),
    ("multicast", |call| address_is(call, |address| address.is_in(MULTICAST))),
    ("unspecified", |call| address_is(call, |address| address.ip == 0)),
    ("private", |call| {
        address_is(call, |address| is_private(address) && !address.is_in("100.64.0.0/10"))
    }),
    ("public", |call| address_is(call, |address| !is_private(address))),
    ("ipv6_ipv4_mapped", |call| address_is(call, |address| address.is_in("::ffff:0:0/96"))),
    ("ipv6_sixtofour", |call| address_is(call, |address| address.is_in("2002::/16"))),
    ("ipv6_teredo", |call| address_is(call, |address| address.is_in("2001::/32"))),
    ("ipv4_netmask", |call| address_is(call, |mask| is_mask(mask, |net| net.netmask().ip))),
    ("ipv4_hostmask", |call| address_is(call, |mask| is_mask(mask, Address::span))),
    ("mac", |call| Ok(super::hardware::parse(&call.only()?.string()?).is_some().into())),
    ("in_network", |call| Ok((containing(call)? > 0).into())),
    ("in_any_network", |call| Ok((containing(call)? > 0).into())),
    ("in_one_network", |call| Ok((containing(call)? == 1).into())),
    ("subnet_of", |call| Ok((containing(call)? > 0).into())),
    ("supernet_of", |mut call| {
        call.positional.reverse();
        Ok((containing(call)? > 0).into())
    }),
];

fn network(argument: &Argument<'_>) -> Result<Option<Address>> {
    Ok(Address::parse(&argument.string()?).filter(|address| *address == address.network()))
}

fn address_is(call: Call<'_>, holds: fn(Address) -> bool) -> Result<Object> {
    let text = call.only()?.string()?;
    Ok((!text.contains('/') && Address::parse(&text).is_some_and(holds)).into())
}

fn is_private(address: Address) -> bool {
    if address.is_in("::ffff:0:0/96") {
        return Address { bits: 32, ip: address.ip & 0xffff_ffff, prefix: 32 }.is_private();
    }
    address.is_private() && !address.is_in("2002::/16")
}

fn is_mask(mask: Address, of: fn(Address) -> u128) -> bool {
    !mask.is_v6() && (0..=32).any(|prefix| of(Address { prefix, ..mask }) == mask.ip)
}

/// How many of the networks in the second argument hold the first.
fn containing(call: Call<'_>) -> Result<usize> {
    let [inner, outers] = call.bind(["ip", "network"])?;
    let (inner, outers) = (network(&inner)?, outers.value()?);
    let outers = outers.one_or_many().iter().filter_map(|outer| Address::parse(outer.as_str()?));
    Ok(outers.filter(|outer| inner.is_some_and(|inner| outer.contains(inner))).count())
}
