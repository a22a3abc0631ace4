//! The order of the nodes.

use std::collections::BTreeMap;

use refit_event::conclusion::Block;

use super::{MOST_NAMED, abridged, table};
use crate::Version;
use crate::upgrade::HopPlan;

/// Nodes that are changed together.
#[derive(PartialEq, Eq)]
pub struct Turn<'a> {
    /// Such as `control plane`, or `workers in zone a`.
    pub kind: String,
    pub hosts: &'a [String],
}

/// A row for each turn, or if those are many, for each run of turns of one kind.
pub fn turns(turns: &[Turn<'_>]) -> Block {
    let is_long = turns.len() > MOST_NAMED;
    let mut done = 0;
    let row = |run: &[Turn<'_>]| {
        let first = done + 1;
        done += run.len();
        let number = if first == done { first.to_string() } else { format!("{first}-{done}") };
        let size = run.iter().map(|turn| turn.hosts.len()).max().unwrap_or_default();
        let hosts = abridged(run.iter().flat_map(|turn| turn.hosts));
        [number, run[0].kind.clone(), size.to_string(), hosts]
    };
    let runs = turns.chunk_by(|a, b| is_long && a.kind == b.kind);
    table(["Turn", "What", "At once", "Nodes"], runs.map(row))
}

/// `w1, then w2 + w3`, or for many nodes only their number.
pub fn in_brief(batches: &[&[String]]) -> String {
    let count: usize = batches.iter().map(|batch| batch.len()).sum();
    if count <= MOST_NAMED {
        return batches.iter().map(|batch| batch.join(" + ")).collect::<Vec<_>>().join(", then ");
    }
    let size = batches.iter().map(|batch| batch.len()).max().unwrap_or_default();
    let first = batches.iter().copied().flatten().next().map_or("", String::as_str);
    format!("{count} in {} batches of up to {size}, beginning with {first}", batches.len())
}

/// The kubeadms that lagging workers go through, and those workers.
pub fn lagging(hop: &HopPlan) -> Vec<(String, String)> {
    let mut lagging = BTreeMap::<_, Vec<&String>>::new();
    for (host, releases) in &hop.catch_up {
        lagging.entry(releases).or_default().push(host);
    }
    let in_turn = |releases: &[Version]| {
        releases.iter().map(Version::to_string).collect::<Vec<_>>().join(", then ")
    };
    lagging.into_iter().map(|(releases, hosts)| (in_turn(releases), abridged(hosts))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thousand_nodes_take_a_row_for_each_zone() {
        let hosts: Vec<_> = (1..=1000).map(|number| format!("w{number}")).collect();
        let batches: Vec<_> = hosts.chunks(10).collect();
        let turn = |(index, hosts)| Turn { kind: format!("zone {}", index / 50_usize), hosts };
        let all: Vec<_> = batches.iter().copied().enumerate().map(turn).collect();
        let Block::Table { rows, .. } = turns(&all) else { panic!("no table") };
        assert_eq!(
            rows,
            [
                ["1-50", "zone 0", "10", "w1, w2, w3 ... w500 (500 nodes)"],
                ["51-100", "zone 1", "10", "w501, w502, w503 ... w1000 (500 nodes)"],
            ]
        );
        assert_eq!(in_brief(&batches), "1000 in 100 batches of up to 10, beginning with w1");
    }
}
