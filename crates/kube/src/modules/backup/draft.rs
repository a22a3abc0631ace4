use std::time::Duration;

use chrono::Utc;
use parking_lot::{MappedMutexGuard, MutexGuard};
use refit_event::Event;
use refit_module::{Context, Failure, Module, ModuleResult, Outcome, Params};

use super::Site;
use crate::KubeError;
use crate::backup::NODE_FOLDER;
use crate::backup::scheduled::{Draft, Proof, Prover};
use crate::modules::settings::given;

/// Long enough for an election, or for a member to restart.
const ETCD_PATIENCE: Duration = Duration::from_mins(1);

/// Takes one snapshot of etcd, and puts it with each control plane's files on that node and on the
/// jump host. None of it counts as a backup until `refit.k8s.backup_publish` has run.
#[derive(Params)]
pub struct BackupDraft {}

refit_module::register!(BackupDraft);

impl Module for BackupDraft {
    const NAMES: &[&str] = &["refit.k8s.backup_draft"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let site = Site::of(cx)?;
        site.add(cx, || {
            let patience = ETCD_PATIENCE.min(site.cluster.patience * 2);
            site.cluster.api(cx).wait("a snapshot of etcd", patience).until(|| {
                match site.take(cx) {
                    Err(KubeError::Etcd(error)) => Ok(error.causes),
                    other => other.map(|()| Vec::new()),
                }
            })
        })?;
        Ok(Outcome::new(true))
    }
}

impl Site {
    fn take(&self, cx: &Context<'_>) -> Result<(), KubeError> {
        let (source, jump_host) = (self.source(cx)?, self.jump_host(&[]));
        while jump_host.has(&self.owner.name_at(Utc::now()))? {
            crate::Observer::sleep(cx, Duration::from_secs(1))?;
        }
        let name = self.owner.name_at(Utc::now());
        let mut draft = Draft::new(name, self.owner.uid.clone(), source.lacks);
        draft.sizes = source.sizes;
        let (mut faults, mut last_error) = (source.faults, None);
        for machine in source.machines {
            cx.status(&format!("backing up {}", machine.name));
            let member = self.cluster.member(&machine.name)?;
            if let Err(error) = draft.add(jump_host.shelves, member, source.has_quorum) {
                let fault = cx.sink().mask(&format!("{}: {error}", machine.name));
                draft.record.lacks.push(format!("the files of {fault}"));
                faults.push(fault);
                last_error = Some(error);
            }
        }
        if let Some(error) = last_error.filter(|_| draft.copies.is_empty()) {
            draft.discard(jump_host);
            return Err(error);
        }
        *self.faults.lock() =
            faults.iter().map(|it| format!("it lacks the files of {it}")).collect();
        *self.draft.lock() = Some(draft);
        Ok(())
    }

    fn drafted(&self) -> Result<MappedMutexGuard<'_, Draft>, Failure> {
        MutexGuard::try_map(self.draft.lock(), Option::as_mut)
            .map_err(|_| Failure::new("there is no draft; run refit.k8s.backup_draft first"))
    }
}

/// Starts etcd, the API server, the controller manager and the scheduler on the jump host's copy of
/// the draft, in a sandbox on a control plane, and lists all that it holds. The outcome is recorded
/// with the backup, and a bad one fails `refit.k8s.backup_finish`.
#[derive(Params)]
pub struct BackupProve {
    /// The folder on the node in which the scratch folder is made.
    #[param(default = "/var/lib")]
    dir: String,
    /// The CRI socket. By default the one that the kubelet uses.
    socket: Option<String>,
    /// How long each component may take to be ready.
    #[param(default = 300)]
    timeout: Duration,
}

refit_module::register!(BackupProve);

impl Module for BackupProve {
    const NAMES: &[&str] = &["refit.k8s.backup_prove"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let site = Site::of(cx)?;
        let mut draft = site.drafted()?;
        if site.skips_etcd {
            draft.record.proof = Proof::Unproved { why: "it holds no snapshot".to_owned() };
            return Ok(Outcome::unchanged());
        }
        let prover = Prover {
            shelves: site.jump_host(&[]).shelves,
            api: site.cluster.api(cx),
            socket: given(self.socket.as_ref()),
            folder: &self.dir,
            timeout: self.timeout,
        };
        let (mut proof, passed_over) = prover.prove(&draft)?;
        passed_over.iter().for_each(|why| cx.warn(format!("the proof did not pass {why}")));
        let word = proof.word();
        if let Proof::Failed { why } | Proof::Unproved { why } = &mut proof {
            // It quotes the components, and `backup.json` is never encrypted.
            *why = cx.sink().mask(why);
            site.faults.lock().insert(0, format!("{word}: {why}"));
        }
        draft.record.proof = proof;
        Ok(Outcome::unchanged())
    }
}

/// Gives the draft its name, with its proof in each `backup.json`. Even one that failed is kept,
/// since it may be the best that there is. Returns its `name`, and its `path` on the jump host.
#[derive(Params)]
pub struct BackupPublish {}

refit_module::register!(BackupPublish);

impl Module for BackupPublish {
    const NAMES: &[&str] = &["refit.k8s.backup_publish"];
    const SUPPORTS_CHECK: bool = false;

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let site = Site::of(cx)?;
        let draft = site.drafted()?;
        let faults = site.add(cx, || draft.publish(site.jump_host(&[])))?;
        site.faults.lock().extend(faults.into_iter().flatten());

        let (name, path) = (draft.name.clone(), site.folder.join(&draft.name));
        let hosts: Vec<_> = draft.copies.iter().map(|(machine, _)| machine.name.as_str()).collect();
        let mut lines = vec![format!(
            "The backup {name} is in {} on the jump host, and in {NODE_FOLDER} on {}.",
            site.folder.display(),
            hosts.join(", ")
        )];
        if let Proof::Proved { host, objects, not_checked, .. } = &draft.record.proof {
            lines.push(format!(
                "It is proved: on {host}, a control plane ran on the jump host's copy, and listed \
                 its {objects} objects."
            ));
            lines.extend(not_checked.iter().map(|it| format!("Not checked: {it}")));
        }
        cx.sink().emit(Event::Note { verbosity: 0, host: None, message: &lines.join("\n") });
        drop(draft);
        *site.draft.lock() = None;
        Ok(Outcome::new(true).with("name", name).with("path", path))
    }
}

/// Gives the Lease back. Fails if the backup is not proved although that was tried, or if it lacks a
/// control plane that answered; or if old ones could not be removed.
#[derive(Params)]
pub struct BackupFinish {}

refit_module::register!(BackupFinish);

impl Module for BackupFinish {
    const NAMES: &[&str] = &["refit.k8s.backup_finish"];

    fn run(self, cx: &Context<'_>) -> ModuleResult {
        let site = Site::of(cx)?;
        drop(site.lease.lock().take());
        let (faults, untidy) = (site.faults.lock().clone(), site.untidy.lock().clone());
        KubeError::unless_blocked("the backup is kept, but is not sound", faults)?;
        KubeError::unless_blocked("old backups cannot be removed", untidy)?;
        Ok(Outcome::unchanged())
    }
}
