mod cache;
mod options;

use std::time::Duration;

pub use self::cache::Retries;
use self::options::Options;
use crate::files::shared::path::join;
use crate::network::download;
use crate::package_manager::apt;
use crate::package_manager::dpkg::{self, KnownPackage, is_at_least};
use refit_module::{Choice, Context, Failure, Module, ModuleResult, Outcome, Params, Ran, Scratch};
use refit_template::regex::compile_glob;

/// Installs, upgrades and removes Debian packages, with `apt-get`.
#[derive(Params)]
#[param(lacks = "policy_rc_d")]
pub struct Apt {
    /// The packages, each as `name`, `name=VERSION` or `name>=VERSION`. `*` is a wildcard.
    #[param(alias = "package", alias = "pkg")]
    name: Vec<String>,
    /// What should become of them.
    #[param(default = "present")]
    state: State,
    /// A package file on the node, or its URL.
    deb: Option<String>,
    /// Upgrade all packages.
    #[param(default = "no")]
    upgrade: Upgrade,
    /// Update the lists of packages first.
    #[param(alias = "update-cache")]
    update_cache: Option<bool>,
    /// Update the lists if they are older than this.
    #[param(default = 0)]
    cache_valid_time: Duration,
    /// Remove downloaded packages that are out of date.
    autoclean: bool,
    /// Remove all downloaded packages.
    clean: bool,
    /// Accepted: refit always uses `apt-get`.
    #[param(name = "force_apt_get")]
    _force_apt_get: bool,
    /// Accepted: refit needs nothing installed.
    #[param(name = "auto_install_module_deps")]
    _auto_install: bool,
    #[param(flatten)]
    options: Options,
    #[param(flatten)]
    retries: Retries,
}

#[derive(Choice, Clone, Copy, PartialEq, Eq)]
enum State {
    Absent,
    #[param(name = "build-dep")]
    BuildDep,
    Fixed,
    Latest,
    Present,
}

#[derive(Choice, Clone, Copy, PartialEq, Eq)]
enum Upgrade {
    No,
    #[param(alias = "yes")]
    Safe,
    #[param(alias = "full")]
    Dist,
}

refit_module::register!(Apt);

impl Module for Apt {
    const NAMES: &[&str] = &["ansible.builtin.apt"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let subjects = [self.deb.is_some(), !self.name.is_empty(), self.upgrade != Upgrade::No];
        let subjects = subjects.into_iter().filter(|given| *given).count();
        if subjects > 1 {
            return Err(Failure::new("parameters are mutually exclusive: deb|package|upgrade"));
        }
        if self.clean {
            apt::clean(cx)?;
        }
        let before = apt::updated_at(cx)?;
        let wants_update = self.update_cache == Some(true) || !self.cache_valid_time.is_zero();
        let updates = wants_update && !cache::is_fresh(cx, before, self.cache_valid_time)?;
        if updates && !cx.check {
            self.retries.update(cx, self.options.lock_timeout)?;
        }
        let after = if updates { apt::updated_at(cx)? } else { before };
        let is_updated = updates && (cx.check || after != before);

        let ran = self.act(cx)?;
        // New lists count as a change only in a task that asks for nothing else.
        let mut outcome = Outcome::new(cx.changed() || (is_updated && subjects == 0));
        outcome.values.extend(ran.map(|ran| ran.values()).unwrap_or_default());
        Ok(outcome.with("cache_updated", is_updated).with("cache_update_time", after.seconds))
    }
}

