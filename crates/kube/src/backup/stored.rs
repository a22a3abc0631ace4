//! Finding the copies of a backup, and reading them back.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::{fmt, thread};

use refit_host::{Algorithm, Attributes, Inspect};
use serde::{Deserialize, Serialize};

use super::copy::{Decrypting, Hashing};
use super::{CONTENTS, Contents, NODE_FOLDER, SNAPSHOT, on_node};
use crate::etcd::Paced;
use crate::{KubeError, Machine, Version};

const PIECE: usize = 1 << 20;

/// One copy of one control plane's backup.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stored {
    /// The machine that has it, unless the jump host does.
    pub machine: Option<String>,
    pub folder: String,
    pub contents: Contents,
}

impl fmt::Display for Stored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&located(self.machine.as_deref(), &self.folder))
    }
}

/// As scp would name it.
fn located(machine: Option<&str>, path: &str) -> String {
    machine.map_or_else(|| path.to_owned(), |machine| format!("{machine}:{path}"))
}

/// The places where backups are kept.
#[derive(Clone, Copy)]
pub struct Shelves<'a> {
    pub machines: &'a [&'a Machine],
    /// On the jump host.
    pub folder: &'a Path,
    pub password: Option<&'a str>,
}

impl Shelves<'_> {
    pub fn names(self) -> BTreeSet<String> {
        let remote = self.machines.iter().flat_map(|machine| on_node(machine).unwrap_or_default());
        let local = subfolders(self.folder)
            .filter(|backup| !is_partial(backup) && whole_copies(backup).next().is_some());
        (remote.map(PathBuf::from).chain(local))
            .filter_map(|folder| Some(folder.file_name()?.to_string_lossy().into_owned()))
            .collect()
    }

    /// The whole names of the backups that `before-v1.33.4` can mean. A plan gives only that much,
    /// since the time is the real run's. The nodes go first: the jump host may serve other clusters.
    pub fn completions(self, name: &str) -> BTreeSet<String> {
        if name.strip_prefix("before-").is_none_or(|version| version.parse::<Version>().is_err()) {
            return BTreeSet::new();
        }
        let prefix = format!("{name}-");
        let folders = self.machines.iter().flat_map(|machine| on_node(machine).unwrap_or_default());
        let mut names: BTreeSet<_> =
            folders.filter_map(|folder| Some(folder.rsplit_once('/')?.1.to_owned())).collect();
        if !names.iter().any(|it| it.starts_with(&prefix)) {
            names = self.names();
        }
        names.retain(|it| it.starts_with(&prefix));
        names
    }

    /// Every copy of the backup, those on the nodes first, and why others cannot be read.
    pub fn copies(self, name: &str) -> (Vec<Stored>, Vec<KubeError>) {
        let folder = format!("{NODE_FOLDER}/{name}");
        let remote = self.machines.iter().filter_map(|machine| {
            let text = machine.read(&format!("{folder}/{CONTENTS}")).transpose()?;
            Some((Some(machine.name.clone()), folder.clone(), text.map_err(KubeError::from)))
        });
        let local = whole_copies(&self.folder.join(name)).map(|folder| {
            let path = folder.join(CONTENTS);
            let text =
                fs::read_to_string(&path).map_err(|source| KubeError::Local { path, source });
            (None, folder.display().to_string(), text)
        });
        let (mut copies, mut faults) = (Vec::new(), Vec::new());
        for (machine, folder, text) in remote.chain(local) {
            let place = located(machine.as_deref(), &folder);
            let unreadable = |e| KubeError::unreadable(format!("{place}/{CONTENTS}"), e);
            match text.and_then(|text| serde_json::from_str(&text).map_err(unreadable)) {
                Ok(contents) => copies.push(Stored { machine, folder, contents }),
                Err(fault) => faults.push(fault),
            }
        }
        (copies, faults)
    }

    /// Writes a file of the copy as it was taken, and then fails unless its checksums hold.
    pub fn read(self, copy: &Stored, file: &str, output: impl Write) -> Result<u64, KubeError> {
        let refused = |reason: String| KubeError::Backup { file: format!("{copy}/{file}"), reason };
        let (path, mut output) = (format!("{}/{file}", copy.folder), Hashing::new(output));
        let is_encrypted = copy.machine.is_none() && Path::new(&format!("{path}.enc")).exists();
        let size = match &copy.machine {
            Some(name) => (self.machine(name)?.host.download(&path, &mut output))
                .map_err(|error| refused(error.to_string()))?,
            None => (self.open(&path, is_encrypted))
                .and_then(|file| io::copy(&mut BufReader::with_capacity(PIECE, file), &mut output))
                .map_err(|error| refused(error.to_string()))?,
        };
        let is_sound = copy.contents.files.get(file) == Some(&output.digest())
            && (file != SNAPSHOT || output.ends_with_own_digest());
        match (is_sound, is_encrypted) {
            (true, _) => Ok(size),
            (false, true) => Err(refused(
                "it fails its checksum: backup_password is wrong, or it is damaged".into(),
            )),
            (false, false) => Err(refused("it fails its checksum".into())),
        }
    }

    /// Fails unless each file of the copy still has its checksum. A node's files stay there.
    pub fn verify(self, copy: &Stored) -> Result<(), KubeError> {
        copy.contents.files.keys().try_for_each(|file| match &copy.machine {
            Some(name) => {
                confirm_digest(copy, file, self.machine(name)?, &format!("{}/{file}", copy.folder))
            }
            None => self.read(copy, file, io::sink()).map(drop),
        })
    }

    /// Puts a file of the copy at `path` on a machine, and checks what arrived.
    pub fn deliver(
        self,
        copy: &Stored,
        file: &str,
        to: &Machine,
        path: &str,
    ) -> Result<(), KubeError> {
        self.deliver_slowly(copy, file, to, path, u64::MAX)
    }

    pub fn deliver_slowly(
        self,
        copy: &Stored,
        file: &str,
        to: &Machine,
        path: &str,
        bytes_a_second: u64,
    ) -> Result<(), KubeError> {
        if copy.machine.as_ref() == Some(&to.name) {
            to.host.copy(&format!("{}/{file}", copy.folder), path, Attributes::with_mode(0o600))?;
        } else {
            let local = |source| KubeError::Local { path: file.into(), source };
            to.host.staging(|| {
                let (mut reader, writer) = io::pipe().map_err(local)?;
                let staged = thread::scope(|scope| {
                    let sending = scope.spawn(move || to.host.stage_from(path, &mut reader));
                    let read = self.read(copy, file, Paced::new(writer, bytes_a_second));
                    // A failed upload breaks the pipe, so its error is the cause.
                    let staged = sending.join().unwrap_or_else(|e| std::panic::resume_unwind(e))?;
                    read.map(|_| staged)
                })?;
                Ok::<_, KubeError>(to.host.commit(&staged, path, Attributes::with_mode(0o600))?)
            })?;
        }
        confirm_digest(copy, file, to, path)
    }

    fn machine(&self, name: &str) -> Result<&Machine, KubeError> {
        (self.machines.iter().copied().find(|machine| machine.name == name))
            .ok_or_else(|| KubeError::UnknownNode(name.to_owned()))
    }

    fn open(self, path: &str, is_encrypted: bool) -> io::Result<Box<dyn Read>> {
        if !is_encrypted {
            return Ok(Box::new(File::open(path)?));
        }
        let password =
            self.password.ok_or(io::Error::other("it is encrypted: set backup_password"))?;
        Ok(Box::new(Decrypting::new(password, File::open(format!("{path}.enc"))?)?))
    }
}

fn confirm_digest(copy: &Stored, file: &str, on: &Machine, path: &str) -> Result<(), KubeError> {
    let how = Inspect { follow: false, checksum: Some(Algorithm::Sha256) };
    let digest = on.host.inspect(path, how)?.and_then(|found| found.checksum);
    if digest.as_ref() == copy.contents.files.get(file) {
        return Ok(());
    }
    let reason = "it fails its checksum".to_owned();
    Err(KubeError::Backup { file: format!("{}:{path}", on.name), reason })
}

pub(super) fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).collect::<BTreeSet<_>>().into_iter()
}

fn whole_copies(backup: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    subfolders(backup).filter(|copy| !is_partial(copy) && copy.join(CONTENTS).exists())
}

fn is_partial(folder: &Path) -> bool {
    folder.extension().is_some_and(|end| end == "partial")
}
