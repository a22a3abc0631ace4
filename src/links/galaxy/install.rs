//! `ansible-galaxy role install` and `ansible-galaxy collection install`. Scripts search their
//! output for phrases such as `was installed successfully` and `Nothing to do`.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::slice;

use refit_config::Config;
use refit_requirements::{
    Destinations, Fetcher, Kind, Locked, Policy, Present, Requirement, Resolved,
};
use refit_value::source::Diagnostic;
use tempfile::TempDir;

use super::{BAD_OPTIONS, collections_path, fail, hand_over, say, search_path, warn};
use crate::flags::GalaxyFlags;

#[derive(clap::Args)]
struct Shared {
    /// Replace what is already installed
    #[arg(short, long)]
    force: bool,
    /// Replace its dependencies too
    #[arg(long, conflicts_with = "no_deps")]
    force_with_deps: bool,
    /// Leave out the dependencies
    #[arg(short, long)]
    no_deps: bool,
    /// Go on after one that cannot be installed
    #[arg(short, long)]
    ignore_errors: bool,
    #[command(flatten)]
    galaxy: GalaxyFlags,
    /// refit keeps no answers of a server, and checks no signatures
    #[arg(long, aliases = ["clear-response-cache", "disable-gpg-verify"], hide = true)]
    no_cache: bool,
}

#[derive(clap::Args)]
pub struct Roles {
    /// Each as SOURCE[,VERSION[,NAME]]
    #[arg(value_name = "ROLE", conflicts_with = "role_file")]
    names: Vec<String>,
    /// A file of requirements
    #[arg(short, long, value_name = "FILE")]
    role_file: Option<PathBuf>,
    /// Where to install [default: the first of roles_path]
    #[arg(short = 'p', long = "roles-path", value_name = "FOLDER")]
    path: Vec<String>,
    #[command(flatten)]
    shared: Shared,
}

#[derive(clap::Args)]
pub struct Collections {
    /// Each as NAME[:RANGE], an archive, a folder, or git+URL[,REVISION]
    #[arg(value_name = "COLLECTION", conflicts_with = "requirements_file")]
    names: Vec<String>,
    /// A file of requirements
    #[arg(short, long, value_name = "FILE")]
    requirements_file: Option<PathBuf>,
    /// Where to install [default: the first of collections_path]
    #[arg(short = 'p', long = "collections-path", value_name = "FOLDER")]
    path: Option<String>,
    /// Replace those of which there is a newer version
    #[arg(short = 'U', long)]
    upgrade: bool,
    /// Take pre-releases too
    #[arg(long)]
    pre: bool,
    /// Ask no Galaxy server
    #[arg(long)]
    offline: bool,
    #[command(flatten)]
    shared: Shared,
}

struct Installer<'a> {
    config: &'a Config,
    flags: &'a Shared,
    fetcher: Fetcher,
    /// Without a lock, nothing would use a cache again.
    _downloads: TempDir,
}

