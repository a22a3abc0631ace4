use refit_module::{Context, Module, ModuleResult, Outcome, Params};
use refit_value::{Map, Value};

use super::{Origin, reported_version};
use crate::Version;
use crate::modules::settings;

/// Puts a release's kubeadm beside the installed one, and returns its `path`.
#[derive(Params)]
pub struct KubeadmStage {
    /// The release.
    version: Value,
    /// It goes to STAGING_DIR/VERSION/kubeadm.
    #[param(default = "/usr/local/kubernetes")]
    staging_dir: String,
    /// Where it comes from, as for `binary_fetch`.
    source: Map,
}

refit_module::register!(KubeadmStage);

impl Module for KubeadmStage {
    const NAMES: &[&str] = &["refit.k8s.kubeadm_stage"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let version = settings::version(&self.version)?;
        let path = staged_path(&cx.path(&self.staging_dir)?, version);
        if reported_version(cx, &path, "kubeadm")? != Some(version) {
            let origin = Origin::require(cx, self.source)?;
            cx.change(|| origin.stage_kubeadm(cx, version, &path))?;
        }
        Ok(Outcome::new(cx.changed()).with("path", path))
    }
}

pub fn staged_path(staging_dir: &str, version: Version) -> String {
    format!("{staging_dir}/{version}/kubeadm")
}
