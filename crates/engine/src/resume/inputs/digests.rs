//! Digests what a task has read, and compares that with the journal.
//!
//! Variables are digested as they are written, so that no template has to be rendered a second
//! time.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use refit_value::Value;
use refit_value::source::Diagnostic;

use super::dependencies;
use super::sources::{self, Sources};
use super::values::ValueDigests;
use crate::resume::format::{Inputs, Rewrite, SourceDigests, digest_by_parts, digest_bytes};
use crate::variables::{Dependency, OF_ANY_HOST, PATTERN, Scope};

/// Before the name of a variable that is digested by parts. No variable's name starts with it.
const BY_PARTS: &str = "[parts] ";

/// What is kept from one task to the next.
#[derive(Default)]
pub struct DigestCache {
    pub sources: Sources,
    /// The changes that earlier invocations made to their own sources.
    rewrites: HashSet<Rewrite>,
    /// The digests of the variables that were read through `hostvars`, by name.
    inventory: Mutex<HashMap<String, u64>>,
    /// The digests of groups, each with the value of `groups` for which it holds.
    groups: Mutex<HashMap<Dependency, (Value, u64)>>,
    values: ValueDigests,
}

impl DigestCache {
    pub fn new(rewrites: HashSet<Rewrite>) -> Self {
        Self { rewrites, ..Self::default() }
    }
}

/// The digests of one task. What its hosts have in common is digested once.
pub struct InputDigests<'a> {
    cache: &'a DigestCache,

    sources: Mutex<HashMap<String, Option<u64>>>,
    dependencies: Mutex<HashMap<Dependency, u64>>,
    /// No host moves on while another is still at the task.
    in_lockstep: bool,
    /// The sources that some host had read for the task, and that the run has since removed or
    /// rewritten.
    outdated: Mutex<BTreeSet<String>>,
}

impl<'a> InputDigests<'a> {
    pub fn new(cache: &'a DigestCache, in_lockstep: bool) -> Self {
        Self {
            cache,

            sources: Mutex::default(),
            dependencies: Mutex::default(),
            in_lockstep,
            outdated: Mutex::default(),
        }
    }

    /// What the task has read so far. Only a finished task waits for large files to be hashed.
    pub fn inputs(&self, scope: &Scope, is_finished: bool) -> Inputs {
        let Some(reads) = &scope.reads else { return Inputs::default() };
        let variable = |name: &String| {
            let is_large = scope.defined(name).is_some_and(|it| it.is_large());
            let name = if is_large { [BY_PARTS, name].concat() } else { name.clone() };
            self.variable(&name, scope).map(|digest| (name, digest))
        };
        let source = |name: &String| {
            let size = if is_finished { None } else { self.cache.sources.provisional(name) };
            size.map(|size| (name.clone(), size)).or_else(|| self.relied_on(name))
        };
        let mut others = reads.dependencies.lock().clone();
        for (name, hosts) in reads.of_hosts.lock().iter() {
            others.extend(dependencies::of_hosts(name, hosts, scope));
        }
        let others =
            others.iter().filter_map(|it| dependencies::name(it).zip(self.dependency(it, scope)));
        Inputs {
            variables: reads.variables.lock().iter().filter_map(variable).chain(others).collect(),
            sources: reads.sources.lock().iter().filter_map(source).collect(),
        }
    }

    /// The sources that the current loop item has read.
    pub fn item_sources(&self, scope: &Scope) -> SourceDigests {
        let Some(reads) = &scope.reads else { return SourceDigests::new() };
        reads.item_sources.lock().iter().filter_map(|name| self.relied_on(name)).collect()
    }

    /// Names the first variable, environment variable or `module_defaults` that has changed.
    pub fn changed_variable(&self, inputs: &Inputs, scope: &Scope) -> Option<String> {
        let differs = |name, then| self.variable(name, scope).is_some_and(|now| now != then);
        let mut variables =
            inputs.variables.iter().filter(|(name, _)| !dependencies::is_name(name));
        let found = variables.find(|(name, then)| differs(name, *then));
        let found =
            found.map(|(name, _)| format!("the variable `{}`", name.trim_start_matches(BY_PARTS)));
        found.or_else(|| self.changed_dependency(inputs, scope, false))
    }

    /// Names the first group, list of hosts or variable of another host that has changed.
    pub fn changed_other_hosts(&self, inputs: &Inputs, scope: &Scope) -> Option<String> {
        self.changed_dependency(inputs, scope, true)
    }

