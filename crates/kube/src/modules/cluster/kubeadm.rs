use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use refit_event::Stream;
use refit_host::Command;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params, Ran};

use super::params::KubeadmFiles;
use super::session::Session;
use crate::cause::static_pods::Vigil;
use crate::cause::{self, Clue, Kind};
use crate::edits::{Bindings, Kubeadm, Note, Patches, Site, Stored, title_of};
use crate::kubeadm::{self, Action, Settings};
use crate::narrator::Narrator;
use crate::{Machine, Member, Version, kubelet_server};

/// How long the scheduler and the kubelets are given to reconnect after an outage of the API.
const RECONNECTING: Duration = Duration::from_mins(4);
/// Far less than the ten seconds that the kubelet leaves a dead container before it tries again.
const LOOK_INTERVAL: Duration = Duration::from_secs(2);
const UNANSWERED: &str = "the API server did not answer kubeadm";

/// Runs `kubeadm upgrade apply` on a hop's first control plane and `kubeadm upgrade node` on any
/// other node, at `-v6` and under the node's lock. Hand edits are given to it as patches; they are
/// found best if `refit.k8s.note_edits` ran before kubeadm was replaced.
#[derive(Params)]
pub struct KubeadmUpgrade {
    /// The hop. kubeadm must be of its minor version, and no older.
    version: Version,
    /// The kubeadm to run.
    #[param(default = "kubeadm")]
    program: String,
    /// Let kubeadm drop what was put into the manifests or the kubelet's configuration by hand.
    discard_manifest_edits: bool,
    /// Let kubeadm replace CoreDNS and kube-proxy, which loses their edits.
    #[param(default = true)]
    addons: bool,
    #[param(flatten)]
    files: KubeadmFiles,
    /// The checks of kubeadm whose errors are only warnings.
    ignore_preflight_errors: Vec<String>,
    /// By default twelve times kubeadm's own wait for one component, so that it can roll back.
    timeout: Option<Duration>,
}

refit_module::register!(KubeadmUpgrade);

impl Module for KubeadmUpgrade {
    const NAMES: &[&str] = &["refit.k8s.kubeadm_upgrade"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (member, hop) = (session.member()?, self.version);
        let machine = &member.machine;
        let mut settings = self.files.settings(cx)?;
        settings.ignored_checks = self.ignore_preflight_errors;
        settings.skips_addons = !self.addons;

        let found = machine.version_of_kubeadm(&self.program)?;
        if !found.is_some_and(|found| found >= hop && found.minor == hop.minor) {
            let found = found.map_or_else(|| "none".to_owned(), |version| version.to_string());
            return Err(Failure::new(format!(
                "the hop to {hop} needs its own kubeadm, but the one in use is {found}"
            )));
        }
        kubeadm::wait_until_idle(&[machine], cx)?;
        let stored = Stored::load(session.api())?;
        let action = Action::choose(session.api(), member, hop, &stored.cluster)?;
        settings.is_forced =
            action == Action::Apply && session.cluster.has_unmanaged_laggard(session.api(), hop)?;
        let kubeadm = Kubeadm { program: &self.program, version: hop };
        let mut note = Note::load(machine)?;
        if action == Action::Apply && note.bindings.is_none() {
            note.bindings = Some(Bindings::read(session.api())?);
        }
        let given = given_patches(&settings, member)?;
        let patches = if self.discard_manifest_edits {
            note.expect_no_edits();
            given
        } else {
            let site = Site { member, stored: &stored, patches: &given };
            let carried = site.carry(kubeadm, &mut note)?;
            session.change(|| site.keep_runtime_socket(hop))?;
            for (target, name) in &carried.dropped {
                cx.warn(format!("kubeadm {hop} drops {} {name}", title_of(target)));
            }
            carried.patches
        };
        // `refit.k8s.confirm_edits` checks the node against this note afterwards.
        session.change(|| note.save(machine))?;
        let prepare = || {
            kubelet_server::switch_ahead_of(hop, machine, &stored.cluster)?;
            settings.prepare(machine, kubeadm, action, &patches)
        };
        let Some(command) = session.change(prepare)? else { return Ok(Outcome::new(true)) };
        let timeout = self.timeout.filter(|timeout| !timeout.is_zero()).or(command.timeout);

        let mut first_failure = None;
        loop {
            let mut vigil = member.is_control_plane.then(|| Vigil::begin(machine)).flatten();
            let ran = run_watched(cx, Command { timeout, ..command.clone() }, vigil.as_mut())?;
            if ran.exit.success() {
                note.bindings.iter().try_for_each(|bindings| bindings.put_back(session.api()))?;
                return Ok(Outcome::new(true)
                    .with("rc", 0)
                    .with("applied", action == Action::Apply));
            }
            let has_time = first_failure.get_or_insert_with(Instant::now).elapsed() < RECONNECTING;
            let Some(reason) = passing_fault(&ran, vigil.as_ref()).filter(|_| has_time) else {
                return Err(explain(&ran, machine, vigil.as_ref()));
            };
            cx.progress(&format!("{reason}; trying again"));
            cx.sleep(Duration::from_secs(5))?;
            session.confirm_lease()?;
        }
    }
}