impl Apt {
    fn act(&self, cx: &Context<'_>) -> Result<Option<Ran>, Failure> {
        let names = self.name.iter().flat_map(|names| names.split(',')).map(str::trim);
        let names: Vec<_> = names.filter(|name| !name.is_empty()).map(str::to_owned).collect();
        let apply = |action: &[&str], operands: &[String]| self.options.apply(cx, action, operands);
        match (&self.deb, self.upgrade, self.state) {
            (Some(deb), _, State::Present) => self.install_file(cx, deb),
            (Some(_), ..) => Err(Failure::new("deb only supports state=present")),
            (_, Upgrade::Dist, _) => apply(&["dist-upgrade"], &[]),
            (_, Upgrade::Safe, _) => apply(&["upgrade", "--with-new-pkgs"], &[]),
            (.., State::Latest) if names == ["*"] => apply(&["upgrade", "--with-new-pkgs"], &[]),
            (.., State::Fixed) => apply(&["install", "--fix-broken"], &names),
            _ if names.is_empty() && self.autoclean => apply(&["autoclean"], &[]),
            _ if names.is_empty() && self.options.autoremove => apply(&["autoremove"], &[]),
            _ if names.is_empty() => Ok(None),
            (.., State::BuildDep) => apply(&["build-dep"], &names),
            (.., State::Latest) => apply(&["install"], &names),
            (.., State::Present) => match missing(cx, &names)? {
                missing if missing.is_empty() => Ok(None),
                missing => apply(&["install"], &missing),
            },
            (.., State::Absent) => {
                let known = known(cx, &names)?
                    .into_iter()
                    .filter(|it| it.is_installed || self.options.purge);
                match known.map(|package| package.name).collect::<Vec<_>>() {
                    present if present.is_empty() => Ok(None),
                    present => apply(&["remove"], &present),
                }
            }
        }
    }

    fn install_file(&self, cx: &Context<'_>, deb: &str) -> Result<Option<Ran>, Failure> {
        let host = cx.host()?;
        let downloaded = deb.contains("://").then(|| download(cx, deb, true)).transpose()?;
        let path =
            host.real_path(&downloaded.as_ref().map_or(cx.path(deb)?, |file| file.path.clone()))?;
        let (name, version) = dpkg::describe(cx, &path)
            .map_err(|error| error.with_last_line("Unable to install package"))?;
        if let Some(old) = known(cx, &[name])?.into_iter().find(|old| old.is_installed) {
            if old.version == version {
                return Ok(None);
            }
            if !self.options.allows_downgrade() && is_at_least(cx, &old.version, &version)? {
                return Err(Failure::new("A later version is already installed"));
            }
        }
        // apt takes only a name that ends in .deb for a file.
        let folder = Scratch::new(cx, None, true)?;
        let link = join(&folder.path, "package.deb");
        host.link(&path, &link, false)?;
        self.options.apply(cx, &["install"], &[link])
    }
}

fn package_of(spec: &str) -> &str {
    spec.split(['=', '>', '/']).next().unwrap_or(spec)
}

fn known(cx: &Context<'_>, specs: &[String]) -> Result<Vec<KnownPackage>, Failure> {
    dpkg::known(cx, specs.iter().map(|spec| package_of(spec)))
}

/// Those that are not installed as asked. apt would upgrade the others, which `present` must not do.
fn missing(cx: &Context<'_>, specs: &[String]) -> Result<Vec<String>, Failure> {
    let (known, mut missing) = (known(cx, specs)?, Vec::new());
    for spec in specs {
        let name = package_of(spec);
        let is_ours =
            |it: &&KnownPackage| it.name == name || it.name.split(':').next() == Some(name);
        let installed =
            known.iter().find(is_ours).filter(|it| it.is_installed).map(|it| it.version.as_str());
        match (installed, spec.split_once(">="), spec.split_once('=')) {
            (Some(version), Some((_, least)), _) if is_at_least(cx, version, least)? => {}
            (_, Some((_, least)), _) => {
                if !is_at_least(cx, apt::candidate(cx, name)?.as_deref().unwrap_or("0~"), least)? {
                    return Err(Failure::new(format!(
                        "no available installation candidate for {spec}"
                    )));
                }
                missing.push(name.into());
            }
            (Some(version), _, Some((_, wanted))) if compile_glob(wanted)?.is_match(version)? => {}
            (Some(_), _, None) => {}
            _ => missing.push(spec.clone()),
        }
    }
    Ok(missing)
}
