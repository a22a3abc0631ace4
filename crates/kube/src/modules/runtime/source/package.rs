//! containerd from the node's package manager, through a view of its repositories.

use refit_builtin::package_manager::{
    ManagerKind, Package, PackageError, PackageManager, Repository, SourceEntry, SourceFile, View,
};
use refit_module::{Context, Failure};
use serde::{Deserialize, Serialize};

use super::Source;
use crate::containerd::{Installation, release};
use crate::modules::binaries::{locate, numbers, restart_nothing};
use crate::program::output;
use crate::{Machine, Version};

const NAMES: [&str; 2] = ["containerd", "containerd.io"];

/// The package that owns the node's containerd.
#[derive(Clone, Serialize, Deserialize)]
pub struct Packaging {
    pub name: String,
    /// As [`ManagerKind::named`] takes it.
    manager: String,
}

impl Packaging {
    /// Nothing for plain binaries.
    pub fn of(
        cx: &Context<'_>,
        machine: &Machine,
        installation: &Installation,
    ) -> Result<Option<Self>, Failure> {
        let program = installation.program();
        let databases: [(&[&str], &[&str]); 2] = [
            (&["dpkg-query", "--search"], &["apt"]),
            (&["rpm", "-qf", "--queryformat=%{NAME}"], &["dnf", "zypper"]),
        ];
        let mut owner = None;
        for (query, managers) in databases {
            let Ok(found) = output(&*machine.host, &[query, &[&program]].concat()) else {
                continue;
            };
            let name = found.split(':').next().unwrap_or_default().to_owned();
            for manager in managers {
                if NAMES.contains(&name.as_str()) && !locate(cx, manager)?.is_empty() {
                    return Ok(Some(Self { name, manager: (*manager).to_owned() }));
                }
            }
            owner = Some(name);
        }
        owner.map_or(Ok(None), |name| {
            Err(Failure::new(format!(
                "{program} on {} is from the package {name}; refit upgrades only {}, with apt, dnf \
                 or zypper",
                machine.name,
                NAMES.join(" and ")
            )))
        })
    }
}

/// The package, with its manager and the view that holds its downloads.
struct Packages<'a> {
    name: &'a str,
    kind: ManagerKind,
    manager: PackageManager<'a>,
    view: View<'a>,
}

impl Packages<'_> {
    /// The newest revision of a release among `packages`.
    fn find(packages: Vec<Package>, version: Version) -> Option<Package> {
        let revisions = packages.into_iter().filter(|it| release(&it.version) == Some(version));
        revisions.max_by_key(|package| numbers(&package.version))
    }

    fn is_installed(&self, version: Version) -> Result<bool, Failure> {
        Ok(Self::find(self.manager.installed(&[self.name])?, version).is_some())
    }

    /// From the repository that the view has chosen.
    fn offered(&self, version: Version) -> Result<Option<String>, Failure> {
        let package = Self::find(self.view.offered(&[self.name])?, version);
        Ok(package.map(|package| self.kind.spec(&package)))
    }

    fn install(&self, spec: String, may_downgrade: bool) -> Result<(), Failure> {
        let what = format!("{spec} could not be installed");
        (self.manager.release(&[self.name]))
            .and_then(|()| self.view.install(&[spec], may_downgrade))
            .map_err(|error| error.with_causes(&what))
    }

    /// Has the view choose the first repository with that release. One that is broken is passed over.
    fn choose(&self, files: &[SourceFile], version: Version) -> Result<String, Failure> {
        let (mut others, mut faults) = (Vec::new(), Vec::new());
        for repository in repositories(files) {
            match self.view.refresh(files, &repository) {
                Err(error @ PackageError::Exited { .. }) => {
                    let what = format!("\nA repository of {} cannot be read", repository.file.path);
                    faults.push(error.with_causes(&what).message);
                    continue;
                }
                other => other?,
            }
            if let Some(spec) = self.offered(version)? {
                return Ok(spec);
            }
            others.extend(
                self.view.offered(&[self.name])?.iter().filter_map(|it| release(&it.version)),
            );
        }
        others.sort_unstable();
        others.dedup();
        let newest: Vec<_> = others.iter().rev().take(8).map(ToString::to_string).collect();
        Err(Failure::new(format!(
            "no repository has the package {} {version}; they offer {}{}",
            self.name,
            if newest.is_empty() { "no release".to_owned() } else { newest.join(", ") },
            faults.concat()
        )))
    }
}

