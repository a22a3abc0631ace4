use std::time::Duration;

use refit_module::{Context, Module, ModuleResult, Outcome, Params};

use super::etcd;
use super::params::Backups;
use super::session::Session;
use crate::etcd::resources_elsewhere;
use crate::{Api, Version, backup};

/// How long to retry an etcd snapshot. It is shorter than the wait for an API server that restarts.
const PATIENCE: Duration = Duration::from_mins(1);

/// Backs up every control plane: an etcd snapshot, the PKI, the manifests and the encryption
/// configuration, on the node and on the jump host. A backup that exists is never written again.
/// Returns its `name` and its `path` on the jump host.
#[derive(Params)]
pub struct Backup {
    /// The hop that the backup precedes.
    before: Version,
    #[param(flatten)]
    backups: Backups,
}

refit_module::register!(Backup);

impl Module for Backup {
    const NAMES: &[&str] = &["refit.k8s.backup"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        session.confirm_lease()?;
        let began =
            session.upgrade().map_or_else(|_| chrono::Utc::now(), |upgrade| upgrade.record.started);
        let name = format!("before-{}-{}", self.before.tag(), began.format("%Y%m%dT%H%M%SZ"));
        let (folder, password) = (self.backups.folder(), self.backups.password());
        let covers_etcd = !etcd::is_skipped(cx, &session.cluster)?;
        let wanted = backup::Backup { name: &name, folder: &folder, password, covers_etcd };

        let mut changed = false;
        for member in session.cluster.reachable().filter(|member| member.is_control_plane) {
            let is_left_out = session.upgrade().is_ok_and(|upgrade| {
                upgrade.nodes.iter().any(|node| node.node == member.node && !node.is_chosen)
            });
            let (contents, is_new) =
                match wanted.ensure(Api { patience: PATIENCE, ..session.api() }, member) {
                    Err(error) if is_left_out => {
                        cx.warn(format!(
                            "{}, which this run leaves out, is not backed up: {error}",
                            member.machine.name
                        ));
                        continue;
                    }
                    other => other?,
                };
            changed |= is_new;
            if !contents.covers_etcd() {
                cx.warn(format!(
                    "the backup of {} holds no snapshot of its external etcd",
                    member.machine.name
                ));
            }
            for resource in resources_elsewhere(&member.machine)? {
                let name = &member.machine.name;
                cx.warn(format!(
                    "the backup of {name} lacks {resource}, which is in a second etcd"
                ));
            }
        }
        session.shared.closing.lock().backup = Some(name.clone());
        let path = folder.join(&name);
        cx.progress(&format!(
            "the backup is in {}, and in {}/{name} on each control plane",
            path.display(),
            backup::NODE_FOLDER
        ));
        Ok(Outcome::new(changed).with("name", name).with("path", path))
    }
}

/// Removes old backups from the node, refit's and kubeadm's, and keeps the newest of each kind.
/// Returns `removed`.
#[derive(Params)]
pub struct PruneBackups {}

refit_module::register!(PruneBackups);

impl Module for PruneBackups {
    const NAMES: &[&str] = &["refit.k8s.prune_backups"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let machine = &session.member()?.machine;
        let old = backup::superseded(machine)?;
        for folder in &old {
            session.change(|| Ok(machine.host.remove(folder, true)?))?;
        }
        Ok(Outcome::new(cx.changed()).with("removed", old))
    }
}
