//! Manifests in files.

mod budgets;
mod documents;

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use budgets::Budgets;
use documents::Unread;
pub(super) use documents::documents;
use refit_value::source::{Diagnostic, Position, Source};
use refit_value::yaml::{Kind, Node};

use super::grants::PolicyGrants;
use super::object::{Object, Origin, Tree, is_api_version, is_kind};
use super::{Finding, Judge, Severity, checks};

pub struct Scan<'a> {
    judge: &'a Judge<'a>,
    findings: Vec<Finding>,
    budgets: Budgets,
    grants: PolicyGrants,
    /// The files and folders that hold no object.
    empty: Vec<String>,
    pub objects: usize,
}

impl<'a> Scan<'a> {
    pub fn new(judge: &'a Judge<'a>) -> Self {
        let findings = Vec::from_iter(judge.unknown_target());
        let (budgets, grants) = (Budgets::default(), PolicyGrants::default());
        Self { judge, findings, budgets, grants, empty: Vec::new(), objects: 0 }
    }

    /// Returns what is wrong with the documents that are not valid.
    pub fn read(&mut self, source: &Arc<Source>) -> Vec<Diagnostic> {
        let mut errors = Vec::new();
        for document in documents(source) {
            match document {
                Ok(document) => self.judge_document(&document),
                Err(Unread::Chatter(position)) => self.note_passed_over(
                    "a document is passed over",
                    "it is not YAML, and names no apiVersion or kind",
                    &position,
                ),
                Err(Unread::Invalid(error)) => errors.push(error),
                Err(Unread::Rest(position)) => errors.push(
                    Diagnostic::invalid("after so many errors, the rest of the file is not read")
                        .at(&position),
                ),
            }
        }
        errors
    }

    fn judge_document(&mut self, document: &Node) {
        for found in objects_in(document) {
            match found {
                Ok(object) => {
                    self.objects += 1;
                    self.findings.extend(self.judge.inspect_saved(&object));
                    self.budgets.note(&object);
                    self.grants.note(&object);
                }
                Err(tree) => self.note_passed_over(
                    "a document is not a whole object",
                    "its apiVersion or kind is missing or misspelt",
                    &tree.position,
                ),
            }
        }
    }

    fn note_passed_over(&mut self, message: &str, evidence: &str, position: &Position) {
        let name = position.path().display().to_string();
        self.findings.push(checks::NOT_CHECKED.warning(message).about(name, evidence).at(position));
    }

    /// The line is named and not quoted: it may be a Secret's.
    pub fn note_unreadable(&mut self, path: &Path, error: &Diagnostic) {
        let name = path.display().to_string();
        let help = error.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
        let finding = (checks::UNREADABLE.finding(Severity::Error, &error.message))
            .about(&name, format!("this document is not checked{help}"));
        self.findings.push(match &error.position {
            Some(position) => finding.at(position),
            None => finding.about(&name, "it is not checked").in_file(&name),
        });
    }

    pub fn note_empty(&mut self, path: &Path) {
        self.empty.push(path.display().to_string());
    }

    pub fn finish(mut self) -> Vec<Finding> {
        // No object at all most often means that the command before the pipe has failed.
        let severity = if self.objects == 0 { Severity::Error } else { Severity::Warning };
        for name in &self.empty {
            let finding = checks::NOT_CHECKED.finding(severity, "there is nothing to check");
            self.findings.push(finding.about(name, "it holds no Kubernetes object").in_file(name));
        }
        self.findings.extend(self.budgets.impossible());
        if PolicyGrants::matter_in(self.judge.span) {
            self.findings.extend(self.grants.findings());
        }
        self.findings
    }
}

/// The objects of a document, lists taken apart. An error is what only resembles an object; other
/// YAML, such as a chart's values, gives nothing.
pub(super) fn objects_in(document: &Node) -> Vec<Result<Object<'_>, &Node>> {
    let items = match (&document.kind, Object::saved(document)) {
        (Kind::List(items), _) => return items.iter().flat_map(objects_in).collect(),
        (_, Some(object)) if !is_api_version(&object.api_version) || !is_kind(&object.kind) => {
            return vec![Err(document)];
        }
        (_, Some(object)) if !is_list(&object) => return vec![Ok(object)],
        _ => document.elements_below(&["items"]),
    };
    let has = |key| document.below(&[key]).is_some();
    if !has("items") && has("metadata") && has("kind") != has("apiVersion") {
        return vec![Err(document)];
    }
    // In a list straight from the API server, only the list says what its items are.
    let list = Object::saved(document).filter(|list| list.kind != "List");
    (items.iter())
        .flat_map(|tree| match &list {
            Some(list) if Object::saved(tree).is_none() => vec![Ok(Object {
                tree,
                api_version: list.api_version.clone(),
                kind: list.kind.trim_end_matches("List").to_owned(),
                origin: Origin::Saved,
            })],
            _ => objects_in(tree),
        })
        .collect()
}

fn is_list(object: &Object<'_>) -> bool {
    let has_items = object.tree.below(&["items"]).is_some();
    (has_items || object.kind.ends_with("List")) && object.name().is_empty()
}

/// A file itself, or the YAML and JSON files anywhere in a folder, except hidden ones.
pub fn files_below(path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let is_manifest = |file: &Path| {
        let ending = file.extension().unwrap_or_default();
        ["yaml", "yml", "json"].iter().any(|known| ending.eq_ignore_ascii_case(known))
    };
    let mut files = all_files_below(path)?;
    files.retain(|file| file == path || is_manifest(file));
    Ok(files)
}

/// Whatever their endings, but not the hidden ones.
pub fn all_files_below(path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut files = Vec::new();
    if path.is_dir() {
        walk(path, &mut BTreeSet::new(), &mut files)?;
    } else {
        files.push(path.to_owned());
    }
    Ok(files)
}

fn walk(
    folder: &Path,
    seen: &mut BTreeSet<PathBuf>,
    files: &mut Vec<PathBuf>,
) -> Result<(), Diagnostic> {
    let unreadable = |error: io::Error| {
        Diagnostic::invalid(format!("cannot read {}: {error}", folder.display()))
    };
    if !seen.insert(folder.canonicalize().map_err(unreadable)?) {
        return Ok(());
    }
    let entries = folder.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = entries.map_err(unreadable)?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for path in entries.iter().map(std::fs::DirEntry::path) {
        if path.is_dir() {
            walk(&path, seen, files)?;
        } else {
            files.push(path);
        }
    }
    Ok(())
}
