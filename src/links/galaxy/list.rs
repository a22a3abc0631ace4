//! `ansible-galaxy role list` and `ansible-galaxy collection list`.

use std::path::Path;
use std::process::ExitCode;

use refit_config::Config;
use refit_requirements::{Destinations, Kind, Present};
use refit_value::source::Diagnostic;
use refit_value::{Map, Value, map, yaml};

use super::{BAD_OPTIONS, collections_path, fail, say, search_path, warn};
use crate::plain;

#[derive(clap::Args)]
pub struct Roles {
    /// Only this role
    name: Option<String>,
    /// A folder to list before those of roles_path
    #[arg(short = 'p', long = "roles-path", value_name = "FOLDER")]
    path: Vec<String>,
}

#[derive(clap::Args)]
pub struct Collections {
    /// Only this collection
    name: Option<String>,
    /// A folder to list before those of collections_path
    #[arg(short = 'p', long = "collections-path", value_name = "FOLDER")]
    path: Vec<String>,
    #[arg(long, value_enum, default_value_t = Format::Human)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Human,
    Json,
    Yaml,
}

impl Roles {
    pub fn run(self, config: &Config) -> Result<ExitCode, Diagnostic> {
        let (folders, absent): (Vec<_>, Vec<_>) =
            search_path(&self.path, &config.roles_path).into_iter().partition(|it| it.is_dir());
        let line = |role: &Present| {
            say(&format!(
                "- {}, {}",
                role.name,
                role.version.as_deref().unwrap_or("(unknown version)")
            ))
        };
        for folder in &folders {
            let only = Destinations { roles: vec![folder.clone()], collections: Vec::new() };
            let mut roles = only.present(Kind::Role);
            roles.retain(|role| {
                self.name.as_ref().map_or_else(|| role.is_role(), |it| *it == role.name)
            });
            if self.name.is_none() || !roles.is_empty() {
                say(&format!("# {}", folder.display()))?;
                roles.iter().try_for_each(line)?;
                if self.name.is_some() {
                    return Ok(ExitCode::SUCCESS);
                }
            }
        }
        self.name.iter().for_each(|name| warn(&format!("- the role {name} was not found")));
        absent.iter().for_each(|folder| warn_of_absent(folder));
        if folders.is_empty() {
            return Ok(fail(
                "- None of the provided paths were usable; name one with --roles-path",
                BAD_OPTIONS,
            ));
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Collections {
    pub fn run(self, config: &Config) -> Result<ExitCode, Diagnostic> {
        if let Some(name) = self.name.as_ref().filter(|name| name.split('.').count() != 2) {
            return Err(Diagnostic::invalid(format!(
                "`{name}` is not of the form NAMESPACE.COLLECTION"
            )));
        }
        let given = search_path(&self.path, &[]);
        given.iter().filter(|it| !it.is_dir()).for_each(|folder| warn_of_absent(folder));
        let collections = collections_path(&self.path, config);
        let mut all = Destinations { roles: Vec::new(), collections }.present(Kind::Collection);
        all.retain(|it| self.name.as_ref().is_none_or(|name| *name == it.name));
        all.sort_by(|one, other| one.path.cmp(&other.path));
        all.dedup_by(|one, other| one.path == other.path);
        let folders = || all.chunk_by(|one, other| root(one) == root(other));
        let data = || -> Value {
            let entry = |it: &Present| (it.name.clone(), map! { "version" => version(it) });
            let folder = |members: &[Present]| {
                (root(&members[0]), members.iter().map(entry).collect::<Map>())
            };
            folders().map(folder).collect::<Map>().into()
        };
        let text = match self.format {
            Format::Json => serde_json::json!(data()).to_string() + "\n",
            Format::Yaml => yaml::dump(&data()),
            Format::Human => {
                let names = all.iter().map(|it| it.name.len()).fold("Collection".len(), usize::max);
                let versions =
                    all.iter().map(|it| version(it).len()).fold("Version".len(), usize::max);
                let row =
                    |name: &str, version: &str| format!("{name:names$} {version:versions$}\n");
                let head =
                    row("Collection", "Version") + &row(&"-".repeat(names), &"-".repeat(versions));
                let table = |members: &[Present]| {
                    let rows: String =
                        members.iter().map(|it| row(&it.name, version(it))).collect();
                    format!("\n# {}\n{head}{rows}", root(&members[0]))
                };
                folders().map(table).collect()
            }
        };
        plain::print(text.as_bytes())?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Its `ansible_collections` folder.
fn root(collection: &Present) -> String {
    collection.path.ancestors().nth(2).unwrap_or(&collection.path).display().to_string()
}

fn version(collection: &Present) -> &str {
    collection.version.as_deref().unwrap_or("*")
}

fn warn_of_absent(folder: &Path) {
    warn(&format!("- the configured path {} does not exist.", folder.display()));
}
