//! The parameters that become options of `apt-get`.

use std::time::Duration;

use refit_module::{Arguments, Context, Failure, Params};

use super::transaction::Transaction;
use crate::package_manager::{Runner, apt};

#[derive(Params)]
pub struct Options {
    /// Remove configuration files with their packages.
    pub purge: bool,
    /// Remove packages that nothing needs any more.
    pub autoremove: bool,
    /// Fail rather than remove a package to make room.
    fail_on_autoremove: bool,
    /// Whether to install recommended packages. By default, as apt is configured.
    #[param(alias = "install-recommends")]
    install_recommends: Option<bool>,
    /// Only upgrade, and install nothing that is absent.
    only_upgrade: bool,
    /// The release to prefer.
    #[param(alias = "default-release")]
    default_release: Option<String>,
    /// Allow an older version.
    #[param(alias = "allow-downgrade", alias = "allow_downgrades", alias = "allow-downgrades")]
    allow_downgrade: bool,
    /// Allow packages that are not signed.
    #[param(alias = "allow-unauthenticated")]
    allow_unauthenticated: bool,
    /// Allow changes to packages that are held.
    allow_change_held_packages: bool,
    /// Allow all three.
    force: bool,
    /// Options for dpkg, without their dashes.
    #[param(name = "dpkg_options", default = "force-confdef,force-confold")]
    for_dpkg: Vec<String>,
    /// The longest wait for another program to release apt's lock.
    #[param(default = 60)]
    pub lock_timeout: Duration,
}

impl Options {
    pub fn allows_downgrade(&self) -> bool {
        self.allow_downgrade || self.force
    }

    fn arguments(&self) -> Arguments {
        let dpkg =
            self.for_dpkg.iter().map(|option| format!("-oDpkg::Options::=--{}", option.trim()));
        apt::program()
            .words(dpkg)
            .option("-o", self.install_recommends.map(|it| format!("APT::Install-Recommends={it}")))
            .option("-t", self.default_release.as_ref().filter(|release| !release.is_empty()))
            .flag("--purge", self.purge)
            .flag("--auto-remove", self.autoremove)
            .flag("--no-remove", self.fail_on_autoremove)
            .flag("--only-upgrade", self.only_upgrade)
            .flag("--allow-downgrades", self.allows_downgrade())
            .flag("--allow-unauthenticated", self.allow_unauthenticated || self.force)
            .flag("--allow-change-held-packages", self.allow_change_held_packages || self.force)
    }

    pub fn apply(
        &self,
        cx: &Context<'_>,
        action: &[&str],
        operands: &[String],
    ) -> Result<Transaction, Failure> {
        Transaction::run(&Runner::new(cx, self.lock_timeout), self.arguments(), action, operands)
    }

    /// `apt-get autoclean` refuses the options of an installation.
    pub fn autoclean(&self, cx: &Context<'_>) -> Result<Transaction, Failure> {
        Transaction::run(&Runner::new(cx, self.lock_timeout), apt::program(), &["autoclean"], &[])
    }
}
