//! The files in a role's folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use refit_config::normalise;
use refit_config::vault::Files;
use refit_value::source::Diagnostic;
use refit_value::yaml::Node;
use refit_value::{Map, Value};

use super::RoleRequest;
use super::fields::{Fields, list};
use super::locate::RoleFolder;

const EXTENSIONS: [&str; 3] = ["yml", "yaml", "json"];

pub struct RoleFiles {
    pub folder: RoleFolder,
    pub defaults: Map,
    pub vars: Map,
    pub tasks: Option<Arc<Node>>,
    pub handlers: Option<Arc<Node>>,
    pub dependencies: Vec<Node>,
    pub collections: Vec<String>,
    pub allow_duplicates: bool,
    pub argument_specs: Value,
}

impl RoleFiles {
    pub fn read(
        files: &Files,
        folder: RoleFolder,
        request: &RoleRequest,
    ) -> Result<Self, Diagnostic> {
        let root = folder.path.clone();
        let yaml = |path: Option<PathBuf>| path.map(|path| files.yaml(&path)).transpose();
        let variables = |path: Option<PathBuf>| {
            path.map_or_else(|| Ok(Map::new()), |path| read_variables(files, &path))
        };
        let mut role = Self {
            folder,
            defaults: variables(entry_point(&root, "defaults", request.defaults_from.as_deref())?)?,
            vars: variables(entry_point(&root, "vars", request.vars_from.as_deref())?)?,
            tasks: yaml(entry_point(&root, "tasks", request.tasks_from.as_deref())?)?,
            handlers: yaml(entry_point(&root, "handlers", request.handlers_from.as_deref())?)?,
            dependencies: Vec::new(),
            collections: Vec::new(),
            allow_duplicates: false,
            argument_specs: Value::Null,
        };
        if let Some(meta) = yaml(entry_point(&root, "meta", None)?)? {
            role.read_meta(&meta)?;
        }
        if let Some(specs) = yaml(existing(&root.join("meta"), "argument_specs", false))? {
            role.argument_specs =
                specs.to_value().get("argument_specs").cloned().unwrap_or_default();
        }
        Ok(role)
    }

    fn read_meta(&mut self, meta: &Node) -> Result<(), Diagnostic> {
        if !meta.to_value().is_truthy() {
            return Ok(());
        }
        let mut fields = Fields::of(meta, "a role's meta/main.yml")?;
        if let Some(node) = fields.node("dependencies") {
            self.dependencies = list(node, "`dependencies`")?.to_vec();
        }
        self.collections = fields.values("collections").iter().map(Value::to_string).collect();
        self.allow_duplicates = fields.flag("allow_duplicates", false)?;
        self.argument_specs = fields.value("argument_specs").unwrap_or_default();
        fields.node("galaxy_info");
        fields.finish()
    }
}

/// `main` in a part of the role, if it is there, or else the file that was asked for by name.
fn entry_point(root: &Path, part: &str, name: Option<&str>) -> Result<Option<PathBuf>, Diagnostic> {
    let may_be_folder = ["defaults", "vars"].contains(&part);
    match (existing(&root.join(part), name.unwrap_or("main"), may_be_folder), name) {
        (None, Some(name)) => {
            Err(Diagnostic::syntax(format!("Could not find specified file in role: {part}/{name}")))
        }
        (Some(found), Some(name)) if leaves(&found, &root.join(part)) => {
            Err(Diagnostic::syntax(format!(
                "`{part}_from` cannot be {name}, as it is not inside the expected role path {part}/"
            )))
        }
        (found, _) => Ok(found),
    }
}

/// Judged by the names alone, so a link may lead anywhere.
fn leaves(path: &Path, folder: &Path) -> bool {
    !normalise(path).starts_with(normalise(folder))
}

fn existing(folder: &Path, name: &str, may_be_folder: bool) -> Option<PathBuf> {
    let names =
        EXTENSIONS.map(|extension| format!("{name}.{extension}")).into_iter().chain([name.into()]);
    names
        .map(|name| folder.join(name))
        .find(|path| path.is_file() || (may_be_folder && path.is_dir()))
}

/// A file of variables, or a folder of them in the order of their names.
fn read_variables(files: &Files, path: &Path) -> Result<Map, Diagnostic> {
    let Ok(entries) = path.read_dir() else { return files.variables(path) };
    let is_variables = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let known = path.extension().is_none_or(|end| EXTENSIONS.iter().any(|known| end == *known));
        known && !name.starts_with('.') && !name.ends_with('~')
    };
    let mut paths: Vec<_> =
        entries.flatten().map(|entry| entry.path()).filter(is_variables).collect();
    paths.sort();
    let mut all = Map::new();
    for path in paths {
        all.update(&read_variables(files, &path)?);
    }
    Ok(all)
}
