//! Filters that calculate with addresses and networks.

use super::address::{Address, big_number};
use crate::Result;
use crate::call::{Argument, Call};
use crate::context::check_item_count;
use crate::object::Object;
use crate::plugins::Table;

pub const FILTERS: Table = &[
    ("ipmath", |call| {
        let (address, amount) = with_number(call, "amount")?;
        address.moved(amount).map(Object::from).ok_or_else(|| invalid!("the result is no address"))
    }),
    ("nthhost", |call| {
        let (network, index) = with_number(call, "query")?;
        Ok(network.nth(index).map_or(false.into(), Object::from))
    }),
    ("next_nth_usable", |call| {
        with_number(call, "offset").map(|(from, by)| from.moved_usable(by).into())
    }),
    ("previous_nth_usable", |call| {
        with_number(call, "offset").map(|(from, by)| from.moved_usable(by.saturating_neg()).into())
    }),
    ("network_in_network", |call| {
        let (outer, inner) = pair(call)?;
        Ok(outer.contains(inner).into())
    }),
    ("network_in_usable", |call| {
        let (outer, inner) = pair(call)?;
        let (first, last) = outer.usable().unwrap_or((outer, outer));
        Ok((outer.contains(inner) && first.ip <= inner.network().ip && inner.last().ip <= last.ip)
            .into())
    }),
    ("reduce_on_network", |call| {
        let [items, network] = call.bind(["value", "network"])?;
        let network = Address::from_argument(&network)?;
        let is_inside = |item: &Object| {
            item.as_str().and_then(Address::parse).is_some_and(|item| network.contains(item))
        };
        let items = match items.object()? {
            one @ Object::Str(_) => vec![one],
            _ => items.items()?,
        };
        Ok(items.into_iter().filter(is_inside).collect())
    }),
    ("ip4_hex", |call| {
        let [address, delimiter] = call.bind(["arg", "delimiter"])?;
        let bytes =
            Address::from_argument(&address)?.ip.to_be_bytes().map(|byte| format!("{byte:02x}"));
        Ok(bytes[12..].join(&delimiter.string_or("")?).into())
    }),
    ("usable_range", |call| {
        let network = Address::from_argument(&call.only()?)?.network();
        check_item_count(network.span().try_into().unwrap_or(usize::MAX))?;
        let all = (network.ip..=network.last().ip).map(|ip| network.at(ip)).collect();
        Ok(Object::dict([("usable_ips", all), ("number_of_ips", big_number(network.span() + 1))]))
    }),
    ("ipsubnet", subnet),
    ("cidr_merge", merge),
];

fn whole(argument: &Argument<'_>) -> Result<i128> {
    let value = argument.value()?;
    let number = value.to_int().map(i128::from).or_else(|| value.to_string().trim().parse().ok());
    number.map_or_else(|| argument.int().map(i128::from), Ok)
}

fn with_number(call: Call<'_>, name: &'static str) -> Result<(Address, i128)> {
    let [address, number] = call.bind(["value", name])?;
    Ok((Address::from_argument(&address)?, whole(&number)?))
}

fn pair(call: Call<'_>) -> Result<(Address, Address)> {
    let [outer, inner] = call.bind(["value", "test"])?;
    Ok((Address::from_argument(&outer)?, Address::from_argument(&inner)?))
}

/// How many networks with this prefix length `outer` holds, less one.
fn last_subnet(outer: Address, inner: Address) -> u128 {
    outer.span().checked_shr(inner.bits - inner.prefix).unwrap_or(0)
}

fn subnet(call: Call<'_>) -> Result<Object> {
    let [value, query, index] = call.bind(["value", "query", "index"])?;
    value.object()?;
    let Ok(address) = Address::from_argument(&value).map(Address::network) else {
        return Ok(false.into());
    };
    let query = query.string_or("")?;
    let index = index.optional().map(whole).transpose()?;
    let found = match (query.parse::<u32>(), Address::parse(&query)) {
        _ if query.is_empty() => Some(address),
        (Ok(prefix), _) if address.span() == 0 => {
            let index = index.unwrap_or(0);
            let base = if index < 0 { address.bits } else { prefix };
            let length = u32::try_from(index.saturating_add(base.into())).ok();
            let length = length.filter(|length| (prefix..address.bits).contains(length));
            length.and_then(|length| address.with_prefix(length))
        }
        (Ok(prefix), _) => {
            let inner = address.with_prefix(prefix).filter(|inner| address.contains(*inner));
            let inner = inner
                .ok_or_else(|| invalid!("/{prefix} is no subnet size of {}", address.cidr()))?;
            let last = last_subnet(address, inner);
            let Some(index) = index else { return Ok(last.saturating_add(1).to_string().into()) };
            let index =
                if index < 0 { last.checked_add_signed(index + 1) } else { index.try_into().ok() };
            let index = index.filter(|index| *index <= last);
            index.map(|index| inner.at(inner.ip + index * inner.span().saturating_add(1)))
        }
        (_, Some(outer)) if outer.contains(address) => {
            let before = (address.ip - outer.network().ip) / address.span().saturating_add(1);
            return Ok(before.saturating_add(1).to_string().into());
        }
        _ => return Err(invalid!("{} is not in the subnet {query}", address.cidr())),
    };
    Ok(found.map_or(false.into(), |found| found.network().cidr().into()))
}

fn merge(call: Call<'_>) -> Result<Object> {
    let [items, action] = call.bind(["value", "action"])?;
    let parse = |item| Address::from_argument(&Argument::new(items.cx, item)).map(Address::network);
    let mut networks = items.items()?.into_iter().map(parse).collect::<Result<Vec<_>>>()?;
    networks.sort();
    let parent =
        |network: Address| Some(network.with_prefix(network.prefix.checked_sub(1)?)?.network());
    match action.string_or("merge")?.as_str() {
        "merge" => {}
        "span" => {
            let mut wider =
                std::iter::successors(networks.first().copied(), |network| parent(*network));
            let all = wider.find(|outer| networks.iter().all(|inner| outer.contains(*inner)));
            return Ok(all.map(Address::cidr).into());
        }
        other => return Err(invalid!("the action is merge or span, not '{other}'")),
    }
    let mut merged: Vec<Address> = Vec::new();
    for mut network in networks {
        if merged.last().is_some_and(|last| last.contains(network)) {
            continue;
        }
        while let Some(both) = parent(network)
            && merged.pop_if(|last| parent(*last) == Some(both)).is_some()
        {
            network = both;
        }
        merged.push(network);
    }
    Ok(merged.into_iter().map(Address::cidr).collect())
}
