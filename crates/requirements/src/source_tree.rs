//! Builds a collection from its source tree: the files that `galaxy.yml` does not leave out, and
//! the two manifests that tools look for in an installed collection.

use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;

use glob::Pattern;
use refit_value::Value;
use refit_value::source::Diagnostic;
use serde_json::json;

use super::requirement::field;
use super::{Result, cannot, invalid, package, tree};

/// Patterns for a path from the collection's root. ansible-lint and Molecule install a collection
/// into its own `.ansible`.
const LEFT_OUT: [&str; 7] =
    ["FILES.json", "galaxy.yml", "galaxy.yaml", "*.pyc", "*.retry", "tests/output", ".ansible"];
const LEFT_OUT_ANYWHERE: [&str; 7] = [".git", ".hg", ".svn", ".bzr", "CVS", ".tox", "__pycache__"];

pub fn is_one(root: &Path) -> bool {
    !root.join("MANIFEST.json").exists()
}

/// A link to a file outside the collection becomes a copy of it, if that is inside `bounds`.
pub fn build(root: &Path, bounds: &Path, to: &Path, warn: fn(&str)) -> Result<()> {
    let galaxy = package::first_document(root, &["galaxy.yml"])?;
    if galaxy.get("manifest").is_some() {
        return Err(Diagnostic::unsupported("refit does not follow `manifest` in galaxy.yml"));
    }
    let required =
        |key| field(&galaxy, key).ok_or_else(|| invalid(format!("galaxy.yml has no `{key}`")));
    let (namespace, name) = (required("namespace")?, required("name")?);
    let list = |key| -> Vec<String> {
        let items = galaxy.get(key).map_or(&[][..], Value::one_or_many);
        items.iter().filter_map(Value::as_str).map(str::to_owned).collect()
    };
    let mut left_out = list("build_ignore");
    left_out.extend(LEFT_OUT.map(str::to_owned));
    left_out.push(format!("{namespace}-{name}-*.tar.gz"));
    let pattern = |text: &String| {
        // `*` already matches slashes.
        Pattern::new(&text.replace("**", "*"))
            .map_err(|error| invalid(format!("`{text}` in build_ignore: {error}")))
    };
    let root = root.canonicalize().map_err(cannot("read", root))?;
    let left_out = left_out.iter().map(pattern).collect::<Result<_>>()?;
    let mut copier =
        Copier { root: &root, bounds, to, left_out, warn, files: vec![entry(".", None)] };
    copier.folder(Path::new("")).map_err(cannot("build", &root))?;

    let mut info = json!({ "namespace": namespace, "name": name, "version": field(&galaxy, "version").unwrap_or_else(|| "*".into()) });
    for key in ["authors", "tags", "license"] {
        info[key] = list(key).into();
    }
    for key in [
        "readme",
        "description",
        "license_file",
        "repository",
        "documentation",
        "homepage",
        "issues",
    ] {
        info[key] = field(&galaxy, key).into();
    }
    let needed = galaxy.get("dependencies").filter(|it| it.as_map().is_some());
    info["dependencies"] = needed.map_or_else(|| json!({}), |needed| json!(needed));
    let write = || {
        let files = to.join("FILES.json");
        fs::write(&files, format!("{:#}\n", json!({ "files": copier.files, "format": 1 })))?;
        let files = entry("FILES.json", Some(tree::file_checksum(&files)?));
        let manifest = json!({ "collection_info": info, "file_manifest_file": files, "format": 1 });
        fs::write(to.join("MANIFEST.json"), format!("{manifest:#}\n"))
    };
    write().map_err(cannot("write to", to))
}

struct Copier<'a> {
    root: &'a Path,
    bounds: &'a Path,
    to: &'a Path,
    left_out: Vec<Pattern>,
    warn: fn(&str),
    files: Vec<serde_json::Value>,
}

impl Copier<'_> {
    fn folder(&mut self, inside: &Path) -> io::Result<()> {
        fs::create_dir(self.to.join(inside))?;
        let listed = self.root.join(inside).read_dir()?.map(|entry| Ok(entry?.file_name()));
        let mut names = listed.collect::<io::Result<Vec<_>>>()?;
        names.sort();
        for name in names {
            let path = inside.join(&name);
            if !LEFT_OUT_ANYWHERE.iter().any(|it| name == *it)
                && !self.left_out.iter().any(|it| it.matches_path(&path))
            {
                self.copy(&path)?;
            }
        }
        Ok(())
    }

    fn copy(&mut self, path: &Path) -> io::Result<()> {
        let (original, copy) = (self.root.join(path), self.to.join(path));
        let real = original.canonicalize().ok();
        let stays_inside = |target: &std::path::PathBuf| {
            real.as_ref().is_some_and(|it| it.starts_with(self.root))
                && !tree::climbs_out(&path.with_file_name(target))
        };
        let link = original.read_link().ok().filter(stays_inside);
        let is_file = real.as_ref().is_some_and(|it| it.is_file() && it.starts_with(self.bounds));
        let is_folder = original.is_dir() && !original.is_symlink();
        if link.is_none() && !is_file && !is_folder {
            (self.warn)(&format!(
                "leaving out {}, which is no file or folder of the collection",
                path.display()
            ));
            return Ok(());
        }
        let sha256 = is_file.then(|| tree::file_checksum(&original)).transpose()?;
        self.files.push(entry(&path.to_string_lossy(), sha256));
        match link {
            Some(target) => symlink(target, copy),
            None if is_folder => self.folder(path),
            None => fs::copy(original, copy).map(drop),
        }
    }
}

/// A folder has no checksum.
fn entry(name: &str, sha256: Option<String>) -> serde_json::Value {
    let (kind, hash) = if sha256.is_some() { ("file", Some("sha256")) } else { ("dir", None) };
    json!({ "name": name, "ftype": kind, "chksum_type": hash, "chksum_sha256": sha256, "format": 1 })
}
