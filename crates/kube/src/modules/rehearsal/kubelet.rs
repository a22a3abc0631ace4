use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use refit_value::Map;

use super::Rehearsed;
use crate::edits::{KUBELET, Kubeadm, Patches, Site, Stored};
use crate::kubeadm::verdict;
use crate::modules::binaries::{Origin, reported_version, staged_path};
use crate::modules::cluster::params::KubeadmFiles;
use crate::modules::cluster::session::Session;
use crate::modules::preflight::{missing_patches, patches, skipped_patches};
use crate::preflight::{Finding, Rules, checks};
use crate::rehearsal::kubelet::{SetUp, Trial, Verdict};
use crate::rehearsal::{Findings, Halt, Needs, Sandbox};
use crate::{KubeError, Member, Version};

const MEMORY: u64 = 256 << 20;
/// A kubelet, and its package unpacked.
const DISK: u64 = 300 << 20;
/// How many hosts of one set-up are asked to hold its trial, if the first cannot.
const MOST_HOSTS_ASKED: usize = 3;

/// Starts the kubelet of each of the node's hops with the flags and the files that it would have
/// then, where it can reach and change nothing. Of the nodes that are set up alike, one does this
/// for all. What it finds is left to `refit.k8s.rehearsal_report`.
#[derive(Params)]
pub struct RehearseKubelet {
    #[param(flatten)]
    files: KubeadmFiles,
    /// A folder on the jump host whose patches are yet to be copied to the node.
    patches_src: Option<PathBuf>,
    /// Let kubeadm drop what was put into the kubelet's configuration by hand.
    discard_manifest_edits: bool,
    /// Where each hop's kubeadm is put, as by `refit.k8s.kubeadm_stage`.
    #[param(default = "/usr/local/kubernetes")]
    staging_dir: String,
    /// Where kubeadm and the kubelet come from, as for `binary_fetch`.
    source: Map,
    /// The folder on the node in which the scratch folder is made.
    #[param(default = "/var/lib")]
    dir: String,
}

refit_module::register!(RehearseKubelet);

impl Module for RehearseKubelet {
    const NAMES: &[&str] = &["refit.k8s.rehearse_kubelet"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let session = Session::of(cx)?;
        let (member, rehearsed) = (session.member()?, cx.run_state::<Rehearsed>());
        let host = &member.machine.name;
        let way = Way::of(&session, host)?;
        let Some(&target) = way.kubelets.last() else { return Ok(Outcome::unchanged()) };
        let source = self.patches_src.filter(|folder| !folder.as_os_str().is_empty());
        let settings = self.files.settings(cx)?;
        let patches = patches(cx, &session, &settings, source.as_deref())?;
        // Every node comes by here, and a rehearsal without a patch says nothing of that patch.
        let mut unapplied = skipped_patches(member, &patches, source.as_deref(), target)?;
        if source.is_none() {
            unapplied.extend(missing_patches(member, &settings)?);
        }
        rehearsed.findings.lock().extend(unapplied);
        let Some(set_up) = set_up_of(member, &rehearsed)? else {
            return Ok(Outcome::unchanged());
        };

        let key = (set_up.likeness(member, &patches)?, way.clone(), self.discard_manifest_edits);
        rehearsed.kubelets.share(key, host, target, || {
            let node = Node {
                cx,
                session: &session,
                member,
                origin: Origin::require(cx, self.source)?,
                staging_dir: cx.path(&self.staging_dir)?,
                patches: &patches,
                discards_edits: self.discard_manifest_edits,
            };
            node.try_kubelets(&set_up, &way, &self.dir)
        })
    }
}

/// Nothing if it cannot be told, which the next report then says.
pub(super) fn set_up_of(
    member: &Member,
    rehearsed: &Rehearsed,
) -> Result<Option<SetUp>, KubeError> {
    let set_up = SetUp::on(member)?;
    if set_up.is_none() {
        let why = "systemd shows no unit kubelet, or its unit starts a wrapper and is stopped";
        rehearsed.findings.lock().push(untried(format!("kubelet on {}", member.machine.name), why));
    }
    Ok(set_up)
}

