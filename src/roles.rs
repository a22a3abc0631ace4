//! `refit roles`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use refit_requirements::{Destinations, Fetcher, Installed, Kind, Lock, Requirement, Servers};
use refit_value::source::{Diagnostic, Problem};

use super::flags::GalaxyFlags;
use super::plain;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// The folder of roles [default: from roles_path]
    #[arg(short = 'p', long, global = true, value_name = "FOLDER")]
    roles_path: Option<PathBuf>,
    /// The folder of collections [default: from collections_path]
    #[arg(long, global = true, value_name = "FOLDER")]
    collections_path: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Install roles and collections with their dependencies, and write a lock file
    Install(Install),
    /// List the installed roles and collections
    List,
}

#[derive(clap::Args)]
struct Install {
    /// Roles to install without a file or a lock, each as SOURCE[,VERSION[,NAME]]
    #[arg(value_name = "ROLE", conflicts_with_all = ["requirements", "locked"])]
    roles: Vec<String>,
    /// A collection to install without a file or a lock; may be repeated
    #[arg(long, value_name = "NAME[:RANGE]", conflicts_with_all = ["requirements", "locked"])]
    collection: Vec<String>,
    /// The file of requirements; the lock lies beside it
    #[arg(short, long, aliases = ["role-file", "requirements-file"], value_name = "FILE")]
    #[arg(default_value = "requirements.yml")]
    requirements: PathBuf,
    /// Install exactly what the lock file says, or fail
    #[arg(long)]
    locked: bool,
    /// Replace a folder even if no install put it there
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    galaxy: GalaxyFlags,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Diagnostic> {
        let config = plain::load_config()?;
        let (roles_path, collections_path) =
            (config.roles_path.clone(), config.collections_path.clone());
        let mut destinations = Destinations {
            roles: self.roles_path.clone().map_or(roles_path, |path| vec![path]),
            collections: self.collections_path.clone().map_or(collections_path, |path| vec![path]),
        };
        let report = match self.command {
            Command::Install(install) => {
                config.galaxy_warnings.iter().for_each(warn);
                let servers = install.galaxy.servers(&config)?;
                // Every failed install exits with 1.
                let failed = |error| Diagnostic { problem: Problem::Invalid, ..error };
                install.run(&destinations, servers).map_err(failed)?
            }
            Command::List => {
                add_project_folder(&mut destinations.roles, "roles", self.roles_path.is_none());
                let collections = &mut destinations.collections;
                add_project_folder(collections, "collections", self.collections_path.is_none());
                destinations.list().iter().map(line).collect()
            }
        };
        plain::print(report.as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Install {
    fn run(self, destinations: &Destinations, servers: Servers) -> Result<String, Diagnostic> {
        let roles = self.roles.iter().map(|role| Requirement::new(Kind::Role, &role.into()));
        let collections =
            self.collection.iter().map(|it| Requirement::new(Kind::Collection, &it.into()));
        let mut requirements = roles.chain(collections).collect::<Result<Vec<_>, _>>()?;
        let has_file = requirements.is_empty();
        if has_file {
            requirements = Requirement::read_file(&self.requirements)?;
        }
        requirements.iter().filter_map(|it| it.warning.as_ref()).for_each(warn);
        let base = self.requirements.parent().unwrap_or(Path::new("."));
        let note = |warning: &str| plain::note(&format!("warning: {warning}"));
        let fetcher = Fetcher::new(&cache()?, base, servers, note)?;
        let lock_file = self.requirements.with_extension("lock");
        let lock = if self.locked {
            let lock = Lock::read(&lock_file, &requirements)?;
            fetcher.restore(&lock, &requirements)?;
            lock
        } else {
            fetcher.resolve(&requirements)?.lock
        };
        let places = destinations.install(&lock.packages, &fetcher, &requirements, self.force)?;
        if has_file && !self.locked {
            lock.write(&lock_file)?;
        }
        let lines = lock.packages.into_iter().zip(places).map(|(locked, (path, is_new))| {
            let (kind, name, version, commit) =
                (locked.kind, locked.name, locked.version, locked.commit);
            let installed = Installed { kind, name, version, commit, path, is_modified: false };
            [if is_new { "installed " } else { "unchanged " }, &line(&installed)].concat()
        });
        Ok(lines.collect())
    }
}

fn warn(warning: &Diagnostic) {
    plain::note(&format!("warning: {warning:#}"));
}

/// Playbooks look beside themselves first.
fn add_project_folder(folders: &mut Vec<PathBuf>, name: &str, is_wanted: bool) {
    if let Ok(folder) = Path::new(name).canonicalize()
        && is_wanted
        && !folders.iter().any(|known| known.canonicalize().is_ok_and(|known| known == folder))
    {
        folders.insert(0, folder);
    }
}

fn line(Installed { kind, name, version, commit, path, is_modified }: &Installed) -> String {
    let commit = commit.as_ref().map(|commit| format!(" ({commit:.12})")).unwrap_or_default();
    let (version, state) =
        (version.as_deref().unwrap_or("-"), if *is_modified { ", modified" } else { "" });
    format!("{kind} {name} {version}{commit} in {}{state}\n", path.display())
}

fn cache() -> Result<PathBuf, Diagnostic> {
    let xdg = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let folder = xdg.or_else(|| Some(env::home_dir()?.join(".cache")));
    let homeless =
        || Diagnostic::invalid("there is no home folder for the cache").help("set XDG_CACHE_HOME");
    Ok(folder.ok_or_else(homeless)?.join("refit/roles"))
}
