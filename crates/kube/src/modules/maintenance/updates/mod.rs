//! The operating system's updates, without those of Kubernetes.

mod apt;
mod dnf;
mod runner;
mod spared;
mod zypper;

use std::time::Duration;

use refit_builtin::system::facts;
use refit_module::{Choice, Context, Failure, Module, ModuleResult, Outcome, Params};

use self::runner::{Runner, whole_complaint};
use self::spared::Spared;
use crate::modules::binaries::LeftOut;

/// Finds, downloads or installs all updates with apt, dnf or zypper. kubeadm, kubelet and kubectl
/// stay as they are, held or not. Returns `packages` and `reboot_required`.
#[derive(Params)]
pub struct OsUpdates {
    /// `listed` refreshes the node's package lists, also in check mode. The others use those lists.
    #[param(default = "listed")]
    state: State,
    /// By default the system's own.
    #[param(default = "auto")]
    manager: Kind,
    /// Update the container runtime too.
    runtime: bool,
    /// More packages to leave alone, by name or with `*` and `?`.
    exclude: Vec<String>,
    /// How long to wait for another package manager, or for the install of an earlier run.
    #[param(default = 600)]
    lock_timeout: Duration,
}

#[derive(Choice, Clone, Copy, PartialEq, Eq)]
enum State {
    Listed,
    Downloaded,
    Installed,
}

#[derive(Choice, Clone, Copy)]
enum Kind {
    Auto,
    Apt,
    Dnf,
    Zypper,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    Simulate,
    Download,
    Install,
}

/// A package manager. It spares packages for one command only, so a killed run leaves no hold.
trait Manager {
    fn program(&self) -> &'static str;

    fn refresh(&self, runner: &Runner<'_>) -> Result<(), Failure>;

    /// Gives what the manager printed.
    fn upgrade(&self, runner: &Runner<'_>, spared: &Spared, pass: Pass) -> Result<String, Failure>;

    /// The packages that a simulation would touch.
    fn packages<'a>(&self, simulation: &'a str) -> Vec<&'a str>;

    fn wants_reboot(&self, runner: &Runner<'_>) -> Result<bool, Failure>;
}

impl Kind {
    fn manager(self, cx: &Context<'_>) -> Result<&'static dyn Manager, Failure> {
        match self {
            Self::Apt => Ok(&apt::Apt),
            Self::Dnf => Ok(&dnf::Dnf),
            Self::Zypper => Ok(&zypper::Zypper),
            Self::Auto => match facts::manager(cx, "pkg_mgr")?.as_str() {
                "apt" => Ok(&apt::Apt),
                "dnf" | "dnf5" => Ok(&dnf::Dnf),
                "zypper" => Ok(&zypper::Zypper),
                other => Err(Failure::new(format!(
                    "the package manager is `{other}`, and only apt, dnf and zypper can patch"
                ))),
            },
        }
    }
}

refit_module::register!(OsUpdates);

impl Module for OsUpdates {
    const NAMES: &[&str] = &["refit.k8s.os_updates"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let spared = Spared::new(self.runtime, &self.exclude)?;
        let (manager, runner) = (self.manager.manager(cx)?, Runner::new(cx, self.lock_timeout));
        self.update(manager, &runner, &spared).or_else(|failure| {
            let Some(left_out) = LeftOut::after(cx, manager.program(), whole_complaint(&failure))?
            else {
                return Err(failure);
            };
            let runner = runner.leaving_out(manager.program(), left_out);
            let outcome = self.update(manager, &runner, &spared)?;
            cx.warn(format!("the Kubernetes repository was left out: {}", failure.message));
            Ok(outcome)
        })
    }
}

impl OsUpdates {
    fn update(&self, manager: &dyn Manager, runner: &Runner<'_>, spared: &Spared) -> ModuleResult {
        let cx = runner.cx;
        if self.state == State::Listed {
            manager.refresh(runner)?;
        }
        let simulation = manager.upgrade(runner, spared, Pass::Simulate)?;
        let mut packages = manager.packages(&simulation);
        packages.sort_unstable();
        packages.dedup();
        spared.confirm(&packages)?;

        let make = |pass| manager.upgrade(runner, spared, pass);
        let install = || cx.shielded("the installation of updates", || make(Pass::Install));
        match (self.state, packages.is_empty()) {
            (State::Downloaded, false) => drop(cx.change(|| make(Pass::Download))?),
            (State::Installed, false) => drop(cx.change(install)?),
            // A simulation takes no lock, and a reboot must not cut another's install short.
            (State::Installed, true) if !cx.check => drop(install()?),
            _ => {}
        }
        Ok(Outcome::new(cx.changed())
            .with("packages", packages)
            .with("reboot_required", manager.wants_reboot(runner)?))
    }
}

/// Returns `reboot_required`, as `/var/run/reboot-required`, `dnf needs-restarting` or
/// `zypper needs-rebooting` has it.
#[derive(Params)]
pub struct RebootRequired {
    /// By default the system's own.
    #[param(default = "auto")]
    manager: Kind,
    /// How long to wait for another package manager.
    #[param(default = 600)]
    lock_timeout: Duration,
}

refit_module::register!(RebootRequired);

impl Module for RebootRequired {
    const NAMES: &[&str] = &["refit.k8s.reboot_required"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let runner = Runner::new(cx, self.lock_timeout);
        let is_required = self.manager.manager(cx)?.wants_reboot(&runner)?;
        Ok(Outcome::unchanged().with("reboot_required", is_required))
    }
}
