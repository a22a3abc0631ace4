mod cache;
mod marks;
mod options;
mod transaction;

use std::time::Duration;

pub use self::cache::Retries;
use self::options::Options;
use crate::files::shared::path::join;
use crate::network::download;
use crate::package_manager::apt;
use crate::package_manager::dpkg::{self, KnownPackage, is_at_least};
use refit_module::{Choice, Context, Failure, Module, ModuleResult, Outcome, Params, Scratch};
use refit_template::regex::compile_glob;
use refit_value::Value;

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

        // New lists and an emptied cache count as a change only in a task that asks for nothing else.
        let outcome = if subjects == 0 && (self.clean || wants_update) {
            self.finish_cache_task(cx, is_updated)
        } else {
            self.act(cx)?
        };
        Ok(outcome.with("cache_updated", is_updated).with("cache_update_time", after.seconds))
    }
}

impl Apt {
    /// Ansible stops here too, so a playbook that has only ever run under it has removed no packages.
    fn finish_cache_task(&self, cx: &Context<'_>, is_updated: bool) -> Outcome {
        if self.autoclean || self.options.autoremove {
            cx.remark(
                "`autoremove` and `autoclean` need a task without `clean` and `update_cache`, \
                 so they were left out, as in Ansible"
                    .into(),
            );
        }
        if !self.clean {
            return Outcome::new(is_updated);
        }
        let silence = ["msg", "stdout", "stderr"].into_iter();
        let outcome = silence.fold(Outcome::new(true), |outcome, key| outcome.with(key, ""));
        outcome.with("stdout_lines", Vec::<Value>::new()).with("stderr_lines", Vec::<Value>::new())
    }

    fn act(&self, cx: &Context<'_>) -> ModuleResult {
        let names = self.name.iter().flat_map(|names| names.split(',')).map(str::trim);
        let names: Vec<_> = names.filter(|name| !name.is_empty()).map(str::to_owned).collect();
        let run = |action: &[&str], operands: &[String]| self.options.apply(cx, action, operands);
        let apply =
            |action: &[&str], operands: &[String]| Ok(run(action, operands)?.outcome_if_needed(cx));
        let upgrade = |action: &[&str]| Ok(run(action, &[])?.outcome_of_upgrade(cx));
        let mark = |outcome: Outcome| {
            let packages = names.iter().map(|spec| package_of(spec));
            marks::mark_as_wanted(cx, packages, self.options.lock_timeout).map(|()| outcome)
        };
        match (&self.deb, self.upgrade, self.state) {
            (Some(deb), _, State::Present) => self.install_file(cx, deb),
            (Some(_), ..) => Err(Failure::new("deb only supports state=present")),
            (_, Upgrade::Dist, _) => upgrade(&["dist-upgrade"]),
            (_, Upgrade::Safe, _) => upgrade(&["upgrade", "--with-new-pkgs"]),
            (.., State::Latest) if names == ["*"] => upgrade(&["upgrade", "--with-new-pkgs"]),
            (.., State::Fixed) => apply(&["install", "--fix-broken"], &names),
            _ if names.is_empty() && self.autoclean => Ok(self.options.autoclean(cx)?.outcome(cx)),
            _ if names.is_empty() && self.options.autoremove => {
                Ok(run(&["autoremove"], &[])?.outcome(cx))
            }
            _ if names.is_empty() => Ok(Outcome::unchanged()),
            (.., State::BuildDep) => Ok(run(&["build-dep"], &names)?.outcome(cx)),
            (.., State::Latest) => apply(&["install"], &names).and_then(mark),
            (.., State::Present) => match missing(cx, &names)? {
                missing if missing.is_empty() => mark(Outcome::unchanged()),
                missing => apply(&["install"], &missing).and_then(mark),
            },
            (.., State::Absent) => {
                let known = known(cx, &names)?
                    .into_iter()
                    .filter(|it| it.is_installed || self.options.purge);
                match known.map(|package| package.name).collect::<Vec<_>>() {
                    present if present.is_empty() => Ok(Outcome::unchanged()),
                    present => apply(&["remove"], &present),
                }
            }
        }
    }

    fn install_file(&self, cx: &Context<'_>, deb: &str) -> ModuleResult {
        let host = cx.host()?;
        let downloaded = deb.contains("://").then(|| download(cx, deb, true)).transpose()?;
        let path =
            host.real_path(&downloaded.as_ref().map_or(cx.path(deb)?, |file| file.path.clone()))?;
        let (name, version) = dpkg::describe(cx, &path)
            .map_err(|error| error.with_last_line("Unable to install package"))?;
        if let Some(old) = known(cx, &[name])?.into_iter().find(|old| old.is_installed) {
            if old.version == version {
                return Ok(Outcome::unchanged());
            }
            if !self.options.allows_downgrade() && is_at_least(cx, &old.version, &version)? {
                return Err(Failure::new("A later version is already installed"));
            }
        }
        // apt takes only a name that ends in .deb for a file.
        let folder = Scratch::new(cx, None, true)?;
        let link = join(&folder.path, "package.deb");
        host.link(&path, &link, false)?;
        Ok(self.options.apply(cx, &["install"], &[link])?.outcome_if_needed(cx))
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
