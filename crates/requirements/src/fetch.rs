//! Brings roles and collections into the cache.

use std::fs;
use std::path::{Path, PathBuf};

use refit_config::expand_user;
use refit_value::source::{Diagnostic, Problem};

use super::package::{self, Package};
use super::requirement::Via;
use super::{
    Kind, Lock, Locked, Policy, Requirement, Result, Servers, archive, cannot, git, source_tree,
    tree, without_logins,
};

pub struct Fetcher {
    cache: PathBuf,
    /// A relative path that the current folder lacks is taken from here.
    base: PathBuf,
    pub(super) servers: Servers,
    pub policy: Policy,
    pub(super) warn: fn(&str),
}

impl Fetcher {
    pub fn new(cache: &Path, base: &Path, servers: Servers, warn: fn(&str)) -> Result<Self> {
        let cache = fs::create_dir_all(cache)
            .and_then(|()| cache.canonicalize())
            .map_err(cannot("make", cache))?;
        Ok(Self { cache, base: base.to_owned(), servers, policy: Policy::default(), warn })
    }

    pub(super) fn cached(&self, locked: &Locked) -> PathBuf {
        self.cache.join(&locked.sha256)
    }

    /// Makes sure that the cache has exactly what is locked. It fetches only what the cache lacks,
    /// but always looks at a folder or an archive that is on this machine.
    pub fn restore(&self, lock: &Lock, requirements: &[Requirement]) -> Result<()> {
        let is_at_hand = |it: &Locked| it.via == Via::Path && self.local(&it.source).exists();
        for locked in lock.packages.iter().filter(|it| is_at_hand(it) || !self.is_whole(&it.sha256))
        {
            // The lock holds no password, but the requirement may.
            let mut sources = requirements.iter().map(|requirement| &requirement.source);
            let source = sources.find(|source| without_logins(source) == locked.source);
            let pinned = Requirement {
                kind: locked.kind,
                via: locked.via,
                source: source.unwrap_or(&locked.source).clone(),
                version: locked.commit.clone(),
                name: Some(locked.name.clone()),
                server: None,
                dependents_server: None,
                position: None,
                warning: None,
            };
            if !self.fetch(&pinned)?.iter().any(|(found, _)| found.sha256 == locked.sha256) {
                let why = Diagnostic::invalid("its files do not have the checksum in the lock");
                return Err(blame(&pinned, why).help("install without --locked, to accept them"));
            }
        }
        Ok(())
    }

    /// One role, and the roles that it depends on, which are not fetched.
    pub fn role(&self, wanted: &Requirement) -> Result<(Locked, Vec<Requirement>)> {
        let (locked, package) = self.fetch(wanted)?.pop().expect("a role has one root");
        let roles = package.dependencies.into_iter().filter(|it| it.kind == Kind::Role);
        Ok((locked, roles.collect()))
    }

    pub(super) fn fetch(&self, wanted: &Requirement) -> Result<Vec<(Locked, Package)>> {
        self.try_fetch(wanted).map_err(|error| blame(wanted, error))
    }

    fn try_fetch(&self, wanted: &Requirement) -> Result<Vec<(Locked, Package)>> {
        let work = tempfile::tempdir_in(&self.cache).map_err(cannot("write to", &self.cache))?;
        let (folder, origin) = self.obtain(wanted, work.path())?;
        let mut found = Vec::new();
        for (index, mut root) in package::roots(wanted.kind, &folder)?.into_iter().enumerate() {
            if self.policy.as_galaxy
                && wanted.kind == Kind::Collection
                && source_tree::is_one(&root)
            {
                // Only the user's own folder may have links to any file of this machine.
                let bounds =
                    if folder.starts_with(work.path()) { work.path() } else { Path::new("/") };
                let built = work.path().join(format!("built-{index}"));
                source_tree::build(&root, bounds, &built, self.warn)?;
                root = built;
            }
            let sha256 =
                self.keep(&root).map_err(|error| Diagnostic::invalid(error.to_string()))?;
            let package = Package::read(wanted.kind, &self.cache.join(&sha256))?;
            let locked = Locked {
                name: package.name.clone().unwrap_or_else(|| origin.name.clone()),
                version: package.version.clone().or_else(|| origin.version.clone()),
                sha256,
                ..origin.clone()
            };
            locked.check()?;
            found.push((locked, package));
        }
        Ok(found)
    }

