//! What the Plan modules share during a run.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use refit_config::vault::Files;
use refit_module::{Context, Failure, RunScoped};
use refit_value::source::Diagnostic;

use crate::modules::cluster::session::Session;
use crate::plan::job::Site;
use crate::plan::progress::Progress;
use crate::plan::{Manifests, Resolved, Rollout};
use crate::{KubeError, Machine};

#[derive(Default)]
pub struct Queue {
    pub(super) manifests: Mutex<Option<Arc<Manifests>>>,
    /// Each with the rollout that was foreseen for it.
    pub(super) waiting: Mutex<VecDeque<(Resolved, Rollout)>>,
    pub(super) current: Mutex<Option<Arc<Resolved>>>,
}

impl RunScoped for Queue {}

impl Queue {
    /// Only the first call reads: a file may be a pipe.
    pub fn read(&self, paths: &[PathBuf], files: &Files) -> Result<Arc<Manifests>, Diagnostic> {
        let mut kept = self.manifests.lock();
        match &*kept {
            Some(manifests) => Ok(Arc::clone(manifests)),
            None => Ok(Arc::clone(kept.insert(Arc::new(Manifests::read(paths, files)?)))),
        }
    }
}

/// The current Plan, on the task's host.
pub struct Turn<'a> {
    pub session: Session<'a>,
    pub resolved: Arc<Resolved>,
    pub node: String,
    /// With the task's own `become`.
    machine: Machine,
}

impl<'a> Turn<'a> {
    pub fn of(cx: &'a Context<'a>) -> Result<Self, Failure> {
        let session = Session::of(cx)?;
        let resolved = (cx.run_state::<Queue>().current.lock().clone())
            .ok_or_else(|| Failure::new("no Plan is under way; run refit.k8s.plan_next first"))?;
        let member = session.member()?;
        let machine = Machine { name: member.machine.name.clone(), host: cx.host()? };
        let node = member.node.clone();
        Ok(Self { session, resolved, node, machine })
    }

    pub fn site(&self) -> Site<'_> {
        Site { machine: &self.machine, resolved: &self.resolved }
    }

    pub fn progress(&self) -> Result<Progress, Failure> {
        Progress::of(&self.session.api().node(&self.node)?, &self.resolved.plan.name).ok_or_else(
            || Failure::new("the Plan is not begun on this node; run refit.k8s.plan_begin first"),
        )
    }

    pub fn note(&self, progress: &Progress) -> Result<(), KubeError> {
        progress.write(self.session.api(), &self.node, &self.resolved.plan.name)
    }
}
