//! Helping the user to choose a backup. refit never picks among several, as the wrong one loses data.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::KubeError;
use crate::backup::{Shelves, Stored};

/// For a name that means no backup or several. `found` has the faults of the copies that bear it.
pub(super) fn refusal(shelves: Shelves<'_>, backup: &str, mut found: Vec<String>) -> KubeError {
    let places = format!("on the control planes or in {}", shelves.folder.display());
    let fitting = shelves.completions(backup);
    let what = match (backup, fitting.len()) {
        ("", _) => "name the backup to restore, with -e restore_backup=NAME".to_owned(),
        (_, 0) => format!("there is no backup `{backup}` to read {places}"),
        (_, count) => format!("`{backup}` is ambiguous: {count} backups have names that begin so"),
    };
    let names = if fitting.is_empty() { shelves.names() } else { fitting };
    if names.is_empty() {
        found.push(format!("no backup is {places}"));
    }
    let mut backups: Vec<_> = names.into_iter().map(|it| (shelves.copies(&it).0, it)).collect();
    backups.sort_by_key(|(copies, _)| Reverse(copies.iter().map(|it| it.contents.taken).min()));
    found.extend(backups.iter().map(|(copies, name)| format!("{name}: {}", describe(copies))));
    backups.retain(|(copies, _)| copies.iter().any(|copy| copy.contents.covers_etcd()));
    let choices = backups.into_iter().map(|(_, name)| name).collect();
    KubeError::NoOneBackup { what, found, choices }
}

fn describe(copies: &[Stored]) -> String {
    let contents = || copies.iter().map(|copy| &copy.contents);
    let Some(taken) = contents().map(|it| it.taken).min() else {
        return "it cannot be read".to_owned();
    };
    let nodes: BTreeSet<_> = contents()
        .map(|it| match it.control_plane {
            Some(version) => format!("{} at {version}", it.node),
            None => it.node.clone(),
        })
        .collect();
    let has_snapshot = copies.iter().any(|copy| copy.contents.covers_etcd());
    let lack = if has_snapshot { "" } else { ", with no snapshot of etcd" };
    let proof =
        contents().find_map(|it| Some(format!(", {}", it.scheduled.as_ref()?.proof.word())));
    let (taken, nodes) = (taken.format("%F %T UTC"), Vec::from_iter(nodes).join(", "));
    format!("taken {taken}, of {nodes}{lack}{}", proof.unwrap_or_default())
}
