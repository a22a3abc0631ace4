use std::cell::RefCell;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};
use serde_json::Value;

use super::Rehearsed;
use crate::edits::{Kubeadm, Site, Stored, file_of};
use crate::etcd::Etcd;
use crate::kubeadm::verdict;
use crate::modules::binaries::staged_path;
use crate::modules::cluster::etcd::is_skipped;
use crate::modules::cluster::params::KubeadmFiles;
use crate::modules::cluster::session::Session;
use crate::modules::images::socket_of;
use crate::modules::preflight::patches;
use crate::preflight::cluster::Catalogue;
use crate::rehearsal::{Findings, Rehearsal, Snapshot, Stage, WRITE_RATE, stand_in_images};
use crate::{KubeError, Machine, Version};

/// Starts each hop's etcd, API server, controller manager and scheduler on the control plane, from
/// the manifests that the upgrade would write, where they can reach and change nothing. What it
/// finds is left to `refit.k8s.rehearsal_report`.
#[derive(Params)]
pub struct RehearseControlPlane {
    /// The versions that the node goes through.
    #[param(required)]
    hops: Vec<Version>,
    /// Start on a snapshot of the cluster and list all that it holds, instead of on an empty etcd.
    snapshot: bool,
    /// Where `refit.k8s.kubeadm_stage` has put each hop's kubeadm.
    #[param(default = "/usr/local/kubernetes")]
    staging_dir: String,
    #[param(flatten)]
    files: KubeadmFiles,
    /// A folder on the jump host whose patches are yet to be copied to the node.
    patches_src: Option<PathBuf>,
    /// Let kubeadm drop what was put into the manifests by hand.
    discard_manifest_edits: bool,
    #[param(flatten)]
    venue: Venue,
}

/// Where a copy of a control plane runs, and how long it is waited for.
#[derive(Params)]
pub struct Venue {
    /// The folder on the node in which the scratch folder is made.
    #[param(default = "/var/lib")]
    pub dir: String,
    /// The CRI socket. By default the one that the kubelet uses.
    socket: Option<String>,
    /// How long each component may take to be ready.
    #[param(default = 300)]
    timeout: Duration,
}

refit_module::register!(RehearseControlPlane);

impl Module for RehearseControlPlane {
    const NAMES: &[&str] = &["refit.k8s.rehearse_control_plane"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let (session, began) = (Session::of(cx)?, Instant::now());
        let mut findings = Findings::new(&session.member()?.machine.name);
        let has_snapshot = self.snapshot && !is_skipped(cx, &session.cluster)?;
        if self.snapshot && !has_snapshot {
            findings.not_checked("the cluster's objects", "skip_external_etcd allows no snapshot");
        }
        let passed =
            Self { snapshot: has_snapshot, ..self }.rehearse(cx, &session, &mut findings)?;
        if !findings.has_blocker() {
            let hops: Vec<_> = passed.iter().map(|(version, _)| version.to_string()).collect();
            let data = match passed.last() {
                Some((_, objects)) if has_snapshot => format!("a copy of {objects} objects"),
                _ => "an empty etcd".to_owned(),
            };
            let (hops, seconds) = (hops.join(", then "), began.elapsed().as_secs());
            cx.progress(&format!("the control plane of {hops} ran on {data} ({seconds} s)"));
        }
        let (rehearsed, host) = (cx.run_state::<Rehearsed>(), &session.member()?.machine.name);
        for (version, _) in passed {
            rehearsed.control_planes.lock().entry(version).or_default().insert(host.clone());
        }
        rehearsed.findings.lock().extend(findings.all);
        Ok(Outcome::unchanged())
    }
}

