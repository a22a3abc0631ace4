//! Binaries from the node's package manager.

use std::time::Duration;

use refit_builtin::package_manager::{
    Fault, ManagerKind, NewRepository, Package, PackageError, PackageManager, Repository,
    SourceFile, View, open_scratch,
};
use refit_host::{Attributes, Command};
use refit_module::{Context, Failure};

use super::listing::Listing;
use super::{Fit, Settings, Source, WantedManager, repository};
use crate::Version;
use crate::modules::binaries::node::{executable, installed as in_use};
use crate::modules::binaries::{NAMES, locate};

/// They come from the same repository, and an upgrade may pull them along.
const COMPANIONS: [&str; 2] = ["cri-tools", "kubernetes-cni"];

pub struct Packages {
    kind: ManagerKind,
    files: Vec<SourceFile>,
    settings: Settings,
    downloads: String,
}

impl Packages {
    /// Nothing, if the first wanted manager that the node has knows no Kubernetes repository.
    pub fn find(
        cx: &Context<'_>,
        settings: Settings,
        downloads: String,
    ) -> Result<Option<Self>, Failure> {
        let wanted = settings.package_manager;
        for kind in ManagerKind::ALL {
            let is_wanted =
                wanted == WantedManager::Auto || ManagerKind::named(wanted.as_str()) == Some(kind);
            if is_wanted && !locate(cx, kind.program())?.is_empty() {
                let files = kind.source_files(&*cx.host()?)?;
                let packages = Self { kind, files, settings, downloads };
                return Ok(packages.repository("1.0").is_ok().then_some(packages));
            }
        }
        Ok(None)
    }

    fn manager<'a>(&self, cx: &'a Context<'a>) -> PackageManager<'a> {
        PackageManager::new(cx, self.kind, self.settings.lock_timeout, restart_nothing)
    }

    fn view<'a>(&self, cx: &'a Context<'a>, folder: &str) -> View<'a> {
        View::new(self.manager(cx), folder, "kubernetes")
    }

    /// The folder of the view that keeps a minor's downloads.
    fn kept(&self, series: &str) -> String {
        format!("{}/{series}", self.downloads)
    }

    /// The node's own entry, pointed at a minor, or else a new one.
    fn repository(&self, series: &str) -> Result<Repository, Failure> {
        let url = self.settings.repository.as_ref().map(|url| url.replace("{minor}", series));
        let new = |url: &str| {
            let (id, title, key) = ("refit-kubernetes", "Kubernetes", self.settings.key.as_deref());
            self.kind.new_repository(&NewRepository { id, title, url, key, excluded: &NAMES })
        };
        repository::switch(&self.files, series, url.as_deref())
            .or_else(|| url.as_deref().map(new))
            .ok_or_else(|| Failure::new("this node has no Kubernetes package repository"))
    }

    /// Makes a view of one minor in `folder`, and reads what its repository offers.
    fn refresh(
        &self,
        cx: &Context<'_>,
        folder: &str,
        series: &str,
    ) -> Result<Listing, PackageError> {
        let (view, repository) = (self.view(cx, folder), self.repository(series)?);
        if let Err(error) = view.refresh(&self.files, &repository) {
            let key = match (error.fault(), &self.settings.key) {
                _ if self.kind != ManagerKind::Apt => None,
                (Some(Fault::KeyExpired | Fault::KeyUnknown), Some(given)) => Some(given.clone()),
                (Some(Fault::KeyExpired), None) => view.renew_key(&repository)?,
                _ => None,
            };
            view.refresh(&self.files, &repository.signed_by(&key.ok_or(error)?))?;
            cx.warn(format!(
                "the key for the Kubernetes repository in {} is out of date, so refit uses {}; \
                 the node's own `apt-get update` fails until its key is replaced",
                repository.file.path,
                self.settings.key.as_deref().unwrap_or("the repository's renewal of the same key")
            ));
        }
        Ok(Listing(view.offered(&NAMES)?))
    }

    /// The packages, if the node has them and all that they depend on. No repository is refreshed.
    fn already_downloaded(
        &self,
        cx: &Context<'_>,
        names: &[&str],
        version: Version,
        fit: Fit,
    ) -> Result<Option<Vec<String>>, Failure> {
        let folder = self.kept(&version.series());
        if !files_below(cx, &folder)?.has_all(names, version) {
            return Ok(None);
        }
        let view = self.view(cx, &folder);
        let Ok(specs) = self.resolve(&Listing(view.offered(&NAMES)?), names, version) else {
            return Ok(None);
        };
        Ok((cx.check || view.is_downloaded(&specs, fit == Fit::Exactly)?).then_some(specs))
    }

