use std::time::Duration;

use refit_module::{Arguments, Context, Failure, Module, ModuleResult, Outcome, Params};

use super::rpm::{State, partition};
use crate::package_manager::{Runner, dnf, rpm};

/// Installs, upgrades and removes RPM packages, with `dnf` or else `yum`.
#[derive(Params)]
#[param(lacks = "list download_only=false download_dir install_repoquery=true")]
pub struct Dnf {
    /// The packages: names, versions, `@groups`, files or URLs.
    #[param(alias = "pkg")]
    name: Vec<String>,
    /// What should become of them.
    #[param(default = "present")]
    state: State,
    /// Fetch the repositories' metadata anew.
    #[param(alias = "expire-cache")]
    update_cache: bool,
    /// With `latest`, install nothing that is absent.
    update_only: bool,
    /// Remove packages that nothing needs any more.
    autoremove: bool,
    /// Allow an older version.
    allow_downgrade: bool,
    /// Allow removing packages that are in the way.
    allowerasing: bool,
    /// Leave out packages whose dependencies cannot be met.
    skip_broken: bool,
    /// Insist on the best version.
    best: Option<bool>,
    /// The opposite of `best`.
    nobest: Option<bool>,
    /// Upgrade only for bug fixes.
    bugfix: bool,
    /// Upgrade only for security fixes.
    security: bool,
    /// Use only the metadata that is there.
    cacheonly: bool,
    /// Install recommended packages.
    #[param(default = true)]
    install_weak_deps: bool,
    /// Do not check signatures.
    disable_gpg_check: bool,
    /// Check the repositories' certificates.
    #[param(default = true, alias = "validate_certs")]
    sslverify: bool,
    /// Repositories to use.
    enablerepo: Vec<String>,
    /// Repositories to leave out.
    disablerepo: Vec<String>,
    /// Plugins to use.
    enable_plugin: Vec<String>,
    /// Plugins to leave out.
    disable_plugin: Vec<String>,
    /// Packages to leave out.
    exclude: Vec<String>,
    /// Ignore the excludes of this repository, of `main`, or of `all`.
    disable_excludes: Option<String>,
    /// The configuration file.
    conf_file: Option<String>,
    /// The root to install into.
    #[param(default = "/")]
    installroot: String,
    /// The release to install from.
    releasever: Option<String>,
    /// The longest wait for another program to release the lock.
    #[param(default = 30)]
    lock_timeout: Duration,
    /// Accepted: refit uses the program that the node has.
    #[param(name = "use_backend")]
    _use_backend: Option<String>,
}

refit_module::register!(Dnf);

impl Module for Dnf {
    const NAMES: &[&str] = &["ansible.builtin.dnf", "ansible.builtin.yum", "ansible.builtin.dnf5"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (runner, dnf) =
            (Runner::new(cx, self.lock_timeout), self.with_options(dnf::program(cx)?));
        if self.update_cache && !cx.check {
            dnf::update_cache(&runner, dnf.clone())
                .map_err(|error| error.with_last_line("Failed to update the cache"))?;
        }
        let (installed, others) = partition(cx, &self.installroot, &self.name)?;
        let is_group = |name: &String| name.starts_with('@');
        let steps = match self.state {
            _ if self.name.is_empty() && self.autoremove => vec![("autoremove", None)],
            State::Latest if self.name == ["*"] => vec![("upgrade", None)],
            State::Latest if self.update_only => vec![("upgrade", Some(installed))],
            State::Latest => vec![("install", Some(others)), ("upgrade", Some(installed))],
            State::Present => vec![("install", Some(others))],
            State::Absent => vec![(
                "remove",
                Some(others.into_iter().filter(is_group).chain(installed).collect()),
            )],
        };
        let mut results = Vec::new();
        for (verb, names) in
            steps.into_iter().filter(|(_, names)| names.as_ref().is_none_or(|it| !it.is_empty()))
        {
            let transaction = dnf.clone().words([verb]).words(names.unwrap_or_default());
            results.extend(self.transact(&runner, transaction)?);
        }
        let message = match (cx.changed(), cx.check) {
            (false, _) => "Nothing to do",
            (true, true) => "Check mode: No changes made, but would have if not in check mode",
            (true, false) => "",
        };
        Ok(Outcome::new(cx.changed()).with("msg", message).with("results", results).with("rc", 0))
    }
}

impl Dnf {
    fn with_options(&self, dnf: Arguments) -> Arguments {
        let each = |option: &str, values: &[String]| {
            values.iter().map(|it| format!("--{option}={it}")).collect::<Vec<_>>()
        };
        let set = |name: &str, is_on: bool| format!("--setopt={name}={}", u8::from(is_on));
        dnf.words([set("install_weak_deps", self.install_weak_deps)])
            .words([set("clean_requirements_on_remove", self.autoremove)])
            .words(self.best.or(self.nobest.map(|nobest| !nobest)).map(|best| set("best", best)))
            .words((!self.sslverify).then(|| set("sslverify", false)))
            .flag("--allowerasing", self.allowerasing)
            .flag("--skip-broken", self.skip_broken)
            .flag("--bugfix", self.bugfix)
            .flag("--security", self.security)
            .flag("--cacheonly", self.cacheonly)
            .flag("--nogpgcheck", self.disable_gpg_check)
            .words(each("disablerepo", &self.disablerepo))
            .words(each("enablerepo", &self.enablerepo))
            .words(each("disableplugin", &self.disable_plugin))
            .words(each("enableplugin", &self.enable_plugin))
            .words(each("exclude", &self.exclude))
            .option("--disableexcludes", self.disable_excludes.as_ref())
            .option("--config", self.conf_file.as_ref())
            .option("--installroot", Some(&self.installroot).filter(|root| *root != "/"))
            .option("--releasever", self.releasever.as_ref())
    }

    /// Plans a transaction, and carries it out if it would do anything. Gives a line for each package.
    fn transact(&self, runner: &Runner<'_>, dnf: Arguments) -> Result<Vec<String>, Failure> {
        let cx = runner.cx;
        let plan = dnf::simulate(runner, dnf.clone())
            .map_err(|it| it.with_last_line("Failed to install some of the specified packages"))?;
        let Some(plan) = plan else { return Ok(Vec::new()) };
        if !self.allow_downgrade && dnf::downgrades(&plan) {
            cx.warn("nothing was done, because it needs a downgrade; see `allow_downgrade`");
            return Ok(Vec::new());
        }
        let results = cx.change(|| {
            let before = rpm::all_installed(cx, &self.installroot)?;
            dnf::transact(runner, dnf).map_err(|it| it.with_last_line("the transaction failed"))?;
            let after = rpm::all_installed(cx, &self.installroot)?;
            let installed =
                after.difference(&before).map(|package| format!("Installed: {package}"));
            Ok(installed
                .chain(before.difference(&after).map(|package| format!("Removed: {package}")))
                .collect())
        })?;
        Ok(results.unwrap_or_default())
    }
}
