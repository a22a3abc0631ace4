//! What a node had before it was changed.
//!
//! It is a private file on the node: a flag may hold a password, and the API may be down when it is
//! needed.

use std::collections::BTreeMap;

use refit_host::{Attributes, ErrorKind};
use serde::{Deserialize, Serialize};

use crate::edits::KUBELET;
use crate::program::output;
use crate::{KubeError, Machine};

const UNDO: &str = "/var/lib/refit/reconfigure-undo.json";

/// A file as it is to be.
#[derive(Clone, Serialize, Deserialize)]
pub struct File {
    pub path: String,
    /// Nothing if there is to be no such file.
    pub content: Option<String>,
    /// kubeadm's name for what must restart to read it.
    pub target: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// The node has not been seen to work with its new files yet.
    #[default]
    Changing,
    Changed,
    TakingBack,
    TakenBack,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Undo {
    pub stage: Stage,
    /// Why the change failed, if it did on this node.
    pub failure: Option<String>,
    /// Whether the API server reached the kubelet before the change.
    #[serde(default)]
    pub was_reached: bool,
    /// Each file that was written, as it was before.
    pub originals: Vec<File>,
    /// By path, all that refit has written since.
    written: BTreeMap<String, Vec<Option<String>>>,
    /// The targets that are not known to run from their present files. A static pod's has the uid
    /// of the pod that must go.
    pub(super) outgoing: BTreeMap<String, String>,
    /// Whether the checkpoints of the kubelet's CPU and memory managers do not fit both files.
    pub(super) resets_managers: bool,
}

impl File {
    pub fn plain(path: String, content: Option<String>) -> Self {
        Self { path, content, target: None }
    }

    pub fn is_on(&self, machine: &Machine) -> Result<bool, KubeError> {
        Ok(read_exactly(machine, &self.path)? == self.content)
    }

    /// A file keeps its mode and owner. A new one is for root alone.
    pub fn put_on(&self, machine: &Machine) -> Result<(), KubeError> {
        let host = &*machine.host;
        let Some(content) = &self.content else {
            return output(host, &["rm", "-f", "--", &self.path]).map(drop);
        };
        if host.stat(&self.path)?.is_some() {
            return Ok(host.write(
                &host.real_path(&self.path)?,
                &**content,
                Attributes::default(),
            )?);
        }
        let folder = self.path.rsplit_once('/').map_or(".", |(folder, _)| folder);
        output(host, &["mkdir", "-p", "--", folder])?;
        Ok(host.write(&self.path, &**content, Attributes::with_mode(0o600))?)
    }
}

pub(super) fn read_exactly(machine: &Machine, path: &str) -> Result<Option<String>, KubeError> {
    match machine.host.read(path) {
        Err(error) if error.kind() == Some(ErrorKind::NotFound) => Ok(None),
        bytes => String::from_utf8(bytes?)
            .map(Some)
            .map_err(|error| KubeError::unreadable(format!("{path} on {}", machine.name), error)),
    }
}

impl Undo {
    /// Nothing too if a person or an upgrade has written one of its files since. Going back would
    /// then lose their work.
    pub fn load(machine: &Machine) -> Result<Option<Self>, KubeError> {
        let Some(undo) = machine.read_note::<Self>(UNDO)? else { return Ok(None) };
        for original in &undo.originals {
            let now = read_exactly(machine, &original.path)?;
            let written = undo.written.get(&original.path);
            if now != original.content && written.is_none_or(|all| !all.contains(&now)) {
                return Ok(None);
            }
        }
        Ok(Some(undo))
    }

    pub fn save(&self, machine: &Machine) -> Result<(), KubeError> {
        let text = serde_json::to_string(self).map_err(|it| KubeError::unreadable(UNDO, it))?;
        File::plain(UNDO.to_owned(), Some(text)).put_on(machine)
    }

    pub fn has_kubelet(&self) -> bool {
        self.originals.iter().any(|file| file.target.as_deref() == Some(KUBELET))
    }

    /// What leaves the node with no way back.
    pub fn removal() -> File {
        File::plain(UNDO.to_owned(), None)
    }

    /// The file as it was before the change.
    pub(super) fn original(
        &self,
        machine: &Machine,
        path: &str,
    ) -> Result<Option<String>, KubeError> {
        match self.originals.iter().find(|file| file.path == path) {
            Some(file) => Ok(file.content.clone()),
            None => read_exactly(machine, path),
        }
    }

    /// Notes that the file is about to be written.
    pub(super) fn expect(&mut self, machine: &Machine, file: &File) -> Result<(), KubeError> {
        if self.originals.iter().all(|original| original.path != file.path) {
            self.originals
                .push(File { content: read_exactly(machine, &file.path)?, ..file.clone() });
        }
        self.written.entry(file.path.clone()).or_default().push(file.content.clone());
        Ok(())
    }
}
