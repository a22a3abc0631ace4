use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

use super::Site;
use crate::KubeError;
use crate::backup::scheduled::Shelf;
use crate::backup::scheduled::retention::{self, Merits};

#[derive(Params)]
pub struct Retention {
    /// How many scheduled backups each control plane keeps. By default all.
    keep_on_nodes: Option<i64>,
    /// How many of this cluster's the jump host keeps. By default all.
    keep_on_jump_host: Option<i64>,
}

impl Retention {
    pub(super) fn check(&self) -> Result<(), Failure> {
        for (place, keep) in [("nodes", self.keep_on_nodes), ("jump_host", self.keep_on_jump_host)]
        {
            if let Some(keep @ ..1) = keep {
                return Err(Failure::new(format!(
                    "backup_keep_on_{place} must be 1 or more, not {keep}; leave it unset to keep all"
                )));
            }
        }
        Ok(())
    }

    pub(super) fn superseded(
        &self,
        shelf: Shelf<'_>,
        coming: Option<Merits>,
    ) -> Result<Vec<String>, KubeError> {
        let keep = shelf.machine.map_or(self.keep_on_jump_host, |_| self.keep_on_nodes);
        let keep = keep.and_then(|keep| usize::try_from(keep).ok());
        keep.map_or(Ok(Vec::new()), |keep| retention::superseded(shelf, keep, coming))
    }
}

/// Clears up after interrupted runs, and removes the cluster's scheduled backups beyond those that
/// are to be kept, but never the newest sound one. It does nothing without the Lease. A fault must
/// not stop the backup, and so is left to `refit.k8s.backup_finish`.
#[derive(Params)]
pub struct BackupTidy {
    #[param(flatten)]
    retention: Retention,
    /// One that stays even if others bear later times, as after a clock was set back.
    spare: Option<String>,
}

refit_module::register!(BackupTidy);

impl Module for BackupTidy {
    const NAMES: &[&str] = &["refit.k8s.backup_tidy"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let site = Site::of(cx)?;
        self.retention.check()?;
        let (machines, mut faults) = (site.machines(), Vec::new());
        for shelf in site.shelves(&machines).filter(|_| site.is_alone) {
            if let Err(failure) = self.tidy(cx, &site, shelf) {
                faults.push(format!("on {}, {}", shelf.place(), failure.message));
            }
        }
        *site.untidy.lock() = faults;
        Ok(Outcome::new(cx.changed()))
    }
}

impl BackupTidy {
    fn tidy(&self, cx: &Context<'_>, site: &Site, shelf: Shelf<'_>) -> Result<(), Failure> {
        for name in shelf.leftovers()? {
            cx.change(|| Ok(site.confirm_lease(cx).and_then(|()| shelf.settle(&name))?))?;
        }
        for name in self.retention.superseded(shelf, None)? {
            if self.spare.as_ref() != Some(&name) {
                cx.change(|| Ok(site.confirm_lease(cx).and_then(|()| shelf.remove(&name))?))?;
                cx.progress(&format!("removed {name} from {}", shelf.place()));
            }
        }
        Ok(())
    }
}
