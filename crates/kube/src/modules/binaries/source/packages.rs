//! Binaries from the node's package manager.

use refit_builtin::packages::when_unlocked;
use refit_host::{Attributes, Command};
use refit_module::{Context, Failure, Ran};

use super::cache::Cache;
use super::key::{self, KeyFault};
use super::listing::Listing;
use super::manager::{Manager, Reach};
use super::repository::{self, SourceFile, Switched};
use super::{Fit, Settings, Source, view};
use crate::Version;
use crate::modules::binaries::node::{executable, installed as in_use};
use crate::modules::binaries::{NAMES, locate, open_scratch};

/// They come from the same repository, and an upgrade may pull them along.
const COMPANIONS: [&str; 2] = ["cri-tools", "kubernetes-cni"];

pub struct Packages {
    manager: Manager,
    files: Vec<SourceFile>,
    settings: Settings,
    downloads: String,
}

impl Packages {
    pub fn find(
        cx: &Context<'_>,
        settings: Settings,
        downloads: String,
    ) -> Result<Option<Self>, Failure> {
        let host = cx.host()?;
        for &manager in settings.package_manager.candidates() {
            if locate(cx, manager.program())?.is_empty() {
                continue;
            }
            let files = SourceFile::read_all(&*host, manager)?;
            let packages = Self { manager, files, settings, downloads };
            return Ok(packages.switched("1.0").is_ok().then_some(packages));
        }
        Ok(None)
    }

    fn switched(&self, series: &str) -> Result<Switched, Failure> {
        let url = self.settings.repository.as_ref().map(|url| url.replace("{minor}", series));
        repository::switch(&self.files, series, url.as_deref())
            .or_else(|| Some(self.manager.new_source(&url?, self.settings.key.as_deref())))
            .ok_or_else(|| Failure::new("this node has no Kubernetes package repository"))
    }

    /// The view that downloads are kept in.
    fn kept(&self, series: &str) -> String {
        format!("{}/{series}", self.downloads)
    }

    /// Runs a command of the manager, and waits for a bounded time while another holds the lock.
    fn attempt(&self, cx: &Context<'_>, command: &Command) -> Result<Ran, Failure> {
        when_unlocked(cx, self.settings.lock_timeout, || cx.run(command.clone()))
    }

    fn run(&self, cx: &Context<'_>, command: &Command, what: &str) -> Result<Ran, Failure> {
        let ran = self.attempt(cx, command)?;
        if ran.exit.success() {
            return Ok(ran);
        }
        let failure = Failure::new(format!("{what}: {}", complaint(&ran))).with_all(ran.values());
        Err(match KeyFault::of(&failure) {
            Some(fault) => fault.explain(self.manager, failure),
            None => failure,
        })
    }

    /// Makes a view of one minor in `folder`, and reads what its repository offers.
    fn refresh(&self, cx: &Context<'_>, folder: &str, series: &str) -> Result<Listing, Failure> {
        let (host, entry) = (cx.host()?, self.switched(series)?);
        let read = |entry: &Switched| {
            view::write(&*host, self.manager, folder, &self.files, entry)?;
            let what = format!("the package repository of {series} cannot be read");
            self.run(cx, &self.manager.refresh(folder), &what)
        };
        if let Err(failure) = read(&entry) {
            let key = match (self.manager, KeyFault::of(&failure), &self.settings.key) {
                (Manager::Apt, Some(_), Some(given)) => Some(given.clone()),
                (Manager::Apt, Some(KeyFault::Expired), None) => key::renew(cx, &entry, folder)?,
                _ => None,
            };
            read(&entry.signed_by(&key.ok_or(failure)?))?;
            cx.warn(format!(
                "the key for the Kubernetes repository in {} is out of date, so refit uses {}; \
                 the node's own `apt-get update` fails until its key is replaced",
                entry.file.path,
                self.settings.key.as_deref().unwrap_or("the repository's renewal of the same key")
            ));
        }
        if self.manager == Manager::Apt {
            view::borrow_apt_lists(&*host, folder)?;
        }
        self.offered(cx, folder)
    }