    /// Downloads the packages unless the node has them. Check mode only looks them up.
    fn obtain(
        &self,
        cx: &Context<'_>,
        names: &[&str],
        version: Version,
        fit: Fit,
    ) -> Result<Vec<String>, Failure> {
        if let Some(specs) = self.already_downloaded(cx, names, version, fit)? {
            return Ok(specs);
        }
        let series = version.series();
        let scratch = cx.check.then(|| open_scratch(cx, None)).transpose()?;
        let folder = scratch.as_ref().map_or(self.kept(&series), |scratch| scratch.path.clone());
        let offered =
            self.refresh(cx, &folder, &series).map_err(|it| self.unreadable(&series, it))?;
        let specs = self.resolve(&offered, names, version)?;
        let what = format!("the packages of {version} cannot be downloaded");
        let download = || self.view(cx, &folder).download(&specs, fit == Fit::Exactly);
        cx.change(|| download().map_err(|error| self.explain(&what, error)))?;
        Ok(specs)
    }

    /// The packages of a release, as the manager's commands take them.
    fn resolve(
        &self,
        offered: &Listing,
        names: &[&str],
        version: Version,
    ) -> Result<Vec<String>, Failure> {
        let spec = |name: &&str| {
            offered.find(name, version).map(|package| self.kind.spec(package)).ok_or_else(|| {
                let others: Vec<_> = offered.complete().iter().map(Version::to_string).collect();
                let others =
                    if others.is_empty() { "no release".to_owned() } else { others.join(", ") };
                Failure::new(format!(
                    "the package repository has no {name} {version}; it offers {others}"
                ))
            })
        };
        names.iter().map(spec).collect()
    }

    fn replace(
        &self,
        cx: &Context<'_>,
        names: &[&str],
        version: Version,
        fit: Fit,
    ) -> Result<(), Failure> {
        let specs = self.obtain(cx, names, version, fit)?;
        let view = self.view(cx, &self.kept(&version.series()));
        let what = format!("{} could not be installed", specs.join(" and "));
        (self.manager(cx).release(names))
            .and_then(|()| view.install(&specs, fit == Fit::Exactly))
            .map_err(|error| self.explain(&what, error))
    }

    fn held(&self, cx: &Context<'_>) -> Result<Option<Vec<&'static str>>, Failure> {
        self.manager(cx).held(&[&NAMES[..], &COMPANIONS[..]].concat())
    }

    /// Holds what was installed, and whatever lost its hold on the way.
    fn hold(&self, cx: &Context<'_>, names: &[&str], before: &[&str]) -> Result<(), Failure> {
        let now = self.held(cx)?.unwrap_or_default();
        let mut loose: Vec<_> =
            names.iter().chain(before).copied().filter(|name| !now.contains(name)).collect();
        loose.sort_unstable();
        loose.dedup();
        if !loose.is_empty() {
            let failed = |error| self.explain("the packages could not be held", error);
            cx.change(|| self.manager(cx).hold(&loose).map_err(failed))?;
        }
        Ok(())
    }

    fn unreadable(&self, series: &str, error: PackageError) -> Failure {
        self.explain(&format!("the package repository of {series} cannot be read"), error)
    }

    /// Adds the remedy, if the repository's key is at fault.
    fn explain(&self, what: &str, error: PackageError) -> Failure {
        let cause = match error.fault() {
            Some(Fault::KeyExpired) => "The repository's signing key has expired",
            Some(Fault::KeyUnknown) => {
                "The repository is signed with a key that the node does not trust"
            }
            _ => return error.with_causes(what),
        };
        let remedy = if self.kind == ManagerKind::Apt {
            "put it in the file that the entry's signed-by names, or in another that \
             kubernetes_package_key names"
        } else {
            "remove the old gpg-pubkey package with `rpm --erase`, and run `rpm --import`"
        };
        let failure = error.with_causes(what);
        let message = format!(
            "{}\n{cause}. Get the current key from its publisher and {remedy}; or set \
             kubernetes_binaries_from",
            failure.message
        );
        Failure { message, ..failure }
    }
}

impl Source for Packages {
    fn versions(&self, cx: &Context<'_>, series: &str) -> Result<Vec<Version>, Failure> {
        match self.refresh(cx, &open_scratch(cx, None)?.path, series) {
            Ok(offered) => Ok(offered.complete()),
            Err(error) if error.fault() == Some(&Fault::NotOnServer) => {
                cx.warn(self.unreadable(series, error).message);
                Ok(Vec::new())
            }
            Err(error) => Err(self.unreadable(series, error)),
        }
    }

