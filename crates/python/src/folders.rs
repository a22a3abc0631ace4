//! The user's own modules and plugins, as far as can be told without Python.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexSet;
use refit_config::Config;
use regex::Regex;

/// Files in a `library/` that are no modules. PowerShell runs only on Windows.
const NOT_MODULES: [&str; 12] =
    ["pyc", "pyo", "swp", "bak", "rpm", "md", "txt", "rst", "yml", "yaml", "ini", "ps1"];

#[derive(Clone)]
pub struct OwnModule {
    pub path: PathBuf,
    pub is_action: bool,
}

/// As in Ansible, a folder counts for the rest of the run, and the first file of a name wins.
#[derive(Default)]
pub struct Folders {
    pub entered: IndexSet<PathBuf>,
    /// The `ansible_collections` folders.
    pub collections: Vec<PathBuf>,
    /// For each kind that has any files, the names that those seem to define.
    pub plugins: HashMap<&'static str, HashSet<String>>,
    pub callbacks: Vec<PathBuf>,
    modules: HashMap<String, PathBuf>,
    /// Those of the settings, which rank below those of playbooks and roles.
    configured_modules: HashMap<String, PathBuf>,
    actions: HashMap<String, PathBuf>,
}

impl Folders {
    pub fn new(config: &Config) -> Self {
        let mut folders = Self::default();
        config.library.iter().for_each(|at| add_modules(&mut folders.configured_modules, at, 2));
        config.action_plugins.iter().for_each(|at| add_modules(&mut folders.actions, at, 0));
        for (kind, paths) in [
            ("filter", &config.filter_plugins),
            ("test", &config.test_plugins),
            ("lookup", &config.lookup_plugins),
            ("inventory", &config.inventory_plugins),
            ("vars", &config.vars_plugins),
            ("cache", &config.cache_plugins),
            ("connection", &config.connection_plugins),
        ] {
            paths.iter().for_each(|path| folders.add_plugins(kind, path));
        }
        folders.callbacks.extend(config.callback_plugins.iter().flat_map(|at| python_files(at)));
        let roots = config.collections_path.iter();
        folders.collections.extend(roots.map(|root| root.join("ansible_collections")));
        folders
    }

    pub fn enter(&mut self, folder: &Path) {
        if !self.entered.insert(folder.to_owned()) {
            return;
        }
        let plugins = |kind: &str| folder.join(format!("{kind}_plugins"));
        add_modules(&mut self.modules, &folder.join("library"), 2);
        add_modules(&mut self.actions, &plugins("action"), 0);
        for kind in ["filter", "test", "lookup", "inventory", "vars", "cache", "connection"] {
            self.add_plugins(kind, &plugins(kind));
        }
        self.callbacks.extend(python_files(&plugins("callback")));
        let collections = folder.join("collections/ansible_collections");
        self.collections.extend(collections.is_dir().then_some(collections));
    }

    pub fn module(&self, name: &str) -> Option<OwnModule> {
        let action = self.actions.get(name);
        let path = action.or(self.modules.get(name)).or(self.configured_modules.get(name))?;
        Some(OwnModule { path: path.clone(), is_action: action.is_some() })
    }

    fn add_plugins(&mut self, kind: &'static str, folder: &Path) {
        for file in python_files(folder) {
            self.plugins.entry(kind).or_default().extend(plugin_names(kind, &file));
        }
    }
}

/// The names that a plugin's file seems to define.
pub fn plugin_names(kind: &str, file: &Path) -> Vec<String> {
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"["'](\w+)["']\s*:"#).expect("a valid pattern"));
    if !["filter", "test"].contains(&kind) {
        return vec![stem(file)];
    }
    let source = fs::read_to_string(file).unwrap_or_default();
    let (_, table) = source.split_once(&format!("def {kind}s(")).unwrap_or_default();
    KEY.captures_iter(table).map(|found| found[1].to_owned()).collect()
}

fn add_modules(modules: &mut HashMap<String, PathBuf>, folder: &Path, depth: u8) {
    let (folders, mut files): (Vec<_>, Vec<_>) =
        entries(folder).into_iter().partition(|it| it.is_dir());
    files.sort_by_key(|file| file.extension().is_none_or(|end| end != "py"));
    for file in files {
        if !file.extension().is_some_and(|end| NOT_MODULES.iter().any(|other| end == *other)) {
            modules.entry(stem(&file)).or_insert(file);
        }
    }
    if let Some(depth) = depth.checked_sub(1) {
        folders.iter().for_each(|folder| add_modules(modules, folder, depth));
    }
}

fn python_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).into_iter().filter(|path| path.extension().is_some_and(|end| end == "py"))
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let listed = folder.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = listed
        .filter(|entry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            !name.starts_with('.') && !name.starts_with("__") && !name.ends_with('~')
        })
        .filter_map(|entry| std::path::absolute(entry.path()).ok())
        .collect();
    paths.sort();
    paths
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
