//! What the cluster modules tell the board. Whose turn it is, the engine says.

use refit_event::Event;
use refit_event::board::{Row, Turn, Update};
use refit_module::Context;

use crate::Version;
use crate::upgrade::{NodeState, Upgrade};

pub fn show_title(cx: &Context<'_>, title: String) {
    cx.sink().emit(Event::Board(&Update { title: Some(title), ..Update::default() }));
}

pub fn show_versions<'a>(
    cx: &Context<'_>,
    hosts: impl IntoIterator<Item = (&'a String, Option<Version>)>,
) {
    let rows = hosts.into_iter().map(|(host, version)| row(host, version, None)).collect();
    cx.sink().emit(Event::Board(&Update { rows, ..Update::default() }));
}

/// The hop under way, and every node's place in it.
pub fn show_upgrade(cx: &Context<'_>, upgrade: &Upgrade) {
    let (hops, target) = (upgrade.plan.len(), upgrade.record.target);
    let hop = upgrade.last_hop_begun().map(|hop| hop.version);
    let title = match hop {
        None if hops == 0 => return,
        None if cx.check => format!("Checking the upgrade to {target}"),
        None => format!("Preparing the upgrade to {target}"),
        Some(hop) => format!("Hop {} of {hops}, to {hop}", hops - upgrade.hops_left().len()),
    };
    let turn = |node: &NodeState| {
        let turn = if node.needs(hop?) { Turn::Queued } else { Turn::Done };
        node.is_chosen.then_some(turn)
    };
    let rows = upgrade.nodes.iter().map(|node| row(&node.name, Some(node.version()), turn(node)));
    // Until the nodes' settings are noted, the estimate lacks their waits and drains.
    let is_estimated = !cx.check && !upgrade.estimate.waits.is_empty();
    let seconds_left = is_estimated.then(|| upgrade.time_left().as_secs());
    cx.sink().emit(Event::Board(&Update {
        title: Some(title),
        seconds_left,
        rows: rows.collect(),
    }));
}

/// The version that a node has reached, and the estimate that its time has corrected.
pub fn show_upgraded(cx: &Context<'_>, upgrade: &Upgrade, host: &str) {
    let node = upgrade.nodes.iter().find(|node| node.name == host);
    let rows = vec![row(host, node.map(NodeState::version), None)];
    let seconds_left = Some(upgrade.time_left().as_secs());
    cx.sink().emit(Event::Board(&Update { title: None, seconds_left, rows }));
}

fn row(host: &str, version: Option<Version>, turn: Option<Turn>) -> Row {
    Row { host: host.to_owned(), version: version.map(|version| version.to_string()), turn }
}
