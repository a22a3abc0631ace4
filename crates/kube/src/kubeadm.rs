//! How `kubeadm upgrade` is called, and the lock that keeps two from running on one node.

use std::collections::BTreeSet;
use std::time::Duration;

use refit_host::{Attributes, Command};
use serde_json::{Value, json};

use super::api::from_yaml;
use super::control_plane::newest_elsewhere;
use super::edits::addons::Addon;
use super::edits::{Kubeadm, Patches};
use super::program::{command, in_parallel, is_log_line};
use super::{Api, KubeError, Machine, Member, Observer, Version, Wait};

const LOCK: &str = "/run/refit-kubeadm.lock";
/// How kubeadm begins the line of a preflight check that failed.
pub const FAILED_CHECK: &str = "[ERROR ";
/// The exit code when another kubeadm holds the lock.
pub const BUSY: i32 = 75;
const CONFIGURATION: &str = "/run/refit-kubeadm.json";
/// The user's patches, and those that carry hand edits.
const PATCHES: &str = "/run/refit-kubeadm-patches";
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
    /// Its word in the command, and its section of an UpgradeConfiguration.
    fn word(self) -> &'static str {
        match self {
            Self::Apply => "apply",
            Self::Node => "node",
        }
    }

    /// The first control plane of a hop applies it, again if it was interrupted.
    pub fn choose(
        api: Api<'_>,
        member: &Member,
        hop: Version,
        cluster_configuration: &Value,
    ) -> Result<Self, KubeError> {
        if !member.is_control_plane {
            return Ok(Self::Node);
        }
        let configured =
            cluster_configuration["kubernetesVersion"].as_str().and_then(Version::reported);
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
    /// refit upgrades CoreDNS and kube-proxy itself.
    pub skips_addons: bool,
    /// `apply` passes kubelets that it finds too old.
    pub is_forced: bool,
}

impl Settings {
    pub fn new(configuration: Option<&str>, patches: Option<String>) -> Result<Self, KubeError> {
        const WHAT: &str = "kubeadm_upgrade_config";
        let configuration = configuration.map(|text| from_yaml::<Value>(WHAT, text)).transpose()?;
        if let Some(configuration) = &configuration {
            if configuration["kind"] != "UpgradeConfiguration" {
                return Err(KubeError::unreadable(WHAT, "its kind is not UpgradeConfiguration"));
            }
            let is_wrong = |it: &&str| !matches!(configuration[it], Value::Null | Value::Object(_));
            if let Some(section) = ["apply", "node"].into_iter().find(is_wrong) {
                return Err(KubeError::unreadable(WHAT, format!("`{section}` is not a mapping")));
            }
        }
        Ok(Self { configuration, patches, ..Self::default() })
    }

    /// A setting of the UpgradeConfiguration. Any control plane may be the one that applies.
    fn configured(&self, is_control_plane: bool, name: &str) -> impl Iterator<Item = &Value> {
        let sections = if is_control_plane { &["apply", "node"][..] } else { &["node"] };
        let found: Vec<_> = (self.configuration.iter())
            .flat_map(|all| sections.iter().filter_map(|section| all[section].get(name)))
            .collect();
        found.into_iter()
    }

    fn lists(&self, is_control_plane: bool, name: &str, wanted: &[&str]) -> bool {
        let mut items =
            self.configured(is_control_plane, name).filter_map(Value::as_array).flatten();
        items.any(|item| {
            wanted.iter().any(|it| item.as_str().unwrap_or("").eq_ignore_ascii_case(it))
        })
    }

    /// The folder of the user's patches on that node.
    pub fn patches(&self, member: &Member) -> Option<&str> {
        let mut configured = self.configured(member.is_control_plane, "patches");
        self.patches.as_deref().or_else(|| configured.find_map(|it| it["directory"].as_str()))
    }

    pub fn patches_on(&self, member: &Member) -> Result<Patches, KubeError> {
        self.patches(member).map_or(Ok(Patches::default()), |it| Patches::on(&member.machine, it))
    }

    /// Whether the user has turned the add-on's phase off.
    pub fn skips(&self, addon: Addon) -> bool {
        self.lists(true, "skipPhases", &["addon", &format!("addon/{}", addon.name)])
    }

    pub fn upgrades_etcd(&self) -> bool {
        self.configured(true, "etcdUpgrade").all(|is_upgraded| *is_upgraded != false)
    }

    /// Whether the errors of that check of kubeadm's are only warnings on the node.
    pub fn ignores(&self, member: &Member, check: &str) -> bool {
        let names = ["all", check];
        self.ignored_checks.iter().any(|it| names.iter().any(|name| it.eq_ignore_ascii_case(name)))
            || self.lists(member.is_control_plane, "ignorePreflightErrors", &names)
    }

