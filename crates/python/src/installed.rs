//! Finds installed modules and plugins by their files, because importing Ansible takes longer than
//! checking a large project.
//!
//! It answers only the plain case: a full name, one copy of the collection, and no redirect. All
//! else, an absence included, is for Ansible to say.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use indexmap::IndexSet;
use refit_value::Value;
use refit_value::yaml;

use super::folders::plugin_names;

const BUILTIN: &str = "ansible.builtin";

/// The interpreter's `sys.path`.
pub fn import_path(interpreter: &[String]) -> Option<Vec<PathBuf>> {
    let (program, arguments) = interpreter.split_first()?;
    let mut python = Command::new(program);
    python.args(arguments).args(["-c", r"import sys; print(*sys.path, sep='\0', end='')"]);
    let printed = String::from_utf8(python.stdin(Stdio::null()).output().ok()?.stdout).ok()?;
    Some(printed.split('\0').filter(|entry| !entry.is_empty()).map(PathBuf::from).collect())
}

/// What a full name means in its collection.
pub struct Installed<'a> {
    collection: &'a str,
    name: &'a str,
    folder: PathBuf,
    /// The collection's `runtime.yml`, if the name is in it at all.
    runtime: Value,
}

impl<'a> Installed<'a> {
    /// `roots` are `ansible_collections` folders.
    pub(crate) fn of(
        full_name: &'a str,
        roots: &[PathBuf],
        import_path: &[PathBuf],
    ) -> Option<Self> {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let parts: Vec<_> = full_name.split('.').collect();
        let [namespace, short, name] = parts[..] else { return None };
        if !parts.iter().all(|part| !part.is_empty() && part.chars().all(is_word)) {
            return None;
        }
        let collection = full_name.rsplit_once('.')?.0;
        let (copies, runtime): (Vec<_>, _) = if collection == BUILTIN {
            let packages = import_path.iter().map(|entry| entry.join("ansible"));
            (packages.collect(), "config/ansible_builtin_runtime.yml")
        } else {
            // The user may have named `ansible_collections` itself.
            let named = roots.iter().filter_map(|root| root.parent().map(Path::to_owned));
            let roots =
                named.filter(|root| root.ends_with("ansible_collections")).chain(roots.to_vec());
            let roots = roots.chain(import_path.iter().map(|it| it.join("ansible_collections")));
            (roots.map(|root| root.join(namespace).join(short)).collect(), "meta/runtime.yml")
        };
        let mut copies: IndexSet<_> = copies.into_iter().filter(|copy| copy.is_dir()).collect();
        let folder = std::path::absolute(copies.pop().filter(|_| copies.is_empty())?).ok()?;
        let text = fs::read_to_string(folder.join(runtime)).ok()?;
        let is_mentioned = text.split(|c| !is_word(c)).any(|word| word == name);
        let runtime = if is_mentioned { yaml::load_data(&text).ok()? } else { Value::Null };
        Some(Self { collection, name, folder, runtime })
    }

    pub fn module(&self) -> Option<PathBuf> {
        self.file("modules").filter(|_| !self.is_routed("action"))
    }

    pub fn action(&self) -> Option<PathBuf> {
        self.file("action")
    }

    pub(crate) fn is_plugin(&self, kind: &str) -> bool {
        self.file(kind)
            .is_some_and(|file| plugin_names(kind, &file).iter().any(|it| it == self.name))
    }

    fn file(&self, kind: &str) -> Option<PathBuf> {
        let is_apart = self.collection == BUILTIN && kind == "modules";
        let plugins = if is_apart { self.folder.clone() } else { self.folder.join("plugins") };
        let file = plugins.join(kind).join(format!("{}.py", self.name));
        (file.is_file() && !self.is_routed(kind)).then_some(file)
    }

    fn is_routed(&self, kind: &str) -> bool {
        let path = ["plugin_routing", kind, self.name];
        path.into_iter().try_fold(&self.runtime, Value::get).is_some()
    }
}