    fn offered(&self, cx: &Context<'_>, folder: &str) -> Result<Listing, Failure> {
        let command = self.manager.offered(folder, &cx.host()?.session()?.uname.machine);
        Ok(Listing::parse(&cx.query(command)?.stdout))
    }

    /// The packages, if the node has them and all that they depend on. No repository is refreshed.
    fn at_hand(
        &self,
        cx: &Context<'_>,
        names: &[&str],
        version: Version,
        fit: Fit,
    ) -> Result<Option<Vec<String>>, Failure> {
        let folder = self.kept(&version.series());
        if !Cache::below(&*cx.host()?, &folder).has_all(names, version) {
            return Ok(None);
        }
        let Ok(packages) = self.resolve(&self.offered(cx, &folder)?, names, version) else {
            return Ok(None);
        };
        let check = self.manager.download(&folder, &packages, fit, Reach::Cache);
        Ok((cx.check || self.attempt(cx, &check)?.exit.success()).then_some(packages))
    }

    /// Gives the packages, once the node has them. Check mode only looks them up.
    fn obtain(
        &self,
        cx: &Context<'_>,
        names: &[&str],
        version: Version,
        fit: Fit,
    ) -> Result<Vec<String>, Failure> {
        if let Some(packages) = self.at_hand(cx, names, version, fit)? {
            return Ok(packages);
        }
        let series = version.series();
        let scratch = cx.check.then(|| open_scratch(cx, None)).transpose()?;
        let folder = scratch.as_ref().map_or(self.kept(&series), |scratch| scratch.path.clone());
        let packages = self.resolve(&self.refresh(cx, &folder, &series)?, names, version)?;
        let download = self.manager.download(&folder, &packages, fit, Reach::Repositories);
        let what = format!("the packages of {version} cannot be downloaded");
        cx.change(|| self.run(cx, &download, &what))?;
        Ok(packages)
    }

    fn resolve(
        &self,
        offered: &Listing,
        names: &[&str],
        version: Version,
    ) -> Result<Vec<String>, Failure> {
        let package = |name: &&str| {
            let revision = offered.revision(name, version).ok_or_else(|| {
                let others: Vec<_> = offered.complete().iter().map(Version::to_string).collect();
                let others =
                    if others.is_empty() { "no release".to_owned() } else { others.join(", ") };
                Failure::new(format!(
                    "the package repository has no {name} {version}; it offers {others}"
                ))
            })?;
            Ok(self.manager.package(name, revision))
        };
        names.iter().map(package).collect()
    }

    /// A package that is only half installed counts as missing.
    fn installed(&self, cx: &Context<'_>) -> Result<Listing, Failure> {
        let listed = cx.query(self.manager.installed())?.stdout;
        let whole: String =
            listed.split_inclusive('\n').filter(|line| line.starts_with("installed|")).collect();
        Ok(Listing::parse(&whole))
    }

    fn held(&self, cx: &Context<'_>) -> Result<Option<Vec<&'static str>>, Failure> {
        let Some(command) = self.manager.holds() else { return Ok(None) };
        let listed = cx.query(command)?.stdout;
        let is_listed = |name: &&str| listed.split_whitespace().any(|word| word == *name);
        Ok(Some(NAMES.into_iter().chain(COMPANIONS).filter(is_listed).collect()))
    }

    fn replace(
        &self,
        cx: &Context<'_>,
        names: &[&str],
        version: Version,
        fit: Fit,
    ) -> Result<(), Failure> {
        let (folder, packages) =
            (self.kept(&version.series()), self.obtain(cx, names, version, fit)?);
        let what = format!("{} could not be installed", packages.join(" and "));
        if let Some(command) = self.manager.release(names) {
            self.run(cx, &command, &what)?;
        }
        let command = self.manager.install(&folder, &packages, fit);
        let install = || self.run(cx, &command, &what).map(drop);
        match install() {
            Err(failure) if failure.message.contains("dpkg was interrupted") => {
                self.run(cx, &Manager::repair(), &what)?;
                install()
            }
            result => result,
        }
    }

    /// Holds what was installed, and whatever lost its hold on the way.
    fn hold(&self, cx: &Context<'_>, names: &[&str], before: &[&str]) -> Result<(), Failure> {
        let now = self.held(cx)?.unwrap_or_default();
        let mut loose: Vec<_> =
            names.iter().chain(before).copied().filter(|name| !now.contains(name)).collect();
        loose.sort_unstable();
        loose.dedup();
        if !loose.is_empty() {
            cx.change(|| {
                self.run(cx, &self.manager.hold(&loose), "the packages could not be held")
            })?;
        }
        Ok(())
    }
}

impl Source for Packages {
    fn versions(&self, cx: &Context<'_>, series: &str) -> Result<Vec<Version>, Failure> {
        // Object stores answer 403 for what they do not have.
        let is_absent = |message: &str| {
            [" 404 ", " 403 ", "File not found"].iter().any(|sign| message.contains(sign))
        };
        match self.refresh(cx, &open_scratch(cx, None)?.path, series) {
            Err(failure) if is_absent(&failure.message) => {
                cx.warn(failure.message);
                Ok(Vec::new())
            }
            offered => Ok(offered?.complete()),
        }
    }

