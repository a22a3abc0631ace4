//! The user's files: Plans, and the Secrets and ConfigMaps beside them.

mod container;
mod digest;
mod field;
mod plan;
mod selector;
mod store;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use field::{Field, Read};
use refit_config::vault::Files;
use refit_event::Event;
use refit_value::source::{self, Diagnostic, did_you_mean};
use refit_value::yaml;

use super::Plan;
use super::store::{Source, Store, StoreKind};

const PLAN_VERSION: &str = "upgrade.cattle.io/v1";

#[derive(Default)]
pub struct Manifests {
    /// In the order written.
    pub plans: Vec<Arc<Plan>>,
    stores: Vec<Store>,
}

impl Manifests {
    /// Each path is a file, a folder of files, or `-`. The files' sink gets warnings and secrets.
    pub fn read(paths: &[PathBuf], files: &Files) -> Result<Self, Diagnostic> {
        let mut manifests = Self::default();
        for path in paths {
            for file in files_at(path)? {
                manifests.read_file(&file, files)?;
            }
        }
        if manifests.plans.is_empty() {
            let names: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
            return Err(Diagnostic::invalid(format!("there is no Plan in {}", names.join(", ")))
                .help(format!("a Plan has `apiVersion: {PLAN_VERSION}` and `kind: Plan`")));
        }
        Ok(manifests)
    }

    pub(super) fn store(&self, source: &Source, namespace: Option<&str>) -> Option<&Store> {
        self.stores.iter().find(|store| store.is(source) && store.is_in(namespace))
    }

    fn read_file(&mut self, path: &Path, files: &Files) -> Read<()> {
        let source = files.source(path)?;
        let warnings = RefCell::default();
        let result = yaml::load_all_as_written(&source).and_then(|documents| {
            let mut documents = documents.iter().map(|node| Field::root(node, &warnings));
            documents.try_for_each(|document| self.add(&document, files))
        });
        // A finding may be about a line of a Secret that could not be read, and so is not masked.
        let discreet = |mut finding: Diagnostic| {
            if let Some(position) = &mut finding.position
                && may_be_in_a_secret(source.text(), position.line)
            {
                position.source = source::Source::new(path, "");
            }
            Files::discreet(path, finding)
        };
        for warning in warnings.take() {
            files.sink().emit(Event::Diagnostic(&discreet(warning)));
        }
        result.map_err(discreet)
    }

    fn add(&mut self, object: &Field<'_>, files: &Files) -> Read<()> {
        if object.is_null() {
            return Ok(());
        }
        let kind = object.require("kind")?;
        match kind.text()?.as_str() {
            "Plan" => {
                object.require("apiVersion")?.checked(|it| it == PLAN_VERSION, PLAN_VERSION)?;
                self.add_plan(plan::read(object)?)
            }
            "Secret" => self.add_store(object, StoreKind::Secret, files),
            "ConfigMap" => self.add_store(object, StoreKind::ConfigMap, files),
            "List" | "PlanList" | "SecretList" => {
                object.each("items", |item| self.add(item, files)).map(drop)
            }
            other => {
                // Were a misspelt Secret skipped, the cluster's older one would run in its place.
                let help = did_you_mean(&other.to_lowercase(), ["Plan", "Secret", "ConfigMap"]);
                if help.is_some() {
                    return Err(kind.error("is not a known kind").maybe_help(help));
                }
                kind.warn(format!("is {other}, which a Plan does not need here; it is skipped"));
                Ok(())
            }
        }
    }

    fn add_plan(&mut self, plan: Plan) -> Read<()> {
        if let Some(first) = self.plans.iter().find(|first| first.name == plan.name) {
            let message = format!("a Plan named {} is already at {}", plan.name, first.position);
            return Err(Diagnostic::invalid(message).at(&plan.position));
        }
        self.plans.push(Arc::new(plan));
        Ok(())
    }

    fn add_store(&mut self, object: &Field<'_>, kind: StoreKind, files: &Files) -> Read<()> {
        let store = store::read(object, kind, files)?;
        store.mask(&**files.sink());
        let is_twin = |other: &Store| {
            other.kind == kind
                && other.name == store.name
                && other.is_in(store.namespace.as_deref())
        };
        if self.stores.iter().any(is_twin) {
            return Err(object.error(format!("is a second {kind:?} named {}", store.name)));
        }
        self.stores.push(store);
        Ok(())
    }
}

fn files_at(path: &Path) -> Read<Vec<PathBuf>> {
    if path == "-" {
        return Ok(vec!["/dev/stdin".into()]);
    }
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = std::fs::read_dir(path)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>())
        .map_err(|error| Diagnostic::invalid(format!("cannot list {}: {error}", path.display())))?;
    files.retain(|file| {
        file.extension().is_some_and(|it| it == "yaml" || it == "yml" || it == "json")
    });
    files.sort();
    Ok(files)
}

/// Goes by the text of the document around the line, which need not be valid.
fn may_be_in_a_secret(text: &str, line: usize) -> bool {
    let lines: Vec<_> = text.lines().collect();
    let (before, after) = lines.split_at(line.saturating_sub(1).min(lines.len()));
    let is_inside = |line: &&&str| !line.starts_with("---");
    let mut document =
        before.iter().rev().take_while(is_inside).chain(after.iter().take_while(is_inside));
    document.any(|line| {
        (line.contains("kind") && line.contains("Secret")) || line.contains("stringData")
    })
}
