//! Binaries from the node's package manager.

use super::listing::Listing;
use super::manager::Manager;
use super::repository::{self, SourceFile, Switched};
use super::{Fit, Settings, Source, view};
use crate::host::{Attributes, Command, FileKind, Inspect};
use crate::kube::Version;
use crate::modules::k8s::binaries::node::{executable, installed as in_use};
use crate::modules::k8s::binaries::{NAMES, locate, open_scratch};
use crate::modules::packages::when_unlocked;
use crate::modules::{Context, Failure, Ran};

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
            let mut files = Vec::new();
            for pattern in manager.source_patterns() {
                for path in host.glob(pattern)? {
                    files.push(SourceFile {
                        text: String::from_utf8_lossy(&host.read(&path)?).into_owned(),
                        path,
                    });
                }
            }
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

    /// Runs a command of the manager, and waits for a bounded time while another holds the lock.
    fn run(&self, cx: &Context<'_>, command: &Command, what: &str) -> Result<Ran, Failure> {
        let ran = when_unlocked(cx, self.settings.lock_timeout, || cx.run(command.clone()))?;
        if ran.exit.success() {
            return Ok(ran);
        }
        Err(Failure::new(format!("{what}: {}", complaint(&ran))).with_all(ran.values()))
    }

    /// Makes a view of one minor in `folder`, and reads what its repository offers.
    fn refresh(&self, cx: &Context<'_>, folder: &str, series: &str) -> Result<Listing, Failure> {
        let host = cx.host()?;
        view::write(&*host, self.manager, folder, &self.files, &self.switched(series)?)?;
        self.run(
            cx,
            &self.manager.refresh(folder),
            &format!("the package repository of {series} cannot be read"),
        )?;
        if self.manager == Manager::Apt {
            view::borrow_apt_lists(&*host, folder)?;
        }
        self.offered(cx, folder)
    }

    fn offered(&self, cx: &Context<'_>, folder: &str) -> Result<Listing, Failure> {
        Ok(Listing::parse(&cx.query(self.manager.offered(folder))?.stdout))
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
        let folder = format!("{}/{}", self.downloads, version.series());
        // What `fetch` left is enough, even if the repository has gone since.
        let packages = match self.resolve(&self.offered(cx, &folder)?, names, version) {
            Ok(packages) => packages,
            Err(_) => {
                self.resolve(&self.refresh(cx, &folder, &version.series())?, names, version)?
            }
        };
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
        if names.is_empty() {
            return Ok(());
        }
        let (host, series) = (cx.host()?, version.series());
        let kept = format!("{}/{series}", self.downloads);
        let scratch = cx.check.then(|| open_scratch(cx, None)).transpose()?;
        let folder = scratch.as_ref().map_or(&kept, |scratch| &scratch.path);
        let packages = self.resolve(&self.refresh(cx, folder, &series)?, &names, version)?;
        let download = || {
            let what = format!("the packages of {version} cannot be downloaded");
            self.run(cx, &self.manager.download(folder, &packages, fit), &what).map(drop)
        };
        let cached = host.list(&format!("{kept}/cache"), 5, Inspect::default()).unwrap_or_default();
        let files: Vec<_> =
            cached.iter().filter(|entry| entry.metadata.kind == FileKind::File).collect();
        let has = |name: &&str| {
            files.iter().any(|file| {
                ['_', '-'].iter().any(|s| file.path.contains(&format!("{name}{s}{version}-")))
            })
        };
        if !names.iter().all(has) {
            cx.change(download)?;
        } else if !cx.check {
            // This checks the files, and fetches a dependency that an earlier try did not get.
            download()?;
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
        let offered = self.refresh(cx, &scratch.path, &version.series())?;
        let package = self.resolve(&offered, &["kubeadm"], version)?.concat();
        let folder = format!("{}/package", scratch.path);
        host.make_directory(&folder, executable())?;
        for command in self.manager.unpack(&scratch.path, &package, &folder) {
            self.run(cx, &command, &format!("{package} cannot be downloaded and unpacked"))?;
        }
        Ok(host.copy(&format!("{folder}/usr/bin/kubeadm"), path, executable())?)
    }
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
