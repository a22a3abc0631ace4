use std::path::PathBuf;
use std::sync::Arc;

use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

use super::Planned;
use crate::KubeError;
use crate::edits::Stored;
use crate::modules::cluster::session::Session;
use crate::reconfigure::{Documents, Rollout};
use crate::upgrade::UpgradeRecord;

/// Reads what the cluster is to be configured with, has kubeadm check it, and refuses what cannot
/// be changed. Returns the control plane's `version`.
#[derive(Params)]
pub struct ReconfigureRead {
    /// Files on the jump host with a ClusterConfiguration, a KubeletConfiguration or both. Each
    /// takes the place of the cluster's.
    files: Vec<PathBuf>,
}

refit_module::register!(ReconfigureRead);

impl Module for ReconfigureRead {
    const NAMES: &[&str] = &["refit.k8s.reconfigure_read"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (session, mut documents) = (Session::of(cx)?, Documents::default());
        for path in self.files.iter().filter(|path| !path.as_os_str().is_empty()) {
            documents.add(&cx.files.source(path)?)?;
        }
        for (kind, position) in &documents.others {
            cx.warn(format!("the {kind} at {position} is not rolled out"));
        }
        if let Some(record) = UpgradeRecord::load(session.api())?.filter(|it| !it.is_paused) {
            return Err(KubeError::Blocked {
                what: format!("the upgrade to {} is unfinished", record.target),
                causes: vec![
                    "finish it first; `refit cluster status` gives the command".to_owned(),
                ],
            }
            .into());
        }
        let member = session.cluster.reachable().find(|member| member.is_control_plane);
        let member = member.ok_or_else(|| Failure::new("no control plane can be reached"))?;
        let rollout = Rollout::new(member, Stored::load(session.api())?, &documents)??;
        let version = rollout.version.to_string();
        *cx.run_state::<Planned>().rollout.lock() = Some(Arc::new(rollout));
        Ok(Outcome::unchanged().with("version", version))
    }
}
