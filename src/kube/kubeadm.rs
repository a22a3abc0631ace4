//! How `kubeadm upgrade` is called, and the lock that keeps two from running on one node.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use super::api::from_yaml;
use super::control_plane::newest_elsewhere;
use super::program::{command, in_parallel, is_log_line};
use super::{Api, KubeError, Machine, Member, Observer, Version, Wait};
use crate::host::{Attributes, Command};

const LOCK: &str = "/run/refit-kubeadm.lock";
/// The exit code when another kubeadm holds the lock.
pub const BUSY: i32 = 75;
const CONFIGURATION: &str = "/run/refit-kubeadm.json";
/// Where kubeadm leaves a copy of etcd's data and of the manifests at each upgrade.
pub const LEFTOVERS: &str = "/etc/kubernetes/tmp";
/// How long kubeadm waits for a static pod, unless it is configured otherwise.
const COMPONENT_WAIT: Duration = Duration::from_mins(5);
/// Four components are each awaited twice, and a rollback waits again.
const COMPONENT_WAITS: u32 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Apply,
    Node,
}

impl Action {
    /// The first control plane of a hop applies it, again if it was interrupted.
    pub fn choose(api: Api<'_>, member: &Member, hop: Version) -> Result<Self, KubeError> {
        if !member.is_control_plane {
            return Ok(Self::Node);
        }
        let stored = api.stored_configuration("kubeadm-config", "ClusterConfiguration")?;
        let configured = stored["kubernetesVersion"].as_str().and_then(Version::reported);
        let is_applied = configured.min(newest_elsewhere(api, &member.node)?) >= Some(hop);
        Ok(if is_applied { Self::Node } else { Self::Apply })
    }
}

/// What the user passes to every call.
#[derive(Debug, Default)]
pub struct Settings {
    /// An UpgradeConfiguration.
    configuration: Option<Value>,
    /// A folder on the node.
    patches: Option<String>,
    pub ignored_checks: Vec<String>,
}

impl Settings {
    pub fn new(configuration: Option<&str>, patches: Option<String>) -> Result<Self, KubeError> {
        const WHAT: &str = "kubeadm_upgrade_config";
        let Some(text) = configuration else { return Ok(Self { patches, ..Self::default() }) };
        let mut configuration: Value = from_yaml(WHAT, text)?;
        if configuration["kind"] != "UpgradeConfiguration" {
            return Err(KubeError::unreadable(WHAT, "its kind is not UpgradeConfiguration"));
        }
        // kubeadm refuses --patches beside --config.
        for (section, folder) in ["apply", "node"].into_iter().zip([&patches; 2]) {
            let Some(folder) = folder else { break };
            if !matches!(configuration[section], Value::Null | Value::Object(_)) {
                return Err(KubeError::unreadable(WHAT, format!("`{section}` is not a mapping")));
            }
            configuration[section]["patches"] = json!({"directory": folder});
        }
        Ok(Self { configuration: Some(configuration), ..Self::default() })
    }

    pub fn patches(&self) -> Option<&str> {
        let configured =
            self.configuration.as_ref().and_then(|c| c.pointer("/apply/patches/directory"));
        self.patches.as_deref().or(configured.and_then(Value::as_str))
    }

    /// The kinds of file that kubeadm is given.
    pub fn inputs(&self) -> BTreeSet<String> {
        let kinds = [
            ("patches", self.patches().is_some()),
            ("an UpgradeConfiguration", self.configuration.is_some()),
        ];
        kinds
            .into_iter()
            .filter(|(_, is_given)| *is_given)
            .map(|(kind, _)| kind.to_owned())
            .collect()
    }

    /// Long enough that kubeadm always gets to roll back by itself.
    pub fn deadline(&self) -> Duration {
        let configured =
            self.configuration.as_ref().and_then(|c| c.pointer("/timeouts/upgradeManifests"));
        let wait = configured.and_then(|text| humantime::parse_duration(text.as_str()?).ok());
        wait.unwrap_or_default().max(COMPONENT_WAIT).saturating_mul(COMPONENT_WAITS)
    }

    fn arguments(&self, action: Action, hop: Version) -> Vec<String> {
        let mut words = vec!["kubeadm".to_owned(), "upgrade".to_owned()];
        match action {
            Action::Apply => words.extend(["apply".to_owned(), hop.tag(), "--yes".to_owned()]),
            Action::Node => words.push("node".to_owned()),
        }
        words.push("-v6".to_owned());
        words.extend(self.configuration.iter().map(|_| format!("--config={CONFIGURATION}")));
        words.extend(self.patches.iter().map(|folder| format!("--patches={folder}")));
        words.extend(
            self.ignored_checks.iter().map(|name| format!("--ignore-preflight-errors={name}")),
        );
        words
    }

