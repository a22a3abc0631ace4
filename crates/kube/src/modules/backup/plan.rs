use std::time::Duration;

use chrono::{TimeDelta, Utc};
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::{Map, Value};

use super::Site;
use super::tidy::Retention;
use crate::backup::NODE_FOLDER;
use crate::backup::scheduled::retention::Merits;
use crate::etcd::{Etcd, Member, resources_elsewhere};
use crate::modules::preflight::Gathered;
use crate::{KubeError, Machine};

/// For the archive, and for what etcd grows by in the meantime.
const SPARE_BYTES: u64 = 32 << 20;

/// Decides whether a backup is `due`, and returns the `steps` and `details` for `refit.k8s.propose`.
#[derive(Params)]
pub struct BackupPlan {
    /// Whether the backup is to be proved.
    prove: bool,
    /// None is due while the jump host has a sound one that is younger than this many hours.
    #[param(default = 0.0)]
    fresh_hours: f64,
    #[param(flatten)]
    retention: Retention,
}

/// What a backup that is taken now comes from.
pub(super) struct Source<'a> {
    /// Whether etcd has one, unless it is skipped.
    pub has_quorum: Option<bool>,
    pub sizes: (u64, u64),
    /// The control planes that have room for it.
    pub machines: Vec<&'a Machine>,
    pub lacks: Vec<String>,
    /// Why the other control planes that answer are left out.
    pub faults: Vec<String>,
}

refit_module::register!(BackupPlan);

impl Module for BackupPlan {
    const NAMES: &[&str] = &["refit.k8s.backup_plan"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let site = Site::of(cx)?;
        self.retention.check()?;
        let (machines, mut steps, mut details) = (site.machines(), Vec::new(), Map::new());
        let (fresh, mut coming) = (self.fresh(&site)?, None);
        if let Some(name) = &fresh {
            details.insert("Fresh enough".into(), name.into());
        } else {
            let is_whole = self.describe(cx, &site, &mut steps)?;
            let is_usable = !site.skips_etcd;
            coming = Some(Merits { is_usable, is_proved: is_usable && self.prove, is_whole });
        }
        // What cannot be listed must not stop the backup. `refit.k8s.backup_tidy` reports it.
        for shelf in site.shelves(&machines).filter(|_| site.is_alone) {
            let place = shelf.place();
            let leftovers = shelf.leftovers().unwrap_or_default().into_iter();
            steps.splice(
                ..0,
                leftovers.map(|name| format!("{place}: clear up {name}, of an interrupted run")),
            );
            let old = self.retention.superseded(shelf, coming).unwrap_or_default();
            steps.extend(old.iter().map(|name| format!("{place}: remove {name}")));
        }
        Ok(Outcome::unchanged()
            .with("due", fresh.is_none())
            .with("steps", steps.into_iter().collect::<Value>())
            .with("details", details))
    }
}

impl BackupPlan {
    fn fresh(&self, site: &Site) -> Result<Option<String>, Failure> {
        let limit = Duration::try_from_secs_f64(self.fresh_hours * 3600.0).ok();
        let limit = (limit.and_then(|limit| TimeDelta::from_std(limit).ok()))
            .ok_or_else(|| Failure::new("backup_fresh_hours must be a number of hours, or 0"))?;
        let shelf = site.jump_host(&[]);
        let found = shelf.backups()?.into_iter().find(|backup| {
            let it = &backup.contents;
            (TimeDelta::zero()..limit).contains(&(Utc::now() - it.taken))
                && (it.is_usable() && it.is_whole() && (it.is_proved() || !self.prove))
                && shelf.is_intact(backup)
        });
        Ok(found.map(|backup| backup.name))
    }

    /// Tells whether the backup will be whole. A real run looks later, once it has made room.
    fn describe(
        &self,
        cx: &Context<'_>,
        site: &Site,
        steps: &mut Vec<String>,
    ) -> Result<bool, Failure> {
        let (mut machines, mut is_whole) = (site.machines(), site.absent().next().is_none());
        if cx.check {
            let refuse = |why| cx.run_state::<Gathered>().refuse(why, None);
            match site.source(cx) {
                Ok(source) => {
                    source.faults.into_iter().for_each(refuse);
                    (machines, is_whole) = (source.machines, source.lacks.is_empty());
                }
                Err(error) => refuse(error.to_string()),
            }
        }
        let what = if site.skips_etcd { "its files" } else { "a snapshot of etcd and its files" };
        steps
            .extend(machines.iter().map(|it| format!("{}: keep {what} in {NODE_FOLDER}", it.name)));
        let how = match site.password {
            Some(_) => "encrypted",
            None => "not encrypted, although it holds the cluster's keys (see backup_password)",
        };
        steps.push(format!("the jump host: keep a copy in {}, {how}", site.folder.display()));
        if self.prove && !site.skips_etcd {
            steps
                .push("prove that copy, by starting a control plane on it in a sandbox".to_owned());
        }
        Ok(is_whole)
    }
}

impl Site {
    fn absent(&self) -> impl Iterator<Item = String> {
        self.cluster.members.iter().filter_map(|member| member.fault.clone())
    }

    /// Warns of all that the backup will lack.
    pub(super) fn source(&self, cx: &Context<'_>) -> Result<Source<'_>, KubeError> {
        let (mut machines, mut faults, mut sizes) = (self.machines(), Vec::new(), (0, 0));
        let mut has_quorum = None;
        if !self.skips_etcd {
            let (etcd, is_quorate) = Etcd::ask_for_snapshot(&machines)?;
            (sizes, has_quorum) = (etcd.database_size()?, Some(is_quorate));
            for ailment in etcd.members.iter().filter_map(Member::ailment) {
                cx.warn(format!("etcd's member {ailment}"));
            }
            machines.sort_by_key(|machine| machine.name != etcd.asker().name);
        }
        machines.retain(|machine| {
            let fault = lack_of_room(machine, sizes.0 + SPARE_BYTES);
            faults.extend(fault.iter().map(|fault| format!("{}: {fault}", machine.name)));
            fault.is_none()
        });
        if machines.is_empty() {
            let what = "no control plane can hold a backup".to_owned();
            return Err(KubeError::Blocked { what, causes: faults });
        }
        let mut lacks: Vec<_> =
            self.absent().map(|fault| format!("the files of {fault}")).collect();
        match has_quorum {
            None => cx.warn("skip_external_etcd allows no snapshot, so refit can neither prove nor restore this backup"),
            Some(false) => lacks.push("etcd's last writes, perhaps: it has no quorum".to_owned()),
            Some(true) => {}
        }
        lacks.iter().for_each(|lack| cx.warn(format!("the backup lacks {lack}")));
        lacks.extend(faults.iter().map(|fault| format!("the files of {fault}")));
        for resource in resources_elsewhere(machines[0])? {
            cx.warn(format!("the backup lacks {resource}, which is in a second etcd"));
        }
        Ok(Source { has_quorum, sizes, machines, lacks, faults })
    }
}

/// The disk is usually etcd's and the kubelet's too, and a schedule must not fill it.
fn lack_of_room(machine: &Machine, needed: u64) -> Option<String> {
    match machine.spare_bytes(NODE_FOLDER) {
        Ok(spare) if spare >= needed => None,
        Ok(spare) => Some(format!(
            "the backup needs {} MiB in {NODE_FOLDER}, and {} MiB can be spared; free some, or set \
             backup_keep_on_nodes",
            needed >> 20,
            spare >> 20
        )),
        Err(error) => Some(error.to_string()),
    }
}
