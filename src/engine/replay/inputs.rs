//! The variables and files that a task read, to tell later whether they have been edited.
//!
//! Variables count as they are written, so nothing has to be evaluated a second time.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Replay;
use super::identity::{digest, digest_bytes};
use super::sources::{self, PATTERN, Rewrite};
use crate::engine::variables::Scope;
use crate::value::Value;

/// Starts the name of a variable that was read through `hostvars`.
const OF_ANY_HOST: &str = "hostvars[...].";

/// What a running task has read so far.
#[derive(Default)]
pub struct Reads {
    variables: Mutex<BTreeSet<String>>,
    files: Mutex<BTreeSet<String>>,
    /// Those that were read since the last loop item ended.
    recent_files: Mutex<BTreeSet<String>>,
}

impl Reads {
    pub fn variable(&self, name: &str) {
        let mut known = self.variables.lock();
        if !known.contains(name) {
            known.insert(name.to_owned());
        }
    }

    pub fn variable_of_any_host(&self, name: &str) {
        self.variable(&[OF_ANY_HOST, name].concat());
    }

    /// A file, or a folder with all that is in it.
    pub fn file(&self, path: &Path) {
        path.to_str().into_iter().for_each(|path| self.source(path.to_owned()));
    }

    /// The names of the files that match.
    pub fn pattern(&self, pattern: &str) {
        self.source(format!("{PATTERN}{pattern}"));
    }

    /// What was read before belongs to no item.
    pub fn begin_item(&self) {
        self.recent_files.lock().clear();
    }

    fn source(&self, name: String) {
        self.recent_files.lock().insert(name.clone());
        self.files.lock().insert(name);
    }
}

/// Sources, each with its digest.
pub type Files = Vec<(String, u64)>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Inputs {
    variables: Vec<(String, u64)>,
    pub files: Files,
}

impl Inputs {
    /// A task that went on in a later life has not read again all that it had read before.
    pub fn update(&mut self, newer: Self) {
        let older = std::mem::replace(self, newer).files;
        let known: BTreeSet<_> = self.files.iter().map(|(name, _)| name.clone()).collect();
        self.files.extend(older.into_iter().filter(|(name, _)| !known.contains(name)));
    }
}

/// Works digests out once for all the hosts of a task.
pub struct Digester<'a> {
    replay: &'a Replay,
    /// By address. Holding the value keeps that from being used again.
    containers: Mutex<HashMap<usize, (Value, u64)>>,
    files: Mutex<HashMap<String, Option<u64>>>,
}

impl<'a> Digester<'a> {
    pub fn new(replay: &'a Replay) -> Self {
        Self { replay, containers: Mutex::default(), files: Mutex::default() }
    }

    /// Until a task has finished, it does not wait for large files to be hashed.
    pub fn inputs(&self, scope: &Scope, is_finished: bool) -> Inputs {
        let Some(reads) = &scope.reads else { return Inputs::default() };
        let variable = |name: &String| Some((name.clone(), self.variable(name, scope)?));
        let file = |name: &String| {
            let size = if is_finished { None } else { self.replay.sources.provisional(name) };
            size.map(|size| (name.clone(), size)).or_else(|| self.relied_on(name))
        };
        Inputs {
            variables: reads.variables.lock().iter().filter_map(variable).collect(),
            files: reads.files.lock().iter().filter_map(file).collect(),
        }
    }

    pub fn files_of_item(&self, scope: &Scope) -> Files {
        let Some(reads) = &scope.reads else { return Files::new() };
        reads.recent_files.lock().iter().filter_map(|name| self.relied_on(name)).collect()
    }

    /// Names the first variable that is no longer what it was.
    pub fn edited_variable(&self, inputs: &Inputs, scope: &Scope) -> Option<String> {
        let differs = |name, then| self.variable(name, scope).is_some_and(|now| now != then);
        let found = inputs.variables.iter().find(|(name, then)| differs(name, *then));
        found.map(|(name, _)| format!("the variable `{name}`"))
    }

    /// Names the first source that something other than the run has changed.
    pub fn edited_file(&self, files: &Files) -> Option<String> {
        let (name, _) = files.iter().find(|(name, then)| !self.still_holds(name, *then))?;
        Some(match name.strip_prefix(PATTERN) {
            Some(pattern) => format!("the list of files at {pattern}"),
            None if Path::new(name).is_dir() => format!("the folder {name}"),
            None => format!("the file {name}"),
        })
    }

    fn still_holds(&self, name: &str, then: u64) -> bool {
        if sources::is_size_of(name, then) {
            return true;
        }
        let is_own =
            |now| self.replay.past.lock().rewrites.contains(&Rewrite::new(name, then, now));
        let holds = self.file(name).is_none_or(|now| now == then || is_own(now));
        if holds {
            self.replay.sources.rely_on(name, then);
        }
        holds
    }

    fn relied_on(&self, name: &str) -> Option<(String, u64)> {
        // That nothing matched is worth knowing too.
        let digest = self.file(name).or_else(|| name.starts_with(PATTERN).then_some(0))?;
        self.replay.sources.rely_on(name, digest);
        Some((name.to_owned(), digest))
    }

    fn file(&self, name: &str) -> Option<u64> {
        let read = || self.replay.sources.digest(name);
        *self.files.lock().entry(name.to_owned()).or_insert_with(read)
    }

    /// Nothing for a fact, which the user does not write.
    fn variable(&self, name: &str, scope: &Scope) -> Option<u64> {
        if let Some(name) = name.strip_prefix(OF_ANY_HOST) {
            return Some(self.in_inventory(name, scope));
        }
        if scope.host.as_ref().is_some_and(|host| host.variables().facts.contains_key(name)) {
            return None;
        }
        Some(scope.defined(name).map_or(0, |value| self.value(value)))
    }

    /// One digest for all hosts, so that the journal does not grow with their square.
    fn in_inventory(&self, name: &str, scope: &Scope) -> u64 {
        let of_all = || {
            let (inventory, mut bytes) = (scope.run.inventory.read(), Vec::new());
            for host in inventory.hosts() {
                if let Some(value) = inventory.variables(host).and_then(|it| it.get(name).cloned())
                {
                    bytes.extend(host.bytes().chain(self.value(value).to_le_bytes()));
                }
            }
            digest_bytes(&bytes)
        };
        *self.replay.inventory_digests.lock().entry(name.to_owned()).or_insert_with(of_all)
    }

    fn value(&self, value: Value) -> u64 {
        let address = match &value {
            Value::List(items) => Arc::as_ptr(items).addr(),
            Value::Map(map) => Arc::as_ptr(map).addr(),
            _ => return digest(&[value]),
        };
        if let Some((_, known)) = self.containers.lock().get(&address) {
            return *known;
        }
        let found = digest(std::slice::from_ref(&value));
        self.containers.lock().insert(address, (value, found));
        found
    }
}
