//! When a cluster's certificates end, and how old its backups are.

use std::collections::BTreeSet;

use chrono::{DateTime, TimeDelta, Utc};
use refit_kube::status::CertificateKind::{self, Authority, Kubelet, Leaf};
use refit_kube::status::{BackupStatus, Status, is_scheduled};

/// What `renew_certificates` renews by default.
const SOON: TimeDelta = TimeDelta::days(30);
const MOST_NAMED: usize = 3;

/// `3 days`, in the largest unit that there are two of.
fn span(time: TimeDelta) -> String {
    match time.abs() {
        time if time.num_days() > 1 => format!("{} days", time.num_days()),
        time if time.num_hours() > 1 => format!("{} hours", time.num_hours()),
        time => format!("{} min", time.num_minutes()),
    }
}

/// `in 3 days`, or `3 days ago`.
pub fn relative(time: DateTime<Utc>) -> String {
    let left = time - Utc::now();
    if left > TimeDelta::zero() {
        format!("in {}", span(left))
    } else {
        format!("{} ago", span(left))
    }
}

/// Such as `apiserver on cp1`, for those of these kinds that end within the time.
fn ending(status: &Status, kinds: &[CertificateKind], within: TimeDelta) -> Vec<String> {
    let limit = Utc::now() + within;
    (status.certificates())
        .filter(|(_, it)| kinds.contains(&it.kind) && it.ends.is_some_and(|end| end <= limit))
        .map(|(host, it)| format!("{} on {host}", it.name))
        .collect()
}

/// Those that `renew_certificates` would rescue, or would name as why the API is down.
pub fn have_expired(status: &Status) -> bool {
    status.certificates().any(|(_, it)| {
        let is_the_cause = it.is_for_the_api && status.api_fault.is_some();
        let matters = (it.is_used && it.is_renewable) || is_the_cause;
        matters && it.ends.is_some_and(|end| end <= Utc::now())
    })
}

/// Those that `renew_certificates` would renew.
pub fn are_due(status: &Status) -> bool {
    status.certificates().any(|(_, it)| {
        it.kind == Leaf && it.is_renewable && it.ends.is_some_and(|end| end <= Utc::now() + SOON)
    })
}

pub fn troubles(status: &Status) -> Vec<String> {
    let expired = ending(status, &[Authority, Leaf, Kubelet], TimeDelta::zero());
    let mut soon = ending(status, &[Authority, Leaf], SOON);
    soon.retain(|name| !expired.contains(name));
    let unreadable = status.certificates().filter(|(_, it)| it.ends.is_none());
    let unreadable = unreadable.map(|(host, it)| format!("{} on {host}", it.name)).collect();
    let line = |(what, names): (&str, Vec<String>)| {
        let shown = names[..names.len().min(MOST_NAMED)].join(", ");
        match names.len() {
            0 => None,
            1..=MOST_NAMED => Some(format!("{what}: {shown}")),
            count => Some(format!("{what}: {shown} and {} more", count - MOST_NAMED)),
        }
    };
    let kinds = [
        ("certificates that have expired", expired),
        (&format!("certificates that end within {}", span(SOON)), soon),
        ("certificates that cannot be read", unreadable),
        ("the last backup failed its proof", Vec::from_iter(status.failed_backup.clone())),
    ];
    kinds.into_iter().filter_map(line).collect()
}

/// The first to end, of each kind.
pub fn certificates(status: &Status) -> Vec<String> {
    let first = |(kind, title)| {
        let all = status.certificates().filter(|(_, it)| it.kind == kind);
        let (end, host, name) =
            all.filter_map(|(host, it)| Some((it.ends?, host, &it.name))).min()?;
        Some(format!("{title} until {}, {} ({name} on {host})", end.format("%F"), relative(end)))
    };
    let kinds = [(Leaf, "control planes"), (Kubelet, "kubelets"), (Authority, "authorities")];
    let lines: Vec<_> = kinds.into_iter().filter_map(first).collect();
    if lines.is_empty() { vec!["unknown".to_owned()] } else { lines }
}

/// `3 hours ago, proved`.
pub fn backup(newest: &BackupStatus) -> String {
    let proof = if newest.is_proved { "proved" } else { "not proved" };
    let lack = if newest.lacks.is_empty() { "" } else { ", not whole" };
    format!("{}, {proof}{lack}", relative(newest.taken))
}

/// The newest, and then each folder. A schedule makes too many to list.
pub fn backups(status: &Status) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(newest) = &status.newest_backup {
        lines.push(format!("the newest is {}, taken {}", newest.name, backup(newest)));
        lines.extend(newest.lacks.iter().map(|lack| format!("it lacks {lack}")));
    }
    for node in &status.nodes {
        let (scheduled, others): (BTreeSet<_>, _) =
            node.backups.iter().partition(|it| is_scheduled(it));
        lines.extend(others.iter().map(|folder| format!("{}:{folder}", node.host)));
        lines.extend(scheduled.last().map(|folder| match scheduled.len() - 1 {
            0 => format!("{}:{folder}", node.host),
            earlier => format!("{}:{folder}, and {earlier} earlier", node.host),
        }));
    }
    if lines.is_empty() { vec!["none".to_owned()] } else { lines }
}