impl RehearseControlPlane {
    fn rehearse(
        self,
        cx: &Context<'_>,
        session: &Session<'_>,
        findings: &mut Findings,
    ) -> Result<Vec<(Version, u64)>, Failure> {
        let (member, settings) = (session.member()?, self.files.settings(cx)?);
        let (machine, stored) = (&member.machine, Stored::load(session.api())?);
        let Some(&target) = self.hops.last() else { return Ok(Vec::new()) };
        let staging = cx.path(&self.staging_dir)?;
        let programs: Vec<_> = self.hops.iter().map(|hop| staged_path(&staging, *hop)).collect();
        let kubeadms: Vec<_> = (programs.iter().zip(&self.hops))
            .map(|(program, &version)| Kubeadm { program, version })
            .collect();

        cx.status("asking each hop's kubeadm for its manifests");
        let source = self.patches_src.filter(|folder| !folder.as_os_str().is_empty());
        let patches = patches(cx, session, &settings, source.as_deref())?;
        let site = Site { member, stored: &stored, patches: &patches };
        let mut refused = |version, what: &str, words: &str| {
            findings.failed(version, "kubeadm", what, words);
            let object = format!("the control plane on {}", machine.name);
            findings.not_checked(object, "it has no manifests");
            Ok(Vec::new())
        };
        let foreseen = match site.foresee(&kubeadms, self.discard_manifest_edits) {
            Err(KubeError::Command { command, output }) => {
                let hop = kubeadms.iter().find(|kubeadm| command.contains(kubeadm.program));
                let version = hop.map_or(target, |kubeadm| kubeadm.version);
                return refused(
                    version,
                    "cannot write the manifests",
                    &verdict(&output).join("\n"),
                );
            }
            Err(KubeError::Patch { kubeadm, file, reason }) => {
                return refused(kubeadm, &format!("refuses the patch {file}"), &reason);
            }
            other => other?,
        };
        let mut stages: Vec<_> = (self.hops.iter().zip(foreseen))
            .map(|(&version, pods)| Stage { version, pods })
            .collect();
        keep_etcd(machine, &mut stages, settings.upgrades_etcd())?;
        self.venue.run(cx, session, &stages, kubeadms, self.snapshot, findings)
    }
}

impl Venue {
    /// Starts the stages on the task's host. The `kubeadms` may name a stand-in for an external etcd.
    pub fn run(
        &self,
        cx: &Context<'_>,
        session: &Session<'_>,
        stages: &[Stage],
        mut kubeadms: Vec<Kubeadm<'_>>,
        has_snapshot: bool,
        findings: &mut Findings,
    ) -> Result<Vec<(Version, u64)>, Failure> {
        let machine = &session.member()?.machine;
        let etcd =
            has_snapshot.then(|| Etcd::ask(&[machine])).transpose().map_err(KubeError::from)?;
        let mut stand_ins = Vec::new();
        if stages.iter().any(|stage| !stage.pods.contains_key("etcd")) {
            let installed = machine.kubeadm_version();
            kubeadms.splice(..0, installed.map(|version| Kubeadm { program: "kubeadm", version }));
            let members = etcd.iter().flat_map(|etcd| &etcd.members);
            let version = members.filter_map(|member| member.version).max();
            let stored = Stored::load(session.api())?;
            stand_ins = stand_in_images(machine, &kubeadms, &stored.cluster, version)?;
        }

        let server = machine.manifest("kube-apiserver")?.unwrap_or_default();
        let catalogue = RefCell::new(Catalogue::new(session.api().impatient()));
        let save = |path: &str| {
            etcd.iter().try_for_each(|etcd| etcd.save_snapshot_slowly(path, WRITE_RATE))
        };
        // In doubt the objects count as lost.
        let is_served = |group: Option<&str>, name: &str| {
            catalogue.borrow_mut().serves(group, name).unwrap_or(true)
        };
        let sizes = etcd.as_ref().map(Etcd::database_size).transpose()?;
        let rehearsal = Rehearsal {
            machine,
            observer: cx,
            socket: &socket_of(cx, self.socket.as_ref())?,
            folder: &self.dir,
            timeout: self.timeout,
            stages,
            snapshot: sizes.map(|(size, size_in_use)| Snapshot {
                size,
                size_in_use,
                prefix: server.flag("etcd-prefix"),
                save: &save,
                is_served: &is_served,
            }),
            stand_ins: &stand_ins,
        };
        Ok(rehearsal.run(findings)?)
    }
}

/// kubeadm leaves etcd's manifest alone if it is told to, or if its own etcd is older.
fn keep_etcd(machine: &Machine, stages: &mut [Stage], is_upgraded: bool) -> Result<(), KubeError> {
    let path = file_of("etcd");
    let Some(text) = machine.read(&path)? else { return Ok(()) };
    let running: Value = crate::api::from_yaml(&path, &text)?;
    let version = |pod: &Value| Version::of_image(pod["spec"]["containers"][0]["image"].as_str()?);
    for written in stages.iter_mut().filter_map(|stage| stage.pods.get_mut("etcd")) {
        if !is_upgraded || version(written) < version(&running) {
            written.clone_from(&running);
        }
    }
    Ok(())
}
