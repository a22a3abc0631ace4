use super::install::known;
use super::source::Fit;
use super::{NAMES, Origin};
use crate::modules::k8s::settings;
use crate::modules::{Context, Module, ModuleResult, Outcome, Params};
use crate::value::{Map, Value};

/// Proves that a node can get kubeadm, kubelet and kubectl of each release, by downloading them.
///
/// It changes neither the node's repositories nor what is installed. Check mode only looks them up.
#[derive(Params)]
pub struct BinaryFetch {
    /// The releases.
    #[param(required)]
    versions: Vec<Value>,
    /// Only these of the three.
    names: Vec<String>,
    /// `at_least` leaves a newer binary alone, and `exactly` downgrades it.
    #[param(default = "at_least")]
    fit: Fit,
    /// Where they come from: `bundle`, `binaries_from` and `ca_file`, or `package_manager`,
    /// `repository`, `key` and `lock_timeout`; and the node's `cache_dir`.
    source: Map,
}

register!(BinaryFetch);

impl Module for BinaryFetch {
    const NAMES: &[&str] = &["refit.k8s.binary_fetch"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let versions = settings::versions(&self.versions)?;
        let names = if self.names.is_empty() { NAMES.to_vec() } else { known(&self.names)? };
        if !versions.is_empty() {
            let origin = Origin::require(cx, self.source)?;
            versions
                .into_iter()
                .try_for_each(|version| origin.fetch(cx, &names, version, self.fit))?;
        }
        Ok(Outcome::new(cx.changed()))
    }
}