    fn changed_dependency(
        &self,
        inputs: &Inputs,
        scope: &Scope,
        about_hosts: bool,
    ) -> Option<String> {
        let differs = |(dependency, then): &(Dependency, u64)| match (
            dependency,
            self.dependency(dependency, scope),
        ) {
            // The run may be resumed from another shell, which lacks what only finished tasks
            // needed.
            (Dependency::Environment(_), Some(0)) | (_, None) => false,
            (_, Some(now)) => now != *then,
        };
        let mut stored = dependencies::stored(inputs)
            .filter(|(it, _)| dependencies::is_about_hosts(it) == about_hosts);
        stored.find(differs).map(|(dependency, _)| dependencies::describe(&dependency))
    }

    /// Fails if a host that is catching up has just read a source that the other hosts found in
    /// another state.
    pub fn check_same_as_other_hosts(&self, scope: &Scope) -> Result<(), Diagnostic> {
        let outdated = self.outdated.lock();
        let Some(reads) = scope.reads.as_ref().filter(|_| !outdated.is_empty()) else {
            return Ok(());
        };
        let recent = reads.item_sources.lock();
        let Some(name) = recent.iter().find(|name| outdated.contains(*name)) else { return Ok(()) };
        let what = sources::describe(name);
        let message = format!("{what} is no longer what other hosts found for this task");
        Err(Diagnostic::invalid(message).help(
            "a later task may have changed or removed it: put it back, or resume with \
             `--from-start` to run everything again, or with `--edited keep` to take it as it is",
        ))
    }

    /// `None` if it cannot be compared.
    fn dependency(&self, dependency: &Dependency, scope: &Scope) -> Option<u64> {
        if !self.in_lockstep && dependencies::is_racy(dependency, scope) {
            return None;
        }
        let compute = || dependencies::digest_of(dependency, scope, |value| self.value(value));
        if !matches!(dependency, Dependency::Group(_) | Dependency::Groups) {
            return Some(
                *self.dependencies.lock().entry(dependency.clone()).or_insert_with(compute),
            );
        }
        // Cached for the whole run, because `serial` may make as many batches as a group has hosts.
        let groups = scope.run.inventory.read().groups();
        let mut known = self.cache.groups.lock();
        if let (Some((Value::Map(then), digest)), Value::Map(now)) =
            (known.get(dependency), &groups)
            && Arc::ptr_eq(then, now)
        {
            return Some(*digest);
        }
        let digest = compute();
        known.insert(dependency.clone(), (groups, digest));
        Some(digest)
    }

    /// Names the first source that something other than the run has changed.
    pub fn changed_source(&self, stored: &SourceDigests) -> Option<String> {
        let (name, _) = stored.iter().find(|(name, then)| !self.is_unchanged(name, *then))?;
        Some(sources::describe(name))
    }

    fn is_unchanged(&self, name: &str, then: u64) -> bool {
        if sources::is_size_of(name, then) {
            return true;
        }
        let is_own =
            |to| self.cache.rewrites.contains(&Rewrite { name: name.into(), from: then, to });
        let now = self.source(name);
        let holds = now.is_none_or(|now| now == then || is_own(now));
        if holds && now.unwrap_or(0) != then {
            // A host that looks for the file now and does not find it records that as a pattern.
            let search = format!("{PATTERN}{}", glob::Pattern::escape(name));
            self.outdated.lock().extend([name.to_owned(), search]);
        }
        if holds {
            self.cache.sources.rely_on(name, then);
        }
        holds
    }

    fn relied_on(&self, name: &str) -> Option<(String, u64)> {
        // A pattern that matched nothing is recorded too, because it may match later.
        let digest = self.source(name).or_else(|| name.starts_with(PATTERN).then_some(0))?;
        self.cache.sources.rely_on(name, digest);
        Some((name.to_owned(), digest))
    }

    fn source(&self, name: &str) -> Option<u64> {
        let read = || self.cache.sources.digest(name);
        *self.sources.lock().entry(name.to_owned()).or_insert_with(read)
    }

    /// `None` for a fact, because the user cannot have edited it.
    fn variable(&self, name: &str, scope: &Scope) -> Option<u64> {
        if let Some(name) = name.strip_prefix(OF_ANY_HOST) {
            return Some(self.in_inventory(name, scope));
        }
        let by_parts = name.strip_prefix(BY_PARTS);
        let name = by_parts.unwrap_or(name);
        if scope.host.as_ref().is_some_and(|host| host.variables().facts.contains_key(name)) {
            return None;
        }
        let digest =
            |value| if by_parts.is_some() { digest_by_parts(&value) } else { self.value(value) };
        Some(scope.defined(name).map_or(0, digest))
    }

    /// One digest of a variable's values on all hosts, so that the journal does not grow with the
    /// square of the hosts.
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
        *self.cache.inventory.lock().entry(name.to_owned()).or_insert_with(of_all)
    }

    fn value(&self, value: Value) -> u64 {
        self.cache.values.of(value)
    }
}