    /// The kinds of file that kubeadm is given.
    pub fn inputs(&self, member: &Member) -> BTreeSet<String> {
        let kinds = [
            ("patches", self.patches(member).is_some()),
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

    /// The command's words, and the UpgradeConfiguration if there is one. kubeadm refuses most
    /// flags beside `--config`, so then they go into the file.
    fn call(
        &self,
        action: Action,
        hop: Version,
        has_patches: bool,
    ) -> (Vec<String>, Option<Value>) {
        let mut words = vec!["upgrade".to_owned(), action.word().to_owned()];
        if action == Action::Apply {
            words.push(hop.tag());
            // 1.30 refuses even this one, and is given its answer on standard input.
            words.extend((hop.minor != 30 || self.configuration.is_none()).then(|| "--yes".into()));
        }
        words.push("-v6".to_owned());
        words.extend(
            self.ignored_checks.iter().map(|name| format!("--ignore-preflight-errors={name}")),
        );
        if self.skips_addons && Addon::can_be_skipped_by(hop) {
            // The flag takes the place of the file's list.
            let given = self.configuration.iter().map(|all| &all[action.word()]["skipPhases"]);
            let given = given.filter_map(Value::as_array).flatten().filter_map(Value::as_str);
            let phases: Vec<_> = given.chain(["addon"]).collect();
            words.push(format!("--skip-phases={}", phases.join(",")));
        }
        let Some(mut configuration) = self.configuration.clone() else {
            words.extend(has_patches.then(|| format!("--patches={PATCHES}")));
            words.extend(self.is_forced.then(|| "--force".to_owned()));
            return (words, None);
        };
        words.push(format!("--config={CONFIGURATION}"));
        let section = &mut configuration[action.word()];
        if has_patches {
            section["patches"] = json!({"directory": PATCHES});
        }
        if self.is_forced {
            section["forceUpgrade"] = true.into();
        }
        (words, Some(configuration))
    }

    /// Puts the configuration and the patches on the node, and gives the command, which holds the
    /// node's lock.
    pub fn prepare(
        &self,
        machine: &Machine,
        kubeadm: Kubeadm<'_>,
        action: Action,
        patches: &Patches,
    ) -> Result<Command, KubeError> {
        let (words, configuration) = self.call(action, kubeadm.version, !patches.is_empty());
        if let Some(configuration) = configuration {
            let private = Attributes::with_mode(0o600);
            machine.host.write(CONFIGURATION, configuration.to_string(), private)?;
        }
        patches.write(machine, PATCHES)?;
        let argv = [kubeadm.program.to_owned()].into_iter().chain(words);
        Ok(Command { stdin: b"y\n".to_vec(), ..locked(machine, argv, self.deadline())? })
    }
}

/// A command that holds the node's lock while it runs.
pub fn locked(
    machine: &Machine,
    argv: impl IntoIterator<Item = impl Into<String>>,
    timeout: Duration,
) -> Result<Command, KubeError> {
    let lock = ["flock", "--wait", "10", "--conflict-exit-code", &BUSY.to_string(), LOCK]
        .map(String::from);
    Ok(command(&*machine.host, lock.into_iter().chain(argv.into_iter().map(Into::into)), timeout)?)
}

/// Whether kubeadm stopped before any change, on a check that fails while the scheduler and the
/// kubelets are still reconnecting to an API server that was away.
pub fn came_too_early(stderr: &str) -> bool {
    let mut errors = stderr.split(FAILED_CHECK).skip(1).peekable();
    errors.peek().is_some()
        && errors
            .all(|it| it.starts_with("CreateJob]") || it.starts_with("ControlPlaneNodesReady]"))
}

/// Whether kubeadm stopped because the API server was away, and not because of what it had started.
pub fn lacked_the_api(stderr: &str) -> bool {
    let said = verdict(stderr).join("\n");
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    // Go quotes the URL of a request that got no answer. A registry's has `/v2/`.
    has(&["\"https://", "client rate limiter Wait", "etcdserver: "])
        && !has(&["/v2/", "x509: ", "tried to recover", "rolled "])
}

/// The error that follows kubeadm's last log line, without Go's stack traces. The cause is first.
pub fn verdict(stderr: &str) -> Vec<&str> {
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
    let mut said: Vec<_> = (lines.iter().enumerate())
        .filter(|(index, _)| !is_frame(*index) && !is_frame(index + 1))
        .map(|(_, line)| line.trim())
        .filter(|line| !line.is_empty() && !line.starts_with("[WARNING"))
        .collect();
    // Otherwise it is first already: Go prints the innermost error before those that wrap it.
    said.sort_by_key(|line| !line.starts_with(FAILED_CHECK));
    said.truncate(MOST_LINES);
    said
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
        assert_eq!(verdict(stderr), ["timed out", "rolled back"]);
    }

    #[test]
    fn only_checks_of_a_cluster_that_is_coming_back_are_tried_again() {
        let job =
            "[preflight] Some fatal errors occurred:\n\t[ERROR CreateJob]: Job did not complete";
        assert!(came_too_early(job));
        assert!(!came_too_early(&format!("{job}\n\t[ERROR StaticPodManifest]: missing")));
        assert!(!came_too_early("couldn't upgrade control plane"));
    }

    #[test]
    fn patches_go_into_the_configuration_when_there_is_one() {
        let call = |settings: Settings, action, hop: &str| {
            let settings = Settings { skips_addons: true, ..settings };
            let (words, configuration) = settings.call(action, hop.parse().unwrap(), true);
            (words.join(" "), configuration.unwrap_or_default()["apply"].clone())
        };
        let (words, _) = call(Settings::default(), Action::Node, "1.33.4");
        assert_eq!(words, format!("upgrade node -v6 --skip-phases=addon --patches={PATCHES}"));
        assert_eq!(Settings::default().deadline().as_secs(), 3600);

        let text = "kind: UpgradeConfiguration\ntimeouts: {upgradeManifests: 10m30s}\n\
                    apply: {skipPhases: [preflight]}";
        let skipped = "--skip-phases=preflight,addon";
        let configured = || Settings::new(Some(text), None).unwrap();
        assert_eq!(
            call(configured(), Action::Apply, "1.33.4"),
            (
                format!("upgrade apply v1.33.4 --yes -v6 {skipped} --config={CONFIGURATION}"),
                json!({"skipPhases": ["preflight"], "patches": {"directory": PATCHES}})
            )
        );
        let (words, _) = call(configured(), Action::Apply, "1.30.3");
        assert_eq!(words, format!("upgrade apply v1.30.3 -v6 --config={CONFIGURATION}"));
        assert_eq!(configured().deadline().as_secs(), 630 * 12);
        assert!(Settings::new(Some("kind: ClusterConfiguration"), None).is_err());
    }
}
