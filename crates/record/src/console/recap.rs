use indexmap::IndexMap;
use refit_event::Tally;
use refit_value::{Map, Value};

use super::page::{Page, tone};
use super::words::json;
use crate::event::HostTally;

/// The key under which `set_stats` keeps what is not per host.
const WHOLE_RUN: &str = "_run";
const MOST_ROWS: usize = 20;

pub fn recap(page: &mut Page, hosts: &[HostTally]) {
    page.banner("PLAY RECAP");
    let mut hosts: Vec<_> = hosts.iter().collect();
    hosts.sort_by_key(|it| &it.host);
    for HostTally { host, tally } in hosts {
        page.put(style_of(tally), &format!("{host:26}"));
        page.put(tone::PLAIN, " :");
        for (name, count, style) in counters(tally) {
            page.put(if count == 0 { tone::PLAIN } else { style }, &format!(" {name}={count:<4}"));
        }
        page.line(tone::PLAIN, "");
    }
    page.line(tone::PLAIN, "");
}

/// Fits 80 columns. Among many hosts, those that fared alike share a row, and the failed come last.
pub fn compact(page: &mut Page, hosts: &[HostTally]) {
    if hosts.is_empty() {
        return page.line(tone::PLAIN, "");
    }
    let mut groups: IndexMap<_, (Tally, Vec<&str>)> = IndexMap::new();
    for HostTally { host, tally } in hosts {
        let own = (hosts.len() <= MOST_ROWS).then_some(host);
        let key = (tally.failed + tally.unreachable > 0, own, counters(tally).map(|it| it.1));
        groups.entry(key).or_insert((*tally, Vec::new())).1.push(host);
    }
    groups.sort_keys();
    let label = |hosts: &[&str]| match hosts.len() {
        1 => hosts[0].to_owned(),
        count => format!("{} and {} more", hosts[0], count - 1),
    };
    let width = groups.values().map(|(_, hosts)| label(hosts).chars().count()).max().unwrap_or(0);
    page.line(tone::HEADING, "\nPLAY RECAP");
    for (tally, hosts) in groups.values() {
        page.put(style_of(tally), &format!("{:width$} :", label(hosts)));
        let is_shown = |(name, count, _): &(&str, u64, _)| {
            *count > 0 || matches!(*name, "ok" | "changed" | "failed")
        };
        for (name, count, style) in counters(tally).into_iter().filter(is_shown) {
            page.put(if count == 0 { tone::PLAIN } else { style }, &format!(" {name}={count}"));
        }
        page.line(tone::PLAIN, "");
    }
    page.line(tone::PLAIN, "");
}

fn style_of(tally: &Tally) -> anstyle::Style {
    match (tally.failed + tally.unreachable, tally.changed) {
        (0, 0) => tone::OK,
        (0, _) => tone::CHANGED,
        _ => tone::FAILED,
    }
}

fn counters(tally: &Tally) -> [(&'static str, u64, anstyle::Style); 7] {
    [
        ("ok", tally.ok, tone::OK),
        ("changed", tally.changed, tone::CHANGED),
        ("unreachable", tally.unreachable, tone::UNREACHABLE),
        ("failed", tally.failed, tone::FAILED),
        ("skipped", tally.skipped, tone::SKIPPED),
        ("rescued", tally.rescued, tone::OK),
        ("ignored", tally.ignored, tone::WARNING),
    ]
}

pub fn custom_stats(page: &mut Page, stats: &Map) {
    let show = |value: &Value| value.as_map().map_or_else(|| value.repr(), |map| json(map, false));
    page.banner("CUSTOM STATS:");
    let mut hosts: Vec<_> = stats.named().filter(|(host, _)| *host != WHOLE_RUN).collect();
    hosts.sort_by_key(|(host, _)| *host);
    for (host, values) in hosts {
        page.line(tone::PLAIN, &format!("\t{host}: {}", show(values)));
    }
    if let Some(values) = stats.get(WHOLE_RUN) {
        page.line(tone::PLAIN, &format!("\n\tRUN: {}", show(values)));
    }
    page.line(tone::PLAIN, "");
}