pub(super) fn needs(folder: &str) -> Needs<'_> {
    Needs { name: "kubelet", folder, memory: MEMORY, disk: DISK, addresses: Vec::new() }
}

fn untried(object: String, why: &str) -> Finding {
    let finding = checks::NOT_REHEARSED.warning("a kubelet could not be tried in full");
    let fix = "if its words name a setting, correct that. Else upgrade one of these hosts first, \
               with --limit";
    Finding { fix: fix.to_owned(), ..finding.about(object, why) }
}

/// The releases that a node goes through.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Way {
    /// A lagging worker runs more of these than kubelets.
    kubeadms: BTreeSet<Version>,
    kubelets: BTreeSet<Version>,
}

impl Way {
    fn of(session: &Session<'_>, host: &str) -> Result<Self, KubeError> {
        let (upgrade, mut way) = (session.upgrade()?, Self::default());
        for hop in upgrade.plan.iter().filter(|hop| hop.nodes().any(|it| it == host)) {
            way.kubeadms.extend(hop.catch_up.get(host).into_iter().flatten());
            way.kubeadms.insert(hop.version);
            way.kubelets.insert(hop.version);
        }
        Ok(way)
    }
}

/// Why a node's trials gave no verdict.
pub(super) enum Stop {
    Halt(Halt),
    Failure(Failure),
}

impl From<Halt> for Stop {
    fn from(halt: Halt) -> Self {
        Self::Halt(halt)
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failure(failure)
    }
}

/// The node that holds a trial.
struct Node<'a> {
    cx: &'a Context<'a>,
    session: &'a Session<'a>,
    member: &'a Member,
    origin: Origin,
    staging_dir: String,
    patches: &'a Patches,
    discards_edits: bool,
}

impl Node<'_> {
    /// Ends with the first release that refuses the set-up.
    fn try_kubelets(
        &self,
        set_up: &SetUp,
        way: &Way,
        folder: &str,
    ) -> Result<Vec<(Version, Verdict)>, Stop> {
        let cx = self.cx;
        let sandbox = Sandbox::open(&self.member.machine, cx, &needs(folder))?;
        let configurations =
            if set_up.reads_kubeadms_file() { self.configurations(way)? } else { BTreeMap::new() };
        let rules = Rules::load(&[], cx.files).map_err(Failure::from)?;
        let (program, mut verdicts) = (format!("{}/kubelet", sandbox.scratch()), Vec::new());
        for &version in &way.kubelets {
            cx.status(&format!("trying the kubelet of {version}"));
            self.origin.copy_program(cx, "kubelet", version, &program)?;
            let trial = Trial {
                sandbox: &sandbox,
                program: &program,
                version,
                configuration: configurations.get(&version),
                retired_flags: &rules.flags_that_kubeadm_removes(version.into()),
            };
            let verdict = trial.run(set_up)?;
            let is_refused = matches!(verdict, Verdict::Refused(_));
            verdicts.push((version, verdict));
            if is_refused {
                break;
            }
        }
        Ok(verdicts)
    }

    /// The kubelet's configuration as each kubeadm on the way would leave it.
    fn configurations(&self, way: &Way) -> Result<BTreeMap<Version, serde_json::Value>, Stop> {
        let mut programs = Vec::new();
        for &version in &way.kubeadms {
            let path = staged_path(&self.staging_dir, version);
            if reported_version(self.cx, &path, "kubeadm")? != Some(version) {
                self.origin.stage_kubeadm(self.cx, version, &path)?;
            }
            programs.push((path, version));
        }
        let kubeadms: Vec<_> = programs
            .iter()
            .map(|(program, version)| Kubeadm { program, version: *version })
            .collect();

        // Taken for a worker, a control plane is not asked for its manifests again.
        let member = &Member {
            machine: self.member.machine.clone(),
            node: self.member.node.clone(),
            is_control_plane: false,
            kubelet: None,
            fault: None,
        };
        let stored = &Stored::load(self.session.api()).map_err(Halt::from)?;
        let site = Site { member, stored, patches: self.patches };
        let foreseen =
            site.foresee(&kubeadms, self.discards_edits).map_err(|error| match error {
                KubeError::Command { output, .. } => Halt::failed(
                    "kubeadm",
                    "cannot write the kubelet's file",
                    verdict(&output).join("\n"),
                ),
                KubeError::Patch { file, reason, .. } => {
                    Halt::failed("kubeadm", format!("refuses the patch {file}"), reason)
                }
                other => other.into(),
            })?;
        let written = way.kubeadms.iter().zip(foreseen);
        Ok(written
            .filter_map(|(version, mut all)| Some((*version, all.remove(KUBELET)?)))
            .collect())
    }
}

