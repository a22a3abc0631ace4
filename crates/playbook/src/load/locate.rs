//! Where playbooks, roles and task files are looked for.

use std::path::{Path, PathBuf};

use refit_value::source::{Diagnostic, Mistake, Position, did_you_mean};

use super::Library;
use crate::Keywords;

/// A role's folder, and the name that it goes by.
pub struct RoleFolder {
    pub name: String,
    pub collection: Option<String>,
    pub path: PathBuf,
}

impl Library<'_> {
    pub fn locate_playbook(self, name: &Path, dir: &Path) -> Result<PathBuf, Diagnostic> {
        let text = name.to_string_lossy();
        let in_collection = split_collection(&text).into_iter().flat_map(|(collection, rest)| {
            let file = Path::new("playbooks").join(rest.replace('.', "/"));
            self.collection_folders(collection, dir).into_iter().map(move |at| at.join(&file))
        });
        let bundled = self.bundled.join("playbooks");
        let bare = (!text.contains(['/', '.'])).then(|| bundled.join(name));
        let named = in_collection
            .chain(bare)
            .flat_map(|stem| ["yml", "yaml"].map(|end| stem.with_extension(end)));
        let exists = |path: &PathBuf| path.exists() && !path.is_dir();
        std::iter::once(dir.join(name))
            .chain(named)
            .find(exists)
            .map(|path| normal(&path))
            .ok_or_else(|| {
                Diagnostic::invalid(format!("the playbook: {text} could not be found"))
                    .maybe_help(did_you_mean(&text, stems_in(&bundled)))
            })
    }

    /// Finds the file of an `import_tasks` or `include_tasks` that stands in `including`.
    pub fn locate_tasks(
        name: &str,
        including: &Path,
        keywords: &Keywords,
        playbook_dir: &Path,
    ) -> Result<PathBuf, Diagnostic> {
        let outer_files = keywords.included_from.iter().rev().map(Position::path);
        let role =
            keywords.role.iter().flat_map(|role| [role.path.join("tasks"), role.path.clone()]);
        let mut folders: Vec<PathBuf> =
            including.parent().map(Path::to_owned).into_iter().collect();
        folders.extend(role);
        folders.extend(outer_files.filter_map(Path::parent).map(Path::to_owned));
        folders.extend([playbook_dir.to_owned(), playbook_dir.join("tasks")]);
        let mut candidates = folders.iter().map(|folder| folder.join(name));
        candidates.find(|path| path.is_file()).map(|path| normal(&path)).ok_or_else(|| {
            let siblings = including.parent().map(names_in).unwrap_or_default();
            absent_import(name).maybe_help(did_you_mean(name, siblings))
        })
    }

    pub(super) fn locate_role(
        self,
        name: &str,
        keywords: &Keywords,
        dir: &Path,
        dependent: Option<&Path>,
    ) -> Result<RoleFolder, Diagnostic> {
        let listed = keywords.collections.iter().map(|collection| (collection.as_str(), name));
        for (collection, role) in split_collection(name).into_iter().chain(listed) {
            let folders = self.collection_folders(collection, dir).into_iter();
            let mut paths = folders.map(|folder| folder.join("roles").join(role.replace('.', "/")));
            if let Some(path) = paths.find(|path| path.is_dir()) {
                let collection = Some(collection.to_owned());
                return Ok(RoleFolder { name: role.into(), collection, path: normal(&path) });
            }
        }

        let mut folders = vec![dir.join("roles")];
        if dir.starts_with(self.bundled) {
            // A project's own roles override those of a bundled playbook.
            folders.push(PathBuf::from("roles"));
        }
        folders.extend(self.config.roles_path.iter().cloned());
        let asker = dependent.or(keywords.role.as_ref().map(|role| role.path.as_path()));
        folders.extend(asker.and_then(Path::parent).map(Path::to_owned));
        folders.extend([dir.to_owned(), self.bundled.join("roles"), PathBuf::from(".")]);
        if let Some(path) =
            folders.iter().map(|folder| folder.join(name)).find(|path| path.is_dir())
        {
            return Ok(RoleFolder { name: name.into(), collection: None, path: normal(&path) });
        }
        let searched: Vec<_> = folders.iter().map(|folder| folder.to_string_lossy()).collect();
        let known = folders.iter().flat_map(|folder| names_in(folder));
        Err(Diagnostic::missing(format!(
            "the role '{name}' was not found in {}",
            searched.join(":")
        ))
        .maybe_help(did_you_mean(name, known)))
    }

    fn collection_folders(self, collection: &str, dir: &Path) -> Vec<PathBuf> {
        let inside = Path::new("ansible_collections").join(collection.replace('.', "/"));
        let mut folders = vec![dir.join("collections").join(&inside)];
        // A collection's own playbook finds its neighbours.
        let holds_collections = |root: &&Path| root.ends_with("ansible_collections");
        folders.extend(
            dir.ancestors()
                .find(holds_collections)
                .and_then(Path::parent)
                .map(|root| root.join(&inside)),
        );
        for root in &self.config.collections_path {
            let root = root.parent().filter(|_| holds_collections(&root.as_path())).unwrap_or(root);
            folders.push(root.join(&inside));
        }
        folders
    }
}

pub fn absent_import(name: &str) -> Diagnostic {
    Diagnostic::invalid(format!("Could not find or access '{name}'")).marked(Mistake::AbsentImport)
}

/// Splits `namespace.collection.rest`.
fn split_collection(name: &str) -> Option<(&str, &str)> {
    let (second_dot, _) = name.match_indices('.').nth(1).filter(|_| !name.contains('/'))?;
    Some((&name[..second_dot], &name[second_dot + 1..]))
}

/// The collection that a playbook in `dir` belongs to.
pub fn owning_collection(dir: &Path) -> Option<String> {
    let mut parts = dir.iter().skip_while(|part| *part != "ansible_collections").skip(1);
    Some(format!("{}.{}", parts.next()?.to_string_lossy(), parts.next()?.to_string_lossy()))
}

/// An absolute path without `.` or `..`. Links are kept, as Ansible keeps them.
pub fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in std::path::absolute(path).as_deref().unwrap_or(path).components() {
        if part == std::path::Component::ParentDir && !normal.is_symlink() {
            normal.pop();
        } else {
            normal.push(part);
        }
    }
    normal
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
}

fn stems_in(folder: &Path) -> Vec<String> {
    names_in(folder)
        .iter()
        .filter_map(|name| name.strip_suffix(".yml"))
        .map(str::to_owned)
        .collect()
}
