//! Puts what is in the cache where playbooks find it, and lists what is there.

use std::path::{Path, PathBuf};
use std::{fs, io};

use refit_value::source::Diagnostic;
use refit_value::{map, yaml};
use tempfile::TempDir;

use super::package::{self, Package};
use super::requirement::field;
use super::tree::{self, RECEIPT};
use super::{Fetcher, Kind, Locked, Requirement, Result, cannot, without_logins};

const GALAXY_RECEIPT: &str = "meta/.galaxy_install_info";
const COLLECTIONS: &str = "ansible_collections";

/// The folders that are searched. An install goes to the first.
pub struct Destinations {
    pub roles: Vec<PathBuf>,
    pub collections: Vec<PathBuf>,
}

pub struct Installed {
    pub kind: Kind,
    pub name: String,
    pub version: Option<String>,
    pub commit: Option<String>,
    pub path: PathBuf,
    /// Its files are no longer those that refit installed.
    pub is_modified: bool,
}

/// A folder where a role or a collection belongs, whoever put it there. Its files are not checked.
#[derive(Clone)]
pub struct Present {
    pub name: String,
    pub version: Option<String>,
    pub path: PathBuf,
    /// An install made it, so it is not the user's own work.
    pub was_installed: bool,
}

/// A new folder, written beside the one that it replaces. After the swap it holds the old one.
struct Staged {
    work: TempDir,
    place: PathBuf,
}

impl Destinations {
    /// Installs all or nothing. For each package, gives its place and whether that changed.
    ///
    /// With `force`, a package may replace a folder of the user's own, if `requested` names it.
    pub fn install(
        &self,
        packages: &[Locked],
        from: &Fetcher,
        requested: &[Requirement],
        force: bool,
    ) -> Result<Vec<(PathBuf, bool)>> {
        let (mut staged, mut places) = (Vec::new(), Vec::new());
        for locked in packages {
            let place = self.place(locked)?;
            let is_same = tree::checksum(&place).is_ok_and(|found| found == locked.sha256);
            // Without a receipt it may be the very folder that the requirement names.
            let is_current = is_same && receipt(&place).is_none_or(|old| old == *locked);
            if !is_current {
                let is_requested = requested.iter().any(|it| it.names(locked));
                let source = from.local(&locked.source);
                check_replaceable(&place, locked.kind, &source, is_requested, force)?;
                let noted = Some(locked).filter(|_| !from.policy.as_galaxy);
                let new = Staged::new(&from.cached(locked), noted, &place);
                staged.push(new.map_err(cannot("write", &place))?);
            }
            places.push((place, !is_current));
        }
        for (done, next) in staged.iter().enumerate() {
            if let Err(error) = next.swap() {
                staged.iter().take(done).for_each(|earlier| drop(earlier.swap()));
                return Err(cannot("replace", &next.place)(error));
            }
        }
        Ok(places)
    }

    pub fn list(&self) -> Vec<Installed> {
        let roles = self.roles.iter().flat_map(|folder| tree::children(folder));
        let namespaces = self.collections.iter().flat_map(|it| tree::children(&collections_in(it)));
        let collections = namespaces.flat_map(|namespace| tree::children(&namespace));
        roles
            .map(|path| (Kind::Role, path))
            .chain(collections.map(|path| (Kind::Collection, path)))
            .filter(|(kind, path)| package::is_package(*kind, path))
            .map(|(kind, path)| describe(kind, path))
            .collect()
    }

    /// In the order of the search.
    pub fn present(&self, kind: Kind) -> Vec<Present> {
        let folders =
            |parent: &PathBuf| tree::children(parent).into_iter().filter(|it| it.is_dir());
        let parents = match kind {
            Kind::Role => self.roles.clone(),
            Kind::Collection => {
                self.collections.iter().flat_map(|it| folders(&collections_in(it))).collect()
            }
        };
        parents.iter().flat_map(folders).filter_map(|path| Present::read(kind, path)).collect()
    }

    pub fn place(&self, locked: &Locked) -> Result<PathBuf> {
        let Locked { kind, name, .. } = locked;
        let place = match kind {
            Kind::Role => self.roles.first().map(|folder| folder.join(name)),
            Kind::Collection => {
                self.collections.first().map(|it| collections_in(it).join(name.replace('.', "/")))
            }
        };
        place.ok_or_else(|| Diagnostic::invalid(format!("`{kind}s_path` names no folder")))
    }
}

impl Present {
    /// `None` if the folder's name rules it out.
    pub fn read(kind: Kind, path: PathBuf) -> Option<Self> {
        let own = path.file_name()?.to_str()?;
        let (name, version) = match kind {
            Kind::Role => {
                let noted = package::first_document(&path, &[GALAXY_RECEIPT]).unwrap_or_default();
                let version = field(&noted, "version").or_else(|| receipt(&path)?.version);
                (Some(own.to_owned()).filter(|name| !name.starts_with('.'))?, version)
            }
            Kind::Collection => {
                let parts = [path.parent()?.file_name()?.to_str()?, own];
                let is_name = |part: &&str| {
                    !part.starts_with('_') && part.chars().all(|c| c.is_alphanumeric() || c == '_')
                };
                let name = parts.iter().all(is_name).then(|| parts.join("."))?;
                (name, Package::read(kind, &path).unwrap_or_default().version)
            }
        };
        Some(Self { name, version, was_installed: was_installed(&path), path })
    }

