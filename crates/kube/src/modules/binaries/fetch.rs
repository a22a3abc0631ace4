use refit_module::{Cause, Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::{Map, Value};

use super::install::known;
use super::source::{Fit, NO_SOURCE};
use super::{NAMES, Origin};
use crate::Version;
use crate::modules::cluster::session::Session;
use crate::modules::preflight::Gathered;
use crate::modules::settings;
use crate::preflight::{Finding, checks};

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
    /// Leave what cannot be had to the next `preflight` report, instead of failing.
    defer: bool,
}

refit_module::register!(BinaryFetch);

impl Module for BinaryFetch {
    const NAMES: &[&str] = &["refit.k8s.binary_fetch"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let versions = settings::versions(&self.versions)?;
        let names = if self.names.is_empty() { NAMES.to_vec() } else { known(&self.names)? };
        if self.defer {
            let findings = self.findings(cx, &names, &versions)?;
            cx.run_state::<Gathered>().findings.lock().extend(findings);
            return Ok(Outcome::new(cx.changed() && !cx.check));
        }
        if !versions.is_empty() {
            let origin = Origin::require(cx, self.source)?;
            versions
                .into_iter()
                .try_for_each(|version| origin.fetch(cx, &names, version, self.fit))?;
        }
        Ok(Outcome::new(cx.changed()))
    }
}

impl BinaryFetch {
    fn findings(
        &self,
        cx: &Context<'_>,
        names: &[&str],
        versions: &[Version],
    ) -> Result<Vec<Finding>, Failure> {
        let node = format!("Node {}", Session::of(cx)?.member()?.node);
        let Some(origin) = Origin::find(cx, self.source.clone())? else {
            let finding = checks::NOT_CHECKED.warning("The binaries were not looked up");
            return Ok(vec![finding.about(node, NO_SOURCE)]);
        };
        let mut findings = Vec::new();
        for &version in versions {
            match origin.fetch(cx, names, version, self.fit) {
                Err(failure) if matches!(failure.cause, Cause::Failed) => {
                    let message = format!("The binaries of {version} cannot be had");
                    let evidence = failure.message.split_whitespace().collect::<Vec<_>>().join(" ");
                    findings
                        .push(checks::UNAVAILABLE_RELEASE.blocker(message).about(&node, evidence));
                }
                other => other?,
            }
        }
        Ok(findings)
    }
}
