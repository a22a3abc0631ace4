//! Follows requirements and their dependencies to a lock.

use std::collections::{HashMap, HashSet, VecDeque};

use indexmap::{IndexMap, IndexSet};
use refit_value::source::Diagnostic;

use super::fetch::blame;
use super::package::Package;
use super::requirement::Via;
use super::{Fetcher, Kind, Lock, Locked, Present, Requirement, Result, range};

/// For each collection, the ranges that its dependents required in earlier attempts.
type Limits = HashMap<String, IndexSet<String>>;

/// Where `ansible-galaxy` and its flags differ from an install with a lock.
#[derive(Default)]
pub struct Policy {
    /// The installed collections that may stay, if their version fits.
    pub present: Vec<Present>,
    /// What was asked for is fetched even if it is present. Its dependencies are not.
    pub force: bool,
    /// What is present stays only if the servers have nothing newer.
    pub upgrade: bool,
    pub no_deps: bool,
    /// Pre-releases count too.
    pub pre: bool,
    /// No Galaxy server is asked.
    pub offline: bool,
    /// A collection's source tree is built, and not copied as it is. No receipt is written, which
    /// `ansible-galaxy collection verify` would take for an edit.
    pub as_galaxy: bool,
}

pub struct Resolved {
    /// What was fetched.
    pub lock: Lock,
    /// The collections that stay as they are.
    pub kept: Vec<Locked>,
}

impl Fetcher {
    /// Takes the newest of everything that need not stay, and leaves it in the cache.
    pub fn resolve(&self, requirements: &[Requirement]) -> Result<Resolved> {
        let mut limits = Limits::new();
        loop {
            if let Some(resolved) = self.attempt(requirements, &mut limits)? {
                return Ok(resolved);
            }
        }
    }

    /// The installed collection that makes it needless to fetch this one.
    fn present(&self, wanted: &Requirement, may_stay: bool) -> Result<Option<(Locked, Package)>> {
        let Policy { present, upgrade, offline, .. } = &self.policy;
        let name = wanted.name.as_ref().filter(|_| may_stay && wanted.kind == Kind::Collection);
        // A run uses only the first of a name.
        let Some(found) = present.iter().find(|it| Some(&it.name) == name) else { return Ok(None) };
        let locked = Locked {
            kind: Kind::Collection,
            name: found.name.clone(),
            via: Via::Galaxy,
            source: found.path.display().to_string(),
            version: found.version.clone(),
            commit: None,
            sha256: String::new(),
        };
        if !wanted.version.as_ref().is_none_or(|range| satisfies(&locked, range)) {
            return Ok(None);
        }
        if *upgrade && !offline {
            let newest =
                self.servers.offer(wanted, self.policy.pre).map_err(|it| blame(wanted, it))?;
            let own = found.version.as_deref().map(range::version);
            if newest.map(|(_, release)| range::version(&release.version)) > own {
                return Ok(None);
            }
        }
        Ok(Some((locked, Package::read(Kind::Collection, &found.path).unwrap_or_default())))
    }

    /// Returns `None` if a dependent rules out a version that was already chosen. Its range is then
    /// in `limits`, for the next attempt.
    fn attempt(
        &self,
        requirements: &[Requirement],
        limits: &mut Limits,
    ) -> Result<Option<Resolved>> {
        let mut taken: IndexMap<(Kind, String), Locked> = IndexMap::new();
        let mut kept = HashSet::new();
        let mut pending: VecDeque<_> =
            requirements.iter().map(|it| (it.clone(), !self.policy.force)).collect();
        while let Some((mut wanted, may_stay)) = pending.pop_front() {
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
                    (self.warn)(&format!("leaving out the {wanted}: {clash}"));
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
            let present = self.present(&wanted, may_stay)?;
            let is_present = present.is_some();
            for (locked, package) in
                present.map_or_else(|| self.fetch(&wanted), |it| Ok(vec![it]))?
            {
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
                // A repository moves on without a new version, so its collections never stay.
                let same = self.policy.present.iter().find(|it| it.name == locked.name);
                let is_same = may_stay
                    && locked.via != Via::Git
                    && same.is_some_and(|it| it.version == locked.version);
                kept.extend((is_present || is_same).then(|| locked.name.clone()));
                taken.insert(key, locked);
                let server = wanted.server.as_ref().or(wanted.dependents_server.as_ref());
                let needed = package.dependencies.into_iter().filter(|_| !self.policy.no_deps);
                pending
                    .extend(needed.map(|it| {
                        (Requirement { dependents_server: server.cloned(), ..it }, true)
                    }));
            }
        }
        let (kept, packages) = taken.into_values().partition(|it| kept.contains(&it.name));
        let requirements = requirements.iter().map(Requirement::to_string).collect();
        Ok(Some(Resolved { lock: Lock { requirements, packages }, kept }))
    }
}

fn satisfies(locked: &Locked, wanted: &str) -> bool {
    match (locked.kind, locked.version.as_deref()) {
        (Kind::Role, version) => version == Some(wanted),
        // A collection's repository need not give a version.
        (Kind::Collection, version) => version.is_none_or(|version| range::allows(wanted, version)),
    }
}
