//! Follows requirements and their dependencies to a lock.

use std::collections::{HashMap, VecDeque};

use indexmap::{IndexMap, IndexSet};
use refit_value::source::Diagnostic;

use super::fetch::blame;
use super::requirement::Via;
use super::{Fetcher, Kind, Lock, Locked, Requirement, Result, range};

/// For each collection, the ranges that its dependents required in earlier attempts.
type Limits = HashMap<String, IndexSet<String>>;

impl Fetcher {
    /// Takes the newest of everything, and leaves it in the cache.
    pub fn resolve(&self, requirements: &[Requirement], warn: &dyn Fn(String)) -> Result<Lock> {
        let mut limits = Limits::new();
        loop {
            if let Some(packages) = self.attempt(requirements, &mut limits, warn)? {
                let requirements = requirements.iter().map(Requirement::to_string).collect();
                return Ok(Lock { requirements, packages });
            }
        }
    }

    /// Returns `None` if a dependent rules out a version that was already chosen. Its range is then
    /// in `limits`, for the next attempt.
    fn attempt(
        &self,
        requirements: &[Requirement],
        limits: &mut Limits,
        warn: &dyn Fn(String),
    ) -> Result<Option<Vec<Locked>>> {
        let mut taken: IndexMap<(Kind, String), Locked> = IndexMap::new();
        let mut pending: VecDeque<_> = requirements.iter().cloned().collect();
        while let Some(mut wanted) = pending.pop_front() {
            let name = wanted.name.clone().unwrap_or_default();
            if let Some(locked) = taken.get(&(wanted.kind, name.clone())) {
                let Some(range) = wanted.version.clone().filter(|it| !satisfies(locked, it)) else {
                    continue;
                };
                let clash = format!(
                    "{name} {} is required too",
                    locked.version.as_deref().unwrap_or("at its newest")
                );
                if wanted.kind == Kind::Role {
                    warn(format!("leaving out the {wanted}: {clash}"));
                    continue;
                }
                if locked.via == Via::Galaxy && limits.entry(name).or_default().insert(range) {
                    return Ok(None);
                }
                return Err(blame(&wanted, Diagnostic::invalid(clash)));
            }
            if let Some(learned) = limits.get(&name).filter(|_| wanted.kind == Kind::Collection) {
                let all: Vec<_> = wanted.version.iter().chain(learned).cloned().collect();
                wanted.version = Some(all.join(","));
            }
            for (locked, package) in self.fetch(&wanted)? {
                let is_range = wanted.kind == Kind::Collection && wanted.via != Via::Git;
                if wanted.version.as_ref().is_some_and(|it| is_range && !satisfies(&locked, it)) {
                    let found = locked.version.unwrap_or_default();
                    return Err(blame(
                        &wanted,
                        Diagnostic::invalid(format!("it is version {found}")),
                    ));
                }
                let key = (locked.kind, locked.name.clone());
                if let Some(earlier) = taken.get(&key) {
                    if earlier.sha256 == locked.sha256 {
                        continue;
                    }
                    let clash = format!("{} comes from {} too", earlier.name, earlier.source);
                    return Err(blame(&wanted, Diagnostic::invalid(clash)));
                }
                taken.insert(key, locked);
                pending.extend(package.dependencies.into_iter().map(|needed| Requirement {
                    server: needed.server.clone().or_else(|| wanted.server.clone()),
                    ..needed
                }));
            }
        }
        Ok(Some(taken.into_values().collect()))
    }
}

fn satisfies(locked: &Locked, wanted: &str) -> bool {
    match (locked.kind, locked.version.as_deref()) {
        (Kind::Role, version) => version == Some(wanted),
        // A collection's repository need not give a version.
        (Kind::Collection, version) => version.is_none_or(|version| range::allows(wanted, version)),
    }
}
