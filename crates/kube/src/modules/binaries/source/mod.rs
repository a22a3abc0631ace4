//! Where binaries come from: plain files with checksums, or a package repository.

mod files;
mod listing;
mod packages;
mod release;
mod repository;

use std::path::Path;
use std::time::Duration;

pub use files::architecture;
pub use listing::numbers;
pub use packages::restart_nothing;
pub use release::{Release, binary_path};
pub use repository::blamed_entries;

use refit_module::{Choice, Context, Failure, Params};
use refit_value::Map;
use refit_value::map;

use super::node::{executable, installed};
use super::reported_version;
use crate::Version;
use crate::modules::settings::grouped;

pub const NO_SOURCE: &str = "this node has no Kubernetes package repository; set \
    kubernetes_package_repository, kubernetes_binaries_from or kubernetes_bundle";

#[derive(Params)]
struct Settings {
    /// An air-gap bundle on the jump host.
    bundle: Option<String>,
    /// A folder on the jump host, or a URL.
    binaries_from: Option<String>,
    /// Authorities to trust for that URL, besides the system's.
    ca_file: Option<String>,
    /// Used if there is neither.
    #[param(default = "auto")]
    package_manager: WantedManager,
    /// The repository's URL, with `{minor}`.
    repository: Option<String>,
    /// Its key on the node, for a new entry or one whose own key no longer serves.
    key: Option<String>,
    /// Seconds to wait for another package manager.
    #[param(default = 300)]
    lock_timeout: Duration,
    /// Where the node keeps what it downloaded.
    #[param(default = "/var/cache/refit/kubernetes")]
    cache_dir: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Choice)]
enum WantedManager {
    Auto,
    Apt,
    Dnf,
    Zypper,
    None,
}

/// Which installed versions serve in place of the one that is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Choice)]
pub enum Fit {
    AtLeast,
    Exactly,
}

impl Fit {
    pub fn accepts(self, found: Option<Version>, wanted: Version) -> bool {
        match self {
            Self::AtLeast => found >= Some(wanted),
            Self::Exactly => found == Some(wanted),
        }
    }
}

/// `fetch` and `install` pass their changes through the context's gate. The others change nothing
/// but the file that they are asked for. What `fetch` has left is used without asking the source.
pub trait Source {
    /// May name other minors too.
    fn versions(&self, cx: &Context<'_>, series: &str) -> Result<Vec<Version>, Failure>;

    /// The releases that an earlier `fetch` left on the node.
    fn downloaded(&self, cx: &Context<'_>, series: &str) -> Result<Vec<Version>, Failure>;

    fn fetch(
        &self,
        cx: &Context<'_>,
        names: &[&str],
        version: Version,
        fit: Fit,
    ) -> Result<(), Failure>;

    fn install(
        &self,
        cx: &Context<'_>,
        names: &[&str],
        version: Version,
        fit: Fit,
    ) -> Result<(), Failure>;

    fn write_program(
        &self,
        cx: &Context<'_>,
        name: &str,
        version: Version,
        path: &str,
    ) -> Result<(), Failure>;
}

pub struct Origin(Box<dyn Source>);

impl Origin {
    /// Nothing if no source is set, and the node has no Kubernetes repository.
    pub fn find(cx: &Context<'_>, settings: Map) -> Result<Option<Self>, Failure> {
        let settings: Settings = grouped("source", settings)?;
        let downloads = format!("{}/downloads", cx.path(&settings.cache_dir)?);
        let release = match (&settings.bundle, &settings.binaries_from) {
            (Some(bundle), _) => Release::bundle(Path::new(bundle))?,
            (None, Some(place)) => {
                Release::at(cx, place, map! { "ca_file" => settings.ca_file.clone() })?
            }
            (None, None) => {
                let packages = packages::Packages::find(cx, settings, downloads)?;
                return Ok(packages.map(|packages| Self(Box::new(packages))));
            }
        };
        Ok(Some(Self(Box::new(files::Files { release, downloads }))))
    }

    pub fn require(cx: &Context<'_>, settings: Map) -> Result<Self, Failure> {
        Self::find(cx, settings)?.ok_or_else(|| Failure::new(NO_SOURCE))
    }

    /// Puts one of a release's programs at `path`, and installs nothing.
    pub fn copy_program(
        &self,
        cx: &Context<'_>,
        name: &str,
        version: Version,
        path: &str,
    ) -> Result<(), Failure> {
        match installed(cx, name)? {
            // `fetch` leaves out what is installed.
            (own, Some(found)) if found == version => {
                Ok(cx.host()?.copy(&own, path, executable())?)
            }
            _ => self.write_program(cx, name, version, path),
        }
    }

    pub fn stage_kubeadm(
        &self,
        cx: &Context<'_>,
        version: Version,
        path: &str,
    ) -> Result<(), Failure> {
        cx.status(&format!("fetching kubeadm {version}"));
        if let Some((folder, _)) = path.rsplit_once('/') {
            cx.host()?.make_directory(folder, executable())?;
        }
        self.copy_program(cx, "kubeadm", version, path)?;
        match reported_version(cx, path, "kubeadm")? {
            Some(found) if found == version => Ok(()),
            Some(found) => Err(Failure::new(format!(
                "what is offered as kubeadm {version} says that it is {found}"
            ))),
            None => Err(Failure::new(format!(
                "{path} does not run; is its file system mounted noexec?"
            ))),
        }
    }
}

impl std::ops::Deref for Origin {
    type Target = dyn Source;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}
