//! The steps of a restore on one machine. Each does what is left of it, and can be repeated.

use super::progress::{Progress, Stage};
use super::{ControlPlane, Part, Tool};
use crate::host::Command;
use crate::kube::backup::{self, FILES, SNAPSHOT, Shelves, mode};
use crate::kube::control_plane::COMPONENTS;
use crate::kube::machine::MANIFESTS;
use crate::kube::program::output;
use crate::kube::{KubeError, Machine};

/// A machine and its part.
pub struct Work<'a> {
    pub machine: &'a Machine,
    pub part: &'a Part,
}

impl Work<'_> {
    /// Builds a control plane's new data beside the old, and claims the machine for this run. Tells
    /// whether the revision is bumped. `run` runs the command that builds.
    pub fn prepare<E: From<KubeError>>(
        &self,
        shelves: Shelves<'_>,
        tool: Tool<'_>,
        run: impl FnOnce(Command) -> Result<(), E>,
    ) -> Result<bool, E> {
        let Part { attempt, binaries, control_plane, .. } = self.part;
        let begun = Progress::load(self.machine)?.filter(|begun| begun.attempt == *attempt);
        let (stage, is_bumped) = match (begun, control_plane) {
            (_, None) => (Stage::Prepared, false),
            (Some(begun), _) => (begun.stage, begun.is_bumped),
            (None, Some(own)) => {
                let (command, is_bumped) = self.stage(own, shelves, tool)?;
                run(command)?;
                (Stage::Prepared, is_bumped)
            }
        };
        let (attempt, run, binaries) = (attempt.clone(), self.part.run.clone(), binaries.clone());
        Progress { attempt, run, stage, binaries, is_bumped }.save(self.machine)?;
        Ok(is_bumped)
    }

    fn stage(
        &self,
        own: &ControlPlane,
        shelves: Shelves<'_>,
        tool: Tool<'_>,
    ) -> Result<(Command, bool), KubeError> {
        let (machine, attempt) = (self.machine, &self.part.attempt);
        let folder = own.etcd.data.staging(attempt);
        own.etcd.data.remove_stagings(machine)?;
        machine.host.make_directory(&folder, mode(0o700))?;
        let program = tool.choose(machine, &folder)?;
        for (copy, file) in [(&own.files, FILES), (&own.snapshot, SNAPSHOT)] {
            shelves.deliver(copy, file, machine, &format!("{folder}/{file}"))?;
        }
        let taken = own.snapshot.contents.taken;
        Ok((program.command(machine, &folder, &own.etcd, attempt, taken)?, program.can_bump))
    }

    /// Stops what must not meet the restored data: a control plane, and a kubelet that is to be
    /// replaced. `end_pod` ends the static pod of a component.
    pub fn stop<E: From<KubeError>>(
        &self,
        end_pod: impl Fn(&str) -> Result<(), E>,
    ) -> Result<bool, E> {
        let progress = self.progress()?;
        let replaces_kubelet = self.part.binaries.values().any(|names| names.contains("kubelet"));
        let own = self.part.control_plane.as_ref();
        if progress.stage >= Stage::Replaced || (own.is_none() && !replaces_kubelet) {
            return Ok(false);
        }
        if let Some(own) = own {
            self.keep_files(own)?;
        }
        self.advance(progress, Stage::Stopped)?;
        output(&*self.machine.host, &["systemctl", "stop", "kubelet"])?;
        // The API server goes before its etcd. Without manifests, not even a reboot starts them.
        for component in COMPONENTS.into_iter().chain(["etcd"]).filter(|_| own.is_some()) {
            let manifest = format!("{MANIFESTS}/{component}.yaml");
            self.machine.host.remove(&manifest, false).map_err(KubeError::from)?;
            end_pod(component)?;
        }
        Ok(true)
    }

    /// Archives the files that the backup's will replace, once.
    fn keep_files(&self, own: &ControlPlane) -> Result<(), KubeError> {
        let (host, aside) = (&*self.machine.host, own.etcd.data.aside(&self.part.attempt));
        let (archive, mut present) = (format!("{aside}/{FILES}"), Vec::new());
        host.make_directory(&aside, mode(0o700))?;
        for root in &own.roots {
            present.extend(host.lstat(root)?.map(|_| root.clone()));
        }
        if present.is_empty() || host.stat(&archive)?.is_some() {
            return Ok(());
        }
        let partial = format!("{archive}.partial");
        backup::pack(self.machine, &present, &partial)?;
        host.set_attributes(&partial, mode(0o600), false)?;
        Ok(host.rename(&partial, &archive)?)
    }

    /// Puts a stopped control plane's new data and old files in place.
    pub fn replace(&self) -> Result<bool, KubeError> {
        let (progress, attempt) = (self.progress()?, &self.part.attempt);
        let own = match (&self.part.control_plane, progress.stage) {
            (None, _) | (_, Stage::Replaced | Stage::Done) => return Ok(false),
            (Some(own), Stage::Stopped) => own,
            (Some(_), Stage::Prepared) => return Err(self.refusal("it has not been stopped")),
        };
        own.etcd.data.swap(self.machine, attempt)?;
        let archive = format!("{}/{FILES}", own.etcd.data.staging(attempt));
        let kept: Vec<_> = own
            .kept
            .iter()
            .map(|path| format!("--exclude={}", path.trim_start_matches('/')))
            .collect();
        let mut argv = vec!["tar", "-xzf", &archive, "-C", "/"];
        argv.extend(kept.iter().map(String::as_str));
        output(&*self.machine.host, &argv)?;
        // A power cut must not leave the note without what it speaks of.
        output(&*self.machine.host, &["sync", "-f", &own.etcd.data.path, MANIFESTS])?;
        self.advance(progress, Stage::Replaced).map(|()| true)
    }

    pub fn finish(&self) -> Result<bool, KubeError> {
        let progress = self.progress()?;
        if let Some(own) = &self.part.control_plane {
            own.etcd.data.remove_stagings(self.machine)?;
        }
        self.advance(progress, Stage::Done).map(|()| true)
    }

    fn progress(&self) -> Result<Progress, KubeError> {
        match Progress::load(self.machine)? {
            Some(progress) if progress.run == self.part.run => Ok(progress),
            Some(_) => Err(self.refusal("another run has begun a restore there")),
            None => Err(self.refusal("it has not been prepared")),
        }
    }

    fn advance(&self, progress: Progress, stage: Stage) -> Result<(), KubeError> {
        Progress { stage, ..progress }.save(self.machine)
    }

    fn refusal(&self, cause: &str) -> KubeError {
        let what = format!("this run cannot go on with {}", self.machine.name);
        KubeError::Blocked { what, causes: vec![cause.to_owned()] }
    }
}
