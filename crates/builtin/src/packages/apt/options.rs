//! How `apt-get` is called.

use std::time::Duration;

use refit_host::Command;
use refit_module::{Arguments, Context, Failure, Params, Ran};

use crate::packages::when_unlocked;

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

    fn command(
        &self,
        cx: &Context<'_>,
        mode: &str,
        action: &[&str],
        operands: &[String],
    ) -> Result<Command, Failure> {
        let dpkg =
            self.for_dpkg.iter().map(|option| format!("-oDpkg::Options::=--{}", option.trim()));
        let arguments = Arguments::of("apt-get")
            .words([mode, "-q"])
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
            .words(action.iter().copied());
        let mut command = cx.system_command(arguments.operands(operands))?;
        let quiet = [("DEBIAN_FRONTEND", "noninteractive"), ("DEBIAN_PRIORITY", "critical")];
        command.env.extend(quiet.map(|(name, value)| (name.into(), value.into())));
        Ok(command)
    }

    /// Simulates an action, and carries it out if it would do anything. Gives what apt printed then.
    pub fn apply(
        &self,
        cx: &Context<'_>,
        action: &[&str],
        operands: &[String],
    ) -> Result<Option<Ran>, Failure> {
        let what = [&["apt-get"], action, &operands.iter().map(String::as_str).collect::<Vec<_>>()]
            .concat()
            .join(" ");
        let plan = checked(cx.query(self.command(cx, "--simulate", action, operands)?)?, &what)?;
        let steps = ["Inst ", "Conf ", "Remv ", "Purg ", "Del "];
        if !plan.stdout.lines().any(|line| steps.iter().any(|step| line.starts_with(step))) {
            return Ok(None);
        }
        let command = self.command(cx, "--yes", action, operands)?;
        let attempt = || cx.shielded("apt-get", || cx.run(command.clone()));
        let work = || when_unlocked(cx, self.lock_timeout, attempt);
        let ran = cx.change(|| checked(work()?, &what))?;
        Ok(Some(ran.unwrap_or(plan)))
    }
}

/// All of apt's errors go into the message, because the last seldom names the cause.
fn checked(ran: Ran, what: &str) -> Result<Ran, Failure> {
    if ran.exit.success() {
        return Ok(ran);
    }
    let unknown =
        ran.stderr.lines().find_map(|line| line.strip_prefix("E: Unable to locate package "));
    let message = match unknown {
        Some(name) => format!("No package matching '{name}' is available"),
        None => format!("'{what}' failed: {}", ran.stderr.trim()),
    };
    Err(Failure::new(message).with_all(ran.values()))
}