/// A set-up's likeness, the releases that it meets, and whether hand edits are discarded.
type Key = (String, Way, bool);

/// The run's distinct kubelet set-ups.
#[derive(Default)]
pub(super) struct Kubelets(Mutex<BTreeMap<Key, Arc<Mutex<Group>>>>);

/// The hosts that have one set-up.
#[derive(Default)]
struct Group {
    hosts: BTreeSet<String>,
    verdicts: Option<Vec<(Version, Verdict)>>,
    /// Why the hosts that were asked could not hold the trial.
    obstacles: Vec<Finding>,
}

impl Kubelets {
    /// Counts the host among those of its set-up, and holds their `trial` unless another host has.
    pub fn share(
        &self,
        key: Key,
        host: &str,
        target: Version,
        trial: impl FnOnce() -> Result<Vec<(Version, Verdict)>, Stop>,
    ) -> ModuleResult {
        let group = Arc::clone(self.0.lock().entry(key).or_default());
        // The others wait here while one of them holds the trial.
        let mut group = group.lock();
        group.hosts.insert(host.to_owned());
        if group.verdicts.is_some() || group.obstacles.len() >= MOST_HOSTS_ASKED {
            return Ok(Outcome::unchanged());
        }
        match trial() {
            Ok(verdicts) => group.verdicts = Some(verdicts),
            Err(Stop::Failure(failure)) => return Err(failure),
            Err(Stop::Halt(halt)) => {
                let mut findings = Findings::new(host);
                findings.settle(target, Err(halt))?;
                group.obstacles.extend(findings.all);
            }
        }
        Ok(Outcome::unchanged().with("tried", true))
    }

    /// The hosts of each set-up that has had its trial.
    pub fn tried(&self) -> Vec<BTreeSet<String>> {
        let hosts = |group: &Arc<Mutex<Group>>| {
            let group = group.lock();
            group.verdicts.is_some().then(|| group.hosts.clone())
        };
        self.0.lock().values().filter_map(hosts).collect()
    }

    pub fn take_findings(&self) -> Vec<Finding> {
        let groups = std::mem::take(&mut *self.0.lock());
        groups.values().flat_map(|group| group.lock().findings()).collect()
    }
}

impl Group {
    fn findings(&self) -> Vec<Finding> {
        let hosts: Vec<_> = self.hosts.iter().map(String::as_str).collect();
        let Some((first, others)) = hosts.split_first() else { return Vec::new() };
        let mut findings = Findings::new(first);
        for (version, verdict) in self.verdicts.iter().flatten() {
            let object = format!("kubelet {version} on {first}");
            match verdict {
                Verdict::Accepted => {}
                Verdict::Ignores(words) => {
                    let finding = checks::IGNORED_SETTING.warning("a kubelet ignores a setting");
                    findings.all.push(finding.about(object, words));
                }
                Verdict::Refused(words) => {
                    findings.failed(*version, "kubelet", "does not start", words);
                }
                Verdict::Unknown(why) => findings.all.push(untried(object, why)),
            }
        }
        if self.verdicts.is_none() {
            findings.all.clone_from(&self.obstacles);
        }
        for finding in findings.all.iter_mut().filter(|_| !others.is_empty()) {
            finding.evidence.push_str("\nThese hosts have that kubelet set-up: ");
            finding.evidence.push_str(&hosts.join(", "));
        }
        findings.all
    }
}
