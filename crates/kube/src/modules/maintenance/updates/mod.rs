//! The operating system's updates, without those of Kubernetes.

mod spared;

use std::time::Duration;

use refit_builtin::package_manager::{ManagerKind, PackageError, PackageManager, system_manager};
use refit_host::Command;
use refit_module::{Choice, Context, Failure, Module, ModuleResult, Outcome, Params};

use self::spared::Spared;
use crate::Wait;
use crate::modules::binaries::blamed_entries;

const LOCK: &str = "/run/refit-patch.lock";

/// Finds, downloads or installs all updates with apt, dnf or zypper. kubeadm, kubelet and kubectl
/// stay as they are, held or not. Returns `packages` and `reboot_required`.
#[derive(Params)]
pub struct OsUpdates {
    /// `listed` refreshes the node's package lists, also in check mode. The others use those lists.
    #[param(default = "listed")]
    state: State,
    /// By default the system's own.
    #[param(default = "auto")]
    manager: WantedManager,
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
enum WantedManager {
    Auto,
    Apt,
    Dnf,
    Zypper,
}

impl WantedManager {
    fn kind(self, cx: &Context<'_>) -> Result<ManagerKind, Failure> {
        let name = match self {
            Self::Auto => system_manager(cx)?,
            named => named.as_str().to_owned(),
        };
        ManagerKind::named(&name).ok_or_else(|| {
            Failure::new(format!(
                "the package manager is `{name}`, and only apt, dnf and zypper can patch"
            ))
        })
    }
}

/// Runs each command under a lock of refit's own, because an install outlives a killed run. The
/// managers' locks do not cover all of an install, and a simulation ignores them.
fn one_at_a_time(cx: &Context<'_>, limit: Duration, command: &mut Command) -> Result<(), Failure> {
    Wait::new(cx, "the package lock", limit).until(|| {
        let probe = cx.probe(["flock", "--nonblock", LOCK, "true"]);
        let is_held = probe.is_ok_and(|ran| ran.exit.code == Some(1));
        Ok(Vec::from_iter(is_held.then(|| format!("an earlier run's command holds {LOCK}"))))
    })?;
    // Without --close, a daemon that a package starts would keep the lock.
    command.argv.splice(..0, ["flock", "--close", LOCK].map(str::to_owned));
    Ok(())
}

refit_module::register!(OsUpdates);

impl Module for OsUpdates {
    const NAMES: &[&str] = &["refit.k8s.os_updates"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (spared, kind) = (Spared::new(self.runtime, &self.exclude)?, self.manager.kind(cx)?);
        let mut manager = PackageManager::new(cx, kind, self.lock_timeout, one_at_a_time);
        let error = match self.update(cx, &manager, &spared) {
            Err(error @ PackageError::Exited { .. }) => error,
            result => return Ok(result?),
        };
        // Nothing is installed from the Kubernetes repository, so a broken one need not stop patching.
        let files = kind.source_files(&*cx.host()?)?;
        let (broken, failure) = (blamed_entries(&files, &error), Failure::from(error));
        if broken.is_empty() {
            return Err(failure);
        }
        manager.skip(&files, &broken)?;
        let outcome = self.update(cx, &manager, &spared)?;
        cx.warn(format!("the Kubernetes repository was left out: {}", failure.message));
        Ok(outcome)
    }
}

impl OsUpdates {
    fn update(
        &self,
        cx: &Context<'_>,
        manager: &PackageManager<'_>,
        spared: &Spared,
    ) -> Result<Outcome, PackageError> {
        if self.state == State::Listed {
            manager.refresh()?;
        }
        let patterns = spared.patterns();
        let packages = manager.plan_upgrade(&patterns)?;
        spared.confirm(&packages)?;

        // The manager's error passes the gates as a value, so that the caller still has its cause.
        let download = || Ok(manager.download_upgrade(&patterns));
        let install =
            || cx.shielded("the installation of updates", || Ok(manager.upgrade(&patterns)));
        let result = match (self.state, packages.is_empty()) {
            (State::Downloaded, false) => cx.change(download)?,
            (State::Installed, false) => cx.change(install)?,
            // A simulation takes no lock, and a reboot must not cut another's install short.
            (State::Installed, true) if !cx.check => Some(install()?),
            _ => None,
        };
        result.transpose()?;
        Ok(Outcome::new(cx.changed())
            .with("packages", Vec::from_iter(packages))
            .with("reboot_required", manager.wants_reboot()?))
    }
}

/// Returns `reboot_required`, as `/var/run/reboot-required`, `dnf needs-restarting` or
/// `zypper needs-rebooting` has it.
#[derive(Params)]
pub struct RebootRequired {
    /// By default the system's own.
    #[param(default = "auto")]
    manager: WantedManager,
    /// How long to wait for another package manager.
    #[param(default = 600)]
    lock_timeout: Duration,
}

refit_module::register!(RebootRequired);

impl Module for RebootRequired {
    const NAMES: &[&str] = &["refit.k8s.reboot_required"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let kind = self.manager.kind(cx)?;
        let manager = PackageManager::new(cx, kind, self.lock_timeout, one_at_a_time);
        Ok(Outcome::unchanged().with("reboot_required", manager.wants_reboot()?))
    }
}