/// Why kubeadm failed, if that says nothing against the upgrade.
fn passing_fault(ran: &Ran, vigil: Option<&Vigil<'_>>) -> Option<&'static str> {
    if kubeadm::came_too_early(&ran.stderr) {
        return Some("kubeadm's health check failed before any change");
    }
    let has_new_pod_died = || vigil.is_some_and(|vigil| cause::best(&vigil.clues()).is_some());
    (kubeadm::lacked_the_api(&ran.stderr) && !has_new_pod_died()).then_some(UNANSWERED)
}

/// Runs kubeadm, and keeps the step's status at what it is waiting for.
fn run_narrated(cx: &Context<'_>, command: Command) -> Result<Ran, Failure> {
    let mut narrator = Narrator::new(cx);
    cx.run_watched(&cx.host()?, command, &mut |stream, bytes| {
        if stream == Stream::Stdout {
            narrator.read(bytes);
        }
    })
}

/// The user's own patches, from their folder on the node.
fn given_patches(settings: &Settings, member: &Member) -> Result<Patches, Failure> {
    if let Some(folder) = settings.patches(member)
        && member.machine.host.stat(folder)?.is_none()
    {
        return Err(Failure::new(format!(
            "the folder of kubeadm patches, {folder}, does not exist"
        )));
    }
    Ok(settings.patches_on(member)?)
}

/// Runs kubeadm, and says at once if a pod that it has started dies.
fn run_watched(
    cx: &Context<'_>,
    command: Command,
    vigil: Option<&mut Vigil<'_>>,
) -> Result<Ran, Failure> {
    let (reporter, (running, ended)) = (cx.reporter(), mpsc::channel::<()>());
    thread::scope(|scope| {
        if let Some(vigil) = vigil {
            scope.spawn(move || {
                while ended.recv_timeout(LOOK_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    vigil.look().iter().for_each(|death| reporter.status(&death.text));
                }
            });
        }
        let ran = cx.shielded("kubeadm", || run_narrated(cx, command));
        drop(running);
        ran
    })
}

/// All of kubeadm's output is in the task's log. The failure quotes only its final error.
fn explain(ran: &Ran, machine: &Machine, vigil: Option<&Vigil<'_>>) -> Failure {
    if ran.exit.code == Some(kubeadm::BUSY) {
        return Failure::new(format!("another kubeadm has just started on {}", machine.name));
    }
    let mut said = kubeadm::verdict(&ran.stderr);
    // kubeadm sees only that a pod does not come up, and the node knows why. Its other errors,
    // and all on a worker, are their own explanation.
    let is_of_a_check = said.first().is_some_and(|line| line.starts_with(kubeadm::FAILED_CHECK));
    let mut clues: Vec<Clue> = match vigil {
        Some(vigil) if !is_of_a_check => [vigil.clues(), cause::of_machine(machine)].concat(),
        _ => Vec::new(),
    };
    if cause::best(&clues).is_some() {
        // These are its polls of an API server that was not there.
        said.retain(|line| !line.contains("dial tcp") && *line != "context deadline exceeded");
    } else if kubeadm::lacked_the_api(&ran.stderr) {
        clues.push(Clue::new(Kind::ControlPlane, format!("{UNANSWERED} on {}", machine.name)));
    }
    let said = if said.is_empty() {
        format!("it exited with {}", ran.exit.rc())
    } else {
        said.join("\n  ")
    };
    let mut lines = vec![format!("kubeadm failed: {said}")];
    if let Ok(versions) = machine.control_plane_versions()
        && !versions.is_empty()
    {
        let versions: Vec<_> =
            versions.iter().map(|(name, version)| format!("{name} {version}")).collect();
        lines.push(format!("The manifests of {} now name {}.", machine.name, versions.join(", ")));
    }
    Failure::new(cause::account(&lines.join("\n"), &clues))
        .with("rc", ran.exit.rc())
        .with("changed", true)
}
