//! The steps of a restore on one machine. Each does what is left of it, and can be repeated.

use refit_host::{Attributes, Command};

use super::data::DataFolder;
use super::progress::{Progress, Stage};
use super::{Part, Tool};
use crate::backup::{self, FILES, SNAPSHOT, Shelves};
use crate::control_plane::COMPONENTS;
use crate::etcd::unit;
use crate::machine::MANIFESTS;
use crate::program::output;
use crate::{KubeError, Machine};

/// A machine and its part.
pub struct Work<'a> {
    pub machine: &'a Machine,
    pub part: &'a Part,
}

impl Work<'_> {
    /// Builds an etcd member's new data beside the old, and claims the machine for this run. Tells
    /// whether the revision is bumped. `run` runs the command that builds.
    pub fn prepare<E: From<KubeError>>(
        &self,
        shelves: Shelves<'_>,
        tool: Tool<'_>,
        run: impl FnOnce(Command) -> Result<(), E>,
    ) -> Result<bool, E> {
        let Part { attempt, binaries, external, .. } = self.part;
        let begun = Progress::load(self.machine)?.filter(|begun| begun.attempt == *attempt);
        let (stage, is_bumped) = match (begun, self.part.folder()) {
            (_, None) => (Stage::Prepared, false),
            (Some(begun), _) => (begun.stage, begun.is_bumped),
            (None, Some(folder)) => match self.stage(&folder, shelves, tool)? {
                Some((command, is_bumped)) => {
                    run(command).map(|()| (Stage::Prepared, is_bumped))?
                }
                None => (Stage::Prepared, false),
            },
        };
        let (attempt, run, binaries) = (attempt.clone(), self.part.run.clone(), binaries.clone());
        let external = external.as_ref().map(|own| own.etcd.clone());
        Progress { attempt, run, stage, binaries, is_bumped, external }.save(self.machine)?;
        Ok(is_bumped)
    }

    /// Brings the machine its files of the backup. Gives the command that builds a member's data.
    fn stage(
        &self,
        beside: &DataFolder,
        shelves: Shelves<'_>,
        tool: Tool<'_>,
    ) -> Result<Option<(Command, bool)>, KubeError> {
        let (machine, attempt) = (self.machine, &self.part.attempt);
        let folder = beside.staging(attempt);
        beside.remove_stagings(machine)?;
        machine.host.make_directory(&folder, Attributes::with_mode(0o700))?;
        let deliver =
            |copy, file| shelves.deliver(copy, file, machine, &format!("{folder}/{file}"));
        if let Some(own) = &self.part.control_plane {
            deliver(&own.files, FILES)?;
        }
        let Some((etcd, snapshot)) = self.part.etcd() else { return Ok(None) };
        let program = tool.choose(machine, &folder)?;
        deliver(snapshot, SNAPSHOT)?;
        let command = program.command(machine, &folder, etcd, attempt, snapshot.contents.taken)?;
        Ok(Some((command, program.can_bump)))
    }

    /// Stops what must not meet the restored data: a control plane, an external etcd's member, and
    /// a kubelet that is to be replaced. `end_pod` ends the static pod of a component.
    pub fn stop<E: From<KubeError>>(
        &self,
        end_pod: impl Fn(&str) -> Result<(), E>,
    ) -> Result<bool, E> {
        let progress = self.progress()?;
        let own = self.part.control_plane.as_ref();
        let stops_kubelet =
            own.is_some() || self.part.binaries.values().any(|names| names.contains("kubelet"));
        if progress.stage >= Stage::Replaced || (!stops_kubelet && self.unit().is_none()) {
            return Ok(false);
        }
        if let Some(aside) = self.part.aside() {
            self.keep_files(own.map_or(&[], |own| &own.roots), &aside)?;
        }
        self.advance(progress, Stage::Stopped)?;
        if stops_kubelet {
            output(&*self.machine.host, &["systemctl", "stop", "kubelet"])?;
        }
        // The API server goes before its etcd. Without manifests, not even a reboot starts them.
        let stacked = own.and_then(|own| own.etcd.as_ref()).map(|_| "etcd");
        for component in COMPONENTS.into_iter().filter(|_| own.is_some()).chain(stacked) {
            let manifest = format!("{MANIFESTS}/{component}.yaml");
            self.machine.host.remove(&manifest, false).map_err(KubeError::from)?;
            end_pod(component)?;
        }
        self.unit().map(|name| unit::hold(self.machine, name)).transpose()?;
        Ok(true)
    }

    /// Archives the files that the backup's will replace, once.
    fn keep_files(&self, roots: &[String], aside: &str) -> Result<(), KubeError> {
        let host = &*self.machine.host;
        let (archive, mut present) = (format!("{aside}/{FILES}"), Vec::new());
        host.make_directory(aside, Attributes::with_mode(0o700))?;
        for root in roots {
            present.extend(host.lstat(root)?.map(|_| root.clone()));
        }
        if present.is_empty() || host.stat(&archive)?.is_some() {
            return Ok(());
        }
        let partial = format!("{archive}.partial");
        backup::pack(self.machine, &present, &partial)?;
        host.set_attributes(&partial, Attributes::with_mode(0o600), false)?;
        Ok(host.rename(&partial, &archive)?)
    }

    /// Puts a stopped machine's new data and old files in place.
    pub fn replace(&self) -> Result<bool, KubeError> {
        let (progress, attempt) = (self.progress()?, &self.part.attempt);
        let folder = match (self.part.folder(), progress.stage) {
            (None, _) | (_, Stage::Replaced | Stage::Done) => return Ok(false),
            (Some(folder), Stage::Stopped) => folder,
            (Some(_), Stage::Prepared) => return Err(self.refusal("it has not been stopped")),
        };
        // A power cut must not leave the note without what it speaks of.
        let mut sync = vec!["sync", "-f"];
        if let Some((etcd, _)) = self.part.etcd() {
            folder.swap(self.machine, attempt, etcd.account.as_deref())?;
            sync.push(&folder.path);
        }
        if let Some(own) = &self.part.control_plane {
            let archive = format!("{}/{FILES}", folder.staging(attempt));
            let kept: Vec<_> = (own.kept.iter())
                .map(|path| format!("--exclude={}", path.trim_start_matches('/')))
                .collect();
            let mut argv = vec!["tar", "-xzf", &archive, "-C", "/"];
            argv.extend(kept.iter().map(String::as_str));
            output(&*self.machine.host, &argv)?;
            sync.push(MANIFESTS);
        }
        output(&*self.machine.host, &sync)?;
        self.advance(progress, Stage::Replaced).map(|()| true)
    }

    /// Starts an external etcd's member on its new data.
    pub fn start(&self) -> Result<bool, KubeError> {
        match (self.unit(), self.progress()?.stage) {
            (None, _) => Ok(false),
            (Some(name), Stage::Replaced | Stage::Done) => {
                unit::release(self.machine, name).map(|()| true)
            }
            (Some(_), _) => Err(self.refusal("its data has not been replaced")),
        }
    }

    pub fn finish(&self) -> Result<bool, KubeError> {
        let progress = self.progress()?;
        self.part.folder().map(|folder| folder.remove_stagings(self.machine)).transpose()?;
        self.advance(progress, Stage::Done).map(|()| true)
    }

    fn unit(&self) -> Option<&str> {
        self.part.external.as_ref()?.etcd.unit.as_deref()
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
