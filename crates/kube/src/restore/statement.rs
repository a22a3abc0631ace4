//! What the user is told before being asked.

use std::fmt;
use std::time::Duration;

use chrono::Utc;

use super::{EtcdMember, Part, Plan};

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (backup, taken) = (&self.attempt.backup, self.snapshot.contents.taken);
        if self.is_resumed {
            let started = self.attempt.started.format("%F %T UTC");
            writeln!(f, "This finishes the restore that was begun on {started}.")?;
        }
        let minutes = (Utc::now() - taken).num_minutes().max(1).unsigned_abs();
        let age = humantime::format_duration(Duration::from_mins(minutes));
        writeln!(f, "Restoring {backup} takes the control plane back to {}.", self.version)?;
        writeln!(
            f,
            "Everything written to the cluster since {} ({age} ago) will be lost:\n\
             objects made since vanish, deleted ones return, and pods started since are ended.\n\
             What volumes hold is not rolled back. The API is away until the restore ends.",
            taken.format("%F %T UTC")
        )?;
        write!(f, "etcd's snapshot comes from {}.", self.snapshot)?;
        let (restarted, mut changed): (Vec<_>, Vec<_>) = (self.parts.iter())
            .partition(|(_, part)| part.aside().is_none() && part.binaries.is_empty());
        changed.sort_by_key(|(_, part)| part.control_plane.is_none());
        for (host, part) in changed {
            write!(f, "\n{host}: {}", changes(part).join("; "))?;
        }
        if !restarted.is_empty() {
            let hosts: Vec<_> = restarted.iter().map(|(host, _)| host.as_str()).collect();
            write!(f, "\n{}: the kubelet is restarted", hosts.join(", "))?;
        }
        Ok(())
    }
}

fn changes(part: &Part) -> Vec<String> {
    let mut changes: Vec<_> = (part.binaries.iter())
        .map(|(version, names)| {
            let names: Vec<_> = names.iter().map(String::as_str).collect();
            format!("installs {} {version}", names.join(", "))
        })
        .collect();
    let aside = part.aside().unwrap_or_default();
    if let Some(EtcdMember { name, unit: Some(unit), .. }) =
        part.external.as_ref().map(|it| &it.etcd)
    {
        changes.push(format!("stops {unit}, and restores etcd's member {name}"));
    }
    let Some(own) = &part.control_plane else {
        changes.extend(part.external.as_ref().map(|_| format!("its data moves to {aside}")));
        changes.extend((!part.is_etcd_only).then(|| "is not drained".to_owned()));
        return changes;
    };
    let what = if part.etcd().is_some() { "data and files" } else { "files" };
    changes.push(format!("its {what} move to {aside}"));
    let (further, renewed): (Vec<_>, Vec<_>) =
        own.kept.iter().cloned().partition(|it| own.files.contents.further_files.contains(it));
    if !renewed.is_empty() {
        changes.push(format!("keeps {}, since the backup's have expired", renewed.join(", ")));
    }
    if !further.is_empty() {
        changes.push(format!("keeps its own {}", further.join(", ")));
    }
    changes
}