impl Roles {
    pub fn run(self, config: &Config, is_role_implied: bool) -> Result<ExitCode, Diagnostic> {
        let file = self.role_file.as_deref();
        let Some(all) = requirements(Kind::Role, &self.names, file)? else {
            return Ok(fail("name a role, or a file of requirements with -r", BAD_OPTIONS));
        };
        let (roles, mut collections): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|it| it.kind == Kind::Role);
        if !collections.is_empty() && (!is_role_implied || !self.path.is_empty()) {
            collections.clear();
            if is_role_implied {
                warn(
                    "with -p, the file's collections are left out; use `ansible-galaxy collection install -r`",
                );
            }
        }
        let mut installer = Installer::new(config, &self.shared, file, !collections.is_empty())?;
        if roles.is_empty() && collections.is_empty() {
            say(NOTHING_REQUIRED)?;
        }
        if !roles.is_empty() {
            let folders = search_path(&self.path, &config.roles_path);
            installer.roles(&roles, &Destinations { roles: folders, collections: Vec::new() })?;
        }
        if !collections.is_empty() {
            installer.collections(&collections, &[], Policy::default())?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Collections {
    pub fn run(self, config: &Config) -> Result<ExitCode, Diagnostic> {
        let file = self.requirements_file.as_deref();
        let mut wanted = requirements(Kind::Collection, &self.names, file)?.ok_or_else(|| {
            Diagnostic::invalid("name a collection, or a file of requirements with -r")
        })?;
        wanted.retain(|it| it.kind == Kind::Collection);
        if wanted.is_empty() {
            say(NOTHING_REQUIRED)?;
        } else {
            let Self { upgrade, pre, offline, .. } = self;
            let policy = Policy { upgrade, pre, offline, ..Policy::default() };
            let mut installer = Installer::new(config, &self.shared, file, true)?;
            installer.collections(&wanted, self.path.as_slice(), policy)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

const NOTHING_REQUIRED: &str = "Skipping install, no requirements found";

/// `None` if there are neither names nor a file.
fn requirements(
    kind: Kind,
    names: &[String],
    file: Option<&Path>,
) -> Result<Option<Vec<Requirement>>, Diagnostic> {
    let named = || names.iter().map(|name| Requirement::new(kind, &name.trim().into())).collect();
    let all = file.map_or_else(named, Requirement::read_file)?;
    all.iter().filter_map(|it| it.warning.as_ref()).for_each(|it| warn(&format!("{it:#}")));
    Ok((file.is_some() || !all.is_empty()).then_some(all))
}

impl<'a> Installer<'a> {
    fn new(
        config: &'a Config,
        flags: &'a Shared,
        file: Option<&Path>,
        has_collections: bool,
    ) -> Result<Self, Diagnostic> {
        // These settings ask for signatures to be checked.
        if has_collections && !config.galaxy_warnings.is_empty() {
            hand_over::if_installed("ansible-galaxy")?;
            config.galaxy_warnings.iter().for_each(|it| warn(&format!("{it:#}")));
        }
        let downloads = TempDir::new().map_err(|error| {
            Diagnostic::invalid(format!("cannot make a temporary folder: {error}"))
        })?;
        let base = file.and_then(Path::parent).unwrap_or(Path::new("."));
        let mut fetcher =
            Fetcher::new(downloads.path(), base, flags.galaxy.servers(config)?, warn)?;
        fetcher.policy.as_galaxy = true;
        Ok(Self { config, flags, fetcher, _downloads: downloads })
    }

    fn roles(&self, roles: &[Requirement], to: &Destinations) -> Result<(), Diagnostic> {
        let Shared { force, force_with_deps, no_deps, .. } = *self.flags;
        say("Starting galaxy role install process")?;
        let mut seen: HashSet<_> = roles.iter().map(|role| role.name.clone()).collect();
        let mut pending: VecDeque<_> =
            roles.iter().cloned().map(|it| (it, force || force_with_deps)).collect();
        while let Some((role, force)) = pending.pop_front() {
            let name = role.name.as_deref().unwrap_or_default();
            let present = to.roles.first().and_then(|it| Present::read(Kind::Role, it.join(name)));
            if let Some(Present { version, .. }) = present.filter(|it| it.was_installed && !force) {
                let own = titled(name, version.as_deref());
                match role.version.filter(|wanted| Some(wanted) != version.as_ref()) {
                    Some(wanted) => warn(&format!(
                        "- {own} is already installed - use --force to change version to {wanted}"
                    )),
                    None => say(&format!("- {own} is already installed, skipping."))?,
                }
                continue;
            }
            let installed = self.role(&role, to, roles, force);
            for needed in self.tolerate(installed)?.into_iter().flatten().filter(|_| !no_deps) {
                if seen.insert(needed.name.clone()) {
                    let name = needed.name.as_deref().unwrap_or_default();
                    say(&format!(
                        "- adding dependency: {}",
                        titled(name, needed.version.as_deref())
                    ))?;
                    pending.push_back((needed, force_with_deps));
                }
            }
        }
        Ok(())
    }

    /// Returns its dependencies.
    fn role(
        &self,
        role: &Requirement,
        to: &Destinations,
        requested: &[Requirement],
        force: bool,
    ) -> Result<Vec<Requirement>, Diagnostic> {
        let (locked, needed) = self.fetcher.role(role)?;
        let place = to.place(&locked)?;
        say(&format!("- extracting {} to {}", locked.name, place.display()))?;
        let places = to.install(slice::from_ref(&locked), &self.fetcher, requested, force)?;
        // A folder that stayed may be the user's own, and the note would let any install replace it.
        if places.iter().any(|(_, is_new)| *is_new) {
            locked.note_for_galaxy(&place, &chrono::Utc::now().format("%c").to_string())?;
        }
        say(&format!(
            "- {} was installed successfully",
            titled(&locked.name, locked.version.as_deref())
        ))?;
        Ok(needed)
    }

    fn collections(
        &mut self,
        wanted: &[Requirement],
        path: &[String],
        policy: Policy,
    ) -> Result<(), Diagnostic> {
        let Shared { force, force_with_deps, no_deps, .. } = *self.flags;
        say("Starting galaxy collection install process")?;
        let to =
            Destinations { roles: Vec::new(), collections: collections_path(path, self.config) };
        let present = if force_with_deps { Vec::new() } else { to.present(Kind::Collection) };
        self.fetcher.policy = Policy { present, force, no_deps, as_galaxy: true, ..policy };
        let Resolved { lock, kept } = self.fetcher.resolve(wanted)?;
        if lock.packages.is_empty() && !self.fetcher.policy.upgrade {
            return say(
                "Nothing to do. All requested collections are already installed; --force installs them again.",
            );
        }
        let title = |it: &Locked| format!("{}:{}", it.name, it.version.as_deref().unwrap_or("*"));
        for locked in &kept {
            say(&format!("'{}' is already installed, skipping.", title(locked)))?;
        }
        for locked in &lock.packages {
            say(&format!("Installing '{}' to '{}'", title(locked), to.place(locked)?.display()))?;
            let installed = to.install(
                slice::from_ref(locked),
                &self.fetcher,
                wanted,
                force || force_with_deps,
            );
            if self.tolerate(installed)?.is_some() {
                say(&format!("{} was installed successfully", title(locked)))?;
            }
        }
        Ok(())
    }

    fn tolerate<T>(&self, result: Result<T, Diagnostic>) -> Result<Option<T>, Diagnostic> {
        match result {
            Err(error) if self.flags.ignore_errors => {
                warn(&format!("{error:#}"));
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}

fn titled(role: &str, version: Option<&str>) -> String {
    version.map_or_else(|| role.to_owned(), |version| format!("{role} ({version})"))
}