    fn downloaded(&self, cx: &Context<'_>, series: &str) -> Result<Vec<Version>, Failure> {
        Ok(files_below(cx, &self.kept(series))?.complete())
    }

    fn fetch(
        &self,
        cx: &Context<'_>,
        names: &[&str],
        version: Version,
        fit: Fit,
    ) -> Result<(), Failure> {
        let installed = Listing(self.manager(cx).installed(&NAMES)?);
        let (packaged, names): (Vec<&str>, Vec<&str>) =
            names.iter().partition(|name| fit.accepts(installed.newest(name), version));
        for name in packaged.into_iter().filter(|_| fit == Fit::Exactly) {
            let (path, found) = in_use(cx, name)?;
            if found != Some(version) {
                return Err(Failure::new(format!(
                    "the package {name} {version} is installed, but {path} is not from it; set \
                     kubernetes_binaries_from or kubernetes_bundle"
                )));
            }
        }
        for name in &names {
            refuse_unpackaged(cx, name, version, fit)?;
        }
        if !names.is_empty() {
            self.obtain(cx, &names, version, fit)?;
        }
        Ok(())
    }

    fn install(
        &self,
        cx: &Context<'_>,
        names: &[&str],
        version: Version,
        fit: Fit,
    ) -> Result<(), Failure> {
        let installed = Listing(self.manager(cx).installed(&NAMES)?);
        let mut unfit = names.to_vec();
        unfit.retain(|name| !fit.accepts(installed.newest(name), version));
        let held = self.held(cx)?;
        if !unfit.is_empty() {
            cx.change(|| self.replace(cx, &unfit, version, fit))?;
        }
        let kept = NAMES.iter().filter(|name| !unfit.contains(name));
        let newest = kept.filter_map(|name| installed.newest(name)).fold(version, Ord::max);
        let Repository { file, .. } = self.repository(&newest.series())?;
        if !self.files.contains(&file) {
            cx.change(|| Ok(cx.host()?.write(&file.path, &*file.text, Attributes::default())?))?;
        }
        held.map_or(Ok(()), |before| self.hold(cx, names, &before))
    }

    fn write_program(
        &self,
        cx: &Context<'_>,
        name: &str,
        version: Version,
        path: &str,
    ) -> Result<(), Failure> {
        // Beside the program, so that whatever removes that also removes what a killed run left.
        let scratch = open_scratch(cx, path.rsplit_once('/').map(|(up, _)| up.to_owned()))?;
        let (host, series) = (cx.host()?, version.series());
        let folder = format!("{}/package", scratch.path);
        let what = format!("{name} {version} cannot be downloaded and unpacked");
        let failed = |error| self.explain(&what, error);
        host.make_directory(&folder, executable())?;
        let mut files = files_below(cx, &self.kept(&series))?;
        if files.find(name, version).is_none() {
            let offered = self
                .refresh(cx, &scratch.path, &series)
                .map_err(|it| self.unreadable(&series, it))?;
            let spec = self.resolve(&offered, &[name], version)?.concat();
            self.view(cx, &scratch.path).download_alone(&spec, &folder).map_err(failed)?;
            files = files_below(cx, &folder)?;
        }
        let file = (files.find(name, version).and_then(|package| package.file.as_deref()))
            .ok_or_else(|| Failure::new(format!("{what}: the download left no package")))?;
        self.manager(cx).unpack(file, &folder).map_err(failed)?;
        Ok(host.copy(&format!("{folder}/usr/bin/{name}"), path, executable())?)
    }
}

/// Keeps package scripts and needrestart from restarting a service.
pub fn restart_nothing(_: &Context<'_>, _: Duration, command: &mut Command) -> Result<(), Failure> {
    let variables = ["SYSTEMD_OFFLINE", "NEEDRESTART_SUSPEND"];
    command.env.extend(variables.map(|name| (name.into(), "1".into())));
    Ok(())
}

fn files_below(cx: &Context<'_>, folder: &str) -> Result<Listing, Failure> {
    Ok(Listing(Package::downloaded(&*cx.host()?, folder, &NAMES)))
}

/// A package would leave a binary that was put elsewhere as it is, and in use.
fn refuse_unpackaged(
    cx: &Context<'_>,
    name: &str,
    version: Version,
    fit: Fit,
) -> Result<(), Failure> {
    let (path, found) = in_use(cx, name)?;
    let is_packaged = ["/usr/bin/", "/bin/"].iter().any(|folder| path.starts_with(folder));
    if is_packaged || found.is_none() || fit.accepts(found, version) {
        return Ok(());
    }
    Err(Failure::new(format!(
        "the {name} in use is {path}, which no package replaces; set kubernetes_binaries_from or \
         kubernetes_bundle"
    )))
}
