//! The variables and files that a task read, to tell later whether they have been edited.
//!
//! Variables count as they are written, so nothing has to be evaluated a second time.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use refit_value::Value;
use refit_value::source::Diagnostic;
use serde::{Deserialize, Serialize};

use super::aspect::Aspect;
use super::identity::{digest, digest_bytes};
use super::sources::{self, KIND, MODES, PATTERN, Rewrite};
use super::{Edited, Replay};
use crate::variables::Scope;

/// Starts the name of a variable that was read through `hostvars`.
const OF_ANY_HOST: &str = "hostvars[...].";

/// What a running task has read so far.
#[derive(Default)]
pub struct Reads {
    variables: Mutex<BTreeSet<String>>,
    aspects: Mutex<BTreeSet<Aspect>>,
    /// The hosts of which each variable was read through `hostvars`.
    of_hosts: Mutex<BTreeMap<String, BTreeSet<String>>>,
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

    pub fn variable_of_host(&self, name: &str, host: &str) {
        self.variable(&[OF_ANY_HOST, name].concat());
        self.of_hosts.lock().entry(name.to_owned()).or_default().insert(host.to_owned());
    }

    pub fn aspect(&self, aspect: Aspect) {
        self.aspects.lock().insert(aspect);
    }

    /// Whether anything is at the path, and of which type.
    pub fn kind(&self, path: &str) {
        self.source(format!("{KIND}{path}"));
    }

    /// The modes count too, of the files that the current item has read.
    pub fn modes(&self) {
        let recent = self.recent_files.lock().clone();
        let files = recent.iter().filter(|name| !name.starts_with([PATTERN, KIND, MODES]));
        files.for_each(|path| self.source(format!("{MODES}{path}")));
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
    /// Whether a lookup ran a command or sent a request.
    pub fn has_answers(&self) -> bool {
        self.aspects().any(|(aspect, _)| matches!(aspect, Aspect::Answer(_)))
    }

    fn aspects(&self) -> impl Iterator<Item = (Aspect, u64)> {
        self.variables.iter().filter_map(|(name, then)| Some((Aspect::from_name(name)?, *then)))
    }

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
    aspects: Mutex<HashMap<Aspect, u64>>,
    /// Whether no host moves on while another is at the task.
    in_lockstep: bool,
    /// The sources that some host read for the task, and that are gone or rewritten by the run.
    outdated: Mutex<BTreeSet<String>>,
}

impl<'a> Digester<'a> {
    pub fn new(replay: &'a Replay, in_lockstep: bool) -> Self {
        Self {
            replay,
            containers: Mutex::default(),
            files: Mutex::default(),
            aspects: Mutex::default(),
            in_lockstep,
            outdated: Mutex::default(),
        }
    }

    /// Until a task has finished, it does not wait for large files to be hashed.
    pub fn inputs(&self, scope: &Scope, is_finished: bool) -> Inputs {
        let Some(reads) = &scope.reads else { return Inputs::default() };
        let variable = |name: &String| Some((name.clone(), self.variable(name, scope)?));
        let file = |name: &String| {
            let size = if is_finished { None } else { self.replay.sources.provisional(name) };
            size.map(|size| (name.clone(), size)).or_else(|| self.relied_on(name))
        };
        let mut aspects = reads.aspects.lock().clone();
        for (name, hosts) in reads.of_hosts.lock().iter() {
            aspects.extend(Aspect::of_hosts(name, hosts, scope));
        }
        let aspects = aspects.iter().filter_map(|it| it.name().zip(self.aspect(it, scope)));
        Inputs {
            variables: reads.variables.lock().iter().filter_map(variable).chain(aspects).collect(),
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
        let mut variables = inputs.variables.iter().filter(|(name, _)| !Aspect::is_name(name));
        let found = variables.find(|(name, then)| differs(name, *then));
        let found = found.map(|(name, _)| format!("the variable `{name}`"));
        found.or_else(|| self.changed_aspect(inputs, scope, false))
    }

    /// Names the first thing about other hosts that is no longer what it was.
    pub fn changed_fleet(&self, inputs: &Inputs, scope: &Scope) -> Option<String> {
        self.changed_aspect(inputs, scope, true)
    }

    fn changed_aspect(&self, inputs: &Inputs, scope: &Scope, of_fleet: bool) -> Option<String> {
        let differs = |(aspect, then): &(Aspect, u64)| match (aspect, self.aspect(aspect, scope)) {
            // Like a source that is gone. Another shell need not have what only finished tasks read.
            (Aspect::Environment(_), Some(0)) | (_, None) => false,
            (_, Some(now)) => now != *then,
        };
        let mut aspects = inputs.aspects().filter(|(it, _)| it.is_of_fleet() == of_fleet);
        aspects.find(differs).map(|(aspect, _)| aspect.describe())
    }

    /// Fails if a host that is behind has just read a source that the others found in another state.
    pub fn check_like_others(&self, scope: &Scope) -> Result<(), Diagnostic> {
        let outdated = self.outdated.lock();
        let is_due = !outdated.is_empty() && self.replay.choices.edited != Some(Edited::Keep);
        let Some(reads) = scope.reads.as_ref().filter(|_| is_due) else { return Ok(()) };
        let recent = reads.recent_files.lock();
        let Some(name) = recent.iter().find(|name| outdated.contains(*name)) else { return Ok(()) };
        let what = sources::describe(name);
        let message = format!("{what} is no longer what other hosts found for this task");
        Err(Diagnostic::invalid(message).help(
            "a later task may have changed or removed it: put it back, or resume with \
             `--from-start` to run everything again, or with `--edited keep` to take it as it is",
        ))
    }

    fn aspect(&self, aspect: &Aspect, scope: &Scope) -> Option<u64> {
        if !self.in_lockstep && aspect.is_raced_for(scope) {
            return None;
        }
        let work_out = || aspect.digest(scope, |value| self.value(value));
        if !matches!(aspect, Aspect::Group(_) | Aspect::Groups) {
            return Some(*self.aspects.lock().entry(aspect.clone()).or_insert_with(work_out));
        }
        // Kept from task to task, since `serial` may make as many batches as a group has hosts.
        let groups = scope.run.inventory.read().groups();
        let mut known = self.replay.group_digests.lock();
        if let (Some((Value::Map(then), digest)), Value::Map(now)) = (known.get(aspect), &groups)
            && Arc::ptr_eq(then, now)
        {
            return Some(*digest);
        }
        let digest = work_out();
        known.insert(aspect.clone(), (groups, digest));
        Some(digest)
    }

    /// Names the first source that something other than the run has changed.
    pub fn edited_file(&self, files: &Files) -> Option<String> {
        let (name, _) = files.iter().find(|(name, then)| !self.still_holds(name, *then))?;
        Some(sources::describe(name))
    }

    fn still_holds(&self, name: &str, then: u64) -> bool {
        if sources::is_size_of(name, then) {
            return true;
        }
        let is_own =
            |now| self.replay.past.lock().rewrites.contains(&Rewrite::new(name, then, now));
        let now = self.file(name);
        let holds = now.is_none_or(|now| now == then || is_own(now));
        if holds && now.unwrap_or(0) != then {
            // A search for a file that is gone is noted as a pattern.
            let search = format!("{PATTERN}{}", glob::Pattern::escape(name));
            self.outdated.lock().extend([name.to_owned(), search]);
        }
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
