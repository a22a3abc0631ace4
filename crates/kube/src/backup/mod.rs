//! A control plane's backup: an etcd snapshot and its files, on the node and on the jump host.
//!
//! Each copy is made under another name and then renamed, so one that exists is whole.

mod archive;
mod copy;
pub mod scheduled;
mod stored;

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

pub use archive::Archive;
use chrono::{DateTime, SubsecRound, Utc};
use copy::{Encrypting, Hashing};
use serde::{Deserialize, Serialize};
pub use stored::{Shelves, Stored};

use refit_host::{Algorithm, Attributes, FileKind, Inspect};

use super::etcd::Etcd;
use super::program::output;
use super::{Api, KubeError, Machine, Member, Version, kubeadm};

pub const NODE_FOLDER: &str = "/var/backups/refit";
pub const SNAPSHOT: &str = "etcd.db";
pub const FILES: &str = "files.tar.gz";
const CONTENTS: &str = "backup.json";
const USUAL_FILES: [&str; 3] =
    ["/etc/kubernetes", "/var/lib/kubelet/config.yaml", "/var/lib/kubelet/kubeadm-flags.env"];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Contents {
    pub node: String,
    pub taken: DateTime<Utc>,
    pub control_plane: Option<Version>,
    pub kubelet: Option<Version>,
    pub kubeadm: Option<Version>,
    /// The SHA-256 of each file, before any encryption.
    pub files: BTreeMap<String, String>,
    /// The files in the archive that only a static pod's flag has brought there. Something else looks
    /// after them, and may have replaced a key since, so a restore writes only those that are missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub further_files: Vec<String>,
    /// An upgrade's backup has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scheduled: Option<scheduled::Record>,
}

impl Contents {
    /// Those of a folder on a node, if they can be read.
    pub fn on(machine: &Machine, folder: &str) -> Option<Self> {
        serde_json::from_str(&machine.read(&format!("{folder}/{CONTENTS}")).ok()??).ok()
    }

    pub fn covers_etcd(&self) -> bool {
        self.files.contains_key(SNAPSHOT)
    }

    fn text(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }
}

pub struct Backup<'a> {
    pub name: &'a str,
    /// On the jump host.
    pub folder: &'a Path,
    pub password: Option<&'a str>,
    pub covers_etcd: bool,
}

impl Backup<'_> {
    /// Makes the copies that do not exist yet, and tells whether there were any.
    pub fn ensure(&self, api: Api<'_>, member: &Member) -> Result<(Contents, bool), KubeError> {
        let machine = &member.machine;
        let remote = format!("{NODE_FOLDER}/{}", self.name);
        let local = self.folder.join(self.name).join(&machine.name);
        let stored = machine.read(&format!("{remote}/{CONTENTS}"))?;
        let contents = match &stored {
            Some(text) => {
                serde_json::from_str(text).map_err(|e| KubeError::unreadable(&remote, e))?
            }
            None => take(api, member, &remote, self.covers_etcd)?,
        };
        let must_fetch = !local.exists();
        if must_fetch {
            self.fetch(machine, &remote, &contents, &local)?;
        }
        Ok((contents, must_fetch || stored.is_none()))
    }

    fn fetch(
        &self,
        machine: &Machine,
        remote: &str,
        contents: &Contents,
        local: &Path,
    ) -> Result<(), KubeError> {
        let partial = local.with_added_extension("partial");
        let at = |source| KubeError::Local { path: partial.clone(), source };
        if partial.exists() {
            fs::remove_dir_all(&partial).map_err(at)?;
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&partial).map_err(at)?;
        let create = |name: &str| {
            OpenOptions::new()
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(partial.join(name))
                .map_err(at)
        };
        for name in [SNAPSHOT, FILES] {
            let Some(digest) = contents.files.get(name) else { continue };
            let file = create(&format!("{name}{}", self.password.map_or("", |_| ".enc")))?;
            let mut copy = Hashing::new(self.protected(&file).map_err(at)?);
            let source = format!("{remote}/{name}");
            machine.host.download(&source, &mut copy)?;
            if copy.digest() != *digest || (name == SNAPSHOT && !copy.ends_with_own_digest()) {
                let reason =
                    format!("it fails its checksum; remove {remote} to take the backup again");
                return Err(KubeError::unreadable(format!("{source} on {}", machine.name), reason));
            }
            file.sync_all().map_err(at)?;
        }
        machine.host.download(&format!("{remote}/{CONTENTS}"), &mut create(CONTENTS)?)?;
        fs::rename(&partial, local).map_err(at)
    }

    fn protected<'a>(&self, file: &'a fs::File) -> io::Result<Box<dyn Write + 'a>> {
        Ok(match self.password {
            Some(password) => Box::new(Encrypting::new(password, file)?),
            None => Box::new(file),
        })
    }
}

fn take(
    api: Api<'_>,
    member: &Member,
    folder: &str,
    covers_etcd: bool,
) -> Result<Contents, KubeError> {
    let (machine, partial) = (&member.machine, format!("{folder}.partial"));
    let save = |path: &str| {
        api.wait(format!("a snapshot of etcd on {}", machine.name), api.patience).until(|| {
            match Etcd::ask(&[machine])
                .map_err(KubeError::from)
                .and_then(|it| it.save_snapshot(path))
            {
                Err(KubeError::Etcd(error)) => Ok(error.causes),
                other => other.map(|()| Vec::new()),
            }
        })
    };
    let contents = fill(member, &partial, covers_etcd.then_some(save))?;
    machine.host.rename(&partial, folder)?;
    Ok(contents)
}