    /// Puts the configuration on the node, and gives the command, which holds the node's lock.
    pub fn prepare(
        &self,
        machine: &Machine,
        action: Action,
        hop: Version,
    ) -> Result<Command, KubeError> {
        if let Some(configuration) = &self.configuration {
            let private = Attributes { mode: Some(0o600), ..Attributes::default() };
            machine.host.write(CONFIGURATION, configuration.to_string(), private)?;
        }
        let lock = ["flock", "--wait", "10", "--conflict-exit-code", &BUSY.to_string(), LOCK]
            .map(String::from);
        let argv = lock.into_iter().chain(self.arguments(action, hop));
        Ok(command(&*machine.host, argv, self.deadline())?)
    }
}

/// The error that follows kubeadm's last log line, without Go's stack traces.
pub fn verdict(stderr: &str) -> String {
    const MOST_LINES: usize = 12;
    let mut lines: Vec<_> = stderr.lines().rev().take_while(|line| !is_log_line(line)).collect();
    lines.reverse();
    let is_frame = |index: usize| {
        lines.get(index).is_some_and(|line| {
            line.starts_with('\t')
                && line.contains(':')
                && line.contains('/')
                && !line.contains(' ')
        })
    };
    let said: Vec<_> = (lines.iter().enumerate())
        .filter(|(index, _)| !is_frame(*index) && !is_frame(index + 1))
        .map(|(_, line)| line.trim())
        .filter(|line| !line.is_empty())
        .collect();
    said[said.len().saturating_sub(MOST_LINES)..].join("\n")
}

/// Whether a kubeadm that refit started still runs. It outlives the run that started it.
pub fn is_running(machine: &Machine) -> Result<bool, KubeError> {
    if machine.host.stat(LOCK)?.is_none() {
        return Ok(false);
    }
    let probe = [
        "flock",
        "--nonblock",
        "--shared",
        "--conflict-exit-code",
        &BUSY.to_string(),
        LOCK,
        "true",
    ];
    let probe = command(&*machine.host, probe, Duration::from_secs(30))?;
    Ok(machine.host.capture(&probe)?.exit.code == Some(BUSY))
}

pub fn wait_until_idle(machines: &[&Machine], observer: &dyn Observer) -> Result<(), KubeError> {
    Wait::new(observer, format!("the lock {LOCK}"), COMPONENT_WAIT * COMPONENT_WAITS).until(|| {
        let busy = in_parallel(machines, |machine| {
            let line =
                format!("the kubeadm of an earlier run is still running on {}", machine.name);
            Ok(is_running(machine)?.then_some(line))
        });
        busy.into_iter().filter_map(Result::transpose).collect()
    })
}

pub fn leftovers(machine: &Machine) -> Result<Vec<String>, KubeError> {
    Ok(machine.host.glob(&format!("{LEFTOVERS}/kubeadm-backup-*"))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verdict_has_no_log_lines_or_frames() {
        let stderr = "[WARNING] old\nI0101 10:00:00.1  12 loader.go:402] Config loaded\ntimed out\nrolled back\n\
                      k8s.io/kubernetes/cmd/kubeadm/app.Run\n\tk8s.io/cmd/kubeadm/app/kubeadm.go:47\n";
        assert_eq!(verdict(stderr), "timed out\nrolled back");
    }

    #[test]
    fn patches_go_into_the_configuration_when_there_is_one() {
        let hop = "1.33.4".parse().unwrap();
        let alone = Settings::new(None, Some("/p".into())).unwrap();
        assert_eq!(
            alone.arguments(Action::Node, hop).join(" "),
            "kubeadm upgrade node -v6 --patches=/p"
        );
        assert_eq!(alone.deadline().as_secs(), 3600);

        let text = "kind: UpgradeConfiguration\ntimeouts: {upgradeManifests: 10m30s}\n";
        let both = Settings::new(Some(text), Some("/p".into())).unwrap();
        assert_eq!(
            both.arguments(Action::Apply, hop).join(" "),
            "kubeadm upgrade apply v1.33.4 --yes -v6 --config=/run/refit-kubeadm.json"
        );
        assert_eq!(both.patches(), Some("/p"));
        assert_eq!(both.deadline().as_secs(), 630 * 12);
        assert!(Settings::new(Some("kind: ClusterConfiguration"), None).is_err());
    }
}
