use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::{Map, Value};

use super::node::installed;
use super::source::Fit;
use super::{NAMES, Origin};
use crate::modules::settings;

/// Installs binaries of a release. It restarts nothing.
///
/// With a package manager it also points the repository at the release's minor, and holds the packages.
#[derive(Params)]
pub struct BinaryInstall {
    /// Any of kubeadm, kubelet and kubectl.
    #[param(required)]
    names: Vec<String>,
    /// The release.
    version: Value,
    /// `at_least` leaves a newer binary alone, and `exactly` downgrades it.
    #[param(default = "at_least")]
    fit: Fit,
    /// Where they come from, as for `binary_fetch`.
    source: Map,
}

refit_module::register!(BinaryInstall);

impl Module for BinaryInstall {
    const NAMES: &[&str] = &["refit.k8s.binary_install"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let version = settings::version(&self.version)?;
        let names = known(&self.names)?;
        let origin = Origin::require(cx, self.source)?;
        cx.shielded("the installation", || origin.install(cx, &names, version, self.fit))?;
        for name in names.iter().filter(|_| !cx.check) {
            let (path, found) = installed(cx, name)?;
            if !self.fit.accepts(found, version) {
                let found =
                    found.map_or("does not run".to_owned(), |found| format!("is still {found}"));
                return Err(Failure::new(format!(
                    "{name} {version} is installed, but the one in use, {path}, {found}"
                )));
            }
        }
        Ok(Outcome::new(cx.changed()).with("version", version.to_string()))
    }
}

pub fn known(names: &[String]) -> Result<Vec<&str>, Failure> {
    match names.iter().find(|name| !NAMES.contains(&name.as_str())) {
        Some(name) => Err(Failure::new(format!("'{name}' is not one of {}", NAMES.join(", ")))),
        None => Ok(names.iter().map(String::as_str).collect()),
    }
}