/// Each enabled entry, the likeliest first.
fn repositories(files: &[SourceFile]) -> Vec<Repository> {
    let mut all = Vec::new();
    for SourceFile { path, text } in files {
        let file = || SourceFile { path: path.clone(), text: text.clone() };
        let has_address = |entry: &SourceEntry| {
            let is_list =
                |line: &str| line.starts_with("metalink") || line.starts_with("mirrorlist");
            entry.url().is_some() || entry.text.lines().any(is_list)
        };
        let entries = file().entries().into_iter().filter(|it| it.is_enabled() && has_address(it));
        all.extend(entries.map(|entry| Repository { entry, file: file() }));
    }
    all.sort_by_key(|it| !["docker", "containerd"].iter().any(|word| it.entry.text.contains(word)));
    all
}

impl Source<'_> {
    fn packages<'a>(&'a self, packaging: &'a Packaging) -> Result<Packages<'a>, Failure> {
        let kind = ManagerKind::named(&packaging.manager).ok_or_else(|| {
            Failure::new(format!("`{}` is no package manager", packaging.manager))
        })?;
        let manager =
            || PackageManager::new(self.cx, kind, self.settings.lock_timeout, restart_nothing);
        let view = View::new(manager(), &self.place("view"), "containerd");
        Ok(Packages { name: &packaging.name, kind, manager: manager(), view })
    }

    fn packaged(&self) -> Result<Option<Packages<'_>>, Failure> {
        self.packaging.map(|packaging| self.packages(packaging)).transpose()
    }

    fn file_below(&self, folder: &str, name: &str, version: Version) -> Option<String> {
        Packages::find(Package::downloaded(&*self.machine.host, folder, &[name]), version)?.file
    }

    /// Downloads the package with all that it needs, and the installed one if it is still on offer.
    /// Gives the folder that has the new programs.
    pub(super) fn unpack_package(
        &self,
        packaging: &Packaging,
        from: Version,
        to: Version,
        folder: &str,
    ) -> Result<String, Failure> {
        let packages = self.packages(packaging)?;
        let Packages { name, kind, manager, view } = &packages;
        let spec = packages.choose(&kind.source_files(&*self.machine.host)?, to)?;
        let failed = |error: PackageError| error.with_causes(&format!("{spec} cannot be had"));
        view.download(std::slice::from_ref(&spec), false).map_err(failed)?;
        // The manager downloads nothing if the package was installed without a restart.
        let mut file = self.file_below(&self.place("view"), name, to);
        if file.is_none() {
            view.download_alone(&spec, folder).map_err(failed)?;
            file = self.file_below(folder, name, to);
        }
        let file = file.ok_or_else(|| Failure::new(format!("the download left no {spec}")))?;
        manager.unpack(&file, folder).map_err(failed)?;

        if let Some(old) = packages.offered(from)?.filter(|_| !self.cx.check) {
            let folder = self.empty_folder(self.place("previous-package"))?;
            if let Err(error) = view.download_alone(&old, &folder) {
                let what = format!("{old} cannot be had, so only its programs could be put back");
                self.cx.warn(error.with_causes(&what).message);
            }
        }
        Ok(format!("{folder}{}", self.installation.folder))
    }

    pub fn install_package(&self, version: Version) -> Result<(), Failure> {
        let Some(packages) = self.packaged()? else { return Ok(()) };
        if packages.is_installed(version)? {
            return Ok(());
        }
        let spec = packages.offered(version)?.ok_or_else(|| {
            Failure::new(format!("the download of containerd {version} is gone from the node"))
        })?;
        packages.install(spec, false)
    }

    pub fn reinstall_old_package(&self, version: Version) -> Result<(), Failure> {
        let Some(packages) = self.packaged()? else { return Ok(()) };
        if packages.is_installed(version)? {
            return Ok(());
        }
        let file = self.file_below(&self.place("previous-package"), packages.name, version);
        packages.install(file.ok_or_else(|| Failure::new("it was no longer on offer"))?, true)
    }

    pub fn is_held(&self) -> Result<bool, Failure> {
        let Some(Packages { name, manager, .. }) = self.packaged()? else { return Ok(false) };
        Ok(manager.held(&[name])?.is_some_and(|held| !held.is_empty()))
    }

    pub fn hold(&self) -> Result<(), Failure> {
        let Some(Packages { name, manager, .. }) = self.packaged()? else { return Ok(()) };
        manager.hold(&[name]).map_err(|error| error.with_causes("the package could not be held"))
    }
}
