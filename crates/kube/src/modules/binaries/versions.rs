use std::collections::BTreeSet;

use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::{Map, Value};

use super::Origin;
use crate::Version;
use crate::modules::settings;

/// Returns the `versions` of which a node can get kubeadm, kubelet and kubectl, in ascending order.
///
/// Those that the node has downloaded count too, and are enough if the source cannot be read.
#[derive(Params)]
pub struct BinaryVersions {
    /// The minor versions to look at, such as "1.33".
    #[param(required)]
    minors: Vec<Value>,
    /// Where binaries come from, as for `binary_fetch`.
    source: Map,
}

refit_module::register!(BinaryVersions);

impl Module for BinaryVersions {
    const NAMES: &[&str] = &["refit.k8s.binary_versions"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let minors =
            self.minors.iter().map(settings::series).collect::<Result<BTreeSet<_>, _>>()?;
        let mut versions = BTreeSet::new();
        if !minors.is_empty() {
            let origin = Origin::require(cx, self.source)?;
            for series in minors {
                let offered = offered(cx, &origin, &series)?;
                versions.extend(offered.into_iter().filter(|version| version.series() == series));
            }
        }
        Ok(Outcome::unchanged()
            .with("versions", versions.iter().map(ToString::to_string).collect::<Value>()))
    }
}

fn offered(cx: &Context<'_>, origin: &Origin, series: &str) -> Result<Vec<Version>, Failure> {
    let mut downloaded = origin.downloaded(cx, series)?;
    downloaded.retain(|version| version.series() == series);
    match origin.versions(cx, series) {
        Err(failure) if !downloaded.is_empty() => {
            cx.warn(format!("going on with what is downloaded of {series}: {}", failure.message));
            Ok(downloaded)
        }
        offered => Ok([offered?, downloaded].concat()),
    }
}
