use std::time::Duration;

use super::params::KubeadmFiles;
use super::session::Session;
use crate::host::Command;
use crate::kube::kubeadm::{self, Action};
use crate::kube::{Machine, Version};
use crate::modules::{Context, Failure, Module, ModuleResult, Outcome, Params, Ran};

/// Runs `kubeadm upgrade apply` on a hop's first control plane and `kubeadm upgrade node` on any
/// other node, at `-v6` and under the node's lock.
#[derive(Params)]
pub struct KubeadmUpgrade {
    /// The hop. The installed kubeadm must be of its minor version, and no older.
    version: Version,
    #[param(flatten)]
    files: KubeadmFiles,
    /// The checks of kubeadm whose errors are only warnings.
    ignore_preflight_errors: Vec<String>,
    /// By default twelve times kubeadm's own wait for one component, so that it can roll back.
    timeout: Option<Duration>,
}

register!(KubeadmUpgrade);

impl Module for KubeadmUpgrade {
    const NAMES: &[&str] = &["refit.k8s.kubeadm_upgrade"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (member, hop) = (session.member()?, self.version);
        let machine = &member.machine;
        let mut settings = self.files.settings(cx)?;
        settings.ignored_checks = self.ignore_preflight_errors;

        let installed = machine.kubeadm_version();
        if !installed.is_some_and(|installed| installed >= hop && installed.minor == hop.minor) {
            let installed =
                installed.map_or_else(|| "none".to_owned(), |version| version.to_string());
            return Err(Failure::new(format!(
                "the hop to {hop} needs its own kubeadm, but the one on PATH is {installed}"
            )));
        }
        kubeadm::wait_until_idle(&[machine], cx)?;
        let action = Action::choose(session.api(), member, hop)?;
        let Some(command) = session.change(|| settings.prepare(machine, action, hop))? else {
            return Ok(Outcome::new(true));
        };
        let timeout = self.timeout.filter(|timeout| !timeout.is_zero()).or(command.timeout);
        let ran = cx.run(Command { timeout, ..command })?;
        if ran.exit.success() {
            Ok(Outcome::new(true).with("rc", 0).with("applied", action == Action::Apply))
        } else {
            Err(explain(&ran, machine))
        }
    }
}

/// All of kubeadm's output is in the task's log. The failure quotes its verdict.
fn explain(ran: &Ran, machine: &Machine) -> Failure {
    if ran.exit.code == Some(kubeadm::BUSY) {
        return Failure::new(format!("another kubeadm has just started on {}", machine.name));
    }
    let mut lines = vec![format!("kubeadm failed: {}", kubeadm::verdict(&ran.stderr))];
    if let Ok(versions) = machine.control_plane_versions()
        && !versions.is_empty()
    {
        let versions: Vec<_> =
            versions.iter().map(|(name, version)| format!("{name} {version}")).collect();
        lines.push(format!("The manifests of {} now name {}.", machine.name, versions.join(", ")));
    }
    Failure::new(lines.join("\n")).with("rc", ran.exit.rc()).with("changed", true)
}
