//! What the files of a role or collection say about it.

use std::path::{Path, PathBuf};

use refit_value::Value;
use refit_value::map;
use refit_value::source::{Diagnostic, Source};
use refit_value::yaml;

use super::requirement::{Via, field};
use super::{Kind, Requirement, Result, tree};

const ROLE_FOLDERS: [&str; 7] =
    ["tasks", "meta", "defaults", "vars", "handlers", "library", "filter_plugins"];
const MANIFESTS: [&str; 2] = ["MANIFEST.json", "galaxy.yml"];

#[derive(Default)]
pub struct Package {
    /// A role has no name or version of its own.
    pub name: Option<String>,
    pub version: Option<String>,
    pub dependencies: Vec<Requirement>,
}

pub fn is_package(kind: Kind, folder: &Path) -> bool {
    match kind {
        Kind::Role => ROLE_FOLDERS.iter().any(|name| folder.join(name).is_dir()),
        Kind::Collection => MANIFESTS.iter().any(|name| folder.join(name).is_file()),
    }
}

/// `folder` itself, or else those in it: an archive wraps a role, and a repository may hold several collections.
pub fn roots(kind: Kind, folder: &Path) -> Result<Vec<PathBuf>> {
    if is_package(kind, folder) {
        return Ok(vec![folder.to_owned()]);
    }
    let mut roots = tree::children(folder);
    roots.retain(|root| !root.is_symlink() && is_package(kind, root));
    let lack = match (kind, roots.len()) {
        (Kind::Role, 1) | (Kind::Collection, 1..) => return Ok(roots),
        (Kind::Role, _) => "tasks/ or meta/",
        (Kind::Collection, _) => "MANIFEST.json or galaxy.yml",
    };
    Err(Diagnostic::invalid(format!("it is not a {kind}: it has no {lack}")))
}

impl Package {
    pub fn read(kind: Kind, root: &Path) -> Result<Self> {
        match kind {
            Kind::Role => Self::role(root),
            Kind::Collection => Self::collection(root),
        }
    }

    fn role(root: &Path) -> Result<Self> {
        let meta = first_document(root, &["meta/main.yml", "meta/main.yaml"])?;
        let mut dependencies = Vec::new();
        for entry in meta.get("dependencies").map_or(&[][..], Value::one_or_many) {
            let role = Requirement::new(Kind::Role, entry)?;
            // The others name a role of the project, or of a collection.
            let is_shared = match role.via {
                Via::Path => entry.get("src").is_some(),
                Via::Galaxy => role.source.split('.').count() == 2,
                Via::Git | Via::Url => true,
            };
            dependencies.extend(is_shared.then_some(role));
        }
        let listed = root.join("meta/requirements.yml");
        if listed.is_file() {
            dependencies.extend(Requirement::read_file(&listed)?);
        }
        Ok(Self { dependencies, ..Self::default() })
    }

    fn collection(root: &Path) -> Result<Self> {
        let manifest = first_document(root, &MANIFESTS)?;
        let info = manifest.get("collection_info").unwrap_or(&manifest);
        let [namespace, name] =
            ["namespace", "name"].map(|key| field(info, key).unwrap_or_default());
        let needed =
            info.get("dependencies").and_then(Value::as_map).into_iter().flat_map(|it| it.iter());
        let dependencies = needed.map(|(name, range)| {
            Requirement::new(Kind::Collection, &map! { "name" => name, "version" => range }.into())
        });
        Ok(Self {
            name: Some(format!("{namespace}.{name}")),
            version: field(info, "version").filter(|version| version != "*"),
            dependencies: dependencies.collect::<Result<_>>()?,
        })
    }
}

/// Null if none of the files exists.
pub fn first_document(root: &Path, names: &[&str]) -> Result<Value> {
    let Some(path) = names.iter().map(|name| root.join(name)).find(|path| path.is_file()) else {
        return Ok(Value::Null);
    };
    Ok(yaml::load_untyped(&Source::read(&path)?)?.to_value())
}