    pub fn is_role(&self) -> bool {
        package::is_package(Kind::Role, &self.path)
    }
}

impl Locked {
    /// Writes the file by which ansible-galaxy knows the version of the role in `place`.
    pub fn note_for_galaxy(&self, place: &Path, date: &str) -> Result<()> {
        let (file, version) = (place.join(GALAXY_RECEIPT), self.version.as_deref().unwrap_or(""));
        let text = yaml::dump(&map! { "install_date" => date, "version" => version }.into());
        fs::create_dir_all(place.join("meta"))
            .and_then(|()| fs::write(&file, text))
            .map_err(cannot("write", &file))
    }
}

impl Requirement {
    fn names(&self, locked: &Locked) -> bool {
        let is_its_source = || without_logins(&self.source) == locked.source;
        self.kind == locked.kind
            && self.name.as_ref().map_or_else(is_its_source, |name| *name == locked.name)
    }
}

impl Staged {
    fn new(cached: &Path, receipt: Option<&Locked>, place: &Path) -> io::Result<Self> {
        let parent = place.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(parent)?;
        let work = tempfile::Builder::new().prefix(".refit-").tempdir_in(parent)?;
        let new = work.path().join("tree");
        tree::copy(cached, &new)?;
        if let Some(locked) = receipt {
            fs::write(new.join(RECEIPT), serde_json::to_string_pretty(locked)? + "\n")?;
        }
        Ok(Self { work, place: place.to_owned() })
    }

    /// Exchanges the staged folder and the installed one. Either may be absent, so a second call undoes the first.
    fn swap(&self) -> io::Result<()> {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        let (waiting, aside) = (self.work.path().join("tree"), self.work.path().join("aside"));
        if self.place.symlink_metadata().is_err() {
            return fs::rename(waiting, &self.place);
        }
        if waiting.symlink_metadata().is_err() {
            return fs::rename(&self.place, waiting);
        }
        if renameat_with(CWD, &waiting, CWD, &self.place, RenameFlags::EXCHANGE).is_ok() {
            return Ok(());
        }
        // Not every file system can exchange.
        fs::rename(&self.place, &aside)?;
        fs::rename(&waiting, &self.place).inspect_err(|_| drop(fs::rename(&aside, &self.place)))?;
        fs::rename(aside, waiting)
    }
}

fn was_installed(place: &Path) -> bool {
    [RECEIPT, GALAXY_RECEIPT, "MANIFEST.json"].iter().any(|it| place.join(it).exists())
}

/// Scripts and Molecule give `--force` as a habit, so it must not cost anybody a project.
fn check_replaceable(
    place: &Path,
    kind: Kind,
    source: &Path,
    is_requested: bool,
    force: bool,
) -> Result<()> {
    let Ok(metadata) = place.symlink_metadata() else { return Ok(()) };
    let is_own = !was_installed(place);
    let holds = |path: &Path| match (path.canonicalize(), place.canonicalize()) {
        (Ok(path), Ok(place)) => path.starts_with(place),
        _ => false,
    };
    let is_empty = || place.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    let objection = if metadata.is_symlink() {
        // Only the link is replaced.
        None
    } else if place.join(".git").exists() {
        Some("is a git checkout".to_owned())
    } else if is_own && holds(source) {
        Some("holds the source of the install".to_owned())
    } else if is_own && !package::is_package(kind, place) && !is_empty() {
        Some(format!("exists, and is no {kind}"))
    } else {
        None
    };
    if let Some(objection) = objection {
        let error = Diagnostic::invalid(format!("{} {objection}", place.display()));
        return Err(error.help("an install would delete it; move it away, or install elsewhere"));
    }
    if is_own && !is_requested {
        let message =
            format!("{} is your own {kind}, and is wanted only as a dependency", place.display());
        let help = "move it away, install elsewhere, or name it too and give --force to replace it";
        return Err(Diagnostic::invalid(message).help(help));
    }
    if is_own && !force {
        let message = format!("{} exists, and no install put it there", place.display());
        return Err(Diagnostic::invalid(message).help("give --force to replace it"));
    }
    Ok(())
}

fn collections_in(folder: &Path) -> PathBuf {
    if folder.ends_with(COLLECTIONS) { folder.to_owned() } else { folder.join(COLLECTIONS) }
}

fn receipt(place: &Path) -> Option<Locked> {
    serde_json::from_slice(&fs::read(place.join(RECEIPT)).ok()?).ok()
}

fn describe(kind: Kind, path: PathBuf) -> Installed {
    if let Some(Locked { name, version, commit, sha256, .. }) = receipt(&path) {
        let is_modified = !tree::checksum(&path).is_ok_and(|found| found == sha256);
        return Installed { kind, name, version, commit, path, is_modified };
    }
    let package = Package::read(kind, &path).unwrap_or_default();
    let galaxy = package::first_document(&path, &[GALAXY_RECEIPT]).unwrap_or_default();
    let folder = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let version = package.version.or_else(|| field(&galaxy, "version"));
    Installed {
        kind,
        name: package.name.unwrap_or(folder),
        version,
        commit: None,
        path,
        is_modified: false,
    }
}
