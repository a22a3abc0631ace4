//! MAC addresses.

use super::address::Address;
use crate::Result;
use crate::call::Call;
use crate::object::Object;
use crate::plugins::Table;

pub const FILTERS: Table = &[("hwaddr", convert), ("macaddr", convert), ("slaac", slaac)];

pub fn parse(text: &str) -> Option<u64> {
    let groups: Vec<&str> = text.split([':', '-', '.']).collect();
    let width = Some(12 / groups.len())
        .filter(|width| [2, 4, 6, 12].contains(width) && groups.len() != 5)?;
    groups.iter().try_fold(0, |mac, group| {
        let fits = if width > 4 { group.len() == width } else { group.len() <= width };
        let part =
            u64::from_str_radix(group, 16).ok().filter(|_| fits && !group.starts_with('+'))?;
        Some(mac << (4 * width) | part)
    })
}

fn convert(call: Call<'_>) -> Result<Object> {
    let [value, query] = call.bind(["value", "query"])?;
    let (text, query) = (value.string()?, query.string_or("")?);
    let Some(mac) = parse(&text) else {
        return match query.as_str() {
            "" => Ok(Object::None),
            "bool" => Ok(false.into()),
            _ => Err(invalid!("not a hardware address: {text}")),
        };
    };
    let digits = format!("{mac:012x}");
    let groups =
        |width: usize| (0..12).step_by(width).map(|at| &digits[at..at + width]).collect::<Vec<_>>();
    Ok(match query.as_str() {
        "" => text.into(),
        "bool" => true.into(),
        "int" => mac.cast_signed().into(),
        "bare" => digits.to_uppercase().into(),
        "cisco" => groups(4).join(".").into(),
        "eui48" | "win" => groups(2).join("-").to_uppercase().into(),
        "linux" => groups(2).join(":").into(),
        "pgsql" | "postgresql" | "psql" => groups(6).join(":").into(),
        "unix" => {
            let short: Vec<_> =
                groups(2).into_iter().map(|pair| pair.strip_prefix('0').unwrap_or(pair)).collect();
            short.join(":").into()
        }
        other => return Err(invalid!("unknown filter type: {other}")),
    })
}

/// The address that a host with this MAC address gives itself in an IPv6 network.
fn slaac(call: Call<'_>) -> Result<Object> {
    let [network, mac] = call.bind(["value", "query"])?;
    let network = Address::parse(&network.string()?).filter(|network| network.is_v6());
    let Some((network, mac)) = network.zip(parse(&mac.string_or("")?)) else {
        return Ok(false.into());
    };
    let interface = ((mac >> 24) << 40 | 0xfffe << 24 | mac & 0xff_ffff) ^ (1 << 57);
    Ok(network.at(network.network().ip | u128::from(interface)).into())
}
