use super::page::{Page, tone};
use super::words::json;
use crate::record::entry::HostTally;
use crate::value::{Map, Value};

/// The key under which `set_stats` keeps what is not per host.
const WHOLE_RUN: &str = "_run";

pub fn recap(page: &mut Page, hosts: &[HostTally]) {
    page.banner("PLAY RECAP");
    let mut hosts: Vec<_> = hosts.iter().collect();
    hosts.sort_by_key(|it| &it.host);
    for HostTally { host, tally } in hosts {
        let style = match (tally.failed + tally.unreachable, tally.changed) {
            (0, 0) => tone::OK,
            (0, _) => tone::CHANGED,
            _ => tone::FAILED,
        };
        page.put(style, &format!("{host:26}"));
        page.put(tone::PLAIN, " :");
        for (name, count, style) in [
            ("ok", tally.ok, tone::OK),
            ("changed", tally.changed, tone::CHANGED),
            ("unreachable", tally.unreachable, tone::UNREACHABLE),
            ("failed", tally.failed, tone::FAILED),
            ("skipped", tally.skipped, tone::SKIPPED),
            ("rescued", tally.rescued, tone::OK),
            ("ignored", tally.ignored, tone::WARNING),
        ] {
            page.put(if count == 0 { tone::PLAIN } else { style }, &format!(" {name}={count:<4}"));
        }
        page.line(tone::PLAIN, "");
    }
    page.line(tone::PLAIN, "");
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
