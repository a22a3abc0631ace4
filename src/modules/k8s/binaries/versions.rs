use std::collections::BTreeSet;

use super::Origin;
use crate::modules::k8s::settings;
use crate::modules::{Context, Module, ModuleResult, Outcome, Params};
use crate::value::{Map, Value};

/// Returns the `versions` of which a node can get kubeadm, kubelet and kubectl, in ascending order.
#[derive(Params)]
pub struct BinaryVersions {
    /// The minor versions to look at, such as "1.33".
    #[param(required)]
    minors: Vec<Value>,
    /// Where binaries come from, as for `binary_fetch`.
    source: Map,
}

register!(BinaryVersions);

impl Module for BinaryVersions {
    const NAMES: &[&str] = &["refit.k8s.binary_versions"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let minors =
            self.minors.iter().map(settings::series).collect::<Result<BTreeSet<_>, _>>()?;
        let mut versions = BTreeSet::new();
        if !minors.is_empty() {
            let origin = Origin::require(cx, self.source)?;
            for series in minors {
                versions.extend(
                    origin
                        .versions(cx, &series)?
                        .into_iter()
                        .filter(|version| version.series() == series),
                );
            }
        }
        Ok(Outcome::unchanged()
            .with("versions", versions.iter().map(ToString::to_string).collect::<Value>()))
    }
}
