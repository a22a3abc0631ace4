use std::time::Duration;

use refit_module::{
    Arguments, Context, Failure, Module, ModuleResult, Outcome, Params, lacked_value,
};
use refit_value::Map;

use super::rpm::{self, State};
use crate::package_manager::{PackageError, Runner, zypper};

/// Installs, upgrades and removes packages with `zypper`.
#[derive(Params)]
#[param(lacks = "simple_errors=false skip_post_errors=false quiet=true")]
pub struct Zypper {
    /// The packages: names, versions, files or URLs.
    #[param(required, alias = "pkg")]
    name: Vec<String>,
    /// What should become of them.
    #[param(default = "present")]
    state: State,
    /// What the names are: `package`, `pattern`, `patch` and so on.
    #[param(default = "package")]
    r#type: String,
    /// Refresh the repositories first.
    #[param(alias = "refresh")]
    update_cache: bool,
    /// Trust the repositories' new keys.
    auto_import_keys: bool,
    /// Do not check signatures.
    disable_gpg_check: bool,
    /// Leave out recommended packages.
    #[param(default = true)]
    disable_recommends: bool,
    /// Allow a downgrade, or a change of vendor or architecture.
    force: bool,
    /// Let the solver remove what is in the way.
    force_resolution: bool,
    /// Allow an older version.
    oldpackage: bool,
    /// Allow a change of vendor.
    allow_vendor_change: bool,
    /// Allow replacing the files of other packages.
    replacefiles: bool,
    /// Remove dependencies that nothing needs any more.
    clean_deps: bool,
    /// More options, after the command.
    #[param(default = "")]
    extra_args: String,
    /// More options, before the command.
    #[param(default = "")]
    extra_args_precommand: String,
    /// The longest wait for another program to release the lock. Only refit has this.
    #[param(default = 60)]
    lock_timeout: Duration,
}

refit_module::register!(Zypper);

impl Module for Zypper {
    const NAMES: &[&str] = &["community.general.zypper"];

    fn lacks(arguments: &Map) -> Option<String> {
        lacked_value(arguments, "state", &["dist-upgrade"])
    }

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let words = |text: &str| {
            shlex::split(text)
                .ok_or_else(|| Failure::new("an extra argument has an unclosed quote"))
        };
        let runner = Runner::new(cx, self.lock_timeout);
        let zypper = zypper::program()
            .flag("--gpg-auto-import-keys", self.auto_import_keys)
            .flag("--no-gpg-checks", self.disable_gpg_check)
            .words(words(&self.extra_args_precommand)?);
        if self.update_cache && !cx.check {
            zypper::update_cache(&runner, zypper.clone()).map_err(failed)?;
        }
        let (installed, others) = rpm::partition(cx, "/", &self.name)?;
        let all = [installed.clone(), others.clone()].concat();
        let is_package = self.r#type == "package";
        let (verb, names) = match self.state {
            State::Latest if self.name == ["*"] => {
                (if self.r#type == "patch" { "patch" } else { "update" }, None)
            }
            State::Absent => ("remove", Some(if is_package { installed } else { all })),
            State::Present if is_package => ("install", Some(others)),
            State::Present | State::Latest => ("install", Some(all)),
        };
        let mut outcome = Outcome::unchanged().with("rc", 0);
        if names.as_ref().is_none_or(|names| !names.is_empty()) {
            let zypper =
                self.with_options(zypper.words([verb]), verb).words(words(&self.extra_args)?);
            let names = names.unwrap_or_default();
            if let Some(plan) = zypper::simulate(&runner, zypper.clone(), &names).map_err(failed)? {
                let ran =
                    cx.change(|| zypper::transact(&runner, zypper.words(names)).map_err(failed))?;
                outcome = Outcome::new(true).with_all(ran.unwrap_or(plan).values());
            }
        }
        Ok(outcome
            .with("name", self.name)
            .with("state", self.state.as_str())
            .with("update_cache", self.update_cache))
    }
}

impl Zypper {
    fn with_options(&self, zypper: Arguments, verb: &str) -> Arguments {
        let zypper = zypper.option("--type", Some(&self.r#type).filter(|_| verb != "patch"));
        if verb == "remove" {
            return zypper.flag("--clean-deps", self.clean_deps);
        }
        let names_version = self.name.iter().any(|name| name.contains(['=', '<']));
        zypper
            .words(["--auto-agree-with-licenses"])
            .flag("--no-recommends", self.disable_recommends)
            .flag("--force", self.force && verb == "install")
            .flag("--force-resolution", self.force_resolution)
            .flag("--oldpackage", verb == "install" && (self.oldpackage || names_version))
            .flag("--allow-vendor-change", self.allow_vendor_change)
            .flag("--replacefiles", self.replacefiles)
    }
}

fn failed(error: PackageError) -> Failure {
    error.worded(|_, ran| format!("zypper failed: {}", ran.stderr.trim()))
}
