//! The modules of `backup_cluster`. `refit.k8s.backup_connect` must run before the others.
//!
//! A backup is wanted most when a cluster is unwell. So they need only SSH to one control plane and
//! a member of etcd that answers, and keep their own view of the cluster, which has no workers.

mod connect;
mod draft;
mod plan;
mod tidy;

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use refit_event::Sink;
use refit_module::{Context, Failure, RunEnd, RunScoped};

use crate::backup::Shelves;
use crate::backup::scheduled::{Draft, Owner, Shelf};
use crate::lease::Held;
use crate::{Cluster, ClusterState, KubeError, Machine, etcd};

#[derive(Default)]
struct BackupState(Mutex<Option<Arc<Site>>>);

/// The control planes, and the backup that is being taken of them.
struct Site {
    /// Those that are down or left out have a fault.
    cluster: Cluster,
    owner: Owner,
    folder: PathBuf,
    password: Option<String>,
    skips_etcd: bool,
    /// No other run is at work. The Lease may be that of an earlier play.
    is_alone: bool,
    lease: Mutex<Option<Held>>,
    draft: Mutex<Option<Draft>>,
    /// What fails the run, once all that can be saved is.
    faults: Mutex<Vec<String>>,
    /// The same for the last removal of old backups.
    untidy: Mutex<Vec<String>>,
}

impl RunScoped for BackupState {
    fn finish(&self, _: &RunEnd<'_>, _: &dyn Sink) {
        let Some(site) = self.0.lock().take() else { return };
        if let Some(draft) = site.draft.lock().take() {
            draft.discard(site.jump_host(&[]));
        }
        drop(site.lease.lock().take());
    }
}

impl Site {
    fn of(cx: &Context<'_>) -> Result<Arc<Self>, Failure> {
        (cx.run_state::<BackupState>().0.lock().clone()).ok_or_else(|| {
            Failure::new("no cluster is connected; run refit.k8s.backup_connect first")
        })
    }

    fn machines(&self) -> Vec<&Machine> {
        etcd::control_planes(&self.cluster, None)
    }

    fn jump_host<'a>(&'a self, machines: &'a [&'a Machine]) -> Shelf<'a> {
        let shelves =
            Shelves { machines, folder: &self.folder, password: self.password.as_deref() };
        Shelf { shelves, machine: None, owner: &self.owner }
    }

    /// The nodes' first.
    fn shelves<'a>(&'a self, machines: &'a [&'a Machine]) -> impl Iterator<Item = Shelf<'a>> {
        let places = machines.iter().copied().map(Some).chain([None]);
        places.map(move |machine| Shelf { machine, ..self.jump_host(machines) })
    }

    fn confirm_lease(&self, cx: &Context<'_>) -> Result<(), KubeError> {
        let shared = cx.run_state::<ClusterState>();
        let (own, earlier) = (self.lease.lock(), shared.lease.lock());
        own.iter().chain(&*earlier).try_for_each(|lease| lease.confirm(self.cluster.api(cx)))
    }

    /// For a change that only adds, and so goes on if the API server has gone away since.
    fn add<T>(
        &self,
        cx: &Context<'_>,
        make: impl FnOnce() -> Result<T, KubeError>,
    ) -> Result<Option<T>, Failure> {
        cx.change(|| match self.confirm_lease(cx) {
            Err(error @ (KubeError::LeaseLost(_) | KubeError::Stopped)) => Err(error.into()),
            _ => Ok(make()?),
        })
    }
}