/// Makes a new folder on the node with all of its backup. `save` puts the snapshot at a path.
fn fill(
    member: &Member,
    partial: &str,
    save: Option<impl FnOnce(&str) -> Result<(), KubeError>>,
) -> Result<Contents, KubeError> {
    let (machine, host) = (&member.machine, &*member.machine.host);
    host.remove(partial, true)?;
    host.make_directory(partial, Attributes::with_mode(0o700))?;

    let mut made = vec![FILES];
    let further_files = archive(machine, &format!("{partial}/{FILES}"))?;
    if let Some(save) = save {
        save(&format!("{partial}/{SNAPSHOT}"))?;
        made.push(SNAPSHOT);
    }

    let mut files = BTreeMap::new();
    for name in made {
        let path = format!("{partial}/{name}");
        host.set_attributes(&path, Attributes::with_mode(0o600), false)?;
        let found =
            host.inspect(&path, Inspect { follow: false, checksum: Some(Algorithm::Sha256) })?;
        files.insert(name.to_owned(), found.and_then(|file| file.checksum).unwrap_or_default());
    }
    let contents = Contents {
        node: member.node.clone(),
        taken: Utc::now().trunc_subsecs(0),
        control_plane: machine.manifest("kube-apiserver")?.and_then(|pod| pod.version()),
        kubelet: machine.kubelet_version(),
        kubeadm: machine.kubeadm_version(),
        files,
        further_files,
        scheduled: None,
    };
    host.write(&format!("{partial}/{CONTENTS}"), contents.text(), Attributes::with_mode(0o600))?;
    Ok(contents)
}

/// The manifests and kubeconfigs, with the PKI and the encryption configuration wherever they are.
/// Returns the further files that it holds because a static pod's flag names them.
fn archive(machine: &Machine, destination: &str) -> Result<Vec<String>, KubeError> {
    let server = machine.manifest("kube-apiserver")?.unwrap_or_default();
    let on_node = |flag| server.host_path(server.flag(flag)?);
    let pki = on_node("client-ca-file").and_then(|file| Some(file.rsplit_once('/')?.0.to_owned()));
    let own = USUAL_FILES.map(String::from).into_iter().chain(pki);
    let mut paths = Vec::new();
    for path in own.chain(on_node("encryption-provider-config")) {
        add_root(machine, &mut paths, path)?;
    }
    let count_of_own = paths.len();
    for path in machine.manifests()?.iter().flat_map(|(_, pod)| pod.flag_paths()) {
        if machine.host.stat(&path)?.is_some_and(|it| it.kind == FileKind::File) {
            add_root(machine, &mut paths, path)?;
        }
    }
    pack(machine, &paths, destination)?;
    Ok(paths.split_off(count_of_own))
}

/// Adds both a link and what it points to, or the archive would hold a link and no keys.
fn add_root(machine: &Machine, roots: &mut Vec<String>, path: String) -> Result<(), KubeError> {
    for path in [machine.host.real_path(&path)?, path] {
        let is_covered = roots.iter().any(|root| Path::new(&path).starts_with(root));
        if !is_covered && machine.host.stat(&path)?.is_some() {
            roots.push(path);
        }
    }
    Ok(())
}

/// Archives these paths of the node, less kubeadm's own backups.
pub(super) fn pack(
    machine: &Machine,
    paths: &[String],
    destination: &str,
) -> Result<(), KubeError> {
    let excluded = format!("--exclude={}", kubeadm::LEFTOVERS.trim_start_matches('/'));
    // A file that is named by two paths must be restorable by either alone.
    let mut argv = vec!["tar", "-czf", destination, "--hard-dereference", "-C", "/", &excluded];
    argv.extend(paths.iter().map(|path| path.trim_start_matches('/')));
    output(&*machine.host, &argv).map(drop)
}

/// The folders of the whole backups on a node.
pub fn on_node(machine: &Machine) -> Result<Vec<String>, KubeError> {
    let found = machine.host.glob(&format!("{NODE_FOLDER}/*/{CONTENTS}"))?;
    let folders = found.iter().filter_map(|path| Some(path.rsplit_once('/')?.0.to_owned()));
    Ok(folders.filter(|folder| !folder.ends_with(".partial")).collect())
}

/// Of the upgrades' backups on a node and of each kind of kubeadm's, all but the newest.
pub fn superseded(machine: &Machine) -> Result<Vec<String>, KubeError> {
    let mut ours = on_node(machine)?;
    ours.retain(|folder| !folder.starts_with(&format!("{NODE_FOLDER}/{}", scheduled::PREFIX)));
    ours.sort_by_key(|folder| folder.rsplit('-').next().map(str::to_owned));
    ours.pop();
    let theirs = kubeadm::leftovers(machine)?;
    let kind = |path: &str| path.split(|c: char| c.is_ascii_digit()).next().map(str::to_owned);
    let older = theirs.iter().zip(theirs.iter().skip(1)).filter(|(a, b)| kind(a) == kind(b));
    ours.extend(older.map(|(path, _)| path.clone()));
    Ok(ours)
}