    fn downloaded(&self, cx: &Context<'_>, series: &str) -> Result<Vec<Version>, Failure> {
        let cache = Cache::below(&*cx.host()?, &self.kept(series));
        Ok(cache.releases("kubelet").filter(|version| cache.has_all(&NAMES, *version)).collect())
    }

    fn fetch(
        &self,
        cx: &Context<'_>,
        names: &[&str],
        version: Version,
        fit: Fit,
    ) -> Result<(), Failure> {
        let installed = self.installed(cx)?;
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
        let installed = self.installed(cx)?;
        let mut unfit = names.to_vec();
        unfit.retain(|name| !fit.accepts(installed.newest(name), version));
        let held = self.held(cx)?;
        if !unfit.is_empty() {
            cx.change(|| self.replace(cx, &unfit, version, fit))?;
        }
        let kept = NAMES.iter().filter(|name| !unfit.contains(name));
        let newest = kept.filter_map(|name| installed.newest(name)).fold(version, Ord::max);
        let Switched { file, .. } = self.switched(&newest.series())?;
        if !self.files.contains(&file) {
            cx.change(|| Ok(cx.host()?.write(&file.path, &*file.text, Attributes::default())?))?;
        }
        held.map_or(Ok(()), |before| self.hold(cx, names, &before))
    }

    fn write_kubeadm(&self, cx: &Context<'_>, version: Version, path: &str) -> Result<(), Failure> {
        let (host, scratch) = (cx.host()?, open_scratch(cx, None)?);
        let (folder, what) = (
            format!("{}/package", scratch.path),
            format!("kubeadm {version} cannot be downloaded and unpacked"),
        );
        host.make_directory(&folder, executable())?;
        let mut cache = Cache::below(&*host, &self.kept(&version.series()));
        if cache.file("kubeadm", version).is_none() {
            let offered = self.refresh(cx, &scratch.path, &version.series())?;
            let package = self.resolve(&offered, &["kubeadm"], version)?.concat();
            self.run(cx, &self.manager.download_alone(&scratch.path, &package, &folder), &what)?;
            cache = Cache::below(&*host, &folder);
        }
        let file = (cache.file("kubeadm", version))
            .ok_or_else(|| Failure::new(format!("{what}: the download left no package")))?;
        self.run(cx, &self.manager.unpack(file, &folder), &what)?;
        Ok(host.copy(&format!("{folder}/usr/bin/kubeadm"), path, executable())?)
    }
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

/// The cause comes before a manager's last line, and some of it on standard output.
fn complaint(ran: &Ran) -> String {
    let is_cause = |line: &&str| {
        line.starts_with("Err:") || line.starts_with("  4") || line.contains("Depends:")
    };
    let lines: Vec<_> =
        ran.stdout.lines().filter(is_cause).chain(ran.stderr.lines()).map(str::trim).collect();
    let last = lines.get(lines.len().saturating_sub(8)..).unwrap_or_default();
    if last.is_empty() {
        format!("it exited with {}", ran.exit.rc())
    } else {
        format!("\n {}", last.join("\n "))
    }
}
