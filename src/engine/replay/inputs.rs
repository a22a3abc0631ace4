//! The variables and files that a task read, to tell later whether they have been edited.
//!
//! Variables count as they are written, so nothing has to be evaluated a second time.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::identity::{digest, digest_bytes};
use crate::engine::variables::Scope;
use crate::value::Value;

/// A larger file is known by its size alone.
const LARGEST_FILE_READ: u64 = 1 << 20;

/// What a running task has read so far.
#[derive(Default)]
pub struct Reads {
    variables: Mutex<BTreeSet<String>>,
    files: Mutex<BTreeSet<String>>,
}

impl Reads {
    pub fn variable(&self, name: &str) {
        let mut known = self.variables.lock();
        if !known.contains(name) {
            known.insert(name.to_owned());
        }
    }

    pub fn file(&self, path: &Path) {
        self.files.lock().extend(path.to_str().map(str::to_owned));
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Inputs {
    variables: Vec<(String, u64)>,
    files: Vec<(String, u64)>,
}

/// Works digests out once for all the hosts of a task.
#[derive(Default)]
pub struct Digester {
    /// By address. Holding the value keeps that from being used again.
    containers: Mutex<HashMap<usize, (Value, u64)>>,
    files: Mutex<HashMap<String, Option<u64>>>,
}

impl Digester {
    pub fn inputs(&self, scope: &Scope) -> Inputs {
        let Some(reads) = &scope.reads else { return Inputs::default() };
        let variable = |name: &String| Some((name.clone(), self.variable(name, scope)?));
        let file = |path: &String| Some((path.clone(), self.file(path)?));
        Inputs {
            variables: reads.variables.lock().iter().filter_map(variable).collect(),
            files: reads.files.lock().iter().filter_map(file).collect(),
        }
    }

    /// Names the first input that is no longer what it was.
    pub fn edited(&self, inputs: &Inputs, scope: &Scope) -> Option<String> {
        let differs = |now: Option<u64>, then: u64| now.is_some_and(|now| now != then);
        let mut variables = inputs.variables.iter();
        let variable = variables.find(|(name, then)| differs(self.variable(name, scope), *then));
        variable.map(|(name, _)| format!("the variable `{name}`")).or_else(|| {
            let file = inputs.files.iter().find(|(path, then)| differs(self.file(path), *then));
            file.map(|(path, _)| format!("the file {path}"))
        })
    }

    /// Nothing for a fact, which the user does not write.
    fn variable(&self, name: &str, scope: &Scope) -> Option<u64> {
        if scope.host.as_ref().is_some_and(|host| host.variables().facts.contains_key(name)) {
            return None;
        }
        let Some(value) = scope.defined(name) else { return Some(0) };
        let address = match &value {
            Value::List(items) => Arc::as_ptr(items).addr(),
            Value::Map(map) => Arc::as_ptr(map).addr(),
            _ => return Some(digest(&[value])),
        };
        if let Some((_, known)) = self.containers.lock().get(&address) {
            return Some(*known);
        }
        let found = digest(std::slice::from_ref(&value));
        self.containers.lock().insert(address, (value, found));
        Some(found)
    }

    /// Nothing for a folder, or for a file that is gone: the run may have made it for a moment.
    fn file(&self, path: &str) -> Option<u64> {
        let read = || match fs::metadata(path).ok().filter(fs::Metadata::is_file)?.len() {
            ..=LARGEST_FILE_READ => Some(digest_bytes(&fs::read(path).ok()?)),
            size => Some(size),
        };
        *self.files.lock().entry(path.to_owned()).or_insert_with(read)
    }
}
