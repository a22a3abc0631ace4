//! Proving a backup: a control plane starts in a sandbox, from the manifests and the snapshot of
//! the jump host's copy.

use std::cell::RefCell;
use std::time::Duration;

use chrono::{SubsecRound, Utc};
use serde_json::json;

use super::{Draft, Proof};
use crate::backup::{Archive, FILES, SNAPSHOT, Shelves, Stored};
use crate::control_plane::COMPONENTS;
use crate::cri::kubelets_socket;
use crate::edits::{Kubeadm, Objects};
use crate::preflight::cluster::Catalogue;
use crate::preflight::{Finding, checks};
use crate::rehearsal::{Findings, Rehearsal, Snapshot, Stage, WRITE_RATE, stand_in_images};
use crate::{Api, KubeError, Machine, etcd};

pub struct Prover<'a> {
    pub shelves: Shelves<'a>,
    /// It need not answer.
    pub api: Api<'a>,
    /// The container runtime's. By default the one that the kubelet uses.
    pub socket: Option<&'a str>,
    /// Where on the node the scratch folder is made.
    pub folder: &'a str,
    pub timeout: Duration,
}

impl Prover<'_> {
    /// Tries one control plane after the other, since the fault may be the machine's. Also gives why
    /// each of those before the last did not do.
    pub fn prove(&self, draft: &Draft) -> Result<(Proof, Vec<String>), KubeError> {
        let mut copies: Vec<_> = draft.copies.iter().collect();
        // A slow disk under etcd's leader slows every write of the cluster.
        copies.sort_by_cached_key(|(machine, _)| !etcd::has_follower(machine));
        let (mut faults, mut has_failed) = (Vec::new(), false);
        for (machine, copy) in copies {
            let why = match self.start(machine, copy, draft.sizes) {
                Ok(proved @ Proof::Proved { .. }) => return Ok((proved, faults)),
                Ok(Proof::Failed { why }) => {
                    has_failed = true;
                    why
                }
                Ok(Proof::Unproved { why }) => why,
                Err(KubeError::Stopped) => return Err(KubeError::Stopped),
                Err(error) => error.to_string(),
            };
            faults.push(format!("on {}, {why}", machine.name));
        }
        let why = faults.join("\n- ");
        Ok((if has_failed { Proof::Failed { why } } else { Proof::Unproved { why } }, Vec::new()))
    }

    fn start(
        &self,
        machine: &Machine,
        copy: &Stored,
        (size, size_in_use): (u64, u64),
    ) -> Result<Proof, KubeError> {
        let mut packed = Vec::new();
        self.shelves.read(copy, FILES, &mut packed)?;
        let (archive, mut pods) = (Archive::unpack(&packed)?, Objects::new());
        for component in COMPONENTS.into_iter().chain(["etcd"]) {
            match archive.manifest_as(component)? {
                Some(pod) => drop(pods.insert(component.to_owned(), pod)),
                None if component == "etcd" => {}
                None => return Ok(Proof::Failed { why: format!("{component} has no manifest") }),
            }
        }
        let server = archive.manifest("kube-apiserver")?.unwrap_or_default();
        let Some(version) = server.version() else {
            return Ok(Proof::Failed { why: "the API server's image names no version".to_owned() });
        };
        let mut stand_ins = Vec::new();
        if let (None, Some(version)) = (pods.get("etcd"), copy.contents.kubeadm) {
            let image = server.spec.containers.first().and_then(|it| it.image.rsplit_once('/'));
            let configuration = json!({"imageRepository": image.map(|(repository, _)| repository)});
            let kubeadm = Kubeadm { program: "kubeadm", version };
            stand_ins = stand_in_images(machine, &[kubeadm], &configuration, None)?;
        }
        let socket = match self.socket {
            Some(socket) => Some(socket.trim_start_matches("unix://").to_owned()),
            None => kubelets_socket(&*machine.host)?,
        };
        let Some(socket) = socket else {
            let why = "no container runtime was found; set cri_socket".to_owned();
            return Ok(Proof::Unproved { why });
        };

        let save =
            |path: &str| self.shelves.deliver_slowly(copy, SNAPSHOT, machine, path, WRITE_RATE);
        let catalogue = RefCell::new(Catalogue::new(self.api.impatient()));
        // The copy is of the same version, so in doubt what it does not serve is of long ago.
        let is_served = |group: Option<&str>, name: &str| {
            catalogue.borrow_mut().serves(group, name).unwrap_or(false)
        };
        let prefix = server.flag("etcd-prefix");
        let rehearsal = Rehearsal {
            machine,
            observer: self.api.observer,
            socket: &socket,
            folder: self.folder,
            timeout: self.timeout,
            stages: &[Stage { version, pods }],
            snapshot: Some(Snapshot {
                size,
                size_in_use,
                prefix,
                save: &save,
                is_served: &is_served,
            }),
            stand_ins: &stand_ins,
        };
        let mut findings = Findings::new(&machine.name);
        let passed = rehearsal.run(&mut findings)?;
        let (blockers, notes): (Vec<_>, Vec<_>) =
            findings.all.into_iter().partition(Finding::blocks);
        let why: Vec<_> =
            blockers.iter().map(|it| format!("{}: {}", it.message, it.evidence)).collect();
        let why = why.join("; ");
        Ok(match passed.first() {
            Some(&(_, objects)) if blockers.is_empty() => Proof::Proved {
                host: machine.name.clone(),
                time: Utc::now().trunc_subsecs(0),
                objects,
                files: copy.contents.files.clone(),
                not_checked: notes.iter().map(Finding::case).collect(),
            },
            _ if blockers.iter().any(|it| it.rule == checks::REHEARSAL.name) => {
                Proof::Failed { why }
            }
            _ => Proof::Unproved { why },
        })
    }
}