    /// Gives a folder of the files, and the part of the lock entry that says where they are from.
    fn obtain(&self, wanted: &Requirement, work: &Path) -> Result<(PathBuf, Locked)> {
        let Requirement { kind, source, version, .. } = wanted;
        let mut origin = Locked {
            kind: *kind,
            name: wanted.name.clone().unwrap_or_default(),
            via: wanted.via,
            source: without_logins(source),
            version: version.clone(),
            commit: None,
            sha256: String::new(),
        };
        let (mut file, mut inside) = (work.join("archive"), "");
        let local = self.local(source);
        if wanted.via == Via::Path
            && *kind == Kind::Role
            && version.is_some()
            && local.join(".git").exists()
        {
            origin.via = Via::Git;
        }
        match origin.via {
            Via::Path if local.is_dir() => return Ok((local, origin)),
            Via::Path => file = local,
            Via::Url => self.servers.download(source, &file)?,
            Via::Git => {
                let (address, folder) = source.split_once('#').unwrap_or((source, ""));
                inside = folder.trim_matches('/');
                let local = Some(self.local(address)).filter(|path| path.exists());
                let address = local.map_or_else(|| address.into(), |it| it.display().to_string());
                let revision = version.as_deref().unwrap_or("HEAD");
                origin.commit = Some(git::export(&address, revision, work, &file)?);
            }
            // A lock names the archive itself.
            Via::Galaxy if source.contains("://") => self.servers.download_locked(source, &file)?,
            Via::Galaxy => {
                let (hub, release) = self.servers.find(wanted, &self.policy)?;
                hub.download(&release.address, release.sha256.as_deref(), &file)?;
                origin.source = hub.public_address(&release.address);
                origin.version = Some(release.version);
            }
        }
        let unpacked = work.join("unpacked");
        archive::unpack(&file, &unpacked).map_err(cannot("unpack", Path::new("it")))?;
        let folder =
            unpacked.join(inside).canonicalize().ok().filter(|it| it.starts_with(&unpacked));
        let folder =
            folder.ok_or_else(|| Diagnostic::invalid(format!("it has no folder {inside}")))?;
        Ok((folder, origin))
    }

    /// Copies a folder into the cache, and returns its checksum.
    fn keep(&self, root: &Path) -> std::io::Result<String> {
        let work = tempfile::tempdir_in(&self.cache)?;
        let copy = work.path().join("tree");
        tree::copy(root, &copy)?;
        let sha256 = tree::checksum(&copy)?;
        if !self.is_whole(&sha256) {
            drop(fs::remove_dir_all(self.cache.join(&sha256)));
            // Another install may have put the same there first.
            fs::rename(copy, self.cache.join(&sha256))
                .or_else(|error| if self.is_whole(&sha256) { Ok(()) } else { Err(error) })?;
        }
        Ok(sha256)
    }

    fn is_whole(&self, sha256: &str) -> bool {
        tree::checksum(&self.cache.join(sha256)).is_ok_and(|found| found == sha256)
    }

    pub(super) fn local(&self, source: &str) -> PathBuf {
        let path = PathBuf::from(expand_user(source.trim_start_matches("file://")));
        if path.exists() { path } else { self.base.join(path) }
    }
}

/// Names the requirement that an error belongs to. Its line is not quoted if that holds a password.
pub(super) fn blame(wanted: &Requirement, error: Diagnostic) -> Diagnostic {
    let message = format!("cannot install the {wanted}: {}", without_logins(&error.message));
    let is_safe = |line: &str| without_logins(line) == line;
    let position = wanted.position.clone().filter(|at| at.line_text().is_none_or(is_safe));
    let problem =
        if error.problem == Problem::Unsupported { error.problem } else { Problem::Invalid };
    Diagnostic {
        position: error.position.or(position),
        help: error.help,
        ..Diagnostic::new(problem, message)
    }
}
